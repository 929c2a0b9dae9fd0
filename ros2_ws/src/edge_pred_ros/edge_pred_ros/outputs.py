"""A tick's result as messages. All but the forecast cost nothing without a subscriber."""

import array
from contextlib import suppress
from typing import Any

import numpy as np
from edge_pred_msgs.msg import Forecast, State
from nav_msgs.msg import OccupancyGrid
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from std_msgs.msg import Bool, Header
from visualization_msgs.msg import MarkerArray

from edge_pred import InputError
from edge_pred.core.types import Floats
from edge_pred.planning.cost_grid import GridSettings, clear_grid, cost_grid
from edge_pred.planning.top_speed import TopSpeed
from edge_pred.ros.intake.adapters import frame_name
from edge_pred.ros.serving.parameters import Parameters
from edge_pred.ros.serving.result import Status, TickResult
from edge_pred_ros.decoding import message_class
from edge_pred_ros.markers import Markers

# Nav2's costmap filters take nothing else.
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
KEEPOUT_FILTER = 0
NO_SPEED_LIMIT = 0.0


class Outputs:
    def __init__(self, node: Node, parameters: Parameters) -> None:
        self._parameters, self._drawing = parameters, Markers()
        self._forecast = node.create_publisher(Forecast, "~/forecast", 5)
        self._message = Forecast(
            header=Header(frame_id=frame_name(parameters.fixed_frame)),
            radius_probability=float(parameters.radius_probability),
        )
        self._state = node.create_publisher(State, "~/state", 5)
        self._stop = node.create_publisher(Bool, "~/stop", 1)
        self._markers = node.create_publisher(MarkerArray, "~/markers", 1)
        self._grid = node.create_publisher(OccupancyGrid, "~/grid", LATCHED)
        self._grid_is_clear = False
        self._grid_centre_m, self._top_speed = 0j, TopSpeed(GridSettings().robot_speed_m_s)
        self._speed_limit: Any = None
        with suppress(InputError):  # Without nav2_msgs there is no Nav2 to serve.
            info = message_class("nav2_msgs/msg/CostmapFilterInfo")
            self._info = node.create_publisher(info, "~/costmap_filter_info", LATCHED)
            topic = self._grid.topic_name
            self._info.publish(info(type=KEEPOUT_FILTER, filter_mask_topic=topic, multiplier=1.0))
            limit = message_class("nav2_msgs/msg/SpeedLimit")
            self._speed_limit = node.create_publisher(limit, "~/speed_limit", 1)

    def publish(self, result: TickResult, stamp: Time) -> None:
        header = self._message.header
        header.stamp.sec, header.stamp.nanosec = divmod(stamp.nanoseconds, 10**9)
        self._forecast.publish(self._filled(result))
        if self._state.get_subscription_count():
            self._state.publish(_state_message(result, header))
        if self._stop.get_subscription_count():
            self._stop.publish(Bool(data=result.status == Status.NO_INPUT))
        if self._speed_limit and self._speed_limit.get_subscription_count():
            cautious = float(self._parameters.cautious_speed_percent)
            percent = NO_SPEED_LIMIT if result.status == Status.OK else cautious
            limit = self._speed_limit.msg_type(header=header, percentage=True, speed_limit=percent)
            self._speed_limit.publish(limit)
        if result.robot_pose:
            self._top_speed.add(stamp.nanoseconds / 1e9, result.robot_pose)
        self._publish_grid(result, header)
        if self._markers.get_subscription_count():
            self._markers.publish(self._drawing.of(result, header))

    def _filled(self, result: TickResult) -> Forecast:
        """One message serves every tick, since a new one would copy each array twice more."""
        message, forecast = self._message, result.forecast
        message.status, message.reason = int(result.status), result.reason
        message.ids, message.modes = list(map(str, forecast.ids)), forecast.paths.shape[1]
        _fill(message, "ages_s", forecast.age_s)
        _fill(message, "times_s", forecast.times_s)
        _fill(message, "paths", forecast.paths)
        _fill(message, "probabilities", forecast.probabilities)
        _fill(message, "radii_m", result.radii_m)
        return message

    def _publish_grid(self, result: TickResult, header: Header) -> None:
        """The last grid stays in force for good, so with nobody or no listener it is cleared."""
        clear = not (result.forecast.ids and self._grid.get_subscription_count())
        if clear and self._grid_is_clear:
            return
        robot, settings = result.robot_pose, self._parameters.grid(self._top_speed.m_s)
        self._grid_centre_m = complex(*robot[:2]) if robot else self._grid_centre_m
        if clear:
            grid = clear_grid(self._grid_centre_m, settings)
        else:
            grid = cost_grid(result.forecast, robot, settings)
        message = OccupancyGrid(header=header, data=array.array("b", grid.costs.tobytes()))
        info = message.info
        info.map_load_time, info.resolution = (
            header.stamp,
            float(self._parameters.grid_resolution_m),
        )
        info.height, info.width = grid.costs.shape
        info.origin.position.x, info.origin.position.y = grid.corner_m.real, grid.corner_m.imag
        info.origin.orientation.w = 1.0
        self._grid.publish(message)
        self._grid_is_clear = clear


def _state_message(result: TickResult, header: Header) -> State:
    forecast = result.forecast
    message = State(header=header, status=int(result.status))
    _fill(message, "times_s", forecast.times_s)
    if forecast.ids:
        message.ids = list(map(str, forecast.ids))
        message.course_owners = array.array("I", forecast.course_owners.tolist())
        for name in ("positions", "velocities", "covariances", "spreads_m", "courses"):
            _fill(message, name, getattr(forecast, name))
        message.things = array.array("I", np.flatnonzero(~forecast.is_person).tolist())
        message.body_owners = array.array("I", forecast.bodies.owners.tolist())
        _fill(message, "body_sizes_m", forecast.bodies.sizes_m)
        _fill(message, "body_headings", forecast.bodies.headings)
    return message


def _fill(message: Any, field: str, values: Floats) -> None:
    """A float32 array, in place. rclpy would check any other kind value by value."""
    if len(getattr(message, field)) != values.size:
        setattr(message, field, array.array("f", [0]) * values.size)
    np.ndarray(values.shape, np.float32, getattr(message, field))[...] = values
