"""What each track plainly shows. A doubted sample can be read in several ways, and all count."""

from typing import Annotated

import numpy as np

from edge_pred.core.kernels import inner, leaf
from edge_pred.core.types import Indices1, Layout, Record, record_type
from edge_pred.tracking.course_fit import fit_course
from edge_pred.tracking.table import Table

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


@inner
def courses_of(table: Table, rows: Indices1) -> Courses:
    """The believed course of each of these tracks in order, and then all other readings."""
    courses = np.empty(len(rows), COURSE)
    for owner in range(len(rows)):
        fit = fit_course(table, table.tracks[rows[owner]])
        _set(courses[owner], owner, fit.seen_s, fit.point, fit.velocity_m_s, fit.error_m_s)
    return courses


@leaf
def _set(
    course: Record,
    owner: int,
    seen_s: float,
    point: complex,
    velocity_m_s: complex,
    error_m_s: float,
) -> None:
    course.owner, course.seen_s, course.point = owner, seen_s, point
    course.velocity_m_s, course.error_m_s = velocity_m_s, min(error_m_s, UNKNOWN_M_S)
