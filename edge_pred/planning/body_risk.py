"""The risk from a body's paths: a person's formula, by the distance from an outline."""

import numpy as np

from edge_pred.core.kernels import leaf
from edge_pred.core.types import Floats, Floats32, Points
from edge_pred.planning.bins import Bins, Box, is_empty, overlap, rows_over, run_over
from edge_pred.planning.outlines import (
    ONE,
    ZERO,
    Outline,
    Shapes,
    distance_m,
    outline_at,
    own_axes,
    soft_disc_m2,
)


@leaf
def meet_body(
    bins: Bins,
    shapes: Shapes,
    body: int,
    at: tuple[int, float],
    places: Points,
    probabilities: Floats,
    contact_m: float,
    spread_m: float,
    touched: Floats32,
    clear: Floats32,
) -> None:
    """Lower the chance that each robot, by rank, is clear. `touched` is all 0, before and after."""
    (step, left), first, end = at, len(touched), 0
    for mode in range(len(places)):
        outline = outline_at(shapes, body, mode, step, left, contact_m)
        ranks = _meet_path(bins, places[mode], outline, spread_m, probabilities[mode], touched)
        first, end = min(first, ranks[0]), max(end, ranks[1])
    _fold(touched[first:end], clear[first:end])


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
