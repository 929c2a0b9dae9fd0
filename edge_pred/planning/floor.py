"""The floor under the risk: whatever the paths say, each person may carry on as they are.

edge_pred_nav2's floor header has the same formula.
"""

from typing import NamedTuple

import numpy as np

from edge_pred.core.kernels import kernel, leaf, length, squared
from edge_pred.core.types import Floats, Floats1, Floats2, Floats4
from edge_pred.planning.bins import NO_BOX, Box
from edge_pred.tracking.courses import Courses, is_kept_course
from edge_pred.uncertainty.radii import COVERAGE_LEVEL

# The columns of a course at a forecast's stamp. Its spread is how far beyond contact it reaches.
X, Y, VX, VY, SPREAD, SPREAD_RATE = range(6)
NO_COURSES = np.empty((0, 6))
# The spread allows for the velocity's error, and for a drift by this share of a walker's speed.
LEAST_SPREAD_M, SPREAD_SIGMAS, DRIFT_SHARE, WALK_M_S = 0.05, 2.0, 0.1, 1.3
# A speed within this many of its errors is the noise of someone who stands.
STILL_SIGMAS = 2.5
# A course's weight falls with time, and stays under the share of people who do keep theirs.
MOST_WEIGHT, LEAST_WEIGHT, FADE_FROM_S, FADE_PER_S = 0.6, 0.06, 0.8, 0.225
# A wider spread thins the weight, until it is not worth scoring.
WIDE_M, FAINT_WEIGHT = 0.7, 0.02
# The radii hold the courses from this level on, and begin to at the level that sizes the risk.
HELD_FROM_LEVEL = 0.95


class Sweep(NamedTuple):
    """A course's disc over one slice of time."""

    place: complex  # at the slice's end
    move: complex  # during it
    back: int  # slices from the leg's end
    weight: float
    contact_m: float
    reach_m: float


@kernel
def courses_at(courses: Courses, stamp_s: float) -> Floats2:
    """(courses, 6): each carried on from its sighting."""
    found = np.empty((len(courses), 6))
    for row, course in enumerate(courses):
        noise = (STILL_SIGMAS * course.error_m_s) ** 2 / max(squared(course.velocity_m_s), 1e-12)
        age_s, velocity_m_s = stamp_s - course.seen_s, course.velocity_m_s * max(1 - noise**2, 0.0)
        place, own = course.point + velocity_m_s * age_s, found[row]
        own[X], own[Y] = place.real, place.imag
        own[VX], own[VY] = velocity_m_s.real, velocity_m_s.imag
        drift_m_s = DRIFT_SHARE * min(length(velocity_m_s), WALK_M_S)
        own[SPREAD_RATE] = SPREAD_SIGMAS * course.error_m_s + drift_m_s
        own[SPREAD] = LEAST_SPREAD_M + own[SPREAD_RATE] * max(age_s, 0.0)
    return found


@kernel
def hold_courses(
    radii_m: Floats2,
    probability: float,
    times_s: Floats1,
    paths: Floats4,
    courses: Floats2,
    tracked: Courses,
) -> None:
    """Widen (people, steps) radii round path 0, until high levels hold whoever keeps a course."""
    share = min((probability - COVERAGE_LEVEL) / (HELD_FROM_LEVEL - COVERAGE_LEVEL), 1.0)
    for row, course in enumerate(courses):
        if not is_kept_course(tracked, row):
            continue
        person, held_m = tracked[row].owner, 0.0
        for step, time_s in enumerate(times_s):
            first = complex(paths[person, 0, step, 0], paths[person, 0, step, 1])
            off_m = length(_place(course, time_s) - first)
            held_m = max(held_m, off_m + min(_spread_m(course, time_s), WIDE_M))
            radii_m[person, step] = max(radii_m[person, step], share * held_m)


@leaf
def course_box(course: Floats, from_s: float, to_s: float, margin_m: float) -> Box:
    """All that it reaches between these times, and a margin. It is empty if it is faint."""
    if _weight(course, from_s) < FAINT_WEIGHT:
        return NO_BOX
    start, end = _place(course, from_s), _place(course, to_s)
    margin_m += _spread_m(course, to_s)
    left, right = min(start.real, end.real), max(start.real, end.real)
    bottom, top = min(start.imag, end.imag), max(start.imag, end.imag)
    return Box(left - margin_m, right + margin_m, bottom - margin_m, top + margin_m)


@leaf
def sweep_of(course: Floats, end_s: float, slice_s: float, back: int, contact_m: float) -> Sweep:
    move, reach_m = complex(course[VX], course[VY]) * slice_s, contact_m + _spread_m(course, end_s)
    return Sweep(_place(course, end_s), move, back, _weight(course, end_s), contact_m, reach_m)


@leaf
def _place(course: Floats, time_s: float) -> complex:
    return complex(course[X] + course[VX] * time_s, course[Y] + course[VY] * time_s)


@leaf
def _spread_m(course: Floats, time_s: float) -> float:
    return course[SPREAD] + course[SPREAD_RATE] * max(time_s, 0.0)


@leaf
def _weight(course: Floats, time_s: float) -> float:
    faded = max(MOST_WEIGHT - FADE_PER_S * max(time_s - FADE_FROM_S, 0.0), LEAST_WEIGHT)
    return faded * min(WIDE_M / _spread_m(course, time_s), 1.0)
