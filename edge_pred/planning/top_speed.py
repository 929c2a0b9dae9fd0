"""How fast the robot drives, which says when it could be at each cell of the grid."""

from collections import deque

from edge_pred.core.transforms import Pose

# Speeds are judged over this long, and remembered for this many such spans.
SPAN_S, SPANS = 0.5, 120
# Less is standing, and more is a jump of the pose.
LEAST_M_S, MOST_M_S = 0.15, 5.0


class TopSpeed:
    """The highest in the last minute of driving, to 0.1 m/s."""

    def __init__(self, until_known_m_s: float) -> None:
        self.m_s = until_known_m_s
        self._speeds_m_s: deque[float] = deque(maxlen=SPANS)
        self._last: tuple[float, complex] | None = None

    def add(self, stamp_s: float, pose: Pose) -> None:
        place_m = complex(pose.x_m, pose.y_m)
        if self._last and (span_s := stamp_s - self._last[0]) >= 0:
            if span_s < SPAN_S:
                return
            if LEAST_M_S < (speed_m_s := abs(place_m - self._last[1]) / span_s) < MOST_M_S:
                self._speeds_m_s.append(speed_m_s)
                # The highest alone may be a small jump.
                self.m_s = round(sorted(self._speeds_m_s)[-2:][0], 1)
        self._last = stamp_s, place_m
