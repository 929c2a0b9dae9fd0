"""Where earlier people went from each person's spot, in that person's frame."""

import math

import numpy as np

from edge_pred.core.kernels import kernel, leaf, length
from edge_pred.core.settings import KEYFRAME_S, Sampling
from edge_pred.core.types import Floats32, Indices1, Points, Points1, Points2, Singles3
from edge_pred.features.inputs import COLUMNS, DOUBT, OWN, PIECES, RECENCY
from edge_pred.features.neighbours import RANKING_POINT_M
from edge_pred.memory.cells import Cells, Index
from edge_pred.memory.grid import Memory
from edge_pred.memory.pieces import BEFORE, SAMPLES, Pieces, traversal_of
from edge_pred.memory.query import new_search, recall
from edge_pred.tracking.courses import Courses
from edge_pred.tracking.people import People

WIDTH = len(COLUMNS[PIECES])
# At this age a piece's recency has halved. Whoever is just ahead says more than yesterday's people.
RECENT_KEYFRAMES = 8.0 / KEYFRAME_S


def piece_slots(
    people: People, headings: Points, memory: Memory | None, sampling: Sampling
) -> Floats32:
    """(people, pieces, columns), best match first."""
    if memory is None or memory.grid_in_site is None:
        return np.zeros((len(headings), sampling.pieces, WIDTH), np.float32)
    return recalled_slots(
        memory.cells,
        memory.index,
        memory.keyframe,
        memory.doubt,
        *memory.origin_and_turn,
        people.points_world,
        people.velocities_m_s,
        people.courses,
        people.tracks,
        headings,
        sampling.pieces,
        sampling.varied_pieces,
    )


@kernel
def recalled_slots(
    cells: Cells,
    index: Index,
    now: int,
    doubt: float,
    origin: complex,
    turn: complex,
    histories_world: Points2,
    velocities_m_s: Points1,
    courses: Courses,
    tracks: Indices1,
    headings: Points1,
    count: int,
    is_varied: bool,
) -> Singles3:
    slots = np.zeros((len(headings), count, WIDTH), np.float32)
    search, into_grid = new_search(count), turn.conjugate()
    found = search.found
    for person in range(len(headings)):
        heading, track = headings[person], tracks[person]
        point = (histories_world[person, -1] + RANKING_POINT_M * heading - origin) * into_grid
        velocity_m_s = velocities_m_s[person] * into_grid
        course = courses[person]
        sure_m_s = max(length(course.velocity_m_s) - course.error_m_s, 0.0) * is_varied
        recalled = recall(
            cells, index, now, doubt, point, velocity_m_s, sure_m_s, track, is_varied, search
        )
        for piece in range(recalled):
            columns, age = slots[person, piece], found.age_keyframes[piece]
            _fill_samples(columns, found, piece, point, turn * heading.conjugate())
            columns[RECENCY] = RECENT_KEYFRAMES / (RECENT_KEYFRAMES + abs(age))
            columns[OWN] = found.traversals[piece] == traversal_of(track, now - age)
            columns[DOUBT] = doubt if age > now else 0.0
    return slots


@leaf
def _fill_samples(
    columns: Floats32, pieces: Pieces, piece: int, point: complex, into_agent: complex
) -> None:
    """Each is an offset from the anchor, but the anchor is one from the person."""
    cos, sin = np.float32(into_agent.real), np.float32(into_agent.imag)
    for sample in range(SAMPLES):
        offset_m = pieces.offsets_m[piece, sample]
        is_seen = not math.isnan(offset_m.real)
        x_m = offset_m.real if is_seen else np.float32(0)
        y_m = offset_m.imag if is_seen else np.float32(0)
        columns[2 * sample], columns[2 * sample + 1] = cos * x_m - sin * y_m, sin * x_m + cos * y_m
        columns[2 * SAMPLES + sample] = is_seen
    anchor_m = (pieces.points[piece] - point) * into_agent
    columns[2 * BEFORE], columns[2 * BEFORE + 1] = anchor_m.real, anchor_m.imag
