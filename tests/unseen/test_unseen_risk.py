import math

import numpy as np
import pytest

from edge_pred import InputError, OccupancyMap, Predictor, View
from edge_pred.core.transforms import Pose, as_xy, composed, robot_from_world
from edge_pred.memory.traffic import WATCHED_S

TIMES_S = np.arange(1, 21) * 0.2
CAMERA = View(10.0, math.radians(110))
BUSY, QUIET, ROBOT = 3 + 1j, 3 - 1j, Pose(0.0, 0.0, 0.0)


def corridor(has_doors=True):
    """3 m wide along x. It has a door of 1.2 m on each side at x = 3, with open floor behind."""
    y, x = np.mgrid[-6:6:0.05, -20:20:0.05] + 0.025
    occupied = (abs(abs(y) - 1.6) < 0.1) & ~(has_doors & (abs(x - 3) < 0.6))
    return OccupancyMap("map", 0.05, Pose(-20.0, -6.0, 0.0), occupied)


def load(**more):
    return Predictor.load(backend="onnxruntime", threads=1, **more)


def play(predictor, from_s, to_s, people=lambda _: {}, robot=ROBOT):
    for stamp_s in np.arange(round(from_s * 10), round(to_s * 10)) / 10:
        found = people(stamp_s)
        points = np.array([*found.values()], complex)
        xy = as_xy(robot_from_world(points, robot) if robot else points)
        predictor.observe(stamp_s, [*found], xy, robot)
    return predictor.predict()


def at(forecast, point, time_s=1.0, **more):
    return forecast.unseen_risk([[point.real, point.imag]], [time_s], **more).item()


def out_of_the_busy_door(stamp_s):
    """Every 5 s someone steps out, and walks away down that side of the corridor."""
    gone_m = stamp_s % 5 * 1.3
    return {int(stamp_s // 5): 3 + (1.9 - gone_m) * 1j if gone_m < 1 else 2 + gone_m + 0.9j}


@pytest.fixture(scope="module")
def taught():
    predictor = load(map=corridor(), view=CAMERA)
    play(predictor, 0, 120, out_of_the_busy_door)
    return predictor, play(predictor, 120, 132)


def test_it_is_nothing_on_an_open_floor_in_full_view():
    forecast = play(load(), 0, 3, lambda stamp_s: {1: 2 + stamp_s * 1j, 2: -1.5 + 0j})
    plans = np.random.default_rng(0).uniform(-25, 25, (30, 20, 2))
    assert forecast.unseen_risk(plans, TIMES_S).max() < 0.005
    assert not load().predict().unseen_risk(plans, TIMES_S).any()


def test_a_first_pass_is_wary_of_doors_and_not_of_what_is_behind_a_wall():
    with_doors, without = (play(load(map=corridor(one)), 0, 2) for one in (True, False))
    assert at(with_doors, BUSY) == pytest.approx(at(with_doors, QUIET), rel=0.05)
    assert at(with_doors, BUSY) > 0.002 and at(without, BUSY, 4.0) < 1e-4
    assert at(with_doors, BUSY, 0.2) < at(with_doors, BUSY, 2.0)
    assert at(with_doors, BUSY, robot_radius_m=0.8) > 2 * at(with_doors, BUSY)


@pytest.mark.parametrize("yaw_rad", [0.0, 2.0, -2.9])
def test_the_view_turns_with_the_robot_and_on_it(yaw_rad):
    robot = Pose(500.0, -300.0, yaw_rad)
    forecast = play(load(view=View(6.0, 2.0, 1.0)), 0, 2, robot=robot)
    eye, ahead = complex(*robot[:2]), np.exp(1j * (yaw_rad + 1))
    seen, behind, beyond = (at(forecast, eye + ahead * one, 0.0) for one in (3.5, -3, 8))
    assert seen < 0.001 and min(behind, beyond) > 0.01


def test_it_learns_which_door_is_busy_and_never_rules_out_the_other(taught):
    _, forecast = taught
    assert at(forecast, BUSY) > 0.05 and at(forecast, BUSY) > 10 * at(forecast, QUIET)
    assert at(forecast, QUIET) > 1e-4


def test_what_it_learned_lasts_in_the_file_wherever_the_site_then_lies(taught, tmp_path):
    predictor, before = taught
    predictor.save_memory(tmp_path / "m")
    site, later = Pose(40.0, -7.0, 2.2), load(map=corridor(), view=CAMERA, memory=tmp_path / "m")
    later.place_site(site)
    forecast = play(later, 0, 2, robot=site)
    for door in (BUSY, QUIET):
        moved = complex(*composed(site, Pose(door.real, door.imag, 0))[:2])
        assert at(forecast, moved) == pytest.approx(at(before, door), rel=0.1)


@pytest.mark.parametrize(
    "more",
    [{"map": corridor(has_doors=False)}, {}, {"robot": None}],
    ids=["shut", "no map", "no pose"],
)
def test_it_learns_a_door_that_no_map_shows(more):
    robot = more.get("robot", ROBOT)
    predictor = load(map=more.get("map"))
    play(predictor, 0, 60, out_of_the_busy_door, robot)
    forecast = play(predictor, 60, 70, robot=robot)
    assert at(forecast, BUSY) > 0.03 and at(forecast, QUIET) < 0.003


def test_what_a_wrong_pose_taught_is_forgotten():
    predictor = load(map=corridor(), view=CAMERA)
    play(predictor, 0, 40, out_of_the_busy_door)
    taught = at(play(predictor, 40, 50), BUSY)
    predictor.relocalised()
    assert at(predictor.predict(), BUSY) < 0.3 * taught


@pytest.mark.parametrize("model", ["site-memory-open", "constant-velocity"])
def test_someone_who_stands_is_still_there_after_the_robot_turns_away(model):
    predictor, standing = Predictor.load(model, view=CAMERA), 1.0 + 0j
    play(predictor, 0, 2, lambda _: {7: standing})
    for tick in range(5):
        play(predictor, 2 + tick / 10, 2.1 + tick / 10, robot=Pose(0, 0, 0.5 * (tick + 1)))
    still_tracked = predictor.predict()
    assert still_tracked.ids == [7] and at(still_tracked, standing) < 0.05
    forecast = play(predictor, 2.5, 4, robot=Pose(0, 0, 2.5))
    assert not forecast.ids and at(forecast, standing, 0.5) > 0.7
    assert at(forecast, standing + 1.5, 0.5) < 0.05
    # The robot looks again, and finds nobody.
    assert at(play(predictor, 5, 12), standing) < 0.03


def test_a_walker_who_leaves_the_view_walks_on_but_not_through_a_wall():
    predictor = load(map=corridor(has_doors=False), view=View(10.0, 0.6))
    play(predictor, 0, 1.5, lambda stamp_s: {1: 3 - 0.9j + stamp_s * 1.2j})
    forecast = play(predictor, 1.5, 2.8)
    assert at(forecast, 3 + 1.1j, 0.4) > 0.3 and at(forecast, 3 + 3j, 0.4) < 0.05


def test_someone_who_is_back_under_a_new_id_is_not_counted_twice():
    predictor = load(view=CAMERA, repair_ids=False)
    forecast = play(predictor, 0, 3.3, lambda stamp_s: {int(stamp_s >= 2): 3 + 0j})
    assert forecast.ids == [1] and at(forecast, 3 + 0j, 0.0) < 0.02


def test_no_plan_depends_on_another_nor_on_later_ticks():
    predictor = load(map=corridor(), view=CAMERA)
    rng = np.random.default_rng(1)
    plans, times_s = rng.uniform(-18, 18, (2, 9, 6, 2)), rng.uniform(0, 4, 6)
    asked, kept = play(predictor, 0, 12, out_of_the_busy_door), predictor.predict()
    chances = asked.unseen_risk(plans, times_s)
    assert chances.shape == (2, 9, 6) and 0 <= chances.min() < chances.max() <= 1
    play(predictor, 12, 20, out_of_the_busy_door)
    assert np.array_equal([kept.unseen_risk(one, times_s) for one in plans[1]], chances[1])


def test_the_grid_holds_the_same_chances(taught):
    _, forecast = taught
    risk, origin, cell_m, step_s = forecast.unseen_grid(0.4)
    for step, row, column in np.random.default_rng(2).integers((0, 10, 10), (21, 30, 30), (20, 3)):
        x_m, y_m, _ = composed(origin, Pose(column * cell_m, row * cell_m, 0))
        found = at(forecast, complex(x_m, y_m), step * step_s, robot_radius_m=0.4)
        assert found == pytest.approx(risk[step, row, column], abs=1e-6)


@pytest.fixture
def left_alone():
    """Someone stands at 2 m and another walks, and then neither is seen."""
    predictor = Predictor.load("constant-velocity", view=View(1.0))
    play(predictor, 0, 2, lambda stamp_s: {1: 2 + 0j, 2: 3 + stamp_s * 1j})
    assert at(play(predictor, 2, 4), 2 + 0j) > 0.5
    return predictor


def test_a_restarted_clock_leaves_nobody_behind(left_alone):
    left_alone.restart_clock()
    assert at(left_alone.predict(), 2 + 0j) == 0
    assert at(play(left_alone, 0, 1), 2 + 0j) < 0.05


def test_a_forecast_on_another_clock_holds_only_the_traffic(left_alone):
    assert at(left_alone.predict(5.0), 2 + 0j) > 0.5
    assert 0.01 < at(left_alone.predict(1.8e9), 2 + 0j) < 0.05


def test_what_was_seen_before_a_long_silence_is_hidden_again():
    fresh, resumed = (Predictor.load("constant-velocity", view=CAMERA) for _ in range(2))
    play(resumed, 0, 2)
    away = Pose(0.0, 0.0, 3.0)
    first, second = (at(play(one, 60, 60.1, robot=away), 3 + 0j, 0.0) for one in (fresh, resumed))
    assert second == first > 0.01


def test_someone_last_seen_on_a_mapped_wall_is_still_there():
    predictor = Predictor.load("constant-velocity", map=corridor(False), view=View(1.0))
    play(predictor, 0, 2, lambda _: {1: 2 + 1.55j})
    assert at(play(predictor, 2, 4), 2 + 1.2j) > 0.5


def test_nothing_counts_as_watched_from_a_pose_that_has_stopped_coming():
    predictor = load(view=CAMERA)
    play(predictor, 0, 6, out_of_the_busy_door)
    watched_s = []
    for from_s, robot in [(6, None), (8, None), (10, ROBOT)]:
        play(predictor, from_s, from_s + 2, robot=robot)
        watched_s.append(
            sum(one[WATCHED_S].sum() for one in predictor.remembered().traffic.values())
        )
    assert 0 < watched_s[0] == watched_s[1] < watched_s[2]


def test_in_a_crowd_only_those_who_are_not_back_are_counted():
    predictor = Predictor.load("constant-velocity", repair_ids=False)
    places = (6.0 * (np.arange(10) + 1j * np.arange(10)[:, None])).ravel()
    is_back = np.random.default_rng(3).random(100) < 0.5
    play(predictor, 0, 1, lambda _: dict(enumerate(places)), None)
    forecast = play(predictor, 1, 2.3, lambda _: dict(enumerate(places[is_back], 100)), None)
    assert np.array_equal(forecast.unseen_risk(as_xy(places)[:, None], [0.0])[:, 0] < 0.3, is_back)


def test_bad_input_is_refused_by_its_cause(taught):
    _, forecast = taught
    for name, value in [("range_m", -1), ("fov_rad", 110), ("fov_rad", 0), ("yaw_rad", math.inf)]:
        with pytest.raises(InputError, match=name):
            View(**{name: value})
    with pytest.raises(InputError, match="view must be a View"):
        load(view=(10, 2, 0))
    with pytest.raises(InputError, match="plans must have shape"):
        forecast.unseen_risk(np.zeros((3, 2)), TIMES_S)
    with pytest.raises(InputError, match="limit for unseen_risk"):
        forecast.unseen_risk(np.random.default_rng(0).uniform(0, 1e5, (99, 20, 2)), TIMES_S)
    assert forecast.unseen_risk(np.zeros((0, 20, 2)), TIMES_S).shape == (0, 20)


def test_nan_in_a_view_is_unknown():
    assert View(math.nan, math.nan, math.nan) == View()
