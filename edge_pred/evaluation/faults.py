"""A recording as a worse tracker, clock or odometry would have delivered it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from edge_pred.core.types import Floats, Indices, Mask, Points
from edge_pred.data.recording import Recording

SWAP_WITHIN_M = 1.5
DRIFT_RAD_PER_M = np.radians(10)


class Message(NamedTuple):
    arrival_s: float
    stamp_s: float
    people: list[int]  # the recording's own tracks
    ids: list[int]  # what the tracker calls them
    points: Points


@dataclass(frozen=True)
class Stream:
    """One row a sighting, in the fixed frame and in the order of the true stamps."""

    frames: Indices  # (rows,), into the arrays below
    people: Indices
    ids: Indices
    points: Points
    true_s: Floats  # (frames,)
    stamps_s: Floats
    arrivals_s: Floats
    robot: Points
    # At each frame, the odometry frame's idea of a true point p is p * turn + shift.
    turn: Points
    shift: Points

    @classmethod
    def of(cls, recording: Recording) -> "Stream":
        table = recording.sightings
        table = table[table.stamps_s.argsort(kind="stable")]
        true_s, frames = np.unique(table.stamps_s, return_inverse=True)
        robot = np.full(len(true_s), table.points.mean())
        if recording.robot_poses is not None:
            robot = recording.robot_poses[recording.stamps_s.searchsorted(true_s), :2] @ [1, 1j]
        rows = (frames, table.tracks, table.tracks, table.points)
        return cls(*rows, true_s, true_s, true_s, robot, np.ones_like(robot), np.zeros_like(robot))

    def rows(self, kept: Mask) -> "Stream":
        names = ("frames", "people", "ids", "points")
        return replace(self, **{name: getattr(self, name)[kept] for name in names})

    def spans(self) -> list[slice]:
        starts = self.frames.searchsorted(np.arange(len(self.true_s) + 1)).tolist()
        return list(map(slice, starts[:-1], starts[1:]))

    def messages(self) -> Iterator[Message]:
        spans = self.spans()
        for frame in self.arrivals_s.argsort(kind="stable").tolist():
            rows, times_s = spans[frame], (self.arrivals_s[frame], self.stamps_s[frame])
            people, ids = self.people[rows].tolist(), self.ids[rows].tolist()
            yield Message(float(times_s[0]), float(times_s[1]), people, ids, self.points[rows])


def dropped(stream: Stream, share: float, rng: np.random.Generator) -> Stream:
    return stream.rows(rng.random(len(stream.frames)) >= share)


def broken(stream: Stream, per_s: float, rng: np.random.Generator) -> Stream:
    """Every id is replaced at this rate, each at its own moments."""
    phases = rng.random(stream.people.max() + 1)[stream.people]
    turns = np.floor((stream.true_s - stream.true_s[0])[stream.frames] * per_s + phases)
    return replace(stream, ids=np.unique(stream.people + 1j * turns, return_inverse=True)[1])


def swapped(stream: Stream, per_s: float, rng: np.random.Generator) -> Stream:
    """At this rate each person trades ids for good with the nearest other, if one is near."""
    id_of, ids = np.arange(stream.people.max() + 1), stream.ids.copy()
    steps_s = np.diff(stream.true_s, prepend=stream.true_s[0])
    for rows, step_s in zip(stream.spans(), steps_s, strict=True):
        people, points = stream.people[rows], stream.points[rows]
        for row in np.flatnonzero(rng.random(len(people)) < per_s * step_s):
            apart_m = np.abs(points - points[row])
            apart_m[row] = np.inf
            if apart_m.min() < SWAP_WITHIN_M:
                pair = people[[row, apart_m.argmin()]]
                id_of[pair] = id_of[pair[::-1]]
        ids[rows] = id_of[people]
    return replace(stream, ids=ids)


def noisy(stream: Stream, deviation_m: float, rng: np.random.Generator) -> Stream:
    noise_m = rng.normal(0, deviation_m, (len(stream.points), 2)) @ [1, 1j]
    return replace(stream, points=stream.points + noise_m)


def delayed(stream: Stream, up_to_s: float, rng: np.random.Generator) -> Stream:
    """Messages keep their stamps, but come late and out of order."""
    return replace(stream, arrivals_s=stream.true_s + rng.uniform(0, up_to_s, len(stream.true_s)))


def stamped_late(stream: Stream, up_to_s: float, rng: np.random.Generator) -> Stream:
    """Messages come in order, and are stamped when they arrive instead of when measured."""
    arrivals_s = np.maximum.accumulate(delayed(stream, up_to_s, rng).arrivals_s)
    return replace(stream, arrivals_s=arrivals_s, stamps_s=arrivals_s)


def drifting(stream: Stream, speed_m_s: float, rng: np.random.Generator) -> Stream:
    """The robot's pose slides at this speed, and turns as it does."""
    slid_m = speed_m_s * (stream.true_s - stream.true_s[0])
    turn = np.exp(1j * DRIFT_RAD_PER_M * slid_m)
    driven = np.cumsum(np.diff(stream.robot, prepend=stream.robot[0]) * turn)
    believed = stream.robot[0] + driven + slid_m * np.exp(2j * np.pi * rng.random())
    shift = believed - stream.robot * turn
    points = stream.points * turn[stream.frames] + shift[stream.frames]
    return replace(stream, points=points, turn=turn, shift=shift)


class Fault(NamedTuple):
    apply: Callable[[Stream, float, np.random.Generator], Stream]
    unit: str
    levels: tuple[float, ...]


FAULTS = {
    "dropped detections": Fault(dropped, "share", (0.1, 0.3, 0.5)),
    "broken ids": Fault(broken, "a second", (0.5, 1.0, 2.0)),
    "swapped ids": Fault(swapped, "a second", (0.2, 0.5, 1.0)),
    "position noise": Fault(noisy, "m", (0.02, 0.05, 0.1)),
    "late messages": Fault(delayed, "s at most", (0.1, 0.2, 0.4)),
    "late stamps": Fault(stamped_late, "s at most", (0.05, 0.1, 0.2)),
    "odometry drift": Fault(drifting, "m/s", (0.02, 0.05, 0.1)),
}
