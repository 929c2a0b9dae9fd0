"""The chance that a plan touches someone. edge_pred_nav2's scoring header has the same formula."""

from typing import NamedTuple

import numpy as np

from edge_pred.core.transforms import as_xy
from edge_pred.core.types import Floats, Indices, Mask, Points

# People are seldom exactly on one of their paths, so each path's disc is blurred, by a share of
# radius(0.9). More paths leave less between them. Fitted by likelihood on training recordings.
SPREAD_SHARE, SPREAD_POWER_OF_PATHS, LEAST_SPREAD_M = 0.76, -0.31, 0.02
# Neighbouring points are scored together, against only the people who can reach them.
BLOCK_POINTS = 64
# These bound the memory.
PLANS_AT_ONCE, STEPS_AT_ONCE, PEOPLE_AT_ONCE = 4096, 32, 64
# Within this of the origin, float32 gives squared distances to 1e-4 m².
SINGLE_PRECISION_M = 16.0


def path_spreads_m(radii_m: Floats, paths: int) -> Floats:
    """How far beyond contact each path's risk reaches."""
    return LEAST_SPREAD_M + SPREAD_SHARE * paths**SPREAD_POWER_OF_PATHS * radii_m


def soft_disc_m2(contact_m: float, spreads_m: Floats) -> tuple[Floats, Floats]:
    """At the distance d from a path, its share is `clip((reach - d²) / edge, 0, 1)²`.

    The edge keeps the disc's volume at its area, so blurring moves risk and never adds any.
    """
    reach_m2, contact_m2 = (contact_m + spreads_m) ** 2, contact_m**2
    flat_topped = reach_m2 <= 3 * contact_m2
    low_m2 = reach_m2 * np.sqrt(reach_m2 / (3 * contact_m2))
    return reach_m2, np.where(flat_topped, 1.5 * (reach_m2 - contact_m2), low_m2)


def touch_chance(
    plans: Points, paths: Points, probabilities: Floats, spreads_m: Floats, contact_m: float
) -> Floats:
    """(plans, steps) chances, from (people, modes, steps) paths and (people, steps) spreads.

    A person takes one path, so theirs add up. People are taken to be independent.
    """
    chance = np.zeros(plans.shape)
    if not (len(paths) and plans.size):
        return chance
    reach_m2, edge_m2 = soft_disc_m2(contact_m, spreads_m)
    for step in range(0, plans.shape[1], STEPS_AT_ONCE):
        steps = slice(step, step + STEPS_AT_ONCE)
        discs = Discs(paths[..., steps], probabilities, reach_m2[:, steps], edge_m2[:, steps])
        for plan in range(0, len(plans), PLANS_AT_ONCE):
            rows = slice(plan, plan + PLANS_AT_ONCE)
            _score(as_xy(plans[rows, steps]), discs, chance[rows, steps])
    return chance


class Discs(NamedTuple):
    paths: Points  # (people, modes, steps)
    probabilities: Floats
    reach_m2: Floats  # (people, steps)
    edge_m2: Floats


class Boxes(NamedTuple):
    low: np.ndarray  # (x and y, ...)
    high: np.ndarray

    def overlap(self, other: "Boxes") -> Mask:
        x, y = (self.low <= other.high) & (self.high >= other.low)
        return x & y


def _score(plans: Floats, discs: Discs, chance: Floats) -> None:
    low, high = plans.min(axis=0).T, plans.max(axis=0).T
    is_wide = (high - low).max() > 2 * SINGLE_PRECISION_M
    # One wild plan must not cost the others their precision.
    origins = np.median(plans, axis=0).T if is_wide else (low + high) / 2
    kind, whole = np.float64 if is_wide else np.float32, Boxes(low - origins, high - origins)
    paths = np.array([discs.paths.real - origins[0], discs.paths.imag - origins[1]], kind)
    reach_m = np.sqrt(discs.reach_m2, dtype=kind)[:, None]
    round_paths = Boxes(paths - reach_m, paths + reach_m)
    can_touch = round_paths.overlap(Boxes(*np.array(whole, kind)[:, :, None, None])).any(axis=1)
    if not can_touch.any():
        return

    points = np.empty(plans.T.shape, kind)
    np.subtract(plans.T, origins[..., None], out=points, casting="same_kind")
    order = _in_blocks(points, whole)
    # (reach - d²) / edge is one matrix product, of terms of the path and terms of the point.
    terms = np.ones((4, *order.shape), kind)
    xy = points.reshape(2, -1).take(order, 1, terms[:2], "clip")
    np.einsum("a...,a...->...", xy, xy, out=terms[2])
    starts = np.arange(0, xy.size, order.shape[2])
    ends = (end.reduceat(xy.ravel(), starts) for end in (np.minimum, np.maximum))
    blocks = Boxes(*(end.reshape(xy.shape[:-1]) for end in ends))
    terms = terms.reshape(4, -1, order.shape[2])

    clear = np.ones(terms.shape[1:], kind)
    for first in range(0, len(can_touch), PEOPLE_AT_ONCE):
        people, steps = can_touch[first : first + PEOPLE_AT_ONCE].nonzero()
        people += first
        xy = np.ascontiguousarray(paths.transpose(0, 1, 3, 2)[:, people, steps])
        near, block = _near(xy, reach_m[people, 0, steps], Boxes(*np.array(blocks)[:, :, steps]))
        block += steps[near] * order.shape[1]
        own = _path_terms(xy, discs.reach_m2[people, steps], discs.edge_m2[people, steps])
        people = people[near]
        starts = np.flatnonzero(np.diff(people, prepend=-1, append=-1)).tolist()
        for pairs in map(slice, starts, starts[1:]):
            weights, rows = discs.probabilities[people[pairs.start]].astype(kind), block[pairs]
            clear[rows] *= 1 - _touched(own[near[pairs]], terms.take(rows, 1), weights)
    points[0].ravel()[order.ravel()] = (1 - clear).clip(0, 1).ravel()
    chance[:] = points[0].T


def _near(xy: np.ndarray, reach_m: np.ndarray, blocks: Boxes) -> tuple[Indices, Indices]:
    """Which of the (x and y, rows, modes) paths reach which of their row's blocks."""
    low, high = (xy.min(axis=2) - reach_m)[..., None], (xy.max(axis=2) + reach_m)[..., None]
    rows, found = Boxes(low, high).overlap(blocks).nonzero()
    # A fan of paths leaves much of its box empty.
    low, high, xy = blocks.low[:, rows, found, None], blocks.high[:, rows, found, None], xy[:, rows]
    x, y = np.square(np.maximum(np.maximum(low - xy, xy - high), 0))
    kept = (x + y < reach_m[rows, None] ** 2).any(axis=1)
    return rows[kept], found[kept]


def _path_terms(xy: np.ndarray, reach_m2: Floats, edge_m2: Floats) -> np.ndarray:
    (x, y), scale = xy, (1 / edge_m2[:, None]).astype(xy.dtype)
    terms = np.empty((*x.shape, 4), xy.dtype)
    terms[..., 0], terms[..., 1], terms[..., 2] = 2 * scale * x, 2 * scale * y, -scale
    terms[..., 3] = scale * (reach_m2[:, None].astype(xy.dtype) - x * x - y * y)
    return terms


def _touched(path_terms: np.ndarray, point_terms: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """One person's (blocks, points) chances, from (blocks, modes, 4) and (4, blocks, points)."""
    shares = np.empty((len(weights), *point_terms.shape[1:]), weights.dtype)
    np.matmul(path_terms, point_terms.swapaxes(0, 1), out=shares.swapaxes(0, 1))
    np.square(shares.clip(0, 1, out=shares), out=shares)
    return (weights @ shares.reshape(len(weights), -1)).reshape(shares.shape[1:])


def _in_blocks(points: np.ndarray, whole: Boxes) -> Indices:
    """(steps, blocks, points) flat indices, up and down strips, so that each block is compact."""
    _, steps, count = points.shape
    size = min(count, BLOCK_POINTS)
    blocks = -(-count // size)
    strips = round(blocks**0.5)
    places = 256 // strips
    per_m = 0.999 * np.array([[strips], [places]]) / (whole.high - whole.low + 1e-3)
    low, per_m = np.array([whole.low, per_m], points.dtype)[..., None]
    strip, place = ((points - low) * per_m).astype(np.uint8)
    # Odd strips run back: flipping every bit counts down from -1.
    odd = strip & 1
    keys = (strip + odd) * np.uint8(places % 256) + (place ^ -odd)
    order = keys.argsort(axis=1, kind="stable")
    order += np.arange(0, steps * count, count)[:, None]
    return order.take(np.arange(blocks * size), 1, mode="clip").reshape(steps, blocks, size)
