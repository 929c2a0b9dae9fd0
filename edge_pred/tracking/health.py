"""Whether people may be missing from the histories, or wrong in them."""

import logging
import math
from dataclasses import dataclass

from edge_pred.tracking.cadence import MAX_PERIOD_S, Cadence
from edge_pred.tracking.reasons import Cause, Reason

FAULT_LASTS_S, RUN_S, RUN_OBSERVATIONS = 1.0, 0.35, 3
SILENCE_S = 30.0

logger = logging.getLogger("edge_pred")


@dataclass
class Counts:
    """Samples dropped, and histories restarted or repaired, by cause."""

    dropped_non_finite: int = 0
    dropped_impossible: int = 0
    held_outliers: int = 0
    restarted_tracks: int = 0
    resets_by_time: int = 0
    resets_by_pose: int = 0
    inherited_tracks: int = 0
    undone_inheritances: int = 0
    repaired_swaps: int = 0

    @property
    def dropped(self) -> int:
        return self.dropped_non_finite + self.dropped_impossible


class Alarm:
    """A fault counts at once, and a flaw only in a run of them. Both last a while."""

    def __init__(self, fault: Reason | None) -> None:
        self.reason, self._raised_s = fault, math.inf
        self._run, self._sound_s = 0, math.inf

    def observed(self, cadence: Cadence, flaw: Reason | None, fault: Reason | None) -> None:
        newest_s = cadence.newest_s
        # By the stamps, so that it does not lapse between a slow tracker's observations.
        if self.reason and newest_s >= self._raised_s + cadence.stretched_s(FAULT_LASTS_S):
            self.reason = None
        # One bad sample harms nobody, but a run of them hides a person, often the nearest.
        self._run = self._run + 1 if flaw else 0
        if not flaw or self._sound_s == math.inf:
            self._sound_s = newest_s
        is_run = self._run >= RUN_OBSERVATIONS and newest_s - self._sound_s > RUN_S
        # A lasting flaw has lapses, as when a track is forgotten and starts again.
        if fault := fault or (flaw if is_run or flaw == self.reason else None):
            self.reason, self._raised_s = fault, newest_s
        elif self._raised_s == math.inf:
            self._raised_s = newest_s


class Health:
    """Faults are timed by the tracker's stamps. Each warning is given once."""

    def __init__(self, max_gap_s: float, warns: bool) -> None:
        self._max_period_s = max(MAX_PERIOD_S, max_gap_s)
        self._warns, self._said = warns, set[str]()
        self._has_poses: bool | None = None
        self.restart(None, same_clock=False)

    def restart(self, fault: Reason | None, same_clock: bool) -> None:
        if not same_clock:
            self.cadence = Cadence(self._max_period_s)
        self._everyone, self._anyone = Alarm(fault), Alarm(fault)

    def observed(
        self,
        stamp_s: float,
        flaw: Reason | None,
        fault: Reason | None,
        own_flaw: Reason | None,
        own_fault: Reason | None,
    ) -> None:
        """The first two taint everyone. The others are of single tracks, and spare the rest."""
        cadence = self.cadence
        was_slow = cadence.too_slow_s  # One long gap may be a pause.
        cadence.observed(stamp_s)
        if was_slow and cadence.too_slow_s:
            self._warn(Cause.TOO_SLOW.value, cadence.too_slow_s)
        self._everyone.observed(cadence, flaw, fault)
        self._anyone.observed(cadence, own_flaw or flaw, fault or own_fault)

    def check_pose(self, is_given: bool) -> None:
        if self._has_poses not in (None, is_given):
            self._warn(
                "robot_pose is given for some observations only. Without it, xy is taken to be in "
                "the odometry frame; if the pose is just missing, skip the observation."
            )
        self._has_poses = is_given

    def ignores(self, objection: str) -> None:
        """Of some input that the forecasts can do without, and so no `reason`."""
        self._warn(objection)

    def reason(self, now_s: float) -> Reason | None:
        """None when all is well."""
        cadence = self.cadence
        if cadence.newest_s == -math.inf:
            return Reason(Cause.NOTHING_OBSERVED)
        if (age_s := now_s - cadence.newest_s) > SILENCE_S:
            self._warn(
                "now_s is {:.3g} s after the newest observation, so the forecast is empty. Is the "
                "tracker running, and are now_s and stamp_s on the same clock?",
                age_s,
            )
        if fault := self._everyone.reason or self._anyone.reason:
            return fault
        if cadence.too_slow_s:
            return Reason(Cause.TOO_SLOW, cadence.too_slow_s)
        return Reason(Cause.STALE, age_s) if self._is_stale(now_s) else None

    @property
    def is_sound(self) -> bool:
        """Whether the tracks can be learned from: any `reason` is some tracks' own, or silence."""
        return not (self._everyone.reason or self.cadence.too_slow_s)

    def is_sound_at(self, now_s: float) -> bool:
        """Whether a forecast for that time can be learned from."""
        return self.is_sound and not self._is_stale(now_s)

    def _is_stale(self, now_s: float) -> bool:
        age_s = now_s - self.cadence.newest_s
        return age_s > 0 and age_s > self.cadence.patience_s

    def _warn(self, message: str, *values: float) -> None:
        if self._warns and message not in self._said:
            self._said.add(message)
            logger.warning(message.format(*values))
