"""Scoring a predictor on recordings, through the calls that a robot makes."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from edge_pred.backends.constant_velocity import (
    ConstantVelocityBackend,
    constant_velocity_manifest,
    shipped_baseline,
)
from edge_pred.backends.failover import Failover
from edge_pred.core.errors import InputError
from edge_pred.core.settings import Sampling, Tracking
from edge_pred.core.transforms import as_points, as_xy
from edge_pred.core.types import Points
from edge_pred.forecast import Forecast
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.data.replay import Schedule, replay
from edge_pred.offline.data.windows import Due, protocol_windows
from edge_pred.offline.evaluation.metrics import (
    COVERAGE_LEVEL,
    Score,
    scores_by_class,
    window_errors,
)
from edge_pred.predictor import Predictor
from edge_pred.tracking.observation import DetailedObservation, Observation

# Errors are cheaper for many forecasts at once, while those still fit in the cache.
BATCH_WINDOWS = 256
Columns = tuple[np.ndarray, ...]  # with a row for each window


def baseline_for(sampling: Sampling) -> Predictor:
    """Constant velocity on a model's own windows. Its shipped radii fit only its own sampling."""
    if shipped := shipped_baseline(sampling):
        return Predictor.load(shipped)
    manifest = constant_velocity_manifest(sampling, radii=None)
    return Predictor(Failover(manifest, [ConstantVelocityBackend(manifest)]), Tracking())


def score(
    predictor: Predictor,
    recordings: Iterable[Recording],
    whole_history: bool = False,
    on_forecast: Callable[[Recording, Points, Points], None] | None = None,
) -> dict[str, Score]:
    """`on_forecast` gets the first paths and the real ones, as (people, steps) from now on."""
    period_s, has_radii = predictor.manifest.sampling.period_s, predictor.manifest.radii is not None

    def compared() -> Iterator[Columns]:
        for recording, forecast, rows, due in scored_forecasts(
            predictor, recordings, whole_history
        ):
            paths = forecast.paths.take(rows, 0)
            if on_forecast:
                now, both = due.now_world[:, None], (as_points(paths[:, 0]), due.future_world)
                on_forecast(recording, *(np.concatenate([now, one], axis=1) for one in both))
            radius_m = forecast.radius(COVERAGE_LEVEL).take(rows, 0) if has_radii else np.empty(0)
            probabilities = forecast.probabilities.take(rows, 0)
            yield paths, probabilities, radius_m, due.now_world, due.future_world

    errors, displacements_m = [], []
    for paths, probabilities, radius_m, now, future in _in_batches(compared()):
        known_m = radius_m if has_radii else None
        errors.append(window_errors(paths, as_xy(future), period_s, known_m, probabilities))
        displacements_m.append(np.abs(future[:, -1] - now))
    return scores_by_class(np.concatenate(errors), np.concatenate(displacements_m))


def _in_batches(parts: Iterable[Columns]) -> Iterator[Columns]:
    batch, windows = [], 0
    for part in parts:
        batch.append(part)
        if (windows := windows + len(part[0])) >= BATCH_WINDOWS:
            yield tuple(map(np.concatenate, zip(*batch, strict=True)))
            batch, windows = [], 0
    if batch:
        yield tuple(map(np.concatenate, zip(*batch, strict=True)))


def replayed_forecasts(
    predictor: Predictor,
    observations: Iterable[Observation | DetailedObservation],
    schedule: Schedule,
) -> Iterator[Forecast]:
    """One at each of the schedule's stops."""
    stops_s = replay(observations, lambda observation: predictor.observe(*observation), schedule)
    return map(predictor.predict, stops_s)


def scored_forecasts(
    predictor: Predictor, recordings: Iterable[Recording], whole_history: bool = False
) -> Iterator[tuple[Recording, Forecast, list[int], Due]]:
    """Each forecast that has windows, their rows in it, and the windows."""
    sampling, unscored, has_scored = predictor.manifest.sampling, [], False
    for recording in recordings:
        windows = protocol_windows(recording, sampling, whole_history)
        if not len(windows.tracks):
            unscored.append(recording)
            continue
        has_scored = True
        schedule = Schedule(np.unique(recording.stamps_s), np.unique(windows.stamps_s))
        predictor.reset()
        forecasts = replayed_forecasts(predictor, recording.whole_observations(), schedule)
        for forecast, due in zip(forecasts, windows.by_stamp(), strict=True):
            row_of = {person: row for row, person in enumerate(forecast.ids)}
            try:
                rows = [row_of[recording.ids[track]] for track in due.tracks.tolist()]
            except KeyError as person:
                raise InputError(
                    f"{recording.name}: id {person} jumps at impossible speeds for over "
                    f"{predictor.tracking.keep_s:g} s before {forecast.stamp_s:g} s, so there "
                    "is no forecast to score. Do several people share that id?"
                ) from None
            yield recording, forecast, rows, due
    if not has_scored:
        raise InputError(_nothing_to_score(unscored, sampling))


def _nothing_to_score(recordings: list[Recording], sampling: Sampling) -> str:
    horizon_s, lasted_s = sampling.future_offsets_s[-1], [0.0]
    for table in (one.sightings for one in recordings if len(one.sightings)):
        first = np.unique(table.tracks, return_index=True)[1]
        lasted_s += (table.stamps_s[table.last_rows()] - table.stamps_s[first]).tolist()
    need = (
        "found nothing to score: it needs a person who is seen at two history samples and then "
        f"all through the next {horizon_s:g} s, with gaps of at most {sampling.max_gap_s:g} s "
        "between frames"
    )
    if max(lasted_s) > horizon_s + sampling.period_s:
        return need
    if max((np.ptp(one.stamps_s) for one in recordings), default=0) <= horizon_s:
        return f"{need}. The recording is too short for that"
    return (
        f"{need}. The ids are too short-lived: they last {np.median(lasted_s):.2g} s at the "
        f"median, and {max(lasted_s):.2g} s at most. Does the tracker keep its ids?"
    )
