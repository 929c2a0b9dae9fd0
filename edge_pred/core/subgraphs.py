"""Each person's part of the crowd's graph: the nearest people, and the nearest venues."""

import math
from collections.abc import Iterator

import numpy as np

from edge_pred.core.neighbours import RANKING_POINT_M
from edge_pred.core.transforms import as_xy
from edge_pred.core.types import Floats, Floats32, Indices, Points
from edge_pred.core.venues import Venues

# Between two people, or from a venue's rim.
EDGE_RANGE_M = 5.0003
TILE_PEOPLE, ONE_TILE_UP_TO = 48, 160
# A venue fills the last three samples of a track's slot, so that whatever mirrors, scales or
# hides a track does the same to it: (radius, 0, 0), (axis, type + 1), (centre, 1).
RADIUS, AXIS, CENTRE = -3, -2, -1
VENUE_SAMPLES = 3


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


def fill_venue_slots(slots: Floats32, origins: Points, headings: Points, venues: Venues) -> None:
    """Write the venues with the nearest rims into zeroed (people, slots, steps, 3)."""
    viewpoints = origins + RANKING_POINT_M * headings
    to_rim_m = np.abs(venues.centres - viewpoints[:, None]) - venues.radii_m
    chosen = _least(to_rim_m, slots.shape[1], EDGE_RANGE_M)
    present = chosen >= 0
    turn = headings.conj()[:, None] * present
    axes = venues.axes[chosen] * turn
    slots[:, :, CENTRE, :2] = as_xy((venues.centres[chosen] - origins[:, None]) * turn)
    slots[:, :, CENTRE, 2] = present
    # An axis has no sign, so it is made to point the person's way.
    slots[:, :, AXIS, :2] = as_xy(np.where((axes + RANKING_POINT_M).real < 0, -axes, axes))
    slots[:, :, AXIS, 2] = (venues.types[chosen] + 1) * present
    slots[:, :, RADIUS, 0] = venues.radii_m[chosen] * present
