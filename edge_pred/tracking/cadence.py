"""How often and how late a tracker reports, from which follows when it is overdue."""

import math
from collections import deque
from statistics import median

from edge_pred.core.settings import TICK_S

# Messages closer than this count as one, such as those of two cameras.
BURST_S = 0.08
GAPS, DELAYS = 8, 5
# A latency is known only to a tick, so one at the limit is judged both ways without this margin.
LEAST_PATIENCE_S, CAUGHT_UP_S = 0.5, 0.38
# A period may pass its limit by these factors: for a clock's error, and now and then for jitter.
MAX_PERIOD_S, CLOCK_ERROR, JITTER = 1.0, 1.02, 1.2
MEAN_JITTER = 1.06
SLOW_FROM_S = 0.45
# Long enough to span one missed detection.
SPAN_PERIODS = 2.2


class Cadence:
    def __init__(self, max_period_s: float) -> None:
        self._max_period_s = max_period_s
        self.newest_s = self._counted_s = self._served_s = self._asked_s = -math.inf
        self.period_s = self.delay_s = 0.0
        self._is_late = False
        self.too_slow_s = 0.0  # the usual gap, if that is too long
        self._gaps_s: deque[float] = deque(maxlen=GAPS)
        self._delays_s: deque[float] = deque(maxlen=DELAYS)

    def observed(self, stamp_s: float) -> None:
        self.newest_s = max(self.newest_s, stamp_s)
        if (gap_s := stamp_s - self._counted_s) < BURST_S:
            return
        self._counted_s = stamp_s
        if math.isfinite(gap_s):
            self._gaps_s.append(gap_s)
            gaps_s = sorted(self._gaps_s)
            # A few outages must not make a quick tracker's death take longer to tell.
            usual_s = gaps_s[len(gaps_s) // 2 if len(gaps_s) > 2 else 0]
            self.period_s = min(usual_s, JITTER * self._max_period_s)
            self.too_slow_s = self._slow_gap_s(gaps_s) if gaps_s[-1] > self._max_period_s else 0.0

    def _slow_gap_s(self, gaps_s: list[float]) -> float:
        """The usual one of these sorted gaps if it is too long, or 0."""
        latest_s = min([*self._gaps_s][-2:])
        if gaps_s[0] > CLOCK_ERROR * self._max_period_s or latest_s > JITTER * self._max_period_s:
            return latest_s
        # Jitter gives a slow tracker some short gaps. One far shorter shows a new rate.
        if len(gaps_s) < GAPS / 2 or gaps_s[0] < self._max_period_s / 2:
            return 0.0
        mean_s = sum(gaps_s[:-1]) / (len(gaps_s) - 1)
        limit = CLOCK_ERROR if self.too_slow_s else MEAN_JITTER
        return mean_s if mean_s > limit * self._max_period_s else 0.0

    def asked(self, now_s: float) -> None:
        """A new observation had not arrived at the forecast before, which shows its latency."""
        if self.newest_s > self._served_s:
            self._served_s = self.newest_s
            self._delays_s.append(max(min(self._asked_s, now_s) - self.newest_s, 0))
            self.delay_s = median(self._delays_s)
            self._is_late = self.delay_s > (CAUGHT_UP_S if self._is_late else LEAST_PATIENCE_S)
        if math.isfinite(now_s):
            self._asked_s = now_s

    @property
    def patience_s(self) -> float:
        """The age at which the newest observation is overdue, or too old to wait for."""
        if self._is_late:
            return CAUGHT_UP_S
        overdue_s = 1.5 * (self.period_s or SLOW_FROM_S) + 2 * TICK_S
        return max(LEAST_PATIENCE_S, self.delay_s + overdue_s)

    def stretched_s(self, span_s: float) -> float:
        """A time to wait for someone, of which the first second grows for a slow tracker."""
        if self.period_s < SLOW_FROM_S:
            return span_s
        return max(span_s, min(span_s, 1) * (min(self.delay_s, 1) + SPAN_PERIODS * self.period_s))
