"""What a tracker's message comes to, whatever its type."""

import math
from functools import partial
from typing import Any, NamedTuple

from edge_pred.ros.intake.rigid import Position

ORIGIN: Position = (0.0, 0.0, 0.0)
NO_ID = ("", "-1")
UNKNOWN, NO_ROTATION = (math.nan,) * 3, (math.nan,) * 4
NOTHING_MORE = UNKNOWN + UNKNOWN + NO_ROTATION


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


# From a tuple of all its fields, without the constructor in Python, which takes twice as long.
as_detection = partial(tuple.__new__, Detection)


class Detections(NamedTuple):
    stamp_s: float
    found: list[Detection]


def seconds(stamp: Any) -> float:
    return stamp.sec + stamp.nanosec * 1e-9


def frame_name(name: str) -> str:
    """ROS 1 habits leave a slash in front."""
    return name.lstrip("/")
