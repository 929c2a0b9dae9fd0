"""What each track plainly shows. A doubted sample can be read in several ways, and all count."""

import math
from typing import Annotated

import numpy as np

from edge_pred.core.kernels import inner, leaf, length
from edge_pred.core.types import Indices1, Layout, Record, record_type
from edge_pred.tracking.course_fit import NEWEST_BEND_S, Fit, fit_course
from edge_pred.tracking.doubts import STRANGER_M, has_lost_former, is_in_doubt
from edge_pred.tracking.gating import PERSON_M, sharpest_turn_m_s
from edge_pred.tracking.kalman import expected_at
from edge_pred.tracking.table import Table, has_open_run

COURSE = record_type(
    owner=np.int64,  # a row of `People`
    seen_s=np.float64,
    point=np.complex128,  # in the world, at `seen_s`
    velocity_m_s=np.complex128,
    error_m_s=np.float64,  # the velocity's deviation on each axis
)
Courses = Annotated[np.ndarray, Layout(COURSE, 1)]
# The error of a velocity of which nothing is known: most people stand or walk.
UNKNOWN_M_S = 1.0
MOST_READINGS = 3  # of one sample, besides the believed one


@inner
def courses_of(table: Table, rows: Indices1, since_s: float) -> Courses:
    """The believed course of each of these tracks in order, and then all other readings."""
    count = most = len(rows)
    for row in rows:
        track = table.tracks[row]
        most += MOST_READINGS * (has_open_run(track) + (track.doubted_s >= since_s))
    courses = np.empty(most, COURSE)
    for owner in range(len(rows)):
        track = table.tracks[rows[owner]]
        fit = fit_course(table, track)
        _put(courses, owner, owner, fit.seen_s, fit.point, fit.velocity_m_s, fit.error_m_s)
        if has_open_run(track):
            count = _if_outlier_is_right(courses, count, owner, track, fit)
        if track.doubted_s >= since_s and track.former_s >= since_s:
            count = _if_belief_is_wrong(courses, count, owner, table, track)
    return courses[:count]


@leaf
def is_kept_course(courses: Courses, row: int) -> bool:
    """Whether it has its owner carry on as they are, or as they were before a doubted sample."""
    course, own = courses[row], courses[courses[row].owner]
    gap_s = own.seen_s - course.seen_s
    off_m = length(course.point + course.velocity_m_s * gap_s - own.point)
    return bool(row == course.owner or (gap_s > 0 and off_m <= STRANGER_M))


@leaf
def _if_outlier_is_right(courses: Courses, at: int, owner: int, track: Record, fit: Fit) -> int:
    """It is held or dropped, but may be a turn, a shift or somebody else."""
    stamp_s, point = (
        track.run_stamps_s[track.run_length - 1],
        track.run_points[track.run_length - 1],
    )
    gap_s, off_m = stamp_s - track.filtered_s, length(point - expected_at(track, stamp_s))
    if off_m <= max(sharpest_turn_m_s(track) * gap_s, PERSON_M * (gap_s >= NEWEST_BEND_S)):
        turned_m_s = (point - track.point) * (1 / gap_s)
        error_m_s = math.sqrt(2 * track.noise_m2) / gap_s
        at = _put(courses, at, owner, stamp_s, point, turned_m_s, error_m_s)
    if off_m <= STRANGER_M:
        at = _put(courses, at, owner, stamp_s, point, fit.velocity_m_s, fit.error_m_s)
    if off_m > PERSON_M:
        at = _put(courses, at, owner, stamp_s, point, 0j, UNKNOWN_M_S)
    return at


@leaf
def _if_belief_is_wrong(courses: Courses, at: int, owner: int, table: Table, track: Record) -> int:
    """The sample was taken for a turn or somebody else, but may be a glitch or a shift."""
    is_open, has_restarted = is_in_doubt(track), has_lost_former(table, track)
    stamp_s, point, off_m = track.doubted_s, track.doubted_point, track.doubted_m
    former_m_s, error_m_s = track.former_m_s, track.former_error_m_s
    # Someone whose id has gone to a stranger is kept, like anyone who is missed.
    if is_open or (has_restarted and off_m > STRANGER_M):
        at = _put(courses, at, owner, track.former_s, track.former_point, former_m_s, error_m_s)
    if is_open and off_m <= STRANGER_M:
        at = _put(courses, at, owner, stamp_s, point, former_m_s, error_m_s)
    if is_open and off_m > PERSON_M and not has_restarted:
        at = _put(courses, at, owner, stamp_s, point, 0j, UNKNOWN_M_S)
    return at


@leaf
def _put(
    courses: Courses,
    at: int,
    owner: int,
    seen_s: float,
    point: complex,
    velocity_m_s: complex,
    error_m_s: float,
) -> int:
    """Returns the next row."""
    course = courses[at]
    course.owner, course.seen_s, course.point = owner, seen_s, point
    course.velocity_m_s, course.error_m_s = velocity_m_s, min(error_m_s, UNKNOWN_M_S)
    return at + 1
