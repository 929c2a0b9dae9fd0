"""Giving each detection a track: its id's own, one that it clearly continues, or a new one."""

import math
from typing import NamedTuple

import numpy as np

from edge_pred.core.kd_tree import Tree, find_nearest, kd_tree
from edge_pred.core.kernels import inner, kernel, leaf, length
from edge_pred.core.settings import EPSILON, STAMP_TOLERANCE_S
from edge_pred.core.types import Floats1, Indices1, Points1
from edge_pred.tracking.kalman import GATE_SIGMAS, excess_noise_m, expected_at, predict, start
from edge_pred.tracking.matching import GAP_COST_M_S, candidates, cheapest_first
from edge_pred.tracking.reidentification import SWAP_FROM_M, reidentify, undo_refuted, undo_returned
from edge_pred.tracking.repeats import is_same
from edge_pred.tracking.table import NONE, Table, has_room, last_seen_s, new_track, spare_rows

LOST_FOR_S = 1.0
SWAP_SIGMAS = 3.0
# The gate is the filter's, widened by this much for a detector's glitches.
GATE_M = 0.5
# Someone of unknown speed may be a cyclist. Once missed, they are sought as a walker.
MISSED_GROWTH_M_S = 2.5
# To overrule the tracker's ids, a match must be this many times closer than any rival.
RATIO = 2.5 + EPSILON


class Recent(NamedTuple):
    """The tracks that a detection may continue."""

    rows: Indices1
    expected: Points1
    deviations_m: Floats1  # of a detection from there, on each axis
    hidden_s: Floats1


@kernel
def associate(
    table: Table,
    codes: Indices1,
    unnamed: Indices1,
    points: Points1,
    stamp_s: float,
    may_repair: bool,
    lost_for_s: float,
    period_s: float,
) -> tuple[bool, int]:
    """Returns whether all their tracks have room for a sample, and the table's `spare_rows`.

    The `unnamed` rows came with no id. Each keeps its new code, unless it continues another such.
    """
    ids = table.ids
    for row in unnamed:
        ids[codes[row]].is_auto = True
    for row in range(len(codes)):
        ids[codes[row]].detection, ids[codes[row]].is_reassigned = row, False
    undo_refuted(table, points, stamp_s)

    strays = _strays(table, codes, points, stamp_s)
    if len(strays) and (may_repair or len(unnamed)):
        recent = _recent(table, stamp_s, lost_for_s)
        matches = _matches(table, recent, points, strays, period_s or lost_for_s)
        _name(table, codes, unnamed, recent, matches)
        if may_repair:
            claims = _clear_claims(table, codes, points, recent, matches)
            reidentify(table, codes, points, stamp_s, claims, lost_for_s)
    undo_returned(table, codes)

    have_room = True
    for row in range(len(codes)):
        person = ids[codes[row]]
        if person.track == NONE:
            start(new_track(table, codes[row]), stamp_s, points[row], table.state[0].usual_noise_m2)
        have_room &= has_room(table.tracks[person.track])
        person.detection = NONE
    return have_room, spare_rows(table)


@inner
def _strays(table: Table, codes: Indices1, points: Points1, stamp_s: float) -> Indices1:
    """The detections whose id is new, or is neither where it was nor where it was expected."""
    strays, count = np.empty(len(codes), np.int64), 0
    for row in range(len(codes)):
        own = table.ids[codes[row]].track
        if own != NONE:
            track = table.tracks[own]
            near_m = max(SWAP_SIGMAS * math.sqrt(track.noise_m2), SWAP_FROM_M)
            is_repeat = is_same(points[row], track.reported_point)
            if is_repeat or length(points[row] - expected_at(track, stamp_s)) <= near_m:
                continue
        strays[count] = row
        count += 1
    return strays[:count]


@inner
def _recent(table: Table, stamp_s: float, lost_for_s: float) -> Recent:
    most, count = table.state[0].tracks, 0
    rows, deviations_m, hidden_s = np.empty(most, np.int64), np.empty(most), np.empty(most)
    expected = np.empty(most, np.complex128)
    for row in range(most):
        track = table.tracks[row]
        if track.end > track.first and track.filtered_s >= stamp_s - lost_for_s - STAMP_TOLERANCE_S:
            prediction = predict(track, stamp_s)
            rows[count], expected[count] = row, prediction.point
            deviations_m[count] = math.sqrt(prediction.pp + track.noise_m2)
            hidden_s[count] = stamp_s - last_seen_s(table, track)
            count += 1
    return Recent(rows[:count], expected[:count], deviations_m[:count], hidden_s[:count])


@inner
def _matches(
    table: Table, recent: Recent, points: Points1, strays: Indices1, period_s: float
) -> Indices1:
    """For each detection, the one of `recent` that it matches as a stray, or NONE."""
    gates_m, handicaps_m = np.empty(len(recent.rows)), np.empty(len(recent.rows))
    least_hidden_s = math.inf
    for hidden_s in recent.hidden_s:
        least_hidden_s = min(least_hidden_s, hidden_s)
    for one in range(len(recent.rows)):
        track, hidden_s = table.tracks[recent.rows[one]], recent.hidden_s[one]
        # Noise would start a second track for one person, and then feed both for ever.
        scatter_m = excess_noise_m(track)
        gates_m[one] = GATE_M + GATE_SIGMAS * recent.deviations_m[one]
        if hidden_s > 1.5 * period_s:
            gates_m[one] = min(gates_m[one], GATE_M + scatter_m + MISSED_GROWTH_M_S * hidden_s)
        handicaps_m[one] = GAP_COST_M_S * abs(hidden_s) + scatter_m * (hidden_s > least_hidden_s)
    stray_points = np.empty(len(strays), np.complex128)
    for stray in range(len(strays)):
        stray_points[stray] = points[strays[stray]]
    rows, tracks, costs_m = candidates(recent.expected, gates_m, handicaps_m, stray_points)
    chosen = cheapest_first(rows, tracks, costs_m, len(strays), len(recent.rows))
    matches = np.full(len(points), NONE)
    for stray in range(len(strays)):
        matches[strays[stray]] = chosen[stray]
    return matches


@leaf
def _name(
    table: Table, codes: Indices1, unnamed: Indices1, recent: Recent, matches: Indices1
) -> None:
    for row in unnamed:
        if matches[row] == NONE:
            continue
        code = table.tracks[recent.rows[matches[row]]].code
        if table.ids[code].is_auto and table.ids[code].detection == NONE:
            table.ids[codes[row]].detection = NONE
            codes[row], table.ids[code].detection = code, row


@inner
def _clear_claims(
    table: Table, codes: Indices1, points: Points1, recent: Recent, matches: Indices1
) -> Indices1:
    """For each detection, another id's track that is close while nobody else is, or NONE."""
    claims, has_any = np.full(len(codes), NONE), False
    for row in range(len(codes)):
        one = matches[row]
        if one == NONE or recent.rows[one] == table.ids[codes[row]].track:
            continue
        off_m = length(points[row] - recent.expected[one])
        # However uncertain a track is, one that is far off would lend a stranger a false speed.
        if recent.hidden_s[one] > 0 and off_m < SWAP_FROM_M + min(recent.deviations_m[one], GATE_M):
            claims[row], has_any = recent.rows[one], True
    if not has_any:
        return claims
    tracks, detections = kd_tree(recent.expected), kd_tree(points)
    two, two_m = np.empty(2, np.int64), np.empty(2)
    for row in range(len(codes)):
        if claims[row] == NONE:
            continue
        expected, deviation_m = recent.expected[matches[row]], recent.deviations_m[matches[row]]
        # The less certain a track is, the less a close match among rivals proves.
        alone_m = RATIO * max(length(points[row] - expected), min(deviation_m, GATE_M))
        if _has_rival(tracks, points[row], alone_m, two, two_m) or _has_rival(
            detections, expected, alone_m, two, two_m
        ):
            claims[row] = NONE
    return claims


@leaf
def _has_rival(tree: Tree, point: complex, within_m: float, two: Indices1, two_m: Floats1) -> bool:
    find_nearest(tree, point, within_m, two, two_m)
    return two[1] != NONE
