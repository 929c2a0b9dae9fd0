"""Generated memories for tests."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from edge_pred.core.settings import KEYFRAME_S
from edge_pred.core.transforms import Pose
from edge_pred.features.inputs import DOUBT, OWN, PRESENT
from edge_pred.features.neighbours import RANKING_POINT_M
from edge_pred.features.piece_slots import recalled_slots
from edge_pred.memory.cells import CELL_M, SLOTS
from edge_pred.memory.file import StoredMemory
from edge_pred.memory.pieces import BEFORE, SAMPLES, Pieces, traversal_of
from edge_pred.tracking.courses import COURSE
from tests.sites import moved, recording_of


def random_memory(cells=6, each=SLOTS, seed=0):
    """Straight walks of all ages, in a block of cells round the grid's origin."""
    rng, count = np.random.default_rng(seed), cells * each
    x, y = np.divmod(np.arange(count) // each, int(cells**0.5) + 1)
    points = (x - 1 + rng.random(count) + 1j * (y - 1 + rng.random(count))) * CELL_M
    velocities_m_s = rng.uniform(0, 2, count) * np.exp(2j * np.pi * rng.random(count))
    times_s = ((np.arange(SAMPLES) - BEFORE) * KEYFRAME_S).astype(np.float32)
    offsets_m = velocities_m_s.astype(np.complex64)[:, None] * times_s
    offsets_m[::3, -4:] = offsets_m[::5, 0] = np.nan
    traversals = traversal_of(rng.integers(0, count // 8 + 1, count), rng.integers(0, 80, count))
    pieces = Pieces(points, velocities_m_s, offsets_m, rng.integers(2, 90_000, count), traversals)
    return StoredMemory("map", Pose(412.0, -873.0, 0.7), pieces)


def by_place(pieces, like):
    """In the order of the same pieces in `like`."""
    tree = cKDTree(np.column_stack([pieces.points, pieces.velocities_m_s]).view(float))
    rows = tree.query(np.column_stack([like.points, like.velocities_m_s]).view(float))[1]
    assert sorted(rows) == list(range(len(pieces.points)))
    return pieces.rows(rows)


class Recalled(NamedTuple):
    """(people, count) pieces, best first."""

    found: np.ndarray
    offsets_m: np.ndarray  # in the world's axes; the anchor's is from the person
    is_own: np.ndarray
    is_loaded: np.ndarray


def recalled(memory, points, velocities_m_s, tracks, count=8, is_varied=False, now_m_s=0):
    """What the network is given for people who all face along +x."""
    grid = memory.cells, memory.index, memory.keyframe, memory.doubt, *memory.origin_and_turn
    courses = np.zeros(len(points), COURSE)
    courses["velocity_m_s"] = now_m_s
    people = (
        points[:, None] - RANKING_POINT_M,
        velocities_m_s,
        courses,
        tracks,
        np.ones_like(points),
    )
    slots = recalled_slots(*grid, *people, count, is_varied)
    offsets_m = slots[..., : 2 * SAMPLES].astype(float).view(complex)
    return Recalled(slots[..., PRESENT] > 0, offsets_m, slots[..., OWN] > 0, slots[..., DOUBT] > 0)


def round_a_corner(rng, _):
    side = complex(*rng.uniform(-0.4, 0.4, 2))
    return np.array([-6, 0, 6j]) + side, rng.uniform(1.1, 1.4)


def corner_site(people=8, seed=0, shift=412 - 873j):
    return moved(recording_of(round_a_corner, people, seed=seed), 0.6, shift)
