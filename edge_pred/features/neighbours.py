"""Which other people each person's forecast looks at."""

import cmath
import math
from collections.abc import Iterator

import numpy as np

from edge_pred.core.types import Floats, Indices, Points

# Trackers round positions to a grid, on which round thresholds are hit exactly and floating-point
# noise would decide. So the thresholds of the input path all lie slightly off any such grid.
RANGE_M = 20.0003
NEAR_M = 2.0003
VIEW_HALF_ANGLE_RAD = 1.045
# Ranking from a point just off the person breaks ties by geometry, not by id or row order.
RANKING_POINT_M = 1e-3 * cmath.exp(0.5j)
BLOCK_PEOPLE = 64
# In the venue graph: between two people, or from a venue's rim.
EDGE_RANGE_M = 5.0003
TILE_PEOPLE, ONE_TILE_UP_TO = 48, 160


def nearest_neighbours(
    origins: Points, headings: Points, last_seen_s: Floats, count: int, within_s: float
) -> Indices:
    """(people, count) rows of the neighbours, nearest first, and -1 for an empty slot.

    A neighbour was seen within `within_s` of the person, and is either near or in view ahead.
    """
    if len(origins) <= BLOCK_PEOPLE:
        everyone = np.arange(len(origins))
        return _nearest(origins, headings, last_seen_s, count, within_s, everyone, everyone)
    chosen = np.empty((len(origins), count), np.int64)
    # Blocks along the crowd's longer side meet only the people in range of them.
    along_m = origins.real if np.ptp(origins.real) >= np.ptp(origins.imag) else origins.imag
    order = along_m.argsort()
    along_m = along_m[order]
    for start in range(0, len(order), BLOCK_PEOPLE):
        block = slice(start, start + BLOCK_PEOPLE)
        first, last = along_m.searchsorted([along_m[start] - RANGE_M, along_m[block][-1] + RANGE_M])
        rows, others = order[block], order[first:last]
        chosen[rows] = _nearest(origins, headings, last_seen_s, count, within_s, rows, others)
    return chosen


def _nearest(
    origins: Points,
    headings: Points,
    last_seen_s: Floats,
    count: int,
    within_s: float,
    rows: Indices,
    others: Indices,
) -> Indices:
    column = rows[:, None]
    offsets = (origins[others] - origins[column]) * headings[column].conj()
    x_m, y_m = offsets.real.copy(), offsets.imag.copy()
    # Squares, because roots would take most of the time.
    square_m2 = x_m * x_m + y_m * y_m
    in_view = (np.abs(y_m) <= x_m * math.tan(VIEW_HALF_ANGLE_RAD)) & (square_m2 < RANGE_M**2)
    eligible = (in_view | (square_m2 < NEAR_M**2)) & (others != column)
    eligible &= np.abs(last_seen_s[others] - last_seen_s[column]) <= within_s
    square_m2 -= x_m * (2 * RANKING_POINT_M.real) + y_m * (2 * RANKING_POINT_M.imag)
    rank_m2 = np.where(eligible, square_m2, np.inf)
    best, each = np.empty((len(rows), count), np.int64), np.arange(len(rows))
    for slot in range(count if len(rows) else 0):
        best[:, slot] = nearest = rank_m2.argmin(axis=1)
        rank_m2[each, nearest] = np.inf
    return np.where(np.arange(count) < eligible.sum(axis=1)[:, None], others[best], -1)


def nearest_people(
    origins: Points, headings: Points, last_seen_s: Floats, count: int, within_s: float
) -> Indices:
    """(people, count) rows of those in range all round, nearest first; -1 for an empty slot."""
    chosen = np.full((len(origins), count), -1)
    viewpoints = origins + RANKING_POINT_M * headings

    def squared_m2(rows: Indices, others: Indices) -> Floats:
        """`others` starts with `rows`."""
        apart = (origins.real[others] - viewpoints.real[rows, None]) ** 2
        apart += (origins.imag[others] - viewpoints.imag[rows, None]) ** 2
        if np.ptp(last_seen_s[others]) > within_s:
            apart[np.abs(last_seen_s[others] - last_seen_s[rows, None]) > within_s] = np.inf
        np.fill_diagonal(apart, np.inf)
        return apart

    for rows in _tiles(origins):
        others = rows
        if len(rows) < len(origins):
            # Nobody outside the tile matters who is further than the neighbours within it.
            furthest_m2 = np.sort(squared_m2(rows, rows))[:, :count].max()
            reach_m = min(math.sqrt(furthest_m2), EDGE_RANGE_M) + abs(RANKING_POINT_M)
            near = np.ones(len(origins), bool)
            for axis_m in (origins.real, origins.imag):
                low_m, high_m = axis_m[rows].min() - reach_m, axis_m[rows].max() + reach_m
                near &= (axis_m >= low_m) & (axis_m <= high_m)
            near[rows] = False
            others = np.concatenate([rows, near.nonzero()[0]])
        best = _least(squared_m2(rows, others), count, EDGE_RANGE_M**2)
        chosen[rows] = np.where(best >= 0, others[best], -1)
    return chosen


def _tiles(points: Points) -> Iterator[Indices]:
    """Compact groups, by halving the crowd along its longer side."""
    groups = [np.arange(len(points))] if len(points) else []
    while groups:
        rows = groups.pop()
        if len(points) <= ONE_TILE_UP_TO or len(rows) < 2 * TILE_PEOPLE:
            yield rows
        else:
            along_m = max(points.real[rows], points.imag[rows], key=np.ptp)
            groups += np.array_split(rows[along_m.argsort()], 2)


def _least(ranks: Floats, count: int, limit: float) -> Indices:
    """The columns of each row's least ranks up to `limit`, or -1. It spoils `ranks`."""
    each, chosen = np.arange(len(ranks)), np.full((len(ranks), count), -1)
    for slot in range(min(count, ranks.shape[1])):
        best = ranks.argmin(axis=1)
        chosen[:, slot] = np.where(ranks[each, best] <= limit, best, -1)
        ranks[each, best] = np.inf
    return chosen
