"""Changes of frame in the plane."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from edge_pred.core.types import Floats, Points


class Pose(NamedTuple):
    """The robot in the odometry frame."""

    x_m: float
    y_m: float
    yaw_rad: float


NOWHERE = Pose(0.0, 0.0, 0.0)  # of one frame in another that is the same


def as_points(xy: Floats) -> Points:
    """(..., 2) coordinates as (...) complex points; a view where the layout allows."""
    return np.ascontiguousarray(xy, dtype=np.float64).view(np.complex128)[..., 0]


def as_xy(points: Points) -> Floats:
    """(...) complex points as (..., 2) coordinates; a view where the layout allows."""
    return np.ascontiguousarray(points, np.complex128).view(np.float64).reshape(*points.shape, 2)


def world_from_robot(points_robot: Points, poses: Floats | Pose) -> Points:
    """Align to the odometry frame, with one pose for all points or one row of poses each."""
    turn, shift = _turn_and_shift(poses)
    # An infinite position comes out as NaN, which the caller drops.
    with np.errstate(invalid="ignore", over="ignore"):
        return points_robot * turn + shift


def robot_from_world(points_world: Points, poses: Floats | Pose) -> Points:
    turn, shift = _turn_and_shift(poses)
    return (points_world - shift) * turn.conjugate()


def _turn_and_shift(poses: Floats | Pose) -> tuple[Points | complex, Points | complex]:
    if isinstance(poses, tuple):
        return cmath.rect(1, poses[2]), complex(*poses[:2])
    return np.exp(1j * poses[..., 2]), poses[..., 0] + 1j * poses[..., 1]


def composed(outer: Pose, inner: Pose) -> Pose:
    """The pose in A of a frame C, from B's pose in A and C's in B."""
    turn, shift = _turn_and_shift(outer)
    point = complex(complex(*inner[:2]) * turn + shift)
    return Pose(point.real, point.imag, math.remainder(outer[2] + inner[2], math.tau))


def inverse(pose: Pose) -> Pose:
    point = -complex(*pose[:2]) * cmath.rect(1, -pose[2])
    return Pose(point.real, point.imag, -pose[2])
