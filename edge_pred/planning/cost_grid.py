"""The space that people are about to use, as costs for a planner."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from edge_pred.core.forecast import Forecast
from edge_pred.core.transforms import Pose, as_points
from edge_pred.core.types import Floats, Points

UNKNOWN = -1
# The nearest people are enough to fill the grid, and bound its time.
MAX_PEOPLE = 128
# Successive radii overlap almost wholly.
DISC_EVERY_STEPS = 2
# A path can cut a corner of the grid between two of the steps that are looked at.
EDGE_M = 1.0

Cells = NDArray[np.uint8]


class GridSettings(NamedTuple):
    size_m: float
    resolution_m: float
    max_cost: int
    half_life_s: float
    person_radius_m: float


class CostGrid(NamedTuple):
    corner_m: complex  # of cell [0, 0], in the fixed frame
    costs: NDArray[np.int8]  # (rows along y, columns along x): 1 to max_cost, or UNKNOWN


CLEAR = CostGrid(0j, np.full((1, 1), UNKNOWN, np.int8))


def paths_from_now(forecast: Forecast) -> Points:
    """With one more step in front: path 0, continued back to the stamp."""
    paths = as_points(forecast.paths)
    now = 2 * paths[:, :1, :1] - paths[:, :1, 1:2]
    return np.concatenate([now.repeat(paths.shape[1], axis=1), paths], axis=2)


def cost_grid(
    forecast: Forecast, radii_m: Floats, robot: Pose | None, settings: GridSettings
) -> CostGrid:
    """Each cell takes the highest cost that any path or radius gives it at any time."""
    if not forecast.ids:
        return CLEAR
    cell_m, body_m = settings.resolution_m, settings.person_radius_m
    side, paths = round(settings.size_m / cell_m), paths_from_now(forecast)
    centre = complex(robot.x_m, robot.y_m) if robot else complex(np.mean(paths[:, 0, 0]))
    # On a fixed lattice, so that costs do not flicker as the robot moves.
    corner = (complex(round(centre.real / cell_m), round(centre.imag / cell_m))) * cell_m
    corner -= (1 + 1j) * (side // 2) * cell_m

    first, others = paths[:, 0] - centre, paths[:, :, ::DISC_EVERY_STEPS] - centre
    reach_m = (_square_m(first[:, 1:]) - radii_m).min(axis=1)
    reach_m = np.minimum(reach_m, _square_m(others).min(axis=(1, 2))) - body_m
    rows = reach_m.argsort()[:MAX_PEOPLE]
    rows = rows[reach_m[rows] < settings.size_m / 2 + EDGE_M]
    # Single precision is enough from here on, and quicker.
    cells = ((paths[rows] - corner) / cell_m).astype(np.complex64)
    times_s = np.concatenate([[0], forecast.times_s])
    highest = settings.max_cost * 0.5 ** (times_s / settings.half_life_s)

    # With half a cell more, every cell that the body touches counts.
    body = body_m / cell_m + 0.5
    chance = _chance_nearby(cells, forecast.probabilities[rows], body)
    costs = _bodies(cells, highest * np.sqrt(chance), side, body)
    # A wide radius spreads the same person over more cells, so each costs less.
    radii_m = radii_m[rows]
    thinned = highest[1:] * body_m / (body_m + radii_m)
    costs = np.maximum(costs, _discs(cells[:, 0, 1:], body + radii_m / cell_m, thinned, side))
    return CostGrid(corner, np.where(costs > 0, costs.view(np.int8), np.int8(UNKNOWN)))


def _square_m(offsets: Points) -> Floats:
    """Half the side of the square that reaches each offset."""
    return np.maximum(np.abs(offsets.real), np.abs(offsets.imag))


def _chance_nearby(cells: Points, probabilities: Floats, within: float) -> Floats:
    """(people, modes, steps): the probability of all the person's paths that are there then."""
    # With the modes in front, each operation runs over long rows.
    by_mode = cells.transpose(1, 0, 2)
    x, y = np.ascontiguousarray(by_mode.real), np.ascontiguousarray(by_mode.imag)
    chance = np.zeros_like(x)
    for mode, weights in enumerate(probabilities.T.astype(np.float32)):
        chance += ((x - x[mode]) ** 2 + (y - y[mode]) ** 2 <= within**2) * weights[:, None]
    return np.minimum(chance.transpose(1, 0, 2), 1)


def _bodies(cells: Points, costs: Floats, side: int, radius: float) -> Cells:
    """A disc of one size round every point, and round the middle of every long step."""
    moves = np.diff(cells)
    long = np.abs(moves) > radius
    levels = np.concatenate([costs.ravel(), costs[..., 1:][long]]).round().astype(np.uint8)
    cells = np.concatenate([cells.ravel(), cells[..., 1:][long] - moves[long] / 2])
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
    shown = np.flatnonzero((boxes[:, :2] < side).all(axis=1) & (boxes[:, 2:] >= 0).all(axis=1))
    picture = Image.new("L", (side, side))
    draw, order = ImageDraw.Draw(picture), shown[costs[shown].argsort()]
    for box, cost in zip(boxes[order].tolist(), costs[order].tolist(), strict=True):
        draw.ellipse(box, fill=round(cost))
    return np.asarray(picture)
