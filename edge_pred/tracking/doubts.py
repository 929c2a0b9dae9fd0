"""A surprising sample that was believed stays in doubt until the next, which may take it back."""

import math

from edge_pred.core.kernels import leaf, length
from edge_pred.core.settings import EPSILON, STAMP_TOLERANCE_S
from edge_pred.core.types import Record
from edge_pred.tracking.course_fit import fit_course
from edge_pred.tracking.kalman import GATE_SIGMAS, seed
from edge_pred.tracking.resample import first_from
from edge_pred.tracking.table import Table

# A slow tracker's gate is wide, and a sample this far off its course swings the forecast by metres.
DOUBT_M = 0.25 + EPSILON
# Fewer than the gate's, since a slow tracker's course is given a generous error already.
COURSE_SIGMAS = 2.5
# No error of a detector is larger. Further away, the sample is of somebody else or of nobody.
STRANGER_M = 2.0 + EPSILON


@leaf
def doubt(table: Table, track: Record, stamp_s: float, point: complex) -> None:
    """Before a sample joins the track: if it leaves the course so far, remember that course."""
    if track.end == track.first:
        return
    fit = fit_course(table, track)
    gap_s = stamp_s - fit.seen_s
    off_m = length(point - fit.point - fit.velocity_m_s * gap_s)
    scatter_m = GATE_SIGMAS * math.sqrt(track.noise_m2) + COURSE_SIGMAS * fit.error_m_s * gap_s
    if off_m > max(DOUBT_M, scatter_m):
        track.doubted_s, track.doubted_point, track.doubted_m = stamp_s, point, off_m
        track.former_since_s, track.former_s, track.former_point = fit[:3]
        track.former_m_s, track.former_error_m_s = fit.velocity_m_s, fit.error_m_s


@leaf
def is_in_doubt(track: Record) -> bool:
    return bool(track.doubted_s == track.filtered_s)


@leaf
def has_lost_former(table: Table, track: Record) -> bool:
    """Whether the doubted sample restarted the history."""
    return bool(table.stamps_s[track.first] > track.former_s)


@leaf
def may_be_undone(table: Table, track: Record) -> bool:
    """Not a turn that several samples have shown: a wrong course would then confirm itself."""
    return is_in_doubt(track) and (
        has_lost_former(table, track) or _former_end(table, track) == track.end - 1
    )


@leaf
def shift_former(table: Table, track: Record, shift_m: complex) -> None:
    """The same motion goes on from another place, so the history moves there."""
    if has_lost_former(table, track):
        return
    for sample in range(track.first, _former_end(table, track)):
        table.points[sample] += shift_m
    track.doubted_s = -math.inf
    seed(table, track, -math.inf)


@leaf
def retract(table: Table, track: Record) -> None:
    """The doubted samples were a glitch, so the track is again as it was before them."""
    if has_lost_former(table, track):
        # The two ends of its course stand in for the samples that are gone.
        track.end = track.first
        for stamp_s in (track.former_since_s, track.former_s):
            if track.end == track.first or stamp_s > track.former_since_s:
                table.stamps_s[track.end] = stamp_s
                table.points[track.end] = former_at(track, stamp_s)
                track.end += 1
    track.end = _former_end(table, track)
    track.doubted_s, track.gated_s, track.run_length = -math.inf, -math.inf, 0
    table.state[0].held_outliers += 1
    seed(table, track, -math.inf)


@leaf
def former_at(track: Record, stamp_s: float) -> complex:
    return track.former_point + track.former_m_s * (stamp_s - track.former_s)


@leaf
def _former_end(table: Table, track: Record) -> int:
    return first_from(table.stamps_s, track.first, track.end, track.former_s + STAMP_TOLERANCE_S)
