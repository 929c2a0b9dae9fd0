"""The pieces that have given way, kept for as long as those that pushed them out may be misplaced.

Nothing shows at once that a pose is wrong. So a piece that gives way is no longer recalled, but
it comes back if its successors are hidden, and is saved until its cell is written half an hour on.
"""

from collections import deque
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

import numpy as np

from edge_pred.core.kernels import leaf
from edge_pred.core.types import Indices, Indices1, Layout, Mask, Record, record_type
from edge_pred.localisation.relocalisations import MAX_JUMPS, OPEN_KEYFRAMES, SLIP_KEYFRAMES
from edge_pred.memory.cells import EMPTY, HELD, HIDDEN, SLOTS, Index, code_of
from edge_pred.memory.ordering import ranks_within
from edge_pred.memory.pieces import PIECES_AT_ONCE, SAMPLES, Pieces

MAX_RESERVE = 2**16
# A file takes this many of one cell's, oldest first. Of a run's own turnover it takes fewer, and
# fills only this share of the reserve with it, so that the next run has room to keep all of that.
SAVED_A_CELL, TURNOVER_A_CELL, FILE_SHARE = 3 * SLOTS, SLOTS, 1 / 2
# When the reserve is this full it is thinned to that, and so seldom, since that takes milliseconds.
THIN_FROM, THIN_TO = 7 / 8, 5 / 8
# What is worth keeping, least first. A settled piece is never dropped before its time.
ANY, FROM_THE_FILE, JUST_LEFT, LEFT_AFTER_A_JUMP, SETTLED = range(5)

DISPLACED = record_type(
    point=np.complex128,
    velocity_m_s=np.complex64,
    born=np.int32,
    left=np.int32,  # the keyframe at which it gave way
    traversal=np.uint32,
    state=np.uint8,
    left_hidden=np.bool_,  # so it did not lose its slot on its merits
    offsets_m=(np.complex64, SAMPLES),
)
Displaced = Annotated[np.ndarray, Layout(DISPLACED, 1)]


@leaf
def is_settled(born: Any, now: Any) -> Any:
    """Whether a piece was loaded, or is too old for any jump to hide. It takes arrays too."""
    return (born <= 0) | (born <= now - OPEN_KEYFRAMES)


@leaf
def must_be_kept(cell: Record, slot: int, now: int) -> bool:
    return bool(cell.state[slot] == HELD and is_settled(cell.born[slot], now))


@leaf
def give_way(cell: Record, slot: int, now: int, reserve: Displaced, filled: Indices1) -> None:
    """Move a slot's piece to the reserve's next row, if there is one."""
    if cell.state[slot] != EMPTY and filled[0] < len(reserve):
        row = reserve[filled[0]]
        row.point = cell.centre + complex(cell.x_m[slot], cell.y_m[slot])
        row.velocity_m_s = complex(cell.x_m_s[slot], cell.y_m_s[slot])
        row.born, row.left, row.traversal = cell.born[slot], now, cell.traversal[slot]
        row.state, row.left_hidden = cell.state[slot], cell.state[slot] == HIDDEN
        for sample in range(SAMPLES):
            row.offsets_m[sample] = cell.offsets_m[slot, sample]
        filled[0] += 1
    cell.state[slot] = EMPTY


def pieces_of(displaced: Displaced, now: int) -> Pieces:
    ages = now - displaced["born"].astype(np.int64)
    points, velocities_m_s = displaced["point"], displaced["velocity_m_s"]
    return Pieces(points, velocities_m_s, displaced["offsets_m"], ages, displaced["traversal"])


class Reserve:
    """Pieces are never moved within `rows`, so another thread may read a view of it."""

    def __init__(self) -> None:
        self.rows = np.zeros(MAX_RESERVE, DISPLACED)  # It takes no room until it is written.
        self.filled = np.zeros(1, np.int64)  # an array, so that kernels can count
        self._jumps: deque[int] = deque(maxlen=MAX_JUMPS)  # their keyframes
        self._due_keyframe = 0  # of the next thinning, at the earliest

    @property
    def displaced(self) -> Displaced:
        return self.rows[: self.filled[0]]

    def add_loaded(self, pieces: Pieces) -> None:
        """As many as there is room for, as if they had given way at the start."""
        rows = self.rows[self.filled[0] :][: len(pieces.points)]
        pieces = pieces.rows(slice(len(rows)))
        rows["point"], rows["velocity_m_s"], rows["offsets_m"] = pieces[:3]
        rows["born"], rows["traversal"] = -pieces.age_keyframes, pieces.traversals
        rows["state"] = HELD
        self.filled += len(rows)

    def jumped(self, now: int) -> None:
        self._jumps.append(now)

    def sound_rows(self, now: int) -> Indices:
        """Those that are neither hidden nor past their time."""
        displaced = self.displaced
        return np.flatnonzero((displaced["state"] == HELD) & _is_waiting(displaced["left"], now))

    def to_save(self, entries: Index, now: int) -> "Saved":
        held_rows = np.flatnonzero(self.displaced["state"] == HELD)
        return Saved(self.displaced, held_rows, np.array(self._jumps), entries.copy(), now)

    def take(self, rows: Indices, now: int) -> Pieces:
        taken, is_kept = self.rows[rows], np.ones(len(self.displaced), bool)
        is_kept[rows] = False
        self._keep(np.flatnonzero(is_kept))
        return pieces_of(taken, now)

    def make_room(self, now: int) -> None:
        """Drop what has had its time, and then what is least likely to be wanted back."""
        if self.filled[0] <= THIN_FROM * len(self.rows) or now < self._due_keyframe:
            return
        born, left = (self.displaced[name].astype(np.int64) for name in ("born", "left"))
        claims = _claims(born, left, np.array(self._jumps))
        claims = np.maximum(claims, JUST_LEFT * (left >= now - SLIP_KEYFRAMES))
        # A file must not fill the reserve, or short runs could never change a full cell.
        claims[np.flatnonzero(left == 0)[int(FILE_SHARE * len(self.rows)) :]] = FROM_THE_FILE
        # Only a jump that is still to come can bring a loaded piece back after its time.
        claims = np.where(_is_waiting(left, now), claims, np.where(born <= 0, FROM_THE_FILE, -1))
        # The longer a piece held its slot, the more of the moments to go back to it was there for.
        worths = np.where(claims >= ANY, claims * 2**32 + left - born, -1)
        dropped = len(worths) - int(THIN_TO * len(self.rows))
        least = min(np.partition(worths, dropped)[dropped] + 1, SETTLED * 2**32)
        kept = np.flatnonzero(worths >= least)
        # If settled pieces fill it, there is little to gain until some have had their time.
        self._due_keyframe = now + SLIP_KEYFRAMES * (len(kept) > THIN_TO * len(self.rows))
        if len(kept) < len(worths):
            self._keep(kept)

    def _keep(self, rows: Indices) -> None:
        old, self.rows = self.rows, np.zeros(len(self.rows), DISPLACED)
        # As bytes, which are copied several times faster than records.
        as_bytes = np.dtype((np.void, DISPLACED.itemsize))
        old.view(as_bytes).take(rows, out=self.rows.view(as_bytes)[: len(rows)], mode="clip")
        self.filled[0] = len(rows)


class Saved(NamedTuple):
    """A reserve at one instant, from which a save chooses while the ticks go on."""

    displaced: Displaced
    held_rows: Indices
    jumps: Indices
    entries: Index
    now: int

    def blocks(self) -> Iterator[Pieces]:
        rows = self._chosen(self._waiting_rows())
        for at in range(0, len(rows), PIECES_AT_ONCE):
            yield pieces_of(self.displaced[rows[at : at + PIECES_AT_ONCE]], self.now)

    def _waiting_rows(self) -> Indices:
        """One visit replaces nothing: a cell must be written again after the wait, or be gone.

        A loaded piece waits anew from the next jump, however late: the pose was wrong until then.
        """
        rows, entries = self.held_rows, self.entries
        born, left, points = (self.displaced[name][rows] for name in ("born", "left", "point"))
        next_jumps = np.append(self.jumps, 0)[self.jumps.searchsorted(left)]
        codes, left = code_of(points), np.where(born <= 0, np.maximum(left, next_jumps), left)
        at = entries["code"].searchsorted(codes).clip(max=len(entries) - 1)
        written = np.where(entries["code"][at] == codes, entries["written"][at], self.now)
        return rows[_is_waiting(left, written)]

    def _chosen(self, rows: Indices) -> Indices:
        born, left, points = (self.displaced[name][rows] for name in ("born", "left", "point"))
        cells = np.unique(code_of(points), return_inverse=True)[1]
        claims = _claims(born, left, self.jumps)
        turnover_turns = ranks_within(cells * 2 + (claims == ANY), born)
        is_kept = ranks_within(cells, -claims, born) < SAVED_A_CELL
        is_kept &= (claims != ANY) | (turnover_turns < TURNOVER_A_CELL)
        turns = ranks_within(is_kept.astype(np.int64), -claims, turnover_turns)
        return rows[is_kept & ((claims != ANY) | (turns < FILE_SHARE * MAX_RESERVE))]


def _is_waiting(left: Indices, now: Indices | int) -> Mask:
    return left + OPEN_KEYFRAMES > now


def _claims(born: Indices, left: Indices, jumps: Indices) -> Indices:
    saw_a_jump = jumps.searchsorted(born) < jumps.searchsorted(left, "right")
    return np.where(is_settled(born, left), SETTLED, np.where(saw_a_jump, LEFT_AFTER_A_JUMP, ANY))
