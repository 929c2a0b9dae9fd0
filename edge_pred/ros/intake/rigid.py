"""Rigid motions in space, as plain numbers: for one at a time, NumPy would be the slow part."""

import math

from edge_pred.core.transforms import Pose

Position = tuple[float, float, float]
Rigid = tuple[float, ...]  # x, y, z in metres, then a unit quaternion's x, y, z, w
IDENTITY: Rigid = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)


def applied(motion: Rigid, position_m: tuple[float, ...]) -> Position:
    (x_m, y_m, z_m, x, y, z, w), (a, b, c) = motion, position_m
    # Twice the cross product of the quaternion's vector and the position.
    u, v, t = 2 * (y * c - z * b), 2 * (z * a - x * c), 2 * (x * b - y * a)
    return (
        x_m + a + w * u + y * t - z * v,
        y_m + b + w * v + z * u - x * t,
        z_m + c + w * t + x * v - y * u,
    )


def composed(outer: Rigid, inner: Rigid) -> Rigid:
    (x, y, z, w), (a, b, c, d) = outer[3:], inner[3:]
    return (
        *applied(outer, inner[:3]),
        w * a + x * d + y * c - z * b,
        w * b + y * d + z * a - x * c,
        w * c + z * d + x * b - y * a,
        w * d - x * a - y * b - z * c,
    )


def inverse(motion: Rigid) -> Rigid:
    x_m, y_m, z_m, x, y, z, w = motion
    return (*applied((0.0, 0.0, 0.0, -x, -y, -z, w), (-x_m, -y_m, -z_m)), -x, -y, -z, w)


def from_above(motion: Rigid) -> tuple[complex, complex, complex, complex]:
    """Where its origin and its x, y and z axes lie in the plane."""
    x_m, y_m, _, x, y, z, w = motion
    return (
        complex(x_m, y_m),
        complex(1 - 2 * (y * y + z * z), 2 * (x * y + z * w)),
        complex(2 * (x * y - z * w), 1 - 2 * (x * x + z * z)),
        complex(2 * (x * z + y * w), 2 * (y * z - x * w)),
    )


def as_pose(motion: Rigid) -> Pose:
    x_m, y_m, _, x, y, z, w = motion
    return Pose(x_m, y_m, math.atan2(2 * (x * y + z * w), 1 - 2 * (y * y + z * z)))


def half_angle(start: Rigid, stop: Rigid) -> tuple[float, float]:
    """Also the sign that makes the second quaternion the nearer of its two spellings."""
    dot = start[3] * stop[3] + start[4] * stop[4] + start[5] * stop[5] + start[6] * stop[6]
    return math.acos(min(abs(dot), 1)), math.copysign(1, dot)


def angle_rad(start: Rigid, stop: Rigid) -> float:
    return 2 * half_angle(start, stop)[0]


def between(start: Rigid, stop: Rigid, share: float) -> Rigid:
    half_rad, sign = half_angle(start, stop)
    first, second = 1 - share, share
    if half_rad > 1e-6:
        sine = math.sin(half_rad)
        first, second = math.sin(first * half_rad) / sine, math.sin(second * half_rad) / sine
    moved = [start[n] + (stop[n] - start[n]) * share for n in (0, 1, 2)]
    return (*moved, *[start[n] * first + stop[n] * second * sign for n in (3, 4, 5, 6)])
