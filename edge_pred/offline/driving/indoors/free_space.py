"""The ways that a body can take through a part of a building, over a lattice."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.sparse.csgraph import dijkstra

from edge_pred.core.transforms import as_xy
from edge_pred.core.types import Floats, Indices, Points
from edge_pred.offline.driving.indoors.building import Building
from edge_pred.offline.simulation.map_routes import NEIGHBOURS, SPACING_M, lattice_links_m

# With eight neighbours alone, a robot would prefer the lattice's axes.
HOPS = (*NEIGHBOURS, (1, 2), (2, 1), (1, -2), (2, -1))
# A metre costs up to twice as much within this of touching a wall.
COMFORT_M = 0.6
SMOOTHED_OVER_M = 0.3


class Tree(NamedTuple):
    """The cheapest ways from every node to one."""

    costs_m: Floats  # infinite where there is none
    onward: Indices


class FreeSpace:
    """It covers the box round some points, and a margin. Its nodes are where the body fits."""

    def __init__(
        self,
        building: Building,
        round_m: Points,
        margin_m: float,
        radius_m: float,
        comfort_m: float = COMFORT_M,
    ) -> None:
        low, high = as_xy(round_m).min(axis=0) - margin_m, as_xy(round_m).max(axis=0) + margin_m
        x, y = (np.arange(*ends, SPACING_M) for ends in zip(low, high + SPACING_M, strict=True))
        lattice = x + 1j * y[:, None]
        self.corner_m = complex(lattice[0, 0])
        room_m = building.room_m(lattice.ravel(), radius_m + comfort_m)
        self.gaps_m = room_m.reshape(lattice.shape) - radius_m  # rows are y, and columns x
        self.is_free = self.gaps_m > 0
        self.nodes_m = lattice[self.is_free]
        self._numbers = np.full(lattice.shape, -1, np.int32)
        self._numbers[self.is_free] = np.arange(len(self.nodes_m))
        self._costs = 1 + (1 - self.gaps_m[self.is_free] / comfort_m) ** 2

    def tree(self, root_m: complex, within_m: float, more: Floats | float = 0.0) -> Tree | None:
        """None if the body fits nowhere that near to the root. `more` adds to a metre's cost."""
        apart_m = np.abs(self.nodes_m - root_m)
        if not apart_m.min(initial=np.inf) <= within_m:
            return None
        links_m = lattice_links_m(self._numbers, self._costs + more, HOPS)
        return Tree(*dijkstra(links_m, False, apart_m.argmin(), True))

    def way_m(self, tree: Tree, point_m: complex) -> Points:
        """From the node nearest to a point to the root; only that node, if there is no way."""
        chain = [int(np.abs(self.nodes_m - point_m).argmin())]
        while tree.onward[chain[-1]] >= 0:
            chain.append(tree.onward[chain[-1]])
        return self.nodes_m[chain]


def along_m(line_m: Points) -> Floats:
    return np.append(0, np.abs(np.diff(line_m)).cumsum())


def at_m(line_m: Points, distances_m: Floats) -> Points:
    """The points that far along a line."""
    return np.interp(distances_m, along_m(line_m), line_m)


def smoothed(line_m: Points) -> Points:
    """With rounded corners, and points that are about `SPACING_M` apart."""
    length_m = along_m(line_m)[-1]
    even_m = at_m(line_m, np.linspace(0, length_m, round(length_m / SPACING_M) + 2))
    return np.asarray(gaussian_filter1d(even_m, SMOOTHED_OVER_M / SPACING_M, mode="nearest"))
