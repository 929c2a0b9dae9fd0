"""Putting pieces into their cells, and choosing which give way when a cell is full."""

import math

import numpy as np

from edge_pred.core.kernels import inner, leaf, length
from edge_pred.core.types import Indices1, Record
from edge_pred.memory.cells import (
    CELL_M,
    EMPTY,
    HELD,
    HIDDEN,
    NO_PLACE,
    NO_ROW,
    ROUTES,
    SECTORS,
    SLOTS,
    STARTS,
    STAYS,
    STAYS_M,
    Cells,
    Index,
    code_of,
    mark_written,
    reuse,
    row_of,
)
from edge_pred.memory.ordering import by_place
from edge_pred.memory.pieces import BEFORE, SAMPLES, Pieces
from edge_pred.memory.query import REACH_AGE_KEYFRAMES
from edge_pred.memory.reserve import Displaced, give_way, must_be_kept

# A ghost or a seated person gives pieces all day, and must not count as traffic.
STAYING_SLOTS = 32
# In 32 bits, a piece at its cell's very edge could be rounded into the next.
INSIDE_CELL_M = CELL_M / 2 - 1e-6
WORTHLESS, JUST_STORED = -(2**62), 2**62


@inner
def insert(
    cells: Cells, index: Index, reserve: Displaced, filled: Indices1, now: int, pieces: Pieces
) -> Indices1:
    """Returns each piece's place, or NO_PLACE where there was no room.

    What gives way goes to the reserve. While that is full, no settled piece gives way.
    """
    count = len(pieces.points)
    codes, places = np.empty(count, np.int64), np.empty(count, np.int64)
    for piece in range(count):
        codes[piece], places[piece] = code_of(pieces.points[piece]), NO_PLACE
        # First, so that no cell of these pieces gives way to another of them.
        mark_written(index, codes[piece], now)
    order = by_place(codes, pieces.points)
    worths, traffic = np.empty(SLOTS, np.int64), np.empty(ROUTES, np.int64)
    row, room, has_rows = NO_ROW, 0, True
    for at in range(count):
        piece = order[at]
        if at == 0 or codes[piece] != codes[order[at - 1]]:
            row, room = row_of(index, codes[piece]), 0
            if row == NO_ROW and has_rows:
                row = _claim_row(cells, index, reserve, filled, pieces.points[piece], now)
                has_rows = row != NO_ROW
            if row != NO_ROW:
                _value_slots(cells[row], now, traffic, worths)
                room = SLOTS
        while room and places[piece] == NO_PLACE:
            slot = _least(worths)
            worths[slot], room = JUST_STORED, room - 1
            if filled[0] < len(reserve) or not must_be_kept(cells[row], slot, now):
                give_way(cells[row], slot, now, reserve, filled)
                _store(cells[row], slot, now, pieces, piece)
                places[piece] = row * SLOTS + slot
    return places


@leaf
def _claim_row(
    cells: Cells, index: Index, reserve: Displaced, filled: Indices1, point: complex, now: int
) -> int:
    """An empty cell round a point that has none, in place of the one written longest ago.

    There is no row if all that may give way were written at this keyframe.
    """
    at, oldest, has_room = NO_ROW, now * len(index), filled[0] + SLOTS <= len(reserve)
    for other in range(len(index)):
        turn = index[other].written * len(index) + index[other].row
        if turn < oldest and (has_room or not _has_settled(cells[index[other].row], now)):
            at, oldest = other, turn
    if at == NO_ROW:
        return NO_ROW
    for slot in range(SLOTS):
        give_way(cells[index[at].row], slot, now, reserve, filled)
    return reuse(cells, index, at, point, now)


@leaf
def _has_settled(cell: Record, now: int) -> bool:
    slot = 0
    while slot < SLOTS and not must_be_kept(cell, slot, now):
        slot += 1
    return slot < SLOTS


@leaf
def extend(cells: Cells, place: int, traversal: int, after: int, moved_m: complex) -> None:
    """Give a piece its sample of `after` keyframes from the anchor, unless it has given way."""
    cell, slot = cells[place // SLOTS], place % SLOTS
    if cell.state[slot] == HELD and cell.traversal[slot] == traversal:
        cell.offsets_m[slot, BEFORE + after] = moved_m
        cell.missing[slot] -= 1
        cell.route[slot] = cell.route[slot] % STARTS + STARTS * _sector(moved_m)


@leaf
def _value_slots(cell: Record, now: int, traffic: Indices1, worths: Indices1) -> None:
    """The empty are worth least, then the hidden, and then by age times the pieces on their route.

    So a route's share of the cell settles at the root of its traffic. A rare route outlives many
    traversals of a busy one, and one that nobody takes any more still goes in the end.
    """
    for route in range(ROUTES):
        traffic[route] = 0
    staying = 0
    for slot in range(SLOTS):
        if cell.state[slot] == HELD:
            traffic[cell.route[slot]] += 1
            staying += cell.route[slot] // STARTS == STAYS
    if staying > STAYING_SLOTS:
        for route in range(STARTS * STAYS, ROUTES):
            traffic[route] = REACH_AGE_KEYFRAMES * SLOTS
    for slot in range(SLOTS):
        if cell.state[slot] == HELD:
            worths[slot] = (cell.born[slot] - now) * traffic[cell.route[slot]]
        else:
            worths[slot] = WORTHLESS + (HIDDEN if cell.state[slot] != EMPTY else EMPTY)


@leaf
def _least(worths: Indices1) -> int:
    least, slot = JUST_STORED, 0
    for other in range(SLOTS):
        least = min(least, worths[other])
    while worths[slot] != least:
        slot += 1
    return slot


@leaf
def _store(cell: Record, slot: int, now: int, pieces: Pieces, piece: int) -> None:
    inside_m, velocity_m_s = pieces.points[piece] - cell.centre, pieces.velocities_m_s[piece]
    cell.x_m[slot] = min(max(inside_m.real, -INSIDE_CELL_M), INSIDE_CELL_M)
    cell.y_m[slot] = min(max(inside_m.imag, -INSIDE_CELL_M), INSIDE_CELL_M)
    cell.x_m_s[slot], cell.y_m_s[slot] = velocity_m_s.real, velocity_m_s.imag
    cell.born[slot] = now - pieces.age_keyframes[piece]
    cell.traversal[slot], cell.state[slot] = pieces.traversals[piece], HELD
    missing = 0
    for sample in range(SAMPLES):
        cell.offsets_m[slot, sample] = offset_m = pieces.offsets_m[piece, sample]
        missing += sample > BEFORE and math.isnan(offset_m.real)
    cell.missing[slot] = missing
    cell.route[slot] = route_of(inside_m, velocity_m_s, pieces.offsets_m[piece])


@leaf
def route_of(inside_m: complex, velocity_m_s: complex, offsets_m: np.ndarray) -> int:
    """Of a piece that is anchored this far from its cell's centre."""
    last = SAMPLES - 1
    while last > BEFORE and math.isnan(offsets_m[last].real):
        last -= 1
    start = 4 * _quadrant(inside_m) + _quadrant(velocity_m_s)
    return start + STARTS * _sector(np.complex128(offsets_m[last]))


@leaf
def _quadrant(point: complex) -> int:
    return 2 * (point.real > 0) + (point.imag > 0)


@leaf
def _sector(moved_m: complex) -> int:
    if length(moved_m) < STAYS_M:
        return STAYS
    return round(math.atan2(moved_m.imag, moved_m.real) * (SECTORS / math.tau)) % SECTORS
