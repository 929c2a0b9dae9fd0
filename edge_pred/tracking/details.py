"""What a tracker may say of someone besides their place: velocity, size, heading and kind."""

import cmath
import math

import numpy as np
from numpy.typing import ArrayLike

from edge_pred.core.arrays import real_numbers
from edge_pred.core.errors import InputError
from edge_pred.core.kernels import kernel, kernel_array
from edge_pred.core.types import Floats, Floats1, Floats2

# The columns of details, which have a row for each person. They are in the world's frame, and NaN
# where unknown.
COLUMNS = 6
VX, VY, LENGTH, WIDTH, HEADING, KIND = range(COLUMNS)
# By its label, a track is a person or some other thing that the user has listed.
UNTOLD, PERSON, THING = range(3)
# Longer than a bus, and shorter than a person is wide in centimetres.
MAX_SIZE_M = 20.0
NO_PAIRS, NO_HEADINGS = np.empty((0, 2)), np.empty(0)

# `observe`'s velocities, sizes and headings.
Arguments = tuple[Floats | None, Floats | None, Floats | None]


def checked_details(
    people: int,
    velocities: ArrayLike | None,
    sizes: ArrayLike | None,
    headings: ArrayLike | None,
    yaw_rad: float,
) -> Floats | None:
    """From `observe`'s arguments, whose frame has this yaw in the world."""
    if velocities is None and sizes is None and headings is None:
        return None
    velocities = NO_PAIRS if velocities is None else _rows(velocities, "velocities", (people, 2))
    sizes = NO_PAIRS if sizes is None else _rows(sizes, "sizes", (people, 2))
    headings = NO_HEADINGS if headings is None else _rows(headings, "headings", (people,))
    details, bad_row = _details(people, velocities, sizes, headings, yaw_rad)
    if bad_row >= 0:
        cause = "is negative" if (sizes[bad_row] < 0).any() else "is too large. Is it in mm or cm?"
        raise InputError(
            f"sizes must be lengths and widths from 0 to {MAX_SIZE_M:g} m, or NaN, but row "
            f"{bad_row}, {sizes[bad_row].tolist()}, {cause}"
        )
    return details


def as_arguments(details: Floats, yaw_rad: float) -> Arguments:
    """The reverse of `checked_details`, which has no place for the kinds."""
    velocities = (details[:, VX] + 1j * details[:, VY]) * cmath.rect(1.0, -yaw_rad)
    return (
        velocities.view(np.float64).reshape(-1, 2),
        details[:, LENGTH:HEADING],
        details[:, HEADING] - yaw_rad,
    )


def _rows(given: ArrayLike, name: str, shape: tuple[int, ...]) -> Floats:
    values = real_numbers(given, name)
    if values.shape != shape and (values.size or shape[0]):
        raise InputError(f"{name} must have shape {shape}, a row for each id, not {values.shape}")
    return kernel_array(values.reshape(shape), np.float64)


@kernel
def _details(
    people: int, velocities: Floats2, sizes: Floats2, headings: Floats1, yaw_rad: float
) -> tuple[Floats2, int]:
    """And the last row whose size is impossible, or -1. An argument that was not given is empty."""
    details, turn, bad_row = np.full((people, COLUMNS), np.nan), cmath.rect(1.0, yaw_rad), -1
    for row in range(len(velocities)):
        velocity_m_s = complex(velocities[row, 0], velocities[row, 1]) * turn
        details[row, VX], details[row, VY] = velocity_m_s.real, velocity_m_s.imag
    for row in range(len(sizes)):
        for side in range(2):
            size_m = sizes[row, side]
            bad_row = row if size_m < 0 or size_m > MAX_SIZE_M else bad_row
            details[row, LENGTH + side] = size_m if size_m > 0 else math.nan
    for row in range(len(headings)):
        details[row, HEADING] = headings[row] + yaw_rad
    return details, bad_row
