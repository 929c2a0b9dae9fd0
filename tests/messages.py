"""ROS messages for tests, as rosbags builds them: for the library, for bags and for real DDS."""

import cmath
import math
import sqlite3
from contextlib import closing
from functools import cache

import numpy as np
import yaml
from rosbags.interfaces import MessageDefinition, MessageDefinitionFormat, Nodetype
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from edge_pred.offline.data.bag_layouts import known_types, layouts_of
from edge_pred.ros.intake.reader import Plan, Reader

VISION, YOLO = "vision_msgs/msg/Detection3DArray", "yolo_msgs/msg/DetectionArray"
ZED, PEOPLE = "zed_msgs/msg/ObjectsStamped", "people_msgs/msg/People"
AUTOWARE = "autoware_perception_msgs/msg/TrackedObjects"
POSES = "geometry_msgs/msg/PoseArray"
OBSTACLES = "nav2_dynamic_msgs/msg/ObstacleArray"
SPENCER = "spencer_tracking_msgs/msg/TrackedPersons"
TRACKERS = [VISION, YOLO, ZED, PEOPLE, AUTOWARE]
CAMERA = "camera_optical"
CAMERA_AT_M = 0.3 + 0.1j


def make(type_name, **values):
    """A message of zeros, but for values named like `header__frame_id`."""
    store = known_types()

    def zero(kind, detail):
        if kind == Nodetype.NAME:
            return make(detail)
        if kind == Nodetype.BASE:
            return "" if detail[0] == "string" else 0
        (inner_kind, inner), length = detail[0], detail[1] * (kind == Nodetype.ARRAY)
        if inner_kind == Nodetype.BASE and inner[0] != "string":
            return np.zeros(length, inner[0])
        return [zero(inner_kind, inner) for _ in range(length)]

    message = store.types[type_name](*(zero(*kind) for _, kind in store.fielddefs[type_name][1]))
    for path, value in values.items():
        *parents, last = path.split("__")
        owner = message
        for parent in parents:
            owner = getattr(owner, parent)
        setattr(owner, last, value)
    return message


def encoded(message):
    return bytes(known_types().serialize_cdr(message, message.__msgtype__))


layout = layouts_of("", MessageDefinition(MessageDefinitionFormat.NONE, ""))[0]


@cache
def _reader(kind):
    return Reader(Plan("/tracks", kind, layout, {}))


def adapt(kind, message):
    """Its detections, by way of its bytes."""
    return _reader(kind)(encoded(message), 0.0)


def header(stamp_s, frame):
    sec, nanosec = divmod(round(stamp_s * 1e6) * 1000, 10**9)
    return make("std_msgs/msg/Header", stamp__sec=sec, stamp__nanosec=nanosec, frame_id=frame)


def point(xyz, kind="Point"):
    x, y, z = (*xyz, 0.0)[:3]
    return make(f"geometry_msgs/msg/{kind}", x=float(x), y=float(y), z=float(z))


def detection(kind, person, xyz, frame="", label="person", score=0.9, **more):
    """`person` is a number, or None for no id."""
    name, package = "" if person is None else str(person), kind.partition("/")[0]
    if kind == VISION:
        result = make(f"{package}/msg/ObjectHypothesisWithPose")
        result.hypothesis.class_id, result.hypothesis.score = label, score
        fields = {"id": name, "results": [result], "bbox__center__position": point(xyz)}
        fields |= {"header__frame_id": frame, "bbox__size": point((0.5, 0.5, 1.7), "Vector3")}
        return make(f"{package}/msg/Detection3D", **fields | more)
    if kind == YOLO:
        fields = {"id": name, "class_name": label, "score": score, "bbox3d__frame_id": frame}
        return make(f"{package}/msg/Detection", bbox3d__center__position=point(xyz), **fields)
    if kind == ZED:
        fields = {"label": label.title(), "confidence": 100 * score, "label_id": person or 0}
        fields |= {"tracking_state": int(person is not None)}
        position = np.array((*xyz, 0.0)[:3], np.float32)
        return make(f"{package}/msg/Object", position=position, **fields | more)
    if kind == POSES:
        return make("geometry_msgs/msg/Pose", position=point(xyz))
    if kind == PEOPLE:
        return make(f"{package}/msg/Person", name=name, position=point(xyz), reliability=score)
    number = 7 if label == "person" else 1
    return make(
        f"{package}/msg/TrackedObject",
        object_id__uuid=np.frombuffer((person or 0).to_bytes(16, "big"), np.uint8),
        existence_probability=score,
        classification=[make(f"{package}/msg/ObjectClassification", label=number, probability=1.0)],
        kinematics__pose_with_covariance__pose__position=point(xyz),
    )


def tracks(kind, stamp_s, frame, found):
    """`found` holds detections, or maps ids to positions."""
    if isinstance(found, dict):
        found = [detection(kind, person, xyz) for person, xyz in found.items()]
    fields = {ZED: "objects", AUTOWARE: "objects", PEOPLE: "people", POSES: "poses"}
    field = fields.get(kind, "detections")
    return make(kind, header=header(stamp_s, frame), **{field: found})


def _rotation(xyzw):
    return make("geometry_msgs/msg/Quaternion", **dict(zip("xyzw", map(float, xyzw), strict=True)))


def turned(yaw_rad):
    return (0, 0, math.sin(yaw_rad / 2), math.cos(yaw_rad / 2))


def tf(stamp_s, parent, child, xyz, xyzw=(0, 0, 0, 1)):
    one = make(
        "geometry_msgs/msg/TransformStamped",
        header=header(stamp_s, parent),
        child_frame_id=child,
        transform__translation=point(xyz, "Vector3"),
        transform__rotation=_rotation(xyzw),
    )
    return make("tf2_msgs/msg/TFMessage", transforms=[one])


def robot_pose(time_s, turn_rad_s=1.0):
    """A robot that drives in circles, away from the origin: where it is, and its yaw."""
    yaw_rad = 0.4 + turn_rad_s * time_s
    return 3 - 2j - 0.8j * cmath.exp(1j * yaw_rad), yaw_rad


def robot_tf(stamp_s, pose):
    return tf(stamp_s, "odom", "base_link", (pose[0].real, pose[0].imag), turned(pose[1]))


def robot_odometry(stamp_s, pose):
    return make(
        "nav_msgs/msg/Odometry",
        header=header(stamp_s, "odom"),
        child_frame_id="base_link",
        pose__pose__position=point((pose[0].real, pose[0].imag)),
        pose__pose__orientation=_rotation(turned(pose[1])),
    )


def grid(cells, origin_m=(0, 0), frame="map", resolution_m=0.1, yaw_rad=0.0, **more):
    """A map of (rows, columns) percentages."""
    fields = {"header": header(0, frame), "data": np.asarray(cells, np.int8).ravel()}
    fields |= {"info__height": len(cells), "info__width": len(cells[0])}
    fields |= {"info__resolution": resolution_m, "info__origin__position": point(origin_m)}
    fields |= {"info__origin__orientation": _rotation(turned(yaw_rad))}
    return make("nav_msgs/msg/OccupancyGrid", **fields | more)


def camera_tf():
    mount_m = (CAMERA_AT_M.real, CAMERA_AT_M.imag, 1.2)
    return tf(0, "base_link", CAMERA, mount_m, (-0.5, 0.5, -0.5, 0.5))


def in_camera(xy_odom, pose):
    """Right, down and forward."""
    ahead = (complex(*xy_odom) - pose[0]) * cmath.exp(-1j * pose[1]) - CAMERA_AT_M
    return (-ahead.imag, 0.3, ahead.real)


def drive(observations, kind=VISION, start_s=1000.0, late_s=0.05, poses="/tf"):
    """(arrival, topic, message) in order, as that robot would publish fixed-frame observations."""
    observations = list(observations)
    sent = [(start_s - 0.2, "/tf_static", camera_tf())]
    for time_s in np.arange(-0.1, observations[-1][0] + 0.3, 0.02) + 0.007:
        write = robot_tf if poses.endswith("tf") else robot_odometry
        sent.append((start_s + time_s, poses, write(start_s + time_s, robot_pose(time_s))))
    for time_s, ids, xy, *_ in observations:
        seen = {int(i): in_camera(p, robot_pose(time_s)) for i, p in zip(ids, xy, strict=True)}
        stamp_s = start_s + time_s
        sent.append((stamp_s + late_s, "/tracks", tracks(kind, stamp_s, CAMERA, seen)))
    return sorted(sent, key=lambda one: one[0])


def write_bag(path, sent, storage="mcap", compression="NONE", layouts=()):
    """The storage "humble" is sqlite3 with no message definitions.

    `layouts` adds topics, as (topic, type, definition), with one message each.
    """
    plugin = StoragePlugin.MCAP if storage == "mcap" else StoragePlugin.SQLITE3
    writer = Writer(path, version=8, storage_plugin=plugin)
    writer.set_compression(CompressionMode[compression], CompressionFormat.ZSTD)
    with writer:
        connections = {}
        for topic, kind, text in layouts:
            other = writer.add_connection(topic, kind, msgdef=text, rihs01="RIHS01_" + "0" * 64)
            writer.write(other, round(sent[0][0] * 1e9), bytes(8))
        for arrival_s, topic, message in sent:
            if topic not in connections:
                kind = message.__msgtype__
                connections[topic] = writer.add_connection(topic, kind, typestore=known_types())
            data = message if isinstance(message, bytes) else encoded(message)
            writer.write(connections[topic], round(arrival_s * 1e9), data)
    if storage == "humble":
        with closing(sqlite3.connect(next(path.glob("*.db3")))) as database, database:
            database.executescript(
                "DROP TABLE message_definitions; UPDATE schema SET schema_version = 3"
            )
        described = yaml.safe_load((path / "metadata.yaml").read_text())
        for topic in described["rosbag2_bagfile_information"]["topics_with_message_count"]:
            del topic["topic_metadata"]["type_description_hash"]
        (path / "metadata.yaml").write_text(yaml.safe_dump(described))
    return path
