from dataclasses import replace

import numpy as np
import pytest

from edge_pred import InputError, Predictor
from edge_pred import predictor as predictor_module
from edge_pred.core.transforms import Pose, as_points, as_xy, world_from_robot
from edge_pred.walls import walls as walls_module
from tests.maps import drawn, in_wall, saved

LINE = [-14j, 14j]
WALL, TIMES_S = drawn(LINE), np.linspace(0, 4, 801)


def loaded(occupancy=WALL, model="constant-velocity", **settings):
    return Predictor.load(model, map=occupancy, **settings)


def route(*corners, speed_m_s=1.3):
    at_s = np.append(0, np.cumsum(np.abs(np.diff(corners)) / speed_m_s))
    return np.interp(np.arange(0, at_s[-1], 0.1), at_s, np.array(corners, complex))


def played(predictor, points, from_s=0.0, noise_m=0.0, seed=0, pose=None):
    """(ticks,) or (ticks, people) points, NaN where unseen. Ids are new for each `from_s`."""
    points = np.reshape(points, (len(points), -1))
    points = points + as_points(np.random.default_rng(seed).normal(0, noise_m, (*points.shape, 2)))
    forecasts = []
    for tick, row in enumerate(points):
        seen = np.isfinite(row).nonzero()[0]
        ids = [f"{from_s}-{n}" for n in seen]
        forecasts.append(predictor.step(from_s + tick / 10, ids, as_xy(row[seen]), pose))
    return forecasts


def end(forecast):
    return as_points(forecast.paths)[0, 0, -1]


def is_open(predictor, y_m=0.0, at_s=100.0, pose=None):
    """To a newcomer who heads for x = 0 there."""
    return end(played(predictor, route(-3.5, -2) + 1j * y_m, at_s, pose=pose)[-1]).real > 2


def test_no_path_of_any_model_leaves_a_room_with_thin_diagonal_walls(predictor):
    room, rng = drawn([4, 4j, -4, -4j, 4], [1 + 0.5j, 1.1 + 0.5j]), np.random.default_rng(0)
    site = Pose(4e5, -7e5, 0.7)
    ends = np.exp(2j * np.pi * rng.random(12))
    ends *= (sums_m := rng.uniform(3, 3.85, 12)) / (np.abs(ends.real) + np.abs(ends.imag))
    # Those who end at a wall are slow enough to stop.
    starts = ends * np.where(sums_m < 3.3, 0.4, 0.78)
    points = np.linspace(starts, ends, 15) - 0j
    points[:, in_wall(room, np.linspace(starts, ends, 400)).any(axis=0)] = np.nan
    points[-4:, ::3] = np.nan
    predictor.place_site(site)
    left = []
    for occupancy in (None, room):
        predictor.reset()
        predictor.set_map(occupancy)
        forecasts = [played(predictor, world_from_robot(points, site))[-1], predictor.predict(1.9)]
        dense = np.concatenate([as_points(one.at(TIMES_S)) for one in forecasts])
        dense = (dense - complex(*site[:2])) * np.exp(-1j * site.yaw_rad)
        left.append((in_wall(room, dense) | (np.abs(dense.real) + np.abs(dense.imag) > 4.1)).sum())
    assert left[0] > 1000 and left[1] == 0


def test_a_map_changes_nothing_for_those_who_meet_no_wall(tmp_path):
    both = (loaded(one, "spu-bert") for one in (None, saved(tmp_path, WALL)))
    plain, mapped = (played(one, route(-4, -12))[-1] for one in both)
    for read in (
        lambda one: one.at([0, 1, 4]),
        lambda one: one.radius(),
        lambda one: one.probabilities,
    ):
        np.testing.assert_array_equal(read(plain), read(mapped))


@pytest.mark.parametrize("wall_deg", [0, 7, 30, 45, 100])
@pytest.mark.parametrize("approach_deg", [5, 15, 40])
@pytest.mark.parametrize("thickness_m", [0, 0.3])
def test_a_path_that_grazes_a_wall_goes_on_along_it(wall_deg, approach_deg, thickness_m):
    along, heading = np.exp(1j * np.radians([wall_deg, -approach_deg]))
    wall = drawn([-12 * along, 12 * along], thickness_m=thickness_m)
    forecast = played(loaded(wall), (0.25j + route(-2, 0) * heading) * along)[-1]
    reached = end(forecast) / along
    assert reached.real > 0.9 * 5 * heading.real and 0 < reached.imag < 0.9


def test_a_path_steps_round_a_post():
    assert end(played(loaded(drawn([-0.1j, 0.1j])), route(-4, -2))[-1]).real > 2.9


def test_the_radius_covers_the_first_who_walks_through_a_shut_door():
    plain, mapped = (loaded(one) for one in (None, WALL))
    points = route(-8, 8)
    forecasts = played(mapped, points, noise_m=0.01)
    for tick in range(10, len(points) - 40):
        assert abs(points[tick + 40] - end(forecasts[tick])) < forecasts[tick].radius()[0, -1]
        assert points[tick].real > -0.4 or end(forecasts[tick]).real < 0
    played(plain, points, noise_m=0.01)
    assert mapped.coverage == plain.coverage


@pytest.mark.parametrize("model", ["constant-velocity", "spu-bert"])
@pytest.mark.parametrize("approach_deg", [90, 80, 60])
def test_no_path_goes_backwards_from_a_wall(model, approach_deg):
    heading = np.exp(1j * np.radians(90 - approach_deg))
    points = route(-1.5 * heading, -0.02 * heading, speed_m_s=0.5)
    both = (played(loaded(one, model), points)[5:] for one in (None, WALL))
    for forecasts in zip(*both, strict=True):
        free, blocked = (np.diff(as_points(one.at(np.arange(21) / 5))) for one in forecasts)
        assert (blocked * free.conj()).real.min() > -1e-9
    assert end(forecasts[0]).real > 0.5 > 0 > end(forecasts[1]).real


APPROACHES = {
    "square and fast": (route(-3.03, -0.25), True),
    "still far": (route(-3, -0.5), False),
    "slow": (route(-2, -0.05, speed_m_s=0.6), False),
    "slanting": (route(-3 - 3j, -0.1 - 0.1j), False),
    "braking": (np.append(route(-3, -0.4), route(-0.4, -0.2, speed_m_s=0.5)), False),
    "a young ghost": (route(-1.1, -0.1), False),
    "after a leap": (np.append(route(-3.5, -1.5), route(-0.9, -0.1)), False),
}


@pytest.mark.parametrize("approach", APPROACHES)
def test_only_someone_who_can_neither_stop_nor_turn_is_forecast_through(approach):
    (points, passes), predictor = APPROACHES[approach], loaded()
    forecast = played(predictor, points)[-1]
    assert (end(forecast).real > 0) == passes
    assert not passes or forecast.risk([[points[-1].real + 1.3, 0]], [1.0])[0] > 0.5
    assert not is_open(predictor)


def test_coverage_is_that_of_the_paths_that_were_given():
    points = np.append(route(-5, -0.3), np.full(60, -0.3))
    plain, mapped = (loaded(one, adapt=False) for one in (None, WALL))
    for one in (plain, mapped):
        played(one, points)
    assert mapped.coverage[4.0] > plain.coverage[4.0] + 0.2


DOORS = {
    "thin": WALL,
    "thick": drawn(LINE, thickness_m=1.5),
    "mapped from both sides": drawn(LINE, np.add(LINE, 0.35)),
    "coarse": drawn(LINE, resolution_m=0.25),
}


@pytest.mark.parametrize("adapt", [True, False])
@pytest.mark.parametrize("door", DOORS)
def test_a_walker_in_a_shut_door_walks_on_and_opens_it(door, adapt):
    predictor, points = loaded(DOORS[door], adapt=adapt), route(-4, 4)
    for point, forecast in zip(points, played(predictor, points, noise_m=0.01), strict=True):
        assert point.real < 0.03 or end(forecast).real > point.real + 4
    opened = [is_open(predictor, y_m, 100 + 10 * n) for n, y_m in enumerate((0, 0.5, -0.5, 1.5))]
    assert opened == [adapt, adapt, adapt, False]
    predictor.reset()
    assert not is_open(predictor)


@pytest.mark.parametrize("beside_m", [0.3, -0.5, 0.6])
def test_the_next_walker_is_forecast_on_at_every_tick_beside_the_firsts_line(beside_m):
    predictor, points = loaded(), route(-3.07, 1) + 1j * beside_m
    played(predictor, route(-3, 3))
    for point, forecast in zip(points[5:], played(predictor, points, 10)[5:], strict=True):
        assert end(forecast).real > point.real + 5
        assert np.abs(np.diff(as_points(forecast.at(np.arange(21) / 5)))).max() < 0.4


WALKS = {
    "slow": route(-2, 2, speed_m_s=0.3),
    "running": route(-8, 8, speed_m_s=4),
    "slanting": route(-3 - 3j, 3 + 3j),
    "pausing": np.concatenate([route(-3, -0.3), np.full(80, -0.3), route(-0.3, 3)]),
    "hidden in the door": np.where(np.abs(route(-4, 4)) < 0.35, np.nan, route(-4, 4)),
    "turning beyond it": route(-3, 0.8, 0.8 + 3j),
    "turning into it from a corridor": route(-0.8 - 4j, -0.8, 1.3),
    "first seen just before it": route(-0.4, 4),
    "lost just beyond it": np.append(route(-3.7, 0.55), np.full(5, np.nan)),
}


@pytest.mark.parametrize("noise_m", [0, 0.05])
@pytest.mark.parametrize("walk", WALKS)
def test_people_pass_doors_in_many_ways(walk, noise_m):
    predictor = loaded()
    played(predictor, WALKS[walk], noise_m=noise_m)
    assert is_open(predictor)


@pytest.mark.parametrize(("adapt", "beyond_m"), [(True, 4), (True, 0.7), (False, 0.65)])
def test_someone_who_turns_back_is_forecast_through_again(adapt, beyond_m):
    points = np.append(route(-4, beyond_m), route(beyond_m, 0.15, speed_m_s=0.7))
    plain, mapped = (played(loaded(one, adapt=adapt), points)[-1] for one in (None, WALL))
    assert end(mapped) == end(plain) and end(plain).real < -2


def beside(x_m):
    return route(-4j, 4j) + x_m


def swapped(first, second):
    half = len(first) // 2
    return np.concatenate(
        [np.column_stack([first, second])[:half], np.column_stack([second, first])[half:]]
    )


FAULTS = {
    "a ghost": route(-0.7, 0.7),
    "an outlier": np.where(np.arange(60) % 20 == 10, 0.6, -0.6),
    "a flicker": np.where(np.arange(80) // 5 % 2, 0.6, -0.6),
    "a near swap": swapped(beside(-0.3), beside(0.3)),
    "a swap": swapped(beside(-0.6), beside(0.6)),
    "a swap of two who approach": swapped(route(-3, -0.6, -3), route(3, 0.6, 3)),
    "a swap of two who stand": swapped(np.full(60, -0.6), np.full(60, 0.6)),
    "walking along it": beside(-0.03),
    "leaning on it": np.concatenate([route(-3, 0), np.zeros(100), route(0, -3)]),
    "a long absence": np.where(np.abs(route(-4, 4)) < 1.2, np.nan, route(-4, 4)),
}


@pytest.mark.parametrize("repair_ids", [True, False])
@pytest.mark.parametrize("noise_m", [0, 0.1])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_trackers_faults_open_no_wall(fault, noise_m, repair_ids):
    predictor = loaded(repair_ids=repair_ids)
    played(predictor, FAULTS[fault], noise_m=noise_m)
    assert not predictor._site.walls.crossings and not is_open(predictor)


def test_ghosts_that_wander_beside_a_wall_do_not_open_it():
    """Five hours of them in all, with a deviation of 0.25 m that lasts for 2 s."""
    predictor, rng, kept = loaded(), np.random.default_rng(0), np.exp(-0.2)
    homes, offsets_m = np.linspace(-13j, 13j, 150) - 0.1, np.zeros((150, 2))
    for tick in range(300):
        offsets_m = kept * offsets_m + rng.normal(0, 0.25 * (1 - kept**2) ** 0.5, offsets_m.shape)
        predictor.observe(0.4 * tick, range(150), as_xy(homes) + offsets_m)
    assert not predictor._site.walls.crossings


def test_jitter_across_a_wall_does_not_open_it_for_that_walker_either():
    for forecast in played(loaded(model="spu-bert"), beside(-0.06), noise_m=0.05)[10:]:
        dense = as_points(forecast.at(TIMES_S))
        assert in_wall(WALL, dense[0, 0, 0]) or not in_wall(WALL, dense).any()


@pytest.mark.parametrize("by_pose", [True, False])
@pytest.mark.parametrize(
    ("since_s", "jumps_m", "stays_open"),
    [(5, [1.8], False), (70, [1.8], True), (70, [9], False), (5, [9, 0], True)],
)
def test_a_relocalisation_shuts_what_may_be_misplaced(by_pose, since_s, jumps_m, stays_open):
    predictor, pose = loaded(), (0, 0, 0)
    points = np.append(route(-3, 3), np.full(10 * since_s, 3))
    played(predictor, points, pose=pose)
    for tick, y_m in enumerate(jumps_m, len(points)):
        if by_pose:
            predictor.observe(tick / 10, [], np.empty((0, 2)), (0, y_m, 0))
        else:
            predictor.place_site(Pose(0, y_m, 0))
    door_m, pose = (-y_m, (0, y_m, 0)) if by_pose else (y_m, pose)
    assert is_open(predictor, door_m, pose=pose) == stays_open


def test_what_misplaced_tracks_crossed_in_a_long_excursion_is_shut_again():
    predictor, right, wrong = loaded(), (0, 0, 0), (0, 5, 0)
    played(predictor, route(-3, 3)[:46], pose=right)
    played(predictor, np.append(route(-3, 3)[:46], np.full(700, 3)), 4.6, pose=wrong)
    assert {round(point.imag) for point in predictor._site.walls.crossings} == {5}
    predictor.observe(79.2, [], np.empty((0, 2)), right)
    assert [is_open(predictor, y_m, 100 + y_m, right) for y_m in (0, 5)] == [True, False]


def test_a_slight_turn_of_a_far_site_shuts_no_door_without_a_robot():
    predictor, far = loaded(None), 200j
    predictor.set_map(replace(WALL, origin=WALL.origin._replace(y_m=WALL.origin.y_m + far.imag)))
    played(predictor, route(-3, 3) + far)
    shift = far * (1 - np.exp(0.008j))
    predictor.place_site(Pose(shift.real, shift.imag, 0.008))
    assert abs(shift) > 1.5 and is_open(predictor, far.imag) and not is_open(predictor, 205, 110)


def test_a_drifting_site_sweeps_no_wall_over_someone_who_stands():
    predictor = loaded()
    for tick in range(60):
        predictor.place_site(Pose(0.05 * tick, 0, 0))
        predictor.step(tick / 10, [1], [[1.5, 0]])
    assert not predictor._site.walls.crossings


def test_someone_in_an_occupied_cell_is_forecast_as_without_the_map():
    points = route(-3j, 0) + 0.02
    plain, mapped = (played(loaded(one, "spu-bert"), points)[-1] for one in (None, WALL))
    np.testing.assert_array_equal(plain.paths, mapped.paths)
    np.testing.assert_array_equal(plain.radius(), mapped.radius())


def test_walls_and_their_openings_follow_the_site():
    predictor = loaded()
    predictor.place_site(None)
    played(predictor, route(-3, 3))
    assert is_open(predictor, 5, 10)
    predictor.place_site(Pose(0, 0, 0))
    assert not is_open(predictor, 0, 20)
    played(predictor, route(-3, 3), 30)
    for y_m in np.linspace(0, 3, 10):
        predictor.place_site(Pose(0, y_m, 0))
    assert [is_open(predictor, 0, 40), is_open(predictor, 3, 50)] == [False, True]
    with pytest.raises(InputError, match="three finite numbers"):
        predictor.place_site(Pose(np.nan, 0, 0))


def test_crossings_survive_a_new_map_even_while_it_is_prepared(monkeypatch):
    predictor = loaded()
    played(predictor, route(-3, 3))

    def slowly(*arguments):
        played(predictor, route(-3, 3) + 5j, 10)
        return walls_module.prepare(*arguments)

    monkeypatch.setattr(predictor_module, "prepare", slowly)
    predictor.set_map(drawn(np.add(LINE, 0.1), resolution_m=0.1))
    assert [is_open(predictor, y_m, 100 + 10 * y_m) for y_m in (0, 2.5, 5)] == [True, False, True]
    predictor.set_map(None)
    assert is_open(predictor, 2.5, 200)


@pytest.mark.parametrize("have_settled", [True, False])
def test_the_oldest_crossings_make_room_but_only_for_settled_ones(monkeypatch, have_settled):
    predictor = loaded()
    monkeypatch.setattr(walls_module, "MAX_CROSSINGS", 2)
    if have_settled:
        monkeypatch.setattr(walls_module, "OPEN_KEYFRAMES", 10)
    for n in range(4):
        played(predictor, route(-3, 3) + 3j * n, 10 * n)
    assert [not is_open(predictor, 0), is_open(predictor, 9, 110)] == [have_settled] * 2


def test_the_tracks_of_a_memory_file_are_crossings(tmp_path):
    learner = Predictor.load("site-memory")
    played(learner, route(-6, 6))
    played(learner, FAULTS["a ghost"] + 4j, 20)
    learner.save_memory(tmp_path / "site.memory")
    predictor = loaded(model="site-memory", memory=tmp_path / "site.memory", adapt=False)
    predictor.reset()
    assert [is_open(predictor, 0), is_open(predictor, 4, 110)] == [True, False]


@pytest.mark.parametrize(
    ("apart_m", "ticks", "warnings"), [(500, 3, 1), (60, 120, 1), (20, 120, 0)]
)
def test_a_far_map_is_warned_of_once_however_often_it_comes(caplog, apart_m, ticks, warnings):
    predictor, small = loaded(None), drawn(LINE, resolution_m=0.5)
    for tick in range(ticks):
        predictor.set_map(replace(small))
        predictor.step(tick, [1], [[apart_m, 0]])
    assert caplog.text.count("The map is far from every track") == warnings


def test_nobody_and_a_crowd_larger_than_a_batch():
    predictor = loaded()
    assert predictor.predict().radius().shape == (0, 20)
    points = route(-3, -2)[:, None] + 1j * np.linspace(-13, 13, 300)
    assert (played(predictor, points)[-1].paths[..., 0] < 0).all()
    with pytest.raises(InputError, match="not ndarray"):
        predictor.set_map(WALL.occupied)
