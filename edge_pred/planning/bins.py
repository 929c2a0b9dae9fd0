"""Points sorted into a grid of bins, so that those in a box are found without the others."""

import math
from typing import NamedTuple

import numpy as np

from edge_pred.core.kernels import inner, leaf
from edge_pred.core.types import Floats, Indices, Points

# A row of bins is read in one run, and long runs are cheap. So bins are this much taller than wide.
ASPECT, POINTS_A_BIN = 6, 4


class Box(NamedTuple):
    left: float
    right: float
    bottom: float
    top: float


NO_BOX = Box(math.inf, -math.inf, math.inf, -math.inf)


class Bins(NamedTuple):
    box: Box
    rows: int
    columns: int
    starts: Indices  # each bin's first rank, row by row, and then the number of ranks
    order: Indices  # by rank: which point it is
    x: Floats  # by rank
    y: Floats


@leaf
def box_round(points: Points, margin: float) -> Box:
    left, right, bottom, top = math.inf, -math.inf, math.inf, -math.inf
    for point in points:
        left, right = min(left, point.real), max(right, point.real)
        bottom, top = min(bottom, point.imag), max(top, point.imag)
    return Box(left - margin, right + margin, bottom - margin, top + margin)


@leaf
def overlap(one: Box, other: Box) -> Box:
    left, right = max(one.left, other.left), min(one.right, other.right)
    return Box(left, right, max(one.bottom, other.bottom), min(one.top, other.top))


@leaf
def union(one: Box, other: Box) -> Box:
    left, right = min(one.left, other.left), max(one.right, other.right)
    return Box(left, right, min(one.bottom, other.bottom), max(one.top, other.top))


@leaf
def is_empty(box: Box) -> bool:
    return not (box.left <= box.right and box.bottom <= box.top)


@inner
def binned(points: Points, box: Box) -> Bins:
    """A counting sort of those that lie in the box."""
    rows = int(math.sqrt(len(points) / (ASPECT * POINTS_A_BIN))) + 1
    columns = ASPECT * rows
    keys, outside = np.empty(len(points), np.uint32), rows * columns
    for index in range(len(points)):
        x, y = points[index].real, points[index].imag
        key = _bin(y, box.bottom, box.top, rows) * columns + _bin(x, box.left, box.right, columns)
        is_inside = (box.left <= x) & (x <= box.right) & (box.bottom <= y) & (y <= box.top)
        keys[index] = key if is_inside else outside
    starts = np.zeros(outside + 1, np.uint32)
    for index in range(len(points)):
        starts[keys[index]] += 1
    for key in range(outside):
        starts[key + 1] += starts[key]
    order, xs, ys = np.empty(len(points), np.uint32), np.empty(len(points)), np.empty(len(points))
    for index in range(len(points)):
        starts[keys[index]] -= 1
        rank = starts[keys[index]]
        order[rank], xs[rank], ys[rank] = index, points[index].real, points[index].imag
    return Bins(box, rows, columns, starts, order, xs, ys)


@leaf
def rows_over(bins: Bins, box: Box) -> range:
    first = _bin(box.bottom, bins.box.bottom, bins.box.top, bins.rows)
    return range(first, _bin(box.top, bins.box.bottom, bins.box.top, bins.rows) + 1)


@leaf
def run_over(bins: Bins, box: Box, row: int) -> slice:
    """The ranks of the points in that row's bins that meet the box."""
    first = _bin(box.left, bins.box.left, bins.box.right, bins.columns)
    last = _bin(box.right, bins.box.left, bins.box.right, bins.columns)
    return slice(
        bins.starts[row * bins.columns + first], bins.starts[row * bins.columns + last + 1]
    )


@leaf
def _bin(at: float, low: float, high: float, bins: int) -> int:
    return int(min(max((at - low) * (bins / (high - low + 1e-6)), 0.0), bins - 1.0))
