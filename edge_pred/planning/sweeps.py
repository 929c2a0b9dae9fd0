"""Scoring the floor: each course is swept over a plan's leg, as a disc or as a body's outline."""

import math
from typing import NamedTuple

import numpy as np

from edge_pred.core.kernels import inner, leaf
from edge_pred.core.types import Floats, Floats2, Floats32
from edge_pred.planning.bins import NO_BOX, Bins, Box, is_empty, overlap, rows_over, run_over, union
from edge_pred.planning.floor import FAINT_WEIGHT, Sweep, course_box, sweep_of
from edge_pred.planning.legs import Leg, Robots, step_at
from edge_pred.planning.outlines import (
    DISC,
    ONE,
    ZERO,
    Outline,
    Shapes,
    body_of,
    extent_m,
    outline_at,
    own_axes,
    swept_distance_m,
)

# The time between two steps is scored in slices no longer than this, each with its own weight.
SLICE_S = 0.26
# Instants this many contact radii apart miss only the slightest graze, so need no sweep.
UNSWEPT_RADII = 0.75


class Slices(NamedTuple):
    """A leg, cut into equal parts."""

    parts: int
    each_s: float
    to_s: float
    moves: Floats32  # (x and y, rank): the robots' in one
    longest_m: float  # of their moves over the whole leg


@leaf
def courses_box(
    courses: Floats2, shapes: Shapes, leg: Leg, contact_m: float, moved_m: float
) -> Box:
    """All that any course reaches over the leg, of robots that move so far."""
    reached = NO_BOX
    for index in range(len(courses)):
        margin_m = extent_m(shapes, body_of(shapes.of_courses, index), contact_m) + moved_m
        reached = union(reached, course_box(courses[index], leg.from_s, leg.to_s, margin_m))
    return reached


@leaf
def meet_courses(
    bins: Bins,
    slices: Slices,
    path_times_s: Floats,
    courses: Floats2,
    shapes: Shapes,
    of_bodies: bool,
    contact_m: float,
    clear: Floats32,
) -> None:
    """Lower the chance that each robot, by rank, is clear, to what the discs' or bodies' leave."""
    parts, slice_s, to_s, moves, longest_m = slices
    for back in range(parts):
        end_s, moved_m = to_s - back * slice_s, longest_m * (back + 1) / parts
        step, left = step_at(end_s, path_times_s)
        for index in range(len(courses)):
            course, body = courses[index], body_of(shapes.of_courses, index)
            if (body != DISC) != of_bodies:
                continue
            outline = outline_at(shapes, body, -1, step, left, contact_m)
            box = course_box(course, end_s - slice_s, end_s, outline.extent_m + moved_m)
            box, sweep = (
                overlap(box, bins.box),
                sweep_of(course, end_s, slice_s, back, outline.contact_m),
            )
            if is_empty(box) or sweep.weight < FAINT_WEIGHT:
                continue
            for row in rows_over(bins, box):
                run = run_over(bins, box, row)
                xs, ys, moves_x, moves_y = bins.x[run], bins.y[run], moves[0][run], moves[1][run]
                if of_bodies:
                    _meet_outline(sweep, outline, xs, ys, moves_x, moves_y, clear[run])
                else:
                    _meet_disc(sweep, xs, ys, moves_x, moves_y, clear[run])


@inner
def slices_of(bins: Bins, robots: Robots, leg: Leg) -> Slices:
    slices = max(math.ceil((leg.to_s - leg.from_s) / SLICE_S), 1)
    part, moves = np.float32(1 / slices), np.zeros((2, len(robots.points)), np.float32)
    for rank in range(int(bins.starts[-1]) * (robots.longest_m > 0)):
        whole = robots.moves[bins.order[rank]]
        moves[0, rank], moves[1, rank] = whole.real * part, whole.imag * part
    return Slices(slices, (leg.to_s - leg.from_s) / slices, leg.to_s, moves, robots.longest_m)


@leaf
def _meet_disc(
    sweep: Sweep, xs: Floats, ys: Floats, moves_x: Floats32, moves_y: Floats32, clear: Floats32
) -> None:
    """By the closest approach within the slice. The whole weight counts wherever they touch."""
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
        earlier = min(max(x * move_x + y * move_y, ZERO), move_m2 - unswept_m2) / move_m2
        x, y = x - earlier * move_x, y - earlier * move_y
        share = min(max((reach_m2 - x * x - y * y) * scale, ZERO), ONE)
        clear[point] = min(clear[point], ONE - np.float32(sweep.weight) * share * share)


@leaf
def _meet_outline(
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
