"""Grids as nav_msgs/OccupancyGrid."""

import math

import numpy as np
from numpy.typing import NDArray

from edge_pred.core.transforms import Pose
from edge_pred.planning.cost_grid import GridSettings, clear_grid, cost_grid
from edge_pred.planning.top_speed import TopSpeed
from edge_pred.ros.outputs.encoding import Content
from edge_pred.ros.serving.parameters import Parameters
from edge_pred.ros.serving.result import TickResult


def grid_message(header: Content, cells: NDArray[np.int8], cell_m: float, corner: Pose) -> Content:
    """Rows go along y, from the outer corner of cell (0, 0)."""
    height, width = cells.shape
    info = {"map_load_time": header["stamp"], "resolution": cell_m, "origin": level_pose(corner)}
    return {"header": header, "info": info | {"width": width, "height": height}, "data": cells}


def level_pose(pose: Pose) -> tuple[float, ...]:
    """As a geometry_msgs/Pose or Transform."""
    return pose.x_m, pose.y_m, 0, 0, 0, math.sin(pose.yaw_rad / 2), math.cos(pose.yaw_rad / 2)


class CostGrids:
    """The last grid stays in force for good, so with nobody or no listener it is cleared, once."""

    def __init__(self, parameters: Parameters) -> None:
        self._parameters, self._is_clear = parameters, False
        self._centre_m, self._top_speed = 0j, TopSpeed(GridSettings().robot_speed_m_s)

    def of(
        self, result: TickResult, header: Content, stamp_s: float, is_heard: bool
    ) -> Content | None:
        """Call it at every tick, since it measures the robot's speed."""
        if robot := result.robot_pose:
            self._top_speed.add(stamp_s, robot)
        clear = not (result.forecast.ids and is_heard)
        if clear and self._is_clear:
            return None
        self._is_clear, settings = clear, self._parameters.grid(self._top_speed.m_s)
        self._centre_m = complex(*robot[:2]) if robot else self._centre_m
        if clear:
            corner_m, costs = clear_grid(self._centre_m, settings)
        else:
            corner_m, costs = cost_grid(result.forecast, robot, settings)
        corner = Pose(corner_m.real, corner_m.imag, 0.0)
        return grid_message(header, costs, settings.resolution_m, corner)
