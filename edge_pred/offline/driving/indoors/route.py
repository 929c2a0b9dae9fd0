"""A route among walls, and what the planner is charged for leaving it or for nearing a wall."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Annotated, NamedTuple

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.spatial import cKDTree

from edge_pred.core.kernels import kernel, leaf, length
from edge_pred.core.transforms import as_xy
from edge_pred.core.types import Floats, Floats2, Layout, Points
from edge_pred.offline.driving.indoors.building import Building
from edge_pred.offline.driving.indoors.free_space import FreeSpace, along_m
from edge_pred.offline.driving.robot import GOAL_WITHIN_M, Robot
from edge_pred.offline.simulation.map_routes import SPACING_M

# The robot may leave its route by this much. A metre off it, the way costs this share more.
LEEWAY_M, OFF_ROUTE_SHARE = 3.0, 0.2
# In seconds of delay, for each step of a rollout: from a hit on, and at most for being near.
HIT_S, NEAR_S, NEAR_M = 50.0, 0.05, 0.2

Offsets = Annotated[np.ndarray, Layout(np.complex64, 2)]


@dataclass(frozen=True, eq=False)
class Route:
    building: Building
    robot: Robot
    points_m: Points

    @cached_property
    def length_s(self) -> float:
        """At the top speed."""
        return float(along_m(self.points_m)[-1]) / self.robot.speed_m_s


class Field(NamedTuple):
    """Over a lattice round a route. Rows are y, and columns x."""

    corner_m: complex
    radius_m: float
    gaps_m: Floats2  # between the robot's body and the nearest wall
    left_m: Floats2  # the cost of the way to the goal


@lru_cache(8)
def field_of(route: Route) -> Field:
    points_m, radius_m = route.points_m, route.robot.radius_m
    space = FreeSpace(route.building, points_m, LEEWAY_M, radius_m)
    off_m, _ = cKDTree(as_xy(points_m)).query(as_xy(space.nodes_m))
    tree = space.tree(points_m[-1], GOAL_WITHIN_M, OFF_ROUTE_SHARE * off_m**2)
    assert tree, "a route ends in free space"
    left_m = np.full(space.is_free.shape, np.inf)
    left_m[space.is_free] = tree.costs_m
    # Values are read between nodes, so those beside the free ones need one too.
    apart, nearest = distance_transform_edt(np.isinf(left_m), return_indices=True)
    gaps_m = np.pad(space.gaps_m[1:-1, 1:-1], 1, constant_values=-radius_m)
    return Field(space.corner_m, radius_m, gaps_m, left_m[tuple(nearest)] + apart * SPACING_M)


@kernel
def rollouts_along(field: Field, start_m: complex, offsets_m: Offsets) -> tuple[Floats, Floats]:
    """For (steps, rollouts): the least way that is left by each step, and each rollout's walls.

    A rollout is changed to stop at its first wall, or it could escape people through one.
    """
    steps, count = offsets_m.shape
    left_m, costs_s = np.empty((steps, count)), np.zeros(count)
    first_gap_m = _read(field.gaps_m, start_m - field.corner_m)
    first_left_m = _read(field.left_m, start_m - field.corner_m)
    for rollout in range(count):
        old_m, old_gap_m, least_m = start_m - field.corner_m, first_gap_m, math.inf
        is_stopped = False
        for step in range(steps):
            if not is_stopped:
                new_m = start_m - field.corner_m + offsets_m[step, rollout]
                gap_m = _read(field.gaps_m, new_m)
                is_stopped = _is_blocked(field.radius_m, old_gap_m, gap_m, new_m - old_m)
            if is_stopped:
                offsets_m[step, rollout] = offsets_m[step - 1, rollout] if step else 0
                costs_s[rollout] += HIT_S
                least_m = least_m if step else first_left_m
            else:
                old_m, old_gap_m = new_m, gap_m
                costs_s[rollout] += NEAR_S * max(1 - old_gap_m / NEAR_M, 0.0) ** 2
                least_m = min(least_m, _read(field.left_m, old_m))
            left_m[step, rollout] = least_m
    return left_m, costs_s


@kernel
def is_stopped(field: Field, old_m: complex, new_m: complex) -> bool:
    old_gap_m = _read(field.gaps_m, old_m - field.corner_m)
    gap_m = _read(field.gaps_m, new_m - field.corner_m)
    return _is_blocked(field.radius_m, old_gap_m, gap_m, new_m - old_m)


@leaf
def _is_blocked(radius_m: float, old_gap_m: float, gap_m: float, move_m: complex) -> bool:
    """A body that touches a wall may leave it. No move may be long enough to jump one."""
    return gap_m < min(old_gap_m, 0.0) or length(move_m) > old_gap_m + gap_m + 2 * radius_m


@leaf
def _read(values: Floats, offset_m: complex) -> float:
    height, width = values.shape
    x = min(max(offset_m.real * (1 / SPACING_M), 0.0), width - 1.001)
    y = min(max(offset_m.imag * (1 / SPACING_M), 0.0), height - 1.001)
    column, row, one = np.uintp(x), np.uintp(y), np.uintp(1)
    right, up = x - column, y - row
    low = values[row, column] * (1 - right) + values[row, column + one] * right
    high = values[row + one, column] * (1 - right) + values[row + one, column + one] * right
    return float(low * (1 - up) + high * up)
