"""How plans move between their steps."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_pred.core.kernels import inner, leaf
from edge_pred.core.settings import STAMP_TOLERANCE_S, Tracking
from edge_pred.core.types import Floats, Floats3, Mask, Points
from edge_pred.planning.bins import Box

# A plan's first step looks back at least this far.
FIRST_LEG_S = 0.2
# A plan is faster than this, along an axis, in at most this share of its steps.
FASTEST_PLAN_M_S, JUMPS_SHARE = Tracking.max_robot_speed_m_s, 0.25


class Leg(NamedTuple):
    """The time that leads up to a step. A plan moves by `factor` times its way from `other`."""

    from_s: float
    to_s: float
    other: int
    factor: float


class Robots(NamedTuple):
    """Some plans at one step."""

    points: Points
    moves: NDArray[np.complex64]  # over the step's leg
    box: Box
    longest_m: float  # of the moves, along either axis


@leaf
def leg_to(times_s: Floats, time: int, standing_s: float) -> Leg:
    """From the step before in time. The first step has come as it goes on."""
    to_s, before, after = times_s[time], time, time
    if standing_s > 0:
        return Leg(to_s - max(min(standing_s, to_s), 0.0), to_s, time, 0.0)
    for other, other_s in enumerate(times_s):
        if other_s < to_s - STAMP_TOLERANCE_S and (before == time or other_s > times_s[before]):
            before = other
        if other_s > to_s + STAMP_TOLERANCE_S and (after == time or other_s < times_s[after]):
            after = other
    if before != time:
        return Leg(times_s[before], to_s, before, 1.0)
    next_s = times_s[after] - to_s
    span_s = max(min(max(next_s, FIRST_LEG_S), to_s), 0.0)
    return Leg(to_s - span_s, to_s, after, -span_s / next_s if next_s else 0.0)


@leaf
def step_at(time_s: float, path_times_s: Floats) -> tuple[int, float]:
    """The paths' step that this time lies in, and the share of that step that is left."""
    step, before_s = 0, 0.0
    while step < len(path_times_s) - 1 and path_times_s[step] < time_s:
        step, before_s = step + 1, path_times_s[step]
    left = (path_times_s[step] - time_s) / (path_times_s[step] - before_s)
    return step, min(max(left, 0.0), 1.0)


@inner
def are_driven(plans: Floats3, times_s: Floats) -> Mask:
    """A row that is often too fast for any robot is loose points, each of which stands."""
    most_m, is_driven = np.empty(2 * len(times_s) - 2), np.empty(len(plans), np.bool_)
    for at in range(len(most_m)):
        most_m[at] = FASTEST_PLAN_M_S * abs(times_s[at // 2 + 1] - times_s[at // 2])
    rows = plans.reshape(len(plans), -1)
    for row in range(len(rows)):
        too_fast = 0
        for at in range(len(most_m)):
            too_fast += abs(rows[row, at + 2] - rows[row, at]) > most_m[at]
        is_driven[row] = too_fast <= JUMPS_SHARE * len(most_m)
    return is_driven


@inner
def robots_at(plans: Floats3, is_driven: Mask, time: int, leg: Leg) -> Robots:
    rows = plans.reshape(len(plans), -1).view(np.complex128)
    points, moves = np.empty(len(rows), np.complex128), np.empty(len(rows), np.complex64)
    left, right, bottom, top, longest_m = math.inf, -math.inf, math.inf, -math.inf, 0.0
    for row in range(len(rows)):
        point, factor = rows[row, time], leg.factor * is_driven[row]
        way = point - rows[row, leg.other]
        move_x, move_y = way.real * factor, way.imag * factor
        points[row], moves[row] = point, complex(move_x, move_y)
        longest_m = max(longest_m, max(abs(move_x), abs(move_y)))
        left, right = min(left, point.real), max(right, point.real)
        bottom, top = min(bottom, point.imag), max(top, point.imag)
    return Robots(points, moves, Box(left, right, bottom, top), longest_m)
