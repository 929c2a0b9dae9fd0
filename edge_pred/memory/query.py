"""The pieces that are most like a person, by a best-first search of the nine cells round them."""

from typing import Annotated, NamedTuple

import numpy as np

from edge_pred.core.kernels import inner, leaf
from edge_pred.core.settings import KEYFRAME_S
from edge_pred.core.types import Floats1, Indices, Indices1, Layout, Record, record_type
from edge_pred.memory.cells import (
    CELL_M,
    COLUMN_STRIDE,
    HELD,
    NO_ROW,
    SLOTS,
    STARTS,
    STAYS,
    Cells,
    Index,
    centre_of,
    code_of,
    copy_piece,
    row_of,
)
from edge_pred.memory.pieces import TRAVERSAL_KEYFRAMES, Pieces, traversal_of, unset_pieces

# Each of these alone costs 1, which puts a piece out of reach. So does a cell's side, and that is
# why nine cells are enough.
REACH_M_S, REACH_MISSING, REACH_AGE_KEYFRAMES = 1.6, 32, round(200 * 3600 / KEYFRAME_S)
# Full doubt adds this to a loaded piece's cost, so that it does not crowd out what was seen here.
DOUBT_COST = 0.15
# A person's own last seconds are their history, and say nothing of what follows.
OWN_FROM_KEYFRAMES = 20
# Costs are kept as integers, with UNIT for 1, since only their minimum compiles to vector code.
UNIT, OUT_OF_REACH = 2**26, 2**30
# In a varied recall, each piece makes the others that led the same way dearer by a part of their
# cost. That part rises with the odds against the way, so that each gets about its share of the
# pieces, and a rare one still shows. Those of one long stay cost nothing, and so rise by a step.
REPEAT_PART, REPEAT_PART_BY_ODDS, REPEATED_STAY_COST = 0.03, 0.7, 0.02
# The odds are from the pieces that cost less than this, by how much less.
TRAFFIC_COST = 0.04
# Whoever has just set off still has a low mean velocity. So a piece that stays also costs by how
# much faster they now go, and this much puts it out of reach.
SET_OFF_M_S = 1.0

# A cell near the person. Until it has been read, `least` is the cost of just getting to it.
NEAR = record_type(least=np.int32, row=np.int32, code=np.int64, costs=(np.int32, SLOTS))
Nears = Annotated[np.ndarray, Layout(NEAR, 1)]
# What a piece that was taken does to the costs of its way, whose routes begin at `first_route`.
RAISE = record_type(factor=np.float32, step=np.float32, first_route=np.uint8)
Raises = Annotated[np.ndarray, Layout(RAISE, 1)]


class Search(NamedTuple):
    """Room for `recall` to work in, for one person after another."""

    nears: Nears
    places: Indices1
    found: Pieces  # best first
    traffic: Floats1  # by way
    raises: Raises  # one for each that is found


@inner
def new_search(count: int) -> Search:
    nears, traffic, raises = np.empty(9, NEAR), np.empty(STAYS + 1), np.empty(count, RAISE)
    return Search(nears, np.empty(count, np.int64), unset_pieces(count), traffic, raises)


@leaf
def recall(
    cells: Cells,
    index: Index,
    now: int,
    doubt: float,
    point: complex,
    velocity_m_s: complex,
    speed_now_m_s: float,
    track: int,
    is_varied: bool,
    search: Search,
) -> int:
    """Fill `search.found` with the cheapest pieces in reach, one a traversal. Returns how many.

    The person is in the grid's frame. A cell is read only if it could hold the next best piece.
    """
    nears, places, traversals = search.nears, search.places, search.found.traversals
    _begin(nears, point)
    count, traffic, raises = 0, search.traffic, search.raises
    for way in range(len(traffic)):
        traffic[way] = 0.0
    while count < len(places):
        near = nears[_most_promising(nears, is_varied and not count)]
        if near.least >= OUT_OF_REACH:
            break
        if near.row == NO_ROW:
            near.row, near.least = row_of(index, near.code), OUT_OF_REACH
            if near.row != NO_ROW:
                _price(near, cells[near.row], now, doubt, point, velocity_m_s, speed_now_m_s)
                own = traversal_of(track, now)
                _strike(near, cells[near.row], own + 1 - OWN_FROM_KEYFRAMES, own)
                if is_varied and not count:
                    _add_traffic(near, cells[near.row], traffic)
                for row in range(count * is_varied):
                    _raise_alike(near, cells[near.row], raises[row])
            continue
        cell, slot = cells[near.row], _cheapest_slot(near)
        places[count], traversals[count] = near.row * SLOTS + slot, cell.traversal[slot]
        # Its traversal may have a better piece in another cell.
        best = _first_of_traversal(traversals, count)
        is_new = best == count
        count += is_new
        if count == len(places):
            break
        if is_varied and is_new:
            _set_raise(raises[best], cell.route[slot] // STARTS, traffic)
            for other in range(9):
                if nears[other].row != NO_ROW:
                    _raise_alike(nears[other], cells[nears[other].row], raises[best])
        taken, apart = int(traversals[best]), TRAVERSAL_KEYFRAMES - 1
        _strike(near, cell, taken - apart, taken + apart)
    # All at once, so that the waits for cold memory overlap.
    for row in range(count):
        copy_piece(cells, places[row], now, search.found, row)
    return count


@leaf
def _begin(nears: Nears, point: complex) -> None:
    code, inside = code_of(point), (point - centre_of(point)) * (1 / CELL_M)
    for x in range(-1, 2):
        for y in range(-1, 2):
            gap_x, gap_y = max(abs(x - inside.real) - 0.5, 0), max(abs(y - inside.imag) - 0.5, 0)
            near = nears[3 * x + y + 4]
            near.code, near.row = code + x * COLUMN_STRIDE + y, NO_ROW
            gap = gap_x**2 + gap_y**2
            near.least = gap * UNIT if gap < 1 else OUT_OF_REACH


@leaf
def _most_promising(nears: Nears, counts_traffic: bool) -> int:
    for at in range(9 * counts_traffic):
        if nears[at].row == NO_ROW and nears[at].least < TRAFFIC_COST * UNIT:
            return at
    best, least = 0, nears[0].least
    for at in range(1, 9):
        best = at if nears[at].least < least else best
        least = min(least, nears[at].least)
    return best


@leaf
def _price(
    near: Record,
    cell: Record,
    now: int,
    doubt: float,
    point: complex,
    velocity_m_s: complex,
    speed_now_m_s: float,
) -> None:
    """The cost of every slot. All is in 32 bits, so that many slots go at once."""
    single, inside_m = np.float32, point - cell.centre
    x_m, y_m = single(inside_m.real), single(inside_m.imag)
    x_m_s, y_m_s = single(velocity_m_s.real), single(velocity_m_s.imag)
    now_m2_s2, first_staying = single(speed_now_m_s**2), np.uint8(STAYS * STARTS)
    loaded_cost, beyond = single(DOUBT_COST * doubt), single(OUT_OF_REACH / UNIT)
    for slot in range(SLOTS):
        apart_m2 = (cell.x_m[slot] - x_m) ** 2 + (cell.y_m[slot] - y_m) ** 2
        apart_m2_s2 = (cell.x_m_s[slot] - x_m_s) ** 2 + (cell.y_m_s[slot] - y_m_s) ** 2
        cost = apart_m2 * single(CELL_M**-2) + apart_m2_s2 * single(REACH_M_S**-2)
        faster_m2_s2 = max(now_m2_s2 - cell.x_m_s[slot] ** 2 - cell.y_m_s[slot] ** 2, single(0))
        stays = cell.route[slot] >= first_staying
        cost += faster_m2_s2 * single(SET_OFF_M_S**-2) if stays else single(0)
        cost += single(cell.missing[slot]) * single(1 / REACH_MISSING)
        cost += single(np.int32(now - cell.born[slot])) * single(1 / REACH_AGE_KEYFRAMES)
        cost += loaded_cost if cell.born[slot] < 0 else single(0)
        cost = cost if (cell.state[slot] == HELD) & (cost < single(1)) else beyond
        near.costs[slot] = np.int32(cost * single(UNIT))


@leaf
def _add_traffic(near: Record, cell: Record, traffic: Floats1) -> None:
    for slot in range(SLOTS * (near.least < TRAFFIC_COST * UNIT)):
        if near.costs[slot] < np.int32(TRAFFIC_COST * UNIT):
            weight = 2 - near.costs[slot] * (2 / (TRAFFIC_COST * UNIT))
            traffic[cell.route[slot] // STARTS] += weight


@leaf
def _set_raise(found: Record, way: int, traffic: Floats1) -> None:
    others = -traffic[way]
    for one in range(len(traffic)):
        others += traffic[one]
    found.factor = 1 + REPEAT_PART + REPEAT_PART_BY_ODDS * others / (traffic[way] + 1)
    found.step, found.first_route = REPEATED_STAY_COST * UNIT if way == STAYS else 0, way * STARTS


@leaf
def _raise_alike(near: Record, cell: Record, by: Record) -> None:
    """Make dearer the cell's pieces that led the same way as one that was taken."""
    factor, step, first, least = by.factor, by.step, by.first_route, np.int32(OUT_OF_REACH)
    for slot in range(SLOTS):
        cost = near.costs[slot]
        raised = np.int32(min(np.float32(cost) * factor + step, np.float32(OUT_OF_REACH)))
        is_alike = np.uint8(cell.route[slot] - first) < np.uint8(STARTS)
        near.costs[slot] = cost = raised if is_alike else cost
        least = min(least, cost)
    near.least = least


@leaf
def _strike(near: Record, cell: Record, first: int, last: int) -> None:
    """Put a run of traversal numbers, which may wrap round, out of reach."""
    least = beyond = np.int32(OUT_OF_REACH)
    for slot in range(SLOTS):
        cost = near.costs[slot]
        is_struck = np.uint32(cell.traversal[slot] - first) <= np.uint32(last - first)
        near.costs[slot] = cost = beyond if is_struck else cost
        least = min(least, cost)
    near.least = least


@leaf
def _cheapest_slot(near: Record) -> int:
    first = none = np.int32(SLOTS)
    for slot in range(SLOTS):
        first = min(first, np.int32(slot) if near.costs[slot] == near.least else none)
    return int(first)


@leaf
def _first_of_traversal(traversals: Indices, last: int) -> int:
    """The first row that is of the same traversal as the row `last`."""
    row = 0
    while abs(np.int64(np.int32(traversals[row] - traversals[last]))) >= TRAVERSAL_KEYFRAMES:
        row += 1
    return row
