"""A bag's messages, put through the node's intake."""

import math
from contextlib import suppress
from operator import itemgetter
from typing import NamedTuple

from edge_pred.core.errors import InputError
from edge_pred.core.settings import TICK_S
from edge_pred.offline.data.bag_storage import Bag
from edge_pred.offline.data.reading import Reading
from edge_pred.ros.intake.clocks import Fault
from edge_pred.ros.intake.frames import Frames
from edge_pred.ros.intake.links import MEMORY_S, NoTransformError
from edge_pred.ros.intake.placement import ROBOT_FRAME, Intake
from edge_pred.ros.intake.selection import Selection
from edge_pred.tracking.observation import Measurements

MAX_SIGHTINGS = 20_000_000
# A fault shows no later than this after its start.
FIRST_SIGN_S = 0.5


class Topics(NamedTuple):
    tracker: str
    tf: str
    odometry: str  # empty if it is not needed


class Replay:
    """Its times are the recorder's."""

    def __init__(self, frames: Frames, fixed_frame: str, reading: Reading) -> None:
        frames.forget_moving()
        selection = Selection(reading.labels, reading.min_score)
        self.intake = Intake(selection, fixed_frame, MEMORY_S / 2, recorded=frames)
        self.intake.tf.trusts_stamps = reading.trust_stamps
        self.placed: list[tuple[float, Measurements]] = []
        self.robot: list[tuple[float, ...]] = []  # when it was recorded, its stamp and its pose
        self.sightings, self.refusal = 0, ""
        self.misplaced = ""  # why the latest people who were left out for their transform were
        self.doubt = ""  # the latest fault of TF that left them in
        self._sound = 0  # how many of `placed` no later fault takes back

    def run(self, bag: Bag, topics: Topics) -> None:
        """It stops early if the fixed frame turns out not to be one."""
        intake, frames, tried_s = self.intake, self.intake.frames, -math.inf
        logged_s = 0.0
        for topic, logged_s, message in bag.messages(list(topics)):
            if topic == topics.tf:
                intake.dropped["bad_transform"] += frames.add_tf(message, static=False)
                intake.tf.hear(logged_s)
            elif topic == topics.odometry:
                intake.dropped["bad_transform"] += frames.add_odometry(message, ROBOT_FRAME)
                intake.tf.hear(logged_s)
            elif not message.stamp_s and logged_s:
                intake.dropped["zero_stamp"] += len(message.found)
            else:
                try:
                    intake.add(message, logged_s)
                except InputError as error:
                    self.refusal = str(error)
            if logged_s - tried_s >= TICK_S:
                self._place(tried_s := logged_s, is_last=False)
                if intake.tf.steadier_frame:
                    return
        self._place(logged_s, is_last=True)
        intake.dropped["unreadable_message"] += bag.unreadable
        self.placed.sort(key=itemgetter(0))

    def _place(self, logged_s: float, is_last: bool) -> None:
        intake, frames = self.intake, self.intake.frames
        ready = intake.place(logged_s, is_last)
        self.placed += ready
        self.sightings += sum(len(one.ids) for _, one in ready)
        if self.sightings > MAX_SIGHTINGS:
            raise InputError(f"it holds over {MAX_SIGHTINGS:,} sightings, which is the limit")
        if intake.tf.fault:
            self._take_back(intake.tf.fault)
        if not (is_last or intake.tf.misplaces_robot):
            with suppress(NoTransformError):
                if (posed_s := frames.newest_stamp_s(intake.fixed_frame, ROBOT_FRAME)) < math.inf:
                    pose = frames.pose(intake.fixed_frame, ROBOT_FRAME, posed_s)
                    self.robot.append((logged_s, posed_s, *pose))

    def _take_back(self, fault: Fault) -> None:
        """What was placed between a fault's start and its discovery."""
        tf, since_s = self.intake.tf, fault.since_s - FIRST_SIGN_S
        while tf.misplaces_robot and self.robot and self.robot[-1][0] >= since_s:
            self.robot.pop()
        if not tf.misplaces_people:
            self.doubt = fault.cause
            return
        self.misplaced = fault.cause
        # Messages with nobody in them go on being placed, and are right.
        first = len(self.placed)
        while first > self._sound and self.placed[first - 1][0] >= since_s:
            first -= 1
        lost = sum(len(one.ids) for _, one in self.placed[first:])
        self.placed[first:] = [pair for pair in self.placed[first:] if not pair[1].ids]
        self.intake.dropped["wrong_transform"] += lost
        self.sightings, self._sound = self.sightings - lost, len(self.placed)
