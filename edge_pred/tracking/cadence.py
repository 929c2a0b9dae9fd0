"""How often and how late a tracker reports, from which follows when it is overdue."""

import math
from collections import deque
from statistics import median

# Messages closer than this count as one, such as those of two cameras.
BURST_S = 0.08
GAPS, DELAYS = 8, 5
LEAST_PATIENCE_S, MAX_DELAY_S = 0.5, 0.5
# 1 Hz, with room for a clock's error and for jitter.
MAX_STEADY_PERIOD_S, MAX_PERIOD_S = 1.02, 1.2
SLOW_FROM_S = 0.45
# Long enough to span one missed detection.
SPAN_PERIODS = 2.2


class Cadence:
    def __init__(self) -> None:
        self.newest_s = self._counted_s = self._asked_s = -math.inf
        self.period_s = self.delay_s = 0.0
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
            # The longest may be an outage.
            self.period_s = min(gaps_s[-2 if len(gaps_s) > 2 else -1], MAX_PERIOD_S)
            latest_s = min([*self._gaps_s][-2:])
            is_slow = gaps_s[0] > MAX_STEADY_PERIOD_S or latest_s > MAX_PERIOD_S
            self.too_slow_s = latest_s if is_slow else 0.0

    def asked(self, now_s: float) -> None:
        """An observation's age at the first forecast after it shows the tracker's latency."""
        if self.newest_s > self._asked_s:
            self._asked_s = self.newest_s
            self._delays_s.append(max(now_s - self.newest_s, 0))
            self.delay_s = min(median(self._delays_s), MAX_DELAY_S)

    @property
    def too_late_s(self) -> float:
        """The usual latency, if that is too long."""
        least_s = min(self._delays_s, default=0)
        return least_s if least_s > MAX_DELAY_S else 0.0

    @property
    def patience_s(self) -> float:
        """The age at which the newest observation is overdue."""
        return max(LEAST_PATIENCE_S, self.delay_s + 1.5 * self.period_s + 0.1)

    def stretched_s(self, span_s: float) -> float:
        """A time to wait for someone, of which the first second grows for a slow tracker."""
        if self.period_s < SLOW_FROM_S:
            return span_s
        return max(span_s, min(span_s, 1) * (self.delay_s + SPAN_PERIODS * self.period_s))
