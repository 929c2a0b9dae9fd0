"""The types of the node's messages, with no ROS installed."""

from collections.abc import Callable
from functools import cache

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from edge_pred.offline.data.bag_layouts import layout_from
from edge_pred.ros.outputs.encoding import Content, encoder
from edge_pred.ros.outputs.topics import Topic
from edge_pred.ros.packages import SOURCE


@cache
def node_types() -> Typestore:
    """Those that it takes from ROS are laid out alike in Humble and Jazzy."""
    store = get_typestore(Stores.ROS2_HUMBLE)
    for file in SOURCE.glob("edge_pred_msgs/msg/*.msg"):
        text = file.read_text("utf-8")
        store.register(get_types_from_msg(text, f"edge_pred_msgs/msg/{file.stem}"))
    return store


def encoded(topic: Topic, content: Content) -> bytes:
    return _encoder(topic.type_name)(content)


@cache
def _encoder(type_name: str) -> Callable[[Content], bytes]:
    return encoder(type_name, layout_from(node_types().fielddefs))
