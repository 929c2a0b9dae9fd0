import time

import numpy as np
import pytest
from edge_pred_msgs.msg import Forecast

from tests import made_up, messages
from tests.messages import CAMERA, PEOPLE, TRACKERS, VISION, robot_pose, tracks
from tests.ros.harness import BEST_EFFORT, RELIABLE, paths_of

STANDING_M = (7.0, 1.0)


def turning(robot, kind=VISION, poses="tf"):
    """What publishes one pose of a robot that turns at 1 rad/s, and one detection 150 ms late."""
    robot.publish(poses.replace("odom", "tf") + "_static", messages.camera_tf())
    write = messages.robot_odometry if poses == "odom" else messages.robot_tf
    written = made_up.tracks if kind in made_up.FIELDS else tracks
    posed_s = time.time()

    def step():
        nonlocal posed_s
        now_s = time.time()
        # At an even rate even if this process stalls, since a gap would cut the robot's curve.
        while posed_s < now_s:
            robot.publish(poses, write(posed_s, robot_pose(posed_s % 1e4)))
            posed_s += 0.04
        seen = messages.in_camera(STANDING_M, robot_pose(now_s % 1e4 - 0.15))
        robot.publish("tracks", written(kind, now_s - 0.15, CAMERA, {1: seen}))

    return step


def is_ok(forecast):
    return forecast.status == Forecast.OK and forecast.ids


def assert_stands_still(forecast):
    assert forecast.header.frame_id == "odom" and forecast.ages_s[0] >= 0.149
    assert np.abs(paths_of(forecast)[:, 0] - STANDING_M).max() < 0.1


def test_each_trackers_type_is_found_from_its_topic_whatever_its_reliability(robot):
    robot.start(model="constant-velocity", keep_s=0.5)
    for number, kind in enumerate(TRACKERS):
        robot.advertise("tracks", kind, (RELIABLE, BEST_EFFORT)[number % 2])
        step = turning(robot, kind)
        assert_stands_still(robot.forecast(is_ok, step))
        assert f"tracks ({kind})" in robot.log
        robot.withdraw("tracks")
        robot.forecast(lambda one: "nothing is published" in one.reason and not one.ids)
    assert "dropped_bad_message" not in robot.diagnostics


def test_a_type_of_the_users_own_is_explained_and_the_suggested_fields_work(robot):
    first, step = robot.start(model="constant-velocity"), turning(robot, made_up.NESTED)
    refused = robot.forecast(lambda one: "Try fields:=" in one.reason, step)
    assert refused.status == Forecast.NO_INPUT and "object.label (string)" in refused.reason
    first.terminate()
    fields = refused.reason.partition("Try fields:=")[2].strip('"')
    robot.start(model="constant-velocity", fields=fields)
    forecast = robot.forecast(is_ok, step)
    assert_stands_still(forecast)
    assert forecast.ids == ["1"]


def test_odometry_serves_for_the_pose_and_bad_messages_end_nothing(robot):
    robot.start(tracker_topic="tracks")
    step = turning(robot, poses="odom")
    assert_stands_still(robot.forecast(is_ok, step))
    whole = messages.encoded(tracks(VISION, time.time(), CAMERA, {1: (1, 1, 1)}))
    for rubbish in (whole[:40], whole.replace(b"person", b"\xff\xfe\xfd\xfc\xfb\xfa")):
        robot.publish("tracks", rubbish)
    robot.publish("odom", whole[:40])
    robot.until(lambda: robot.diagnostics.get("dropped_bad_message") == "3", step)
    assert_stands_still(robot.forecast(is_ok, step))


def test_a_leftover_static_link_loses_and_a_second_publisher_is_named(robot):
    robot.start(model="constant-velocity")
    leftover = messages.robot_tf(0, (0j, 0))
    leftover.transforms += messages.camera_tf().transforms
    step = turning(robot)
    robot.publish("tf_static", leftover)
    robot.until(lambda: "also on /tf_static" in robot.diagnostics.get("message", ""), step)
    assert_stands_still(robot.forecast(is_ok, step))

    def with_a_rival():
        robot.publish("tf", messages.robot_tf(time.time(), (9j, 0)))
        step()

    lost = robot.forecast(lambda one: one.status == Forecast.NO_INPUT, with_a_rival)
    assert "'base_link' to 'odom' jumps back and forth" in lost.reason
    assert_stands_still(robot.forecast(is_ok, step))


def test_tf_in_the_trackers_namespace_is_found_from_outside_it(robot):
    robot.start("-r", f"~/forecast:={robot.namespace}/edge_pred/forecast", namespace=False)
    assert_stands_still(robot.forecast(is_ok, turning(robot)))


def test_tf_elsewhere_is_named_with_its_remap_which_works(robot):
    first, step = robot.start(model="constant-velocity"), turning(robot, poses="/j100/tf")
    lost = robot.forecast(lambda one: "no transform links" in one.reason, step)
    assert lost.status == Forecast.NO_INPUT and not lost.ids
    remap = robot.forecast(lambda one: "remap with " in one.reason, step).reason.partition("with ")[
        2
    ]
    first.terminate()
    robot.start(*remap.split(), model="constant-velocity")
    assert_stands_still(robot.forecast(is_ok, step))


def test_neither_the_demo_nor_another_source_stands_in_for_a_dead_tracker(robot):
    def publishing(*topics):
        return lambda: [
            robot.publish(t, tracks(VISION, time.time(), "odom", {t: (1, 1)})) for t in topics
        ]

    demo = "edge_pred_demo/tracks"
    robot.start(model="constant-velocity")
    robot.forecast(lambda one: "no topic has" in one.reason, publishing(demo))
    assert robot.forecast(is_ok, publishing(demo, "ours")).ids == ["ours"]
    robot.withdraw("ours")
    dead = robot.forecast(lambda one: "/theirs" in one.reason and not one.ids, publishing("theirs"))
    assert dead.status == Forecast.NO_INPUT


def test_several_trackers_are_listed_and_wrong_stamps_are_measured(robot):
    robot.advertise("legs", PEOPLE)
    robot.advertise("boxes", VISION)
    robot.start(model="constant-velocity")
    reason = robot.forecast(lambda one: "several" in one.reason).reason
    assert "/boxes" in reason and "/legs" in reason and "tracker_topic" in reason
    robot.withdraw("boxes")
    robot.until(
        lambda: "behind the node's clock" in robot.diagnostics.get("message", ""),
        lambda: robot.publish("legs", tracks(PEOPLE, time.time() - 1e8, "odom", {1: (1, 1)})),
    )
    assert float(robot.diagnostics["stamp_offset_s"]) == pytest.approx(-1e8, abs=2)
    assert robot.diagnostics["level"] == 2


@pytest.mark.parametrize(
    ("name", "value"), [("grid_max_cost", 100), ("keep_z", 1.0), ("tracker_topic", "a//b")]
)
def test_a_bad_parameter_stops_start_up_with_its_name(robot, name, value):
    assert robot.start(**{name: value}).wait(60) == 1
    assert name in robot.log and "Ready" not in robot.log
