"""Telling when a tracker's depth is not in metres, by where that puts people from its sensor."""

import math
import re
from contextlib import suppress

from edge_pred.ros.intake.adapters import Detection, frame_name
from edge_pred.ros.intake.frames import WORLD_FRAMES, Frames
from edge_pred.ros.intake.links import NoTransformError
from edge_pred.ros.intake.rigid import applied

# No sensor sees a person nearer or farther than this.
NEAREST_M, FARTHEST_M = 0.15, 300.0
# 50 m, if it was divided by 1,000.
ON_A_MOUNT_M = 0.05
# After sound messages, a fault must last: in a replay or a simulation, people pass through robots.
LASTS_S = 0.3
SENSOR_FRAMES = re.compile(r"cam|optical|depth|lidar|laser|sensor|base_link", re.IGNORECASE)
UNIT = "The depth's unit must be metres: is the tracker's scale for it"
TOO_NEAR = f"everyone is within {NEAREST_M:g} m of {{!r}}. {UNIT} too small, giving kilometres?"
TOO_FAR = f"everyone is over {FARTHEST_M:g} m from {{!r}}. {UNIT} too large, giving millimetres?"


class DepthCheck:
    def __init__(self, frames: Frames) -> None:
        self._frames = frames
        self._since_s: float | None = -math.inf  # None after a sound message

    def fault(self, people: list[Detection], stamp_s: float, fixed: str, robot: str) -> str:
        """Empty if the positions can be in metres."""
        if not people:
            return ""
        if not (cause := self._by_range(people, fixed) or self._by_mount(people, stamp_s, robot)):
            self._since_s = None
        elif self._since_s is None:
            self._since_s = stamp_s
        return cause if self._since_s is not None and abs(stamp_s - self._since_s) > LASTS_S else ""

    def _by_range(self, people: list[Detection], fixed: str) -> str:
        if all(math.hypot(*one.position_m) < NEAREST_M for one in people):
            cause = TOO_NEAR
        elif all(math.hypot(*one.position_m) > FARTHEST_M for one in people):
            cause = TOO_FAR
        else:
            return ""
        frame = frame_name(people[0].frame)
        return cause.format(frame) if self._is_a_sensors(frame, fixed) else ""

    def _is_a_sensors(self, frame: str, fixed: str) -> bool:
        """People may stand on a map's origin, or any way from it."""
        if WORLD_FRAMES.fullmatch(frame):
            return False
        with suppress(NoTransformError):
            return bool(SENSOR_FRAMES.search(frame) or self._frames.carrier(fixed, frame))
        return False

    def _by_mount(self, people: list[Detection], stamp_s: float, robot: str) -> str:
        """Some trackers publish in the robot's frame, or in a fixed one."""
        frames, frame, first_m = self._frames, frame_name(people[0].frame), people[0].position_m
        if any(math.dist(one.position_m, first_m) > 2 * ON_A_MOUNT_M for one in people):
            return ""
        if mounts_m := frames.mounts(robot):
            with suppress(NoTransformError):
                known_s = min(stamp_s, frames.newest_stamp_s(robot, frame))
                seen_m = applied(frames.transform(robot, frame, known_s), first_m)
                nearest = min(mounts_m, key=lambda name: math.dist(mounts_m[name], seen_m))
                if math.dist(mounts_m[nearest], seen_m) < ON_A_MOUNT_M:
                    return TOO_NEAR.format(nearest)
        return ""
