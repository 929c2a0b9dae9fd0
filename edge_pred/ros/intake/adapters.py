"""What each tracker's message means. Any object with the message's fields will do."""

import math
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from edge_pred.ros.intake.cdr import Pick
from edge_pred.ros.intake.rigid import Position, applied

ORIGIN: Position = (0.0, 0.0, 0.0)
NO_ID = ("", "-1")
# depthai's boxes are 0.01 deep, and no person is 3 m wide.
FLAT_BOX_M, WIDEST_BOX_M = 0.011, 3.0
ZED_UNTRACKED, ZED_SEEN = 0, 1
AUTOWARE_LABELS = ["unknown", "car", "truck", "bus", "trailer", "motorcycle", "bicycle"]
AUTOWARE_LABELS += ["pedestrian", "animal"]
_xyz: Callable[[Any], Position] = attrgetter("x", "y", "z")
_xyzw = attrgetter("x", "y", "z", "w")
UNKNOWN, NO_ROTATION = (math.nan,) * 3, (math.nan,) * 4
NO_BOX = UNKNOWN + NO_ROTATION
NOTHING_MORE = UNKNOWN + NO_BOX
AUTOWARE_CYLINDER, AUTOWARE_POLYGON = 1, 2
# Of the larger messages, only these fields are decoded.
_BOX = Pick(
    "header.stamp.sec header.stamp.nanosec header.frame_id id results bbox.center.position.x "
    "bbox.center.position.y bbox.center.position.z bbox.size.x bbox.size.y bbox.size.z "
    "bbox.center.orientation.x bbox.center.orientation.y bbox.center.orientation.z "
    "bbox.center.orientation.w"
)
_RESULT = Pick(
    "hypothesis.score hypothesis.class_id pose.pose.position.x pose.pose.position.y "
    "pose.pose.position.z"
)
_YOLO_BOX = Pick(
    "id class_id class_name score bbox3d.frame_id bbox3d.center.position.x "
    "bbox3d.center.position.y bbox3d.center.position.z bbox3d.size.x bbox3d.size.y bbox3d.size.z "
    "bbox3d.center.orientation.x bbox3d.center.orientation.y bbox3d.center.orientation.z "
    "bbox3d.center.orientation.w"
)
_ZED_OBJECT = Pick("label_id label confidence position tracking_state velocity dimensions_3d")


class Detection(NamedTuple):
    id: str  # empty if the tracker gives none
    label: str  # empty if the message has no classes
    score: float  # 0 to 1
    frame: str
    position_m: Position
    guessed: bool = False  # the tracker says that it cannot see this one
    # In its frame: its velocity, then its box's three sides and quaternion. NaN is unknown. With no
    # quaternion, the first two sides are the level ones.
    more: tuple[float, ...] = NOTHING_MORE


class Detections(NamedTuple):
    stamp_s: float
    found: list[Detection]


def seconds(stamp: Any) -> float:
    return stamp.sec + stamp.nanosec * 1e-9


def frame_name(name: str) -> str:
    """ROS 1 habits leave a slash in front."""
    return name.lstrip("/")


def _vision(message: Any) -> list[Detection]:
    found, from_boxes, in_pixels = list[Detection](), [], False
    for box in _BOX.of_each(message.detections):
        _, _, frame, name, results, x_m, y_m, z_m, length_m, width_m, height_m, _, _, _, _ = box
        is_in_metres = height_m >= FLAT_BOX_M or max(length_m, width_m) <= WIDEST_BOX_M
        more = UNKNOWN + box[8:] if is_in_metres else NOTHING_MORE
        label, score, position, centre = "", 0.0, ORIGIN, (x_m, y_m, z_m)
        if results := _RESULT.of_each(results):
            best = results[0] if len(results) == 1 else max(results, key=itemgetter(0))
            score, label, position = best[0], best[1], best[2:]
        # depthai has pixels in the box, and leaves the pose at zero where it has no depth.
        if position != ORIGIN:
            in_pixels |= math.dist(position, centre) > WIDEST_BOX_M
        elif is_in_metres:
            position = centre
            from_boxes.append(len(found))
        frame = frame or message.header.frame_id
        found.append(Detection(name, label, score, frame, position, False, more))
    if in_pixels:
        for row in from_boxes:
            found[row] = found[row]._replace(position_m=ORIGIN)
    return found


def _yolo(message: Any) -> Iterator[Detection]:
    for box in _YOLO_BOX.of_each(message.detections):
        name, number, label, score, frame = box[:5]
        label, frame = label or str(number), frame or message.header.frame_id
        yield Detection(name, label, score, frame, box[5:8], False, UNKNOWN + box[8:])


def _zed(message: Any) -> Iterator[Detection]:
    for one in _ZED_OBJECT.of_each(message.objects):
        number, label, confidence, position, state, velocity, (width_m, height_m, length_m) = one
        x_m, y_m, z_m = map(float, position)
        yield Detection(
            "" if state == ZED_UNTRACKED else str(number),
            label,
            confidence / 100,
            message.header.frame_id,
            (x_m, y_m, z_m),
            state > ZED_SEEN,
            (*velocity, length_m, width_m, height_m, *NO_ROTATION),
        )


def _people(message: Any) -> Iterator[Detection]:
    for one in message.people:
        # HuNavSim keeps the yaw and its rate in z, which moves nobody sideways in its level frame.
        frame, more = message.header.frame_id, _xyz(one.velocity) + NO_BOX
        yield Detection(one.name, "", one.reliability, frame, _xyz(one.position), False, more)


def _autoware(message: Any) -> Iterator[Detection]:
    for one in message.objects:
        uuid = bytes(one.object_id.uuid)
        best = max(one.classification, key=attrgetter("probability"), default=None)
        number = 0 if best is None else best.label
        yield Detection(
            uuid.hex() if any(uuid) else "",
            AUTOWARE_LABELS[number] if number < len(AUTOWARE_LABELS) else f"class {number}",
            getattr(one, "existence_probability", 1.0),
            message.header.frame_id,
            _xyz(one.kinematics.pose_with_covariance.pose.position),
            False,
            _autoware_more(one.kinematics, one.shape),
        )


def _autoware_more(kinematics: Any, shape: Any) -> tuple[float, ...]:
    """The twist and the shape are in the object's own frame, even if its heading is not known."""
    rotation = _xyzw(kinematics.pose_with_covariance.pose.orientation)
    velocity = applied(ORIGIN + rotation, _xyz(kinematics.twist_with_covariance.twist.linear))
    length_m, width_m, height_m = _xyz(shape.dimensions)
    if shape.type == AUTOWARE_CYLINDER:
        width_m = length_m
    elif shape.type == AUTOWARE_POLYGON and (corners := shape.footprint.points):
        length_m = 2 * max(abs(corner.x) for corner in corners)
        width_m = 2 * max(abs(corner.y) for corner in corners)
    is_headed = kinematics.orientation_availability or shape.type == AUTOWARE_POLYGON
    return (*velocity, length_m, width_m, height_m, *(rotation if is_headed else NO_ROTATION))


def _poses(message: Any) -> Iterator[Detection]:
    for one in message.poses:
        yield Detection("", "", 1.0, message.header.frame_id, _xyz(one.position))


# Particle clouds and waypoints have this type too, so such a topic is read only when it is named.
POSE_ARRAY = "geometry_msgs/msg/PoseArray"
ADAPTERS: dict[str, Callable[[Any], Iterable[Detection]]] = {
    "vision_msgs/msg/Detection3DArray": _vision,
    "yolo_msgs/msg/DetectionArray": _yolo,
    "yolov8_msgs/msg/DetectionArray": _yolo,
    "zed_msgs/msg/ObjectsStamped": _zed,
    "zed_interfaces/msg/ObjectsStamped": _zed,
    "people_msgs/msg/People": _people,
    "autoware_perception_msgs/msg/TrackedObjects": _autoware,
    "autoware_auto_perception_msgs/msg/TrackedObjects": _autoware,
    POSE_ARRAY: _poses,
}
_PICKS: dict[object, dict[str, Pick]] = {
    _vision: {"detections": _BOX, "results": _RESULT},
    _yolo: {"detections": _YOLO_BOX},
    _zed: {"objects": _ZED_OBJECT},
}


def picks_for(type_name: str) -> dict[str, Pick]:
    """What a decoder may reduce a message of this type to."""
    return _PICKS.get(ADAPTERS.get(type_name), {})


def adapt(type_name: str, message: Any) -> Detections:
    stamp_s = seconds(message.header.stamp)
    if not stamp_s and ADAPTERS[type_name] is _vision and message.detections:
        whole_s, nanoseconds, *_ = _BOX.of_each(message.detections)[0]
        stamp_s = whole_s + nanoseconds * 1e-9
    return Detections(stamp_s, list(ADAPTERS[type_name](message)))
