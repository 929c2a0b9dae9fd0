"""The tracker's own velocities. They move newcomers, as long as its positions bear them out.

They never touch a track's samples or its filter, so ones that are not believed do no harm.
"""

import cmath
import math
from typing import Annotated

import numpy as np

from edge_pred.core.kernels import kernel, leaf, length, squared
from edge_pred.core.settings import STAMP_TOLERANCE_S
from edge_pred.core.types import (
    Floats1,
    Indices1,
    Layout,
    Mask2,
    Points1,
    Points2,
    Record,
    record_type,
)
from edge_pred.tracking.courses import UNKNOWN_M_S, Courses
from edge_pred.tracking.people import VELOCITY_OVER_S, velocities_of
from edge_pred.tracking.table import Table, row_of

# Over each span of this length, a track votes on whether it has moved as its velocities said.
SPAN_S = 0.5 - STAMP_TOLERANCE_S
# A filter's lag and a gait explain this much of a difference. It allows for a turn of about 20°.
LAG_SHARE, GAIT_M_S, NOISE_VARIANCES = 0.3, 0.2, 6.0
# Any frame fits someone who stands, so their vote only keeps noise from making a majority.
MOVING_M_S, STANDING_VOTE = 0.45, 0.07
# The tally is of about so many votes, and so many more for each person in view.
VOTES, VOTES_A_PERSON = 10.0, 4.0
# The share against at which belief ends, and the one at which it returns.
LEAST_AGAINST, LOST_FROM, REGAINED_UNDER = 1.5, 0.35, 0.15
# A new track's velocity is a tracker's worst, so its error on an axis is learned from those alone.
FIRST_ERROR_M_S, LEAST_ERROR_M_S, ERROR_RATE = 0.15, 0.1, 0.1
# A velocity that is this many errors from the track's own is not that person's.
CONFLICT_SIGMAS = 3.5
# With less of a say in someone's course than this, it leaves their real history to the network.
FILLED_FROM_SHARE = 0.35
# A filled history hides the noise of the positions, for which the radii then allow this much.
NOISE_SIGMAS = 3.0

BELIEF = record_type(
    is_lost=np.bool_,
    votes=np.float64,
    against=np.float64,
    zeros=np.float64,  # the votes against in which the tracker gave no motion at all
    error_m2_s2=np.float64,
)
Belief = Annotated[np.ndarray, Layout(BELIEF, 1)]  # one row

ALL_ZEROS = "the tracker's velocities are zero for people who walk, so they are ignored"
DISAGREE = (
    "the tracker's velocities disagree with its positions, so they are ignored. They must be in "
    "m/s, over the ground, and in the frame of the positions"
)


def first_belief() -> Belief:
    return np.array([(False, 0.0, 0.0, 0.0, FIRST_ERROR_M_S**2)], BELIEF)


def objection(belief: Belief) -> str:
    """Empty while they are believed."""
    is_lost, _, against, zeros, _ = belief.item()
    return "" if not is_lost else ALL_ZEROS if zeros > 0.9 * against else DISAGREE


@leaf
def note_velocity(
    table: Table, track: Record, velocity_m_s: complex, belief: Record, people: int
) -> None:
    """It goes with the track's newest sample."""
    stamp_s, point = table.stamps_s[track.end - 1], table.points[track.end - 1]
    if not cmath.isfinite(velocity_m_s) or stamp_s <= track.told_s:
        return
    span_s, is_new = stamp_s - track.span_s, track.span_s < table.stamps_s[track.first]
    if not is_new:
        track.told_m += (track.told_m_s + velocity_m_s) * ((stamp_s - track.told_s) / 2)
    if not is_new and span_s >= SPAN_S:
        moved_m_s = (point - track.span_point) * (1 / span_s)
        noise_m2_s2 = 2 * track.noise_m2 / span_s**2
        _vote(belief, track.told_m * (1 / span_s), moved_m_s, noise_m2_s2, people)
        if track.first_told_m_s and not belief.is_lost:
            error_m2_s2 = squared(track.first_told_m_s - moved_m_s) / 2 - noise_m2_s2
            belief.error_m2_s2 += ERROR_RATE * (min(error_m2_s2, 1.0) - belief.error_m2_s2)
    if is_new or span_s >= SPAN_S:
        track.span_s, track.span_point, track.told_m, track.first_told_m_s = stamp_s, point, 0j, 0j
    if not track.first_told_m_s and stamp_s - table.stamps_s[track.first] < SPAN_S:
        track.first_told_m_s = velocity_m_s
    track.told_s, track.told_m_s = stamp_s, velocity_m_s


@leaf
def _vote(
    belief: Record, told_m_s: complex, moved_m_s: complex, noise_m2_s2: float, people: int
) -> None:
    speed_m_s = max(length(told_m_s), length(moved_m_s))
    allowed_m2_s2 = (LAG_SHARE * speed_m_s) ** 2 + GAIT_M_S**2 + NOISE_VARIANCES * noise_m2_s2
    is_moving = speed_m_s > MOVING_M_S
    is_against = is_moving and not squared(told_m_s - moved_m_s) < allowed_m2_s2
    # Only a vote that zeros would have lost can restore belief.
    is_telling = is_against or (is_moving and speed_m_s**2 > allowed_m2_s2)
    weight = 1.0 if is_telling else 0.0 if belief.is_lost else STANDING_VOTE
    kept = 1 - weight / (VOTES + VOTES_A_PERSON * people)
    belief.votes, belief.against = belief.votes * kept + weight, belief.against * kept + is_against
    belief.zeros = belief.zeros * kept + (is_against and not told_m_s)
    if belief.is_lost:
        belief.is_lost = belief.against > REGAINED_UNDER * belief.votes
    else:
        belief.is_lost = belief.against > max(LOST_FROM * belief.votes, LEAST_AGAINST)


@kernel
def back_filled(
    table: Table,
    belief: Belief,
    numbers: Indices1,
    points: Points2,
    seen: Mask2,
    courses: Courses,
    doubts_m: Floats1,
    period_s: float,
    max_speed_m_s: float,
) -> tuple[Points2, Mask2, Points1, Floats1, bool]:
    """Histories in which newcomers have come in a straight line, and the velocities of all.

    Then the error of each newcomer's velocity, with 0 for the others, and whether there are any.
    Their `courses` and `doubts_m` change in place.
    """
    points, seen, errors_m_s, has_any = points.copy(), seen.copy(), np.zeros(len(numbers)), False
    steps = min(max(round(VELOCITY_OVER_S / period_s), 1), points.shape[1] - 1)
    error_m2_s2 = max(belief[0].error_m2_s2, LEAST_ERROR_M_S**2)
    for person in range(len(numbers)):
        if seen[person, -1 - steps]:
            continue
        track, course = table.tracks[row_of(table, numbers[person])], courses[person]
        is_own = track.told_s >= max(course.seen_s - SPAN_S, table.stamps_s[track.first])
        if not (is_own and length(track.told_m_s) <= max_speed_m_s):
            continue
        share = _merge(course, track.told_m_s, error_m2_s2)
        if share > (FILLED_FROM_SHARE if seen[person, -2] else 0.0):
            errors_m_s[person], has_any = math.sqrt(error_m2_s2), True
            doubts_m[person] += NOISE_SIGMAS * math.sqrt(track.noise_m2)
            for back in range(1, steps + 1):
                before = points[person, -1] - course.velocity_m_s * (back * period_s)
                points[person, -1 - back], seen[person, -1 - back] = before, True
    return points, seen, velocities_of(points, seen, period_s), errors_m_s, has_any


@leaf
def _merge(course: Record, told_m_s: complex, error_m2_s2: float) -> float:
    """Weigh it with what the track shows, unless the two conflict. Returns its share."""
    own_m2_s2 = course.error_m_s**2 if course.error_m_s < UNKNOWN_M_S else math.inf
    off_m_s = told_m_s - course.velocity_m_s
    # Many trackers start each track at exactly zero, which says nothing.
    if not told_m_s or squared(off_m_s) > CONFLICT_SIGMAS**2 * (own_m2_s2 + error_m2_s2):
        return 0.0
    share = 1 / (1 + error_m2_s2 / own_m2_s2)
    course.velocity_m_s += share * off_m_s
    course.error_m_s = math.sqrt(share * error_m2_s2)
    return share
