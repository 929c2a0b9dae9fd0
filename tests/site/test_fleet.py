"""A merge holds each piece once and every route, whatever the order, or is refused by name."""

from itertools import permutations

import numpy as np
import pytest

from edge_pred import InputError
from edge_pred.core.settings import KEYFRAME_S
from edge_pred.core.transforms import NOWHERE, Pose, composed
from edge_pred.memory import thinning
from edge_pred.memory.cells import SLOTS
from edge_pred.memory.file import StoredMemory, read_memory, write_memory
from edge_pred.memory.format import HOUR_KEYFRAMES
from edge_pred.memory.grid import Memory
from edge_pred.memory.pieces import BEFORE, SAMPLES, Pieces, samples_in_site
from edge_pred.memory.traffic import TILE_SHAPE, WATCHED_S
from edge_pred.site.fleet import Source, merged
from edge_pred.walls.sketching import sketch_of
from tests.floors import A, B, mapped
from tests.memories import random_memory, recalled

TIMES_S = (np.arange(SAMPLES) - BEFORE) * KEYFRAME_S


@pytest.fixture
def merge(tmp_path):
    """Through files, which are named by the memories' places in the call."""

    def merge(*memories, occupancy=None):
        for number, stored in enumerate(memories):
            write_memory(tmp_path / f"robot-{number}", stored)
        sources = [Source.of_file(tmp_path / f"robot-{at}") for at in range(len(memories))]
        write_memory(tmp_path / "out", merged(sources, occupancy))
        return read_memory(tmp_path / "out")

    return merge


def count(stored):
    return len(stored.pieces.points)


def at_a_fork(people, turn, seed=0, hours=1):
    """One piece each, in one cell. They come along x, and go on in the direction `turn`."""
    rng = np.random.default_rng(seed)
    points = rng.uniform(0.1, 1.1, people) + 1j * rng.uniform(0.1, 1.1, people)
    offsets_m = np.tile(np.where(TIMES_S > 0, turn, 1) * TIMES_S, (people, 1)).astype(np.complex64)
    ages, traversals = np.full(people, hours * HOUR_KEYFRAMES), np.arange(people) * 100
    pieces = Pieces(points, np.full(people, 1 + 0.01j), offsets_m, ages, traversals)
    return StoredMemory("map", NOWHERE, pieces)


def going(stored, turn):
    return int((np.abs(stored.pieces.offsets_m[:, -1] - 4 * turn) < 0.1).sum())


def in_grid(stored, pose):
    return stored._replace(grid_in_site=composed(stored.grid_in_site, pose))


@pytest.mark.parametrize("each", [20, SLOTS], ids=["with room", "crowded"])
def test_the_order_does_not_matter_and_pieces_stay_where_they_were(merge, each):
    robots = [in_grid(random_memory(4, each, n), Pose(0.7 * n, -n, 0.4 * n)) for n in range(3)]
    found = [merge(*order) for order in permutations(robots)]
    assert len({one.digest for one in found}) == 1
    before, after = (
        np.nan_to_num(np.concatenate([samples_in_site(o.pieces, o.grid_in_site) for o in some]))
        for some in (robots, found[:1])
    )
    assert np.abs(after[:, None] - before).max(axis=2).min(axis=1).max() < 0.003
    assert len(after) == len(before) if each == 20 else SLOTS * 4 < len(after) < len(before)
    assert len(Memory.of(found[0].pieces, NOWHERE)) == len(after)


def test_an_ancestor_counts_once_in_any_grid_and_however_often_it_comes(merge):
    ancestor, *own = (in_grid(random_memory(9, 12, n), Pose(n, 0.3, 0.5 * n)) for n in range(4))
    # Each is in its own grid, which is then the commonest.
    children = [merge(ancestor, o, o._replace(pieces=o.pieces.rows(slice(9)))) for o in own]
    assert len({one.grid_in_site for one in [ancestor, *children]}) == 4
    fleet = merge(*children)
    assert count(fleet) == count(merge(fleet, ancestor, *children, *own)) == 4 * count(ancestor)
    assert merge(fleet, fleet).digest == fleet.digest


def test_a_walk_that_two_robots_have_parts_of_is_one_walk_with_its_fullest_pieces(merge):
    walk = at_a_fork(9, 1j)
    walk = walk._replace(pieces=walk.pieces._replace(traversals=np.arange(9) + 50))
    early, late = (walk._replace(pieces=walk.pieces.rows(np.arange(n, n + 6))) for n in (0, 3))
    early.pieces.offsets_m[3:, -4:] = np.nan
    found = merge(early, late, at_a_fork(1, 1j, seed=1)).pieces
    assert np.isfinite(found.offsets_m).all()
    assert sorted(np.diff(np.sort(found.traversals))) == [1] * 8 + [12]


def test_people_who_start_alike_and_part_are_not_one(merge):
    assert count(merge(at_a_fork(10, 1j), at_a_fork(10, -1j))) == 20


@pytest.mark.parametrize("hours", [1, 100])
def test_a_rare_route_survives_a_busy_fleet_and_is_recalled(merge, hours):
    rare = at_a_fork(3, -1j, seed=99, hours=hours)
    fleet = merge(rare, *(at_a_fork(SLOTS, 1j, seed) for seed in range(20)))
    assert (going(fleet, -1j), count(fleet)) == (3, SLOTS)
    if hours == 1:
        memory, person = Memory.of(fleet.pieces, NOWHERE), rare.pieces.points[:1]
        found = recalled(memory, person, np.ones(1, complex), np.array([-5]), is_varied=True)
        assert set(np.sign(found.offsets_m[0, :, -1].imag)) == {-1, 1}


@pytest.mark.parametrize(
    ("busy", "least", "most"), [(1, 0.45, 0.55), (2, 0.3, 0.4), (9, 0.09, 0.3)]
)
def test_a_route_gets_at_least_its_share_whichever_robots_saw_it(merge, busy, least, most):
    fleet = merge(at_a_fork(100, -1j, 99), *(at_a_fork(100, 1j, seed) for seed in range(busy)))
    assert least < going(fleet, -1j) / SLOTS < most


def test_on_one_route_the_younger_pieces_stay(merge):
    fleet = merge(at_a_fork(SLOTS, 1j, hours=50), at_a_fork(SLOTS, 1j, seed=1))
    assert (fleet.pieces.age_keyframes == HOUR_KEYFRAMES).mean() > 0.9


def test_standing_takes_a_quarter_of_a_crowded_cell(merge):
    fleet = merge(at_a_fork(SLOTS, 1j, 99), *(at_a_fork(SLOTS, 0, seed) for seed in range(5)))
    assert going(fleet, 0) == SLOTS / 4


def test_of_too_many_cells_the_emptiest_give_way(merge, monkeypatch):
    monkeypatch.setattr(thinning, "MAX_CELLS", 4)
    assert count(merge(random_memory(4, 9), in_grid(random_memory(2, 3), Pose(50, 0, 0)))) == 36


def test_traffic_adds_up_with_its_ancestors_once(merge):
    def watched(stored, seconds, inherited=None):
        counts = np.full(TILE_SHAPE, seconds / 8, np.float32)
        counts[WATCHED_S] = seconds
        return stored._replace(traffic={(0, -1): counts}, inherited=inherited or {})

    def seconds(*memories):
        (counts,) = merge(*memories).traffic.values()
        assert (counts[:WATCHED_S] == counts[WATCHED_S] / 8).all()
        return counts[WATCHED_S].mean()

    own = [random_memory(2, 9, seed) for seed in range(4)]
    ancestor, stranger = watched(own[0], 80), watched(own[3], 16)
    children = [watched(merge(own[0], own[n]), 80 + 8 * n, ancestor.traffic) for n in (1, 2)]
    assert seconds(*children) == seconds(ancestor, *children) == 104
    assert seconds(stranger, *children) == 120
    assert seconds(merge(*children), *children, ancestor) == 104
    # Its ancestor's pieces may all have given way.
    assert seconds(ancestor, watched(own[1], 88, ancestor.traffic)) == 88


def test_other_frames_and_other_floors_are_refused_by_name(merge):
    one, other = random_memory(1, 9), random_memory(1, 9, seed=1)
    with pytest.raises(InputError, match=r"different frames: .*robot-\d in .*robot-\d in"):
        merge(one, other._replace(frame="floor_2"))
    sketch = sketch_of(mapped(A))
    for wrong, cause in (
        (sketch_of(mapped(B)), "contradicts"),
        (sketch.moved(0, 0, 4 + 3j), "contradicts"),
        (sketch.moved(0, 0, 100), "has no wall in common with"),
    ):
        with pytest.raises(InputError, match=rf"robot-\d {cause} the map of .*robot-\d"):
            merge(one._replace(sketch=sketch), other._replace(sketch=wrong))
    with pytest.raises(InputError, match="robot-0 contradicts --map"):
        merge(one._replace(sketch=sketch), other, occupancy=mapped(B))
    part = sketch_of(mapped(A, seen=lambda points: points.real < 3))
    fleet = merge(one._replace(sketch=part), other._replace(sketch=sketch))
    assert fleet.sketch.digest == sketch.digest


def test_the_same_walks_in_two_places_are_refused_unless_they_are_generated(merge):
    exact = random_memory(1, 60)
    assert count(merge(exact, in_grid(exact, Pose(5, 0, 0)))) == 120
    jitter_m = np.random.default_rng(0).normal(0, 0.02, (60, SAMPLES)).astype(np.float32)
    real = exact._replace(pieces=exact.pieces._replace(offsets_m=exact.pieces.offsets_m + jitter_m))
    with pytest.raises(InputError, match=r"robot-\d hold the same walks, but 5.0 m apart"):
        merge(real, in_grid(real, Pose(5, 0, 0)))


def test_a_memory_with_no_map_may_pass_a_shut_door_but_not_a_whole_wall(merge):
    def crossing(width_m):
        speeds_m_s = np.linspace(1, 1.5, 100) + 0j
        points, rows = -1 + 1j * width_m * np.linspace(-0.5, 0.5, 100), np.arange(100)
        pieces = Pieces(points, speeds_m_s, speeds_m_s[:, None] * TIMES_S, rows, 100 * rows)
        return StoredMemory("map", NOWHERE, pieces)

    with_map = at_a_fork(3, 1)._replace(sketch=sketch_of(mapped(A)))
    assert count(merge(with_map, crossing(2))) == 103
    with pytest.raises(InputError, match=r"people in .*robot-1 walk through .* map of .*robot-0"):
        merge(with_map, crossing(18))


def test_a_file_that_changes_meanwhile_is_refused(tmp_path):
    write_memory(tmp_path / "m", random_memory(1, 9))
    source = Source.of_file(tmp_path / "m")
    write_memory(tmp_path / "m", random_memory(1, 8))
    with pytest.raises(InputError, match="changed while it was merged"):
        merged([source])
