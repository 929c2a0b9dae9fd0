"""A forecast as one grid of costs, for controllers that know no time."""

import math
from functools import lru_cache
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_pred.core.kernels import kernel, leaf
from edge_pred.core.settings import PERSON_RADIUS_M, ROBOT_RADIUS_M
from edge_pred.core.transforms import Pose, as_points, as_xy
from edge_pred.core.types import Floats, Floats2, Indices, Indices2, Layout, Points
from edge_pred.forecast import Forecast

Costs = Annotated[NDArray[np.int8], Layout(np.int8, 2)]

UNKNOWN = -1
# Nav2's ObstaclesCritic turns a value up to 12 into a reward.
LEAST_COST = 13
# Below this weighted chance a cell is left out, since even the least cost is a barrier.
FAINT = 0.15
# A controller that knows no time cuts it fine.
MARGIN_M = 0.15
# Risk is smooth enough to be sampled this far apart, and this far out is enough for any controller.
PITCH_M, RANGE_M = 0.2, 12.0
# With no pose every time counts everywhere, so places and times are sampled more sparsely.
NO_POSE_STRIDE = 2
# The robot gets to a cell about when it would at its top speed, or less likely down to a third.
# A detour makes it late, so a short window would let it cut in just ahead of a walker.
EARLY_S, LATE_S, LATE_SHARE, SLOW_WEIGHT = 0.25, 0.5, 0.5, 0.45
SAMPLES_AT_ONCE = 1024


class GridSettings(NamedTuple):
    size_m: float = 16.0
    resolution_m: float = 0.1
    max_cost: int = 70
    half_life_s: float = 2.0
    person_radius_m: float = PERSON_RADIUS_M
    robot_radius_m: float = ROBOT_RADIUS_M
    robot_speed_m_s: float = 1.0

    @property
    def side_cells(self) -> int:
        return round(self.size_m / self.resolution_m)


class CostGrid(NamedTuple):
    corner_m: complex  # of cell [0, 0], in the fixed frame
    costs: Costs  # (rows along y, columns along x): from LEAST_COST, or UNKNOWN


class Samples(NamedTuple):
    """Where and when risk is read. Each column is one time, and repeats its last point."""

    pitch_m: float
    period_s: float
    lines: int  # of the square lattice, whose middle node is its centre
    nodes: Indices  # (points, columns), into the flat lattice
    offsets_m: Points
    weights: Floats
    times_s: Floats  # (columns,)


def clear_grid(centre_m: complex, settings: GridSettings) -> CostGrid:
    """Of full size, since Nav2 refreshes only as many cells as a new mask has."""
    side, cell_m = settings.side_cells, settings.resolution_m
    corner_m = _snapped(centre_m, cell_m) - (1 + 1j) * (side // 2) * cell_m
    return CostGrid(corner_m, np.full((side, side), UNKNOWN, np.int8))


def cost_grid(forecast: Forecast, robot: Pose | None, settings: GridSettings) -> CostGrid:
    """A cell costs its highest risk at the times when the robot could be there.

    With no pose that is any time, and the grid lies round the people.
    """
    if not forecast.ids:
        return clear_grid(complex(*robot[:2]) if robot else 0j, settings)
    centre_m = complex(*robot[:2]) if robot else complex(as_points(forecast.positions).mean())
    corner_m, costs = clear_grid(centre_m, settings)
    # On a fixed lattice, so that costs do not flicker as the robot moves.
    samples = _samples(settings, robot is not None, tuple(forecast.times_s.tolist()))
    centre_m = _snapped(centre_m, samples.pitch_m)
    # A cell is read at its centre, so a large one needs more margin.
    robot_m = settings.robot_radius_m + max(MARGIN_M, settings.resolution_m / 2**0.5)
    places = as_xy(centre_m + samples.offsets_m)
    risk = forecast.touch_chance(
        places, samples.times_s, robot_m, settings.person_radius_m, samples.period_s
    )
    lattice = _highest(risk, samples.weights, samples.nodes, samples.lines)
    # The first cell's centre and the cells' size, in the lattice's pitches from its first node.
    first = (corner_m - centre_m + (0.5 + 0.5j) * settings.resolution_m) / samples.pitch_m
    first += (1 + 1j) * (samples.lines // 2)
    _paint(costs, lattice, first, settings.resolution_m / samples.pitch_m, settings.max_cost)
    return CostGrid(corner_m, costs)


@lru_cache(maxsize=4)
def _samples(settings: GridSettings, has_pose: bool, times_s: tuple[float, ...]) -> Samples:
    stride = 1 if has_pose else NO_POSE_STRIDE
    pitch_m = stride * PITCH_M
    lines = int(min(settings.size_m / 2, RANGE_M) / pitch_m) + 2
    along_m = np.arange(-lines, lines + 1, dtype=np.float64) * pitch_m
    offsets_m = (along_m + 1j * along_m[:, None]).ravel()
    # Beyond the horizon, its end is the best guess.
    arrivals_s = np.minimum(
        np.abs(offsets_m) / settings.robot_speed_m_s, times_s[-1] + 0.75 * EARLY_S
    )
    columns = []
    for time_s in (0.0, *times_s)[::stride]:
        weights = np.full(len(offsets_m), 0.5 ** (time_s / settings.half_life_s))
        if has_pose:
            weights[time_s > arrivals_s * (1 + LATE_SHARE) + LATE_S] *= SLOW_WEIGHT
            weights[(time_s < arrivals_s - EARLY_S) | (time_s > 3 * arrivals_s + LATE_S)] = 0
        due = np.flatnonzero(weights > FAINT)
        for start in range(0, len(due), SAMPLES_AT_ONCE):
            own = due.take(start + np.arange(SAMPLES_AT_ONCE), mode="clip")
            columns.append((own, weights[own], time_s))
    nodes, weights, at_s = (np.array(part).T.copy() for part in zip(*columns, strict=True))
    return Samples(
        pitch_m, stride * times_s[0], len(along_m), nodes, offsets_m[nodes], weights, at_s
    )


@kernel
def _highest(risk: Floats2, weights: Floats2, nodes: Indices2, lines: int) -> Floats:
    """(lines, lines): each node's highest weighted risk."""
    lattice = np.zeros(lines * lines)
    for point in range(nodes.shape[0]):
        for column in range(nodes.shape[1]):
            node = nodes[point, column]
            lattice[node] = max(lattice[node], risk[point, column] * weights[point, column])
    return lattice.reshape(lines, lines)


@kernel
def _paint(costs: Costs, lattice: Floats2, first: complex, cell: float, max_cost: int) -> None:
    """Give each cell that is not faint its cost, from between the lattice's nodes."""
    span, along = max(max_cost - LEAST_COST, 0) / (1 - FAINT), np.empty(len(lattice))
    for row in range(costs.shape[0]):
        for line in range(len(lattice)):
            along[line] = _between(lattice[:, line], first.imag + row * cell)
        for column in range(costs.shape[1]):
            share = _between(along, first.real + column * cell)
            if share > FAINT:
                costs[row, column] = round(LEAST_COST + span * (share - FAINT))


@leaf
def _between(values: Floats, at: float) -> float:
    """Straight between the values, and 0 beyond them."""
    before = math.floor(at)
    low = values[before] if 0 <= before < len(values) else 0.0
    high = values[before + 1] if 0 <= before + 1 < len(values) else 0.0
    return low + (high - low) * (at - before)


def _snapped(point_m: complex, pitch_m: float) -> complex:
    return complex(round(point_m.real / pitch_m), round(point_m.imag / pitch_m)) * pitch_m
