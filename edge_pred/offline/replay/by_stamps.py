"""A recording with no usable times of arrival, forecast at even ticks as for a table."""

from collections.abc import Iterator

import numpy as np

from edge_pred.core.errors import InputError
from edge_pred.core.settings import STAMP_TOLERANCE_S
from edge_pred.core.transforms import Pose, as_xy
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.data.replay import Schedule, replay
from edge_pred.offline.replay.mcap_file import Message, Tick
from edge_pred.offline.replay.surroundings import map_message, tf_message
from edge_pred.predictor import Predictor
from edge_pred.ros.outputs.encoding import header
from edge_pred.ros.outputs.grids import level_pose
from edge_pred.ros.serving.parameters import Parameters
from edge_pred.ros.serving.result import Status, TickResult
from edge_pred.ros.serving.service import MAX_PUBLISHED_M
from edge_pred.walls.occupancy import OccupancyMap


def even_ticks(
    recording: Recording,
    predictor: Predictor,
    parameters: Parameters,
    occupancy: OccupancyMap | None,
    shift_s: float,
) -> Iterator[Tick | Message]:
    """The messages' stamps are later than the recording's by `shift_s`."""
    if np.median(np.abs(as_xy(recording.sightings.points)).max(axis=1)) > MAX_PUBLISHED_M:
        raise InputError(
            f"people are over {MAX_PUBLISHED_M / 1e3:.0f} km from the origin, where the node's "
            "messages lose their precision. Subtract a local origin, or write a CSV file"
        )
    frame, robot = parameters.fixed_frame, recording.timeline.robot
    schedule = Schedule.ticks(recording.stamps_s, predictor.tracking.keep_s)
    posed = robot[:, 0].searchsorted(schedule.stops_s + STAMP_TOLERANCE_S) - 1
    stops_s = replay(recording.whole_observations(), lambda one: predictor.observe(*one), schedule)
    for number, stop_s in enumerate(stops_s):
        stamp_ns, forecast = round((stop_s + shift_s) * 1e6) * 1000, predictor.predict(stop_s)
        if occupancy and not number:
            yield map_message(stamp_ns, occupancy, frame)
        pose = Pose(*robot[posed[number], 1:].tolist()) if posed[number] >= 0 else None
        if pose:
            head = header(stamp_ns, frame)
            yield tf_message(stamp_ns, head, parameters.robot_frame, level_pose(pose))
        status = Status.DEGRADED if forecast.reason else Status.OK
        radii_m = forecast.radius(parameters.radius_probability)
        yield Tick(stamp_ns, TickResult(status, forecast.reason, forecast, radii_m, pose))
