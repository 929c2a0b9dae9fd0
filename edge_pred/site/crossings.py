"""Telling someone who has walked through a mapped wall from a fault of the tracker.

Trails are (tracks, samples) points in a `WallGrid`'s cells, oldest first, and NaN where unseen.
"""

import numpy as np

from edge_pred.core.settings import EPSILON
from edge_pred.core.transforms import as_points, as_xy
from edge_pred.core.types import Floats, Mask, Points
from edge_pred.site.deflection import Doors
from edge_pred.site.wall_grid import Hits, WallGrid

# A walker is seen this far from the wall on both sides. Jitter beside it is not, and a swap of ids
# across it would then be a leap.
DEPTH_M = 0.5 + EPSILON
# A step that differs this much from the one before is a leap: in 0.4 s, and in 0.2 s.
LEAP_M, HISTORY_LEAP_M = 0.7 + EPSILON, 0.45 + EPSILON
# Most ghosts do not live for this many samples, 0.4 s apart.
LEAST_SAMPLES = 5
# Wide enough for a door that is mapped from both its sides.
OWN_DOOR_M = 0.6
# Crossings are kept as points of a lattice, so that a busy door takes no more room than any.
LATTICE_M = 0.1


def crossed_points(grid: WallGrid, trails: Points) -> Points:
    """Where trails have surely gone through mapped walls: lattice points, in the map's frame."""
    hits = grid.hits(trails, as_mapped=True)
    if not len(hits.lines):
        return hits.points
    hits = hits.rows((np.isfinite(trails).sum(axis=1) >= LEAST_SAMPLES)[hits.lines])
    is_first = np.diff(hits.lines * trails.shape[1] + hits.steps, prepend=-1) != 0
    heights = _heights_m(grid, trails, firsts := hits.rows(is_first))
    is_through = (np.fmin.reduce(heights, 1) < -DEPTH_M) & (np.fmax.reduce(heights, 1) > DEPTH_M)
    # The steps before and after go on the same way, and none of the three is a leap.
    around = np.arange(len(heights))[:, None], firsts.steps[:, None] + np.arange(3)
    moves_m, rises_m = (
        np.diff(one, prepend=np.nan, append=np.nan)[around]
        for one in (trails[firsts.lines] / grid.cells_per_m, heights)
    )
    is_through &= (rises_m * rises_m[:, 1:2] > 0).all(axis=1) & ~_leaps(moves_m, LEAP_M)
    points = grid.map.frame_from_cells(hits.cells[is_through[is_first.cumsum() - 1]])
    return np.unique(as_points((as_xy(points) / LATTICE_M).round())) * LATTICE_M


def own_doors(grid: WallGrid, histories: Points) -> Doors:
    """Where each has just walked into a wall. It counts for them alone, and needs less proof."""
    doors = Doors(np.zeros(len(histories), np.complex128), np.zeros(len(histories)))
    hits = grid.hits(histories, as_mapped=True)
    if len(hits.lines):
        lasts = hits.rows(np.diff(hits.lines, append=-1) != 0)
        heights = _heights_m(grid, histories, lasts)
        is_sound = np.fmax.reduce(np.abs(heights), 1) > DEPTH_M
        is_sound &= ~_leaps(np.diff(histories[lasts.lines]) / grid.cells_per_m, HISTORY_LEAP_M)
        doors.centres[lasts.lines] = lasts.cells
        doors.radii[lasts.lines] = is_sound * max(OWN_DOOR_M * grid.cells_per_m, 1)
    return doors


def _heights_m(grid: WallGrid, trails: Points, hits: Hits) -> Floats:
    """(hits, samples): how far each hit's trail was from the line of the wall, with a sign."""
    moves = trails[hits.lines, hits.steps + 1] - trails[hits.lines, hits.steps]
    normals = grid.faces(hits.cells, moves, as_mapped=True).normals
    offsets_m = (trails[hits.lines] - hits.cells[:, None]) / grid.cells_per_m
    return (offsets_m * normals.conj()[:, None]).real


def _leaps(moves_m: Points, leap_m: float) -> Mask:
    return np.fmax.reduce(np.abs(np.diff(moves_m)), axis=1, initial=0) > leap_m
