"""Errors under faults. Every fault is scored on the same windows, against the clean futures."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
from tqdm import tqdm

from edge_pred.core.settings import STAMP_TOLERANCE_S, Sampling
from edge_pred.core.transforms import as_points, as_xy
from edge_pred.core.types import Floats, Points
from edge_pred.data.recording import Recording
from edge_pred.data.windows import Windows, protocol_windows
from edge_pred.evaluation.faults import FAULTS, Stream
from edge_pred.evaluation.kalman import KalmanFilter, Tuning
from edge_pred.evaluation.metrics import displacement_errors
from edge_pred.runtime.predictor import Predictor

NO_FAULT, KALMAN = "none", "Kalman filter"


class Forecaster(Protocol):
    def observe(self, stamp_s: float, ids: list[int], points: Points) -> None: ...

    def paths(self, now_s: float, ids: list[int]) -> dict[int, Points]:
        """(modes, steps) points for those of the ids that it forecasts."""


class Served:
    """A predictor that starts afresh."""

    def __init__(self, predictor: Predictor) -> None:
        predictor.reset()
        self._predictor = predictor

    def observe(self, stamp_s: float, ids: list[int], points: Points) -> None:
        self._predictor.observe(stamp_s, ids, as_xy(points))

    def paths(self, now_s: float, ids: list[int]) -> dict[int, Points]:
        forecast = self._predictor.predict(now_s)
        paths = dict(zip(forecast.ids, as_points(forecast.paths), strict=True))
        return {person: paths[person] for person in ids if person in paths}


class Stressed(NamedTuple):
    fault: str
    level: float
    model: str
    windows: int
    unforecast: int  # windows whose person had no forecast, and is scored as standing still
    ade_m: float
    fde_m: float
    min_ade_m: float
    min_fde_m: float


class Course:
    """Recordings with their windows, on which forecasters are tried."""

    def __init__(
        self, recordings: Sequence[Recording], sampling: Sampling, whole_history: bool = False
    ) -> None:
        found = [(one, protocol_windows(one, sampling, whole_history)) for one in recordings]
        self._parts = [(Stream.of(one), windows) for one, windows in found if len(windows.tracks)]

    def run(
        self, model: str, start: Callable[[], Forecaster], fault: str = NO_FAULT, level: float = 0
    ) -> Stressed:
        rng = np.random.default_rng(0)
        rows: list[Floats] = []
        for clean, windows in self._parts:
            stream = clean if fault == NO_FAULT else FAULTS[fault].apply(clean, level, rng)
            rows += _errors(start(), stream, windows)
        missing, *errors_m = np.array(rows).T
        return Stressed(
            fault, level, model, len(rows), int(missing.sum()), *np.mean(errors_m, axis=1).tolist()
        )


def forecasters(predictors: dict[str, Predictor]) -> dict[str, Callable[[], Forecaster]]:
    """How to start each of the predictors, and the Kalman filter."""
    times_s = next(iter(predictors.values())).manifest.sampling.future_offsets_s
    starts: dict[str, Callable[[], Forecaster]] = {
        model: partial(Served, predictor) for model, predictor in predictors.items()
    }
    return starts | {KALMAN: partial(KalmanFilter, times_s, Tuning())}


def stress(course: Course, starts: dict[str, Callable[[], Forecaster]]) -> list[Stressed]:
    cases = [(name, level) for name, fault in FAULTS.items() for level in fault.levels]
    return [
        course.run(model, start, *case)
        for case in tqdm([(NO_FAULT, 0.0), *cases], "Stress", disable=None, leave=False)
        for model, start in starts.items()
    ]


def _errors(forecaster: Forecaster, stream: Stream, windows: Windows) -> Iterator[Floats]:
    messages = deque(stream.messages())
    reported: dict[int, tuple[float, int, complex]] = {}  # each person's newest stamp, id and place
    stamps_s, starts = np.unique(windows.stamps_s, return_index=True)
    for now_s, due in zip(
        stamps_s, np.split(np.arange(len(windows.tracks)), starts[1:]), strict=True
    ):
        while messages and messages[0].arrival_s <= now_s + STAMP_TOLERANCE_S:
            _, stamp_s, people, ids, points = messages.popleft()
            forecaster.observe(stamp_s, ids, points)
            for person, name, point in zip(people, ids, points.tolist(), strict=True):
                if person not in reported or stamp_s >= reported[person][0]:
                    reported[person] = (stamp_s, name, point)
        # A planner lives in the odometry frame as it is now, drifted or not.
        frame = stream.true_s.searchsorted(now_s)
        turn, shift = stream.turn[frame], stream.shift[frame]
        last = [
            reported.get(person, (now_s, -1, point * turn + shift))
            for person, point in zip(
                windows.tracks[due].tolist(), windows.now_world[due], strict=True
            )
        ]
        paths = forecaster.paths(float(now_s), [name for _, name, _ in last])
        for (_, name, point), future in zip(last, windows.future_world[due], strict=True):
            off_m = np.abs(paths.get(name, np.array([[point]])) - (future * turn + shift))
            yield np.append(name not in paths, displacement_errors(off_m[None]))
