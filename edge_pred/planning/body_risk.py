"""The risk and its floor for bodies: a person's formulas, by the distance from an outline."""

import numpy as np

from edge_pred.core.kernels import inner, kernel, leaf
from edge_pred.core.types import Floats, Floats1, Floats2, Floats3, Floats4, Floats32, Indices1
from edge_pred.planning.bins import (
    Bins,
    Box,
    binned,
    is_empty,
    overlap,
    rows_over,
    run_over,
)
from edge_pred.planning.bodies import Bodies
from edge_pred.planning.floor import FAINT_WEIGHT, Sweep, course_box, slices_of, sweep_of
from edge_pred.planning.legs import Leg, Robots, are_driven, leg_to, robots_at
from edge_pred.planning.outlines import Outline, distance_m, outline_at, own_axes, swept_distance_m
from edge_pred.planning.risk import ONE, ZERO, path_place, soft_disc_m2, step_at


@kernel
def add_bodies(
    chances: Floats2,
    plans: Floats3,
    times_s: Floats1,
    path_times_s: Floats1,
    positions: Floats2,
    paths: Floats4,
    probabilities: Floats2,
    spreads_m: Floats2,
    courses: Floats2,
    course_owners: Indices1,
    bodies: Bodies,
    contact_m: float,
    person_m: float,
    standing_s: float,
) -> None:
    """Raise what `touch_chance` gave for everyone else. The arrays are of the whole forecast."""
    is_driven, body_of = are_driven(plans, times_s), np.full(len(paths), -1)
    for body, owner in enumerate(bodies.owners):
        body_of[owner] = body
    clear, touched = np.empty(len(plans), np.float32), np.zeros(len(plans), np.float32)
    for time, time_s in enumerate(times_s):
        (step, left), leg = step_at(time_s, path_times_s), leg_to(times_s, time, standing_s)
        robots = robots_at(plans, is_driven, time, leg)
        bins = binned(robots.points, robots.box)
        for rank in range(len(plans)):
            clear[rank] = 1 - chances[bins.order[rank], time]
        for body, owner in enumerate(bodies.owners):
            spread_m = (
                spreads_m[owner, step] * (1 - left) + spreads_m[owner, max(step - 1, 0)] * left
            )
            first, end = len(plans), 0
            for mode in range(paths.shape[1]):
                headings = bodies.headings[body, mode]
                outline = outline_at(
                    bodies.sizes_m[body], headings, step, left, contact_m, person_m
                )
                place = path_place(positions, paths, owner, mode, step, left)
                ranks = _meet_path(
                    bins, place, outline, spread_m, probabilities[owner, mode], touched
                )
                first, end = min(first, ranks[0]), max(end, ranks[1])
            _fold(touched[first:end], clear[first:end])
        _meet_courses(
            bins,
            robots,
            leg,
            path_times_s,
            courses,
            course_owners,
            body_of,
            bodies,
            contact_m,
            person_m,
            clear,
        )
        for rank in range(len(plans)):
            chances[bins.order[rank], time] = min(max(ONE - clear[rank], ZERO), ONE)


@leaf
def _meet_path(
    bins: Bins,
    place: complex,
    outline: Outline,
    spread_m: float,
    probability: float,
    touched: Floats32,
) -> tuple[int, int]:
    """Add one path's share to each robot's, by rank. Returns the span of the ranks that it met."""
    reach_m, first, end = outline.extent_m + spread_m, len(touched), 0
    box = Box(
        place.real - reach_m, place.real + reach_m, place.imag - reach_m, place.imag + reach_m
    )
    if is_empty(overlap(box, bins.box)):
        return first, end
    reach_m2, edge_m2 = soft_disc_m2(outline.contact_m, spread_m)
    reach, scale, weight = np.float32(reach_m2), np.float32(1 / edge_m2), np.float32(probability)
    for row in rows_over(bins, box):
        run = run_over(bins, box, row)
        first, end = min(first, run.start), run.stop
        xs, ys, own = bins.x[run], bins.y[run], touched[run]
        for point in range(len(own)):
            x, y = np.float32(xs[point] - place.real), np.float32(ys[point] - place.imag)
            along, across = own_axes(outline, x, y)
            off_m = distance_m(outline, along, across)
            share = min(max((reach - off_m * off_m) * scale, ZERO), ONE)
            own[point] += weight * share * share
    return first, end


@leaf
def _fold(touched: Floats32, clear: Floats32) -> None:
    for point in range(len(clear)):
        clear[point] *= ONE - touched[point]
        touched[point] = ZERO


@inner
def _meet_courses(
    bins: Bins,
    robots: Robots,
    leg: Leg,
    path_times_s: Floats,
    courses: Floats2,
    course_owners: Indices1,
    body_of: Indices1,
    bodies: Bodies,
    contact_m: float,
    person_m: float,
    clear: Floats32,
) -> None:
    slices, slice_s, moves = slices_of(bins, robots, leg)
    for back in range(slices):
        end_s, moved_m = leg.to_s - back * slice_s, robots.longest_m * (back + 1) / slices
        step, left = step_at(end_s, path_times_s)
        for index, course in enumerate(courses):
            body = body_of[course_owners[index]]
            if body < 0:
                continue
            headings = bodies.headings[body, -1]
            outline = outline_at(bodies.sizes_m[body], headings, step, left, contact_m, person_m)
            box = course_box(course, end_s - slice_s, end_s, outline.extent_m + moved_m)
            sweep = sweep_of(course, end_s, slice_s, back, outline.contact_m)
            if is_empty(overlap(box, bins.box)) or sweep.weight < FAINT_WEIGHT:
                continue
            for row in rows_over(bins, box):
                run = run_over(bins, box, row)
                xs, ys = bins.x[run], bins.y[run]
                _meet_course(sweep, outline, xs, ys, moves[0][run], moves[1][run], clear[run])


@leaf
def _meet_course(
    sweep: Sweep,
    outline: Outline,
    xs: Floats,
    ys: Floats,
    moves_x: Floats32,
    moves_y: Floats32,
    clear: Floats32,
) -> None:
    reach, back = np.float32(sweep.reach_m**2), np.float32(sweep.back)
    scale = np.float32(1 / (sweep.reach_m**2 - sweep.contact_m**2))
    for point in range(len(xs)):
        x = np.float32(xs[point] - sweep.place.real) - back * moves_x[point]
        y = np.float32(ys[point] - sweep.place.imag) - back * moves_y[point]
        along, across = own_axes(outline, x, y)
        x = moves_x[point] - np.float32(sweep.move.real)
        y = moves_y[point] - np.float32(sweep.move.imag)
        x, y = own_axes(outline, x, y)
        off_m = swept_distance_m(outline, along, across, x, y)
        share = min(max((reach - off_m * off_m) * scale, ZERO), ONE)
        clear[point] = min(clear[point], ONE - np.float32(sweep.weight) * share * share)
