import math
import threading
from unittest.mock import patch

import numpy as np
import pytest

from edge_pred.core.transforms import Pose
from edge_pred.offline.data.bag_layouts import known_types
from edge_pred.ros.serving.grid_message import GRID_TYPE, map_from_message
from edge_pred.ros.serving.parameters import Parameters
from edge_pred.ros.serving.result import Status
from tests.messages import encoded, grid, make
from tests.serving.robot import link

# A wall a metre beyond the corner, which someone who walked straight on would meet.
ORIGIN_M, WALL_X_M = (98.0, 46.0), 107.0
CELLS = np.zeros((120, 140), np.int8)
CELLS[:, 90:93], CELLS[:, 93:] = 100, -1
WALLED = encoded(grid(CELLS, ORIGIN_M))


@pytest.fixture
def robot(robots):
    robot = robots(model="constant-velocity")
    robot.run(4)
    return robot


def furthest_x_m(robot, *messages):
    """Of the paths, once the maps' thread has had its turns."""
    service = robot.service
    for message in messages:
        service.site.maps.receive(message)
    for _ in range(3):
        service.site.maps.wait()
        robot.result = service.tick(robot.now_s)
    return robot.paths_in_map().real.max()


def test_no_map_is_no_fault_and_a_map_keeps_paths_out_of_its_walls(robot):
    assert furthest_x_m(robot) > WALL_X_M + 1
    assert (robot.diagnostics["level"], robot.diagnostics["map"]) == (0, "none")
    assert WALL_X_M - 1 < furthest_x_m(robot, WALLED) <= WALL_X_M
    assert robot.diagnostics["map"] == "in use: 140 by 120 cells of 0.1 m, in map"


def test_walls_wait_for_the_localiser_and_for_its_correction(robots):
    robot = robots(model="constant-velocity")
    robot.localiser, robot.odom_in_map = None, Pose(0.0, 0.0, 0.0)
    robot.run(3)
    assert furthest_x_m(robot, WALLED) > WALL_X_M + 1 and robot.result.status == Status.OK
    assert "not in use, since no transform links 'map'" in robot.diagnostics["map"]
    robot.localiser = "truth"
    robot.run(0.2)
    assert furthest_x_m(robot) <= WALL_X_M
    robot.restart_odometry()
    robot.run(0.8)
    assert furthest_x_m(robot) > WALL_X_M + 1 and "odometry has jumped" in robot.diagnostics["map"]
    robot.localiser = "truth"
    robot.run(0.2)
    assert WALL_X_M - 1 < furthest_x_m(robot) <= WALL_X_M


def test_a_map_in_another_frame_is_used_only_where_tf_puts_it(robot):
    assert furthest_x_m(robot, WALLED) <= WALL_X_M
    assert furthest_x_m(robot, encoded(grid(CELLS, frame="floor"))) > WALL_X_M + 1
    assert "Is site_frame the map's frame, 'floor'?" in robot.diagnostics["map"]
    for shift_m in (0, -1):
        floor = link(0, "map", "floor", (ORIGIN_M[0] + shift_m, ORIGIN_M[1], 0))
        robot.service.frames.add_tf(floor, static=True)
        assert WALL_X_M - 1 < furthest_x_m(robot) - shift_m <= WALL_X_M


@pytest.mark.parametrize("turn", [{"z": 0.6, "w": 0.8}, {"x": 1.0, "w": 0.0}])
def test_the_origins_orientation_is_ignored_as_in_nav2_and_told_once(robot, caplog, turn):
    turned = make("geometry_msgs/msg/Quaternion", **turn)
    for _ in range(2):
        message = encoded(grid(CELLS, ORIGIN_M, info__origin__orientation=turned))
        assert WALL_X_M - 1 < furthest_x_m(robot, message) <= WALL_X_M
    assert caplog.text.count("yaw is ignored") == 1


def test_a_map_on_whose_walls_people_stand_is_reported_until_another_comes(robot):
    furthest_x_m(robot, encoded(grid(np.where(CELLS == 100, 0, 100), ORIGIN_M)))
    assert robot.diagnostics["level"] == 1 and "map's walls" in robot.diagnostics["message"]
    furthest_x_m(robot, WALLED)
    assert robot.diagnostics["level"] == 0


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (WALLED[:-100], "cut short"),
        (b"", "cut short"),
        (WALLED.replace(b"map", b"\xff\xfe\xfd"), "is not a nav_msgs"),
        (encoded(grid(CELLS, info__width=7)), "7 by 120 cells has 16,800 values"),
        (encoded(grid(CELLS, info__width=10**5, info__height=10**5)), "over the limit"),
        (encoded(grid([[]])), "needs a width"),
        (encoded(grid(CELLS, resolution_m=0.0)), "resolution"),
        (encoded(grid(CELLS, (math.nan, 0))), "origin"),
        (encoded(grid(CELLS, frame="")), "no frame_id"),
    ],
    ids=lambda one: one if isinstance(one, str) else "",
)
def test_a_bad_map_is_reported_and_left_out(robot, caplog, message, cause):
    furthest_x_m(robot, WALLED)
    assert furthest_x_m(robot, message) <= WALL_X_M and robot.result.status == Status.OK
    assert robot.diagnostics["level"] == 1 and cause in robot.diagnostics["message"]
    assert cause in caplog.text
    furthest_x_m(robot, WALLED)
    assert robot.diagnostics["level"] == 0


def test_ticks_go_on_while_a_map_is_prepared_and_only_the_newest_follows(robot):
    freed, taken, service = threading.Event(), [], robot.service

    def slowly(given):
        assert freed.wait(30)
        taken.append(given.origin.x_m)

    with patch.object(service.predictor, "set_map", slowly):
        for x_m in range(5):
            service.site.maps.receive(encoded(grid(CELLS, (x_m, 0))))
            assert robot.run(0.2).status == Status.OK and not taken
        freed.set()
        furthest_x_m(robot)
        furthest_x_m(robot, encoded(grid(CELLS, (4, 0), header__stamp__sec=5)))
    assert taken == [0, 4]


@pytest.mark.parametrize("little_endian", [True, False])
@pytest.mark.parametrize("frame", ["/" + "m" * length for length in range(1, 9)])
def test_the_message_is_read_whatever_its_padding(frame, little_endian):
    sent = grid([[0, 100, -1], [70, 20, 100]], (3, -4), frame, 0.05, 2.5)
    data = known_types().serialize_cdr(sent, GRID_TYPE, little_endian=little_endian)
    found, turn_rad = map_from_message(bytes(data) + b"\0\0")
    assert (found.frame, found.resolution_m) == (frame[1:], 0.05)
    assert (*found.origin, turn_rad) == pytest.approx((3, -4, 0, 2.5))
    assert found.occupied.tolist() == [[False, True, False], [True, False, True]]


def test_a_map_file_is_in_the_sites_frame_and_is_missed_without_it(robots, tmp_path):
    shades = np.where(CELLS == 100, 0, 254).astype(np.uint8)[::-1]
    (tmp_path / "hall.pgm").write_bytes(b"P5 140 120 255\n" + shades.tobytes())
    (tmp_path / "hall.yaml").write_text(
        "image: hall.pgm\nresolution: 0.1\norigin: [98, 46, 0]\nnegate: 0\n"
        "occupied_thresh: 0.65\nfree_thresh: 0.25\n"
    )
    robot = robots(model="constant-velocity", map=str(tmp_path / "hall.yaml"))
    robot.localiser = None
    assert "the map is left out" in robot.run(3.6).reason
    robot.localiser = "truth"
    assert robot.run(0.4).status == Status.OK
    assert WALL_X_M - 1 < robot.paths_in_map().real.max() <= WALL_X_M


@pytest.mark.parametrize("given", [{"map_topic": ""}, {"map_topic": "None"}, {"map": "a.yaml"}])
def test_the_topic_can_be_turned_off(given):
    assert Parameters().listens_for_maps and not Parameters(**given).listens_for_maps
