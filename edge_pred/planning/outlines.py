"""Where a robot's centre touches a body. edge_pred_nav2's outline header has the same formulas."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from edge_pred.core.kernels import leaf
from edge_pred.core.types import Floats2, Floats4, Indices1
from edge_pred.planning.bodies import LONGEST_PERSON_M, MIDDLE, SWING, Bodies

# A box this short may be a person's, and has their round corners. Longer ones grow square.
ROUND_UP_TO_M = 0.7
# The outline blends into the disc that holds the box, fast enough to hold its swing to within 5%.
DISC_AT_RAD = 0.5
ZERO, ONE = np.float32(0), np.float32(1)
DISC = -1


class Shapes(NamedTuple):
    """A forecast's bodies, as `touch_chance` takes them."""

    # The body of each person and of each course, or DISC. Both are empty if there is no body.
    of_people: Indices1
    of_courses: Indices1
    sizes_m: Floats2
    headings: Floats4
    person_m: float


ALL_DISCS = Shapes(
    np.empty(0, np.int64), np.empty(0, np.int64), np.empty((0, 2)), np.empty((0, 0, 0, 2)), 0.0
)


class Outline(NamedTuple):
    """All within `contact_m - inset_m` of a core rectangle. With no core it is a person's disc."""

    cos: np.float32
    sin: np.float32
    along_m: np.float32  # half of the core's sides
    across_m: np.float32
    inset_m: np.float32  # the lesser of those
    contact_m: float  # the radius of the largest disc in it
    extent_m: float  # and of the least one round it


def shapes_of(bodies: Bodies, people: int, course_owners: Indices1, person_m: float) -> Shapes:
    rows = np.full(people, DISC, np.int64)
    rows[bodies.owners] = range(len(bodies.owners))
    return Shapes(rows, rows[course_owners], bodies.sizes_m, bodies.headings, person_m)


@leaf
def body_of(bodies: Indices1, row: int) -> int:
    return int(bodies[row]) if len(bodies) else DISC


@leaf
def outline_at(
    shapes: Shapes, body: int, mode: int, step: int, left: float, contact_m: float
) -> Outline:
    """With `left` of that step to go. It holds the disc of `contact_m`, `person_m` and all."""
    if body == DISC:
        return Outline(ONE, ZERO, ZERO, ZERO, ZERO, contact_m, contact_m)
    size_m, headings, person_m = shapes.sizes_m[body], shapes.headings[body, mode], shapes.person_m
    heading_rad = headings[step + 1, MIDDLE] * (1 - left) + headings[step, MIDDLE] * left
    swing_rad = headings[step + 1, SWING] * (1 - left) + headings[step, SWING] * left
    roundness = (LONGEST_PERSON_M - max(size_m[0], size_m[1])) / (LONGEST_PERSON_M - ROUND_UP_TO_M)
    corner_m = max(person_m * min(roundness, 1.0), person_m - min(size_m[0], size_m[1]) / 2, 0.0)
    along_m = max(size_m[0] / 2, person_m) - corner_m
    across_m = max(size_m[1] / 2, person_m) - corner_m
    blend, diagonal_m = min(swing_rad / DISC_AT_RAD, 1.0), math.hypot(along_m, across_m)
    along_m, across_m = along_m * (1 - blend), across_m * (1 - blend)
    beyond_m, inset_m = contact_m - person_m + corner_m, min(along_m, across_m)
    axis = cmath.rect(1.0, heading_rad)
    return Outline(
        np.float32(axis.real),
        np.float32(axis.imag),
        np.float32(along_m),
        np.float32(across_m),
        np.float32(inset_m),
        beyond_m + blend * diagonal_m + inset_m,
        beyond_m + diagonal_m,
    )


@leaf
def extent_m(shapes: Shapes, body: int, contact_m: float) -> float:
    """It is the same whichever way a body lies."""
    return outline_at(shapes, body, 0, 0, 0.0, contact_m).extent_m


@leaf
def soft_disc_m2(contact_m: float, spread_m: float) -> tuple[float, float]:
    """At the distance d from a path, its share is `clip((reach - d²) / edge, 0, 1)²`.

    The edge keeps the disc's volume at its area, so blurring moves risk and never adds any.
    """
    reach_m2, contact_m2 = (contact_m + spread_m) ** 2, contact_m**2
    if reach_m2 <= 3 * contact_m2:
        return reach_m2, 1.5 * (reach_m2 - contact_m2)
    return reach_m2, reach_m2 * math.sqrt(reach_m2 / (3 * contact_m2))


@leaf
def own_axes(outline: Outline, x: np.float32, y: np.float32) -> tuple[np.float32, np.float32]:
    return x * outline.cos + y * outline.sin, y * outline.cos - x * outline.sin


@leaf
def distance_m(outline: Outline, along: np.float32, across: np.float32) -> np.float32:
    """From the centre of a disc of `contact_m` that the point lies as far in or out of."""
    along, across = abs(along) - outline.along_m, abs(across) - outline.across_m
    return outline.inset_m + _outside_m(along, across) + min(max(along, across), ZERO)


@leaf
def swept_distance_m(
    outline: Outline, along: np.float32, across: np.float32, x: np.float32, y: np.float32
) -> np.float32:
    """The same, or slightly less, at the closest on a move by (x, y) that ended at the point."""
    x, y = x * np.float32(0.5), y * np.float32(0.5)
    along, across = along - x, across - y
    apart_m = _outside_m(
        abs(along) - abs(x) - outline.along_m, abs(across) - abs(y) - outline.across_m
    )
    aside_m2 = abs(along * y - across * x) - outline.along_m * abs(y) - outline.across_m * abs(x)
    return outline.inset_m + max(apart_m, aside_m2 / (np.sqrt(x * x + y * y) + np.float32(1e-9)))


@leaf
def _outside_m(along: np.float32, across: np.float32) -> np.float32:
    along, across = max(along, ZERO), max(across, ZERO)
    gap_m: np.float32 = np.sqrt(along * along + across * across)
    return gap_m
