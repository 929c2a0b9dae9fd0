"""Choosing hard drives in a recording: keeping on at full speed would hit a walker."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from edge_pred.core.errors import InputError
from edge_pred.core.settings import TICK_S
from edge_pred.core.types import Floats, Indices, Points
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.driving.indoors.route import Route
from edge_pred.offline.driving.indoors.routing import Router
from edge_pred.offline.driving.robot import LENGTH_S, TIMEOUT_S, Robot

# Forecasters watch for this long before the robot sets off.
WARM_UP_S = 2.0
# A walker has kept this speed for this long before the meeting.
WALKING_M_S, WALKED_S = 0.5, 1.5
MEETING_AFTER_S = (3.0, 5.5)
# Nobody is this far from touching the robot as it sets off, or stays as near to its goal.
CLEAR_M, CLEAR_FOR_S, GOAL_TAKEN_SHARE = 0.4, 1.0, 0.3
# The recording goes on for at least this long after the meeting.
AFTERWARDS_S = 1.0
# Someone unseen for up to this long, or for two of the tracker's periods, was there all along.
BRIDGED_S = 1.0
TRIES_PER_DRIVE = 30


class Crossing(NamedTuple):
    recording: Recording
    start_s: float
    start_m: complex
    goal_m: complex
    seed: int
    route: Route | None = None  # among walls; on an open floor the robot makes for the goal

    @classmethod
    def along(cls, route: Route, recording: Recording, start_s: float, seed: int) -> "Crossing":
        start_m, goal_m = route.points_m[[0, -1]].tolist()
        return cls(recording, start_s, start_m, goal_m, seed, route)

    @property
    def length_s(self) -> float:
        return self.route.length_s if self.route else LENGTH_S

    @property
    def timeout_s(self) -> float:
        return max(self.length_s / LENGTH_S, 1) * TIMEOUT_S


def true_places(recording: Recording, stamps_s: Floats) -> tuple[Indices, Points]:
    """The tracks of that time, and their (tracks, stamps) places; NaN where they are absent."""
    gap_s = _bridged_s(recording)
    rows = slice(*recording.stamps_s.searchsorted([stamps_s[0] - gap_s, stamps_s[-1] + gap_s]))
    tracks = np.unique(recording.tracks[rows])
    found = recording.sightings.resample(tracks, np.tile(stamps_s, (len(tracks), 1)), gap_s)
    return tracks, np.where(found.valid, found.points, np.nan)


def hard_crossings(
    recordings: Sequence[Recording],
    count: int,
    robot: Robot,
    seed: int = 0,
    router: Router | None = None,
) -> list[Crossing]:
    """Up to `count`, spread over the recordings as their walkers are."""
    rng = np.random.default_rng(seed)
    # After a jump of the pose or of a track, nobody may seem to have crossed the gap.
    numbers = [number for number, one in enumerate(recordings) if len(one.sightings)]
    whole = [recordings[number].unbroken() for number in numbers]
    meetings = [_meetings(one) for one in whole]
    walking_s = np.array([len(m) * r.interval_s for m, r in zip(meetings, whole, strict=True)])
    if not walking_s.any():
        raise InputError(
            f"nobody walks for {WALKED_S:g} s at {WALKING_M_S:g} m/s or more, over "
            f"{WARM_UP_S + MEETING_AFTER_S[0]:g} s into a recording, so there is nothing to drive "
            "through. Give a longer or busier recording."
        )

    def tries() -> Iterator[Crossing]:
        for _ in range(count * TRIES_PER_DRIVE):
            number = rng.choice(len(whole), p=walking_s / walking_s.sum())
            row = rng.choice(meetings[number])
            straight = _aimed(whole[number], row, robot, rng)
            if not router:
                yield straight
                continue
            meeting_m = complex(whole[number].sightings.points[row])
            lengths_m = abs(meeting_m - straight.start_m), abs(straight.goal_m - meeting_m)
            if route := router(numbers[number], meeting_m, lengths_m, straight.seed):
                yield Crossing.along(route, whole[number], straight.start_s, straight.seed)

    found = list(islice((one for one in tries() if is_fair(one, robot)), count))
    if not found and router:
        raise InputError(router.failure)
    if not found:
        raise InputError("the crowd is so dense that the robot has no room to start or to arrive")
    return found


def _bridged_s(recording: Recording) -> float:
    return max(BRIDGED_S, 2 * recording.interval_s)


def _meetings(recording: Recording) -> Indices:
    """The rows of its sightings at which the robot could meet a walker."""
    table, stamps_s = recording.sightings, recording.stamps_s
    gap_s = _bridged_s(recording)
    before = table.resample(table.tracks, table.stamps_s[:, None] - WALKED_S, gap_s)
    walks = np.abs(table.points - before.points[:, 0]) >= WALKING_M_S * WALKED_S
    in_time = table.stamps_s >= stamps_s[0] + WARM_UP_S + MEETING_AFTER_S[0]
    in_time &= table.stamps_s <= stamps_s[-1] - AFTERWARDS_S
    return np.flatnonzero(before.valid[:, 0] & walks & in_time)


def _aimed(recording: Recording, row: int, robot: Robot, rng: np.random.Generator) -> Crossing:
    meeting_s, meeting_m = recording.sightings.stamps_s[row], recording.sightings.points[row]
    latest_s = min(MEETING_AFTER_S[1], meeting_s - recording.stamps_s[0] - WARM_UP_S)
    after_s, heading = rng.uniform(MEETING_AFTER_S[0], latest_s), np.exp(2j * np.pi * rng.random())
    lost_s = robot.speed_m_s / robot.acceleration_m_s2 / 2
    start_m = complex(meeting_m - heading * robot.speed_m_s * (after_s - lost_s))
    goal_m = complex(start_m + heading * robot.speed_m_s * LENGTH_S)
    return Crossing(
        recording, float(meeting_s - after_s), start_m, goal_m, int(rng.integers(2**31))
    )


def is_fair(crossing: Crossing, robot: Robot) -> bool:
    times_s = np.arange(0, crossing.timeout_s, 2 * TICK_S)
    _, places = true_places(crossing.recording, crossing.start_s + times_s)
    clear_m = robot.contact_m + CLEAR_M
    at_start = np.abs(places[:, times_s <= CLEAR_FOR_S] - crossing.start_m) < clear_m
    at_goal = np.abs(places[:, times_s >= crossing.length_s] - crossing.goal_m) < clear_m
    return not at_start.any() and at_goal.any(axis=0).mean() < GOAL_TAKEN_SHARE
