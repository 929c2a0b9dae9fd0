"""Whether to believe a sample. An outlier is a glitch, a turn, a shift or another person."""

import math
from typing import Any

import numpy as np

from edge_pred.core.kernels import kernel, leaf, length
from edge_pred.core.settings import SHORTEST_JUDGED_S, STAMP_TOLERANCE_S
from edge_pred.core.types import Indices1, Points1, Record
from edge_pred.tracking.doubts import (
    DOUBT_M,
    STRANGER_M,
    doubt,
    former_at,
    may_be_undone,
    retract,
    shift_former,
)
from edge_pred.tracking.kalman import (
    UNSEEN_M2,
    Prediction,
    excess_noise_m,
    expected_at,
    learn_noise,
    predict,
    seed,
    update,
)
from edge_pred.tracking.repeats import FROZEN, WITHHELD, judge_repeats
from edge_pred.tracking.resample import first_from, is_distrusted
from edge_pred.tracking.table import (
    NONE,
    RUN_SAMPLES,
    Table,
    clear_outliers,
    has_open_run,
    last_seen_s,
)

# Three samples within this time lose the middle one, which bounds memory at any input rate.
THINNING_SPAN_S = 0.015
# A track unseen for longer is no judge of a sample, and waiting for a second one would take long.
HOLD_WITHIN_S = 0.27
# A glitch may last a few frames of a quick tracker.
CONFIRM_AFTER_S = 0.06
RESTART_AFTER_SAMPLES = 3
# Someone may break into a run, or reverse a walk, between two samples.
DASH_M_S, WALK_M_S = 2.5, 2.0
# A tracker may shift to another part of a person. Further away, it has found somebody else.
# Smaller shifts are left in the history: they often revert, and the networks know them.
SHIFT_M, PERSON_M = 0.6, 0.9
# A jump is an outlier this far off. Few people make several before they fade, which takes this many
# frames. Glitches scatter and revert, so jumps that are alike, or that last, fade more slowly.
JUMP_M, JUMP_M_S = 0.75, 3.5
MAX_JUMPS, JUMPS_FADE_S, JUMPS_FADE_FRAMES = 3.0, 4.0, 10
# Two people a metre apart who share an id look like this much noise. Between slow samples, so do
# real changes of course.
MAX_NOISE_M, MAX_NOISE_M_S = 0.35, 0.3

# The verdicts on a run of outliers. While it is held, the filter's prediction stands in. After a
# turn the velocity has changed, and after a shift the same motion goes on from another place.
HOLD, DROP, TURN, SHIFT, RESTART = range(5)


@kernel
def add_samples(
    table: Table,
    codes: Indices1,
    points: Points1,
    points_sensor: Points1,
    stamp_s: float,
    max_speed_m_s: float,
    has_ids: bool,
) -> tuple[int, bool, int, bool, bool, bool]:
    """How many were dropped, whether any was impossible, and an id that seems to be several people.

    Then whether most tracks have such trouble, whether all are new, and whether all are frozen.
    """
    message = judge_repeats(table, codes, points, points_sensor, stamp_s)
    count = 0 if message == WITHHELD else len(codes)
    dropped, are_all_new, shared = table.state[0].dropped_impossible, count > 0, NONE
    has_impossible, troubled = False, 0
    for row in range(count):
        person, point = table.ids[codes[row]], points[row]
        track = table.tracks[person.track]
        if may_be_undone(table, track) and stamp_s > track.doubted_s:
            _settle_doubt(table, track, stamp_s, point)
        prediction = predict(track, stamp_s)
        are_all_new &= prediction.pp >= UNSEEN_M2
        is_noisy = math.sqrt(track.noise_m2) > MAX_NOISE_M + MAX_NOISE_M_S * abs(prediction.gap_s)
        # A sample that has overruled the tracker's id is not doubted.
        gate_m = math.inf if has_ids and person.is_reassigned else prediction.gate_m
        is_possible = _add_sample(table, track, prediction, gate_m, stamp_s, point, max_speed_m_s)
        if is_noisy or (track.jumped_s == stamp_s and track.jumps > MAX_JUMPS):
            track.distrusted_s, shared = stamp_s, codes[row] if shared == NONE else shared
        has_impossible |= not is_possible
        troubled += not is_possible or is_distrusted(table, track)
    dropped = table.state[0].dropped_impossible - dropped
    return dropped, has_impossible, shared, 2 * troubled > count, are_all_new, message == FROZEN


@leaf
def believe_gated(table: Table, track: Record) -> None:
    """Believe the samples held at a track's end, since what judged them was another's past."""
    is_held = track.gated_s == last_seen_s(table, track)
    if is_held and track.run_length and _newest_outlier_s(track) == track.gated_s:
        _confirm(table, track, TURN)
        clear_outliers(track)
    track.gated_s = track.doubted_s = -math.inf


@leaf
def reach_m(max_speed_m_s: float, elapsed_s: Any) -> Any:
    """How far a person can get in a time, or in each of an array of times."""
    # The margin keeps rounding from deciding a sample that is exactly at the limit.
    return max_speed_m_s * (np.maximum(np.abs(elapsed_s), SHORTEST_JUDGED_S) + 1e-6)


@leaf
def sharpest_turn_m_s(track: Record) -> float:
    """By how much its velocity can change between two samples."""
    return DASH_M_S + 2 * min(length(track.velocity_m_s), WALK_M_S)


@leaf
def _settle_doubt(table: Table, track: Record, stamp_s: float, point: complex) -> None:
    """The next sample may show that what was believed was a glitch, or a shift and no turn."""
    off_m, innovation_m = point - former_at(track, stamp_s), point - expected_at(track, stamp_s)
    shift_m = track.doubted_point - former_at(track, track.doubted_s)
    if length(off_m) < min(track.doubted_m / 2, length(innovation_m) / 2, STRANGER_M):
        _note_jump(track, stamp_s, innovation_m, stamp_s - track.filtered_s)
        retract(table, track)
    elif track.doubted_m > SHIFT_M and length(off_m - shift_m) < track.doubted_m / 5:
        shift_former(table, track, shift_m)


@leaf
def _add_sample(
    table: Table,
    track: Record,
    prediction: Prediction,
    gate_m: float,
    stamp_s: float,
    point: complex,
    max_speed_m_s: float,
) -> bool:
    """Returns whether it was within the speed limit."""
    state, innovation_m = table.state[0], point - prediction.point
    off_m, noise_m = length(innovation_m), math.sqrt(2) * excess_noise_m(track)
    is_held = track.gated_s > track.filtered_s
    is_possible = _is_possible(table, track, stamp_s, point, max_speed_m_s, noise_m)
    if not is_possible and prediction.gap_s > 0:
        # Between quick samples, noise adds much to a cyclist's speed. A stand-in is no sighting.
        is_possible = off_m < DOUBT_M and length(track.velocity_m_s) < max_speed_m_s
        if is_held and has_open_run(track) and _newest_outlier_s(track) == track.gated_s:
            step_m = length(point - track.run_points[track.run_length - 1])
            is_possible |= step_m <= reach_m(max_speed_m_s, stamp_s - track.gated_s)
    # A gate widens while samples are held, and may take in one that agrees with them.
    agrees_with_held = is_held and length(innovation_m - track.gated_innovation_m) < off_m
    is_inside = is_possible and off_m <= gate_m and not agrees_with_held
    if not is_inside and off_m < JUMP_M:
        # It may be a sign of more noise than was thought.
        learn_noise(track, math.inf)

    if prediction.gap_s <= 0:
        # A late sample joins the history, but the filter has moved on.
        if not is_inside:
            _note_jump(track, stamp_s, innovation_m, 0.0)
        if is_possible:
            _store(table, track, stamp_s, point)
        state.dropped_impossible += not is_possible
    elif is_inside:
        if off_m > DOUBT_M:
            doubt(table, track, stamp_s, point)
        _store(table, track, stamp_s, update(track, prediction, stamp_s, point))
    else:
        heard_s = _newest_outlier_s(track) if has_open_run(track) else track.filtered_s
        _extend_run(track, stamp_s, point, is_possible, max_speed_m_s, noise_m)
        verdict = _verdict(track, is_possible, stamp_s - heard_s)
        if verdict == HOLD:
            track.gated_s, track.gated_innovation_m = stamp_s, innovation_m
            _store(table, track, stamp_s, prediction.point)
            state.held_outliers += 1
        elif verdict == DROP:
            state.dropped_impossible += 1
        else:
            _confirm(table, track, verdict)
    return is_possible


@leaf
def _is_possible(
    table: Table, track: Record, stamp_s: float, point: complex, speed_m_s: float, noise_m: float
) -> bool:
    """Whether it is within the speed limit of the samples before and after it in time."""
    at = first_from(table.stamps_s, track.first, track.end, stamp_s)
    after = at + 1 if at < track.end and table.stamps_s[at] == stamp_s else at
    for other in (at - 1, after):
        if track.first <= other < track.end:
            limit_m = reach_m(speed_m_s, table.stamps_s[other] - stamp_s) + noise_m
            if length(table.points[other] - point) > limit_m:
                return False
    return True


@leaf
def _store(table: Table, track: Record, stamp_s: float, point: complex) -> None:
    stamps_s, points = table.stamps_s, table.points
    at = first_from(stamps_s, track.first, track.end, stamp_s)
    if at == track.end or stamps_s[at] != stamp_s:
        if at - 2 >= track.first and stamp_s - stamps_s[at - 2] < THINNING_SPAN_S:
            at -= 1
        else:
            for later in range(track.end, at, -1):
                stamps_s[later], points[later] = stamps_s[later - 1], points[later - 1]
            track.end += 1
    stamps_s[at], points[at] = stamp_s, point


@leaf
def _newest_outlier_s(track: Record) -> float:
    return track.run_stamps_s[track.run_length - 1]


@leaf
def _innovation_m(track: Record, outlier: int) -> complex:
    """The filter takes no sample during a run, so it still predicts what it did."""
    return track.run_points[outlier] - expected_at(track, track.run_stamps_s[outlier])


@leaf
def _extend_run(
    track: Record,
    stamp_s: float,
    point: complex,
    is_possible: bool,
    max_speed_m_s: float,
    noise_m: float,
) -> None:
    """The outlier goes on from the run if it agrees with it, and else begins another."""
    innovation_m = point - expected_at(track, stamp_s)
    count = track.run_length if has_open_run(track) else 0
    while count and track.run_stamps_s[count - 1] >= stamp_s:
        count -= 1
    if count:
        limit_m = reach_m(max_speed_m_s, stamp_s - track.run_stamps_s[count - 1]) + noise_m
        same_side = (innovation_m * _innovation_m(track, count - 1).conjugate()).real > 0
        is_near = length(point - track.run_points[count - 1]) <= limit_m
        count = min(count, RUN_SAMPLES - 1) if is_near and (same_side or not is_possible) else 0
    if not count:
        _note_jump(track, stamp_s, innovation_m, stamp_s - track.filtered_s)
    track.run_stamps_s[count], track.run_points[count] = stamp_s, point
    track.run_length, track.run_after_s = count + 1, track.filtered_s


@leaf
def _verdict(track: Record, is_possible: bool, unheard_s: float) -> int:
    last = track.run_length - 1
    first_s, last_s = track.run_stamps_s[0], track.run_stamps_s[last]
    if not is_possible:
        has_lasted = (
            track.run_length >= RESTART_AFTER_SAMPLES or last_s - first_s >= CONFIRM_AFTER_S
        )
        return RESTART if has_lasted or unheard_s > HOLD_WITHIN_S else DROP
    if last_s - track.filtered_s <= HOLD_WITHIN_S and last_s - first_s < CONFIRM_AFTER_S:
        return HOLD
    off_m = length(_innovation_m(track, 0))
    drift_m = length(_innovation_m(track, last) - _innovation_m(track, 0))
    change_m_s = sharpest_turn_m_s(track)
    # After a turn the innovations grow, and after a shift they stay as they are.
    has_shifted = last > 0 and off_m > SHIFT_M and drift_m < off_m / 3
    if off_m > PERSON_M and (has_shifted or off_m > change_m_s * (first_s - track.filtered_s)):
        return RESTART
    return SHIFT if has_shifted else TURN


@leaf
def _confirm(table: Table, track: Record, verdict: int) -> None:
    """Put the outliers that were right after all in the place of what stood in for them."""
    last = track.run_length - 1
    track.end = first_from(table.stamps_s, track.first, track.end, track.run_stamps_s[0])
    if verdict != SHIFT:
        doubt(table, track, track.run_stamps_s[last], track.run_points[last])
    if verdict == RESTART:
        track.end, track.has_restarted = track.first, True
        table.state[0].restarted_tracks += 1
    elif verdict == SHIFT:
        for sample in range(track.first, track.end):
            table.points[sample] += _innovation_m(track, 0)
    turned_s = last_seen_s(table, track) if verdict == TURN else -math.inf
    for outlier in range(track.run_length):
        table.stamps_s[track.end] = track.run_stamps_s[outlier]
        table.points[track.end] = track.run_points[outlier]
        track.end += 1
    track.run_length, track.gated_s = 0, -math.inf
    seed(table, track, turned_s)


@leaf
def _note_jump(track: Record, stamp_s: float, innovation_m: complex, step_s: float) -> None:
    if length(innovation_m) <= max(JUMP_M, JUMP_M_S * step_s):
        return
    is_alike = length(innovation_m - track.jump_m) < length(innovation_m) / 3
    least_s = JUMPS_FADE_S if is_alike or track.has_restarted else STAMP_TOLERANCE_S
    fade_s = max(least_s, JUMPS_FADE_FRAMES * step_s)
    track.jumps = 1 + track.jumps * math.exp(-abs(stamp_s - track.jumped_s) / fade_s)
    track.jumped_s, track.jump_m, track.has_restarted = stamp_s, innovation_m, False
