"""The places, velocities and boxes of detections, from their message's frame on to the floor."""

import cmath
import math
from struct import Struct

import numpy as np

from edge_pred.core.kernels import kernel, leaf, squared
from edge_pred.core.types import Floats, Floats1, Floats2, Indices1, Points, Points1, Points2
from edge_pred.tracking.details import COLUMNS, HEADING, KIND, LENGTH, MAX_SIZE_M, VX, VY, WIDTH

# A detection's `more`: its velocity, the sides of its box, and that box's quaternion.
VELOCITY, SIDES, ROTATION, NUMBERS = 0, 3, 6, 10
# Packing is the quickest way from tuples to an array.
POSITION, MORE = Struct("3d"), Struct(f"{NUMBERS}d")


@kernel
def on_floor(
    positions_m: Floats1, more: Floats1, axes: Points2, frames: Indices1, kinds: Indices1
) -> tuple[Points1, Points1, Floats2]:
    """`Measurements`' arrays. Each one's frame is a row of `axes`: see `from_above`."""
    points, as_given = np.empty(len(frames), np.complex128), np.empty(len(frames), np.complex128)
    details = np.empty((len(frames), COLUMNS))
    for row in range(len(frames)):
        own, seen = more[row * NUMBERS :], axes[frames[row]]
        x_m, y_m, z_m = positions_m[3 * row], positions_m[3 * row + 1], positions_m[3 * row + 2]
        # One of y and z is the height, in a camera's frame or any other.
        points[row], as_given[row] = seen[0] + _flat(seen, x_m, y_m, z_m), complex(x_m, y_m + z_m)
        velocity_m_s = _flat(seen, own[VELOCITY], own[VELOCITY + 1], own[VELOCITY + 2])
        details[row, VX], details[row, VY] = velocity_m_s.real, velocity_m_s.imag
        length_m, width_m, heading_rad = _footprint(seen, own)
        details[row, LENGTH] = length_m if 0 < length_m <= MAX_SIZE_M else math.nan
        details[row, WIDTH] = width_m if 0 < width_m <= MAX_SIZE_M else math.nan
        details[row, HEADING], details[row, KIND] = heading_rad, kinds[row]
    return points, as_given, details


@leaf
def _flat(axes: Points, x: float, y: float, z: float) -> complex:
    return complex(axes[1] * x + axes[2] * y + axes[3] * z)


@leaf
def _footprint(axes: Points, more: Floats) -> tuple[float, float, float]:
    """The length, width and heading that are left without the side that is most upright."""
    x_m, y_m, z_m = more[SIDES], more[SIDES + 1], more[SIDES + 2]
    x, y, z, w = more[ROTATION], more[ROTATION + 1], more[ROTATION + 2], more[ROTATION + 3]
    if not math.isfinite(x + y + z + w):
        return (y_m, x_m, math.nan) if y_m > x_m else (x_m, y_m, math.nan)
    # A quaternion that was left at zero turns nothing.
    two = 2 / max(x * x + y * y + z * z + w * w, 1e-12)
    along_x = _flat(axes, 1 - two * (y * y + z * z), two * (x * y + z * w), two * (x * z - y * w))
    along_y = _flat(axes, two * (x * y - z * w), 1 - two * (x * x + z * z), two * (y * z + x * w))
    along_z = _flat(axes, two * (x * z + y * w), two * (y * z - x * w), 1 - two * (x * x + y * y))
    if squared(along_x) < min(squared(along_y), squared(along_z)):
        return y_m, z_m, cmath.phase(along_y)
    return x_m, z_m if squared(along_y) < squared(along_z) else y_m, cmath.phase(along_x)
