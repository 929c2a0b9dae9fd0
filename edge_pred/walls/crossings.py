"""Telling someone who has walked through a mapped wall from a fault of the tracker.

A trail is a track's points in a `WallGrid`'s cells, oldest first, and NaN where unseen.
"""

import math

import numpy as np

from edge_pred.core.kernels import kernel, leaf, length
from edge_pred.core.settings import EPSILON
from edge_pred.core.types import Points, Points2
from edge_pred.walls.grid import PlacedWalls, WallGrid, dot, face, in_cells, unit
from edge_pred.walls.rays import MISS, Door, cast, cast_on
from edge_pred.walls.trails import SPACING_M

# A walker is seen this far from the wall on both sides, on average. Jitter beside it is not, and a
# swap of ids across it would then be a leap. A door may hide all but the second on one side.
DEPTH_M, LEAST_DEPTH_M = 0.5 + EPSILON, 0.3 + EPSILON
# A ghost wanders, so each turn asks for more depth: this much for a right angle.
TURN_M = 0.25
# A step that differs this much from the one before is a leap: in 0.4 s, and in 0.2 s.
LEAP_M, HISTORY_LEAP_M = 0.7 + EPSILON, 0.45 + EPSILON
# Most ghosts do not live for this many samples, 0.4 s apart.
LEAST_SAMPLES = 5
# Wide enough for a door that is mapped from both its sides.
OWN_DOOR_M = 0.6
# Someone this near a wall, who closes this fast and this squarely, can neither stop nor turn.
COMMITTED_M, COMMITTED_S, COMMITTED_M_S, COMMITTED_COSINE = 0.4, 0.3, 0.7, 0.85
# They have walked for this many steps, none of which differs from their mean by this share of it.
STEADY_STEPS, STEADY_SHARE = 6, 0.5


@kernel
def crossed_cells(walls: PlacedWalls, trails: Points2) -> list[complex]:
    """The mapped walls' cells that trails have surely gone through. They are in the world."""
    grid, trail, crossed = walls.grid, np.empty(trails.shape[1], np.complex128), []
    for row in range(len(trails)):
        for sample in range(len(trail)):
            trail[sample] = in_cells(walls, trails[row, sample])
        for step in range(len(trail) - 1):
            hit = cast(grid, trail[step], trail[step + 1], True)
            if hit.strip != MISS and _walks_through(grid, trail, step, hit.cell):
                while hit.strip != MISS:
                    crossed.append(hit.cell)
                    hit = cast_on(grid, trail[step], trail[step + 1], True, hit.strip)
    return crossed


@leaf
def own_door(grid: WallGrid, history: Points, period_s: float) -> Door:
    """Where someone has just walked into a wall, or is bound to.

    It counts for them alone, and needs less proof.
    """
    radius = max(OWN_DOOR_M * grid.cells_per_m, 1.0)
    for step in range(len(history) - 2, -1, -1):
        start, end = history[step], history[step + 1]
        hit = last = cast(grid, start, end, True)
        while hit.strip != MISS:
            last, hit = hit, cast_on(grid, start, end, True, hit.strip)
        if last.strip != MISS:
            _, normal = face(grid, last.cell, end - start, True)
            is_deep = _depths(history, last.cell, normal)[1] > DEPTH_M * grid.cells_per_m
            if is_deep and not _leaps(history, HISTORY_LEAP_M * grid.cells_per_m):
                return Door(last.cell, radius)
            break
    is_bound, cell = _bound_to_hit(grid, history[-STEADY_STEPS - 1 :], period_s)
    return Door(cell, radius if is_bound else 0.0)


@leaf
def _bound_to_hit(grid: WallGrid, recent: Points, period_s: float) -> tuple[bool, complex]:
    now, mean = recent[-1], (recent[-1] - recent[0]) * (1 / (len(recent) - 1))
    for step in range(len(recent) - 1):
        if not length(recent[step + 1] - recent[step] - mean) < STEADY_SHARE * length(mean):
            return False, now
    # Whoever is braking or turning goes by their last step.
    last = now - recent[-2]
    reach = min(length(last) * (COMMITTED_S / period_s), COMMITTED_M * grid.cells_per_m)
    hit = cast(grid, now, now + unit(last) * reach, False)
    if hit.strip == MISS:
        return False, now
    closing = abs(dot(last, face(grid, hit.cell, last, False)[1]))
    least = COMMITTED_M_S * period_s * grid.cells_per_m
    return closing > max(least, COMMITTED_COSINE * length(last)), hit.cell


@leaf
def _walks_through(grid: WallGrid, trail: Points, step: int, cell: complex) -> bool:
    _, normal = face(grid, cell, trail[step + 1] - trail[step], True)
    short, long = _depths(trail, cell, normal)
    samples, turns = _samples_and_turns(trail, SPACING_M * grid.cells_per_m)
    return (
        samples >= LEAST_SAMPLES
        and short > LEAST_DEPTH_M * grid.cells_per_m
        and (short + long) / 2 > (DEPTH_M + TURN_M * turns) * grid.cells_per_m
        and not _leaps(trail[max(step - 1, 0) : step + 3], LEAP_M * grid.cells_per_m)
    )


@leaf
def _samples_and_turns(trail: Points, spacing: float) -> tuple[int, float]:
    """A turn counts as 1 less its cosine, and for less between moves under `spacing`: jitter."""
    samples, turns, last, before = 0, 0.0, 0j, 0j
    for point in trail:
        if not math.isnan(point.real):
            move = point - last if samples else 0j
            sizes = length(before) * length(move)
            turns += (sizes - dot(before, move)) / max(sizes, spacing**2)
            samples, last, before = samples + 1, point, move
    return samples, turns


@leaf
def _depths(trail: Points, cell: complex, normal: complex) -> tuple[float, float]:
    """How far the trail gets from the wall's line on each side, the lesser first."""
    before = beyond = -math.inf
    for point in trail:
        height = dot(point - cell, normal)
        if not math.isnan(height):
            before, beyond = max(before, -height), max(beyond, height)
    return min(before, beyond), max(before, beyond)


@leaf
def _leaps(trail: Points, leap: float) -> bool:
    for index in range(len(trail) - 2):
        if length(trail[index + 2] - 2 * trail[index + 1] + trail[index]) > leap:
            return True
    return False
