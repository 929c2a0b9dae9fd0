"""The node's topics, and what goes out on them at a tick."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from edge_pred.ros.intake.adapters import frame_name
from edge_pred.ros.intake.topics import PREDICTIONS_TYPE
from edge_pred.ros.outputs.autoware import predicted_objects
from edge_pred.ros.outputs.encoding import Content, header
from edge_pred.ros.outputs.forecasts import forecast_message, state_message
from edge_pred.ros.outputs.grids import CostGrids
from edge_pred.ros.outputs.markers import Markers
from edge_pred.ros.outputs.unseen import unseen_message, unseen_picture
from edge_pred.ros.serving.diagnostics import Diagnostics
from edge_pred.ros.serving.parameters import Parameters
from edge_pred.ros.serving.result import Status, TickResult

NODE_NAME = "edge_pred"
KEEPOUT_FILTER = 0
NO_SPEED_LIMIT = 0.0


class Topic(NamedTuple):
    name: str
    type_name: str
    depth: int = 1
    is_latched: bool = False


FORECAST = Topic("~/forecast", "edge_pred_msgs/msg/Forecast", 5)
STATE = Topic("~/state", "edge_pred_msgs/msg/State", 5)
UNSEEN = Topic("~/unseen", "edge_pred_msgs/msg/Unseen", 5)
UNSEEN_GRID = Topic("~/unseen_grid", "nav_msgs/msg/OccupancyGrid")
STOP = Topic("~/stop", "std_msgs/msg/Bool")
MARKERS = Topic("~/markers", "visualization_msgs/msg/MarkerArray")
# Nav2's costmap filters take only latched topics.
GRID = Topic("~/grid", "nav_msgs/msg/OccupancyGrid", is_latched=True)
DIAGNOSTICS = Topic("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray", 10)
TOPICS = (FORECAST, STATE, UNSEEN, UNSEEN_GRID, STOP, MARKERS, GRID, DIAGNOSTICS)

FILTER_INFO = Topic("~/costmap_filter_info", "nav2_msgs/msg/CostmapFilterInfo", is_latched=True)
SPEED_LIMIT = Topic("~/speed_limit", "nav2_msgs/msg/SpeedLimit")
PREDICTED_OBJECTS = Topic("~/predicted_objects", PREDICTIONS_TYPE)
# Each is published only where its type is installed.
OPTIONAL_TOPICS = (FILTER_INFO, SPEED_LIMIT, PREDICTED_OBJECTS)
UNSEEN_FORMS = {UNSEEN: unseen_message, UNSEEN_GRID: unseen_picture}


class Messages:
    def __init__(self, parameters: Parameters, is_heard: Callable[[Topic], bool]) -> None:
        """All but the forecast cost nothing while they are not heard."""
        self._parameters, self._is_heard = parameters, is_heard
        self._frame = frame_name(parameters.fixed_frame)
        self._markers, self._grids = Markers(), CostGrids(parameters)

    def of(self, result: TickResult, stamp_ns: int) -> Iterator[tuple[Topic, Content]]:
        """The most urgent first, so that each can leave before the next is made."""
        parameters, is_heard, head = self._parameters, self._is_heard, header(stamp_ns, self._frame)
        yield FORECAST, forecast_message(result, head, parameters.radius_probability)
        if is_heard(STATE):
            yield STATE, state_message(result, head)
        if is_heard(STOP):
            yield STOP, {"data": result.status == Status.NO_INPUT}
        if is_heard(SPEED_LIMIT):
            percent = parameters.cautious_speed_percent if result.status else NO_SPEED_LIMIT
            yield SPEED_LIMIT, {"header": head, "percentage": True, "speed_limit": percent}
        # These types have no status, so an empty one would say that nobody is there.
        is_known, radius_m = result.status != Status.NO_INPUT, parameters.person_radius_m
        if is_known and (heard := [one for one in UNSEEN_FORMS if is_heard(one)]):
            risk = result.forecast.unseen_grid(parameters.robot_radius_m, person_radius_m=radius_m)
            yield from ((topic, UNSEEN_FORMS[topic](risk, head)) for topic in heard)
        if grid := self._grids.of(result, head, stamp_ns / 1e9, is_heard(GRID)):
            yield GRID, grid
        if is_known and is_heard(PREDICTED_OBJECTS):
            yield PREDICTED_OBJECTS, predicted_objects(result.forecast, head, radius_m)
        if is_heard(MARKERS):
            yield MARKERS, self._markers.of(result, head)


def filter_info(grid_topic: str) -> Content:
    return {"type": KEEPOUT_FILTER, "filter_mask_topic": grid_topic, "multiplier": 1.0}


def diagnostics_message(found: Diagnostics, node_name: str, stamp_ns: int) -> Content:
    status = {
        "level": found.level,
        "name": f"{node_name}: forecasts",
        "message": found.message,
        "hardware_id": found.values["backend"],
        "values": [{"key": key, "value": value} for key, value in found.values.items()],
    }
    return {"header": header(stamp_ns, ""), "status": [status]}
