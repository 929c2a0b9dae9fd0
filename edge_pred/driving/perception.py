"""What a robot makes of its tracker's messages: a forecast, and a Kalman filter's paths."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from edge_pred.core.forecast import Forecast
from edge_pred.core.transforms import as_xy
from edge_pred.core.types import Floats, Points
from edge_pred.driving.planner import TIMES_S
from edge_pred.driving.scene import Message
from edge_pred.evaluation.kalman import Tuning
from edge_pred.evaluation.stress import RepairedKalman
from edge_pred.runtime.predictor import Predictor

# A table has no rows while nobody is there, and the slowest tracker's messages are 1 s apart.
MARKS_LAST_S = 1.1


class Filtered(NamedTuple):
    paths: Points  # (people, 1, steps)
    deviations_m: Floats  # (people, steps)


class Perception:
    """One drive's. Each forecaster runs only if a cost asks for it."""

    def __init__(self, predictor: Predictor) -> None:
        predictor.reset()
        self._predictor, self._sampling = predictor, predictor.manifest.sampling
        self._messages: list[Message] = []
        self._predicted = 0
        # Each with how many of the messages it has had.
        self._filters: dict[Tuning, tuple[RepairedKalman, int]] = {}
        self._now_s = 0.0

    def advance(self, now_s: float, messages: list[Message]) -> None:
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
        for stamp_s, people, points in self._messages[self._predicted :]:
            self._predictor.observe(stamp_s, people.tolist(), as_xy(points))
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
