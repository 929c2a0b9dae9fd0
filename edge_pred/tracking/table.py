"""Every track, its samples and its id, in the arrays that the tracker's kernels share."""

import math
from dataclasses import fields
from typing import Annotated, Any, NamedTuple

import numpy as np

from edge_pred.core.kernels import kernel, leaf
from edge_pred.core.types import UNSEEN, Floats1, Layout, Points1, Record, record_type
from edge_pred.tracking.health import Counts

NONE = -1
# A run of outliers is judged by its two ends, so a longer one may lose some of its middle.
RUN_SAMPLES = 6
# A track has room for this many more samples after a repack, or for half of what it holds.
SPARE_SAMPLES = RUN_SAMPLES + 2

# Places and stamps need 64 bits. Steps, velocities and counts have 32, to keep a track small.
TRACK = record_type(
    number=np.int64,  # It rises with the row, outlives a change of id, and is never reused.
    code=np.int32,  # of its id
    # Its samples, oldest first. A track with none has ended.
    first=np.int32,
    end=np.int32,
    room_end=np.int32,
    # The Kalman filter. pp, pv and vv are the covariance of position and velocity on an axis.
    filtered_s=np.float64,
    point=np.complex128,
    velocity_m_s=np.complex128,
    pp=np.float64,
    pv=np.float64,
    vv=np.float64,
    noise_m2=np.float64,
    # The last gated sample, for which the filter's prediction stands in.
    gated_s=np.float64,
    gated_innovation_m=np.complex64,
    # Outliers in a row that agree with each other, since the filter's sample at `run_after_s`.
    run_length=np.int64,
    run_after_s=np.float64,
    run_stamps_s=(np.float64, RUN_SAMPLES),
    run_points=(np.complex128, RUN_SAMPLES),
    # A fading count of its jumps, the last one, and whether it has restarted since.
    jumps=np.float32,
    has_restarted=np.bool_,
    jumped_s=np.float64,
    jump_m=np.complex64,
    distrusted_s=np.float64,  # when it last seemed to be several people
    # The last sample that was believed in doubt, how far off it was, and the course before it.
    doubted_s=np.float64,
    doubted_point=np.complex128,
    former_since_s=np.float64,
    former_s=np.float64,
    former_point=np.complex128,
    former_m_s=np.complex64,
    former_error_m_s=np.float32,
    doubted_m=np.float32,
    # Its body, as the tracker last gave it.
    length_m=np.float64,
    width_m=np.float64,
    headed_s=np.float64,
    heading_rad=np.float32,
    turn_rad_s=np.float32,
    kind=np.int32,
    # The tracker's last velocity for it, and how far those have led since a sample of its own.
    told_s=np.float64,
    told_m_s=np.complex64,
    told_m=np.complex64,
    span_s=np.float64,
    span_point=np.complex128,
    first_told_m_s=np.complex64,  # until that has been judged, and else 0
    # The rest is for `repeats`. Its newest detection, whether or not that became a sample.
    reported_s=np.float64,
    reported_point=np.complex128,
    # Its positions that were no repeat: how many, and the last. Pairs are (world, sensor).
    changes=np.int64,
    changed_s=np.float64,
    changed=(np.complex128, 2),
    steps_m=(np.complex64, 2),
    grids_m=(np.float32, 2),  # the least change of a step on an axis
    zigzags=(np.int32, 2),  # a bit for each step
    sides=(np.float32, 2),  # its sign is that of the last turn
    even_steps=np.int32,  # in a row in the world, each like the one before
    is_scripted=np.bool_,
    is_moving=np.bool_,
    is_striding=np.bool_,
    is_frozen=np.bool_,
    hold_s=np.float32,  # for how long its messages are usually repeated
    # The messages since then that repeated everyone, and how it has moved in the world meanwhile.
    stalls=np.int32,
    carried_m=np.complex64,
    carried_path_m=np.float32,
    carried_step_m=np.float32,
)
# An id, by its code. It has a track, or has lost it to another id, or is free.
ID = record_type(
    track=np.int64,
    lost=np.int64,
    is_auto=np.bool_,  # The product has named it, for detections with no id.
    # During an update: its row in the observation, and whether it has just got its track.
    detection=np.int64,
    is_reassigned=np.bool_,
)
FREE_ID = np.array((NONE, NONE, False, NONE, False), ID)
# An id whose track another has inherited, remembered so that this can be undone.
LOST = record_type(
    code=np.int64,  # NONE once it is void
    track=np.int64,
    until_s=np.float64,  # the lost id's last sample
    since_s=np.float64,  # the new id's first
    point=np.complex128,  # where that was
    velocity_m_s=np.complex128,  # the lost id's
)
COUNTS = tuple(field.name for field in fields(Counts))
STATE = record_type(
    tracks=np.int64,  # rows in use
    lost=np.int64,
    samples=np.int64,  # that the tracks' room takes up
    next_number=np.int64,
    usual_noise_m2=np.float64,
    usual_hold_s=np.float64,
    **dict.fromkeys(COUNTS, np.int64),
)


class Table(NamedTuple):
    state: Annotated[Any, Layout(STATE, 1)]  # one row
    tracks: Annotated[Any, Layout(TRACK, 1)]
    ids: Annotated[Any, Layout(ID, 1)]
    lost: Annotated[Any, Layout(LOST, 1)]
    stamps_s: Floats1
    points: Points1


def empty_table(state: np.ndarray | None = None) -> Table:
    """The counts and the tracks' numbers go on from an earlier `state`."""
    state = np.zeros(1, STATE) if state is None else state
    state[["tracks", "lost", "samples", "usual_noise_m2", "usual_hold_s"]] = 0
    rows = (np.zeros(0, kind) for kind in (TRACK, ID, LOST, np.float64, np.complex128))
    return Table(state, *rows)


def with_rows(table: Table, codes: int, detections: int) -> Table:
    """With rows for these codes, and for all that so many detections can start or take over."""
    state = table.state[0]
    tracks, lost = state.tracks + state.lost + detections, state.lost + detections
    return table._replace(
        ids=_grown(table.ids, codes, FREE_ID),
        tracks=_grown(table.tracks, tracks, 0),
        lost=_grown(table.lost, lost, 0),
    )


def repacked(table: Table, detections: int) -> Table:
    """Every track gets room for more samples, and so do some tracks that are yet to start."""
    stamps_s, points = _repacked(table, SPARE_SAMPLES * (detections // 4 + 4))
    return table._replace(stamps_s=stamps_s, points=points)


def _grown(rows: np.ndarray, count: int, blank: Any) -> np.ndarray:
    if count <= len(rows):
        return rows
    more = np.empty(count + count // 4 + 8, rows.dtype)
    more[: len(rows)], more[len(rows) :] = rows, blank
    return more


@kernel
def _repacked(table: Table, spare_samples: int) -> tuple[Floats1, Points1]:
    state, total = table.state[0], spare_samples
    for row in range(state.tracks):
        total += _room(table.tracks[row])
    stamps_s, points = np.empty(total), np.empty(total, np.complex128)
    state.samples = 0
    for row in range(state.tracks):
        track, first = table.tracks[row], state.samples
        count = track.end - track.first
        for sample in range(count):
            stamps_s[first + sample] = table.stamps_s[track.first + sample]
            points[first + sample] = table.points[track.first + sample]
        state.samples += _room(track)
        track.first, track.end, track.room_end = first, first + count, state.samples
    return stamps_s, points


@leaf
def _room(track: Record) -> int:
    count = track.end - track.first
    return count + max(SPARE_SAMPLES, count // 2)


@leaf
def spare_rows(table: Table) -> int:
    """For how many detections the next update has rows."""
    state = table.state[0]
    return min(len(table.tracks) - state.tracks, len(table.lost)) - state.lost


@leaf
def has_room(track: Record) -> bool:
    """For the next sample, and for a run of outliers that turns out to be right."""
    return track.room_end - track.end >= track.run_length + 2


@leaf
def new_track(table: Table, code: int) -> Record:
    """It has no samples yet, and its filter is still to be started."""
    state = table.state[0]
    row, track = state.tracks, table.tracks[state.tracks]
    track.number, track.first, track.end = state.next_number, state.samples, state.samples
    track.room_end = state.samples = min(state.samples + SPARE_SAMPLES, len(table.points))
    state.tracks, state.next_number = row + 1, state.next_number + 1
    track.reported_s, track.changes, track.is_frozen = -math.inf, 0, False
    track.reported_point, track.is_striding = UNSEEN, False
    track.length_m = track.width_m = math.nan
    track.headed_s = track.told_s = track.span_s = -math.inf
    track.kind, track.heading_rad, track.turn_rad_s = 0, 0.0, 0.0
    clear_outliers(track)
    give_track(table, row, code)
    return track


@leaf
def clear_outliers(track: Record) -> None:
    track.gated_s = track.run_after_s = track.jumped_s = -math.inf
    track.doubted_s = track.distrusted_s = -math.inf
    track.run_length, track.jumps, track.jump_m, track.has_restarted = 0, 0.0, 0j, False


@leaf
def has_open_run(track: Record) -> bool:
    """Whether its newest detection is an outlier that is held or dropped."""
    return bool(track.run_length and track.run_after_s == track.filtered_s)


@leaf
def give_track(table: Table, row: int, code: int) -> None:
    table.tracks[row].code = code
    table.ids[code].track, table.ids[code].is_reassigned = row, True


@leaf
def last_seen_s(table: Table, track: Record) -> float:
    return table.stamps_s[track.end - 1] if track.end > track.first else -math.inf


@leaf
def row_of(table: Table, number: int) -> int:
    """NONE if that track has ended."""
    low, high = 0, table.state[0].tracks
    while low < high:
        middle = (low + high) // 2
        if table.tracks[middle].number < number:
            low = middle + 1
        elif table.tracks[middle].number > number:
            high = middle
        else:
            return middle if table.tracks[middle].end > table.tracks[middle].first else NONE
    return NONE
