"""Counting what the robot has just seen into the site's traffic."""

import math

import numpy as np

from edge_pred.core.kernels import kernel, leaf, length, squared
from edge_pred.core.types import Floats32, Mask2, Points1, Singles3
from edge_pred.memory.traffic import (
    APPEARED,
    CELL_M,
    COUNTS,
    DIRECTIONS,
    MAX_WATCHED_S,
    STANDING,
    TILE_CELLS,
    WATCHED_S,
)
from edge_pred.unseen.sight import Sight, cells_within, sees
from edge_pred.unseen.sightings import STANDING_M_S, Sightings
from edge_pred.walls.grid import PlacedWalls, in_cells
from edge_pred.walls.rays import MISS, cast

# Further off, trackers miss people, and the floor would seem emptier than it is. It is under half
# a tile, so that a look changes four at most.
COUNTED_WITHIN_M = 6.2
# A step that took longer is not known to have been straight, nor watched.
LONGEST_STEP_S = 1.3
# A newcomer has appeared from nowhere if the robot could see where they were this long before.
BEFORE_APPEARING_S = 0.6
# Each person is blurred over the cells within this distance, since few pass any one cell.
BLUR_CELLS = 1.6


@kernel
def counted(
    tile: Singles3,
    first_centre: complex,
    turn: complex,
    sight: Sight,
    watched_s: float,
    sightings: Sightings,
    walls: PlacedWalls,
) -> Floats32:
    """A new tile. Its columns count from `first_centre` in the direction `turn`."""
    new, seen = tile.copy(), np.zeros((TILE_CELLS, TILE_CELLS), np.bool_)
    for row in range(TILE_CELLS):
        for column in range(TILE_CELLS):
            centre = first_centre + turn * complex(column * CELL_M, row * CELL_M)
            is_near = not len(sight.ranges_m) or squared(centre - sight.eye) < COUNTED_WITHIN_M**2
            if is_near and sees(sight, centre):
                seen[row, column] = True
                _watch(new, row, column, watched_s)
    into_tile = turn.conjugate() * (1 / CELL_M)
    for one in sightings:
        taken_s = one.seen_s - one.earlier_s
        if not taken_s <= LONGEST_STEP_S:
            continue
        start, moved_m = (
            (one.earlier_point - first_centre) * into_tile,
            one.point - one.earlier_point,
        )
        moved = moved_m * into_tile
        middle = start + moved * 0.5
        # In a large crowd nearly everyone is in other tiles.
        if squared(middle - TILE_CELLS / 2 * (1 + 1j)) > TILE_CELLS**2:
            continue
        if length(moved_m) < STANDING_M_S * taken_s:
            _add(new, seen, start, STANDING, taken_s)
            continue
        way = math.atan2(moved.imag, moved.real) * (DIRECTIONS / math.tau) + DIRECTIONS
        _add(new, seen, middle, int(way) % DIRECTIONS, taken_s * (1 - way % 1))
        _add(new, seen, middle, int(way + 1) % DIRECTIONS, taken_s * (way % 1))
        if one.steps == 1:
            before = one.earlier_point - moved_m * (BEFORE_APPEARING_S / taken_s)
            ends = in_cells(walls, one.earlier_point), in_cells(walls, before)
            # The map may show a door as a wall.
            if sees(sight, before) or cast(walls.grid, *ends, False).strip != MISS:
                _add(new, seen, middle, APPEARED, 1.0)
    return new


@kernel
def tiles_with_people(sightings: Sightings, origin: complex, turn: complex) -> Points1:
    """The column and row of the tile of each who has just been seen."""
    keys, count = np.empty(len(sightings), np.complex128), 0
    for one in sightings:
        if not math.isnan(one.earlier_s):
            at = ((one.point - origin) * turn.conjugate() * (1 / CELL_M) + (0.5 + 0.5j)) * (
                1 / TILE_CELLS
            )
            keys[count], count = complex(math.floor(at.real), math.floor(at.imag)), count + 1
    return keys[:count]


@leaf
def _watch(tile: Floats32, row: int, column: int, watched_s: float) -> None:
    tile[WATCHED_S, row, column] += watched_s
    if tile[WATCHED_S, row, column] > MAX_WATCHED_S:
        for count in range(COUNTS):
            tile[count, row, column] *= 0.75


@leaf
def _add(tile: Floats32, seen: Mask2, at: complex, count: int, amount: float) -> None:
    """Cells that were not watched get none, so each count keeps in step with its time."""
    # The integral of (1 - r²/R²) over its disc.
    amount /= math.pi * BLUR_CELLS**2 / 2
    for row in cells_within(BLUR_CELLS, at.imag, TILE_CELLS):
        for column in cells_within(BLUR_CELLS, at.real, TILE_CELLS):
            if seen[row, column]:
                share = 1 - squared(complex(column, row) - at) / BLUR_CELLS**2
                tile[count, row, column] += amount * max(share, 0.0)
