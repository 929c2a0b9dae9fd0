"""The types of the node's messages, with no ROS installed."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from edge_pred.ros.intake.cdr import SEQUENCE
from edge_pred.ros.packages import SOURCE


@cache
def node_types() -> Typestore:
    """Those that it takes from ROS are laid out alike in Humble and Jazzy."""
    store = get_typestore(Stores.ROS2_HUMBLE)
    for file in SOURCE.glob("edge_pred_msgs/msg/*.msg"):
        text = file.read_text("utf-8")
        store.register(get_types_from_msg(text, f"edge_pred_msgs/msg/{file.stem}"))
    return store


def layout(store: Typestore, type_name: str) -> Iterator[tuple[str, str, int]]:
    fields: Any = store.fielddefs[type_name][1]
    for name, (node, detail) in fields:
        length = 0
        if node in (Nodetype.ARRAY, Nodetype.SEQUENCE):
            length = detail[1] if node == Nodetype.ARRAY else SEQUENCE
            node, detail = detail[0]
        yield name, detail[0] if node == Nodetype.BASE else detail, length
