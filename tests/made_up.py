"""Messages of the made-up types, and ROS 1 bags."""

from functools import cache

import numpy as np
from rosbags.rosbag1 import Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from edge_pred.offline.data.bag_layouts import known_types
from tests import messages
from tests.made_up_layouts import ACME, OTHERS, as_files
from tests.messages import header, make, point

NESTED, FLAT, LEGS = "acme_msgs/msg/Objects", "flat_msgs/msg/Walkers", "legs_msgs/msg/Legs"
LISTS = "lists_msgs/msg/Lists"
FIELDS = {
    NESTED: "items=objects id=object.id label=object.label position=pose.pose.position",
    FLAT: "items=walkers id=name label=kind position=xyz frame=sensor stamp=time",
    LEGS: "items=pairs id=number position=at",
    LISTS: "items=poses id=uuids position=.",
}
HEADER = "std_msgs/msg/Header"


@cache
def register():
    """Only so that tests can write them. A test of a bag with no layouts uses another name."""
    for name, text in as_files(ACME | OTHERS).items():
        known_types().register(get_types_from_msg(text, name))


def tracks(kind, stamp_s, frame, seen):
    """`seen` maps ids to positions."""
    register()
    stamped = header(stamp_s, frame)
    if kind == NESTED:
        person = {"object__label": "person", "object__confidence": 0.9}
        items = [
            make("acme_msgs/msg/Tracked", object__id=n, pose__pose__position=point(at), **person)
            for n, at in seen.items()
        ]
        for number, one in enumerate(items):
            one.crop = np.arange(3 + number, dtype=np.uint8)
        return make(kind, header=stamped, objects=items)
    if kind == FLAT:
        items = [
            make("flat_msgs/msg/Walker", kind=1, name=str(n), xyz=np.array(at, float))
            for n, at in seen.items()
        ]
        time_s = stamped.stamp.sec + stamped.stamp.nanosec * 1e-9
        return make(kind, walkers=items, sensor=frame, time=time_s)
    if kind == LEGS:
        own = {"at__header": header(0, f"/{frame}"), "ranges": np.ones(3, np.float32)}
        items = [
            make("legs_msgs/msg/Pair", number=n, at__point=point(at), **own)
            for n, at in seen.items()
        ]
        return make(kind, header=header(stamp_s, "elsewhere"), pairs=items)
    poses = [make("geometry_msgs/msg/Pose", position=point(at)) for at in seen.values()]
    return make(kind, header=stamped, uuids=[*map(str, seen)], poses=poses)


def retyped(sent, kind):
    """A drive's messages, with those of vision_msgs in a made-up type."""

    def again(message):
        found = messages.adapt(messages.VISION, message)
        seen = {int(one.id): one.position_m for one in found.found}
        return tracks(kind, found.stamp_s, message.header.frame_id, seen)

    return [(at_s, topic, again(one) if topic == "/tracks" else one) for at_s, topic, one in sent]


@cache
def _ros1_types():
    register()
    store = get_typestore(Stores.EMPTY)
    header = get_types_from_msg("uint32 seq\ntime stamp\nstring frame_id\n", HEADER)
    store.register(known_types().fielddefs | header)
    return store


def write_ros1(path, sent, compression=None, renamed=None):
    """`renamed` gives the topics and types that the bag states instead."""
    store, renamed = _ros1_types(), renamed or {}
    writer, connections = Writer(path), {}
    if compression:
        writer.set_compression(Writer.CompressionFormat[compression])
    with writer:
        for arrival_s, topic, message in sent:
            kind = message.__msgtype__
            if topic not in connections:
                text, md5 = store.generate_msgdef(kind)
                connections[topic] = writer.add_connection(
                    renamed.get(topic, topic), renamed.get(kind, kind), msgdef=text, md5sum=md5
                )
            data = known_types().cdr_to_ros1(messages.encoded(message), kind)
            writer.write(connections[topic], round(arrival_s * 1e9), data)
    return path
