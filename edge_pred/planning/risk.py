"""The chance that a plan touches someone. edge_pred_nav2's scoring header has the same formula."""

import math

import numpy as np

from edge_pred.core.kernels import inner, kernel, leaf
from edge_pred.core.types import (
    Floats,
    Floats1,
    Floats2,
    Floats3,
    Floats4,
    Floats32,
    Points,
)
from edge_pred.planning.bins import (
    NO_BOX,
    Bins,
    Box,
    binned,
    box_round,
    is_empty,
    overlap,
    rows_over,
    run_over,
    union,
)
from edge_pred.planning.body_risk import meet_body
from edge_pred.planning.legs import Leg, Robots, are_driven, leg_to, robots_at, step_at
from edge_pred.planning.outlines import DISC, ONE, ZERO, Shapes, body_of, extent_m, soft_disc_m2
from edge_pred.planning.sweeps import courses_box, meet_courses, slices_of

# People are seldom exactly on one of their paths, so each path's disc is blurred, by a share of
# radius(0.9). More paths leave less between them. Fitted by likelihood on training recordings.
SPREAD_SHARE, SPREAD_POWER_OF_PATHS, LEAST_SPREAD_M = 0.76, -0.31, 0.02
# This bounds the memory, and keeps the work in the cache.
PLANS_AT_ONCE = 4096
# The innermost loop runs over whole multiples of this, so that all of it is vector instructions.
LANES = 64


def path_spreads_m(radii_m: Floats, paths: int) -> Floats:
    """How far beyond contact each path's risk reaches."""
    return LEAST_SPREAD_M + SPREAD_SHARE * paths**SPREAD_POWER_OF_PATHS * radii_m


@kernel
def paths_at(times_s: Floats1, path_times_s: Floats1, positions: Floats2, paths: Floats4) -> Floats:
    """(people, modes, times, 2): straight from `positions` at 0 through the paths' steps."""
    found = np.empty((paths.shape[0], paths.shape[1], len(times_s), 2))
    steps = [step_at(time_s, path_times_s) for time_s in times_s]
    for person in range(paths.shape[0]):
        for mode in range(paths.shape[1]):
            for time, (step, left) in enumerate(steps):
                place = _path_place(positions, paths, person, mode, step, left)
                found[person, mode, time, 0], found[person, mode, time, 1] = place.real, place.imag
    return found


@kernel
def touch_chance(
    plans: Floats3,
    times_s: Floats1,
    path_times_s: Floats1,
    positions: Floats2,
    paths: Floats4,
    probabilities: Floats2,
    spreads_m: Floats2,
    courses: Floats2,
    contact_m: float,
    standing_s: float,
    shapes: Shapes,
) -> Floats:
    """(plans, times) chances for (plans, times, 2) places, against a forecast's arrays.

    With `standing_s` above 0 the rows are not plans: a robot has stood so long at each place.
    """
    people, modes = probabilities.shape
    chances = np.zeros(plans.shape[:2])
    places, spreads_now_m = np.empty((people, modes), np.complex128), np.empty(people)
    is_driven = are_driven(plans, times_s)
    for time, time_s in enumerate(times_s):
        (step, left), leg = step_at(time_s, path_times_s), leg_to(times_s, time, standing_s)
        for person in range(people):
            before_m, after_m = spreads_m[person, max(step - 1, 0)], spreads_m[person, step]
            spreads_now_m[person] = after_m + (before_m - after_m) * left
            for mode in range(modes):
                places[person, mode] = _path_place(positions, paths, person, mode, step, left)
        for first in range(0, len(plans), PLANS_AT_ONCE):
            robots = robots_at(plans[first : first + PLANS_AT_ONCE], is_driven[first:], time, leg)
            _touches(
                robots,
                leg,
                path_times_s,
                places,
                probabilities,
                spreads_now_m,
                courses,
                shapes,
                contact_m,
                chances[first:, time],
            )
    return chances


@leaf
def _path_place(
    positions: Floats, paths: Floats, person: int, mode: int, step: int, left: float
) -> complex:
    x, y = paths[person, mode, step, 0], paths[person, mode, step, 1]
    if step:
        from_x, from_y = paths[person, mode, step - 1, 0], paths[person, mode, step - 1, 1]
    else:
        from_x, from_y = positions[person, 0], positions[person, 1]
    return complex(x + (from_x - x) * left, y + (from_y - y) * left)


@inner
def _touches(
    robots: Robots,
    leg: Leg,
    path_times_s: Floats,
    places: Points,
    probabilities: Floats,
    spreads_m: Floats,
    courses: Floats2,
    shapes: Shapes,
    contact_m: float,
    chances: Floats,
) -> None:
    """Each robot's chance at one step, when each person is at one of (people, modes) `places`.

    People are taken to be independent. Each meets only the points in the box that they can reach.
    """
    points, boxes = robots.points, np.empty((len(places), 4))
    by_paths = _paths_box(places, spreads_m, shapes, contact_m, boxes)
    by_courses = courses_box(courses, shapes, leg, contact_m, robots.longest_m)
    shared = overlap(robots.box, union(by_paths, by_courses))
    if is_empty(shared):
        return
    bins, clear = binned(points, shared), np.ones(len(points), np.float32)
    at, slices = step_at(leg.to_s, path_times_s), slices_of(bins, robots, leg)
    has_bodies = len(shapes.sizes_m) > 0
    scratch = np.zeros((3 + has_bodies, len(points) + LANES), np.float32)
    # The discs come first, with their floor, so that a body adds to all of that.
    for turn in range(1 + has_bodies):
        paths, of_bodies = (places, probabilities, spreads_m, boxes), turn > 0
        _meet_paths(bins, at, paths, shapes, of_bodies, contact_m, scratch, clear)
        meet_courses(bins, slices, path_times_s, courses, shapes, of_bodies, contact_m, clear)
    for rank in range(bins.starts[-1]):
        chances[bins.order[rank]] = min(max(ONE - clear[rank], ZERO), ONE)


@leaf
def _paths_box(
    places: Points, spreads_m: Floats, shapes: Shapes, contact_m: float, boxes: Floats
) -> Box:
    """All that anyone's paths reach. It fills `boxes` with each person's own."""
    reached = NO_BOX
    for person in range(len(places)):
        own_m = extent_m(shapes, body_of(shapes.of_people, person), contact_m)
        box, own = box_round(places[person], own_m + spreads_m[person]), boxes[person]
        own[0], own[1], own[2], own[3] = box
        reached = union(reached, box)
    return reached


@leaf
def _meet_paths(
    bins: Bins,
    at: tuple[int, float],
    paths: tuple[Points, Floats, Floats, Floats],
    shapes: Shapes,
    of_bodies: bool,
    contact_m: float,
    scratch: Floats32,
    clear: Floats32,
) -> None:
    """Those of the discs, or of the bodies."""
    places, probabilities, spreads_m, boxes = paths
    for person in range(len(places)):
        left, right = boxes[person, 0], boxes[person, 1]
        bottom, top = boxes[person, 2], boxes[person, 3]
        box, body = (
            overlap(Box(left, right, bottom, top), bins.box),
            body_of(shapes.of_people, person),
        )
        if is_empty(box) or (body != DISC) != of_bodies:
            continue
        own, weights, spread_m = places[person], probabilities[person], spreads_m[person]
        if of_bodies:
            meet_body(bins, shapes, body, at, own, weights, contact_m, spread_m, scratch[3], clear)
        else:
            disc_m2 = soft_disc_m2(contact_m, spread_m)
            _meet_person(bins, box, own, weights, disc_m2, scratch, clear)


@leaf
def _meet_person(
    bins: Bins,
    box: Box,
    places: Points,
    probabilities: Floats,
    disc_m2: tuple[float, float],
    scratch: Floats32,
    clear: Floats32,
) -> None:
    """Lower the chance that each point in the box is clear, by one person's.

    Single precision doubles the speed, and is enough since everything is measured from the box.
    """
    (reach_m2, edge_m2), xs, ys, touched = disc_m2, scratch[0], scratch[1], scratch[2]
    scale, count = 1 / math.sqrt(edge_m2), 0
    for row in rows_over(bins, box):
        run = run_over(bins, box, row)
        _measure(bins.x[run], box.left, scale, xs[count:])
        count += _measure(bins.y[run], box.bottom, scale, ys[count:])
    padded, reach = -(-count // LANES) * LANES, np.float32(reach_m2 / edge_m2)
    for point in range(padded):
        touched[point] = ZERO
    # A person takes one path, so their discs add up.
    for mode in range(len(places)):
        x = np.float32((places[mode].real - box.left) * scale)
        y = np.float32((places[mode].imag - box.bottom) * scale)
        probability = np.float32(probabilities[mode])
        for point in range(padded):
            dx, dy = xs[point] - x, ys[point] - y
            share = min(max(reach - dx * dx - dy * dy, ZERO), ONE)
            touched[point] += probability * share * share
    for row in rows_over(bins, box):
        own = clear[run_over(bins, box, row)]
        for point in range(len(own)):
            own[point] *= ONE - touched[point]
        touched = touched[len(own) :]


@leaf
def _measure(values: Floats, origin: float, scale: float, measured: Floats32) -> int:
    for index in range(len(values)):
        measured[index] = (values[index] - origin) * scale
    return len(values)
