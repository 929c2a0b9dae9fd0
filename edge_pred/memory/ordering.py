"""Points in the order of their places, so that neither ids nor the order of rows decide."""

import numpy as np

from edge_pred.core.kernels import inner, leaf
from edge_pred.core.types import Indices, Indices1, Points1


def ranks_within(groups: Indices, *keys: np.ndarray) -> Indices:
    """How many rows of its group precede each, by the first key and then by the next."""
    order = np.lexsort((*keys[::-1], groups))
    rising, ranks = groups[order], np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order)) - rising.searchsorted(rising)
    return ranks


@inner
def by_place(groups: Indices1, points: Points1) -> Indices1:
    """Rows by group, and then by the millimetre of x and of y. A merge sort."""
    count = len(points)
    order, merged = np.empty(count, np.int64), np.empty(count, np.int64)
    for row in range(count):
        order[row] = row
    width = 1
    while width < count:
        for first in range(0, count, 2 * width):
            middle, end = min(first + width, count), min(first + 2 * width, count)
            left, right = first, middle
            for at in range(first, end):
                if left == middle or (
                    right < end and _precedes(groups, points, order[right], order[left])
                ):
                    merged[at], right = order[right], right + 1
                else:
                    merged[at], left = order[left], left + 1
        order, merged, width = merged, order, 2 * width
    return order


@leaf
def _precedes(groups: Indices1, points: Points1, one: int, other: int) -> bool:
    if groups[one] != groups[other]:
        return bool(groups[one] < groups[other])
    apart_mm = np.rint(1000 * points[one].real) - np.rint(1000 * points[other].real)
    if apart_mm == 0:
        apart_mm = np.rint(1000 * points[one].imag) - np.rint(1000 * points[other].imag)
    return bool(apart_mm < 0)
