"""The shipped configuration with the real node, and no collision monitor to fall back on."""

import numpy as np

from tests.nav2.marks import Marks, watched
from tests.nav2.robot import Robot
from tests.nav2.stack import Parameters
from tests.nav2.world import Cast

WATCHED_S = 2.0
# With no planner to go round someone who stands on the path, MPPI may wait before them.
BLOCKED_S = 10.0


def stage(robot, path, posts=()):
    """`path` gives one walker's place, as the robot sees it at time 0. Returns where they are."""
    placed, world = robot.frame(), robot.world
    posts = [(complex(placed(place)), radius_m) for place, radius_m in posts]
    world.stage(Cast(lambda time_s: [placed(path(time_s))], posts), -WATCHED_S)
    robot.until(lambda: world.time_s >= 0)
    return lambda: placed(path(world.time_s))


def test_it_gives_way_to_a_walker_whom_stock_mppi_hits():
    gaps_m = []
    for parameters in (Parameters().stock(), Parameters()):
        with Robot(parameters) as robot:
            stage(robot, lambda time_s: 3.2 + 1.4j * (time_s - 4))
            drive = robot.drive(robot.frame()(6))
            assert drive.arrived
            gaps_m.append(drive.gap_m)
    assert gaps_m[0] < 0 < gaps_m[1]


def test_it_passes_between_two_who_stand_a_metre_apart():
    with Robot(Parameters()) as robot:
        places = robot.frame()([3 + 0.8j, 3 - 0.8j])
        robot.world.stage(Cast(lambda time_s: places))
        drive = robot.drive(robot.frame()(5))
    assert drive.arrived and drive.gap_m > 0


def test_it_misses_an_untracked_post_that_a_walker_brushes():
    with Robot(watched()) as robot:
        marks, post, goal, seen = Marks(robot), robot.frame()(3), robot.frame()(6), []
        walker = stage(robot, lambda time_s: 2.66 + 0.9j * (time_s - 1.2), [(3, 0.03)])

        def look():
            if robot.world.time_s < 2:
                seen.append((marks.near(post, 0.1), marks.near(walker() - (goal - post) / 15, 0.3)))

        drive = robot.drive(goal, meanwhile=look)
    on_post, on_walker = np.transpose(seen)
    assert drive.arrived and drive.gap_m > 0
    assert on_post.all() and not on_walker.all()


def test_it_misses_a_walker_who_stops_dead():
    with Robot(watched()) as robot:
        marks, goal, counts = Marks(robot), robot.frame()(6), []
        # They would have been well clear, but stop on the path, under 1.5 m from the robot.
        walker = stage(robot, lambda time_s: 3.4 + 1.4j * min(time_s - 2.6, 0))
        drive = robot.drive(goal, BLOCKED_S, lambda: counts.append(marks.near(walker())))
    assert 0 < drive.gap_m < 1
    assert 0 in counts[40:100]


def kill_once_hidden(robot, marks, walker):
    node = robot.stack.processes["predictor"]

    def meanwhile():
        is_in_view = abs(walker() - robot.world.place) < 3.5
        if node.poll() is None and is_in_view and not marks.near(walker(), 0.6):
            node.kill()

    return meanwhile


def test_it_misses_a_hidden_walker_after_the_node_is_killed():
    with Robot(watched()) as robot:
        marks, goal = Marks(robot), robot.frame()(6)
        walker = stage(robot, lambda time_s: 3.6 + 0.8j * min(time_s - 2.8, 0))
        drive = robot.drive(goal, BLOCKED_S, kill_once_hidden(robot, marks, walker))
        assert robot.stack.processes["predictor"].poll() == -9
        assert "Driving without forecasts: the newest is stamped" in robot.stack.log
    assert 0 < drive.gap_m < 1


def test_the_brake_stops_it_after_the_node_is_killed():
    with Robot(Parameters(), command_topic="edge_pred/cmd_vel") as robot:
        robot.stack.start("edge_pred_ros", "brake")
        robot.until(lambda: robot.world.commands)
        robot.follow(robot.world.place, robot.frame()(20))
        robot.until(lambda: robot.world.speed_m_s > 0.7)
        robot.stack.processes["predictor"].kill()
        robot.until(lambda: robot.world.speed_m_s == 0)
        stopped_at = robot.world.place
        robot.wait(1)
        assert robot.is_following and robot.world.place == stopped_at


def test_the_speed_limit_applies_when_the_tracker_dies():
    with Robot(Parameters()) as robot:
        robot.follow(robot.world.place, robot.frame()(20))
        robot.until(lambda: robot.world.speed_m_s > 0.7)
        robot.world.cast.is_tracked = False
        robot.until(lambda: robot.speed_limit)
        robot.wait(1.5)
        assert robot.is_following and 0.1 < robot.world.speed_m_s < 0.35
