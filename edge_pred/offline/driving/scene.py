"""The people round one crossing: where they truly are, and what the tracker reports."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from edge_pred.core.settings import STAMP_TOLERANCE_S, TICK_S
from edge_pred.core.transforms import as_points
from edge_pred.core.types import Indices, Mask, Points
from edge_pred.memory.grid import Memory
from edge_pred.offline.driving.crossings import WARM_UP_S, Crossing, true_places

WARM_UP_TICKS = round(WARM_UP_S / TICK_S)
# People who never come this near to the straight drive's circle are left out.
MARGIN_M = 4.0


class Message(NamedTuple):
    stamp_s: float  # from the robot's start
    people: Indices  # into `Scene.places`
    points: Points


class Scene(NamedTuple):
    """Tick 0 is the start of the warm-up."""

    crossing: Crossing
    places: Points  # (people, ticks); NaN where absent
    messages: list[list[Message]]  # those that arrive by each tick
    memory: Memory | None = None  # at tick 0; with none, the one that the predictor loaded
    is_resampled: bool = False  # whether the messages are a stand-in's, at 10 Hz

    @classmethod
    def of(cls, crossing: Crossing, noise_m: float | None = None) -> "Scene":
        """With `noise_m`, a 10 Hz tracker with that noise stands in for the recording's own."""
        recording, route, margin_m = crossing.recording, crossing.route, MARGIN_M
        times_s = np.arange(-WARM_UP_TICKS, round(crossing.timeout_s / TICK_S) + 1) * TICK_S
        tracks, places = true_places(recording, crossing.start_s + times_s)
        if route:
            middle_m = (crossing.start_m + crossing.goal_m) / 2
            margin_m += np.abs(route.points_m - middle_m).max() - abs(crossing.goal_m - middle_m)
        near = come_near(places, crossing.start_m, crossing.goal_m, margin_m)
        tracks, places = tracks[near], places[near]
        if noise_m is None:
            return cls(crossing, places, _as_recorded(crossing, tracks, times_s))
        noisy = tracked(places, noise_m, np.random.default_rng(crossing.seed))
        messages = [
            [Message(at_s, *one)] for at_s, one in zip(times_s.tolist(), noisy, strict=True)
        ]
        return cls(crossing, places, messages, is_resampled=True)


def come_near(
    places: Points, start_m: complex, goal_m: complex, margin_m: float = MARGIN_M
) -> Mask:
    """Which rows of (people, ticks) places matter to a drive."""
    middle_m = (start_m + goal_m) / 2
    return np.asarray((np.abs(places - middle_m) < abs(goal_m - middle_m) + margin_m).any(axis=1))


def tracked(
    places: Points, noise_m: float, rng: np.random.Generator
) -> Iterator[tuple[Indices, Points]]:
    """At each tick, the rows of those who are there, and where a noisy tracker puts them."""
    for points in (places + as_points(rng.normal(0, noise_m, (*places.shape, 2)))).T:
        people = np.flatnonzero(np.isfinite(points))
        yield people, points[people]


class Replayed:
    """People who keep to their recorded tracks."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene

    def places_m(self, tick: int) -> Points:
        return self._scene.places[:, tick]

    def messages(self, tick: int) -> list[Message]:
        return self._scene.messages[tick]

    def react(self, tick: int, robot_m: complex, robot_m_s: complex) -> None:
        """Nobody does."""


def _as_recorded(crossing: Crossing, tracks: Indices, times_s: np.ndarray) -> list[list[Message]]:
    recording, messages = crossing.recording, [list[Message]() for _ in times_s]
    ends = recording.stamps_s.searchsorted(crossing.start_s + times_s[[0, -1]])
    row_of = {recording.ids[track]: row for row, track in enumerate(tracks.tolist())}
    # A bag's messages with nobody in them show that the tracker is alive.
    logged_s, nobody = recording.timeline.messages_s, (np.empty(0, np.int64), np.empty(0, complex))
    logged_s = logged_s[slice(*logged_s.searchsorted(crossing.start_s + times_s[[0, -1]]))]
    sent = {at_s: Message(at_s - crossing.start_s, *nobody) for at_s in logged_s.tolist()}
    for stamp_s, ids, xy, _ in recording[np.arange(*ends)].observations():
        rows = np.array([row_of.get(person, -1) for person in ids], np.int64)
        message = Message(stamp_s - crossing.start_s, rows[rows >= 0], as_points(xy[rows >= 0]))
        sent[stamp_s] = message
    for _, message in sorted(sent.items()):
        messages[times_s.searchsorted(message.stamp_s - STAMP_TOLERANCE_S)].append(message)
    return messages
