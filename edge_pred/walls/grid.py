"""A map made ready for many questions a tick: where its walls are, and how they lie.

Points here are in cells, as `OccupancyMap.cells_from_frame` gives them.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_pred.core.kernels import leaf, length, slow_kernel, squared
from edge_pred.core.types import Layout, Mask, Mask2, Points1
from edge_pred.walls.occupancy import OccupancyMap

# A cell above WALL is occupied, but lies in that many openings, less one.
FREE, WALL = 0, 1
# Half the width of what a walker opens: a body, and a little to spare.
OPENING_M = 0.36
# Clearances are kept for blocks of about this size, and up to this many blocks.
BLOCK_M, MAX_CLEARANCE_BLOCKS = 0.1, 100
# A wall's direction is taken from the cells this near. It has none if they are this round.
FACE_M, FACE_CELLS, LEAST_ELONGATION = 0.35, (2, 8), 0.3


class WallGrid(NamedTuple):
    """Rows are y, and columns x. Everything beyond them is free."""

    cells: Annotated[NDArray[np.uint8], Layout(np.uint8, 2)]
    # How many rings of free blocks lie round each block. -1 if it is not free itself.
    clearances: Annotated[NDArray[np.int8], Layout(np.int8, 2)]
    block: int  # cells a side
    cells_per_m: float


class PlacedWalls(NamedTuple):
    """A grid, and where it lies in the world: see `in_cells`."""

    grid: WallGrid
    corner: complex
    to_cells: complex


NO_WALLS = PlacedWalls(
    WallGrid(np.zeros((1, 1), np.uint8), np.full((1, 1), MAX_CLEARANCE_BLOCKS, np.int8), 1, 1.0),
    0j,
    1 + 0j,
)


def wall_grid(occupancy: OccupancyMap) -> WallGrid:
    occupied, cells_per_m = np.array(occupancy.occupied, order="C"), 1 / occupancy.resolution_m
    block = max(round(BLOCK_M * cells_per_m), 1)
    return WallGrid(occupied.view(np.uint8), _clearances(occupied, block), block, cells_per_m)


@leaf
def in_cells(walls: PlacedWalls, point_world: complex) -> complex:
    return (point_world - walls.corner) * walls.to_cells


@leaf
def is_wall(grid: WallGrid, point: complex, as_mapped: bool) -> bool:
    """`as_mapped` takes no notice of openings."""
    return is_wall_at(grid, math.floor(point.real), math.floor(point.imag), as_mapped)


@leaf
def is_wall_at(grid: WallGrid, x: int, y: int, as_mapped: bool) -> bool:
    height, width = grid.cells.shape
    if not (0 <= x < width and 0 <= y < height):
        return False
    value = grid.cells[y, x]
    return bool(value != FREE and (as_mapped or value == WALL))


@leaf
def clearance(grid: WallGrid, point: complex) -> int:
    """No wall is within this many cells of a finite point, along either axis."""
    height, width = grid.clearances.shape
    column = min(max(0.0, point.real * (1 / grid.block)), width - 1.0)
    row = min(max(0.0, point.imag * (1 / grid.block)), height - 1.0)
    return int(grid.clearances[np.uintp(row), np.uintp(column)]) * grid.block


@leaf
def face(
    grid: WallGrid, cell: complex, heading: complex, as_mapped: bool
) -> tuple[complex, complex]:
    """The middle of the wall round one of its cells, and its unit normal, of either sign.

    A post, or the inside of a block, faces whoever comes with that heading.
    """
    radius = min(max(FACE_M * grid.cells_per_m, FACE_CELLS[0]), FACE_CELLS[1])
    column, row = int(cell.real), int(cell.imag)
    count = sum_x = sum_y = sum_xx = sum_xy = sum_yy = 0
    for y in _within(radius, row, grid.cells.shape[0]):
        for x in _within(math.sqrt(radius**2 - y * y), column, grid.cells.shape[1]):
            if is_wall_at(grid, column + x, row + y, as_mapped):
                count, sum_x, sum_y = count + 1, sum_x + x, sum_y + y
                sum_xx, sum_xy, sum_yy = sum_xx + x * x, sum_xy + x * y, sum_yy + y * y
    middle = complex(sum_x / count, sum_y / count)
    # The mean of z² points along twice the angle of the cells' longest axis.
    doubled = complex((sum_xx - sum_yy) / count, 2 * sum_xy / count) - middle * middle
    spread = (sum_xx + sum_yy) / count - squared(middle)
    if length(doubled) <= LEAST_ELONGATION * spread + 1e-6:
        return cell + middle, unit(heading)
    along_rad = math.atan2(doubled.imag, doubled.real) / 2
    return cell + middle, complex(-math.sin(along_rad), math.cos(along_rad))


@slow_kernel
def open_round(grid: WallGrid, points: Points1, times: int) -> None:
    """Open the walls round each point. `times=-1` takes exactly that back."""
    radius = OPENING_M * grid.cells_per_m
    for point in points:
        column, row = math.floor(point.real), math.floor(point.imag)
        for y in _within(radius, row, grid.cells.shape[0]):
            for x in _within(math.sqrt(radius**2 - y * y), column, grid.cells.shape[1]):
                if grid.cells[row + y, column + x] != FREE:
                    grid.cells[row + y, column + x] = int(grid.cells[row + y, column + x]) + times


@slow_kernel
def pooled(cells: Mask2, block: int) -> Mask:
    """Whether any cell of each square block is set."""
    height, width = cells.shape
    blocks = np.zeros((-(-height // block), -(-width // block)), np.bool_)
    for y in range(height):
        for x in range(width):
            if cells[y, x]:
                blocks[y // block, x // block] = True
    return blocks


@slow_kernel
def _clearances(occupied: Mask2, block: int) -> NDArray[np.int8]:
    """The chessboard distance transform, less one: a sweep down the rows, and one back up."""
    blocks = pooled(occupied, block)
    rings = np.empty(blocks.shape, np.int8)
    height, width = blocks.shape
    for y in range(height):
        for x in range(width):
            rings[y, x] = -1 if blocks[y, x] else MAX_CLEARANCE_BLOCKS
        _spread(rings[y], rings[max(y - 1, 0)])
    for y in range(height - 2, -1, -1):
        _spread(rings[y], rings[y + 1])
    return rings


@leaf
def _spread(row: NDArray[np.int8], beside: NDArray[np.int8]) -> None:
    """No block has over one ring more than any block that it touches, in either row."""
    rings = MAX_CLEARANCE_BLOCKS
    for x in range(len(row)):
        row[x] = rings = min(row[x], min(rings, beside[x], beside[max(x - 1, 0)]) + 1)
    for x in range(len(row) - 2, -1, -1):
        row[x] = rings = min(row[x], min(rings, beside[x + 1]) + 1)


@leaf
def _within(reach: float, index: int, size: int) -> range:
    """The offsets from an index, up to `reach`, that stay on the grid."""
    return range(max(-int(reach), -index), min(int(reach) + 1, size - index))


@leaf
def unit(vector: complex) -> complex:
    return vector * (1 / length(vector)) if vector != 0 else 1 + 0j


@leaf
def dot(one: complex, other: complex) -> float:
    return one.real * other.real + one.imag * other.imag
