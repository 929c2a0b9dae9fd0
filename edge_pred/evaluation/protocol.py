"""Scoring a predictor on recordings, through the calls that a robot makes."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from edge_pred.artifacts.manifest import CONSTANT_VELOCITY
from edge_pred.core.errors import InputError
from edge_pred.core.forecast import Forecast
from edge_pred.core.settings import Sampling
from edge_pred.core.transforms import as_points, as_xy
from edge_pred.core.types import Floats, Points
from edge_pred.data.recording import Recording
from edge_pred.data.windows import Windows, protocol_windows
from edge_pred.evaluation.metrics import COVERAGE_LEVEL, Score, scores_by_class, window_errors
from edge_pred.runtime.constant_velocity import ConstantVelocityBackend, constant_velocity_manifest
from edge_pred.runtime.failover import Failover
from edge_pred.runtime.predictor import Predictor

# Sees each forecast's first paths and the real ones, as (people, steps) from the present on.
Watcher = Callable[[Recording, Points, Points], None]


def baseline_for(sampling: Sampling) -> Predictor:
    """Constant velocity on a model's own windows, and on the tracker's ids as they are.

    Its shipped radii fit only its own sampling.
    """
    shipped = Predictor.load(CONSTANT_VELOCITY, repair_ids=False)
    if shipped.manifest.sampling.timing == sampling.timing:
        return shipped
    manifest = constant_velocity_manifest(sampling, radii=None)
    return Predictor(Failover(manifest, [ConstantVelocityBackend(manifest)]), shipped.tracking)


def score(
    predictor: Predictor,
    recordings: Iterable[Recording],
    whole_history: bool = False,
    watcher: Watcher | None = None,
) -> dict[str, Score]:
    sampling, has_radii = predictor.manifest.sampling, predictor.manifest.radii is not None
    errors: list[Floats] = []
    displacements_m = []
    scored = (
        (one, *found)
        for one in recordings
        for found in scored_forecasts(predictor, [one], whole_history)
    )
    for recording, forecast, rows, due in scored:
        radius_m = forecast.radius(COVERAGE_LEVEL)[rows] if has_radii else None
        paths, odds = forecast.paths[rows], forecast.probabilities[rows]
        errors.append(
            window_errors(paths, as_xy(due.future_world), sampling.period_s, radius_m, odds)
        )
        displacements_m.append(np.abs(due.future_world[:, -1] - due.now_world))
        if watcher:
            futures = (as_points(paths[:, 0]), due.future_world)
            watcher(recording, *(np.column_stack([due.now_world, one]) for one in futures))
    if not errors:
        raise InputError(
            "found nothing to score: it needs a person who is seen at two history samples and "
            f"then all through the next {sampling.future_offsets_s[-1]:g} s, with gaps of at "
            f"most {sampling.max_gap_s:g} s between frames"
        )
    return scores_by_class(np.concatenate(errors), np.concatenate(displacements_m))


def scored_forecasts(
    predictor: Predictor, recordings: Iterable[Recording], whole_history: bool = False
) -> Iterator[tuple[Forecast, list[int], Windows]]:
    """Each forecast that has windows, their rows in it, and the windows."""
    for recording in recordings:
        windows = protocol_windows(recording, predictor.manifest.sampling, whole_history)
        yield from _forecasts(predictor, recording, windows)


def _forecasts(
    predictor: Predictor, recording: Recording, windows: Windows
) -> Iterator[tuple[Forecast, list[int], Windows]]:
    predictor.reset()
    for observation in recording.observations():
        predictor.observe(*observation)
        start = windows.stamps_s.searchsorted(observation.stamp_s)
        due = slice(start, windows.stamps_s.searchsorted(observation.stamp_s, side="right"))
        if due.start == due.stop:
            continue
        forecast = predictor.predict()
        row_of = {person: row for row, person in enumerate(forecast.ids)}
        people = [recording.ids[track] for track in windows.tracks[due]]
        for person in people:
            if person not in row_of:
                raise InputError(
                    f"{recording.name}: id {person!r} jumps at impossible speeds for over "
                    f"{predictor.tracking.keep_s:g} s before {observation.stamp_s:g} s, so there "
                    "is no forecast to score. Do several people share that id?"
                )
        yield forecast, [row_of[person] for person in people], windows.rows(due)
