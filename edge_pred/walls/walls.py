"""The walls that a predictor runs with: those of its map, less what tracks have crossed."""

import cmath
from bisect import bisect_right
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from edge_pred.core.kernels import slow_kernel
from edge_pred.core.transforms import NOWHERE, Pose, as_points, as_xy, composed, robot_from_world
from edge_pred.core.types import Floats, Points, Points2
from edge_pred.localisation.keyframes import Keyframe
from edge_pred.localisation.misfit import Misfit
from edge_pred.localisation.relocalisations import OPEN_KEYFRAMES, Verdict
from edge_pred.memory.file import StoredMemory
from edge_pred.memory.pieces import samples_in_site
from edge_pred.tracking.people import People
from edge_pred.venues.venues import FAR_M
from edge_pred.walls.crossings import crossed_cells
from edge_pred.walls.fit import WallFit
from edge_pred.walls.grid import NO_WALLS, PlacedWalls, WallGrid, open_round, wall_grid
from edge_pred.walls.keep_out import keep_out
from edge_pred.walls.occupancy import OccupancyMap
from edge_pred.walls.trails import Trails

# A door takes ten or twenty. There is room for as many again that may yet prove misplaced.
MAX_CROSSINGS = 8192
# Crossings are kept as points of a lattice, so that a busy door takes no more room than any.
LATTICE_M = 0.1
# This bounds the memory.
PIECES_AT_ONCE = 2048


class Prepared(NamedTuple):
    map: OccupancyMap
    grid: WallGrid
    crossings: set[complex]  # that were open in it when it was made

    def placed(self, site_in_world: Pose) -> PlacedWalls:
        x_m, y_m, yaw_rad = composed(site_in_world, self.map.origin)
        return PlacedWalls(
            self.grid, complex(x_m, y_m), cmath.rect(self.grid.cells_per_m, -yaw_rad)
        )

    def on_lattice(self, cells: Collection[complex]) -> list[complex]:
        points = self.map.frame_from_cells(np.array([*cells], np.complex128))
        return (np.unique(as_points((as_xy(points) / LATTICE_M).round())) * LATTICE_M).tolist()

    def open(self, crossings: Collection[complex], times: int = 1) -> None:
        if crossings:
            points = np.array([*crossings], np.complex128)
            open_round(self.grid, self.map.cells_from_frame(points), times)


class Kept(NamedTuple):
    """What the walls have made of a forecast."""

    starts: Floats  # (people, 2), of the paths
    shifts_m: Points  # (people, steps): how far path 0 has moved


def prepare(
    occupancy: OccupancyMap, crossings: set[complex], memory: StoredMemory | None
) -> Prepared:
    """The slow part of taking a map, which shares nothing with a running predictor."""
    prepared = Prepared(occupancy, wall_grid(occupancy), crossings)
    prepared.open(_remembered(prepared, memory) if memory else [])
    prepared.open(crossings)
    return prepared


def crossings_in(occupancy: OccupancyMap, memory: StoredMemory) -> Points:
    """Where a memory's people have walked through a map's walls."""
    return np.array(_remembered(Prepared(occupancy, wall_grid(occupancy), set()), memory), complex)


def _remembered(prepared: Prepared, memory: StoredMemory) -> list[complex]:
    cells = set[complex]()
    for first in range(0, len(memory.pieces.points), PIECES_AT_ONCE):
        pieces = memory.pieces.rows(slice(first, first + PIECES_AT_ONCE))
        trails = samples_in_site(pieces, memory.grid_in_site)
        cells.update(_remembered_cells(prepared.placed(NOWHERE), trails))
    return prepared.on_lattice(cells)


@slow_kernel
def _remembered_cells(walls: PlacedWalls, trails: Points2) -> list[complex]:
    return crossed_cells(walls, trails)


class Walls:
    """Crossings are kept in the site's frame, apart from the map, and so outlast it."""

    def __init__(self, period_s: float) -> None:
        self._period_s = period_s
        self._prepared: Prepared | None = None
        self._placed_at: Pose | None = None
        self._placed = NO_WALLS
        self._misfit, self.fit = Misfit(), WallFit()
        self._crossings: dict[complex, int] = {}  # the keyframe of each, oldest first
        self.reset()

    @property
    def has_map(self) -> bool:
        return self._prepared is not None

    @property
    def map(self) -> OccupancyMap | None:
        return self._prepared.map if self._prepared else None

    @property
    def has_learned(self) -> bool:
        return bool(self._crossings or self._hidden)

    @property
    def crossings(self) -> set[complex]:
        return set(self._crossings)

    def placed(self, site_in_world: Pose | None) -> PlacedWalls:
        """Kept, since a tick asks several times, and the site seldom moves."""
        if not (self._prepared and site_in_world):
            return NO_WALLS
        if site_in_world != self._placed_at:
            self._placed_at, self._placed = site_in_world, self._prepared.placed(site_in_world)
        return self._placed

    def reset(self) -> None:
        self._close(self.crossings)
        self._trails = Trails()
        self._hidden: list[tuple[complex, int]] = []  # crossings that a jump has made suspect

    def replace(self, prepared: Prepared | None) -> None:
        old, self._prepared = self._prepared, prepared
        self._placed_at, self._placed = None, NO_WALLS
        self.fit.restart()
        if not prepared:
            return
        # Ticks have gone on while it was prepared.
        prepared.open(self._crossings.keys() - prepared.crossings)
        prepared.open(prepared.crossings - self._crossings.keys(), -1)
        # A map that SLAM has grown is the same one, and is warned of once.
        if not old or old.map.far_from(prepared.map.corners, FAR_M):
            self._misfit = Misfit()

    def clear(self, keyframe: Keyframe, site_in_world: Pose) -> None:
        """Open the walls that tracks have walked through."""
        if self._prepared is None:
            return
        prepared, trails = self._prepared, self._trails.grown(keyframe)
        cells = crossed_cells(self.placed(site_in_world), trails)
        crossed = prepared.on_lattice(cells) if cells else []
        if new := [point for point in crossed if point not in self._crossings]:
            new = new[: self._make_room(keyframe.number)]
            self._crossings |= dict.fromkeys(new, keyframe.number)
            prepared.open(new)

    def keep_out(self, people: People, positions: Floats, paths: Floats, site: Pose) -> Kept:
        """Changes (people, modes, steps, 2) `paths` in place."""
        prepared, histories = self._prepared, people.points_world
        assert prepared
        if self._misfit.is_judging:
            self._misfit.judge(prepared.map, robot_from_world(histories[:, -1], site))
        self.fit.judge(prepared.map, people, site)
        walls = self.placed(site)
        return Kept(*keep_out(walls, self._period_s, histories, people.seen, positions, paths))

    def follow(self, verdict: Verdict) -> None:
        """Misplaced tracks have crossed walls that nobody has."""
        suspects, kept = set(verdict.suspects.tolist()), dict[complex, int]()
        hidden = [one for one in self._hidden if one[1] > verdict.settled_keyframe]
        both = sorted([*self._crossings.items(), *hidden], key=lambda one: one[1])
        for point, made in both:
            if made not in suspects:
                kept.setdefault(point, made)
        self._hidden = [one for one in both if kept.get(one[0]) != one[1]][: 2 * MAX_CROSSINGS]
        if self._prepared:
            self._prepared.open(kept.keys() - self._crossings.keys())
            self._prepared.open(self._crossings.keys() - kept.keys(), -1)
        self._crossings = kept

    def _make_room(self, now: int) -> int:
        """Returns how much there is. The oldest give way, but only to those that have settled."""
        settled = bisect_right(list(self._crossings.values()), now - OPEN_KEYFRAMES)
        room = MAX_CROSSINGS - (len(self._crossings) - settled)
        self._close(list(self._crossings)[: max(settled - MAX_CROSSINGS, 0)])
        return max(room, 0)

    def _close(self, crossings: Collection[complex]) -> None:
        for point in crossings:
            del self._crossings[point]
        if self._prepared:
            self._prepared.open(crossings, -1)
