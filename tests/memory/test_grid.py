import numpy as np
import pytest

from edge_pred.core.settings import KEYFRAME_S
from edge_pred.core.transforms import NOWHERE, Pose, world_from_robot
from edge_pred.memory import cells
from edge_pred.memory.cells import NO_PLACE, SLOTS
from edge_pred.memory.grid import Memory
from edge_pred.memory.insertion import STAYING_SLOTS
from edge_pred.memory.pieces import AFTER, BEFORE, Pieces, traversal_of
from tests.memories import recalled

SPOT = 413.7 - 873.8j
TIMES_S = np.arange(-BEFORE, AFTER + 1) * KEYFRAME_S
STRANGER = np.array([10**6])


def add(memory, tracks, samples, velocities_m_s):
    points, ages = samples[:, BEFORE], np.full(len(tracks), AFTER)
    traversals = traversal_of(tracks, memory.keyframe - ages)
    offsets_m, memory.doubt = samples - points[:, None], 0.0
    return memory.insert(Pieces(points, velocities_m_s, offsets_m, ages, traversals))


def passing(memory, track, then=1.0, at=SPOT, after_keyframes=30):
    """One piece of someone who comes along +x, and goes on with the velocity `then`."""
    memory.keyframe += after_keyframes
    samples = at + np.where(TIMES_S < 0, 1, then) * TIMES_S + 0j
    return add(memory, np.array([track]), samples[None], np.ones(1, complex))


def ends_m(memory, count=8, at=SPOT, track=STRANGER):
    seen = recalled(memory, np.array([at]), np.array([1.0 + 0j]), track, count)
    return seen.offsets_m[seen.found][:, -1].round(2).tolist()


def by_trying_all(pieces, memory, point, velocity_m_s, track, is_varied, count=8):
    """The rows that a person should get, by the costs in memory/query.py."""
    costs = np.abs(pieces.points - point) ** 2 / 2.5**2
    costs += np.abs(pieces.velocities_m_s - velocity_m_s) ** 2 / 1.6**2
    costs += np.isnan(pieces.offsets_m[:, BEFORE:]).sum(axis=1) / 32
    costs += 0.005 * pieces.age_keyframes * KEYFRAME_S / 3600
    costs += 0.15 * memory.doubt * (pieces.age_keyframes > memory.keyframe)
    costs[(traversal_of(track, memory.keyframe) - pieces.traversals) % 2**32 < 20] = 1
    costs[costs >= 1] = np.inf
    last = (~np.isnan(pieces.offsets_m)).cumsum(axis=1).argmax(axis=1)
    ends = pieces.offsets_m[np.arange(len(last)), last]
    ways, rows = np.where(np.abs(ends) < 0.6, 8, np.round(np.angle(ends) * 4 / np.pi) % 8), []
    traffic = 2 * np.maximum(1 - costs / 0.04, 0)
    while len(rows) < count and np.isfinite(costs.min()):
        rows.append(costs.argmin())
        costs[(pieces.traversals - pieces.traversals[rows[-1]] + 11) % 2**32 < 23] = np.inf
        alike = is_varied & (ways == ways[rows[-1]])
        odds = traffic[~alike].sum() / (traffic[alike].sum() + 1)
        costs[alike] = (1.03 + 0.7 * odds) * costs[alike] + 0.02 * (ways[alike] == 8)
    return rows


@pytest.mark.parametrize("count", [40, 500, 2000])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("is_varied", [False, True])
def test_a_search_finds_what_trying_every_piece_does(seed, count, is_varied):
    rng, memory = np.random.default_rng(seed), Memory()
    memory.site_in_world, memory.grid_in_site = Pose(*rng.uniform(-3, 3, 3)), NOWHERE
    # Track 0's traversal numbers wrap round just before now.
    memory.keyframe, memory.doubt = 2**32 - traversal_of(0, 0) + 25, rng.random()

    def scattered(size, count):
        return size * (rng.uniform(-1, 1, count) + 1j * rng.uniform(-1, 1, count))

    velocities, ages = scattered(1, count), rng.integers(2, 60, count)
    traversals = traversal_of(rng.integers(0, 12, count), memory.keyframe - ages)
    ages[::3] *= 9000
    if seed:  # Early in a run, the old pieces are loaded ones.
        traversals = (traversals - memory.keyframe + 100) % 2**32
        memory.keyframe = 100
    offsets_m = velocities[:, None] * TIMES_S
    offsets_m[rng.uniform(0.8, 6, (count, 1)) < TIMES_S] = np.nan
    pieces = Pieces(scattered(6.2, count), velocities, offsets_m, ages, traversals)
    assert (memory.insert(pieces) != NO_PLACE).all()

    points, velocities, tracks = scattered(8, 70), scattered(1, 70), np.arange(70) % 14
    turn = np.exp(1j * memory.site_in_world.yaw_rad)
    in_world = world_from_robot(points, memory.site_in_world)
    seen = recalled(memory, in_world, velocities * turn, tracks, is_varied=is_varied)
    assert seen.found.any() and not seen.found.all()
    for person, point in enumerate(points):
        rows = by_trying_all(pieces, memory, point, velocities[person], tracks[person], is_varied)
        wanted_m = np.nan_to_num(offsets_m[rows])
        wanted_m[:, BEFORE] = pieces.points[rows] - point
        found_m = seen.offsets_m[person, seen.found[person]]
        np.testing.assert_allclose(found_m, wanted_m * turn, atol=1e-5)


def test_a_traversal_is_recalled_once_and_ones_own_only_from_long_ago():
    memory = Memory()
    for step in range(-3, 4):
        passing(memory, 7, at=SPOT + 0.4 * step, after_keyframes=1)
    assert ends_m(memory) == [4]
    assert ends_m(memory, track=np.array([7])) == []
    passing(memory, 7, then=1j, at=SPOT + 0.1)
    assert ends_m(memory) == [4, 4j]
    assert ends_m(memory, track=np.array([7])) == [4]


@pytest.mark.parametrize(("one_in", "wanted"), [(2, {3, 4, 5}), (5, {1, 2})])
@pytest.mark.parametrize("seed", range(5))
def test_each_way_gets_about_its_share_of_the_pieces(one_in, wanted, seed):
    rng, memory = np.random.default_rng(seed), Memory()
    for track in range(30):
        at = SPOT + complex(*rng.normal(0, 0.12, 2))
        passing(memory, track, then=1j if track % one_in else -1j, at=at)
    seen = recalled(memory, np.array([SPOT]), np.ones(1, complex), STRANGER, is_varied=True)
    assert (seen.offsets_m[0, :, -1].imag < 0).sum() in wanted


def test_a_long_stay_does_not_hide_the_way_that_people_left():
    memory, still = Memory(), np.zeros(1, complex)
    memory.keyframe = 30
    leaving = SPOT + 0.2 + np.maximum(TIMES_S, 0) * 1j
    add(memory, np.array([1]), leaving[None], still)
    for _ in range(20):
        memory.keyframe += 12
        add(memory, np.array([2]), np.full((1, len(TIMES_S)), SPOT), still)
    seen = recalled(memory, np.array([SPOT]), still, np.array([2]), is_varied=True)
    assert sorted(np.abs(seen.offsets_m[0, :, -1]).round(2)) == [0] * 7 + [4]
    seen = recalled(memory, np.array([SPOT]), still + 0.5j, np.array([2]), 8, True, now_m_s=1.2j)
    assert seen.offsets_m[seen.found][:, -1].round(2).tolist() == [4j]


def test_a_rare_route_outlives_many_traversals_of_a_busy_one():
    memory = Memory()
    for track in range(12 * SLOTS):
        passing(memory, track, then=1j if track % 400 == 0 else 1.0)
    ends = ends_m(memory, SLOTS)
    assert len(memory) == len(ends) == SLOTS and ends.count(4j) == 4


def test_a_new_habit_comes_first_and_an_old_one_fades():
    memory = Memory()
    for track in range(8):
        passing(memory, track, then=1j)
    memory.keyframe += round(24 * 3600 / KEYFRAME_S)
    for track in range(8, 16):
        passing(memory, track, then=-1j, at=SPOT + 0.3j)
    assert ends_m(memory, 16) == [-4j] * 8 + [4j] * 8
    memory.keyframe += round(180 * 3600 / KEYFRAME_S)
    assert ends_m(memory, 16) == [-4j] * 8


def test_when_it_is_full_the_place_visited_longest_ago_goes(monkeypatch):
    monkeypatch.setattr(cells, "MAX_CELLS", 4)
    memory = Memory()
    for track, place in enumerate([0, 1, 2, 3, 0, 4, 5]):
        passing(memory, track, at=SPOT + 10 * place)
    assert [len(ends_m(memory, at=SPOT + 10 * place)) for place in range(6)] == [2, 0, 0, 1, 1, 1]


@pytest.mark.parametrize("apart_m", [0.001, 10])
def test_more_at_once_than_there_is_room_for(monkeypatch, apart_m):
    monkeypatch.setattr(cells, "MAX_CELLS", 4)
    memory, count = Memory(), 300
    samples = SPOT + apart_m * np.arange(count)[:, None] + TIMES_S
    places = add(memory, np.arange(count), samples, np.ones(count, complex))
    assert len(set(places[places != NO_PLACE])) == len(memory) == (SLOTS if apart_m < 1 else 4)


def test_a_ghost_that_stands_all_day_leaves_the_routes_alone():
    memory, rng = Memory(), np.random.default_rng(0)
    for track in range(SLOTS):
        passing(memory, track, then=1j)
    for _ in range(12 * SLOTS):
        jitter_m = 0.03 * (rng.normal(size=len(TIMES_S)) + 1j * rng.normal(size=len(TIMES_S)))
        memory.keyframe += 5
        add(memory, STRANGER, SPOT + jitter_m[None], jitter_m[:1])
    assert ends_m(memory, SLOTS).count(4j) >= SLOTS - STAYING_SLOTS - 1


def test_hidden_pieces_give_way_first_and_still_come_back():
    memory = Memory()
    for track in range(SLOTS):
        passing(memory, track, then=1j if track >= SLOTS - 2 else 1.0)
    newest = memory.keyframe - AFTER - np.array([0, 30])
    assert memory.hide(0, newest) and not memory.hide(0, newest)
    assert ends_m(memory, SLOTS) == [4] * (SLOTS - 2)
    passing(memory, SLOTS, then=-1j)
    assert memory.hide(0, newest[:0])
    assert ends_m(memory, SLOTS) == [-4j, 4j, 4j] + [4] * (SLOTS - 3)


@pytest.mark.parametrize("seed", range(3))
def test_the_cells_written_last_are_kept_and_found_in_any_order_of_rows(monkeypatch, seed):
    monkeypatch.setattr(cells, "MAX_CELLS", 13)
    rng, memory, shuffled, written = np.random.default_rng(seed), Memory(), Memory(), {}
    spots = np.add.outer(np.arange(-3, 3), 1j * np.arange(-3, 3)).ravel() * 10 + 1 + 1j
    for keyframe in range(1, 40):
        memory.keyframe = shuffled.keyframe = keyframe
        chosen = rng.choice(len(spots), 3).repeat(20)
        tracks = 60 * keyframe + np.arange(60)
        samples = (spots[chosen] + rng.permutation(60) / 60)[:, None] + TIMES_S
        for one, rows in ((memory, np.arange(60)), (shuffled, rng.permutation(60))):
            add(one, tracks[rows], samples[rows], np.ones(60, complex))
        written |= dict.fromkeys(chosen, keyframe)
        ages = keyframe - np.array([written.get(spot, -99) for spot in range(len(spots))])
        found = recalled(memory, spots, np.ones_like(spots), 0 * ages).found.any(axis=1)
        assert found.sum() == min(len(written), 13) and ages[found].max() <= ages[~found].min()
    np.testing.assert_array_equal(memory.pieces().traversals, shuffled.pieces().traversals)
