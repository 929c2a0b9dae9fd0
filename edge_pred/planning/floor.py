"""The floor under the risk: whatever the paths say, each person may carry on as they are.

edge_pred_nav2's floor header has the same formula.
"""

import math
from typing import NamedTuple

import numpy as np

from edge_pred.core.kernels import inner, kernel, leaf, length, squared
from edge_pred.core.types import Floats, Floats1, Floats2, Floats4, Floats32
from edge_pred.planning.bins import NO_BOX, Bins, Box, is_empty, overlap, rows_over, run_over
from edge_pred.planning.legs import Leg, Robots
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
# The time between two steps is scored in slices no longer than this, each with its own weight.
SLICE_S = 0.26
# Instants this many contact radii apart miss only the slightest graze, so need no sweep.
UNSWEPT_RADII = 0.75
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


@inner
def meet_courses(
    bins: Bins, robots: Robots, leg: Leg, courses: Floats2, contact_m: float, clear: Floats32
) -> None:
    """Lower the chance that each robot, by rank, is clear, to what the courses leave of it."""
    slices, slice_s, moves = slices_of(bins, robots, leg)
    for back in range(slices):
        end_s = leg.to_s - back * slice_s
        margin_m = contact_m + robots.longest_m * (back + 1) / slices
        for course in courses:
            box = overlap(course_box(course, end_s - slice_s, end_s, margin_m), bins.box)
            sweep = sweep_of(course, end_s, slice_s, back, contact_m)
            if is_empty(box) or sweep.weight < FAINT_WEIGHT:
                continue
            for row in rows_over(bins, box):
                run = run_over(bins, box, row)
                _meet(sweep, bins.x[run], bins.y[run], moves[0][run], moves[1][run], clear[run])


@inner
def slices_of(bins: Bins, robots: Robots, leg: Leg) -> tuple[int, float, Floats32]:
    """How many the leg has, how long each is, and the robots' (x and y, rank) moves in one."""
    slices = max(math.ceil((leg.to_s - leg.from_s) / SLICE_S), 1)
    part, moves = np.float32(1 / slices), np.zeros((2, len(robots.points)), np.float32)
    for rank in range(int(bins.starts[-1]) * (robots.longest_m > 0)):
        whole = robots.moves[bins.order[rank]]
        moves[0, rank], moves[1, rank] = whole.real * part, whole.imag * part
    return slices, (leg.to_s - leg.from_s) / slices, moves


@leaf
def sweep_of(course: Floats, end_s: float, slice_s: float, back: int, contact_m: float) -> Sweep:
    move, reach_m = complex(course[VX], course[VY]) * slice_s, contact_m + _spread_m(course, end_s)
    return Sweep(_place(course, end_s), move, back, _weight(course, end_s), contact_m, reach_m)


@leaf
def _meet(
    sweep: Sweep, xs: Floats, ys: Floats, moves_x: Floats32, moves_y: Floats32, clear: Floats32
) -> None:
    """By the closest approach within the slice. The whole weight counts wherever they touch."""
    zero, one = np.float32(0), np.float32(1)
    reach_m2, scale = (
        np.float32(sweep.reach_m**2),
        np.float32(1 / (sweep.reach_m**2 - sweep.contact_m**2)),
    )
    unswept_m2, back = np.float32((UNSWEPT_RADII * sweep.contact_m) ** 2), np.float32(sweep.back)
    for point in range(len(xs)):
        x = np.float32(xs[point] - sweep.place.real) - back * moves_x[point]
        y = np.float32(ys[point] - sweep.place.imag) - back * moves_y[point]
        move_x = moves_x[point] - np.float32(sweep.move.real)
        move_y = moves_y[point] - np.float32(sweep.move.imag)
        move_m2 = max(move_x * move_x + move_y * move_y, unswept_m2)
        earlier = min(max(x * move_x + y * move_y, zero), move_m2 - unswept_m2) / move_m2
        x, y = x - earlier * move_x, y - earlier * move_y
        share = min(max((reach_m2 - x * x - y * y) * scale, zero), one)
        clear[point] = min(clear[point], one - np.float32(sweep.weight) * share * share)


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
