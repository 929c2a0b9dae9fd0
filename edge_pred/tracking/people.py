"""Everyone's track history, as the tracker hands it to the rest of the tick."""

from typing import NamedTuple

import numpy as np

from edge_pred.core.kernels import inner, kernel, leaf, length
from edge_pred.core.settings import EPSILON, STAMP_TOLERANCE_S
from edge_pred.core.types import (
    Floats1,
    Floats2,
    Indices1,
    Mask1,
    Mask2,
    PersonId,
    Points1,
    Points2,
    Record,
)
from edge_pred.tracking.courses import COURSE, Courses, courses_of
from edge_pred.tracking.resample import first_from, place_at
from edge_pred.tracking.table import NONE, Table, last_seen_s

# A track that spans this share of a period is stretched to a whole one, and so has a velocity.
SHORTEST_SPAN = 0.65 + EPSILON
# Memory files depend on it.
VELOCITY_OVER_S = 0.8


class People(NamedTuple):
    """Resampled histories, oldest sample first. The last sample is the last sighting."""

    ids: list[PersonId]
    last_seen_s: Floats1
    points_world: Points2  # (people, steps), metres
    seen: Mask2
    velocities_m_s: Points1  # 0 for someone with one sample
    # How far from the last sample the tracker put them, if that sample is gated.
    doubts_m: Floats1
    tracks: Indices1  # A track's number outlives a change of id, and is never reused.
    courses: Courses  # everyone's believed one in order, and then any other readings
    robot_world: Points1 | None = None  # (steps,), for models that read it
    # What the tracker has said of their bodies, NaN where unknown. None if nobody has a size.
    sizes_m: Floats2 | None = None  # (people, 2): length and width
    headings_world: Floats1 | None = None  # radians, at the last sighting
    turn_rates_rad_s: Floats1 | None = None  # 0 where unknown
    kinds: Indices1 | None = None  # see `tracking.details`. It is there too if any is a THING.

    @classmethod
    def of(cls, points_world: Points2, seen: Mask2, period_s: float) -> "People":
        """Made-up people, all seen just now."""
        tracks, zeros = np.arange(len(seen)), np.zeros(len(seen))
        velocities_m_s = velocities_of(points_world, seen, period_s)
        courses = np.zeros(len(seen), COURSE)
        courses["owner"], courses["point"] = tracks, points_world[:, -1]
        courses["velocity_m_s"] = velocities_m_s
        ids = [*range(len(seen))]
        return cls(ids, zeros, points_world, seen, velocities_m_s, zeros, tracks, courses)


@kernel
def histories(
    table: Table, newest: Indices1, since_s: float, steps: int, period_s: float, max_gap_s: float
) -> tuple[Indices1, Floats1, Points2, Mask2, Points1, Floats1, Indices1, Courses]:
    """`People`'s arrays, with codes for ids, of everyone seen since then."""
    rows = _rows_in_order(table, newest, since_s)
    count = len(rows)
    codes, numbers = np.empty(count, np.int64), np.empty(count, np.int64)
    seen_s, doubts_m = np.empty(count), np.empty(count)
    points, seen = np.empty((count, steps), np.complex128), np.empty((count, steps), np.bool_)
    for person in range(count):
        track = table.tracks[rows[person]]
        codes[person], numbers[person] = track.code, track.number
        seen_s[person] = last_seen_s(table, track)
        is_gated = track.gated_s > seen_s[person] - STAMP_TOLERANCE_S
        doubts_m[person] = length(track.gated_innovation_m) if is_gated else 0.0
        _fill_history(table, track, period_s, max_gap_s, points[person], seen[person])
    velocities_m_s, courses = (
        velocities_of(points, seen, period_s),
        courses_of(table, rows, since_s),
    )
    return codes, seen_s, points, seen, velocities_m_s, doubts_m, numbers, courses


@inner
def _rows_in_order(table: Table, newest: Indices1, since_s: float) -> Indices1:
    """The tracks of the `newest` codes, and then the hidden ones."""
    tracks, count = table.state[0].tracks, 0
    rows, is_listed = np.empty(tracks, np.int64), np.zeros(tracks, np.bool_)
    for at in range(len(newest) + tracks):
        row = table.ids[newest[at]].track if at < len(newest) else at - len(newest)
        if row == NONE or is_listed[row] or table.tracks[row].end == table.tracks[row].first:
            continue
        if max(last_seen_s(table, table.tracks[row]), table.tracks[row].reported_s) >= since_s:
            rows[count], is_listed[row] = row, True
            count += 1
    return rows[:count]


@leaf
def _fill_history(
    table: Table, track: Record, period_s: float, max_gap_s: float, points: Points1, seen: Mask1
) -> None:
    stamps_s, now_s, known = table.stamps_s, last_seen_s(table, track), 0
    for step in range(len(points)):
        at_s = now_s + (step + 1 - len(points)) * period_s
        points[step], seen[step], _ = place_at(
            stamps_s, table.points, track.first, track.end, at_s, max_gap_s
        )
        known += seen[step]
    if known > 1 or len(points) == 1:
        return
    # Else one missed frame would make a walker with a short track stand still.
    first = first_from(stamps_s, track.first, track.end, now_s - period_s)
    span = (now_s - stamps_s[first]) / period_s
    if span > SHORTEST_SPAN:
        points[-2], seen[-2] = points[-1] + (table.points[first] - points[-1]) * (1 / span), True


@kernel
def velocities_of(points: Points2, seen: Mask2, period_s: float) -> Points1:
    """Since the oldest sample within `VELOCITY_OVER_S`."""
    velocities_m_s = np.zeros(len(points), np.complex128)
    steps = min(max(round(VELOCITY_OVER_S / period_s), 1), points.shape[1] - 1)
    for person in range(len(points)):
        for back in range(steps, 0, -1):
            if seen[person, -1 - back]:
                moved_m = points[person, -1] - points[person, -1 - back]
                velocities_m_s[person] = moved_m * (1 / (back * period_s))
                break
    return velocities_m_s
