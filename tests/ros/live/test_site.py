import time

import numpy as np
from edge_pred_msgs.msg import Forecast

from edge_pred.memory.file import read_memory
from edge_pred.memory.pieces import samples_in_site
from edge_pred.ros.serving.grid_message import GRID_TYPE
from tests.floors import HALF_M, A, B, grid_of
from tests.messages import VISION, encoded, grid, tf, tracks
from tests.ros.harness import LATCHED, PATIENCE_S, paths_of

ODOM_IN_MAP_M = (100.0, 50.0)


def walking(robot, is_localised=lambda: True):
    """What publishes one step of people who each walk from x = 0 to 4 m in odom, at 1 m/s."""

    def step():
        now_s = time.time()
        if is_localised():
            robot.publish("tf", tf(now_s + 1, "map", "odom", ODOM_IN_MAP_M))
        person, x_m = divmod(now_s, 4)
        robot.publish("tracks", tracks(VISION, now_s, "odom", {int(person): (x_m, 2.0)}))

    return step


def test_the_memory_waits_for_the_map_frame_and_outlasts_the_node(robot, tmp_path):
    file, is_localised = tmp_path / "hall.memory", False
    node, step = robot.start(memory=file), walking(robot, lambda: is_localised)
    robot.until(lambda: int(robot.diagnostics.get("memory_pieces", 0)), step)
    unplaced = robot.forecast(lambda one: "neither used nor written" in one.reason, step)
    assert unplaced.status == Forecast.DEGRADED and robot.diagnostics["model"] == "site-memory-open"
    is_localised = True
    robot.until(lambda: robot.diagnostics["memory_frame"] == "map", step)

    second = robot.start(memory=file)
    robot.until(lambda: second.poll() is not None, step)
    assert second.returncode == 1 and "another node is learning" in robot.log and not file.exists()

    node.terminate()
    assert node.wait(PATIENCE_S) == 0
    stored = read_memory(file)
    samples = samples_in_site(stored.pieces, stored.grid_in_site)
    np.testing.assert_allclose(samples[np.isfinite(samples)].imag, 52, atol=0.01)
    robot.start(memory=file, adapt=False)
    robot.until(lambda: robot.diagnostics["memory_saved"] == "never: adapt is false", step)
    robot.until(lambda: robot.diagnostics["memory_pieces"] == str(len(samples)), step)


def test_a_latched_map_stops_paths_and_a_bad_one_ends_nothing(robot):
    cells = np.zeros((100, 100), np.int8)
    cells[:, 50:53] = 100
    robot.advertise("map", GRID_TYPE, LATCHED)
    robot.publish("map", encoded(grid(cells, ODOM_IN_MAP_M)))
    robot.start(model="constant-velocity")
    step = walking(robot)
    robot.until(lambda: robot.diagnostics.get("map", "").startswith("in use"), step)
    robot.publish("map", encoded(grid(cells, info__width=3)))
    robot.until(lambda: "has 10,000 values" in robot.diagnostics["message"], step)

    def is_near_the_wall(forecast):
        return forecast.status == Forecast.OK and (paths_of(forecast)[:, 0, 0, 0] > 3).any()

    assert 4 < paths_of(robot.forecast(is_near_the_wall, step))[..., 0].max() <= 5


def test_the_node_goes_to_a_second_map_and_back_with_a_file_for_each(robot, tmp_path):
    lane_m, files = None, {}

    def step():
        now_s = time.time()
        robot.publish("tf", tf(now_s + 1, "map", "odom", ODOM_IN_MAP_M))
        person, x_m = divmod(now_s, 4)
        people = {f"{lane_m} {person}": (x_m + 1, lane_m)} if lane_m else {}
        robot.publish("tracks", tracks(VISION, now_s, "odom", people))

    def pieces():
        return int(robot.diagnostics["memory_pieces"])

    robot.advertise("map", GRID_TYPE, LATCHED)
    robot.start(memory=f"{tmp_path}/", memory_period_s=2.0)
    robot.until(lambda: "no map has come" in robot.diagnostics.get("message", ""), step)
    missed_ticks, corner_m = robot.diagnostics["missed_ticks"], np.subtract(ODOM_IN_MAP_M, HALF_M)
    for walls, own_lane_m in ((A, 1.0), (B, -4.0), (A, 1.0)):
        lane_m, left = None, robot.diagnostics["memory_file"]
        robot.publish("map", encoded(grid(grid_of(walls), tuple(corner_m))))
        robot.until(lambda left=left: robot.diagnostics["memory_file"] != left, step)
        known = pieces()
        assert bool(known) == (own_lane_m in files)
        lane_m, file = own_lane_m, robot.diagnostics["memory_file"]
        assert files.setdefault(lane_m, file) == file
        robot.until(lambda known=known: pieces() > known, step)
    assert robot.diagnostics["missed_ticks"] == missed_ticks

    robot.processes[0].terminate()
    assert robot.processes[0].wait(PATIENCE_S) == 0 and len(list(tmp_path.glob("*.memory"))) == 2
    for own_lane_m, file in files.items():
        samples = samples_in_site((stored := read_memory(file)).pieces, stored.grid_in_site)
        np.testing.assert_allclose(samples[np.isfinite(samples)].imag, 50 + own_lane_m, atol=0.01)
