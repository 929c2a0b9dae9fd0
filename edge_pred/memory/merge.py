"""Many memories' pieces as one memory's: each piece once, and in a full cell each route's share.

They are taken one after another, so that a fleet needs no more room than a few of its memories.
"""

import cmath
import math
from typing import Any

import numpy as np

from edge_pred.core.kernels import kernel, leaf, length
from edge_pred.core.transforms import Pose, composed, inverse, world_from_robot
from edge_pred.core.types import Indices, Indices1, Points1
from edge_pred.memory.format import HOUR_KEYFRAMES
from edge_pred.memory.pieces import BEFORE, SAMPLES, TRAVERSAL_KEYFRAMES, Pieces, unset_pieces
from edge_pred.memory.thinning import Offsets, representative, shortlisted

# Two pieces are one if they are this close all along. Each change of grid rounds to a millimetre.
SAME_M, BUCKET_M = 0.005, 0.05
NO_TWIN = -1
# Wider than any unbroken run of traversal numbers.
RUN_SPACING = 2**25


class Merge:
    """The same memories in the same order give the same pieces. Those are in `grid_in_site`."""

    def __init__(self, grid_in_site: Pose) -> None:
        self.grid_in_site, self._runs = grid_in_site, 0
        self._kept = unset_pieces(0)._replace(traversals=np.zeros(0, np.int64))

    @property
    def pieces(self) -> Pieces:
        kept = self._kept.rows(representative(self._kept))
        numbers, rows = np.unique(kept.traversals, return_inverse=True)
        steps = np.diff(numbers, prepend=numbers[:1] - 1).clip(max=TRAVERSAL_KEYFRAMES)
        return kept._replace(traversals=steps.cumsum().astype(np.uint32)[rows])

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
        self._kept = pooled.rows(shortlisted(pooled))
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


def _unseen(offsets_m: Offsets) -> Indices:
    return np.asarray(np.isnan(offsets_m.real).sum(axis=1))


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
