"""A map from the bytes of a nav_msgs/OccupancyGrid.

Its cells are read in place. rclpy and `intake.cdr` would copy them while no other thread can run.
"""

import math
import struct

import numpy as np

from edge_pred.core.errors import InputError
from edge_pred.core.transforms import Pose
from edge_pred.ros.intake.adapters import frame_name
from edge_pred.ros.intake.cdr import BYTE_ORDERS
from edge_pred.walls.occupancy import OccupancyMap

GRID_TYPE = "nav_msgs/msg/OccupancyGrid"


def map_from_message(message: bytes) -> tuple[OccupancyMap, float]:
    """Also the angle of its origin's orientation, which the map leaves out as Nav2 does."""
    body, at = memoryview(message)[4:], 0

    def take(codes: str, alignment: int) -> tuple:
        nonlocal at
        layout = struct.Struct(BYTE_ORDERS[message[:2]] + codes)
        at += -at % alignment + layout.size
        return layout.unpack_from(body, at - layout.size)

    try:
        (length,) = take("8xI", 4)
        frame = frame_name(take(f"{length}s", 1)[0].rstrip(b"\0").decode())
        resolution_m, width, height = take("8xfII", 4)
        x_m, y_m, _, *xyz, w, count = take("7dI", 8)
        cells = np.frombuffer(body, np.int8, count, at)
    except (KeyError, ValueError, struct.error):
        raise InputError(f"the message is cut short, or is not a {GRID_TYPE}") from None
    if not frame:
        raise InputError("it has no frame_id")
    # The float32 of 0.05 is not 0.05.
    resolution_m, origin = float(f"{resolution_m:.7g}"), Pose(x_m, y_m, 0.0)
    turn_rad = 2 * math.atan2(math.hypot(*xyz), abs(w))
    return OccupancyMap.from_grid(frame, resolution_m, origin, width, height, cells), turn_rad
