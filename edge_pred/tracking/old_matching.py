"""Telling by position alone whose track a detection continues."""

from typing import NamedTuple

import numpy as np

from edge_pred.core.types import Floats, Indices, Points
from edge_pred.tracking.sightings import Sightings

# Like the input path's other thresholds, these lie slightly off any grid that a tracker rounds to.
LOST_FOR_S = 1.0013
GATE_M, GATE_GROWTH_M_S = 0.3003, 0.4
# A match must be this many times closer than any rival, so the denser a crowd, the tighter.
CLEAR_MARGIN = 2.503
# Nobody is told apart from a rival who is closer than a tracker's noise.
NOISE_M = 0.0403
VELOCITY_OVER_S, SHORTEST_VELOCITY_S = 0.5013, 0.1
RIVALS_WITHIN_M = CLEAR_MARGIN * (GATE_M + GATE_GROWTH_M_S * LOST_FOR_S)
BLOCK_POINTS = 64


class Expected(NamedTuple):
    """Where the people seen lately should be now."""

    tracks: Indices
    last_seen_s: Floats
    points: Points
    velocities_m_s: Points


def expected_at(table: Sightings, stamp_s: float) -> Expected:
    rows = table.last_rows()
    last = table[rows[table.stamps_s[rows] >= stamp_s - LOST_FOR_S]]
    tracks = last.tracks
    first = table[table.rows_from(tracks, last.stamps_s - VELOCITY_OVER_S)]
    span_s = np.maximum(last.stamps_s - first.stamps_s, SHORTEST_VELOCITY_S)
    velocities_m_s = (last.points - first.points) / span_s
    points = last.points + velocities_m_s * (stamp_s - last.stamps_s)
    return Expected(tracks, last.stamps_s, points, velocities_m_s)


def clear_matches(expected: Expected, stamp_s: float, points: Points) -> tuple[Indices, Indices]:
    """Rows of `points` and of `expected` that are close, while nobody else is close to either."""
    nearest, off_m, rivals_m = _nearest_two(points, expected.points)
    rows = (nearest >= 0).nonzero()[0]
    nearest, off_m = nearest[rows], off_m[rows]
    back, _, back_rivals_m = _nearest_two(expected.points[nearest], points)
    hidden_s = stamp_s - expected.last_seen_s[nearest]
    rival_m = np.minimum(rivals_m[rows], back_rivals_m)
    clear = (back == rows) & (hidden_s > 0) & (off_m < GATE_M + GATE_GROWTH_M_S * hidden_s)
    # The longer someone was hidden, the less a close match among rivals proves.
    clear &= CLEAR_MARGIN * np.maximum(off_m, NOISE_M + GATE_GROWTH_M_S * hidden_s) < rival_m
    return rows[clear], nearest[clear]


def _nearest_two(points: Points, others: Points) -> tuple[Indices, Floats, Floats]:
    """Each point's nearest other or -1, how far that is, and how far the next nearest."""
    nearest = np.full(len(points), -1)
    first_m, second_m = np.full((2, len(points)), np.inf)
    # Blocks along the crowd's longer side meet only the others in range of them.
    wide = len(points) <= BLOCK_POINTS or np.ptp(points.real) >= np.ptp(points.imag)
    along_m, others_along_m = (points.real, others.real) if wide else (points.imag, others.imag)
    order, others_order = along_m.argsort(), others_along_m.argsort()
    others_along_m = others_along_m[others_order]
    for start in range(0, len(points), BLOCK_POINTS):
        rows = order[start : start + BLOCK_POINTS]
        ends_m = [along_m[rows[0]] - RIVALS_WITHIN_M, along_m[rows[-1]] + RIVALS_WITHIN_M]
        near = others_order[slice(*others_along_m.searchsorted(ends_m))]
        if len(near):
            apart_m = np.abs(points[rows, None] - others[near])
            each, best = np.arange(len(rows)), apart_m.argmin(axis=1)
            nearest[rows], first_m[rows] = near[best], apart_m[each, best]
            apart_m[each, best] = np.inf
            second_m[rows] = apart_m.min(axis=1)
    return nearest, first_m, second_m
