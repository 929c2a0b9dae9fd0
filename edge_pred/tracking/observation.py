"""What a caller passes to `observe`, and the checks on it, made before any history changes."""

import cmath
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edge_pred.core.arrays import real_numbers
from edge_pred.core.errors import InputError
from edge_pred.core.kernels import kernel, kernel_array
from edge_pred.core.settings import (
    MAX_COORDINATE_M,
    MAX_PEOPLE_PER_OBSERVATION,
    MAX_STAMP_S,
    STAMP_TOLERANCE_S,
)
from edge_pred.core.transforms import NOWHERE, Pose
from edge_pred.core.types import Floats, Floats2, PersonId, Points, Points1

PLAIN_IDS = frozenset((int, str))


class Observation(NamedTuple):
    """Everyone seen at one time, in the order of `Predictor.observe`'s arguments."""

    stamp_s: float
    ids: list[PersonId]
    xy: Floats  # (people, 2), metres; robot frame with a pose, else a fixed frame
    robot_pose: Pose | None = None

    def in_world(self, details: Floats | None = None) -> "Measurements":
        points, given = _in_world(kernel_array(self.xy, np.float64), *(self.robot_pose or NOWHERE))
        return Measurements(self.stamp_s, self.ids, points, self.robot_pose, 0, given, details)


class DetailedObservation(NamedTuple):
    """With the rest of those arguments."""

    stamp_s: float
    ids: list[PersonId]
    xy: Floats
    robot_pose: Pose | None
    velocities: Floats | None
    sizes: Floats | None
    headings: Floats | None


class Measurements(NamedTuple):
    """The same in the fixed frame, which is what histories take, from a caller or a message."""

    stamp_s: float
    ids: Sequence[PersonId | None]  # None where the tracker gives none
    points_world: Points
    robot_pose: Pose | None = None
    unusable: int = 0  # people who were reported, but left out for their position
    # As the tracker gave them, where that is another frame. Only their repeats are looked at.
    points_sensor: Points | None = None
    details: Floats | None = None  # a row for each, with the columns of `tracking.details`


@kernel
def _in_world(xy: Floats2, x_m: float, y_m: float, yaw_rad: float) -> tuple[Points1, Points1]:
    """And as given. An infinite position comes out as NaN, which the tracker drops."""
    points, turn = np.empty(len(xy), np.complex128), cmath.rect(1.0, yaw_rad)
    given = np.empty(len(xy), np.complex128)
    for row in range(len(xy)):
        given[row] = complex(xy[row, 0], xy[row, 1])
        points[row] = given[row] * turn + complex(x_m, y_m)
    return points, given


def checked_observation(
    stamp_s: float, ids: Iterable[PersonId], xy: ArrayLike, robot_pose: ArrayLike | None
) -> Observation:
    stamp_s = checked_stamp(stamp_s, "stamp_s")
    id_list = _checked_ids(ids)
    positions = real_numbers(xy, "xy")
    if positions.shape == (0,):
        positions = positions.reshape(0, 2)
    if positions.ndim != 2 or positions.shape[1] != 2:
        raise InputError(f"xy must have shape (people, 2), not {positions.shape}")
    if len(positions) != len(id_list):
        raise InputError(f"got {len(id_list)} ids but {len(positions)} rows of xy")
    return Observation(stamp_s, id_list, positions, _checked_pose(robot_pose))


def checked_stamp(value: float, name: str) -> float:
    if isinstance(value, float) and abs(value) <= MAX_STAMP_S:
        return float(value)
    stamp_s = real_numbers(value, name)
    if stamp_s.shape != () or not np.isfinite(stamp_s):
        raise InputError(f"{name} must be one finite number of seconds, not {value!r}")
    if abs(stamp_s) > MAX_STAMP_S:
        raise InputError(f"{name} is {value:g}: too large for seconds. Is it in ms or ns?")
    if getattr(value, "dtype", None) == np.float32 and abs(np.spacing(value)) > STAMP_TOLERANCE_S:
        raise InputError(f"{name} is a float32, too coarse at {value:g} s. Keep stamps in float64.")
    return float(stamp_s)


def _checked_pose(robot_pose: ArrayLike | None) -> Pose | None:
    if robot_pose is None:
        return None
    pose: Any = robot_pose
    is_three = isinstance(pose, tuple) and len(pose) == 3
    if not (is_three and type(pose[0]) is type(pose[1]) is type(pose[2]) is float):
        pose = real_numbers(robot_pose, "robot_pose")
        if pose.shape != (3,):
            raise InputError(f"robot_pose must be (x, y, yaw), but has shape {pose.shape}")
        pose = pose.tolist()
    if not math.hypot(*pose) <= MAX_COORDINATE_M:
        raise InputError(f"robot_pose must be finite and within {MAX_COORDINATE_M:g}, not {pose}")
    return Pose(*pose)


def _checked_ids(ids: Iterable[PersonId]) -> list[PersonId]:
    given = ids.tolist() if isinstance(ids, np.ndarray) else ids
    # A set has no order to match xy's rows, unless it is a dict's keys.
    if type(given) is not list and (
        isinstance(given, str | bytes | Mapping)
        or (isinstance(given, Set) and not hasattr(given, "mapping"))
        or not isinstance(given, Iterable)
    ):
        raise InputError(f"ids must be a sequence, one id a row of xy, not {type(ids).__name__}")
    id_list = list(given)
    if len(id_list) > MAX_PEOPLE_PER_OBSERVATION:
        raise InputError(
            f"{len(id_list):,} people in one call; the limit is {MAX_PEOPLE_PER_OBSERVATION:,}"
        )
    if not PLAIN_IDS.issuperset(map(type, id_list)):
        id_list = [_plain_id(person) for person in id_list]
    if len(set(id_list)) != len(id_list):
        repeated, count = Counter(id_list).most_common(1)[0]
        raise InputError(f"id {repeated!r} is repeated {count} times in one call")
    return id_list


def _plain_id(person: Any) -> PersonId:
    if isinstance(person, str):
        return str(person)
    # Ids cut from a table of floats arrive as 7.0.
    whole = isinstance(person, float | np.floating) and float(person).is_integer()
    if whole or (isinstance(person, Integral) and not isinstance(person, bool)):
        return int(person)
    raise InputError(f"ids must be integers or strings, not {person!r}")
