"""Which pieces stay in a cell when several memories together have more than fit."""

import math
from typing import Annotated

import numpy as np

from edge_pred.core.kernels import inner, kernel, leaf, squared
from edge_pred.core.settings import KEYFRAME_S
from edge_pred.core.types import (
    Floats,
    Floats1,
    Indices,
    Indices1,
    Layout,
    Mask,
    Points,
    Points1,
    Points2,
)
from edge_pred.memory.cells import MAX_CELLS, ROUTES, SLOTS, STARTS, STAYS, centre_of, code_of
from edge_pred.memory.format import HOUR_KEYFRAMES
from edge_pred.memory.insertion import STAYING_SLOTS, route_of
from edge_pred.memory.ordering import ranks_within
from edge_pred.memory.pieces import BEFORE, SAMPLES, Pieces
from edge_pred.memory.query import REACH_AGE_KEYFRAMES

# However rare or old a route is, it keeps a piece in each quarter of a cell. Where the cell's
# routes are so few that this takes only SURE_SLOTS, it keeps up to a whole walk's SURE_PIECES.
SURE_PIECES, SURE_SLOTS = 3, 40
# A cell's shortlist is as long as the whole one's room allows, up to this many.
SHORTLISTS, LONGEST_SHORTLIST = 3 * SLOTS * MAX_CELLS, 12 * SLOTS
# Two pieces are alike if their anchors, their velocities and their ends are about this close.
ALIKE_M, ALIKE_M_S, ALIKE_END_M = 0.8, 0.5, 2.0
# Of two that are about as like the rest, the younger stays. This is for one too old to recall.
OLDEST_HANDICAP = 0.2

Offsets = Annotated[np.ndarray, Layout(np.complex64, 2)]


def shortlisted(pieces: Pieces) -> Mask:
    """By the rule of a running memory: what goes is old, and has many younger ones on its route.

    No piece that goes could come back if more were added, so it can be applied at each file.
    """
    _, cells, counts = np.unique(code_of(pieces.points), return_inverse=True, return_counts=True)
    is_kept = (ranks_within(0 * counts, -counts) < MAX_CELLS)[cells]
    most = min(SHORTLISTS // np.clip(len(counts), 1, MAX_CELLS), LONGEST_SHORTLIST)
    rows = np.flatnonzero((counts > most)[cells])
    routes = _routes(pieces.points, pieces.velocities_m_s, pieces.offsets_m)[rows]
    hours = pieces.age_keyframes[rows] / HOUR_KEYFRAMES - _lots(pieces.points[rows])
    younger = _ranks(cells[rows] * ROUTES + routes, hours)
    burdens = np.where(younger < SURE_PIECES, younger, SURE_PIECES + hours * (younger + 1))
    is_kept[rows] &= _ranks(cells[rows], burdens) < most
    return is_kept


def representative(pieces: Pieces) -> Mask:
    """Of a shortlist, those that fit, and that together are most like all of it.

    This is kernel herding. A random choice would leave gaps, and forecast worse than one robot.
    """
    codes, is_kept = code_of(pieces.points), np.ones(len(pieces.points), bool)
    routes = _routes(pieces.points, pieces.velocities_m_s, pieces.offsets_m)
    ends_m = pieces.offsets_m[:, BEFORE]
    for sample in range(BEFORE + 1, SAMPLES):
        seen_m = pieces.offsets_m[:, sample]
        ends_m = np.where(np.isnan(seen_m), ends_m + KEYFRAME_S * pieces.velocities_m_s, seen_m)
    traits = np.column_stack(
        [pieces.points / ALIKE_M, pieces.velocities_m_s / ALIKE_M_S, ends_m / ALIKE_END_M]
    )
    handicaps = OLDEST_HANDICAP * (pieces.age_keyframes / REACH_AGE_KEYFRAMES).clip(max=1)
    order = codes.argsort(kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
        if len(rows) > SLOTS:
            sure = min(max(SURE_SLOTS // len(np.unique(routes[rows])), 1), SURE_PIECES)
            is_kept[rows] = _herded(traits[rows], routes[rows], handicaps[rows], sure)
    return is_kept


def _ranks(groups: Indices, keys: Floats) -> Indices:
    """As `ranks_within` for one key that is not negative, and several times as fast."""
    order, ranks = np.argsort(groups + keys / (1 + keys)), np.empty(len(keys), np.int64)
    counts = np.bincount(groups)
    ranks[order] = np.arange(len(keys)) - np.repeat(counts.cumsum() - counts, counts)
    return ranks


def _lots(points: Points) -> Floats:
    """From 0 to 1, in place of the minutes that a file does not tell.

    They are drawn by place, so that a piece that many files hold has no more chances than others.
    """
    points_mm = np.floor(points.view(float) * 1000).astype(np.int64).view(np.uint64)
    mixed = (points_mm[::2] << np.uint64(32)) + points_mm[1::2]
    for _ in range(2):
        mixed = (mixed ^ mixed >> np.uint64(31)) * np.uint64(0x9E3779B97F4A7C15)
    return np.asarray(mixed / 2.0**64)


@kernel
def _routes(points: Points1, velocities_m_s: Points1, offsets_m: Offsets) -> Indices1:
    routes = np.empty(len(points), np.int64)
    for row in range(len(points)):
        inside_m = points[row] - centre_of(points[row])
        routes[row] = route_of(inside_m, velocities_m_s[row], offsets_m[row])
    return routes


@kernel
def _herded(traits: Points2, routes: Indices1, handicaps: Floats1, sure: int) -> Mask:
    """Take, one by one, the piece that is most like all of them and least like those taken."""
    count, likenesses = len(routes), _likenesses(traits)
    is_taken, on_route = np.zeros(count, np.bool_), np.zeros(ROUTES, np.int64)
    to_all, to_taken, staying = np.zeros(count), np.zeros(count), 0
    for row in range(count):
        for other in range(count):
            to_all[other] += likenesses[row, other]
    for turn in range(SLOTS):
        best, most = 0, -math.inf
        for row in range(count):
            # That spans less than 3, so the routes' claims come before it.
            worth = to_all[row] / count - to_taken[row] / (turn + 1) - handicaps[row]
            worth += 3 * (on_route[routes[row]] < sure)
            worth -= 6 * (routes[row] // STARTS == STAYS and staying >= STAYING_SLOTS)
            if worth > most and not is_taken[row]:
                best, most = row, worth
        is_taken[best] = True
        on_route[routes[best]] += 1
        staying += routes[best] // STARTS == STAYS
        for row in range(count):
            to_taken[row] += likenesses[best, row]
    return is_taken


@inner
def _likenesses(traits: Points2) -> Floats:
    likenesses = np.empty((len(traits), len(traits)))
    for one in range(len(traits)):
        for other in range(one + 1):
            likenesses[one, other] = likenesses[other, one] = _likeness(traits[one], traits[other])
    return likenesses


@leaf
def _likeness(one: Points1, other: Points1) -> float:
    apart = 0.0
    for trait in range(len(one)):
        apart += squared(one[trait] - other[trait])
    return math.exp(-apart / 2)
