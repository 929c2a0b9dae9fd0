"""Telling by position alone which track a detection continues: gated, global nearest neighbour."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from edge_pred.core.settings import EPSILON, STAMP_TOLERANCE_S
from edge_pred.core.transforms import as_xy
from edge_pred.core.types import Floats, Indices, Mask, Points

# A track that was just seen has the better claim to a detection than one that was missed.
GAP_COST_M_S = 0.4
# For each track. It bounds the work where a crowd is packed far tighter than the gate.
MAX_CANDIDATES = 8


class States(NamedTuple):
    """Where and how fast each track was at its last sighting."""

    stamps_s: Floats
    points: Points
    velocities_m_s: Points

    def at(self, stamp_s: float) -> Points:
        return self.points + self.velocities_m_s * (stamp_s - self.stamps_s)


class Gate(NamedTuple):
    """How far from its extrapolation a track may be continued, and after how long."""

    radius_m: float
    growth_m_s: Floats | float  # for each track, or for all
    gaps_s: tuple[float, float]  # the least and the most


def kd_tree(points: Points) -> Any:
    # These defaults would take longer to build than they save in one search.
    return cKDTree(as_xy(points), balanced_tree=False, compact_nodes=False)


def match(
    states: States,
    stamps_s: Floats | float,
    points: Points,
    gate: Gate,
    allowed: Callable[[Indices, Indices], Mask] | None = None,
) -> tuple[Indices, Indices]:
    """Pairs of a row of `points` and a row of `states`, cheapest first, with no row twice.

    `allowed` may veto candidates, which it is given in the same form.
    """
    stamps_s = np.broadcast_to(stamps_s, points.shape)
    by_stamp, by_age = stamps_s.argsort(kind="stable"), states.stamps_s.argsort(kind="stable")
    distinct_s, starts = np.unique(stamps_s[by_stamp], return_index=True)
    seen_s, growth_m_s = states.stamps_s[by_age], np.broadcast_to(gate.growth_m_s, by_age.shape)
    oldest = seen_s.searchsorted(distinct_s - gate.gaps_s[1] - STAMP_TOLERANCE_S)
    newest = seen_s.searchsorted(distinct_s - gate.gaps_s[0] + STAMP_TOLERANCE_S)
    found = [(by_stamp[:0], by_age[:0], seen_s[:0])]
    for stamp_s, rows, *ends in zip(
        distinct_s, np.split(by_stamp, starts[1:]), oldest, newest, strict=False
    ):
        tracks = by_age[slice(*ends)]
        expected = States(*(column[tracks] for column in states)).at(stamp_s)  # type: ignore[arg-type]
        gaps_s = np.abs(stamp_s - states.stamps_s[tracks])
        off_m, nearest = kd_tree(points[rows]).query(as_xy(expected), MAX_CANDIDATES)
        own, rank = (gate.radius_m + EPSILON + growth_m_s[tracks] * gaps_s > off_m.T).T.nonzero()
        costs_m = off_m[own, rank] + GAP_COST_M_S * gaps_s[own]
        found.append((rows[nearest[own, rank]], tracks[own], costs_m))
    rows, tracks, costs_m = map(np.concatenate, zip(*found, strict=True))
    # Rounded, so that floating-point noise breaks no tie.
    order = np.lexsort((rows, tracks, costs_m.round(5)))
    if allowed:
        order = order[allowed(rows[order], tracks[order])]
    track_of: dict[int, int] = {}
    taken = set()
    for row, track in zip(rows[order].tolist(), tracks[order].tolist(), strict=True):
        if row not in track_of and track not in taken:
            track_of[row] = track
            taken.add(track)
    return np.array(list(track_of), np.int64), np.array(list(track_of.values()), np.int64)
