"""The people round one crossing: where they truly are, and what the tracker reports."""

from typing import NamedTuple

import numpy as np

from edge_pred.core.settings import STAMP_TOLERANCE_S, TICK_S
from edge_pred.core.transforms import as_points
from edge_pred.core.types import Indices, Points
from edge_pred.driving.crossings import WARM_UP_S, Crossing, true_places
from edge_pred.driving.robot import TIMEOUT_S

WARM_UP_TICKS, DRIVE_TICKS = round(WARM_UP_S / TICK_S), round(TIMEOUT_S / TICK_S)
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

    @classmethod
    def of(cls, crossing: Crossing, noise_m: float | None = None) -> "Scene":
        """With `noise_m`, a 10 Hz tracker with that noise stands in for the recording's own."""
        recording, times_s = crossing.recording, np.arange(-WARM_UP_TICKS, DRIVE_TICKS + 1) * TICK_S
        tracks, places = true_places(recording, crossing.start_s + times_s)
        middle_m = (crossing.start_m + crossing.goal_m) / 2
        near = (np.abs(places - middle_m) < abs(crossing.goal_m - middle_m) + MARGIN_M).any(axis=1)
        tracks, places = tracks[near], places[near]
        if noise_m is None:
            return cls(crossing, places, _as_recorded(crossing, tracks, times_s))
        rng = np.random.default_rng(crossing.seed)
        noisy = places + as_points(rng.normal(0, noise_m, (*places.shape, 2)))
        messages = []
        for time_s, points in zip(times_s.tolist(), noisy.T, strict=True):
            people = np.flatnonzero(np.isfinite(points))
            messages.append([Message(time_s, people, points[people])])
        return cls(crossing, places, messages)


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
    part = recording[np.arange(*ends)]
    stamps_s, starts = np.unique(part.stamps_s - crossing.start_s, return_index=True)
    for stamp_s, rows in zip(stamps_s, np.split(np.arange(len(part)), starts[1:]), strict=False):
        rows = rows[np.isin(part.tracks[rows], tracks)]
        message = Message(stamp_s, tracks.searchsorted(part.tracks[rows]), as_points(part.xy[rows]))
        messages[times_s.searchsorted(stamp_s - STAMP_TOLERANCE_S)].append(message)
    return messages
