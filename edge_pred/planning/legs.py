"""How plans move between their steps."""

import math
from typing import NamedTuple

import numpy as np

from edge_pred.core.kernels import inner, leaf, squared
from edge_pred.core.settings import STAMP_TOLERANCE_S, Tracking
from edge_pred.core.types import Floats, Floats3, Mask, Points
from edge_pred.planning.bins import Box

# A plan's first step looks back at least this far.
FIRST_LEG_S = 0.2
FASTEST_PLAN_M_S = Tracking.max_robot_speed_m_s


class Leg(NamedTuple):
    """The time that leads up to a step. A plan moves by `factor` times its way from `other`."""

    from_s: float
    to_s: float
    other: int
    factor: float


class Robots(NamedTuple):
    """Some plans at one step."""

    points: Points
    moves: Points  # over the step's leg
    box: Box
    longest_m: float  # of the moves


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


@inner
def are_driven(plans: Floats3, legs: list[Leg]) -> Mask:
    """A row that is mostly too fast for any robot is loose points, each of which stands."""
    too_fast = np.zeros(len(plans), np.int64)
    for row in range(len(plans)):
        for time, leg in enumerate(legs):
            most_m = FASTEST_PLAN_M_S * (leg.to_s - leg.from_s)
            too_fast[row] += squared(_move(plans, row, time, leg)) > most_m**2
            if 2 * max(too_fast[row], time + 1 - too_fast[row]) > len(legs):
                break
    return 2 * too_fast <= len(legs)


@inner
def robots_at(plans: Floats3, is_driven: Mask, time: int, leg: Leg) -> Robots:
    points, moves = np.empty(len(plans), np.complex128), np.empty(len(plans), np.complex128)
    left, right, bottom, top, longest_m2 = math.inf, -math.inf, math.inf, -math.inf, 0.0
    for row in range(len(plans)):
        x, y = plans[row, time, 0], plans[row, time, 1]
        move = _move(plans, row, time, leg) if is_driven[row] else 0j
        points[row], moves[row], longest_m2 = complex(x, y), move, max(longest_m2, squared(move))
        left, right, bottom, top = min(left, x), max(right, x), min(bottom, y), max(top, y)
    return Robots(points, moves, Box(left, right, bottom, top), math.sqrt(longest_m2))


@leaf
def _move(plans: Floats3, row: int, time: int, leg: Leg) -> complex:
    x = plans[row, time, 0] - plans[row, leg.other, 0]
    y = plans[row, time, 1] - plans[row, leg.other, 1]
    return complex(x * leg.factor, y * leg.factor)
