"""Errors under faults. Every fault is scored on the same windows, against the clean futures."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from edge_pred.core.settings import STAMP_TOLERANCE_S, Sampling
from edge_pred.core.transforms import as_points, as_xy
from edge_pred.core.types import Floats, Indices, Mask, Points
from edge_pred.data.recording import Recording
from edge_pred.data.replay import Schedule, replay
from edge_pred.data.windows import Windows, protocol_windows
from edge_pred.evaluation.faults import FAULTS, Feed, Message
from edge_pred.evaluation.metrics import displacement_errors
from edge_pred.runtime.predictor import Predictor

NO_FAULT = "none"


class Forecaster(Protocol):
    def observe(self, stamp_s: float, ids: Indices, points: Points) -> None: ...

    def paths(self, now_s: float, ids: Indices) -> tuple[Mask, Points]:
        """Which of the ids it forecasts, and (those, modes, steps) points."""


class Served:
    """A predictor that starts afresh."""

    def __init__(self, predictor: Predictor) -> None:
        predictor.reset()
        self._predictor = predictor

    def observe(self, stamp_s: float, ids: Indices, points: Points) -> None:
        self._predictor.observe(stamp_s, ids, as_xy(points))

    def paths(self, now_s: float, ids: Indices) -> tuple[Mask, Points]:
        forecast = self._predictor.predict(now_s)
        row_of = {person: row for row, person in enumerate(forecast.ids)}
        rows = np.array([row_of.get(person, -1) for person in ids.tolist()], np.int64)
        return rows >= 0, as_points(forecast.paths[rows[rows >= 0]])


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
        self._parts = [(Feed.of(one), windows) for one, windows in found if len(windows.tracks)]

    def run(
        self, model: str, start: Callable[[], Forecaster], fault: str = NO_FAULT, level: float = 0
    ) -> Stressed:
        rng = np.random.default_rng(0)
        totals: dict[str, float] = defaultdict(float)
        windows = unforecast = 0
        for clean, own_windows in self._parts:
            feed = clean if fault == NO_FAULT else FAULTS[fault].apply(clean, level, rng)
            for found, off_m in _distances(start(), feed, own_windows):
                windows, unforecast = windows + len(found), unforecast + int((~found).sum())
                for name, errors_m in displacement_errors(off_m).items():
                    totals[name] += float(errors_m.sum())
        means_m = {name: total / windows for name, total in totals.items()}
        return Stressed(fault, level, model, windows, unforecast, **means_m)


def _distances(
    forecaster: Forecaster, feed: Feed, windows: Windows
) -> Iterator[tuple[Mask, Floats]]:
    """At each stamp: which windows have a forecast, and their (windows, modes, steps) errors."""
    # Each person's newest row among those that have arrived.
    newest = np.full(max(feed.people.max(initial=0), windows.tracks.max()) + 1, -1)

    def observe(message: Message) -> None:
        forecaster.observe(message.stamp_s, message.ids, message.points)
        people, rows = feed.people[message.rows], np.arange(message.rows.start, message.rows.stop)
        newest[people] = np.maximum(newest[people], rows)

    schedule = Schedule(np.sort(feed.arrivals_s) - STAMP_TOLERANCE_S, np.unique(windows.stamps_s))
    stops_s = replay(feed.messages(), observe, schedule)
    for now_s, due in zip(stops_s, windows.by_stamp(), strict=True):
        # A planner lives in the odometry frame as it is now, drifted or not.
        frame, rows = feed.true_s.searchsorted(now_s), newest[due.tracks]
        turn, shift, found = feed.turn[frame], feed.shift[frame], rows >= 0
        standing = due.now_world * turn + shift
        standing[found] = feed.points[rows[found]]
        known, forecast = forecaster.paths(now_s, feed.ids[rows[found]])
        found[rows >= 0] = known
        paths = np.tile(standing[:, None, None], (1, *forecast.shape[1:]))
        paths[found] = forecast
        yield found, np.abs(paths - (due.future_world * turn + shift)[:, None])
