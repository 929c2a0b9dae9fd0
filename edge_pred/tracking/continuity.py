"""Where what follows is not the future of what came before."""

import math

from edge_pred.core.settings import SHORTEST_JUDGED_S, STAMP_TOLERANCE_S, Tracking
from edge_pred.core.transforms import NOWHERE, Pose
from edge_pred.tracking.reasons import Cause

MAX_LATE_S = 1.0
# A localiser's usual corrections move the robot by less. A turn counts as it does this far off.
RELOCALISED_M, LEVER_M = 0.7, 3.5
# Odometry that comes back at its origin after a gap, from at least this far, has restarted.
RESTART_GAP_S, RESTARTED_FROM_M = 0.75, 1.5
# Unless the robot drove there meanwhile, as to its dock: but not this exactly, nor this fast.
EXACT_M, DRIVEN_M_S = 0.01, 3.0


def apart_m(one: Pose, other: Pose) -> float:
    turned_rad = abs(math.remainder(one.yaw_rad - other.yaw_rad, math.tau))
    return max(math.dist(one[:2], other[:2]), LEVER_M * turned_rad)


def is_at_origin(pose: Pose) -> bool:
    """As odometry is just after a restart."""
    return apart_m(pose, NOWHERE) <= RELOCALISED_M


def has_jumped(
    old: Pose, new: Pose, elapsed_s: float, tracking: Tracking, odometry_paused: bool = False
) -> bool:
    """Whether the robot's pose has moved impossibly, or odometry has restarted.

    A gap may be the tracker's alone. If odometry itself is known to have paused, no drive is
    believed.
    """
    (old_x_m, old_y_m, old_rad), (x_m, y_m, yaw_rad) = old, new
    from_m = math.hypot(old_x_m, old_y_m)
    if elapsed_s > RESTART_GAP_S and from_m > RESTARTED_FROM_M and is_at_origin(new):
        may_have_driven = from_m <= DRIVEN_M_S * elapsed_s and apart_m(new, NOWHERE) >= EXACT_M
        if odometry_paused or not may_have_driven:
            return True
    judged_s = max(elapsed_s, SHORTEST_JUDGED_S)
    return (
        math.hypot(x_m - old_x_m, y_m - old_y_m) > tracking.max_robot_speed_m_s * judged_s
        or abs(math.remainder(yaw_rad - old_rad, math.tau))
        > tracking.max_robot_turn_rad_s * judged_s
    )


class Continuity:
    """Follows the newest stamp and the robot's pose."""

    def __init__(self, tracking: Tracking) -> None:
        self._tracking = tracking
        self.newest_stamp_s = -math.inf
        self.robot_pose: Pose | None = None
        self._posed_s = -math.inf

    @property
    def is_pose_stale(self) -> bool:
        """Whether observations had a pose, and have since gone on without one."""
        return self.robot_pose is not None and self.is_too_late(self._posed_s)

    def is_too_late(self, stamp_s: float) -> bool:
        return self.newest_stamp_s - stamp_s > MAX_LATE_S + STAMP_TOLERANCE_S

    def broken_by(self, stamp_s: float, pose: Pose | None) -> Cause | None:
        if self.is_too_late(stamp_s):
            return Cause.TIME_WENT_BACK
        old, elapsed_s = self.robot_pose, abs(stamp_s - self._posed_s)
        if pose and old and has_jumped(old, pose, elapsed_s, self._tracking):
            return Cause.POSE_JUMPED
        return None

    def advance(self, stamp_s: float, pose: Pose | None) -> None:
        self.newest_stamp_s = max(self.newest_stamp_s, stamp_s)
        if pose and stamp_s >= self._posed_s:
            self._posed_s, self.robot_pose = stamp_s, pose
