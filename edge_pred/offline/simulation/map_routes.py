"""The shortest way to each exit over a lattice, since a map has too many corners to link them."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra

from edge_pred.core.errors import InputError
from edge_pred.core.transforms import as_xy
from edge_pred.core.types import Floats, Indices, Points
from edge_pred.offline.discovery.walks import direction
from edge_pred.offline.simulation.map_walls import MapWalls
from edge_pred.offline.simulation.routes import Routes
from edge_pred.offline.simulation.walls import CLEARANCE_M, Walls
from edge_pred.venues.venues import Venues
from edge_pred.walls.occupancy import OccupancyMap

SPACING_M = 0.1
NEIGHBOURS = ((0, 1), (1, 0), (1, 1), (1, -1))
# Routes keep this far from walls where they can, and this near to the box round the venues.
COMFORT_M, DETOUR_M = 0.3, 30.0
MAX_AREA_M2, MAX_EXITS_TIMES_AREA_M2 = 40_000, 500_000
# People head for the furthest of these nodes along their route that they can walk straight to.
HOPS = (1, 3, 6, 12, 24, 48, 96)
SHOULDERS_M = 0.8 * CLEARANCE_M * np.array([0, 1j, -1j])


class MapRoutes(Routes):
    walls: MapWalls

    def __init__(self, venues: Venues, occupancy: OccupancyMap) -> None:
        super().__init__(venues, MapWalls(Walls.of(venues), occupancy))
        lattice = self._lattice(venues)
        room_m = self.walls.room_m(lattice.ravel(), COMFORT_M).reshape(lattice.shape)
        is_free = room_m > 0.99 * CLEARANCE_M
        self._waypoints = lattice[is_free]
        nodes = np.full(lattice.shape, -1, np.int32)
        nodes[is_free] = np.arange(len(self._waypoints))
        links_m = lattice_links_m(nodes, 2 - room_m[is_free] / COMFORT_M)
        self._left_m = np.empty((len(self.exits), len(self._waypoints)))
        self._next = np.empty(self._left_m.shape, np.int32)
        for goal, venue in enumerate(self.exits):
            near = np.flatnonzero(np.abs(self._waypoints - self.centres[goal]) < self.radii_m[goal])
            if not len(ends := near[self.arrived(self._waypoints[near], np.full(len(near), goal))]):
                raise InputError(
                    f"venue {venues.labels[venue]} has no room for a body between the map's "
                    "walls. Move it, or make it larger."
                )
            left_m, onward, _ = dijkstra(links_m, False, ends, True, min_only=True)
            self._left_m[goal] = left_m
            self._next[goal] = np.where(onward < 0, np.arange(len(onward)), onward)
        nearest = distance_transform_edt(~is_free, return_distances=False, return_indices=True)
        self._nearest_nodes = nodes[tuple(nearest)]

    def planned(self, point: complex) -> tuple[Indices, Floats, Points]:
        goals = np.arange(len(self.exits))
        points = np.full(len(goals), point)
        waypoints = self.advanced(points, goals, goals)
        _, headings, left_m = self.ways(points, goals, waypoints)
        is_shut_in = self.walls.crossed(points, self._waypoints[waypoints])
        return waypoints, np.where(is_shut_in, np.inf, left_m), headings

    def advanced(self, points: Points, goals: Indices, waypoints: Indices) -> Indices:
        places = (self.walls.map.cells_from_frame(points) - self._first_cell) / self._spacing
        height, width = self._nearest_nodes.shape
        x, y = as_xy(places).round().clip(0, [width - 1, height - 1]).astype(int).T
        chain = [self._nearest_nodes[y, x]]
        for _ in range(HOPS[-1]):
            chain.append(self._next[goals, chain[-1]])
        ahead = np.array([chain[hop] for hop in HOPS])
        targets = self._waypoints[ahead]
        sides = direction(targets - points)[..., None] * SHOULDERS_M
        lines = (points[:, None] + sides).ravel(), (targets[..., None] + sides).ravel()
        is_clear = self.walls.crossed(*lines).reshape(sides.shape).sum(axis=2) == 0
        is_clear[0] = True
        return ahead[len(HOPS) - 1 - is_clear[::-1].argmax(axis=0), np.arange(len(points))]

    def _lattice(self, venues: Venues) -> Points:
        """Along the map's axes, over the venues and the walls near them."""
        occupancy = self.walls.map
        cells_per_m, walls = 1 / occupancy.resolution_m, as_xy(self.walls.edge_cells)
        marks = as_xy(occupancy.cells_from_frame(np.concatenate([venues.centres, *venues.walls])))
        margin = (np.minimum(venues.radii_m.max(), DETOUR_M) + 1) * cells_per_m
        low, high = marks.min(axis=0) - margin, marks.max(axis=0) + margin
        detour = DETOUR_M * cells_per_m
        walls = walls[((walls > low - detour) & (walls < high + detour)).all(axis=1)]
        box = np.vstack([low, high, walls - cells_per_m, walls + cells_per_m])
        low, size_m = np.floor(box.min(axis=0)), np.ptp(box, axis=0) / cells_per_m
        if size_m.prod() > (most_m2 := min(MAX_AREA_M2, MAX_EXITS_TIMES_AREA_M2 / len(self.exits))):
            raise InputError(
                f"the venues and the map round them cover {size_m[0]:,.0f} by {size_m[1]:,.0f} m, "
                f"and with {len(self.exits)} exits the limit is {most_m2:,.0f} m². Simulate a part "
                "of the site, or keep fewer exits."
            )
        self._first_cell, self._spacing = complex(*low), SPACING_M * cells_per_m
        x, y = (np.arange(side_m / SPACING_M + 1) for side_m in size_m)
        return occupancy.frame_from_cells(self._first_cell + (x + 1j * y[:, None]) * self._spacing)


def lattice_links_m(
    nodes: Indices, costs: Floats, hops: Sequence[tuple[int, int]] = NEIGHBOURS
) -> csr_matrix:
    """Between each node and those so many rows and columns on, one way. -1 is no node."""
    (height, width), links_m = nodes.shape, csr_matrix((len(costs), len(costs)))
    for rows, columns in hops:
        left, right = max(-columns, 0), max(columns, 0)
        starts = nodes[: height - rows, left : width - right]
        ends = nodes[rows:, right : width - left]
        both = (starts >= 0) & (ends >= 0)
        starts, ends = starts[both], ends[both]
        lengths_m = (costs[starts] + costs[ends]) * ((rows**2 + columns**2) ** 0.5 * SPACING_M / 2)
        links_m += csr_matrix((lengths_m, (starts, ends)), links_m.shape)
    return links_m
