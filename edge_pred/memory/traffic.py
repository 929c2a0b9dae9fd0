"""How many people each spot of a site holds, by their direction, and for how long it was watched.

Pieces cannot tell this: a cell keeps a fixed number of them, and they pile up where the robot
looks. All counts add, so two robots' traffic is the sum of theirs.
"""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from edge_pred.core.settings import KEYFRAME_S
from edge_pred.core.transforms import Pose, robot_from_world, world_from_robot
from edge_pred.core.types import Floats32, Indices, Points
from edge_pred.localisation.relocalisations import OPEN_KEYFRAMES

# Cell (0, 0) is centred on the origin of the site. Rows are y, and columns x.
CELL_M, TILE_CELLS = 0.4, 32
# A cell's counts: person-seconds in each direction, anticlockwise from x, and standing; people who
# appeared there in plain view; and the seconds for which it was watched.
DIRECTIONS = 8
STANDING, APPEARED, WATCHED_S, COUNTS = range(DIRECTIONS, DIRECTIONS + 4)
TILE_SHAPE = (COUNTS, TILE_CELLS, TILE_CELLS)
# That is 84,000 m², in 23 MB. The tile that was watched longest ago gives way.
MAX_TILES = 512
# Counts fade so as to span this long at most, and so follow a site that changes.
MAX_WATCHED_S = 4 * 3600.0
CHECKPOINT_KEYFRAMES = round(10 / KEYFRAME_S)

# By column and row, oldest first. Nothing in it ever changes, so forecasts and saves share it.
Tiles = Mapping[tuple[int, int], Floats32]
NO_TILES: Tiles = {}


class Traffic:
    """It can go back to before a keyframe whose pose turns out to have been wrong."""

    def __init__(self, tiles: Tiles = NO_TILES, site_in_grid: Pose | None = None) -> None:
        # The site's frame as it was at the first count. It moves with the memory's pieces.
        self.tiles, self.site_in_grid = tiles, site_in_grid
        self._checkpoints: list[tuple[int, Tiles]] = []  # each as it was before that keyframe
        self._forgotten: list[tuple[int, int]] = []  # first and last keyframes

    def replace(self, changed: Tiles, keyframe: int) -> None:
        if not self._checkpoints or keyframe >= self._checkpoints[-1][0] + CHECKPOINT_KEYFRAMES:
            self._add_checkpoint(keyframe)
        tiles = dict(self.tiles)
        for key, tile in changed.items():
            tiles.pop(key, None)
            tiles[key] = tile
        while len(tiles) > MAX_TILES:
            del tiles[next(iter(tiles))]
        self.tiles = tiles

    def forget(self, suspects: Indices, now: int) -> None:
        """What these keyframes taught, and all since. Counts cannot be taken apart."""
        for first, last in self._forgotten:
            suspects = suspects[(suspects < first) | (suspects > last)]
        if not (len(suspects) and self._checkpoints):
            return
        while len(self._checkpoints) > 1 and self._checkpoints[-1][0] > suspects.min():
            self._checkpoints.pop()
        since, self.tiles = self._checkpoints.pop()
        still_open = [one for one in self._forgotten if one[1] > now - OPEN_KEYFRAMES]
        self._forgotten = [*still_open, (min(since, int(suspects.min())), now)]

    def _add_checkpoint(self, now: int) -> None:
        """Older ones lie further apart, so going back loses at most twice what it has to."""
        kept = [(now, self.tiles)]
        while self._checkpoints and kept[-1][0] > now - OPEN_KEYFRAMES:
            one, newer = self._checkpoints.pop(), kept[-1][0]
            if not self._checkpoints or newer - self._checkpoints[-1][0] > now - newer:
                kept.append(one)
        self._checkpoints = kept[::-1]


def window(tiles: Tiles, column: int, row: int, side: int) -> Floats32:
    """(counts, side, side), from that cell on."""
    counts = np.zeros((COUNTS, side, side), np.float32)
    for tile_row, rows, own_rows in _overlaps(row, side):
        for tile_column, columns, own_columns in _overlaps(column, side):
            if (tile := tiles.get((tile_column, tile_row))) is not None:
                counts[:, rows, columns] = tile[:, own_rows, own_columns]
    return counts


def cell_centres(key: tuple[int, int]) -> Points:
    """(rows, columns) of a tile, in metres."""
    steps = np.arange(TILE_CELLS)
    return np.asarray((complex(*key) * TILE_CELLS + steps + 1j * steps[:, None]) * CELL_M, complex)


def regridded(tiles: Tiles, old_in_new: Pose) -> Tiles:
    """For a frame that has moved. Each cell takes the counts of the nearest old one."""
    if max(map(abs, old_in_new)) < 1e-6:
        return tiles
    moved: dict[tuple[int, int], Floats32] = {}
    whole, part = divmod(old_in_new.yaw_rad / math.tau * DIRECTIONS, 1)
    for old_key, tile in tiles.items():
        turned, ways = tile.copy(), np.roll(tile[:DIRECTIONS], int(whole), axis=0)
        turned[:DIRECTIONS] = (1 - part) * ways + part * np.roll(ways, 1, axis=0)
        cells = world_from_robot(cell_centres(old_key), old_in_new) / CELL_M
        keys = np.floor((cells.real + 0.5) / TILE_CELLS) + 1j * np.floor(
            (cells.imag + 0.5) / TILE_CELLS
        )
        for key in ((int(one.real), int(one.imag)) for one in np.unique(keys)):
            sources = robot_from_world(cell_centres(key), old_in_new) / CELL_M
            sources = (sources - complex(*old_key) * TILE_CELLS).round()
            columns, rows = sources.real.astype(int), sources.imag.astype(int)
            inside = (np.minimum(columns, rows) >= 0) & (np.maximum(columns, rows) < TILE_CELLS)
            new = moved.setdefault(key, np.zeros(TILE_SHAPE, np.float32))
            new[:, inside] = turned[:, rows[inside], columns[inside]]
    return {key: tile for key, tile in moved.items() if tile.any()}


def _overlaps(first: int, count: int) -> Iterator[tuple[int, slice, slice]]:
    """Along an axis: each tile that a run of cells meets, and their common cells in both."""
    for tile in range(first // TILE_CELLS, (first + count - 1) // TILE_CELLS + 1):
        start = tile * TILE_CELLS
        low, high = max(first, start), min(first + count, start + TILE_CELLS)
        yield tile, slice(low - first, high - first), slice(low - start, high - start)
