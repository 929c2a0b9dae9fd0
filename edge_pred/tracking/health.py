"""Warnings about input that is valid call by call, but as a stream is probably a mistake."""

import logging

from edge_pred.core.settings import STAMP_TOLERANCE_S
from edge_pred.tracking.observation import Observation

SLOW_IN_A_ROW = 3
SILENCE_S = 30.0

logger = logging.getLogger("edge_pred")


class InputWatch:
    """Each warning is given once."""

    def __init__(self, max_gap_s: float) -> None:
        self._max_gap_s = max_gap_s
        self._last: Observation | None = None
        self._slow = 0
        self._said: set[str] = set()

    def observed(self, observation: Observation) -> None:
        last, self._last = self._last, observation
        if last is None:
            return
        if gap_s := observation.stamp_s - last.stamp_s:
            self._slow = self._slow + 1 if gap_s > self._max_gap_s + STAMP_TOLERANCE_S else 0
        if self._slow >= SLOW_IN_A_ROW:
            self._warn(
                "observations come %.3g s apart, too far to tell anyone's motion, so people are "
                "forecast as if seen once. Is stamp_s in seconds?",
                gap_s,
            )
        if (last.robot_pose is None) != (observation.robot_pose is None):
            self._warn(
                "robot_pose is given for some observations only. Without it, xy is taken to be in "
                "the odometry frame; if the pose is just missing, skip the observation."
            )

    def asked_at(self, now_s: float, newest_s: float) -> None:
        if now_s - newest_s > SILENCE_S:
            self._warn(
                "now_s is %.3g s after the newest observation, so the forecast is empty. Is the "
                "tracker running, and are now_s and stamp_s on the same clock?",
                now_s - newest_s,
            )

    def _warn(self, message: str, *values: float) -> None:
        if message not in self._said:
            self._said.add(message)
            logger.warning(message, *values)
