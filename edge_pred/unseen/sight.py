"""How far the robot sees in each direction, at one instant. Points are in the world."""

import math
from typing import NamedTuple

import numpy as np

from edge_pred.core.kernels import kernel, leaf, length, squared
from edge_pred.core.transforms import Pose
from edge_pred.core.types import Floats1, Points1
from edge_pred.unseen.view import ALL_ROUND, View
from edge_pred.walls.grid import PlacedWalls, WallGrid, clearance, in_cells
from edge_pred.walls.rays import MISS, cast_on

RAYS = 192
# Half the width of what a body hides.
SHADOW_M = 0.25
# Nobody can be this near to the robot's centre unnoticed.
UNDER_ROBOT_M = 0.5
# Near a wall, a ray is cast this many cells at a time. Elsewhere it leaps.
CAST_CELLS = 8
NOBODY: Points1 = np.zeros(0, np.complex128)


class Sight(NamedTuple):
    eye: complex
    ranges_m: Floats1  # by `ray_of`. With none, everything is seen.


SEES_EVERYTHING = Sight(0j, np.zeros(0))


def sight_from(
    robot: Pose | None, view: View, walls: PlacedWalls, people: Points1, reach_m: float
) -> Sight:
    """Walls are looked for within `reach_m`. In the default view, people hide nobody."""
    if robot is None:
        return SEES_EVERYTHING
    eye, ahead_rad = complex(robot.x_m, robot.y_m), robot.yaw_rad + view.yaw_rad
    bodies = NOBODY if view == ALL_ROUND else people
    ranges_m = _ranges_m(walls, eye, ahead_rad, view.range_m, view.fov_rad, reach_m, bodies)
    return Sight(eye, ranges_m)


@leaf
def sees(sight: Sight, point: complex) -> bool:
    if not len(sight.ranges_m):
        return True
    apart_m2 = squared(point - sight.eye)
    return apart_m2 <= UNDER_ROBOT_M**2 or apart_m2 < sight.ranges_m[ray_of(point - sight.eye)] ** 2


@leaf
def cells_within(reach: float, at: float, cells: int) -> range:
    """Along an axis of so many cells, each centred on a whole number."""
    return range(math.ceil(max(at - reach, 0.0)), math.floor(min(at + reach, cells - 1.0)) + 1)


@leaf
def ray_of(way: complex) -> int:
    """Rays go evenly round the square |x| + |y| = 1, which spares each cell an arc tangent."""
    share = way.real / (abs(way.real) + abs(way.imag))
    quarters = 1 - share if way.imag >= 0 else 3 + share
    return min(int(quarters * (RAYS / 4)), RAYS - 1)


@leaf
def _way_of(ray: int) -> complex:
    quarters = (ray + 0.5) * (4 / RAYS)
    x = 1 - quarters if quarters < 2 else quarters - 3
    way = complex(x, 1 - abs(x) if quarters < 2 else abs(x) - 1)
    return way * (1 / length(way))


@kernel
def _ranges_m(
    walls: PlacedWalls,
    eye: complex,
    ahead_rad: float,
    range_m: float,
    fov_rad: float,
    reach_m: float,
    bodies: Points1,
) -> Floats1:
    grid, ranges_m, reach_m = walls.grid, np.zeros(RAYS), min(reach_m, range_m)
    behind = complex(math.cos(ahead_rad), -math.sin(ahead_rad))
    least_cosine = math.cos(min(fov_rad / 2, math.pi))
    for ray in range(RAYS):
        way = _way_of(ray)
        if (way * behind).real >= least_cosine - 1e-9:
            start, step = in_cells(walls, eye), way * walls.to_cells * (1 / grid.cells_per_m)
            free = _free_cells(grid, start, step, reach_m * grid.cells_per_m)
            ranges_m[ray] = min(free / grid.cells_per_m, range_m)
    for body in bodies:
        if UNDER_ROBOT_M < length(body - eye) < reach_m:
            _shade(ranges_m, body - eye)
    return ranges_m


@leaf
def _free_cells(grid: WallGrid, start: complex, step: complex, most: float) -> float:
    """How far a ray goes before a wall of the map, or inf. An opened one may be a shut door."""
    gone = 0.0
    while gone < most:
        point = start + step * gone
        room = clearance(grid, point)
        if room >= CAST_CELLS // 2:
            gone += float(room)
            continue
        hit = cast_on(grid, point, point + step * CAST_CELLS, True, MISS)
        if hit.strip != MISS:
            return length(hit.point - start)
        gone += CAST_CELLS
    return math.inf


@leaf
def _shade(ranges_m: Floats1, body_m: complex) -> None:
    apart_m = length(body_m)
    side_m = body_m * (1j * SHADOW_M / apart_m)
    first, last = ray_of(body_m - side_m), ray_of(body_m + side_m)
    for ray in range(first, first + (last - first) % RAYS + 1):
        ranges_m[ray % RAYS] = min(ranges_m[ray % RAYS], apart_m + 2 * SHADOW_M)
