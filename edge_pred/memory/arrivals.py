"""Where people went whose tracks began near a spot."""

import math
from typing import Annotated

import numpy as np

from edge_pred.core.kernels import leaf, length
from edge_pred.core.types import Layout, Points1, Record, record_type
from edge_pred.memory.cells import COLUMN_STRIDE, HELD, NO_ROW, SLOTS, Cells, Index, code_of, row_of
from edge_pred.memory.pieces import AFTER, BEFORE
from edge_pred.memory.writer import FOLLOWED

NEAREST, FEWEST, REACH_M = 8, 3, 1.5
# Their first moves must lie this much closer to the usual one than to standing still.
CLOSER_SHARE = 0.8
# The geometric median is found by reweighting. Moves this close together count alike.
MEDIAN_ROUNDS, ALIKE_M = 6, 0.15

# An earlier newcomer. `moves_m` is from their first sample to each later one, in the grid's frame.
ARRIVAL = record_type(apart_m=np.float64, weight=np.float64, moves_m=(np.complex128, AFTER + 1))
Arrivals = Annotated[np.ndarray, Layout(ARRIVAL, 1)]


@leaf
def nearest_arrivals(
    cells: Cells, index: Index, point: complex, born_from: int, found: Arrivals
) -> int:
    """Fill `found`, in no order, from pieces no older than that keyframe. Returns how many."""
    count, reach_m = 0, REACH_M
    low, high = code_of(point - REACH_M * (1 + 1j)), code_of(point + REACH_M * (1 + 1j))
    columns = (high - low) // COLUMN_STRIDE + 1
    for column in range(columns):
        for line in range((high - low) % COLUMN_STRIDE + 1):
            row = row_of(index, low + column * COLUMN_STRIDE + line)
            for slot in range(0 if row == NO_ROW else SLOTS):
                cell = cells[row]
                apart_m = length(cell.centre + complex(cell.x_m[slot], cell.y_m[slot]) - point)
                if apart_m < reach_m and cell.born[slot] >= born_from and _is_first(cell, slot):
                    one = found[count if count < len(found) else _farthest(found)]
                    one.apart_m, one.moves_m[0], count = apart_m, 0j, min(count + 1, len(found))
                    for after in range(1, AFTER + 1):
                        one.moves_m[after] = cell.offsets_m[slot, BEFORE + after]
                    reach_m = found[_farthest(found)].apart_m if count == len(found) else reach_m
    return count


@leaf
def usual_way(arrivals: Arrivals, way_m: Points1) -> float:
    """Fill in their median move by each keyframe. Returns their mean miss at `FOLLOWED`.

    That is NaN if they are too few, or have no way in common.
    """
    usual_m, total_m, miss_m = 0j, 0.0, 0.0
    if len(arrivals) < FEWEST:
        return math.nan
    for turn in range(MEDIAN_ROUNDS):
        weights, sum_m = 0.0, 0j
        for at in range(len(arrivals)):
            one = arrivals[at]
            one.weight = 1 / max(length(one.moves_m[FOLLOWED] - usual_m), ALIKE_M) if turn else 1.0
            weights, sum_m = weights + one.weight, sum_m + one.weight * one.moves_m[FOLLOWED]
        usual_m = sum_m * (1 / weights)
    for at in range(len(arrivals)):
        total_m += length(arrivals[at].moves_m[FOLLOWED])
        miss_m += length(arrivals[at].moves_m[FOLLOWED] - usual_m)
    if not miss_m < CLOSER_SHARE * total_m:
        return math.nan
    # Step by step, so that the way does not leap where one of their tracks ends.
    way_m[0], step_m = 0j, 0j
    for after in range(1, AFTER + 1):
        known, sum_m = 0.0, 0j
        for at in range(len(arrivals)):
            one = arrivals[at]
            own_m = one.moves_m[after] - one.moves_m[after - 1]
            if not math.isnan(own_m.real):
                known, sum_m = known + one.weight, sum_m + one.weight * own_m
        step_m = sum_m * (1 / known) if known else step_m
        way_m[after] = way_m[after - 1] + step_m
    return miss_m / len(arrivals)


@leaf
def _is_first(cell: Record, slot: int) -> bool:
    """Whether the piece is anchored at the start of its track."""
    sample = BEFORE - 1
    while sample >= 0 and math.isnan(cell.offsets_m[slot, sample].real):
        sample -= 1
    return bool(sample < 0 and cell.state[slot] == HELD)


@leaf
def _farthest(found: Arrivals) -> int:
    farthest = 0
    for at in range(1, len(found)):
        farthest = at if found[at].apart_m > found[farthest].apart_m else farthest
    return farthest
