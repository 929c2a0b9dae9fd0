"""Drives at someone whom only the made-up forecasts report, so only the critic can avoid them."""

import itertools
import time

import numpy as np
import pytest
from builtin_interfaces.msg import Time

from tests.nav2.forecasts import TIMES_S, Forecasts
from tests.nav2.robot import Robot
from tests.nav2.stack import Parameters
from tests.nav2.world import Cast, transform

MALFORMED = [
    {"paths": []},
    {"paths": [np.nan] * 2 * len(TIMES_S)},
    {"positions": [np.inf, 0.0]},
    {"spreads_m": [-0.6] * len(TIMES_S)},
    {"probabilities": [1e30]},
    {"modes": 0},
    {"modes": 2**32 - 1},
    {"ids": ["1"] * 5000},
    {"times_s": []},
    {"times_s": TIMES_S[::-1].tolist()},
    {"status": 200},
    {"frame": ""},
    {"frame": "/odom"},
    {"stamp": Time(sec=-(2**31), nanosec=2**32 - 1)},
    {"stamp": Time(sec=2**31 - 1)},
]


@pytest.fixture(scope="module")
def robot():
    with Robot(Parameters(), predictor=False) as robot:
        robot.forecasts = Forecasts(robot)
        yield robot


def drive_at(robot, send, place=3.2 - 5.6j, velocity=1.4j):
    """`send` is given the walker's place and velocity. By default they cross as the robot comes."""
    placed, world, steps = robot.frame(), robot.world, itertools.count()
    world.stage(Cast(lambda time_s: [placed(place + velocity * time_s)], is_scanned=False))

    def meanwhile():
        if next(steps) % 4 == 0:
            send(world.cast.places(world.time_s)[0], placed(velocity) - placed(0))

    drive = robot.drive(placed(5.5), meanwhile=meanwhile)
    assert drive.arrived, robot.stack.log
    return drive


def is_as_stock(drive):
    """Straight through the walker, and with hardly a control cycle lost."""
    return drive.gap_m < 0 and drive.detour_m < 0.15 and drive.commands > 15 * drive.time_s


def test_it_allows_for_the_forecasts_age_and_frame(robot):
    shift, turn = 3 - 20j, np.exp(2j)

    def send(place, velocity):
        robot.world.tf.publish(transform(time.time(), "odom", "site", shift, 2.0))
        robot.forecasts.send((place - shift) / turn, velocity / turn, age_s=0.3, frame="site")

    assert drive_at(robot, send).gap_m > 0


def test_it_leaves_the_path_for_someone_who_walks_along_it(robot):
    drive = drive_at(robot, robot.forecasts.send, 8 + 0.1j, -1.0)
    assert drive.gap_m > 0 and drive.detour_m > 0.4


def test_it_keeps_to_the_path_for_someone_who_will_be_gone(robot):
    drive = drive_at(robot, robot.forecasts.send, 3.2 - 2j)
    assert drive.gap_m > 0 and drive.detour_m < 0.15


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"age_s": 0.7}, " s ago"),
        # As after the clock goes back.
        ({"age_s": -60.0}, " s in the future"),
        ({"frame": "nowhere"}, "no transform from 'nowhere' to 'odom'"),
        ({"probabilities": []}, "probabilities has 0 values, not 1"),
    ],
)
def test_with_a_forecast_of_no_use_it_drives_as_stock_and_says_why(robot, changes, cause):
    logged = len(robot.stack.log)
    assert is_as_stock(drive_at(robot, lambda *walker: robot.forecasts.send(*walker, **changes)))
    assert cause in robot.stack.log[logged:]


def test_malformed_messages_neither_crash_nor_stall_it(robot):
    changes = itertools.cycle(MALFORMED)
    assert is_as_stock(drive_at(robot, lambda *one: robot.forecasts.send(*one, **next(changes))))


def speed_at_a_door(robot, **changes):
    """The least within 2 m before where someone untracked may be."""
    placed, world, steps, speeds_m_s = robot.frame(), robot.world, itertools.count(), []
    world.stage(Cast())

    def meanwhile():
        if next(steps) % 4 == 0:
            robot.forecasts.send(placed(-50))
            robot.forecasts.send_unseen(placed(4.5), 0.15, **changes)
        if abs(world.place - placed(3)) < 0.7:
            speeds_m_s.append(world.speed_m_s)

    assert robot.drive(placed(7), meanwhile=meanwhile).arrived
    return min(speeds_m_s)


def test_it_slows_down_before_a_place_where_someone_untracked_may_be(robot):
    assert speed_at_a_door(robot) < 0.8


@pytest.mark.parametrize(
    ("changes", "cause"), [({"age_s": 0.7}, "the newest"), ({"columns": 41}, "the grid is malf")]
)
def test_with_an_unseen_grid_of_no_use_it_keeps_its_speed_and_says_why(robot, changes, cause):
    logged = len(robot.stack.log)
    assert speed_at_a_door(robot, **changes) > 0.8
    assert f"Driving without unseen risk: {cause}" in robot.stack.log[logged:]


def test_it_scores_again_after_nav2_is_reset(robot):
    for change in ("deactivate", "cleanup", "configure", "activate"):
        robot.forecasts.send(0j)
        assert robot.change_state(change), robot.stack.log
    robot.wait(2)
    assert drive_at(robot, robot.forecasts.send).gap_m > 0
