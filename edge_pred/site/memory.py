"""Where people went from each spot of a site: pieces of their tracks, in a grid of bounded cells.

A piece is one moment of a track, with the 2 s before it and the 4 s after. Each cell holds a fixed
number, and a search reads nine cells. So neither takes longer as the memory fills.
"""

from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

import numpy as np

from edge_pred.core.transforms import (
    Pose,
    as_points,
    as_xy,
    composed,
    inverse,
    robot_from_world,
    world_from_robot,
)
from edge_pred.core.types import Floats, Indices, Mask, Points

# The memory's clock counts rounds, in each of which every track is sampled once.
ROUND_S, BEFORE, AFTER = 0.4, 5, 10
SAMPLES = BEFORE + 1 + AFTER
CELL_M, SLOTS, MAX_CELLS = 2.5, 128, 2048
# Each of these alone puts a piece out of reach. A cell's side does too, so a search misses nothing.
REACH_M_S, REACH_MISSING_ROUNDS, REACH_AGE_ROUNDS = 1.6, 32, 200 * 3600 / ROUND_S
# Moments of one track that are closer than this are one pass, of which only the best is recalled.
PASS_ROUNDS, OWN_FROM_ROUNDS = 12, 20
# Eight directions, and staying within this distance.
SECTORS, STAYS_M = 8, 0.6
# The chance that loaded pieces are not of this site, until it is known. Full doubt adds this to
# their cost, so that they do not crowd out what has been seen here.
FIRST_DOUBT, DOUBT_COST = 0.95, 0.15
UNREACHABLE = np.float32(1e6)
SEARCHED_AT_ONCE = 64
# A whole memory is converted in blocks, which stay in the cache and take no room to speak of.
PIECES_AT_ONCE = 4096
INSIDE_CELL_M = CELL_M / 2 - 1e-6
# Puts each track's rounds far from every other's, among 32-bit numbers.
TRACK_SPACING = 0x9E3779B1
# Keeps the cells' edges off the round coordinates at which generated people walk.
FIRST_OFFSET_M = 1.2345 + 1.1357j
COLUMN_STRIDE = 2**32
STEPS_AROUND = np.array([complex(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)])
CODES_AROUND = (STEPS_AROUND.real * COLUMN_STRIDE + STEPS_AROUND.imag).astype(np.int64)


class Pieces(NamedTuple):
    """In the grid's own frame."""

    points: Points  # (pieces,): where the moment was
    velocities_m_s: Points
    offsets_m: np.ndarray  # (pieces, SAMPLES) complex, from the point; NaN where unseen
    age_rounds: Indices
    passes: Indices  # uint32, and close together for the moments of one pass

    def rows(self, rows: Indices | Mask | slice) -> "Pieces":
        return Pieces(*(column[rows] for column in self))


class Recalled(NamedTuple):
    """(people, count) pieces, best first. Where none was `found`, the rest means nothing."""

    found: Mask
    offsets_m: np.ndarray  # as in Pieces, but the moment's own sample is its offset from the person
    age_rounds: Indices
    is_own: Mask
    is_loaded: Mask


def passes_of(tracks: Indices, rounds: Indices | int) -> Indices:
    return ((tracks.astype(np.int64) + 1) * TRACK_SPACING + rounds).astype(np.uint32)


class Memory:
    """It has three frames: its grid's, the site's, and the world of the tracks that it is given."""

    def __init__(self) -> None:
        self.round, self.has_loaded, self.doubt = 0, False, FIRST_DOUBT
        self.grid_in_site: Pose | None = None  # laid round the first pieces
        self.site_in_world = Pose(0.0, 0.0, 0.0)
        # Row 0 stays empty, and stands in for every cell that there is not. The others are first
        # touched when they are needed, so that an empty memory takes no room.
        rows = MAX_CELLS + 1
        # A piece's position and velocity over their reaches, the part of its cost that no person
        # changes, and whether it was loaded. One product with a person's then gives the cost.
        self._keys = np.empty((rows, 6, SLOTS), np.float32)
        self._offsets_m = np.empty((rows * SLOTS, SAMPLES), np.complex64)
        self._born, self._passes = np.empty((rows, SLOTS), np.int64), np.empty((rows, SLOTS), "u4")
        self._routes = np.empty((rows, SLOTS), np.uint8)
        self._code_of, self._written = np.zeros(rows, np.int64), np.zeros(rows, np.int64)
        # Sorted, and ending in one that no cell has.
        self._codes, self._rows = np.array([np.iinfo(np.int64).max]), np.zeros(1, np.int64)
        self._slots_in_use = 0  # of the fullest cell
        self._clear(self._rows)

    def __len__(self) -> int:
        return int(self._held().sum())

    @property
    def grid_in_world(self) -> Pose:
        return composed(self.site_in_world, self.grid_in_site or Pose(0.0, 0.0, 0.0))

    @classmethod
    def of(cls, pieces: Pieces, grid_in_site: Pose | None) -> "Memory":
        memory = cls()
        memory.grid_in_site = grid_in_site
        codes = _codes(pieces.points)
        order = codes.argsort(kind="stable")
        firsts = np.flatnonzero(np.diff(codes[order], prepend=codes[order[:1]] - 1))
        for block in np.split(order, firsts[:: PIECES_AT_ONCE // SLOTS])[1:]:
            memory._insert(pieces.rows(block))
        # Cells give way in the order in which they were last written before the save.
        rows = len(memory._rows)
        born = np.where(memory._held(), memory._born[:rows], np.iinfo(np.int64).min)
        memory._written[1:rows] = born[1:].max(axis=1)
        return memory

    def pieces(self) -> Pieces:
        """A copy of all that it holds."""
        return self.snapshot(nullcontext())[1]

    def snapshot(self, lock: AbstractContextManager) -> tuple[Pose | None, Pieces]:
        """The grid's place and the pieces at one moment, for which `lock` is held only briefly.

        All is copied without it, and then again, with it, the cells that may have changed.
        """
        offsets_m: np.ndarray = self._offsets_m.reshape(-1, SLOTS, SAMPLES)
        sources: list[np.ndarray] = [offsets_m, self._keys[:, 2], self._keys[:, 3]]
        sources += [self._born, self._passes]
        copies: list[np.ndarray] = [np.empty(one.shape, one.dtype) for one in sources]
        with lock:
            # A piece grows for AFTER rounds after its cell was written.
            settled_round, rows = self.round - AFTER, len(self._rows)
        for copy, source in zip(copies, sources, strict=True):
            copy[:rows] = source[:rows]
        with lock:
            grid_in_site, now, held = self.grid_in_site, self.round, self._held()
            codes = self._code_of[: len(held)].copy()
            changed = np.flatnonzero(self._written[: len(held)] >= settled_round)
            for copy, source in zip(copies, sources, strict=True):
                copy[changed] = source[changed]

        # Closed up in place and in blocks, since a second copy of a full memory would take 45 MB.
        flat, centres = np.flatnonzero(held), _centres(codes)
        offsets_m, x, y, born, passes = (one.reshape(-1, *one.shape[2:]) for one in copies)
        points = np.empty(len(flat), np.complex128)
        whole = Pieces(points, np.empty_like(points), offsets_m, born, passes)
        for at in range(0, len(flat), PIECES_AT_ONCE):
            block = flat[at : at + PIECES_AT_ONCE]
            part = whole.rows(slice(at, at + len(block)))
            part.offsets_m[:] = offsets_m.take(block, axis=0)
            # In 32 bits, a piece at its cell's very edge may have been rounded into the next.
            inside_m = as_xy(part.offsets_m[:, BEFORE]).clip(-INSIDE_CELL_M, INSIDE_CELL_M)
            part.points[:] = centres[block // SLOTS] + as_points(inside_m)
            part.offsets_m[:, BEFORE] = 0
            part.velocities_m_s[:] = (x[block] + 1j * y[block]).astype(np.complex128) * REACH_M_S
            part.age_rounds[:], part.passes[:] = now - born[block], passes[block]
        return grid_in_site, whole.rows(slice(len(flat)))

    def add(
        self, tracks: Indices, samples_world: Points, velocities_m_s: Points, age: int
    ) -> Indices:
        """Moments of `age` rounds ago, with their (pieces, SAMPLES) samples so far.

        Returns each one's place for `extend`, or 0 where there was no room.
        """
        points = samples_world[:, BEFORE]
        if self.grid_in_site is None:
            first = robot_from_world(points.mean(keepdims=True), self.site_in_world)[0]
            first -= FIRST_OFFSET_M
            self.grid_in_site = Pose(float(first.real), float(first.imag), 0.0)
        grid = self.grid_in_world
        turn = np.exp(-1j * grid.yaw_rad)
        offsets_m = (samples_world - points[:, None]) * turn
        ages, passes = np.full(len(tracks), age), passes_of(tracks, self.round - age)
        own = robot_from_world(points, grid), velocities_m_s * turn
        return self._insert(Pieces(*own, offsets_m, ages, passes))

    def extend(self, places: Indices, tracks: Indices, ages: Indices, moved_m: Points) -> None:
        """Say how far, in the world, these tracks are from their moments of `ages` rounds ago."""
        ours = self._passes.take(places) == passes_of(tracks, self.round - ages)
        places, ages = places[ours], ages[ours]
        moved_m = moved_m[ours] * np.exp(-1j * self.grid_in_world.yaw_rad)
        self._offsets_m[places, BEFORE + ages] = moved_m
        self._routes.put(places, _routes(moved_m))
        self._keys[places // SLOTS, 4, places % SLOTS] -= 1 / REACH_MISSING_ROUNDS

    def forget_since(self, first_round: int) -> None:
        rows, slots = (self._held() & (self._born[: len(self._rows)] >= first_round)).nonzero()
        self._keys[rows, 4, slots], self._passes[rows, slots] = UNREACHABLE, 0

    def move(self, new_in_old: Pose) -> None:
        """The world's frame has changed, and nothing but that change says where the site is."""
        if self.grid_in_site is not None:
            moved = composed(inverse(new_in_old), self.grid_in_world)
            self.grid_in_site = composed(inverse(self.site_in_world), moved)

    def recall(
        self, points: Points, velocities_m_s: Points, tracks: Indices, count: int, doubt: float
    ) -> Recalled:
        """The passes that are most like each person's, by place and velocity in the world."""
        if len(points) > SEARCHED_AT_ONCE:
            parts = (
                slice(at, at + SEARCHED_AT_ONCE) for at in range(0, len(points), SEARCHED_AT_ONCE)
            )
            found = [
                self.recall(points[p], velocities_m_s[p], tracks[p], count, doubt) for p in parts
            ]
            return Recalled(*map(np.concatenate, zip(*found, strict=True)))
        grid, people, slots = self.grid_in_world, len(points), max(self._slots_in_use, 1)
        points = robot_from_world(points, grid)
        codes = _codes(points)
        rows = self._find(codes[:, None] + CODES_AROUND)
        from_centres = ((points - _centres(codes)) / CELL_M)[:, None] - STEPS_AROUND
        queries = np.ones((people, len(STEPS_AROUND), 1, 6), np.float32)
        pairs = queries.view(np.complex64)[:, :, 0]
        pairs[..., 0] = -2 * from_centres
        pairs[..., 1] = (velocities_m_s * (-2 / REACH_M_S * np.exp(-1j * grid.yaw_rad)))[:, None]
        queries[..., 5] = DOUBT_COST * doubt
        costs = queries @ self._keys[rows, :, :slots]
        costs += (queries[..., :4] ** 2).sum(axis=-1, keepdims=True) / 4
        costs = costs.reshape(people, len(STEPS_AROUND) * slots)
        passes = self._passes[rows, :slots].reshape(costs.shape)

        # A person's own last seconds are their history, and say nothing of what follows.
        own_now = passes_of(tracks, self.round)[:, None]
        np.putmask(costs, own_now - passes < OWN_FROM_ROUNDS, UNREACHABLE)
        starts, limit = np.arange(people) * costs.shape[1], 1 - self.round / REACH_AGE_ROUNDS
        chosen, found = np.zeros((count, people), np.int64), np.zeros((count, people), bool)
        for rank in range(count):
            best = costs.argmin(axis=1, out=chosen[rank]) + starts
            if not np.less(costs.take(best), limit, out=found[rank]).any():
                break
            first = passes.take(best) - np.uint32(PASS_ROUNDS - 1)
            np.putmask(costs, passes - first[:, None] < 2 * PASS_ROUNDS - 1, UNREACHABLE)

        cells, chosen = np.divmod(chosen.T, slots)
        cells += np.arange(people)[:, None] * len(STEPS_AROUND)
        places = (rows.take(cells) * SLOTS + chosen) * found.T
        offsets_m, ages = self._offsets_m.take(places, axis=0), self.round - self._born.take(places)
        offsets_m[..., BEFORE] -= from_centres.take(cells) * CELL_M
        is_own = own_now - self._passes.take(places) == ages
        return Recalled(found.T, offsets_m, ages, is_own, ages > self.round)

    def _held(self) -> Mask:
        return self._keys[: len(self._rows), 4] < UNREACHABLE / 2

    def _find(self, codes: Indices) -> Indices:
        at = self._codes.searchsorted(codes)
        return self._rows.take(at) * (self._codes.take(at) == codes)

    def _clear(self, rows: Indices) -> None:
        self._keys[rows], self._keys[rows, 4] = 0, UNREACHABLE
        self._born[rows], self._passes[rows], self._routes[rows] = 0, 0, 0
        self._offsets_m.reshape(-1, SLOTS, SAMPLES)[rows] = np.nan

    def _rows_for(self, codes: Indices) -> Indices:
        """Of distinct codes. New cells take the place of those written longest ago; 0 if none."""
        rows = self._find(codes)
        self._written[rows] = self.round
        if len(new := (rows == 0).nonzero()[0]):
            used = len(self._rows)
            free = np.arange(used, min(used + len(new), MAX_CELLS + 1))
            used += len(free)
            if len(free) < len(new):
                others = np.setdiff1d(self._rows, np.append(rows, 0))
                free = np.append(free, others[self._written[others].argsort(kind="stable")])
            new = new[: len(free)]
            rows[new] = free = free[: len(new)]
            self._clear(free)
            self._code_of[free], self._written[free] = codes[new], self.round
            self._rows = np.append(self._code_of[1:used].argsort() + 1, 0)
            self._codes = np.append(self._code_of[self._rows[:-1]], self._codes[-1])
        return rows

    def _insert(self, pieces: Pieces) -> Indices:
        # By place, so that neither ids nor the order of rows decide who gets which slot.
        codes, rounded = _codes(pieces.points), pieces.points.round(3)
        order = np.lexsort((rounded.imag, rounded.real, codes))
        distinct, first, cells = np.unique(codes[order], return_index=True, return_inverse=True)
        rows, ranks = self._rows_for(distinct), np.arange(len(order)) - first[cells]
        fits = (ranks < SLOTS) & (rows[cells] > 0)
        order, cells = order[fits], cells[fits]
        rows, slots = rows[cells], self._most_spare_first(rows)[cells, ranks[fits]]
        places = np.zeros(len(codes), np.int64)
        places[order] = flat = rows * SLOTS + slots

        points, velocities_m_s, offsets_m, ages, passes = pieces.rows(order)
        seen = np.isfinite(offsets_m[:, BEFORE:])
        last = SAMPLES - 1 - seen[:, ::-1].argmax(axis=1)
        self._routes.put(flat, _routes(offsets_m[np.arange(len(last)), last]))
        offsets_m[:, BEFORE] = from_centres_m = points - _centres(codes[order])
        keys = np.column_stack([from_centres_m / CELL_M, velocities_m_s / REACH_M_S]).view(float)
        born, missing = self.round - ages, (~seen).sum(axis=1)
        fixed = (keys**2).sum(axis=1) + missing / REACH_MISSING_ROUNDS - born / REACH_AGE_ROUNDS
        self._keys[rows, :4, slots], self._keys[rows, 4, slots] = keys, fixed
        self._offsets_m[flat], self._keys[rows, 5, slots] = offsets_m, born < 0
        self.has_loaded |= bool((born < 0).any())
        self._born[rows, slots], self._passes[rows, slots] = born, passes
        self._slots_in_use = max(self._slots_in_use, int(slots.max(initial=0)) + 1)
        return places

    def _most_spare_first(self, rows: Indices) -> Indices:
        """Each cell's slots: the empty ones, and then by age times the pieces on the same route.

        A route is a quarter of the cell, a quadrant of the velocity, and where it led. Its share of
        the cell settles at the root of its traffic. So a rare route outlives many passes on a busy
        one, and one that nobody takes any more still goes in the end.
        """
        keys = self._keys[rows]
        held, quarters = (
            keys[:, 4] < UNREACHABLE / 2,
            np.packbits(keys[:, :4] > 0, 1, "little")[:, 0],
        )
        routes = (np.arange(len(rows))[:, None] * 16 + quarters) * (SECTORS + 1) + self._routes[
            rows
        ]
        alike = np.bincount(routes.ravel(), held.ravel())[routes]
        spare = np.where(held, (self._born[rows] - self.round) * alike, -np.inf)
        return spare.argsort(axis=1, kind="stable")


def samples_in_site(pieces: Pieces, grid_in_site: Pose | None) -> Points:
    """(pieces, SAMPLES) positions, NaN where unseen."""
    samples = pieces.points[:, None] + pieces.offsets_m
    return world_from_robot(samples, grid_in_site) if grid_in_site else samples


def _codes(points: Points) -> Indices:
    x, y = (np.floor(part / CELL_M).astype(np.int64) for part in (points.real, points.imag))
    return x * COLUMN_STRIDE + y


def _centres(codes: Indices) -> Points:
    x, y = np.divmod(codes + COLUMN_STRIDE // 2, COLUMN_STRIDE)
    return (x + 0.5 + 1j * (y - (COLUMN_STRIDE // 2 - 0.5))) * CELL_M


def _routes(moved_m: Points) -> Indices:
    sectors: Floats = np.rint(np.angle(moved_m) * (SECTORS / (2 * np.pi))) % SECTORS
    return np.where(np.abs(moved_m) < STAYS_M, SECTORS, sectors).astype(np.uint8)
