"""Generated floors of one building, which share its shell and its lift core."""

import numpy as np

from edge_pred import OccupancyMap

HALF_M = 17.0


def box(low, high):
    return [low, complex(high.real, low.imag), high, complex(low.real, high.imag), low]


SHARED = [box(-15 - 10j, 15 + 10j), box(10 + 5j, 13 + 8j), [-10j, 10j]]
A = [*SHARED, [-15 + 7j, 7j], [7 - 10j, 7 - 2j]]
B = [*SHARED, [-15 - 7j, -7j], [4 + 2j, 4 + 10j]]
C = [*SHARED, [-11 - 10j, -11 + 10j], [-4j, 15 - 4j]]


def pallet(corner):
    return [corner + 1.2 * (step % 2) + 0.05j * step for step in range(20)]


def grid_of(walls, resolution_m=0.1, seen=None, warp=None, thickness_m=0.1):
    """The cells of a grid message. `seen` and `warp` are functions of points."""
    side = round(2 * HALF_M / resolution_m)
    data, low = np.zeros((side, side), np.int8), -HALF_M * (1 + 1j)
    across = np.arange(0, thickness_m + 0.01, 0.05)[:, None] * (1 + 1j)
    for wall in walls:
        along = np.append(0, np.abs(np.diff(wall)).cumsum())
        points = np.interp(np.arange(0, along[-1], 0.04), along, np.array(wall, complex)) + across
        cells = ((warp(points) if warp else points) - low) / resolution_m + 0.01 + 0.01j
        data[cells.imag.astype(int), cells.real.astype(int)] = 100
    if seen:
        steps_m = (np.arange(side) + 0.5) * resolution_m
        data[~seen(low + steps_m + 1j * steps_m[:, None])] = -1
    return data


def mapped(walls, resolution_m=0.1, **drawing):
    data = grid_of(walls, resolution_m, **drawing)
    return OccupancyMap.from_grid("map", resolution_m, (-HALF_M, -HALF_M, 0), *data.shape, data)


def random_floor(rng):
    """Three to six partitions, of 6 to 14 m."""
    walls = []
    for _ in range(rng.integers(3, 7)):
        middle, half = complex(rng.uniform(-8, 8), rng.uniform(-8, 8)), rng.uniform(3, 7)
        ends = middle + np.array([-half, half]) * rng.choice([1, 1j])
        walls.append(ends.real + 1j * ends.imag.clip(-10, 10))
    return SHARED[:2] + walls
