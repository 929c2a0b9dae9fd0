"""TF and the map, which a viewer needs round the node's own topics."""

from collections.abc import Sequence

import numpy as np

from edge_pred.offline.replay.definitions import encoded
from edge_pred.offline.replay.mcap_file import Message
from edge_pred.ros.intake.topics import TF_TYPE
from edge_pred.ros.outputs.encoding import Content, header
from edge_pred.ros.outputs.grids import grid_message
from edge_pred.ros.outputs.topics import Topic
from edge_pred.ros.serving.grid_message import GRID_TYPE
from edge_pred.walls.occupancy import OccupancyMap

TF = Topic("/tf", TF_TYPE, 100)
# The messages of all its publishers come from one, which must hold them all.
TF_STATIC = Topic("/tf_static", TF_TYPE, 100, is_latched=True)
MAP = Topic("/map", GRID_TYPE, is_latched=True)
OCCUPIED, UNKNOWN = 100, -1


def tf_message(stamp_ns: int, parent: Content, child: str, pose: Sequence[float]) -> Message:
    """`parent` is the transform's header, and `pose` its position and quaternion."""
    transform = {"header": parent, "child_frame_id": child, "transform": pose}
    return Message(stamp_ns, TF, encoded(TF, {"transforms": [transform]}))


def map_message(stamp_ns: int, occupancy: OccupancyMap, frame: str) -> Message:
    cells = occupancy.occupied * np.int8(OCCUPIED)
    if occupancy.unknown is not None:
        cells[occupancy.unknown] = UNKNOWN
    content = grid_message(header(stamp_ns, frame), cells, occupancy.resolution_m, occupancy.origin)
    return Message(stamp_ns, MAP, encoded(MAP, content))
