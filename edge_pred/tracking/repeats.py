"""Messages that repeat every position. The tracker republishes, or is frozen, or all stand still.

People may stand exactly still, as in a simulator or on a coarse grid. So a tracker counts as frozen
only on a sign that no such people give: its noise has ceased, or a group has stopped dead in one
message, or people ride along with the robot. Only a script walks in exactly even steps, so such a
walker's stop is the weakest sign.
"""

import math

from edge_pred.core.kernels import leaf, length, squared
from edge_pred.core.settings import STAMP_TOLERANCE_S
from edge_pred.core.types import Indices1, Points1, Record
from edge_pred.tracking.kalman import start
from edge_pred.tracking.table import Table, clear_outliers

# A WITHHELD message is no new measurement, or may turn out to be none, and so gives no samples.
FRESH, WITHHELD, FROZEN = range(3)
# A repeat shows in the frame that the tracker works in, which may be either.
WORLD, SENSOR = range(2)
# More than the rounding of a transform and its inverse.
SAME_M = 1e-6
FROZEN_AFTER_S, FROZEN_AFTER_REPEATS, SUSPECTED_FOR_S = 0.45, 2, 0.9
# One person who had come to rest may keep a place for a few samples, as in labelled recordings.
STANDING_REPEATS = 5
# How long a tracker repeats each measurement is learned, down to 2 Hz, and may vary by this factor.
MAX_HOLD_S, HOLD_MARGIN, HOLD_KEPT = 0.6, 1.5, 0.9
# Noise is a zigzag that rounding to a grid cannot make, in this share of the last steps.
ZIGZAG_GRIDS, LEAST_ZIGZAG_M = 2.5, 1e-3
ZIGZAG_STEPS, NOISY_SHARE, LEAST_ZIGZAGS = 30, 0.2, 3
# Someone who is still in their stride has made this share of the step that was expected.
MOVING_M_S, STRIDE_SHARE = 0.4, 0.6
# A scripted walker's steps differ by no more than a rounding to millimetres, this many times.
EVEN_M, EVEN_STEPS = 2e-3, 3
# The weights of the signs of a frozen tracker. Everyone's are added up.
WEAK, STRONG, ENOUGH = 1, 2, 3
# A localiser's jitter is not straight, and its correction is a single step.
CARRIED_M, STRAIGHTNESS, CARRIED_STEPS, CARRIED_FADE_S = 0.15, 0.7, 1.5, 1.0


@leaf
def judge_repeats(
    table: Table, codes: Indices1, points: Points1, points_sensor: Points1, stamp_s: float
) -> int:
    """Which kind of message this is. Its detections already have their tracks."""
    all_repeat = len(codes) > 0
    for row in range(len(codes)):
        track = table.tracks[table.ids[codes[row]].track]
        all_repeat &= stamp_s > track.reported_s and _repeats(
            track, points[row], points_sensor[row]
        )
    for row in range(len(codes)):
        track = table.tracks[table.ids[codes[row]].track]
        if stamp_s <= track.reported_s:
            continue
        if all_repeat:
            _note_stall(track, stamp_s, points[row], points_sensor[row])
        elif _repeats(track, points[row], points_sensor[row]):
            _note_standing(track, stamp_s)
        else:
            _note_change(table, track, stamp_s, points[row], points_sensor[row])
        if track.is_frozen and not all_repeat:
            _thaw(table, track, stamp_s, points[row])
        track.reported_s, track.reported_point = stamp_s, points[row]
    return _verdict(table, codes, stamp_s) if all_repeat else FRESH


@leaf
def is_same(point: complex, other: complex) -> bool:
    return squared(point - other) <= SAME_M**2


@leaf
def _repeats(track: Record, point: complex, point_sensor: complex) -> bool:
    is_still = is_same(point, track.changed[WORLD]) or is_same(point_sensor, track.changed[SENSOR])
    return track.changes > 0 and is_still


@leaf
def _verdict(table: Table, codes: Indices1, stamp_s: float) -> int:
    # Early signs may yet become such.
    signs, early_signs, was_frozen = 0, 0, False
    unchanged_s, hold_s, stalls = math.inf, 0.0, 0
    for code in codes:
        track = table.tracks[table.ids[code].track]
        is_noisy = _is_noisy(track, WORLD) and _is_noisy(track, SENSOR)
        # One who has kept their place beside the robot from the first may be its follower.
        rider = ENOUGH if track.changes > 1 else WEAK
        own = max(WEAK * is_noisy, (WEAK if track.is_scripted else STRONG) * track.is_striding)
        is_clear = is_noisy and (track.is_striding or track.stalls >= STANDING_REPEATS)
        signs += max(own, ENOUGH * is_clear, rider * _is_carried(track))
        early_signs += max(own, ENOUGH * is_noisy, rider * (track.carried_path_m > SAME_M))
        was_frozen |= track.is_frozen
        if stamp_s - track.changed_s < unchanged_s:
            unchanged_s, stalls = stamp_s - track.changed_s, track.stalls
        if is_noisy or track.is_moving or track.carried_path_m > SAME_M:
            hold_s = max(hold_s, HOLD_MARGIN * track.hold_s + STAMP_TOLERANCE_S)
    is_due = unchanged_s > max(FROZEN_AFTER_S, hold_s) and stalls >= FROZEN_AFTER_REPEATS
    if was_frozen or (is_due and signs >= ENOUGH):
        for code in codes:
            table.tracks[table.ids[code].track].is_frozen = True
        return FROZEN
    is_suspect = early_signs >= ENOUGH and (not is_due or unchanged_s < SUSPECTED_FOR_S)
    return WITHHELD if is_suspect or unchanged_s <= hold_s else FRESH


@leaf
def _note_change(
    table: Table, track: Record, stamp_s: float, point: complex, point_sensor: complex
) -> None:
    if track.changes:
        _note_stride(track, point - track.changed[WORLD], stamp_s - track.changed_s)
        held_s = track.reported_s - track.changed_s if track.stalls else 0.0
        track.hold_s = max(held_s if held_s < MAX_HOLD_S else 0.0, HOLD_KEPT * track.hold_s)
        if track.is_moving:
            table.state[0].usual_hold_s = track.hold_s
    else:
        track.hold_s, track.is_moving = table.state[0].usual_hold_s, True
        track.even_steps, track.is_scripted = 0, False
    _note_step(track, WORLD, point)
    _note_step(track, SENSOR, point_sensor)
    track.changed_s, track.changes, track.stalls = stamp_s, track.changes + 1, 0
    track.carried_m, track.carried_path_m, track.carried_step_m = 0j, 0.0, 0.0


@leaf
def _note_stride(track: Record, step_m: complex, gap_s: float) -> None:
    expected_m, moving_m2 = track.velocity_m_s * gap_s, (MOVING_M_S * gap_s) ** 2
    # A script has even steps whatever its stamps, or an even speed.
    is_repeated = track.changes > 1 and squared(step_m - track.steps_m[WORLD]) <= EVEN_M**2
    is_even = is_repeated or squared(step_m - expected_m) <= EVEN_M**2
    track.is_scripted = track.even_steps >= EVEN_STEPS
    track.even_steps = track.even_steps + 1 if is_even else 0
    # If it cuts a step short at all, it has reached its goal.
    share = 1.0 if track.is_scripted and not is_even else STRIDE_SHARE
    is_whole = (step_m * expected_m.conjugate()).real > share * squared(expected_m)
    track.is_moving = squared(step_m) > moving_m2
    track.is_striding = squared(expected_m) > moving_m2 and is_whole


@leaf
def _note_step(track: Record, frame: int, point: complex) -> None:
    """Only turns and reversals count, since uneven stamps make exact steps vary in length."""
    step_m, before_m = point - track.changed[frame], track.steps_m[frame]
    track.changed[frame], track.steps_m[frame] = point, step_m
    if track.changes < 2:
        track.grids_m[frame], track.sides[frame], track.zigzags[frame] = math.inf, 0.0, 0
        return
    bend_m = step_m - before_m
    for part_m in (abs(bend_m.real), abs(bend_m.imag)):
        if SAME_M < part_m < track.grids_m[frame]:
            track.grids_m[frame] = part_m
    turn_m2 = step_m * before_m.conjugate()
    least_m = max(ZIGZAG_GRIDS * track.grids_m[frame], LEAST_ZIGZAG_M)
    least_m2 = least_m * math.sqrt(max(squared(step_m), squared(before_m)))
    is_zigzag = turn_m2.real < -least_m2
    if abs(turn_m2.imag) > least_m2:
        is_zigzag |= turn_m2.imag * track.sides[frame] <= 0
        track.sides[frame] = turn_m2.imag
    track.zigzags[frame] = (2 * track.zigzags[frame] + is_zigzag) % 2**ZIGZAG_STEPS


@leaf
def _is_noisy(track: Record, frame: int) -> bool:
    steps, count = min(track.changes - 2, ZIGZAG_STEPS), 0
    for step in range(steps):
        count += (track.zigzags[frame] >> step) & 1
    return count >= max(LEAST_ZIGZAGS, NOISY_SHARE * steps)


@leaf
def _note_stall(track: Record, stamp_s: float, point: complex, point_sensor: complex) -> None:
    if track.is_scripted and not is_same(point_sensor, track.changed[SENSOR]):
        # The script is still running, since it has allowed for the robot's motion.
        track.is_striding = False
    step_m = point - track.reported_point
    # Of a slow tracker too, the step before still counts.
    kept = math.exp(-min((stamp_s - track.reported_s) / CARRIED_FADE_S, 0.5))
    track.stalls += 1
    track.carried_m = kept * track.carried_m + step_m
    track.carried_path_m = kept * track.carried_path_m + length(step_m)
    track.carried_step_m = max(kept * track.carried_step_m, length(step_m))


@leaf
def _is_carried(track: Record) -> bool:
    least_m = max(STRAIGHTNESS * track.carried_path_m, CARRIED_STEPS * track.carried_step_m)
    return length(track.carried_m) > max(least_m, CARRIED_M)


@leaf
def _note_standing(track: Record, stamp_s: float) -> None:
    """While others move, so it is no sign of a frozen tracker later."""
    track.is_striding = track.is_moving = False
    if stamp_s - track.changed_s > FROZEN_AFTER_S:
        track.zigzags[WORLD] = track.zigzags[SENSOR] = 0


@leaf
def _thaw(table: Table, track: Record, stamp_s: float, point: complex) -> None:
    """Its history says that it stood, and then leapt."""
    track.end, track.is_frozen = track.first, False
    clear_outliers(track)
    start(track, stamp_s, point, track.noise_m2)
    table.state[0].restarted_tracks += 1
