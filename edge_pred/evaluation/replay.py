"""Playing a recording to a predictor by its stamps."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from edge_pred.core.forecast import Forecast
from edge_pred.core.settings import STAMP_TOLERANCE_S, TICK_S
from edge_pred.data.recording import Recording
from edge_pred.runtime.predictor import Predictor
from edge_pred.tracking.observation import Observation


class Tick(NamedTuple):
    stamp_s: float
    observations: list[Observation]  # those that arrived since the previous tick

    def play(self, predictor: Predictor) -> Forecast:
        for observation in self.observations:
            predictor.observe(*observation)
        return predictor.predict(self.stamp_s)


def ticks(recording: Recording, keep_s: float) -> Iterator[Tick]:
    """Every 0.1 s from the first observation, up to the tick that takes in the last.

    Ticks over `keep_s` after the latest observation hold nobody and are left out, so that a long
    pause in a recording costs nothing.
    """
    first_s = float(recording.stamps_s[0])
    number = 0
    arrived: list[Observation] = []
    for observation in recording.observations():
        due = math.ceil((observation.stamp_s - first_s - STAMP_TOLERANCE_S) / TICK_S)
        if due > number:
            yield Tick(first_s + number * TICK_S, arrived)
            last_remembered = number + math.ceil(keep_s / TICK_S)
            for quiet in range(number + 1, min(due, last_remembered + 1)):
                yield Tick(first_s + quiet * TICK_S, [])
            number, arrived = due, []
        arrived.append(observation)
    yield Tick(first_s + number * TICK_S, arrived)
