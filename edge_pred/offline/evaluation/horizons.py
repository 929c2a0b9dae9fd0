"""Errors at 1, 2 and 4 s, each on everyone who was seen for that long.

The protocol's windows need a whole future, and so leave out newcomers and short tracks. A robot
meets those too.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from edge_pred.core.settings import TICK_S, Sampling
from edge_pred.core.transforms import as_points
from edge_pred.core.types import Floats
from edge_pred.forecast import Forecast
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.data.replay import Schedule
from edge_pred.offline.data.windows import Due, every_window
from edge_pred.offline.evaluation.faults import Feed
from edge_pred.offline.evaluation.kalman import Tuning
from edge_pred.offline.evaluation.metrics import COVERAGE_LEVEL
from edge_pred.offline.evaluation.playback import FORGOTTEN_S, Playback
from edge_pred.offline.evaluation.stress import RepairedKalman, window_distances
from edge_pred.predictor import Predictor
from edge_pred.uncertainty.radii import shown_steps

KALMAN, STANDING = "Kalman filter", "standing still"
# The protocol's moving class: a metre in 4 s.
MOVING_M_S = 0.25


class Errors(NamedTuple):
    """Each is (windows, horizons), in metres."""

    off_m: Floats  # of path 0; NaN where the person was not seen then
    radii_m: Floats  # NaN for a forecaster that has none
    moved_m: Floats  # how far the person really went


class HorizonScore(NamedTuple):
    """The figures are None where nobody was scored."""

    time_s: float
    windows: int  # that were scored
    scored_share: float  # of all windows
    error_m: float | None
    p95_error_m: float | None
    moving_windows: int
    moving_error_m: float | None
    coverage: float | None


# It gets every forecast. Those that have windows come with them, and with their errors.
Watcher = Callable[[Forecast, tuple[Due, Errors] | None], None]


def horizons_s(sampling: Sampling) -> Floats:
    return np.unique(sampling.future_offsets_s[shown_steps(sampling.future_steps)])


class Horizons:
    """One recording's windows, on which every forecaster is scored."""

    def __init__(self, recording: Recording, sampling: Sampling) -> None:
        self._recording, self._sampling = recording, sampling
        self.times_s = horizons_s(sampling)
        self._steps = sampling.future_offsets_s.searchsorted(self.times_s)
        self.windows = every_window(recording, sampling, self.times_s)
        self.moved_m = np.abs(self.windows.futures() - self.windows.now_world[:, None])

    def of_predictor(self, predictor: Predictor, watch: Watcher | None = None) -> Errors:
        """Someone who has no forecast scores as standing still, and as outside the radius."""
        ids, has_radii = self._recording.ids, predictor.manifest.radii is not None
        errors = self._with_no_radii(self.moved_m.copy())
        errors.radii_m[:] = 0 if has_radii else np.nan
        predictor.reset()
        waiting, done = self.windows.by_stamp(), 0
        due = next(waiting, None)
        for forecast in Playback(self._recording, self._stops_s()).forecasts(predictor, 0):
            scored = None
            if due and due.stamps_s[0] == forecast.stamp_s:
                own = Errors(*(one[done : done + len(due.tracks)] for one in errors))
                row_of = {person: row for row, person in enumerate(forecast.ids)}
                rows = np.array([row_of.get(ids[track], -1) for track in due.tracks.tolist()])
                found = rows >= 0
                cells = rows[found, None], self._steps
                ends = as_points(forecast.paths[:, 0][cells])
                own.off_m[found] = np.abs(ends - due.future_world[found])
                if has_radii:
                    own.radii_m[found] = forecast.radius(COVERAGE_LEVEL)[cells]
                scored, due, done = (due, own), next(waiting, None), done + len(rows)
            if watch:
                watch(forecast, scored)
        return errors

    def of_baselines(self) -> dict[str, Errors]:
        """What a robot has without a model: its tracker's filter, and a costmap's marks."""
        off_m = self.moved_m
        if len(off_m):
            kalman = RepairedKalman(self._sampling, Tuning(), self.times_s)
            found = window_distances(kalman, Feed.of(self._recording), self.windows)
            off_m = np.concatenate([one[:, 0] for _, one in found])
        return {KALMAN: self._with_no_radii(off_m), STANDING: self._with_no_radii(self.moved_m)}

    def _with_no_radii(self, off_m: Floats) -> Errors:
        return Errors(off_m, np.full_like(off_m, np.nan), self.moved_m)

    def _stops_s(self) -> Floats:
        """The windows' stamps, and ticks where there are none, so that a silence shows."""
        timeline, scored_s = self._recording.timeline, np.unique(self.windows.stamps_s)
        last_s = min(timeline.span_s[1], timeline.messages_s[-1] + FORGOTTEN_S)
        ticks_s = Schedule.ticks(np.append(timeline.messages_s, last_s), FORGOTTEN_S).stops_s
        before, after = (scored_s.searchsorted(ticks_s + 1.5 * TICK_S * side) for side in (-1, 1))
        return np.unique(np.concatenate([ticks_s[:1], ticks_s[before == after], scored_s]))


def horizon_scores(parts: Sequence[Errors], times_s: Floats) -> list[HorizonScore]:
    """From one forecaster's errors on each recording."""
    off_m, radii_m, moved_m = map(np.concatenate, zip(*parts, strict=True))
    scores = []
    for column, time_s in enumerate(times_s.tolist()):
        seen = ~np.isnan(moved_m[:, column])
        errors_m, within_m = off_m[seen, column], radii_m[seen, column]
        moving = moved_m[seen, column] >= MOVING_M_S * time_s
        score = HorizonScore(
            time_s=time_s,
            windows=len(errors_m),
            scored_share=_mean(seen) or 0.0,
            error_m=_mean(errors_m),
            p95_error_m=float(np.quantile(errors_m, 0.95)) if len(errors_m) else None,
            moving_windows=int(moving.sum()),
            moving_error_m=_mean(errors_m[moving]),
            coverage=None if np.isnan(within_m).any() else _mean(errors_m <= within_m),
        )
        scores.append(score)
    return scores


def scores_by_horizon(
    predictors: dict[str, Predictor], recordings: Iterable[Recording]
) -> dict[str, list[HorizonScore]]:
    """By name, with the baselines that are no predictors last."""
    sampling = next(iter(predictors.values())).manifest.sampling
    parts: dict[str, list[Errors]] = {}
    for recording in recordings:
        horizons = Horizons(recording, sampling)
        found = {name: horizons.of_predictor(one) for name, one in predictors.items()}
        for name, errors in (found | horizons.of_baselines()).items():
            parts.setdefault(name, []).append(errors)
    return {name: horizon_scores(own, horizons_s(sampling)) for name, own in parts.items()}


def _mean(values: np.ndarray) -> float | None:
    return float(values.mean()) if len(values) else None
