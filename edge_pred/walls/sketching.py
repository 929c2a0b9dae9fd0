"""The sketch by which a map's floor is known again."""

import math

import numpy as np

from edge_pred.core.kernels import kernel_array
from edge_pred.localisation.sketch import BLOCK_M, MAX_BLOCKS, OPEN, ROOM, UNKNOWN, WALL, Sketch
from edge_pred.walls.grid import pooled
from edge_pred.walls.occupancy import OccupancyMap


def sketch_of(occupancy: OccupancyMap) -> Sketch | None:
    """A map with no walls could be of any floor, and has none."""
    height, width = occupancy.occupied.shape
    block = max(round(BLOCK_M / occupancy.resolution_m), 1)
    while math.ceil(height / block) * math.ceil(width / block) > MAX_BLOCKS:
        block += 1
    walls = pooled(kernel_array(occupancy.occupied, bool), block)
    if not walls.any():
        return None
    blocks = np.full(walls.shape, OPEN, np.uint8)
    if occupancy.unknown is not None:
        is_enclosed = np.ones_like(walls)
        for axis in (0, 1):
            is_enclosed &= np.logical_or.accumulate(walls, axis)
            is_enclosed &= np.flip(np.logical_or.accumulate(np.flip(walls, axis), axis), axis)
        blocks[is_enclosed] = ROOM
        blocks[pooled(kernel_array(occupancy.unknown, bool), block)] = UNKNOWN
    blocks[walls] = WALL
    return Sketch(occupancy.origin, block * occupancy.resolution_m, blocks)
