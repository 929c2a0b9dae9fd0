"""A map as the simulated robot meets it: where its body fits, and what its sensor sees."""

import cmath
import math
from dataclasses import replace

import numpy as np

from edge_pred.core.kernels import kernel, leaf, length
from edge_pred.core.settings import PERSON_RADIUS_M
from edge_pred.core.transforms import Pose, as_xy
from edge_pred.core.types import Floats, Mask, Points, Points1
from edge_pred.offline.simulation.map_walls import MapWalls
from edge_pred.offline.simulation.walls import Walls
from edge_pred.unseen.sight import SHADOW_M
from edge_pred.unseen.view import View
from edge_pred.walls.grid import PlacedWalls, in_cells, wall_grid
from edge_pred.walls.occupancy import OccupancyMap
from edge_pred.walls.rays import MISS, cast

OUTLINE_RAYS = 240
CAMERA, LAG_S = View(10.0, math.radians(110)), 0.2


class Building:
    """Only occupied cells hide people. Unknown ones, and the map's edge, also stop the robot."""

    def __init__(self, occupancy: OccupancyMap, view: View = CAMERA, lag_s: float = LAG_S) -> None:
        self.map, self.view, self.lag_s = occupancy, view, lag_s
        x_m, y_m, yaw_rad = occupancy.origin
        grid = wall_grid(occupancy)
        self._walls = PlacedWalls(grid, complex(x_m, y_m), cmath.rect(grid.cells_per_m, -yaw_rad))
        closed = occupancy.occupied | (False if occupancy.unknown is None else occupancy.unknown)
        nothing_drawn = Walls(*np.empty((2, 0), np.complex128))
        self._closed = MapWalls(nothing_drawn, replace(occupancy, occupied=closed))

    def room_m(self, points: Points, most_m: float) -> Floats:
        """The distance to the nearest place that is not free, up to `most_m`."""
        cells = as_xy(self.map.cells_from_frame(points))
        to_edge = np.minimum(cells, self.map.occupied.shape[::-1] - cells).min(axis=1).clip(0)
        return np.minimum(self._closed.room_m(points, most_m), to_edge * self.map.resolution_m)

    def sees(self, pose: Pose, people_m: Points) -> Mask:
        """Whose centre is in the view, and behind neither a wall nor one of the others."""
        view, ahead = self.view, cmath.rect(1, pose.yaw_rad + self.view.yaw_rad)
        eye = complex(pose.x_m, pose.y_m)
        return _seen(self._walls, eye, ahead, view.range_m, view.fov_rad, people_m)

    def is_open(self, point: complex, others_m: Points) -> Mask:
        """Whether no wall lies between a point and each of the others."""
        return _open_shares(self._walls, point, others_m, others_m[:0]) == 1

    def cut_short(self, lines_m: Points) -> Points:
        """Straight (lines, steps), each held a body's radius before its first wall."""
        cut_m = lines_m.copy()
        for line_m in cut_m:
            start_m, way_m = complex(line_m[0]), line_m[-1] - line_m[0]
            if (share := _open_shares(self._walls, start_m, line_m[-1:], line_m[:0])[0]) < 1:
                most_m = max(share * abs(way_m) - PERSON_RADIUS_M, 0)
                line_m[abs(line_m - start_m) > most_m] = start_m + way_m * most_m / abs(way_m)
        return cut_m

    def outline_m(self, pose: Pose, people_m: Points) -> Points:
        """A polygon round all that is seen."""
        view, eye = self.view, complex(pose.x_m, pose.y_m)
        angles_rad = np.linspace(-0.5, 0.5, OUTLINE_RAYS) * view.fov_rad
        rays_m = view.range_m * np.exp(1j * (pose.yaw_rad + view.yaw_rad + angles_rad))
        shares = _open_shares(self._walls, eye, eye + rays_m, people_m)
        return np.append(eye, eye + rays_m * shares)


@kernel
def _seen(
    walls: PlacedWalls,
    eye: complex,
    ahead: complex,
    range_m: float,
    fov_rad: float,
    people: Points1,
) -> Mask:
    seen = np.zeros(len(people), np.bool_)
    for row, person in enumerate(people):
        ray = (person - eye) * ahead.conjugate()
        if length(ray) <= range_m and abs(math.atan2(ray.imag, ray.real)) <= fov_rad / 2:
            seen[row] = _open_share(walls, eye, person, people) == 1
    return seen


@kernel
def _open_shares(walls: PlacedWalls, eye: complex, ends: Points1, people: Points1) -> Floats:
    shares = np.empty(len(ends))
    for row, end in enumerate(ends):
        shares[row] = _open_share(walls, eye, end, people)
    return shares


@leaf
def _open_share(walls: PlacedWalls, eye: complex, end: complex, people: Points) -> float:
    """How much of a ray lies before the first wall or body. A body at its end does not count."""
    ray_m, start, share = length(end - eye), in_cells(walls, eye), 1.0
    if not ray_m > 0:
        return share
    hit = cast(walls.grid, start, in_cells(walls, end), True)
    if hit.strip != MISS:
        share = min(length(hit.point - start) / (ray_m * walls.grid.cells_per_m), 0.999)
    for person in people:
        along_m = (person - eye) * (end - eye).conjugate() * (1 / ray_m)
        if abs(along_m.imag) < SHADOW_M and 0 < along_m.real < ray_m - SHADOW_M:
            share = min(share, along_m.real / ray_m)
    return share
