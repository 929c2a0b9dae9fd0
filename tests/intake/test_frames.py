import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from edge_pred.ros.intake import frames as module
from edge_pred.ros.intake.frames import Frames
from edge_pred.ros.intake.links import NoTransformError
from edge_pred.ros.intake.rigid import applied, from_above
from tests.messages import (
    CAMERA,
    camera_tf,
    in_camera,
    robot_odometry,
    robot_pose,
    robot_tf,
    tf,
    turned,
)


def moving(*samples):
    frames = Frames()
    for stamp_s, x_m, yaw_rad in samples:
        frames.add_tf(robot_tf(stamp_s, (complex(x_m), yaw_rad)), static=False)
    return frames


@pytest.mark.parametrize("source", ["tf", "odometry"])
def test_a_turning_cameras_point_is_placed_between_samples(source):
    frames = Frames()
    frames.add_tf(camera_tf(), static=True)
    for time_s in np.random.default_rng(0).permutation(40) * 0.02:
        if source == "tf":
            frames.add_tf(robot_tf(time_s, robot_pose(time_s)), static=False)
        else:
            frames.add_odometry(robot_odometry(time_s, robot_pose(time_s)), "base_link")
    for time_s in (0.013, 0.4, 0.777):
        seen = in_camera((9, -4), robot_pose(time_s))
        placed = applied(frames.transform("odom", CAMERA, time_s), seen)
        np.testing.assert_allclose(placed, [9, -4, 0.9], atol=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_any_route_through_a_tree_agrees_with_any_other(seed):
    rng, frames = np.random.default_rng(seed), Frames()
    for child in range(1, 8):
        parent = f"/f{rng.integers(child)}"
        for stamp_s in (0.0, 0.5):
            xyzw = rng.normal(size=4)
            link = tf(stamp_s, parent, f"f{child}", rng.normal(size=3), xyzw / math.hypot(*xyzw))
            frames.add_tf(link, static=child % 2 == 0)
    for a, b, c in (map("f{}".format, row) for row in rng.integers(8, size=(20, 3))):
        direct, point = frames.transform(a, c, 0.2), rng.normal(size=3)
        through = applied(frames.transform(a, b, 0.2), applied(frames.transform(b, c, 0.2), point))
        np.testing.assert_allclose(applied(direct, point), through, atol=1e-9)
        turned = Rotation.from_quat(direct[3:]).apply(point)
        np.testing.assert_allclose(turned + direct[:3], through, atol=1e-9)
        origin, *axes = from_above(direct)
        assert origin + point @ axes == pytest.approx(complex(*through[:2]))


def test_a_route_follows_the_tree_as_it_changes():
    frames = Frames()
    frames.add_odometry(robot_odometry(0, (7 + 0j, 0)), "base_link")
    frames.add_tf(tf(0, "odom", "lift", (0, 5)), static=True)
    for parent, static, expected_m in [
        (None, False, (7, 0)),
        ("odom", False, (1, 0)),
        ("lift", False, (1, 5)),
        ("odom", True, (1, 5)),  # the live link wins
    ]:
        if parent:
            frames.add_tf(tf(0, parent, "base_link", (1, 0)), static)
        assert frames.pose("odom", "base_link", None)[:2] == expected_m
    frames.forget_tf()
    assert frames.pose("odom", "base_link", None)[:2] == (7, 0)
    frames.forget_moving()
    with pytest.raises(NoTransformError):
        frames.pose("odom", "base_link", None)


def test_yaw_takes_the_short_way_through_180_degrees():
    pose = moving((0, 0, 3.0), (0.2, 1, -3.0)).pose("odom", "base_link", 0.05)
    assert pose == pytest.approx((0.25, 0, 3.0 + (math.tau - 6) / 4))


@pytest.mark.parametrize(
    ("source", "stamp_s", "cause"),
    [
        ("base_link", 3.05, "ends 0.05 s before"),
        ("base_link", 0.9, "starts 0.1 s after"),
        ("base_link", 2.0, "gap of 1.9 s"),
        ("lidar", 1.0, "no transform links 'lidar' to 'odom': the TF trees start at odom"),
    ],
)
def test_nothing_is_extrapolated_or_assumed(source, stamp_s, cause):
    with pytest.raises(NoTransformError, match=cause):
        moving((1, 0, 0), (1.1, 0, 0), (3, 2, 0)).transform("odom", source, stamp_s)


def test_a_slow_link_that_hardly_moves_is_interpolated():
    assert moving((0, 1, 0), (20, 1.02, 0)).pose("odom", "base_link", 10).x_m == pytest.approx(1.01)


def test_tf_wins_over_odometry_that_disagrees():
    frames = moving((1, 5, 0))
    for stamp_s in (1, 1.1):
        frames.add_odometry(robot_odometry(stamp_s, (7 + 0j, 0)), "base_link")
    assert frames.pose("odom", "base_link", 1).x_m == 5
    with pytest.raises(NoTransformError):
        frames.pose("odom", "base_link", 1.1)


def test_one_stamp_from_the_far_future_does_not_block_a_link():
    frames = moving((1, 0, 0), (2e9, 50, 0), (1.1, 1, 0), (1.2, 2, 0))
    assert frames.pose("odom", "base_link", 1.15).x_m == pytest.approx(1.5)
    assert frames.pose("odom", "base_link", None).x_m == 2


def test_unusable_transforms_are_counted_and_loops_are_named():
    frames = Frames()
    bad = [((math.nan, 0), turned(0)), ((0, 0), (0, 0, 0, 0)), ((0, 0), (math.nan, 0, 0, 1))]
    assert [frames.add_tf(tf(0, "a", "b", *one), static=True) for one in bad] == [1, 1, 1]
    assert not frames.names()
    for parent, child in ("ab", "ba"):
        frames.add_tf(tf(0, parent, child, (1, 0)), static=True)
    with pytest.raises(NoTransformError, match="loop"):
        frames.transform("odom", "a", 0)


def test_a_frame_for_each_new_id_neither_grows_memory_nor_evicts_the_robot(monkeypatch):
    monkeypatch.setattr(module, "MAX_MOVING_FRAMES", 20)
    frames = Frames()
    for number in range(300):
        frames.add_tf(robot_tf(number / 10, (0j, 0)), static=False)
        frames.add_tf(tf(number / 10, "odom", f"person_{number}", (1, 1)), static=False)
    assert len(frames.names()) == 21 and frames.pose("odom", "base_link", 25.0) == (0, 0, 0)
    with pytest.raises(NoTransformError, match="starts"):
        frames.pose("odom", "base_link", 15.0)
