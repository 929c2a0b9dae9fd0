"""Each person's part of the crowd's graph: the nearest people, and the nearest venues."""

import numpy as np

from edge_pred.core.transforms import as_xy
from edge_pred.core.types import Floats, Floats32, Indices, Points
from edge_pred.features.neighbours import EDGE_RANGE_M, RANKING_POINT_M
from edge_pred.site.venues import Venues

# A venue fills the last three samples of a track's slot, so that whatever mirrors, scales or
# hides a track does the same to it: (radius, 0, 0), (axis, type + 1), (centre, 1).
RADIUS, AXIS, CENTRE = -3, -2, -1
VENUE_SAMPLES = 3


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
