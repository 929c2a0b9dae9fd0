"""Many memories' pieces as one memory's: each piece once, and in a full cell each route's share.

They are taken one after another, so that a fleet needs no more room than two of its memories.
"""

import cmath
import math
from typing import Annotated, Any

import numpy as np

from edge_pred.core.kernels import kernel, leaf, length
from edge_pred.core.transforms import Pose, composed, inverse, world_from_robot
from edge_pred.core.types import Floats, Indices, Indices1, Layout, Mask, Points1
from edge_pred.memory.cells import MAX_CELLS, ROUTES, SLOTS, STARTS, STAYS, centre_of, code_of
from edge_pred.memory.format import HOUR_KEYFRAMES
from edge_pred.memory.insertion import STAYING_SLOTS, route_of
from edge_pred.memory.ordering import ranks_within
from edge_pred.memory.pieces import BEFORE, SAMPLES, TRAVERSAL_KEYFRAMES, Pieces, unset_pieces

# Two pieces are one if they are this close all along. Each change of grid rounds to a millimetre.
SAME_M, BUCKET_M = 0.005, 0.05
NO_TWIN = -1
# However rare or old a route is, it keeps this many pieces, which is about one walk across it.
SURE_PIECES = 3
# Wider than any unbroken run of traversal numbers.
RUN_SPACING = 2**25

Offsets = Annotated[np.ndarray, Layout(np.complex64, 2)]


class Merge:
    """The same memories in the same order give the same pieces. Those are in `grid_in_site`."""

    def __init__(self, grid_in_site: Pose) -> None:
        self.grid_in_site, self._runs = grid_in_site, 0
        self._kept = unset_pieces(0)._replace(traversals=np.zeros(0, np.int64))

    @property
    def pieces(self) -> Pieces:
        numbers, rows = np.unique(self._kept.traversals, return_inverse=True)
        steps = np.diff(numbers, prepend=numbers[:1] - 1).clip(max=TRAVERSAL_KEYFRAMES)
        return self._kept._replace(traversals=steps.cumsum().astype(np.uint32)[rows])

    def add(self, pieces: Pieces, grid_in_site: Pose) -> int:
        """Returns how many of them it had already."""
        kept, new = self._kept, self._in_grid(pieces.for_kernel(), grid_in_site)
        twins = _twins(kept.points, kept.offsets_m, new.points, new.offsets_m)
        rows = np.flatnonzero(twins != NO_TWIN)
        shared = twins[rows]
        ages = np.maximum(new.age_keyframes, HOUR_KEYFRAMES)
        kept.age_keyframes[shared] = np.maximum(kept.age_keyframes[shared], ages[rows])
        # A piece that was saved while it grew is whole in a later file.
        is_fuller = _unseen(new.offsets_m[rows]) < _unseen(kept.offsets_m[shared])
        kept.offsets_m[shared[is_fuller]] = new.offsets_m[rows[is_fuller]]

        traversals = self._numbered(new.traversals, rows, kept.traversals[shared])
        new = new._replace(age_keyframes=ages, traversals=traversals).rows(twins == NO_TWIN)
        columns: list[Any] = [np.concatenate(both) for both in zip(kept, new, strict=True)]
        pooled = Pieces(*columns)
        self._kept = pooled.rows(_keeps_its_slot(pooled))
        return len(rows)

    def _in_grid(self, pieces: Pieces, grid_in_site: Pose) -> Pieces:
        if grid_in_site == self.grid_in_site:
            return pieces
        pose = composed(inverse(self.grid_in_site), grid_in_site)
        turn = cmath.rect(1, pose.yaw_rad)
        return pieces._replace(
            points=world_from_robot(pieces.points, pose),
            velocities_m_s=pieces.velocities_m_s * turn,
            offsets_m=pieces.offsets_m * np.complex64(turn),
        )

    def _numbered(self, traversals: Indices, rows: Indices, twins_numbers: Indices) -> Indices:
        """Far from all earlier numbers, but for a traversal that some of its pieces have already.

        Two robots may have kept different pieces of one walk, which must still be recalled once.
        """
        numbers, at = np.unique(traversals.astype(np.int64), return_inverse=True)
        runs = (np.diff(numbers, prepend=numbers[:1]) >= TRAVERSAL_KEYFRAMES).cumsum()
        firsts = numbers[np.unique(runs, return_index=True)[1]]
        shifts = (self._runs + np.arange(len(firsts))) * RUN_SPACING - firsts
        self._runs += len(firsts)
        shifts[runs[at[rows]]] = twins_numbers - numbers[at[rows]]
        return np.asarray((numbers + shifts[runs])[at])


def _keeps_its_slot(pieces: Pieces) -> Mask:
    """By the rule of a running memory: what goes is old, and has many younger ones on its route.

    So a route's share settles at the root of its traffic, whichever robots have seen it.
    """
    _, cells, counts = np.unique(code_of(pieces.points), return_inverse=True, return_counts=True)
    is_kept = (ranks_within(0 * counts, -counts) < MAX_CELLS)[cells]
    rows = np.flatnonzero((counts > SLOTS)[cells])
    routes = _routes(pieces.points, pieces.velocities_m_s, pieces.offsets_m)[rows]
    cells, hours = cells[rows], pieces.age_keyframes[rows] / HOUR_KEYFRAMES - _lots(pieces, rows)
    younger = ranks_within(cells * ROUTES + routes, hours)
    burdens, tiers = hours * (younger + 1), younger.clip(max=SURE_PIECES)
    stays = np.flatnonzero(routes // STARTS == STAYS)
    is_over_share = ranks_within(cells[stays], tiers[stays], burdens[stays]) >= STAYING_SLOTS
    tiers[stays[is_over_share]] = SURE_PIECES + 1
    is_kept[rows] &= ranks_within(cells, tiers, burdens) < SLOTS
    return is_kept


def _lots(pieces: Pieces, rows: Indices) -> Floats:
    """From 0 to 1, in place of the minutes that a file does not tell.

    They are drawn by place, so that a piece that many files hold has no more chances than others.
    """
    points_mm = np.floor(pieces.points[rows].view(float) * 1000).astype(np.int64).view(np.uint64)
    mixed = (points_mm[::2] << np.uint64(32)) + points_mm[1::2]
    for _ in range(2):
        mixed = (mixed ^ mixed >> np.uint64(31)) * np.uint64(0x9E3779B97F4A7C15)
    return np.asarray(mixed / 2.0**64)


def _unseen(offsets_m: Offsets) -> Indices:
    return np.asarray(np.isnan(offsets_m.real).sum(axis=1))


@kernel
def _routes(points: Points1, velocities_m_s: Points1, offsets_m: Offsets) -> Indices1:
    routes = np.empty(len(points), np.int64)
    for row in range(len(points)):
        inside_m = points[row] - centre_of(points[row])
        routes[row] = route_of(inside_m, velocities_m_s[row], offsets_m[row])
    return routes


@kernel
def _twins(points: Points1, offsets_m: Offsets, new: Points1, new_offsets_m: Offsets) -> Indices1:
    """For each new piece, the row of the same piece, or NO_TWIN. No row is given twice."""
    # A hash table of small squares of floor: the last row in each, and the one before each row.
    lasts, befores = np.full(2 * len(points) + 1, NO_TWIN), np.empty(len(points), np.int64)
    for row in range(len(points)):
        bucket = _bucket(points[row], len(lasts))
        befores[row], lasts[bucket] = lasts[bucket], row
    twins, is_taken = np.full(len(new), NO_TWIN), np.zeros(len(points), np.bool_)
    for piece in range(len(new)):
        least, searched = SAMPLES, -1
        for corner in (-1 - 1j, -1 + 1j, 1 + 1j, 1 - 1j):
            bucket = _bucket(new[piece] + SAME_M * corner, len(lasts))
            row, searched = lasts[bucket] if bucket != searched else NO_TWIN, bucket
            while row != NO_TWIN and least:
                if length(points[row] - new[piece]) < SAME_M and not is_taken[row]:
                    grown = _grown_by(offsets_m[row], new_offsets_m[piece])
                    twins[piece], least = (row, grown) if grown < least else (twins[piece], least)
                row = befores[row]
        if twins[piece] != NO_TWIN:
            is_taken[twins[piece]] = True
    return twins


@leaf
def _bucket(point: complex, buckets: int) -> int:
    column, line = math.floor(point.real / BUCKET_M), math.floor(point.imag / BUCKET_M)
    return (column * 73_856_093 ^ line * 19_349_663) % buckets


@leaf
def _grown_by(one_m: Offsets, other_m: Offsets) -> int:
    """How many later samples only one of two pieces has. It is SAMPLES if they differ otherwise."""
    grown = 0
    for sample in range(SAMPLES):
        is_odd = math.isnan(one_m[sample].real) != math.isnan(other_m[sample].real)
        if (is_odd and sample < BEFORE) or length(one_m[sample] - other_m[sample]) > SAME_M:
            return SAMPLES
        grown += is_odd
    return grown
