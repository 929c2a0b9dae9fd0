"""Telling by position alone which track a detection continues: gated, global nearest neighbour."""

from collections.abc import Callable, Iterator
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

    def at(self, stamp_s: Floats | float, rows: Indices | slice = slice(None)) -> Points:
        return self.points[rows] + self.velocities_m_s[rows] * (stamp_s - self.stamps_s[rows])


class Gate(NamedTuple):
    """How far from its extrapolation a track may be continued, and after how long."""

    radius_m: Floats | float  # for each track, or for all
    growth_m_s: Floats | float
    gaps_s: tuple[float, float]  # the least and the most
    handicap_m: Floats | float = 0.0  # added to a track's cost


def kd_tree(points: Points) -> Any:
    # Balancing and compacting would take longer than they save in one search.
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
    zeros, found = np.zeros(len(states.points)), []
    radius_m, growth_m_s = gate.radius_m + EPSILON + zeros, gate.growth_m_s + zeros
    for stamp_s, rows, tracks in _by_stamp(states.stamps_s, stamps_s + np.zeros(len(points)), gate):
        expected, gaps_s = states.at(stamp_s, tracks), np.abs(stamp_s - states.stamps_s[tracks])
        if len(rows) <= MAX_CANDIDATES:
            off_m, nearest = np.abs(points[rows] - expected[:, None]), None
        else:
            off_m, nearest = kd_tree(points[rows]).query(as_xy(expected), MAX_CANDIDATES)
        reach_m = radius_m[tracks] + growth_m_s[tracks] * gaps_s
        own, rank = (off_m < reach_m[:, None]).nonzero()
        if len(own):
            rows = rows[rank if nearest is None else nearest[own, rank]]
            found.append((rows, tracks[own], off_m[own, rank] + GAP_COST_M_S * gaps_s[own]))
    if not found:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    rows, tracks, costs_m = map(np.concatenate, zip(*found, strict=True))
    costs_m += (gate.handicap_m + zeros)[tracks]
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


def _by_stamp(seen_s: Floats, stamps_s: Floats, gate: Gate) -> Iterator[tuple[float, Any, Any]]:
    """Each stamp with its detections, and the tracks that may be continued then."""
    rows_at: dict[float, list[int]] = {}
    for row, stamp_s in enumerate(stamps_s.tolist()):
        rows_at.setdefault(stamp_s, []).append(row)
    by_age = seen_s.argsort(kind="stable")
    seen_s, (least_s, most_s) = seen_s[by_age], gate.gaps_s
    for stamp_s, rows in rows_at.items():
        ends_s = [stamp_s - most_s - STAMP_TOLERANCE_S, stamp_s - least_s + STAMP_TOLERANCE_S]
        yield stamp_s, np.array(rows), by_age[slice(*seen_s.searchsorted(ends_s))]
