"""The space that people are about to use, as costs for a planner."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from edge_pred.core.transforms import as_points
from edge_pred.core.types import Floats, Points
from edge_pred.serving.outcome import Outcome
from edge_pred.serving.parameters import Parameters

UNKNOWN = -1
# The nearest people are enough to fill the grid, and bound its time.
MAX_PEOPLE = 128
# Successive radii overlap almost wholly.
DISC_EVERY_STEPS = 2

Cells = NDArray[np.uint8]


class CostGrid(NamedTuple):
    corner_m: complex  # of cell [0, 0], in the fixed frame
    costs: NDArray[np.int8]  # (rows along y, columns along x): 1 to grid_max_cost, or UNKNOWN


def cost_grid(outcome: Outcome | None, parameters: Parameters) -> CostGrid:
    """Each cell takes the highest cost that any path or radius gives it at any time."""
    if outcome is None or not outcome.ids:
        return CostGrid(0j, np.full((1, 1), UNKNOWN, np.int8))
    cell_m, body_m = parameters.grid_resolution_m, parameters.person_radius_m
    side = round(parameters.grid_size_m / cell_m)
    paths = as_points(outcome.paths_from_now)
    robot = outcome.robot_pose
    centre = complex(robot.x_m, robot.y_m) if robot else complex(np.mean(paths[:, 0, 0]))
    # On a fixed lattice, so that costs do not flicker as the robot moves.
    corner = (complex(round(centre.real / cell_m), round(centre.imag / cell_m))) * cell_m
    corner -= (1 + 1j) * (side // 2) * cell_m

    nearest_m = np.abs(paths - centre).min(axis=(1, 2)) - outcome.radii_m[:, -1] - body_m
    rows = nearest_m.argsort()[:MAX_PEOPLE]
    rows = rows[nearest_m[rows] < parameters.grid_size_m * 0.75]
    cells = (paths[rows] - corner) / cell_m
    times_s = np.concatenate([[0], outcome.times_s])
    highest = parameters.grid_max_cost * 0.5 ** (times_s / parameters.grid_half_life_s)

    # With half a cell more, every cell that the body touches counts.
    body = body_m / cell_m + 0.5
    chance = _chance_nearby(cells, outcome.probabilities[rows], body)
    costs = _bodies(cells, highest * np.sqrt(chance), side, body)
    # A wide radius spreads the same person over more cells, so each costs less.
    radii_m = outcome.radii_m[rows]
    thinned = highest[1:] * body_m / (body_m + radii_m)
    costs = np.maximum(costs, _discs(cells[:, 0, 1:], body + radii_m / cell_m, thinned, side))
    return CostGrid(corner, np.where(costs > 0, costs.view(np.int8), np.int8(UNKNOWN)))


def _chance_nearby(cells: Points, probabilities: Floats, within: float) -> Floats:
    """(people, modes, steps): the probability of all the person's paths that are there then."""
    x, y = (
        np.ascontiguousarray(part.swapaxes(1, 2), np.float32) for part in (cells.real, cells.imag)
    )
    squared = (x[..., None] - x[..., None, :]) ** 2 + (y[..., None] - y[..., None, :]) ** 2
    near = (squared <= within**2).astype(np.float32)
    chance = near @ probabilities.astype(np.float32)[:, None, :, None]
    return np.minimum(chance[..., 0].swapaxes(1, 2), 1)


def _bodies(cells: Points, costs: Floats, side: int, radius: float) -> Cells:
    """A disc of one size round every point, and round the middle between a path's points."""
    cells = np.concatenate([cells, (cells[..., 1:] + cells[..., :-1]) / 2], axis=2).ravel()
    levels = np.concatenate([costs, costs[..., 1:]], axis=2).round().astype(np.uint8).ravel()
    margin = int(radius)
    width = side + 2 * margin
    x, y = np.floor(cells.real) + margin, np.floor(cells.imag) + margin
    shown = np.flatnonzero((x >= 0) & (x < width) & (y >= 0) & (y < width))
    # Of repeated cells the last is kept, so the highest goes last.
    shown = shown[levels[shown].argsort(kind="stable")]
    spots = np.zeros((width, width), np.uint8)
    spots[y[shown].astype(int), x[shown].astype(int)] = levels[shown]

    # Rows of the disc are runs, and each longer run extends the one before.
    runs = [spots[:, margin : margin + side]]
    for reach in range(1, margin + 1):
        left, right = (spots[:, at : at + side] for at in (margin - reach, margin + reach))
        runs.append(np.maximum(runs[-1], np.maximum(left, right)))
    grid = np.zeros((side, side), np.uint8)
    for row in range(2 * margin + 1):
        run = runs[int((radius**2 - (row - margin) ** 2) ** 0.5)]
        np.maximum(grid, run[row : row + side], out=grid)
    return grid


def _discs(centres: Points, radii: Floats, costs: Floats, side: int) -> Cells:
    steps = slice(DISC_EVERY_STEPS - 1, None, DISC_EVERY_STEPS)
    x, y, radii, costs = (a[:, steps].ravel() for a in (centres.real, centres.imag, radii, costs))
    boxes = np.column_stack([x - radii, y - radii, x + radii, y + radii])
    picture = Image.new("L", (side, side))
    draw, order = ImageDraw.Draw(picture), costs.argsort()
    for box, cost in zip(boxes[order].tolist(), costs[order].tolist(), strict=True):
        draw.ellipse(box, fill=round(cost))
    return np.asarray(picture)
