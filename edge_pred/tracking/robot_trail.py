"""Where the robot has been lately."""

from collections import deque

import numpy as np

from edge_pred.core.settings import STAMP_TOLERANCE_S
from edge_pred.core.transforms import Pose
from edge_pred.core.types import Floats, Points

# Bounds memory at any input rate.
THINNING_SPAN_S = 0.05


class RobotTrail:
    def __init__(self, offsets_s: Floats) -> None:
        self._offsets_s = offsets_s
        self._samples: deque[tuple[float, complex]] = deque()
        self.newest_s = -np.inf

    def add(self, stamp_s: float, pose: Pose) -> None:
        samples = self._samples
        if stamp_s <= self.newest_s:
            return
        if stamp_s - self.newest_s > -self._offsets_s[0]:
            samples.clear()
        if len(samples) > 1 and samples[-1][0] - samples[-2][0] < THINNING_SPAN_S:
            samples.pop()
        samples.append((stamp_s, complex(*pose[:2])))
        self.newest_s = stamp_s
        while len(samples) > 1 and samples[1][0] < stamp_s + self._offsets_s[0]:
            samples.popleft()

    def resampled(self) -> Points | None:
        """Like a person's history, ending at the newest pose. None until it is that long.

        In recordings, a short trail means that a staged clip has begun, and everyone will set off.
        """
        stamps_s, points = zip(*self._samples, strict=True)
        wanted_s = self.newest_s + self._offsets_s
        if wanted_s[0] < stamps_s[0] - STAMP_TOLERANCE_S:
            return None
        return np.interp(wanted_s, np.array(stamps_s), np.array(points))
