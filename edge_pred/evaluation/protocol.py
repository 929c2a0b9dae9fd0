"""Scoring a predictor on recordings, through the calls that a robot makes."""

from collections.abc import Iterable, Iterator

import numpy as np

from edge_pred.core.errors import InputError
from edge_pred.core.manifest import CONSTANT_VELOCITY
from edge_pred.core.settings import Sampling, Tracking
from edge_pred.core.transforms import as_xy
from edge_pred.core.types import Floats
from edge_pred.data.recording import Recording
from edge_pred.data.windows import Windows, protocol_windows
from edge_pred.evaluation.metrics import COVERAGE_LEVEL, Score, scores_by_class, window_errors
from edge_pred.runtime.constant_velocity import ConstantVelocityBackend, constant_velocity_manifest
from edge_pred.runtime.failover import Failover
from edge_pred.runtime.predictor import Predictor


def baseline_for(sampling: Sampling) -> Predictor:
    """Constant velocity on a model's own windows. Its shipped radii fit only its own sampling."""
    shipped = Predictor.load(CONSTANT_VELOCITY)
    if shipped.manifest.sampling.timing == sampling.timing:
        return shipped
    manifest = constant_velocity_manifest(sampling, radii=None)
    return Predictor(Failover(manifest, [ConstantVelocityBackend(manifest)]), Tracking())


def score(
    predictor: Predictor, recordings: Iterable[Recording], whole_history: bool = False
) -> dict[str, Score]:
    sampling = predictor.manifest.sampling
    errors: list[Floats] = []
    displacements_m = []
    for recording in recordings:
        windows = protocol_windows(recording, sampling, whole_history)
        errors += _errors(predictor, recording, windows)
        displacements_m.append(np.abs(windows.future_world[:, -1] - windows.now_world))
    if not errors:
        raise InputError(
            "found nothing to score: it needs a person who is seen at two history samples and "
            f"then all through the next {sampling.future_offsets_s[-1]:g} s, with gaps of at "
            f"most {sampling.max_gap_s:g} s between frames"
        )
    return scores_by_class(np.concatenate(errors), np.concatenate(displacements_m))


def _errors(predictor: Predictor, recording: Recording, windows: Windows) -> Iterator[Floats]:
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
        rows = [row_of[person] for person in people]
        future = as_xy(windows.future_world[due])
        has_radii = predictor.manifest.radii is not None
        radius_m = forecast.radius(COVERAGE_LEVEL)[rows] if has_radii else None
        yield window_errors(
            forecast.paths[rows], future, predictor.manifest.sampling.period_s, radius_m
        )
