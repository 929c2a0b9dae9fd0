"""Histories into each person's own frame for the network, and its paths back to the world."""

from functools import cache
from typing import NamedTuple

import numpy as np

from edge_pred.core.history import People
from edge_pred.core.neighbours import RANGE_M, nearest_neighbours
from edge_pred.core.settings import STAMP_TOLERANCE_S, Sampling
from edge_pred.core.subgraphs import fill_venue_slots, nearest_people
from edge_pred.core.transforms import as_xy
from edge_pred.core.types import Floats, Floats32, Mask, Points
from edge_pred.core.venues import Venues

# Raised whenever the same history would give other network inputs.
FEATURE_VERSION = 1
# Less than this is noise, and must not turn a standing person's frame.
HEADING_MIN_M = 0.0503


class Encoded(NamedTuple):
    """A person's own frame has the last sighting at the origin and the heading along +x."""

    tracks: Floats32  # (people, *Sampling.track_shape); zeros where unseen
    origins_world: Points  # (people,)
    headings_world: Points  # (people,), unit length

    def own_from_world(self, points_world: Points) -> Points:
        """(people, steps) points, each row into that person's frame."""
        return (points_world - self.origins_world[:, None]) * self.headings_world[:, None].conj()


def encode(people: People, sampling: Sampling, venues: Venues | None = None) -> Encoded:
    origins = people.points_world[:, -1]
    headings = _headings(people.points_world, people.seen)
    within_s = sampling.period_s + STAMP_TOLERANCE_S
    nearest = nearest_people if sampling.venues else nearest_neighbours
    others = nearest(origins, headings, people.last_seen_s, sampling.neighbours, within_s)
    agents = np.concatenate([np.arange(len(origins))[:, None], others], axis=1)
    # Centred before the cast, because float32 steps by 25 cm at 4,000 km.
    own = (people.points_world[agents] - origins[:, None, None]) * headings[:, None, None].conj()
    seen = people.seen[agents] & (agents >= 0)[..., None]
    seen[:, 1:] &= np.abs(own[:, 1:]) < RANGE_M
    tracks = np.zeros((len(origins), *sampling.track_shape), np.float32)
    tracks[:, : agents.shape[1], :, :2] = as_xy(np.where(seen, own, 0))
    tracks[:, : agents.shape[1], :, 2] = seen
    if venues:
        fill_venue_slots(tracks[:, agents.shape[1] :], origins, headings, venues)
    return Encoded(tracks, origins, headings)


def _headings(points: Points, seen: Mask) -> Points:
    """The direction of the latest real displacement, or the world's +x if there is none."""
    moved = points[:, -1:] - points[:, ::-1]
    far = seen[:, ::-1] & (np.abs(moved) > HEADING_MIN_M)
    each, latest = np.arange(len(points)), far.argmax(axis=1)
    direction = np.where(far[each, latest], moved[each, latest], 1)
    return np.asarray(direction / np.abs(direction), np.complex128)


def decode(
    paths_own: Floats32, probabilities: Floats32, encoded: Encoded, age_steps: Floats
) -> tuple[Floats, Floats]:
    """World paths from now on and their probabilities; path 0 first, then by probability."""
    people, modes, steps, _ = paths_own.shape
    keys = -probabilities
    keys[:, 0] = -np.inf
    order = keys.argsort(axis=1, kind="stable") + np.arange(0, people * modes, modes)[:, None]
    paths: np.ndarray = paths_own.view(np.complex64).reshape(-1, steps).take(order, 0)
    aged = age_steps.nonzero()[0]
    if len(aged) == people > 0:
        paths = shifted(paths, age_steps)
    elif len(aged):
        paths[aged] = shifted(paths[aged], age_steps[aged])
    paths = paths.astype(np.complex128)
    paths *= encoded.headings_world[:, None, None]
    paths += encoded.origins_world[:, None, None]
    ordered = probabilities.take(order).astype(np.float64)
    return as_xy(paths), ordered / ordered.sum(axis=1, keepdims=True)


def shifted(series: np.ndarray, by_steps: Floats) -> np.ndarray:
    """Read (people, modes, steps) series, which are 0 at step 0, later by (people,) steps.

    Past the last step they go on at the mean rate of their final quarter, which is steadier
    than the final step alone.
    """
    # Most people share an age, so each age's weights are worked out once.
    ages = np.array(sorted(set(by_steps.tolist())))
    steps, knots = series.shape[2], _knots(series.shape[2])
    at = np.arange(1, steps + 1) + ages[:, None]
    before = np.clip(at, 0, steps).astype(np.int64)
    weights = knots[before] + (knots[before + 1] - knots[before]) * (at - before)[..., None]
    return (
        series @ weights.swapaxes(1, 2).astype(series.dtype, order="C")[ages.searchsorted(by_steps)]
    )


@cache
def _knots(steps: int) -> Floats:
    """Steps 0 to `steps` + 1, each as weights of the steps from 1."""
    knots, tail = np.eye(steps + 2, steps, -1), max(steps // 4, 1)
    knots[-1] = knots[-2] + (knots[-2] - knots[-2 - tail]) / tail
    return knots
