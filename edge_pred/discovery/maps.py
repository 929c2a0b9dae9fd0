"""Step 1 of the annotation: density and direction, for each cell that somebody stood in."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from edge_pred.core.types import Floats, Indices, Points
from edge_pred.discovery.walks import MOVING_M_S, STEP_S, Walks, direction

CELL_M = 0.5
# Off any grid that positions may have been rounded to.
CELL_ORIGIN_M = 0.01337 + 0.02718j
# A cell's figures are taken over the cells within 1.25 m: one alone sees too few people.
AROUND = np.array([x + 1j * y for x in range(-2, 3) for y in range(-2, 3) if x * x + y * y < 8])
AXIS_BINS = 12
STAY_S = 5.0


@dataclass(frozen=True)
class Maps:
    """One row a cell. A passage is one walk that moves through the cell's surroundings."""

    centres: Points
    density_m2: Floats  # people a square metre in the cell itself, over the whole recording
    density_around_m2: Floats
    speed_m_s: Floats
    passages: Floats
    flow: Points  # the passages' mean direction
    doubled: Points  # their mean of exp(2iθ), in which opposite directions agree
    axis_counts: Floats  # (cells, AXIS_BINS) passages
    stays: Floats  # walks that stand here for STAY_S


def cell_keys(points: Points) -> Points:
    return np.round((points - CELL_ORIGIN_M) / CELL_M)


def cell_centres(keys: Points) -> Points:
    return keys * CELL_M + CELL_ORIGIN_M


def surroundings(keys: Points) -> Iterator[Indices]:
    """For each offset, the row of every sorted key's neighbour there, or -1."""
    for offset in AROUND:
        rows = keys.searchsorted(keys + offset).clip(max=len(keys) - 1)
        yield np.where(keys[rows] == keys + offset, rows, -1)


def sums(groups: Indices, values: np.ndarray, count: int = 0) -> np.ndarray:
    if np.iscomplexobj(values):
        return sums(groups, values.real, count) + 1j * sums(groups, values.imag, count)
    return np.bincount(groups, values, count)


def maps_of(walks: Walks) -> Maps:
    keys, cells = np.unique(cell_keys(walks.points), return_inverse=True)
    count, speeds_m_s = len(keys), np.abs(walks.velocities_m_s)
    # A visit is one walk in one cell. Each is then counted in all the cells around it.
    visits, visit = np.unique(walks.walks * count + cells, return_inverse=True)
    around = np.array([rows[visits % count] for rows in surroundings(keys)])
    source = (around >= 0).nonzero()[1]
    pairs, pair = np.unique((visits - visits % count + around)[around >= 0], return_inverse=True)
    cell = pairs % count

    def by_pair(values: np.ndarray) -> np.ndarray:
        return sums(pair, sums(visit, values)[source])

    samples = by_pair(np.ones(len(cells)))
    moved_m = by_pair(walks.velocities_m_s) * STEP_S
    stood_s = by_pair(speeds_m_s < MOVING_M_S) * STEP_S
    passes = (np.abs(moved_m) >= MOVING_M_S * STEP_S * samples) | (np.abs(moved_m) > 1.5003)
    heading, passages = direction(moved_m) * passes, sums(cell, passes)
    bins = np.floor(np.angle(heading) / np.pi * AXIS_BINS + 0.4142).astype(np.int64) % AXIS_BINS
    per_sample_m2 = 1 / (len(np.unique(walks.stamps_s)) * CELL_M**2)
    return Maps(
        centres=cell_centres(keys),
        density_m2=sums(cells, np.ones(len(cells))) * per_sample_m2,
        density_around_m2=sums(cell, samples) * per_sample_m2 / len(AROUND),
        speed_m_s=sums(cell, by_pair(speeds_m_s)) / sums(cell, samples),
        passages=passages,
        flow=sums(cell, heading) / np.maximum(passages, 1),
        doubled=sums(cell, heading**2) / np.maximum(passages, 1),
        axis_counts=sums(cell * AXIS_BINS + bins, passes, count * AXIS_BINS).reshape(count, -1),
        stays=sums(cell, stood_s >= STAY_S),
    )


def regions(centres: Points, strength: Floats, reach_m: float) -> Iterator[Indices]:
    """Groups of cells, each round the strongest cell that is left."""
    left = np.argsort(-strength.round(6), kind="stable")
    while len(left):
        from_peak_m = np.abs(centres[left] - centres[left[0]])
        # A peak often lies at the side of its place, so the group is centred on what it found.
        middle = centres[left[from_peak_m <= reach_m]].mean()
        taken = np.abs(centres[left] - middle) <= reach_m
        yield left[taken]
        left = left[~taken]
