"""A recording as a worse tracker, clock or odometry would have delivered it.

Every replay is scored on the clean recording's windows and futures, also where the person was
missed. Late messages have the right stamps and come out of order, while late stamps are those of
the arrival.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from edge_pred.core.settings import STAMP_TOLERANCE_S
from edge_pred.core.transforms import Pose
from edge_pred.core.types import Floats, Indices, Mask, Points
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.data.replay import Schedule, replay

SWAP_WITHIN_M = 1.5
DRIFT_RAD_PER_M = np.radians(10)


@dataclass(frozen=True)
class Feed:
    """One row a sighting, in the fixed frame and in the order of the true stamps."""

    frames: Indices  # (rows,), into the arrays below
    people: Indices  # the recording's own tracks
    ids: Indices  # what the tracker calls them
    points: Points
    true_s: Floats  # (frames,)
    stamps_s: Floats
    arrivals_s: Floats
    robot: Points
    yaws_rad: Floats | None  # None if the recording has no poses
    # At each frame, the odometry frame's idea of a true point p is p * turn + shift.
    turn: Points
    shift: Points

    @classmethod
    def of(cls, recording: Recording) -> "Feed":
        table = recording.sightings
        table = table[table.stamps_s.argsort(kind="stable")]
        true_s, frames = np.unique(table.stamps_s, return_inverse=True)
        robot, yaws_rad = np.full(len(true_s), table.points.mean()), None
        if recording.robot_poses is not None:
            poses = recording.robot_poses[recording.stamps_s.searchsorted(true_s)]
            robot, yaws_rad = poses[:, :2] @ [1, 1j], poses[:, 2]
        tracks, turn, shift = table.tracks, np.ones_like(robot), np.zeros_like(robot)
        times_s = true_s, true_s, true_s
        return cls(frames, tracks, tracks, table.points, *times_s, robot, yaws_rad, turn, shift)

    def robot_pose(self, frame: int) -> Pose | None:
        """As the odometry has it."""
        if self.yaws_rad is None:
            return None
        point = self.robot[frame] * self.turn[frame] + self.shift[frame]
        yaw_rad = self.yaws_rad[frame] + np.angle(self.turn[frame])
        return Pose(float(point.real), float(point.imag), float(yaw_rad))

    def rows(self, kept: Mask) -> "Feed":
        names = ("frames", "people", "ids", "points")
        return replace(self, **{name: getattr(self, name)[kept] for name in names})

    def by_frame(self) -> list[Indices]:
        """Each frame's rows."""
        starts = self.frames.searchsorted(np.arange(1, len(self.true_s)))
        return np.split(np.arange(len(self.frames)), starts)

    def replayed(
        self, observe: Callable[[float, Indices, Points, Pose | None], None], schedule: Schedule
    ) -> Iterator[tuple[float, Indices]]:
        """Frames are observed as they arrive. Yields each stop's time, and its new rows."""
        rows, arrived = self.by_frame(), list[int]()
        for now_s in replay(self.arrivals_s.argsort(kind="stable"), arrived.append, schedule):
            new = [rows[frame] for frame in arrived]
            for frame, own in zip(arrived, new, strict=True):
                stamp_s = float(self.stamps_s[frame])
                observe(stamp_s, self.ids[own], self.points[own], self.robot_pose(frame))
            yield now_s, np.concatenate([np.empty(0, np.int64), *new])
            arrived.clear()


def dropped(feed: Feed, share: float, rng: np.random.Generator) -> Feed:
    return feed.rows(rng.random(len(feed.frames)) >= share)


def broken(feed: Feed, per_s: float, rng: np.random.Generator) -> Feed:
    """Every id is replaced at this rate, each at its own moments."""
    phases = rng.random(feed.people.max() + 1)[feed.people]
    turns = np.floor((feed.true_s - feed.true_s[0])[feed.frames] * per_s + phases)
    pairs = feed.people * (int(turns.max()) + 1) + turns.astype(np.int64)
    return replace(feed, ids=np.unique(pairs, return_inverse=True)[1])


def swapped(feed: Feed, per_s: float, rng: np.random.Generator) -> Feed:
    """At this rate each person trades ids for good with the nearest other, if one is near."""
    id_of, ids = np.arange(feed.people.max() + 1), feed.ids.copy()
    steps_s = np.diff(feed.true_s, prepend=feed.true_s[0])
    for rows, step_s in zip(feed.by_frame(), steps_s, strict=True):
        people, points = feed.people[rows], feed.points[rows]
        for row in np.flatnonzero(rng.random(len(people)) < per_s * step_s):
            apart_m = np.abs(points - points[row])
            apart_m[row] = np.inf
            if apart_m.min() < SWAP_WITHIN_M:
                pair = people[[row, apart_m.argmin()]]
                id_of[pair] = id_of[pair[::-1]]
        ids[rows] = id_of[people]
    return replace(feed, ids=ids)


def noisy(feed: Feed, deviation_m: float, rng: np.random.Generator) -> Feed:
    noise_m = rng.normal(0, deviation_m, (len(feed.points), 2)) @ [1, 1j]
    return replace(feed, points=feed.points + noise_m)


def delayed(feed: Feed, up_to_s: float, rng: np.random.Generator) -> Feed:
    """Messages keep their stamps, but come late and out of order."""
    return replace(feed, arrivals_s=feed.true_s + rng.uniform(0, up_to_s, len(feed.true_s)))


def stamped_late(feed: Feed, up_to_s: float, rng: np.random.Generator) -> Feed:
    """Messages come in order, and are stamped when they arrive instead of when measured."""
    arrivals_s = np.maximum.accumulate(delayed(feed, up_to_s, rng).arrivals_s)
    return replace(feed, arrivals_s=arrivals_s, stamps_s=arrivals_s)


def slowed(feed: Feed, period_s: float, rng: np.random.Generator) -> Feed:
    """Only the first message of each period arrives."""
    periods = (feed.true_s - feed.true_s[0] + STAMP_TOLERANCE_S) // period_s
    return replace(feed, arrivals_s=np.where(np.diff(periods, prepend=-1), feed.true_s, np.inf))


def drifting(feed: Feed, speed_m_s: float, rng: np.random.Generator) -> Feed:
    """The robot's pose slides at this speed, and turns as it does."""
    slid_m = speed_m_s * (feed.true_s - feed.true_s[0])
    turn = np.exp(1j * DRIFT_RAD_PER_M * slid_m)
    driven = np.cumsum(np.diff(feed.robot, prepend=feed.robot[0]) * turn)
    believed = feed.robot[0] + driven + slid_m * np.exp(2j * np.pi * rng.random())
    shift = believed - feed.robot * turn
    points = feed.points * turn[feed.frames] + shift[feed.frames]
    return replace(feed, points=points, turn=turn, shift=shift)


class Fault(NamedTuple):
    apply: Callable[[Feed, float, np.random.Generator], Feed]
    unit: str
    levels: tuple[float, ...]


FAULTS = {
    "dropped detections": Fault(dropped, "share", (0.1, 0.3, 0.5)),
    "broken ids": Fault(broken, "a second", (0.5, 1.0, 2.0)),
    "swapped ids": Fault(swapped, "a second", (0.2, 0.5, 1.0)),
    "position noise": Fault(noisy, "m", (0.02, 0.05, 0.1)),
    "late messages": Fault(delayed, "s at most", (0.1, 0.2, 0.4)),
    "late stamps": Fault(stamped_late, "s at most", (0.05, 0.1, 0.2)),
    "slow tracker": Fault(slowed, "s a message", (1 / 3, 2 / 3, 1.0)),
    "odometry drift": Fault(drifting, "m/s", (0.02, 0.05, 0.1)),
}
