"""A tracker's messages, held until their transforms arrive, and then put in the fixed frame."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from edge_pred.core.errors import InputError
from edge_pred.core.transforms import Pose, as_points
from edge_pred.core.types import Floats
from edge_pred.intake.adapters import Detection, Detections, frame_name
from edge_pred.intake.frames import Frames, NoTransformError
from edge_pred.intake.selection import Selection
from edge_pred.tracking.association import Association

MAX_PEOPLE_PER_MESSAGE = 1000
MAX_WAITING = 500
ROBOT_FRAME = "base_link"


class Placed(NamedTuple):
    stamp_s: float
    ids: list[str]
    xy_fixed: Floats  # (people, 2), metres
    robot_pose: Pose | None  # only to notice jumps and to draw; `xy_fixed` does not need it
    arrived_s: float


class _Waiting(NamedTuple):
    stamp_s: float
    people: list[Detection]
    arrived_s: float


class Intake:
    """Nothing blocks: `place` gives what is ready, and keeps the rest for `wait_s`."""

    def __init__(
        self,
        frames: Frames,
        fixed_frame: str,
        labels: Sequence[str],
        min_score: float,
        wait_s: float,
        robot_frame: str = ROBOT_FRAME,
    ) -> None:
        self.frames, self.fixed_frame = frames, frame_name(fixed_frame)
        self.dropped: Counter[str] = Counter()
        self.selection = Selection(labels, min_score, self.dropped)
        self.missing_transform = ""  # why the latest detections that had to wait did so
        self.robot_frame, self._wait_s = frame_name(robot_frame), wait_s
        self._association = Association()
        self._waiting: list[_Waiting] = []

    @property
    def waiting_since_s(self) -> float | None:
        return self._waiting[0].arrived_s if self._waiting else None

    def add(self, detections: Detections, now_s: float) -> None:
        """Raises if the message cannot tell who is there, so that it never passes for nobody."""
        people, unplaced = self.selection.people(detections.found)
        if len(people) > MAX_PEOPLE_PER_MESSAGE:
            self.dropped["too_many"] += len(people)
            raise InputError(
                f"{len(people):,} people in one message; the limit is {MAX_PEOPLE_PER_MESSAGE:,}"
            )
        if unplaced and not people:
            raise InputError(
                "every person's position is (0, 0, 0) or not finite. Does the topic hold 3D boxes?"
            )
        self._waiting.append(_Waiting(detections.stamp_s, people, now_s))

    def place(self, now_s: float) -> list[Placed]:
        placed, waiting, self._waiting = [], self._waiting, []
        for number, message in enumerate(waiting):
            gives_up = now_s - message.arrived_s > self._wait_s
            gives_up |= len(waiting) - number > MAX_WAITING
            if ready := self._placed(message, gives_up):
                placed.append(ready)
            elif not gives_up:
                self._waiting.append(message)
        return placed

    def forget(self, after_s: float) -> None:
        """For when time has gone back. Static transforms are sent only once, so they stay."""
        self._waiting = []
        self._association.forget()
        self.frames.forget_moving(after_s)

    def _placed(self, message: _Waiting, gives_up: bool) -> Placed | None:
        people, stamp_s = message.people, message.stamp_s
        matrices: dict[str, Floats] = {}
        for frame in dict.fromkeys(one.frame for one in people):
            try:
                if not frame_name(frame):
                    raise NoTransformError("the detections have no frame_id")
                matrices[frame] = self.frames.matrix(self.fixed_frame, frame_name(frame), stamp_s)
            except NoTransformError as error:
                self.missing_transform = str(error)
                if not gives_up:
                    return None
        known = [one for one in people if one.frame in matrices]
        if len(known) < len(people):
            self.dropped["no_transform"] += len(people) - len(known)
            if not known:
                return None

        xy_m = np.empty((len(known), 2))
        xyz_m = np.array([one.position_m for one in known])
        for frame, matrix in matrices.items():
            rows = [one.frame == frame for one in known] if len(matrices) > 1 else slice(None)
            xy_m[rows] = xyz_m[rows] @ matrix[:2, :3].T + matrix[:2, 3]
        ids = [one.id for one in known]
        if nameless := [row for row, name in enumerate(ids) if not name]:
            given = self._association.ids(stamp_s, as_points(xy_m[nameless]))
            for row, name in zip(nameless, given, strict=True):
                ids[row] = name
        pose = self._robot_pose(known[0].frame, stamp_s) if known else None
        return Placed(stamp_s, ids, xy_m, pose, message.arrived_s)

    def _robot_pose(self, detection_frame: str, stamp_s: float) -> Pose | None:
        frames, fixed = self.frames, self.fixed_frame
        with suppress(NoTransformError):
            # Tracks in a fixed frame do not wait for the robot's pose.
            known_s = min(stamp_s, frames.newest_stamp_s(fixed, self.robot_frame))
            return frames.pose(fixed, self.robot_frame, known_s)
        carrier = frames.carrier(fixed, frame_name(detection_frame))
        return frames.pose(fixed, carrier, stamp_s) if carrier else None
