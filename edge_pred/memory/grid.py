"""Where people went from each spot of a site: pieces of their tracks, in a grid of bounded cells.

Each cell holds a fixed number, and a query reads nine cells at most. So it never takes long.
"""

import cmath
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from typing import Any

import numpy as np

from edge_pred.core.kernels import slow_kernel
from edge_pred.core.transforms import NOWHERE, Pose, composed, inverse, robot_from_world
from edge_pred.core.types import Indices, Indices1, Mask, Points
from edge_pred.memory.cells import (
    COLUMN_STRIDE,
    EMPTY,
    HELD,
    HIDDEN,
    NEVER,
    SLOTS,
    UNUSED,
    Cells,
    Index,
    code_of,
    copy_piece,
    empty_cells,
)
from edge_pred.memory.crowding import age_earlier_runs, fitting
from edge_pred.memory.insertion import insert
from edge_pred.memory.ordering import ranks_within
from edge_pred.memory.pieces import (
    AFTER,
    PIECES_AT_ONCE,
    TRACK_SPACING,
    Pieces,
    unset_pieces,
)
from edge_pred.memory.reserve import Displaced, Reserve
from edge_pred.memory.traffic import NO_TILES, Tiles, Traffic, regridded

# The chance that loaded pieces are not of this site, until it is known. From here a right file
# gives nine tenths of its gain at once, and another site's costs about 2% until it is refuted.
FIRST_DOUBT = 0.3
# Renumbers a part's tracks, far beyond any that its next tracker will reach.
RENUMBERED = np.uint32(2**24 * TRACK_SPACING % 2**32)
CODES_WITHIN_TWO = np.add.outer(np.arange(-2, 3) * COLUMN_STRIDE, np.arange(-2, 3)).ravel()


class Memory:
    """It has three frames: its grid's, the site's, and the world of the tracks that it is given."""

    def __init__(self) -> None:
        self.keyframe, self.has_loaded, self.doubt = 0, False, FIRST_DOUBT
        self.grid_in_site: Pose | None = None  # laid round the first pieces
        self.site_in_world = NOWHERE
        self.cells, self.index = empty_cells()
        self.reserve, self.traffic = Reserve(), Traffic()

    def __len__(self) -> int:
        """How many pieces can be recalled."""
        return int(self._held().sum())

    @property
    def grid_in_world(self) -> Pose:
        return composed(self.site_in_world, self.grid_in_site or NOWHERE)

    @property
    def origin_and_turn(self) -> tuple[complex, complex]:
        """`grid_in_world` as kernels take it: a point is `origin + turn * point` in the world."""
        return _origin_and_turn(self.site_in_world, self.grid_in_site or NOWHERE)

    @property
    def traffic_frame(self) -> tuple[complex, complex]:
        """As `origin_and_turn`, for the traffic's cells."""
        return _traffic_frame(self.site_in_world, self.grid_in_site, self.traffic.site_in_grid)

    @property
    def traffic_in_site(self) -> Tiles:
        """As it is saved. Any thread may ask."""
        return regridded(
            self.traffic.tiles, _traffic_pose(self.grid_in_site, self.traffic.site_in_grid)
        )

    def count(self, changed: Tiles) -> None:
        """Take in tiles of traffic. The grid must be laid."""
        assert self.grid_in_site
        self.traffic.site_in_grid = self.traffic.site_in_grid or inverse(self.grid_in_site)
        self.traffic.replace(changed, self.keyframe)

    @classmethod
    def of(cls, pieces: Pieces, grid_in_site: Pose | None, traffic: Tiles = NO_TILES) -> "Memory":
        memory = cls()
        memory.grid_in_site = grid_in_site
        if grid_in_site and traffic:
            memory.traffic = Traffic(traffic, inverse(grid_in_site))
        fits = fitting(pieces, len(memory.cells))
        for at in range(0, len(fits), PIECES_AT_ONCE):
            rows = slice(at, at + PIECES_AT_ONCE)
            if fits[rows].all():
                memory.insert(pieces.rows(rows))
            else:
                memory.insert(pieces.rows(rows).rows(fits[rows]))
                memory.reserve.add_loaded(pieces.rows(rows).rows(~fits[rows]))
        # Cells give way in the order in which they were last written before the save.
        entries, held = memory._entries(), memory._held()
        born = memory.cells["born"][: len(held)].max(axis=1, where=held, initial=NEVER)
        entries["written"] = born[entries["row"]]
        return memory

    def insert(self, pieces: Pieces) -> Indices:
        """Returns each one's place, or NO_PLACE where there was no room."""
        self.has_loaded |= bool((pieces.age_keyframes > self.keyframe).any())
        reserve = self.reserve.rows, self.reserve.filled
        return _insert(self.cells, self.index, *reserve, self.keyframe, pieces.for_kernel())

    def part(self, points_world: Points | None = None) -> "Memory":
        """A copy of the cells within two of these points', or of all, for another tracker.

        Its pieces keep their ages, but none is the own of a track that is numbered afresh.
        """
        part, entries = Memory(), self._entries()
        part.keyframe, part.has_loaded = self.keyframe, self.has_loaded
        part.grid_in_site, part.site_in_world = self.grid_in_site, self.site_in_world
        part.traffic = Traffic(self.traffic.tiles, self.traffic.site_in_grid)
        if points_world is not None:
            codes = np.unique(code_of(robot_from_world(points_world, self.grid_in_world)))
            entries = entries[np.isin(entries["code"], codes[:, None] + CODES_WITHIN_TWO)]
        rows, count = np.sort(entries["row"]), len(entries)
        self.cells.take(rows, out=part.cells[:count], mode="clip")
        part.cells["traversal"][:count] += RENUMBERED
        part.index[:count] = entries
        part.index["row"][:count] = rows.searchsorted(entries["row"])
        return part

    def pieces(self) -> Pieces:
        """A copy of all that is saved of it."""
        return self.snapshot(nullcontext())[1]

    def snapshot(self, lock: AbstractContextManager) -> tuple[Pose | None, Pieces]:
        """The grid's place and the pieces at one instant, for which `lock` is held only briefly.

        The reserve's pieces come last. All is copied without the lock, and then again, with it,
        the cells that may have changed.
        """
        copy = unset_pieces(len(self.cells) * SLOTS + len(self.reserve.rows))
        with lock:
            then, rows = self.keyframe, self._rows_written_since(NEVER)
        _copy_slots(self.cells, rows, then, copy)
        with lock:
            # A piece grows for AFTER keyframes after its cell was written.
            _copy_slots(self.cells, self._rows_written_since(then - AFTER), then, copy)
            grid_in_site, now, held = self.grid_in_site, self.keyframe, self._held()
            reserve = self.reserve.to_save(self._entries(), now)
        count = _close_up(copy, np.flatnonzero(held))
        copy.age_keyframes[:count] += now - then
        for block in reserve.blocks():
            for column, values in zip(list[Any](copy), list[Any](block), strict=True):
                column[count : count + len(values)] = values
            count += len(block.points)
        pieces = copy.rows(slice(count))
        if len(reserve.held_rows) and self.has_loaded:
            age_earlier_runs(pieces, now, len(self.cells))
        return grid_in_site, pieces

    def hide(self, settled_keyframe: int, keyframes: Indices) -> bool:
        """Of the pieces born after `settled_keyframe`, hold all but those of `keyframes`.

        Returns whether any changed. What the hidden had pushed out comes back.
        """
        rows = self._rows_written_since(settled_keyframe)
        has_changed = False
        for pieces, some in ((self.cells, rows), (self.reserve.displaced, slice(None))):
            born, before = pieces["born"][some], pieces["state"][some].copy()
            is_open, after = (born > settled_keyframe) & (before != EMPTY), before.copy()
            after[is_open] = np.where(np.isin(born[is_open], keyframes), HIDDEN, HELD)
            pieces["state"][some] = after
            has_changed |= bool((after != before).any())
        self.reserve.jumped(self.keyframe)
        self.traffic.forget(keyframes[keyframes > settled_keyframe], self.keyframe)
        if has_changed and len(returning := self._make_way_for_reserve()):
            self.insert(self.reserve.take(returning, self.keyframe))
        return has_changed

    def move(self, shift: Pose) -> None:
        """Move every piece within the site's frame."""
        if self.grid_in_site is not None:
            self.grid_in_site = composed(shift, self.grid_in_site)

    def _make_way_for_reserve(self) -> Indices:
        """The reserve's rows that come back: the last to leave, wherever there is room again.

        Those that left only because they were hidden come back even if there is none.
        """
        rows, entries = self.reserve.sound_rows(self.keyframe), self._entries()
        if not len(rows):
            return rows
        points, left, left_hidden = (
            self.reserve.displaced[name][rows] for name in ("point", "left", "left_hidden")
        )
        codes, cells = np.unique(code_of(points), return_inverse=True)
        at = entries["code"].searchsorted(codes).clip(max=len(entries) - 1)
        held, is_laid = self._held().sum(axis=1)[entries["row"]], entries["code"][at] == codes
        room = np.where(is_laid, SLOTS - held[at], SLOTS)

        # A cell that has gone takes the row of one in which all is hidden.
        vacant = np.flatnonzero((held == 0) & ~np.isin(entries["code"], codes))
        last_left = np.zeros(len(codes), np.int64)
        np.maximum.at(last_left, cells, left)
        gone = np.flatnonzero(~is_laid)[np.argsort(-last_left[~is_laid], kind="stable")]
        entries["written"][vacant[: len(gone)]] = NEVER + 1
        room[gone[len(vacant) + len(self.index) - len(entries) :]] = 0

        turns = ranks_within(cells, ~left_hidden, -left)
        return rows[(turns < room[cells]) | (left_hidden & is_laid[cells] & (turns < SLOTS))]

    def _entries(self) -> Index:
        """A view of those in use. Their rows are the first of `cells`."""
        return self.index[: self.index["code"].searchsorted(UNUSED)]

    def _rows_written_since(self, keyframe: int) -> Indices:
        entries = self._entries()
        return entries["row"][entries["written"] >= keyframe].astype(np.int64)

    def _held(self) -> Mask:
        return np.asarray(self.cells["state"][: len(self._entries())] == HELD)


def _traffic_pose(grid_in_site: Pose | None, site_in_grid: Pose | None) -> Pose:
    return composed(grid_in_site, site_in_grid) if grid_in_site and site_in_grid else NOWHERE


@lru_cache(8)
def _traffic_frame(site_in_world: Pose, *poses: Pose | None) -> tuple[complex, complex]:
    return _origin_and_turn(site_in_world, _traffic_pose(*poses))


@lru_cache(8)
def _origin_and_turn(site_in_world: Pose, grid_in_site: Pose) -> tuple[complex, complex]:
    x_m, y_m, yaw_rad = composed(site_in_world, grid_in_site)
    return complex(x_m, y_m), cmath.rect(1, yaw_rad)


@slow_kernel
def _insert(
    cells: Cells, index: Index, reserve: Displaced, filled: Indices1, now: int, pieces: Pieces
) -> Indices1:
    return insert(cells, index, reserve, filled, now, pieces)


@slow_kernel
def _copy_slots(cells: Cells, rows: Indices1, now: int, copy: Pieces) -> None:
    """Every slot of these cells, to the row of `copy` that is its place."""
    for row in rows:
        for place in range(row * SLOTS, (row + 1) * SLOTS):
            copy_piece(cells, place, now, copy, place)


def _close_up(pieces: Pieces, rows: Indices) -> int:
    """Move these rising rows up in place, since a second copy of a full memory takes 45 MB."""
    for at in range(0, len(rows), PIECES_AT_ONCE):
        block = rows[at : at + PIECES_AT_ONCE]
        for column in list[Any](pieces):
            column[at : at + len(block)] = column.take(block, axis=0)
    return len(rows)
