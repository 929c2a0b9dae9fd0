"""Filling a site's memory from the tracks as they come, on the robot and in training alike."""

import numpy as np

from edge_pred.core.kernels import inner, kernel, leaf, length
from edge_pred.core.settings import EPSILON, KEYFRAME_S
from edge_pred.core.transforms import Pose, robot_from_world
from edge_pred.core.types import UNSEEN, Indices1, Points1, Record
from edge_pred.localisation.keyframes import Keyframe
from edge_pred.localisation.relocalisations import Verdict
from edge_pred.memory.cells import NO_PLACE, Cells, Index
from edge_pred.memory.grid import Memory
from edge_pred.memory.insertion import extend, insert
from edge_pred.memory.pieces import (
    AFTER,
    BEFORE,
    SAMPLES,
    VELOCITY_KEYFRAMES,
    Pieces,
    traversal_of,
    unset_pieces,
)
from edge_pred.memory.reserve import Displaced
from edge_pred.memory.trails import TRAIL, Trails, advanced, is_seen
from edge_pred.memory.validity import Validity, evidence

# A sample anchors a piece once this many have followed it, which most ghosts do not live to see.
FOLLOWED = 2
# Someone who stays within this distance gives a piece only now and then.
MOVED_M, STANDING_EVERY_KEYFRAMES = 0.15 + EPSILON, 5
# Keeps the cells' edges off the round coordinates at which generated people walk.
FIRST_OFFSET_M = 1.2345 + 1.1357j


class Writer:
    def __init__(self, memory: Memory) -> None:
        self.memory, self._validity = memory, Validity(memory)
        self.changes = 0  # grows whenever the memory learns or forgets
        self._trails = np.zeros(0, TRAIL)

    def follow(self, verdict: Verdict) -> None:
        self.changes += self.memory.hide(verdict.settled_keyframe, verdict.suspects)
        if verdict.shift:
            self.memory.move(verdict.shift)

    def insert(self, keyframe: Keyframe) -> None:
        memory = self.memory
        memory.keyframe = keyframe.number
        memory.reserve.make_room(keyframe.number)
        is_laid, is_judged = memory.grid_in_site is not None, self._validity.is_due
        origin, turn = memory.origin_and_turn
        self._trails, has_learned, origin, log_odds = _write(
            memory.cells,
            memory.index,
            memory.reserve.rows,
            memory.reserve.filled,
            keyframe.number,
            origin if is_laid else UNSEEN,
            turn,
            self._trails,
            keyframe.tracks,
            keyframe.points_world,
            keyframe.earlier_rows,
            is_judged,
        )
        self.changes += has_learned
        if not is_laid and is_seen(origin):
            in_site = complex(robot_from_world(np.array(origin), memory.site_in_world))
            memory.grid_in_site = Pose(in_site.real, in_site.imag, 0.0)
        if log_odds:
            self._validity.add(log_odds)


@kernel
def _write(
    cells: Cells,
    index: Index,
    reserve: Displaced,
    filled: Indices1,
    now: int,
    origin: complex,
    turn: complex,
    earlier: Trails,
    tracks: Indices1,
    points_world: Points1,
    earlier_rows: Indices1,
    is_judged: bool,
) -> tuple[Trails, bool, complex, float]:
    """Returns the trails, whether anything was learned, the grid's origin, and `evidence`.

    A grid whose origin is NaN is laid round its first pieces.
    """
    trails = advanced(earlier, tracks, points_world, earlier_rows)
    log_odds = evidence(cells, index, now, origin, turn, trails) if is_judged else 0.0
    has_grown = _extend_pieces(cells, now, turn, trails)
    rows = _worth_keeping(trails)
    if len(rows) and not is_seen(origin):
        origin = _mean_anchor(trails, rows) - FIRST_OFFSET_M * turn
    pieces = unset_pieces(len(rows))
    for piece in range(len(rows)):
        _cut(trails[rows[piece]], now, origin, turn, pieces, piece)
    places = insert(cells, index, reserve, filled, now, pieces)
    for piece in range(len(rows)):
        trails[rows[piece]].places[FOLLOWED] = places[piece]
    return trails, has_grown or len(rows) > 0, origin, log_odds


@leaf
def _extend_pieces(cells: Cells, now: int, turn: complex, trails: Trails) -> bool:
    """Give each track's newest sample to its pieces that are still growing. Were there any?"""
    has_grown = False
    for row in range(len(trails)):
        trail = trails[row]
        for age in range(FOLLOWED + 1, AFTER + 1):
            if trail.places[age] != NO_PLACE and is_seen(trail.points[0]):
                moved_m = (trail.points[0] - trail.points[age]) * turn.conjugate()
                extend(cells, trail.places[age], traversal_of(trail.track, now - age), age, moved_m)
                has_grown = True
    return has_grown


@inner
def _worth_keeping(trails: Trails) -> Indices1:
    """The rows whose sample that has just been followed for long enough makes a piece."""
    rows, count = np.empty(len(trails), np.int64), 0
    for row in range(len(trails)):
        trail = trails[row]
        is_followed, has_one = True, False
        for age in range(FOLLOWED + 1):
            is_followed &= is_seen(trail.points[age])
        for age in range(FOLLOWED + 1, FOLLOWED + STANDING_EVERY_KEYFRAMES):
            has_one |= trail.places[age] != NO_PLACE
        stands = length(trail.points[FOLLOWED - 1] - trail.points[FOLLOWED + 1]) < 2 * MOVED_M
        if is_followed and not (stands and has_one):
            rows[count] = row
            count += 1
    return rows[:count]


@leaf
def _mean_anchor(trails: Trails, rows: Indices1) -> complex:
    total = 0j
    for at in range(len(rows)):
        total += trails[rows[at]].points[FOLLOWED]
    return total * (1 / len(rows))


@leaf
def _cut(
    trail: Record, now: int, origin: complex, turn: complex, pieces: Pieces, piece: int
) -> None:
    anchor, into_grid = trail.points[FOLLOWED], turn.conjugate()
    for sample in range(SAMPLES):
        age = FOLLOWED + BEFORE - sample
        offset_m = trail.points[age] - anchor if age >= 0 else UNSEEN
        pieces.offsets_m[piece, sample] = offset_m * into_grid
    # From the past, as a person's velocity is. The start of a track takes what followed.
    moved_m = anchor - trail.points[FOLLOWED + VELOCITY_KEYFRAMES]
    if not is_seen(moved_m):
        moved_m = trail.points[FOLLOWED - VELOCITY_KEYFRAMES] - anchor
    pieces.points[piece] = (anchor - origin) * into_grid
    pieces.velocities_m_s[piece] = moved_m * into_grid * (1 / (VELOCITY_KEYFRAMES * KEYFRAME_S))
    pieces.age_keyframes[piece] = FOLLOWED
    pieces.traversals[piece] = traversal_of(trail.track, now - FOLLOWED)
