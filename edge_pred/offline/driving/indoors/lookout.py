"""A tracker on the robot: it reports only whom it sees, and late."""

import math
from collections import deque

import numpy as np

from edge_pred.core.settings import TICK_S
from edge_pred.core.transforms import Pose
from edge_pred.offline.driving.indoors.building import Building
from edge_pred.offline.driving.scene import Message, Scene

# Someone unseen for longer, and for more than this many of the tracker's periods, gets a new id.
KEPT_S, KEPT_PERIODS = 0.5, 1.5


class Lookout:
    """It draws no random numbers, so every robot meets the same noise in the same person."""

    def __init__(self, building: Building, scene: Scene) -> None:
        self._building, lag_ticks = building, round(building.lag_s / TICK_S)
        self.lag_s = lag_ticks * TICK_S
        self._waiting: deque[tuple[list[Message], list[int], Pose]] = deque(maxlen=lag_ticks + 1)
        period_s = TICK_S if scene.is_resampled else scene.crossing.recording.interval_s
        self._kept_s = max(KEPT_S, KEPT_PERIODS * period_s)
        self._ids, self._seen_s = [0] * len(scene.places), [-math.inf] * len(scene.places)
        self._count = 0
        self.reported = np.zeros(scene.places.shape, bool)  # (people, ticks), on arrival

    def step(self, tick: int, messages: list[Message], pose: Pose) -> tuple[list[Message], Pose]:
        """From messages with everyone in them, those that arrive now, and the pose of that time.

        Their `people` are the tracker's own ids.
        """
        sent, all_rows = [], []
        for stamp_s, people, points in messages:
            seen = self._building.sees(pose, points)
            rows = people[seen].tolist()
            ids = np.array([self._id(row, stamp_s) for row in rows], np.int64)
            sent.append(Message(stamp_s, ids, points[seen]))
            all_rows += rows
        self._waiting.append((sent, all_rows, pose))
        sent, all_rows, pose = self._waiting[0]
        if len(self._waiting) != self._waiting.maxlen:
            return [], pose
        for row in all_rows:
            self.reported[row, tick] = True
        return sent, pose

    def _id(self, row: int, stamp_s: float) -> int:
        if stamp_s - self._seen_s[row] > self._kept_s:
            self._ids[row], self._count = self._count, self._count + 1
        self._seen_s[row] = stamp_s
        return self._ids[row]
