"""Which other people each person's forecast looks at."""

import cmath
import math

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
