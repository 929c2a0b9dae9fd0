"""Beds, carts and others that a disc does not hold: their boxes, and which way those will lie."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from edge_pred.core.kernels import kernel, leaf, length
from edge_pred.core.settings import PERSON_RADIUS_M
from edge_pred.core.types import Floats, Floats1, Floats2, Floats4, Indices1, Mask
from edge_pred.planning.floor import SPREAD_SIGMAS, VX, VY
from edge_pred.tracking.details import PERSON, THING
from edge_pred.tracking.people import People

# A tracker's box round one person is seldom longer than this.
LONGEST_PERSON_M = 1.0
# A slower turn is the noise of a tracker's headings.
STILL_RAD_S = 0.15
# A body follows a path's direction no more tightly, so a path's shuffling does not spin it.
TURNING_RADIUS_M = 0.7
# The last axis of `Bodies.headings`: the body lies within `SWING` either side of `MIDDLE`.
MIDDLE, SWING = range(2)
ANY_WAY_RAD = math.pi / 2


class Bodies(NamedTuple):
    """Those in a forecast who are scored as boxes."""

    owners: Indices1  # (bodies,), rows of the forecast
    sizes_m: Floats2  # (bodies, 2): length and width
    # (bodies, modes + 1, 1 + steps, 2), radians: from now along each path, and then the course.
    headings: Floats4


def are_people(people: People) -> Mask:
    """All but those whom a label or a size shows to be something else."""
    is_person = np.ones(len(people.ids), bool)
    if people.kinds is not None:
        is_person &= people.kinds != THING
    if people.sizes_m is not None:
        is_person &= ~(people.sizes_m > LONGEST_PERSON_M).any(axis=1)
    return is_person


def bodies_of(
    people: People,
    courses: Floats2,
    times_s: Floats1,
    starts: Floats2,
    paths: Floats4,
    age_s: Floats,
) -> Bodies:
    """The arrays are those of the people's forecast."""
    _, modes, steps, _ = paths.shape
    if people.sizes_m is None or people.headings_world is None or people.turn_rates_rad_s is None:
        nobody = np.empty(0, np.int64)
        return Bodies(nobody, np.empty((0, 2)), np.empty((0, modes + 1, 1 + steps, 2)))
    longest_m = np.fmax(*people.sizes_m.T)
    # Arms and strides fill a person's box, and the disc is tuned to allow for those.
    is_labelled = people.kinds is not None and people.kinds == PERSON
    owners = np.flatnonzero(
        longest_m > np.where(is_labelled, LONGEST_PERSON_M, 2 * PERSON_RADIUS_M)
    )
    sizes_m = people.sizes_m[owners]
    sizes_m = np.where(np.isnan(sizes_m), longest_m[owners, None], sizes_m)
    own = people.headings_world, people.turn_rates_rad_s, people.courses["error_m_s"], age_s
    headings = _headings(times_s, *(one[owners] for one in (*own, courses, starts, paths)))
    return Bodies(owners, sizes_m, headings)


@kernel
def _headings(
    times_s: Floats1,
    seen_rad: Floats1,
    rates_rad_s: Floats1,
    errors_m_s: Floats1,
    ages_s: Floats1,
    courses: Floats2,
    starts: Floats2,
    paths: Floats4,
) -> Floats4:
    """A body may keep its heading, go on turning, or follow its path. All three count."""
    bodies, modes, steps, _ = paths.shape
    found = np.empty((bodies, modes + 1, 1 + steps, 2))
    for body in range(bodies):
        velocity_m_s = complex(courses[body, VX], courses[body, VY])
        heading_rad, doubt_rad, rate_rad_s = seen_rad[body], 0.0, rates_rad_s[body]
        rate_rad_s *= max(1 - STILL_RAD_S**2 / max(rate_rad_s**2, 1e-12), 0.0)
        if math.isnan(heading_rad):
            heading_rad = cmath.phase(velocity_m_s)
            doubt_rad = ANY_WAY_RAD
            if velocity_m_s:
                doubt_rad = SPREAD_SIGMAS * errors_m_s[body] / length(velocity_m_s)
        # One that moves sideways stays sideways to its path.
        way_rad = cmath.phase(velocity_m_s) if velocity_m_s else heading_rad
        for mode in range(modes + 1):
            place, followed_rad = complex(starts[body, 0], starts[body, 1]), 0.0
            for step in range(1 + steps):
                if step and mode < modes:
                    to = complex(paths[body, mode, step - 1, 0], paths[body, mode, step - 1, 1])
                    followed_rad += _turn_rad(way_rad + followed_rad, to - place)
                    place = to
                turned_rad = rate_rad_s * (ages_s[body] + (times_s[step - 1] if step else 0.0))
                right_rad = min(followed_rad, turned_rad, 0.0)
                left_rad = max(followed_rad, turned_rad, 0.0)
                own = found[body, mode, step]
                own[MIDDLE] = heading_rad + (left_rad + right_rad) / 2
                own[SWING] = min(doubt_rad + (left_rad - right_rad) / 2, ANY_WAY_RAD)
    return found


@leaf
def _turn_rad(way_rad: float, move: complex) -> float:
    """Towards the move's line, since backing up is no turn."""
    off_rad = (cmath.phase(move) - way_rad + math.pi / 2) % math.pi - math.pi / 2
    most_rad = length(move) / TURNING_RADIUS_M
    return min(max(off_rad, -most_rad), most_rad)
