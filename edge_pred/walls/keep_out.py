"""A whole forecast, kept out of the walls."""

import numpy as np

from edge_pred.core.kernels import kernel
from edge_pred.core.types import UNSEEN, Floats, Floats2, Floats4, Mask2, Points, Points2
from edge_pred.walls.crossings import own_door
from edge_pred.walls.deflection import deflect, stop_short
from edge_pred.walls.grid import PlacedWalls, in_cells, is_wall


@kernel
def keep_out(
    walls: PlacedWalls,
    period_s: float,
    histories: Points2,
    seen: Mask2,
    positions: Floats2,
    paths: Floats4,
) -> tuple[Floats, Points]:
    """Change `paths`, and give their starts and how far each step of path 0 has moved."""
    (people, modes, steps, _), samples = paths.shape, histories.shape[1]
    grid, corner, to_world = walls.grid, walls.corner, 1 / walls.to_cells
    kept, shifts_m = positions.copy(), np.zeros((people, steps), np.complex128)
    history, unseen = np.empty(samples, np.complex128), np.empty(2, np.complex128)
    line, spare = np.empty(steps + 1, np.complex128), np.empty(steps + 1, np.complex128)
    for person in range(people):
        for sample in range(samples):
            is_known = seen[person, sample] or sample == samples - 1
            point = histories[person, sample] if is_known else UNSEEN
            history[sample] = in_cells(walls, point)
        unseen[1] = in_cells(walls, complex(kept[person, 0], kept[person, 1]))
        unseen[0] = unseen[1] if is_wall(grid, history[-1], True) else history[-1]
        # Someone in an occupied cell is misplaced, or the map is wrong there.
        if is_wall(grid, unseen[0], True):
            continue
        door = own_door(grid, history, period_s)
        # A hidden person's course may have gone through a wall, but their paths start before it.
        if stop_short(grid, unseen, door):
            point = corner + unseen[1] * to_world
            kept[person, 0], kept[person, 1] = point.real, point.imag
        for mode in range(modes):
            path, line[0] = paths[person, mode], unseen[1]
            for step in range(steps):
                line[step + 1] = in_cells(walls, complex(path[step, 0], path[step, 1]))
            if deflect(grid, line, door, spare):
                for step in range(steps):
                    point = corner + line[step + 1] * to_world
                    if mode == 0:
                        shifts_m[person, step] = point - complex(path[step, 0], path[step, 1])
                    path[step, 0], path[step, 1] = point.real, point.imag
    return kept, shifts_m
