"""Someone seen once goes where earlier newcomers went from that spot.

That is only a guess, so it takes nothing from whoever stands or comes the other way: the network's
paths stay, but for the one that is most like the guess, and the radius grows to hold the old one.
"""

import math
from typing import NamedTuple

import numpy as np

from edge_pred.core.kernels import inner, kernel, leaf, length
from edge_pred.core.settings import KEYFRAME_S
from edge_pred.core.types import (
    Floats,
    Floats1,
    Floats2,
    Floats4,
    Indices1,
    Mask2,
    Points,
    Points1,
    Points2,
)
from edge_pred.features.decoding import rank_modes
from edge_pred.features.series import at_step
from edge_pred.memory.arrivals import ARRIVAL, NEAREST, nearest_arrivals, usual_way
from edge_pred.memory.cells import NEVER, Cells, Index
from edge_pred.memory.grid import Memory
from edge_pred.memory.pieces import AFTER
from edge_pred.memory.writer import FOLLOWED
from edge_pred.tracking.courses import COURSE, UNKNOWN_M_S, Courses
from edge_pred.tracking.people import People

# Beyond this doubt, the people here have contradicted a loaded file.
REFUTED_FROM_DOUBT = 0.98
# Two quick samples make no history yet, but can refute a guess by this many of their errors.
REFUTING_SIGMAS = 2.0
# A course's error is at least a gait's. Any more than this share, and it would pass for standing.
LEAST_ERROR_M_S, MOST_ERROR_SHARE = 0.2, 0.25
# A guess gets its risk from its course. Most of the probability of the path that it replaces goes
# to the one that stands, since that path also lay over the person for its first steps.
KEPT_SHARE = 0.1


class Guesses(NamedTuple):
    rows: Indices1
    former: Points2  # (rows, steps): path 0 as it was
    courses: Courses  # everyone's, and then one for each guess

    def widening_m(self, paths: Floats, shifts_m: Points | None) -> Floats:
        """(people, steps): how far path 0 has ended up from there, with the walls' part in that.

        So that part leaves `shifts_m`, where it would also spread the risk, and so thin it.
        """
        widening_m = np.zeros((len(paths), paths.shape[2]))
        widening_m[self.rows] = np.abs(paths[self.rows, 0].view(complex)[..., 0] - self.former)
        if shifts_m is not None:
            shifts_m[self.rows] = 0
        return widening_m


def guess_ways(
    people: People,
    memory: Memory | None,
    paths: Floats,
    probabilities: Floats,
    now_s: float,
    step_s: float,
) -> Guesses | None:
    """Changes a forecast's `paths` and `probabilities` in place."""
    # On most ticks everyone has a second sample, which is quickest to tell from the bytes.
    if memory is None or memory.grid_in_site is None or all(people.seen[:, -2:-1].tobytes()):
        return None
    rows, former, courses = _guess_ways(
        memory.cells,
        memory.index,
        0 if memory.doubt > REFUTED_FROM_DOUBT else NEVER,
        *memory.origin_and_turn,
        people.seen,
        people.courses,
        paths,
        probabilities,
        now_s,
        step_s,
    )
    return Guesses(rows, former, courses) if len(rows) else None


@kernel
def _guess_ways(
    cells: Cells,
    index: Index,
    born_from: int,
    origin: complex,
    turn: complex,
    seen: Mask2,
    courses: Courses,
    paths: Floats4,
    probabilities: Floats2,
    now_s: float,
    step_s: float,
) -> tuple[Indices1, Points2, Courses]:
    (people, _, steps, _), count = paths.shape, 0
    rows, former = np.empty(people, np.int64), np.empty((people, steps), np.complex128)
    found, way_m = np.empty(NEAREST, ARRIVAL), np.empty(AFTER + 1, np.complex128)
    more, guess = np.empty(len(courses) + people, COURSE), np.empty(steps, np.complex128)
    for person in range(people):
        if _has_past(seen[person]):
            continue
        own = courses[person]
        point = (own.point - origin) * turn.conjugate()
        miss_m = usual_way(found[: nearest_arrivals(cells, index, point, born_from, found)], way_m)
        usual_m_s = way_m[FOLLOWED] * turn * (1 / (FOLLOWED * KEYFRAME_S))
        error_m_s = max(miss_m / (FOLLOWED * KEYFRAME_S), LEAST_ERROR_M_S)
        error_m_s = min(error_m_s, MOST_ERROR_SHARE * length(usual_m_s))
        off_m_s = length(usual_m_s - own.velocity_m_s) * (own.error_m_s < UNKNOWN_M_S)
        if math.isnan(miss_m) or off_m_s > REFUTING_SIGMAS * math.hypot(own.error_m_s, error_m_s):
            continue
        for step in range(steps):
            keyframes = (now_s - own.seen_s + (step + 1) * step_s) / KEYFRAME_S
            guess[step] = own.point + at_step(way_m[1:], keyframes) * turn
            former[count, step] = _point(paths[person, 0], step)
        alike = _most_alike(guess, paths[person])
        if alike != 0:
            _put_first(guess, alike, paths[person], probabilities[person])
            new = more[len(courses) + count]
            new.owner, new.seen_s, new.point = person, own.seen_s, own.point
            new.velocity_m_s, new.error_m_s = usual_m_s, error_m_s
            rows[count] = person
            count += 1
    for row in range(len(courses) if count else 0):
        more[row] = courses[row]
    return rows[:count], former[:count], more[: len(courses) + count]


@leaf
def _has_past(seen: np.ndarray) -> bool:
    step = len(seen) - 2
    while step >= 0 and not seen[step]:
        step -= 1
    return step >= 0


@leaf
def _most_alike(guess: Points1, paths: Floats) -> int:
    alike, least_m = 0, math.inf
    for mode in range(len(paths)):
        apart_m = 0.0
        for step in range(len(guess)):
            apart_m += length(_point(paths[mode], step) - guess[step]) / (step + 1)
        if apart_m < least_m:
            alike, least_m = mode, apart_m
    return alike


@inner
def _put_first(guess: Points1, alike: int, paths: Floats, probabilities: Floats1) -> None:
    """The old path 0 takes the place of `alike`, and is ranked among the others."""
    old_paths, weights, order = paths.copy(), probabilities.copy(), np.empty(len(paths), np.int64)
    weights[0] = KEPT_SHARE * probabilities[alike]
    weights[alike] = probabilities[0] + probabilities[alike] - weights[0]
    rank_modes(weights, order)
    for rank, mode in enumerate(order):
        probabilities[rank] = weights[mode]
        for step in range(len(guess)):
            point = _point(old_paths[0 if mode == alike else mode], step) if mode else guess[step]
            paths[rank, step, 0], paths[rank, step, 1] = point.real, point.imag


@leaf
def _point(path: Floats, step: int) -> complex:
    return complex(path[step, 0], path[step, 1])
