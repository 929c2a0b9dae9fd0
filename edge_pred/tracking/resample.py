"""Where a track was at any time, from its samples. Nothing is extrapolated."""

import math

import numpy as np

from edge_pred.core.kernels import kernel, leaf
from edge_pred.core.settings import STAMP_TOLERANCE_S
from edge_pred.core.types import UNSEEN, Floats1, Floats2, Indices1, Points1, Points2, Record
from edge_pred.tracking.table import NONE, Table, last_seen_s, row_of

# Longer than its samples are kept, and than the jumps of a shared id are apart.
DISTRUSTED_FOR_S = 4.0


@leaf
def first_from(stamps_s: Floats1, first: int, end: int, stamp_s: float) -> int:
    """The first of these samples at or after a time, or `end`."""
    while first < end:
        middle = (first + end) // 2
        if stamps_s[middle] < stamp_s:
            first = middle + 1
        else:
            end = middle
    return first


@leaf
def place_at(
    stamps_s: Floats1, points: Points1, first: int, end: int, stamp_s: float, max_gap_s: float
) -> tuple[complex, bool, float]:
    """The place, whether it is known, and the time to the nearest sample, of one or more.

    A place that is not known is that of the nearest sample.
    """
    after = first_from(stamps_s, first, end, stamp_s)
    lag_s = stamp_s - stamps_s[after - 1] if after > first else math.inf
    lead_s = stamps_s[after] - stamp_s if after < end else math.inf
    nearest_s = min(lag_s, lead_s)
    if lag_s + lead_s <= max_gap_s + STAMP_TOLERANCE_S:
        share = lag_s / (lag_s + lead_s)
        return points[after - 1] * (1 - share) + points[after] * share, True, nearest_s
    nearest = after if lead_s < lag_s or after == first else after - 1
    return points[nearest], nearest_s <= STAMP_TOLERANCE_S, nearest_s


@leaf
def is_distrusted(table: Table, track: Record) -> bool:
    return bool(last_seen_s(table, track) < track.distrusted_s + DISTRUSTED_FOR_S)


@leaf
def _known_place(table: Table, row: int, stamp_s: float, max_gap_s: float) -> complex:
    """For what learns from the tracks, to which one that may be several people is unseen."""
    track = table.tracks[row]
    point, is_known, _ = place_at(
        table.stamps_s, table.points, track.first, track.end, stamp_s, max_gap_s
    )
    return point if is_known and not is_distrusted(table, track) else UNSEEN


@kernel
def resample(table: Table, numbers: Indices1, stamps_s: Floats2, max_gap_s: float) -> Points2:
    points = np.full(stamps_s.shape, UNSEEN)
    for person in range(len(numbers)):
        row = row_of(table, numbers[person])
        for step in range(0 if row == NONE else stamps_s.shape[1]):
            points[person, step] = _known_place(table, row, stamps_s[person, step], max_gap_s)
    return points


@kernel
def first_seen_s(table: Table, numbers: Indices1) -> Floats1:
    stamps_s = np.empty(len(numbers))
    for person in range(len(numbers)):
        row = row_of(table, numbers[person])
        stamps_s[person] = math.inf if row == NONE else table.stamps_s[table.tracks[row].first]
    return stamps_s


@kernel
def everyone_at(
    table: Table, stamp_s: float, max_gap_s: float, earlier: Indices1
) -> tuple[Indices1, Points1, Indices1]:
    rows, count, at = table.state[0].tracks, 0, 0
    numbers, earlier_rows = np.empty(rows, np.int64), np.empty(rows, np.int64)
    points = np.empty(rows, np.complex128)
    for row in range(rows):
        track = table.tracks[row]
        if track.end == track.first:
            continue
        while at < len(earlier) and earlier[at] < track.number:
            at += 1
        earlier_rows[count] = at if at < len(earlier) and earlier[at] == track.number else NONE
        numbers[count], points[count] = track.number, _known_place(table, row, stamp_s, max_gap_s)
        count += 1
    return numbers[:count], points[:count], earlier_rows[:count]
