"""Configurations other than the shipped one."""

import pytest
from nav_msgs.msg import OccupancyGrid
from rclpy.qos import DurabilityPolicy, QoSProfile

from tests.nav2.beside import scene_with
from tests.nav2.marks import Marks, watched
from tests.nav2.robot import Robot
from tests.nav2.stack import FOLLOW_PATH, LOCAL, Parameters
from tests.nav2.world import Cast, pose


def test_without_the_critic_nobody_is_hidden():
    with scene_with(watched().without_critic()) as scene:
        assert scene.shows()


def test_a_voxel_layer_serves_too():
    parameters = watched()
    parameters.of(LOCAL)["obstacle_layer"]["plugin"] = "nav2_costmap_2d::VoxelLayer"
    with scene_with(parameters) as scene:
        assert scene.hides() and scene.shows(lambda: None)


def test_a_short_range_laser_draws_no_ring():
    with Robot(watched(), predictor=False) as robot:
        marks, placed, world = Marks(robot), robot.frame(), robot.world
        world.range_m = 3.5
        world.stage(Cast(posts=[(complex(placed(2j)), 0.1)]))
        robot.wait(1)
        assert marks.near(world.place, 6) == marks.near(placed(2j)) > 0
        world.stage(Cast())
        robot.until(lambda: not marks.near(world.place, 6))


def test_the_static_map_stays_under_a_walker():
    parameters = watched()
    local = parameters.of(LOCAL)
    local["plugins"].insert(0, "static_layer")
    local["static_layer"] = {"plugin": "nav2_costmap_2d::StaticLayer", "map_topic": "/map"}
    with scene_with(parameters, drive=False) as scene:
        wall = scene.walker(0)[0]
        grid = OccupancyGrid(data=[100] * 4)
        grid.header.frame_id, grid.info.origin = "odom", pose(wall - 0.1 - 0.1j)
        grid.info.width, grid.info.height, grid.info.resolution = 2, 2, 0.1
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        scene.robot.node.create_publisher(OccupancyGrid, "map", latched).publish(grid)
        scene.robot.until(lambda: scene.marks.near(wall, 0.15) >= 16)
        scene.drive()
        assert scene.hides()
        # One whole circle.
        for _ in range(65):
            scene.update(scene.send)
            assert scene.marks.near(wall, 0.15) >= 16


@pytest.mark.parametrize(
    ("section", "change", "cause"),
    [
        (FOLLOW_PATH, {"critics": ["CostCritic", "ForecastCritic"]}, "List ForecastCritic first"),
        (FOLLOW_PATH, {"ForecastCritic": {"half_life_s": 0.0}}, "half_life_s"),
        (LOCAL, {"plugins": ["walker_layer", "obstacle_layer"]}, "List walker_layer after"),
        (f"{LOCAL}.walker_layer", {"keep_within_m": -1.0}, "keep_within_m must be above 0"),
    ],
)
def test_a_wrong_one_is_refused_with_its_cause(section, change, cause):
    parameters = Parameters()
    parameters.of(section).update(change)
    with pytest.raises(AssertionError, match=cause), Robot(parameters, predictor=False):
        pass
