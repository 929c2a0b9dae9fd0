"""The chance that a plan touches someone. edge_pred_nav2's scoring header has the same formula."""

import numpy as np

from edge_pred.core.types import Floats, Indices, Points

# People are seldom exactly on one of their paths, so each path's disc is blurred, by a share of
# radius(0.9). More paths leave less between them. Fitted by likelihood on training recordings.
SPREAD_SHARE, SPREAD_POWER_OF_PATHS, LEAST_SPREAD_M = 0.76, -0.31, 0.02
# Neighbouring points are scored together, against only the people who can reach them.
BLOCK_POINTS = 64
# These bound the memory, and the last keeps the work in the processor's cache.
PLANS_AT_ONCE, STEPS_AT_ONCE, PAIRS_AT_ONCE = 4096, 32, 128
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
    reach_m2, edge_m2 = soft_disc_m2(contact_m, spreads_m.T)
    by_step = paths.transpose(2, 0, 1)
    for step in range(0, plans.shape[1], STEPS_AT_ONCE):
        steps = slice(step, step + STEPS_AT_ONCE)
        people = by_step[steps], probabilities, reach_m2[steps], edge_m2[steps]
        for plan in range(0, len(plans), PLANS_AT_ONCE):
            rows = slice(plan, plan + PLANS_AT_ONCE)
            chance[rows, steps] = _chance(plans[rows, steps].T, *people).T
    return chance


def _chance(
    points: Points, paths: Points, probabilities: Floats, reach_m2: Floats, edge_m2: Floats
) -> Floats:
    """With the steps in front: (steps, points), (steps, people, modes) and (steps, people)."""
    # Most plans lie together, though one may be wild.
    origins = np.sort(points[:, :: -(-points.shape[1] // 9)])
    origins = origins[:, (origins.shape[1] - 1) // 2, None]
    points, paths = points - origins, paths - origins[..., None]
    centres, halves = _boxes(paths, np.sqrt(reach_m2))
    all_centre, all_half = _boxes(points, 0.0)
    steps, people = _overlap(centres - all_centre[:, None], halves + all_half[:, None]).nonzero()
    if not len(steps):
        return np.zeros(points.shape)
    paths, centres, halves = paths[steps, people], centres[steps, people], halves[steps, people]

    order = _in_blocks(points, all_centre, all_half)
    blocks = points.take(order)
    block_centres, block_halves = _boxes(blocks, 0.0)
    near = _overlap(block_centres[steps].T - centres, block_halves[steps].T + halves)
    # This order leaves each block's pairs in one run.
    block, discs = near.nonzero()
    block += steps[discs] * blocks.shape[1]

    # (reach - d²) / edge is one matrix product, of terms of the path and terms of the point.
    kind = np.float32 if np.abs(paths).max() < SINGLE_PRECISION_M else np.float64
    x, y = blocks.real.astype(kind), blocks.imag.astype(kind)
    point_terms = np.stack([x, y, x * x + y * y, np.ones_like(x)], 2).reshape(-1, 4, x.shape[2])
    x, y, scale = paths.real, paths.imag, 1 / edge_m2[steps, people, None]
    path_terms = np.empty((*paths.shape, 4), kind)
    path_terms[..., 0], path_terms[..., 1] = 2 * scale * x, 2 * scale * y
    path_terms[..., 2] = -scale
    path_terms[..., 3] = scale * (reach_m2[steps, people, None] - x * x - y * y)
    weights = probabilities.astype(kind)[people, None]

    touched = np.empty((len(block), 1, blocks.shape[2]), kind)
    for pair in range(0, len(block), PAIRS_AT_ONCE):
        own = slice(pair, pair + PAIRS_AT_ONCE)
        shares = path_terms[discs[own]] @ point_terms[block[own]]
        np.square(shares.clip(0, 1, out=shares), out=shares)
        np.matmul(weights[discs[own]], shares, out=touched[own])
    chance = np.zeros(points.size)
    if len(block):
        starts = np.flatnonzero(np.diff(block, prepend=-1))
        clear = np.multiply.reduceat(np.maximum(1 - touched[:, 0], 0), starts)
        chance[order.reshape(-1, order.shape[2])[block[starts]]] = 1 - clear
    return chance.reshape(points.shape)


def _boxes(points: Points, margin_m: Floats | float) -> tuple[Points, Points]:
    """The centres and half sides of the boxes round the last axis."""
    x, y = np.ascontiguousarray(points.real), np.ascontiguousarray(points.imag)
    low, high = x.min(axis=-1) + 1j * y.min(axis=-1), x.max(axis=-1) + 1j * y.max(axis=-1)
    return (low + high) / 2, (high - low) / 2 + (1 + 1j) * margin_m


def _overlap(apart: Points, halves: Points) -> np.ndarray:
    return (np.abs(apart.real) <= halves.real) & (np.abs(apart.imag) <= halves.imag)


def _in_blocks(points: Points, centres: Points, halves: Points) -> Indices:
    """(steps, blocks, points) flat indices, up and down strips, so that each block is compact."""
    steps, count = points.shape
    size = min(count, BLOCK_POINTS)
    blocks = -(-count // size)
    strips = round(blocks**0.5)
    # Just within -1 and 1.
    offsets, halves = points - centres[:, None], halves[:, None] + (1e-3 + 1e-3j)
    across = offsets.real.astype(np.float32) * (1 / halves.real).astype(np.float32)
    along = offsets.imag.astype(np.float32) * (1 / halves.imag).astype(np.float32)
    strip = ((across + 1) * (0.499 * strips)).astype(np.uint8)
    width = 256 // strips
    place = ((along + 1) * (0.499 * width)).astype(np.uint8)
    keys = strip * np.uint8(width - 1) + strip + np.where(strip & 1, width - 1 - place, place)
    order = keys.argsort(axis=1, kind="stable") + np.arange(0, points.size, count)[:, None]
    return order.take(np.arange(blocks * size), 1, mode="clip").reshape(steps, blocks, size)
