"""Which other people each person's forecast looks at."""

import cmath
import math

import numpy as np

from edge_pred.core.settings import EPSILON
from edge_pred.core.transforms import as_xy
from edge_pred.core.types import Floats, Indices, Points
from edge_pred.tracking.matching import kd_tree

RANGE_M, NEAR_M = 20 + EPSILON, 2 + EPSILON
VIEW_COSINE = math.cos(1.045)  # About 60° either way.
# In the venue graph: between two people, or from a venue's rim.
EDGE_RANGE_M = 5 + EPSILON
# Ranking from a point just off the person breaks ties by geometry, not by id or row order.
RANKING_POINT_M = 1e-3 * cmath.exp(0.5j)
# Up to this many people, trying every pair is quicker than a k-d tree.
ALL_PAIRS_UP_TO = 256
FIRST_CANDIDATES, MORE_CANDIDATES, MAX_PAIRS = 16, 4, 2**15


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
    people, limit_m = (
        len(origins),
        EDGE_RANGE_M if all_round else RANGE_M + 2 * abs(RANKING_POINT_M),
    )
    everyone, stamps_s = np.arange(people), set(last_seen_s.tolist())
    seen_together = max(stamps_s, default=0) - min(stamps_s, default=0) <= within_s

    def choose(rows: Indices | slice, others: Indices | slice) -> Indices:
        offsets = origins[others] - origins[rows, None]
        offsets *= headings[rows, None].conj()
        unfit = everyone[others] == everyone[rows, None]
        if not all_round:
            apart_m = np.abs(offsets)
            unfit |= (offsets.real < VIEW_COSINE * apart_m) & (apart_m >= NEAR_M)
            unfit |= apart_m >= RANGE_M
        if not seen_together:
            unfit |= np.abs(last_seen_s[others] - last_seen_s[rows, None]) > within_s
        offsets -= RANKING_POINT_M
        # A sum, since choosing by an irregular mask is slow.
        return least(np.abs(offsets) + unfit * limit_m, count, limit_m)

    if people <= ALL_PAIRS_UP_TO:
        return choose(slice(None), slice(None))
    chosen, open_rows = np.empty((people, count), np.int64), everyone
    tree, viewpoints = kd_tree(origins), as_xy(origins + RANKING_POINT_M * headings)
    candidates = FIRST_CANDIDATES
    while len(open_rows):
        still_open = []
        for rows in np.array_split(open_rows, -(-len(open_rows) * candidates // MAX_PAIRS)):
            _, others = tree.query(viewpoints[rows], candidates, distance_upper_bound=limit_m)
            may_be_more = others[:, -1] < people
            others = np.where(others < people, others, rows[:, None])
            best = choose(rows, others)
            chosen[rows] = np.where(best >= 0, np.take_along_axis(others, best, axis=1), -1)
            still_open.append(rows[(best[:, -1] < 0) & may_be_more])
        open_rows, candidates = np.concatenate(still_open), candidates * MORE_CANDIDATES
    return chosen


def least(ranks: Floats, count: int, limit: float) -> Indices:
    """The columns of each row's `count` least ranks under `limit`, then -1. It spoils `ranks`."""
    starts, flat = np.arange(len(ranks)) * ranks.shape[1], ranks.reshape(-1)
    chosen, found = np.empty((count, len(ranks)), np.int64), np.empty((count, len(ranks)))
    for slot in range(count if len(ranks) else 0):
        at = ranks.argmin(axis=1, out=chosen[slot]) + starts
        found[slot], flat[at] = flat[at], np.inf
    chosen[found >= limit] = -1
    return chosen.T
