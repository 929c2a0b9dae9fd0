"""Whether people may be missing from the histories, or wrong in them."""

import logging
import math
from dataclasses import dataclass

from edge_pred.core.settings import STAMP_TOLERANCE_S

FAULT_LASTS_S, STALE_S, BAD_POSITIONS_S = 1.0, 0.5, 0.35
SLOW_IN_A_ROW = 3
SILENCE_S = 30.0
BAD_POSITIONS = "positions keep being (0, 0, 0), not finite or impossible. Are these 3D boxes?"
TOO_SLOW = (
    "observations come %.3g s apart, too far to tell anyone's motion, so people are forecast as "
    "if seen once. Is stamp_s in seconds?"
)

logger = logging.getLogger("edge_pred")


@dataclass
class Counts:
    """Samples dropped, and histories restarted or repaired, by cause."""

    dropped_non_finite: int = 0
    dropped_impossible: int = 0
    restarted_tracks: int = 0
    resets_by_time: int = 0
    resets_by_pose: int = 0
    inherited_tracks: int = 0
    undone_inheritances: int = 0
    repaired_swaps: int = 0

    @property
    def dropped(self) -> int:
        return self.dropped_non_finite + self.dropped_impossible


class Health:
    """Faults are timed by the tracker's stamps. Each warning is logged once."""

    def __init__(self, max_gap_s: float) -> None:
        self._max_gap_s = max_gap_s
        self._said: set[str] = set()
        self._has_poses: bool | None = None
        self.restart("")

    def restart(self, cause: str) -> None:
        self._fault, self._fault_s = cause, math.inf
        self._newest_s, self._usable_s = -math.inf, math.inf
        self._slow, self._gap_s = 0, 0.0

    def observed(self, stamp_s: float, all_usable: bool) -> None:
        if stamp_s > self._newest_s > -math.inf:
            self._gap_s = stamp_s - self._newest_s
            self._slow = self._slow + 1 if self._gap_s > self._max_gap_s + STAMP_TOLERANCE_S else 0
            if self._slow >= SLOW_IN_A_ROW:
                self._warn(TOO_SLOW, self._gap_s)
        self._newest_s = max(self._newest_s, stamp_s)
        # One bad sample harms nobody, but a run of them hides a person, often the nearest.
        if all_usable or self._usable_s == math.inf:
            self._usable_s = self._newest_s
        if self._newest_s - self._usable_s > BAD_POSITIONS_S:
            self._fault, self._fault_s = BAD_POSITIONS, self._newest_s
        elif self._fault_s == math.inf:
            self._fault_s = stamp_s

    def check_pose(self, is_given: bool) -> None:
        if self._has_poses not in (None, is_given):
            self._warn(
                "robot_pose is given for some observations only. Without it, xy is taken to be in "
                "the odometry frame; if the pose is just missing, skip the observation."
            )
        self._has_poses = is_given

    def reason(self, now_s: float) -> str:
        """Empty when all is well."""
        if self._newest_s == -math.inf:
            return "nothing has been observed yet"
        if (age_s := now_s - self._newest_s) > SILENCE_S:
            self._warn(
                "now_s is %.3g s after the newest observation, so the forecast is empty. Is the "
                "tracker running, and are now_s and stamp_s on the same clock?",
                age_s,
            )
        if self._fault and max(now_s, self._newest_s) < self._fault_s + FAULT_LASTS_S:
            return self._fault
        if self._slow >= SLOW_IN_A_ROW:
            return TOO_SLOW % self._gap_s
        return f"the newest input is {age_s:.1f} s old" if age_s > STALE_S else ""

    def _warn(self, message: str, *values: float) -> None:
        if message not in self._said:
            self._said.add(message)
            logger.warning(message, *values)
