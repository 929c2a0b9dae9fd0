"""What a planner feels besides error: forecasts that jump, and paths that bunch or collide."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge_pred.core.settings import COLLISION_M, TICK_S, Sampling, Tracking
from edge_pred.core.transforms import as_points
from edge_pred.core.types import Floats, Points
from edge_pred.data.recording import Recording
from edge_pred.evaluation.protocol import scored_forecasts
from edge_pred.evaluation.replay import ticks
from edge_pred.evaluation.stress import Forecaster
from edge_pred.runtime.predictor import Predictor


class Variety(NamedTuple):
    diversity_m: float  # the mean distance between two of a person's paths, at their ends
    # The shares that come too close to another scored person: to their path 0, or in truth.
    first_collides: float
    any_collides: float  # each path weighed by its probability
    truth_collides: float


def jumps_m(forecaster: Forecaster, recording: Recording, sampling: Sampling) -> Floats:
    """How far path 0 moves between two ticks that both saw the person, at equal clock times."""
    number = {person: track for track, person in enumerate(recording.ids)}
    table, times_s = recording.sightings, sampling.future_offsets_s
    found: list[float] = []
    before: dict[int, Points] = {}
    before_s = -np.inf
    for now_s, observations in ticks(recording, Tracking.keep_s):
        seen: set[int] = set()
        for observation in observations:
            tracks = np.array([number[person] for person in observation.ids])
            rows = table.rows_from(tracks, observation.stamp_s)
            rows = rows[table.seconds_to(rows, tracks, observation.stamp_s) == 0]
            forecaster.observe(observation.stamp_s, table[rows].tracks.tolist(), table.points[rows])
            seen.update(tracks.tolist())
        # A slow tracker's people are still there in the ticks between its frames.
        paths = forecaster.paths(now_s, list(seen if observations else before))
        if now_s - before_s < 1.5 * TICK_S:
            for track in paths.keys() & before.keys():
                old = np.interp(times_s[:-1] + TICK_S, times_s, before[track][0])
                found.append(np.abs(paths[track][0, :-1] - old).mean())
        before_s, before = now_s, paths
    return np.array(found)


def variety(
    predictor: Predictor, recordings: Sequence[Recording], whole_history: bool = False
) -> Variety:
    rows: list[Floats] = []
    for forecast, people, due in scored_forecasts(predictor, recordings, whole_history):
        paths, odds = as_points(forecast.paths[people]), forecast.probabilities[people]
        ends, modes = paths[..., -1], paths.shape[1]
        apart_m = np.abs(ends[:, :, None] - ends[:, None]).sum(axis=(1, 2))
        ours = _collides(paths, paths[:, 0])
        real = _collides(due.future_world[:, None], due.future_world)
        shares = [ours[:, 0], (ours * odds).sum(axis=1), real[:, 0]]
        rows.append(np.column_stack([apart_m / max(modes * (modes - 1), 1), *shares]))
    return Variety(*np.concatenate(rows).mean(axis=0).tolist())


def _collides(paths: Points, others: Points) -> Floats:
    """(people, modes), for (people, modes, steps) paths against the others' (people, steps)."""
    hits = [
        (np.abs(own[:, None] - np.delete(others, row, axis=0)) < COLLISION_M).any(axis=(1, 2))
        for row, own in enumerate(paths)
    ]
    return np.array(hits, np.float64)
