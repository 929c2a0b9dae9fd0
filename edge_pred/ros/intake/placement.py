"""A tracker's messages, held until their transforms arrive, and then put in the fixed frame."""

from contextlib import suppress
from itertools import starmap

import numpy as np

from edge_pred.core.errors import InputError
from edge_pred.core.transforms import Pose
from edge_pred.ros.intake.adapters import NOTHING_MORE, Detection, Detections, frame_name
from edge_pred.ros.intake.boxes import MORE, POSITION, on_floor
from edge_pred.ros.intake.depth import DepthCheck
from edge_pred.ros.intake.frames import Frames, is_odometry
from edge_pred.ros.intake.links import NoTransformError
from edge_pred.ros.intake.rigid import from_above
from edge_pred.ros.intake.selection import Selection
from edge_pred.ros.intake.tf_check import TfCheck
from edge_pred.tracking.continuity import MAX_LATE_S
from edge_pred.tracking.details import THING
from edge_pred.tracking.observation import Measurements

MAX_PEOPLE_PER_MESSAGE = 1000
MAX_WAITING = 500
ROBOT_FRAME = "base_link"
# The next message may have the pose of its own stamp, which an older one would make a jump.
EMPTY_POSE_LAG_S = 0.1
NOBODY: tuple[tuple, ...] = ((),) * len(Detection._fields)


class Intake:
    """Nothing blocks: `place` gives what is ready, and keeps the rest for `wait_s`."""

    def __init__(
        self,
        selection: Selection,
        fixed_frame: str,
        wait_s: float,
        robot_frame: str = ROBOT_FRAME,
        recorded: Frames | None = None,
    ) -> None:
        """A bag's reader gives the frames that it has surveyed as `recorded`."""
        self.frames, self.fixed_frame = recorded or Frames(), frame_name(fixed_frame)
        self.selection, self.dropped = selection, selection.dropped
        self.missing_transform = ""  # why the latest detections that had to wait did so
        self.robot_frame, self._wait_s = frame_name(robot_frame), wait_s
        self.wrong_unit = ""  # why the latest detections that were in another unit seemed so
        self._depth = DepthCheck(self.frames)
        self.tf = TfCheck(self.frames, self.fixed_frame, self.robot_frame, bool(recorded))
        # When each message arrived, its people, and how many more had no usable position.
        self._waiting: list[tuple[float, Detections, int]] = []

    @property
    def waiting_since_s(self) -> float | None:
        return self._waiting[0][0] if self._waiting else None

    def add(self, detections: Detections, now_s: float) -> None:
        """Raises if the message cannot tell who is there, so that it never passes for nobody."""
        people, unusable = self.selection.people(detections.found, detections.stamp_s)
        if len(people) > MAX_PEOPLE_PER_MESSAGE:
            self.dropped["too_many"] += len(people)
            raise InputError(
                f"{len(people):,} people in one message; the limit is {MAX_PEOPLE_PER_MESSAGE:,}"
            )
        if unusable and not people:
            raise InputError(
                "every person's position is (0, 0, 0) or not finite. Does the topic hold 3D boxes?"
            )
        if cause := self._depth.fault(
            people, detections.stamp_s, self.fixed_frame, self.robot_frame
        ):
            self.dropped["wrong_unit"] += len(people)
            self.wrong_unit = cause
            raise InputError(cause)
        self.tf.arrived({one.frame for one in people}, detections.stamp_s, now_s)
        self._waiting.append((now_s, Detections(detections.stamp_s, people), unusable))

    def place(self, now_s: float, is_last: bool = False) -> list[tuple[float, Measurements]]:
        """The messages that are ready, each with the time of its arrival."""
        placed, waiting, self._waiting = [], self._waiting, []
        self.tf.judge(now_s)
        for number, (arrived_s, message, unusable) in enumerate(waiting):
            if self.tf.misplaces_people and message.found:
                self.dropped["wrong_transform"] += len(message.found)
                continue
            gives_up = (
                is_last or now_s - arrived_s > self._wait_s or len(waiting) - number > MAX_WAITING
            )
            if ready := self._placed(message, unusable, gives_up):
                placed.append((arrived_s, ready))
            elif not gives_up:
                self._waiting.append(waiting[number])
        return placed

    def forget(self, after_s: float) -> None:
        """For when time has gone back. Static transforms are sent only once, so they stay."""
        self._waiting = []
        self.frames.forget_moving(after_s)
        self.tf.restart_clock()

    def _placed(self, message: Detections, unusable: int, gives_up: bool) -> Measurements | None:
        stamp_s, people = message
        axes: dict[str, tuple[complex, ...]] = {}
        for frame in dict.fromkeys([one.frame for one in people]):
            try:
                if not frame_name(frame):
                    raise NoTransformError("the detections have no frame_id")
                transform = self.frames.transform(self.fixed_frame, frame_name(frame), stamp_s)
                axes[frame] = from_above(transform)
            except NoTransformError as error:
                self.missing_transform = str(error)
                if not gives_up:
                    return None
        known = [one for one in people if one.frame in axes]
        if len(known) < len(people):
            self.dropped["no_transform"] += len(people) - len(known)
            if not known:
                return None

        pose = self._robot_pose(known[0].frame if known else None, stamp_s)
        ids, labels, _, frames, positions, _, more = zip(*known, strict=True) if known else NOBODY
        kind_of = {label: self.selection.kind_of(label) for label in set(labels)}
        in_world, in_sensor, details = on_floor(
            np.frombuffer(bytearray().join(starmap(POSITION.pack, positions))),
            np.frombuffer(bytearray().join(starmap(MORE.pack, more))),
            np.array([*axes.values()], np.complex128).reshape(-1, 4),
            np.array([*map([*axes].index, frames)], np.int64),
            np.array([*map(kind_of.__getitem__, labels)], np.int64),
        )
        is_bare = more.count(NOTHING_MORE) == len(more) and THING not in kind_of.values()
        names = [name or None for name in ids]
        return Measurements(
            stamp_s, names, in_world, pose, unusable, in_sensor, None if is_bare else details
        )

    def _robot_pose(self, detection_frame: str | None, stamp_s: float) -> Pose | None:
        """None, rather than an old pose or that of a frame which is not on the robot."""
        frames, fixed = self.frames, self.fixed_frame
        if self.tf.misplaces_robot:
            return None
        with suppress(NoTransformError):
            # Neither tracks in a fixed frame nor an empty message wait for the robot's pose.
            known_s = min(stamp_s, frames.newest_stamp_s(fixed, self.robot_frame))
            if stamp_s - known_s <= (MAX_LATE_S if detection_frame else EMPTY_POSE_LAG_S):
                return frames.pose(fixed, self.robot_frame, known_s)
        carrier = detection_frame and frames.carrier(fixed, frame_name(detection_frame))
        # The odometry frame moves in the map, but is not where the robot is.
        return (
            frames.pose(fixed, carrier, stamp_s) if carrier and not is_odometry(carrier) else None
        )
