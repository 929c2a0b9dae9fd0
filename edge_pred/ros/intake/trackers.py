"""The built-in trackers: the paths of their fields, and code for what a path cannot say.

`a|b` takes the first path that this version of a type has, and one that ends in `|` may be missing.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from edge_pred.ros.intake.adapters import (
    NO_ROTATION,
    NOTHING_MORE,
    ORIGIN,
    UNKNOWN,
    Detection,
    as_detection,
)
from edge_pred.ros.intake.rigid import applied

# depthai's boxes are 0.01 deep, and no person is 3 m wide.
FLAT_BOX_M, WIDEST_BOX_M = 0.011, 3.0
ZED_UNTRACKED, ZED_SEEN = 0, 1
_CLASSES = "unknown car truck bus trailer motorcycle bicycle pedestrian animal"
AUTOWARE_LABELS = {"": "unknown"} | {str(n): name for n, name in enumerate(_CLASSES.split())}
AUTOWARE_CYLINDER, AUTOWARE_POLYGON = 1, 2
SPENCER_UNSET_VARIANCE = 99_999
# Which topic is taken when none is named. Particle clouds and waypoints are pose arrays too.
FIRST_CHOICE, SECOND_CHOICE, ONLY_IF_NAMED = range(3)
# A `Detection`'s fields, and then the values of the description's `extras`.
Rows = list[tuple[Any, ...]]


class Description(NamedTuple):
    fields: Mapping[str, str]  # paths by role
    quirk: Callable[[Rows], list[Detection]] | None = None
    extras: tuple[str, ...] = ()  # the paths of what else the quirk needs
    rank: int = FIRST_CHOICE


def _vision(rows: Rows) -> list[Detection]:
    """depthai has pixels in the box, and leaves the result's pose at zero where it has no depth."""
    found, from_boxes, in_pixels = list[Detection](), [], False
    for name, label, score, frame, position, guessed, more, centre in rows:
        if more[5] < FLAT_BOX_M and max(more[3:5]) > WIDEST_BOX_M:
            more, is_in_metres = NOTHING_MORE, False
        else:
            is_in_metres = True
        if position != ORIGIN:
            in_pixels |= math.dist(position, centre) > WIDEST_BOX_M
        elif is_in_metres:
            position = centre
            from_boxes.append(len(found))
        found.append(as_detection((name, label, score, frame, position, guessed, more)))
    if in_pixels:
        for row in from_boxes:
            found[row] = found[row]._replace(position_m=ORIGIN)
    return found


def _yolo(rows: Rows) -> list[Detection]:
    """A class with no name goes by its number."""
    return [
        as_detection((name, label or str(number), score, frame, position, guessed, more))
        for name, label, score, frame, position, guessed, more, number in rows
    ]


def _zed(rows: Rows) -> list[Detection]:
    """Its confidence is in percent, and one state tells both of ids and of guesses."""
    found = []
    for name, label, percent, frame, position, _, more, state in rows:
        name, guessed = "" if state == ZED_UNTRACKED else name, state > ZED_SEEN
        found.append(as_detection((name, label, percent / 100, frame, position, guessed, more)))
    return found


def _autoware(rows: Rows) -> list[Detection]:
    """The twist and the shape are in the object's own frame, even if its heading is not known."""
    found = []
    for name, number, score, frame, position, guessed, more, is_headed, shape, corners in rows:
        (length_m, width_m, height_m), rotation = more[3:6], more[6:]
        velocity = applied(ORIGIN + rotation, more[:3])
        if shape == AUTOWARE_CYLINDER:
            width_m = length_m
        elif shape == AUTOWARE_POLYGON and corners:
            length_m, width_m = (2 * max(abs(one[axis]) for one in corners) for axis in (0, 1))
        heading = rotation if is_headed or shape == AUTOWARE_POLYGON else NO_ROTATION
        more = (*velocity, length_m, width_m, height_m, *heading)
        label = AUTOWARE_LABELS.get(number) or f"class {number}"
        found.append(as_detection((name, label, score, frame, position, guessed, more)))
    return found


def _spencer(rows: Rows) -> list[Detection]:
    """A value that was not set has a huge variance."""
    found = []
    for name, label, score, frame, position, guessed, more, z_m2, vx_m2_s2, vz_m2_s2 in rows:
        if z_m2 > SPENCER_UNSET_VARIANCE:
            position = (*position[:2], 0.0)
        if vx_m2_s2 > SPENCER_UNSET_VARIANCE:
            more = UNKNOWN + more[3:]
        elif vz_m2_s2 > SPENCER_UNSET_VARIANCE:
            more = (*more[:2], 0.0, *more[3:])
        found.append(as_detection((name, label, score, frame, position, guessed, more)))
    return found


# Before ROS 2 Galactic, a result had no hypothesis round its class and score.
_BEST, _OLD_BEST = "results[max:hypothesis.score]", "results[max:score]"
VISION = Description(
    {
        "items": "detections",
        "id": "id|tracking_id|",
        "label": f"{_BEST}.hypothesis.class_id|{_OLD_BEST}.id",
        "score": f"{_BEST}.hypothesis.score|{_OLD_BEST}.score",
        "position": f"{_BEST}.pose|{_OLD_BEST}.pose",
        "size": "bbox.size",
        "orientation": "bbox.center",
    },
    _vision,
    ("bbox.center.position",),
)
YOLO = Description(
    {
        "items": "detections",
        "id": "id",
        "label": "class_name",
        "score": "score",
        "frame": "bbox3d.frame_id",
        "position": "bbox3d.center",
        "size": "bbox3d.size",
        "orientation": "bbox3d.center",
    },
    _yolo,
    ("class_id",),
)
ZED = Description(
    {
        "items": "objects",
        "id": "instance_id|label_id",  # Only the ROS 1 wrapper has the first.
        "label": "label",
        "score": "confidence",
        "position": "position",
        "velocity": "velocity",
        "size": "dimensions_3d[2],dimensions_3d[0],dimensions_3d[1]",
    },
    _zed,
    ("tracking_state",),
)
# HuNavSim keeps the yaw and its rate in z, which moves nobody sideways in its level frame.
PEOPLE = Description(
    {
        "items": "people",
        "id": "name",
        "score": "reliability",
        "position": "position",
        "velocity": "velocity",
    }
)
AUTOWARE = Description(
    {
        "items": "objects",
        "id": "object_id",
        "label": "classification[max:probability].label",
        "score": "existence_probability|",
        "position": "kinematics.pose_with_covariance",
        "orientation": "kinematics.pose_with_covariance",
        "velocity": "kinematics.twist_with_covariance",
        "size": "shape.dimensions",
    },
    _autoware,
    ("kinematics.orientation_availability", "shape.type", "shape.footprint.points"),
)
NAV2_DYNAMIC = Description(
    {
        "items": "obstacles",
        "id": "uuid|id",
        "score": "score|",
        "position": "position",
        "velocity": "velocity",
        "size": "size|",
        "orientation": "orientation|",
    },
    rank=SECOND_CHOICE,
)
SPENCER = Description(
    {
        "items": "tracks",
        "id": "track_id",
        "position": "pose",
        "velocity": "twist",
        "seen": "is_matched|",
        "hidden": "is_occluded|",
    },
    _spencer,
    ("pose.covariance[14]", "twist.covariance[0]", "twist.covariance[14]"),
    SECOND_CHOICE,
)
TRACKERS = {
    "vision_msgs/msg/Detection3DArray": VISION,
    "yolo_msgs/msg/DetectionArray": YOLO,
    "yolov8_msgs/msg/DetectionArray": YOLO,
    "zed_msgs/msg/ObjectsStamped": ZED,
    "zed_interfaces/msg/ObjectsStamped": ZED,
    "people_msgs/msg/People": PEOPLE,
    "autoware_perception_msgs/msg/TrackedObjects": AUTOWARE,
    "autoware_auto_perception_msgs/msg/TrackedObjects": AUTOWARE,
    "nav2_dynamic_msgs/msg/ObstacleArray": NAV2_DYNAMIC,
    "spencer_tracking_msgs/msg/TrackedPersons": SPENCER,
    "geometry_msgs/msg/PoseArray": Description(
        {"items": "poses", "position": "position"}, rank=ONLY_IF_NAMED
    ),
}


def described(type_name: str, fields: Mapping[str, str]) -> Description:
    """The user's fields amend a built-in description, unless they name the items afresh."""
    if "items" in fields or type_name not in TRACKERS:
        return Description(fields)
    return TRACKERS[type_name]._replace(fields={**TRACKERS[type_name].fields, **fields})
