"""The node's grid, through Nav2's keepout filter."""

from tests.nav2.marks import Marks, watched
from tests.nav2.robot import Robot
from tests.nav2.world import Cast


def test_a_clear_grid_clears_even_where_no_sensor_looks():
    with Robot(watched().stock().with_grid()) as robot:
        marks, placed, world = Marks(robot), robot.frame(), robot.world
        world.has_laser = False
        world.stage(Cast(lambda time_s: [placed(2 + 2j - 0.5j * time_s)], is_scanned=False))
        robot.until(lambda: (marks.costs > 50).sum() > 100)
        assert marks.costs.max() < 253
        world.stage(Cast())
        robot.until(lambda: not marks.costs.any())
