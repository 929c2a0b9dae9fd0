"""The squares of floor that hold a memory's pieces, and the index by which they are found."""

from typing import Annotated, Any

import numpy as np

from edge_pred.core.kernels import leaf
from edge_pred.core.types import Layout, record_type
from edge_pred.memory.pieces import SAMPLES, Pieces

CELL_M, MAX_CELLS, SLOTS = 2.5, 2048, 128
COLUMN_STRIDE = 2**32
EMPTY, HIDDEN, HELD = range(3)
# A piece's place is its cell's row times SLOTS, plus its slot.
NO_PLACE = NO_ROW = -1
# A route is where a piece starts, as its quarter of the cell and the quadrant of its velocity, and
# where it led: into one of these sectors, or no further than STAYS_M.
STARTS, SECTORS, STAYS_M = 16, 8, 0.6
STAYS, ROUTES = SECTORS, STARTS * (SECTORS + 1)

# A query reads whole columns up to `route`, so those are small and lie together.
CELL = record_type(
    centre=np.complex128,
    x_m=(np.float32, SLOTS),  # of the anchor sample, from the centre
    y_m=(np.float32, SLOTS),
    x_m_s=(np.float32, SLOTS),
    y_m_s=(np.float32, SLOTS),
    born=(np.int32, SLOTS),  # the anchor sample's keyframe, which is below 0 if loaded
    traversal=(np.uint32, SLOTS),
    missing=(np.uint8, SLOTS),  # how many samples after the anchor are unseen
    state=(np.uint8, SLOTS),
    route=(np.uint8, SLOTS),
    offsets_m=(np.complex64, (SLOTS, SAMPLES)),
)
# The index has an entry for every row, sorted by code. Those of unused rows come last.
ENTRY = record_type(code=np.int64, row=np.int32, written=np.int32)
UNUSED, NEVER = 2**63 - 1, -(2**31)

Cells = Annotated[np.ndarray, Layout(CELL, 1)]
Index = Annotated[np.ndarray, Layout(ENTRY, 1)]


def empty_cells() -> tuple[Cells, Index]:
    """The cells take no room until they are written."""
    index = np.empty(MAX_CELLS, ENTRY)
    index["code"], index["row"], index["written"] = UNUSED, np.arange(MAX_CELLS), NEVER
    return np.zeros(MAX_CELLS, CELL), index


@leaf
def code_of(point: Any) -> Any:
    """One number for the cell of a point, or of each in an array. It rises by x, and then by y."""
    column, line = np.floor(point.real / CELL_M), np.floor(point.imag / CELL_M)
    return np.int64(column) * COLUMN_STRIDE + np.int64(line)


@leaf
def centre_of(point: complex) -> complex:
    column, line = np.floor(point.real / CELL_M), np.floor(point.imag / CELL_M)
    return complex((column + 0.5) * CELL_M, (line + 0.5) * CELL_M)


@leaf
def copy_piece(cells: Cells, place: int, now: int, pieces: Pieces, row: int) -> None:
    cell, slot = cells[place // SLOTS], place % SLOTS
    pieces.points[row] = cell.centre + complex(cell.x_m[slot], cell.y_m[slot])
    pieces.velocities_m_s[row] = complex(cell.x_m_s[slot], cell.y_m_s[slot])
    pieces.age_keyframes[row], pieces.traversals[row] = now - cell.born[slot], cell.traversal[slot]
    for sample in range(SAMPLES):
        pieces.offsets_m[row, sample] = cell.offsets_m[slot, sample]


@leaf
def row_of(index: Index, code: int) -> int:
    entry = index[_position(index, code)]
    return int(entry.row) if entry.code == code else NO_ROW


@leaf
def mark_written(index: Index, code: int, now: int) -> None:
    entry = index[_position(index, code)]
    if entry.code == code:
        entry.written = now


@leaf
def reuse(cells: Cells, index: Index, at: int, point: complex, now: int) -> int:
    """Lay the emptied cell of the entry `at` round a point that has none. Returns its row."""
    row, code = int(index[at].row), code_of(point)
    while at > 0 and index[at - 1].code > code:
        index[at] = index[at - 1]
        at -= 1
    while at + 1 < len(index) and index[at + 1].code < code:
        index[at] = index[at + 1]
        at += 1
    index[at].code, index[at].row, index[at].written = code, row, now
    cells[row].centre = centre_of(point)
    return row


@leaf
def _position(index: Index, code: int) -> int:
    """Of the last entry whose code is at most this one, or 0."""
    first, count = 0, len(index)
    while count > 1:
        half = count // 2
        first += half if index[first + half].code <= code else 0
        count -= half
    return first
