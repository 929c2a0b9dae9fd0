"""Which other people each person's forecast looks at."""

import cmath
import math
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from edge_pred.core.settings import EPSILON
from edge_pred.core.transforms import as_xy
from edge_pred.core.types import Floats, Indices, Mask, Points
from edge_pred.tracking.matching import kd_tree

RANGE_M, NEAR_M = 20 + EPSILON, 2 + EPSILON
VIEW_HALF_ANGLE_RAD = 1.045
# In the venue graph: between two people, or from a venue's rim.
EDGE_RANGE_M = 5 + EPSILON
# Ranking from a point just off the person breaks ties by geometry, not by id or row order.
RANKING_POINT_M = 1e-3 * cmath.exp(0.5j)
# Up to this many people, trying every pair is quicker than a k-d tree.
ALL_PAIRS_UP_TO = 200
FIRST_CANDIDATES, MORE_CANDIDATES, MAX_PAIRS = 16, 4, 2**15


class _Pairs(NamedTuple):
    """(people, candidates) tables."""

    ranks_m: Floats  # from the ranking point; infinite for no candidate
    apart_m: Floats
    ahead_m: Floats  # along the person's heading

    def in_view(self) -> Mask:
        ahead = self.ahead_m >= math.cos(VIEW_HALF_ANGLE_RAD) * self.apart_m
        return (ahead & (self.apart_m < RANGE_M)) | (self.apart_m < NEAR_M)


def nearest_neighbours(
    origins: Points,
    headings: Points,
    last_seen_s: Floats,
    count: int,
    within_s: float,
    all_round: bool = False,
) -> Indices:
    """(people, count) rows of the neighbours, nearest first, and -1 for an empty slot.

    A neighbour was seen within `within_s` of the person. They are near or in view ahead, or with
    `all_round` anywhere within EDGE_RANGE_M.
    """
    viewpoints, people = as_xy(origins + RANKING_POINT_M * headings), len(origins)

    def choose(pairs: _Pairs, rows: Indices, others: Indices) -> Indices:
        eligible = pairs.ranks_m <= EDGE_RANGE_M if all_round else pairs.in_view()
        eligible &= others != rows[:, None]
        if last_seen_s.max() - last_seen_s.min() > within_s:
            eligible &= np.abs(last_seen_s[others] - last_seen_s[rows, None]) <= within_s
        return least(np.where(eligible, pairs.ranks_m, np.inf), count)

    chosen, open_rows = np.full((people, count), -1), np.arange(people)
    if 1 < people <= ALL_PAIRS_UP_TO:
        xy = as_xy(origins)
        along_m = as_xy(headings) @ xy.T
        pairs = _Pairs(cdist(viewpoints, xy), cdist(xy, xy), along_m - along_m.diagonal()[:, None])
        return choose(pairs, open_rows, open_rows)
    if people <= 1:
        return chosen

    tree, candidates = kd_tree(origins), FIRST_CANDIDATES
    reach_m = (EDGE_RANGE_M if all_round else RANGE_M) + 2 * abs(RANKING_POINT_M)
    while len(open_rows):
        still_open = []
        for rows in np.array_split(open_rows, -(-len(open_rows) * candidates // MAX_PAIRS)):
            ranks_m, others = tree.query(viewpoints[rows], candidates, distance_upper_bound=reach_m)
            others = np.minimum(others, people - 1)
            offsets = (origins[others] - origins[rows, None]) * headings[rows, None].conj()
            best = choose(_Pairs(ranks_m, np.abs(offsets), offsets.real), rows, others)
            chosen[rows] = np.where(best >= 0, np.take_along_axis(others, best, axis=1), -1)
            still_open.append(rows[(best[:, -1] < 0) & (ranks_m[:, -1] < np.inf)])
        open_rows, candidates = np.concatenate(still_open), candidates * MORE_CANDIDATES
    return chosen


def least(ranks: Floats, count: int) -> Indices:
    """The columns of each row's `count` least finite ranks, and then -1. It spoils `ranks`."""
    each, chosen = np.arange(len(ranks)), np.empty((count, len(ranks)), np.int64)
    finite = (ranks < np.inf).sum(axis=1)
    for best in chosen:
        ranks[each, ranks.argmin(axis=1, out=best)] = np.inf
    return np.where(np.arange(count) < finite[:, None], chosen.T, -1)
