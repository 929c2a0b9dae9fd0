"""Whether a loaded memory fits the site: do people bend where its pieces say that they will?

A file may be of another floor, or the robot may be badly localised. Such pieces look like right
ones, so the network is told how far to doubt them, by what the people here have done.
"""

import math

import numpy as np

from edge_pred.core.kernels import inner, leaf, length
from edge_pred.core.settings import KEYFRAME_S
from edge_pred.core.types import Indices1, Record
from edge_pred.memory.cells import Cells, Index
from edge_pred.memory.grid import Memory
from edge_pred.memory.ordering import by_place
from edge_pred.memory.pieces import BEFORE, VELOCITY_KEYFRAMES, Pieces
from edge_pred.memory.query import new_search, recall
from edge_pred.memory.trails import Trails

# A sample is judged by its course before it, and by where it led after this many keyframes.
JUDGED = 7
EVERY_KEYFRAMES, MAX_PEOPLE, PIECES = 5, 32, 4
COURSE_S = VELOCITY_KEYFRAMES * KEYFRAME_S
WALKING_M = 0.4 * COURSE_S
# In a memory that fits, people bend by this share of what the pieces do, give or take the spread.
FOLLOWED_SHARE, SPREAD_M, MAX_BEND_M = 0.6, 0.4, 1.5
# Bounds the log odds, so that they can turn again when the robot has moved on.
MAX_LOG_ODDS = 5.0


class Validity:
    def __init__(self, memory: Memory) -> None:
        self._memory, self._log_odds = memory, math.log(1 / memory.doubt - 1)

    @property
    def is_due(self) -> bool:
        return self._memory.has_loaded and not self._memory.keyframe % EVERY_KEYFRAMES

    def add(self, log_odds: float) -> None:
        self._log_odds = min(max(self._log_odds + log_odds, -MAX_LOG_ODDS), MAX_LOG_ODDS)
        self._memory.doubt = 1 / (1 + math.exp(self._log_odds))


@inner
def evidence(
    cells: Cells, index: Index, now: int, origin: complex, turn: complex, trails: Trails
) -> float:
    """The log odds that the walkers bent as the loaded pieces said, against going straight on."""
    search, gain_m2 = new_search(PIECES), 0.0
    for row in _judged_rows(trails):
        trail = trails[row]
        point = (trail.points[JUDGED] - origin) * turn.conjugate()
        velocity_m_s = _course_m(trail) * turn.conjugate() * (1 / COURSE_S)
        count = recall(cells, index, now, 0.0, point, velocity_m_s, 0.0, trail.track, False, search)
        said_m = 0.0
        for piece in range(count):
            if search.found.age_keyframes[piece] > now:
                said_m += _piece_bend_m(search.found, piece)
        bend_m = _trail_bend_m(trail)
        gain_m2 += bend_m**2 - (bend_m - FOLLOWED_SHARE * said_m / PIECES) ** 2
    return gain_m2 / (2 * SPREAD_M**2)


@inner
def _judged_rows(trails: Trails) -> Indices1:
    """The walkers, or of too many, an even spread over their places."""
    rows, points = np.empty(len(trails), np.int64), np.empty(len(trails), np.complex128)
    count = 0
    for row in range(len(trails)):
        if not math.isnan(_trail_bend_m(trails[row])):
            rows[count], points[count] = row, trails[row].points[JUDGED]
            count += 1
    order, taken = by_place(np.zeros(count, np.int64), points[:count]), 0
    for at in range(0, count, max(-(-count // MAX_PEOPLE), 1)):
        order[taken] = rows[order[at]]
        taken += 1
    return order[:taken]


@leaf
def _course_m(trail: Record) -> complex:
    course_m: complex = trail.points[JUDGED] - trail.points[JUDGED + VELOCITY_KEYFRAMES]
    return course_m


@leaf
def _trail_bend_m(trail: Record) -> float:
    return _bend_m(_course_m(trail), trail.points[0] - trail.points[JUDGED])


@leaf
def _piece_bend_m(pieces: Pieces, piece: int) -> float:
    course_m = -np.complex128(pieces.offsets_m[piece, BEFORE - VELOCITY_KEYFRAMES])
    bend_m = _bend_m(course_m, np.complex128(pieces.offsets_m[piece, BEFORE + JUDGED]))
    return 0.0 if math.isnan(bend_m) else bend_m


@leaf
def _bend_m(course_m: complex, moved_m: complex) -> float:
    """How far a walker got to the left of their course; NaN for anyone else.

    People slow down alike at every site, so only the bend tells one site from another.
    """
    if not length(course_m) > WALKING_M or math.isnan(moved_m.real):
        return math.nan
    left_m = (moved_m * course_m.conjugate()).imag / length(course_m)
    return min(max(left_m, -MAX_BEND_M), MAX_BEND_M)
