"""What a robot makes of its tracker's messages: a forecast, and a Kalman filter's paths."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from edge_pred.core.transforms import Pose
from edge_pred.core.types import Floats, Points
from edge_pred.forecast import Forecast
from edge_pred.memory.grid import Memory
from edge_pred.offline.driving.planner import TIMES_S
from edge_pred.offline.driving.scene import Message
from edge_pred.offline.evaluation.kalman import Tuning
from edge_pred.offline.evaluation.stress import RepairedKalman
from edge_pred.predictor import Predictor
from edge_pred.tracking.observation import Measurements
from edge_pred.unseen.view import ALL_ROUND

# A table has no rows while nobody is there, and the slowest tracker's messages are 1 s apart.
MARKS_LAST_S = 1.1


class Filtered(NamedTuple):
    paths: Points  # (people, 1, steps)
    deviations_m: Floats  # (people, steps)


class Perception:
    """One drive's. Each forecaster runs only if a cost asks for it."""

    def __init__(self, predictor: Predictor, memory: Memory | None = None) -> None:
        predictor.reset_to(None if memory is None else memory.part())
        self._predictor, self._sampling = predictor, predictor.manifest.sampling
        self._messages: list[Message] = []
        self._poses: list[Pose | None] = []  # the robot's at each message
        self._pose: Pose | None = None
        self._predicted = 0
        # Each with how many of the messages it has had.
        self._filters: dict[Tuning, tuple[RepairedKalman, int]] = {}
        self._now_s = 0.0

    def advance(
        self, now_s: float, messages: list[Message], pose: Pose | None = None, lag_s: float = 0.0
    ) -> None:
        """The messages have come since the last call. `pose` is the robot's `lag_s` ago."""
        pose = pose if self._sampling.robots or self._predictor.view != ALL_ROUND else None
        old, self._pose = self._pose, pose
        self._poses += [
            _between(old, pose, (one.stamp_s + lag_s - self._now_s) / (now_s - self._now_s))
            if old and pose
            else pose
            for one in messages
        ]
        self._messages += messages
        self._now_s = now_s
        vars(self).pop("forecast", None)

    @property
    def present_m(self) -> Points:
        """Where the last message had everyone, as a costmap's obstacle layer would."""
        if self._messages and self._now_s - self._messages[-1].stamp_s <= MARKS_LAST_S:
            return self._messages[-1].points
        return np.empty(0, np.complex128)

    @cached_property
    def forecast(self) -> Forecast:
        for row in range(self._predicted, len(self._messages)):
            stamp_s, people, points = self._messages[row]
            self._predictor.update(Measurements(stamp_s, people.tolist(), points, self._poses[row]))
        self._predicted = len(self._messages)
        return self._predictor.predict(self._now_s)

    def filtered(self, tuning: Tuning) -> Filtered:
        kalman, done = self._filters.get(tuning) or (
            RepairedKalman(self._sampling, tuning, TIMES_S),
            0,
        )
        for message in self._messages[done:]:
            kalman.observe(*message)
        self._filters[tuning] = kalman, len(self._messages)
        return Filtered(*kalman.everyone(self._now_s))


def _between(old: Pose, new: Pose, share: float) -> Pose:
    x, y = (
        before + share * (after - before) for before, after in zip(old[:2], new[:2], strict=True)
    )
    yaw_rad = old.yaw_rad + share * math.remainder(new.yaw_rad - old.yaw_rad, math.tau)
    return Pose(x, y, math.remainder(yaw_rad, math.tau))
