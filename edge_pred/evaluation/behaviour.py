"""What a planner feels besides error: forecasts that jump, and paths that bunch or collide."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from edge_pred.core.settings import COLLISION_M, EPSILON, TICK_S, Sampling, Tracking
from edge_pred.core.transforms import as_points
from edge_pred.core.types import Floats, Indices, Mask, Points
from edge_pred.data.recording import Recording
from edge_pred.data.replay import Schedule, replay
from edge_pred.evaluation.crowd_measures import space_time
from edge_pred.evaluation.faults import Feed, Message
from edge_pred.evaluation.protocol import scored_forecasts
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
    feed, times_s = Feed.of(recording), sampling.future_offsets_s
    # As a product with this matrix, a path is interpolated at the next tick's times.
    onward = np.array([np.interp(times_s[:-1] + TICK_S, times_s, y) for y in np.eye(len(times_s))])
    arrived: list[Indices] = []

    def observe(message: Message) -> None:
        forecaster.observe(message.stamp_s, message.ids, message.points)
        arrived.append(message.ids)

    found_m = [np.empty(0)]
    old_s, old_ids, old_paths = -np.inf, feed.ids[:0], feed.points[:0]
    for now_s in replay(feed.messages(), observe, Schedule.ticks(feed.true_s, Tracking.keep_s)):
        # A slow tracker's people are still there in the ticks between its frames.
        ids = np.unique(np.concatenate(arrived)) if arrived else old_ids
        arrived.clear()
        known, paths = forecaster.paths(now_s, ids)
        if now_s - old_s < 1.5 * TICK_S:
            _, new, old = np.intersect1d(ids[known], old_ids, True, return_indices=True)
            found_m.append(np.abs(paths[new, 0, :-1] - old_paths[old] @ onward).mean(axis=1))
        old_s, old_ids, old_paths = now_s, ids[known], paths[:, 0]
    return np.concatenate(found_m)


def variety(
    predictor: Predictor, recordings: Sequence[Recording], whole_history: bool = False
) -> Variety:
    windows, totals = 0, np.zeros(len(Variety._fields))
    for _, forecast, rows, due in scored_forecasts(predictor, recordings, whole_history):
        paths = as_points(forecast.paths[rows])
        ends, modes, collides = paths[..., -1], paths.shape[1], _collides(paths)
        windows += len(rows)
        totals += Variety(
            diversity_m=np.abs(ends[:, :, None] - ends[:, None]).sum() / max(modes**2 - modes, 1),
            first_collides=collides[:, 0].sum(),
            any_collides=(collides * forecast.probabilities[rows]).sum(),
            truth_collides=_collides(due.future_world[:, None]).sum(),
        )
    return Variety(*(totals / windows).tolist())


def _collides(paths: Points) -> Mask:
    """(people, modes): which of (people, modes, steps) paths meet another person's path 0."""
    people, _, steps = np.meshgrid(*map(np.arange, paths.shape), indexing="ij")
    tree = cKDTree(space_time(paths[:, 0], steps[:, 0]))
    # The nearest may be the person's own.
    nearest = tree.query(space_time(paths, steps), 2, distance_upper_bound=COLLISION_M + EPSILON)[1]
    others = np.append(paths[:, 0], np.inf)[nearest]
    close = np.abs(others - paths.reshape(-1, 1)) < COLLISION_M
    close &= nearest // paths.shape[2] != people.reshape(-1, 1)
    return close.reshape(*paths.shape[:2], -1).any(axis=2)
