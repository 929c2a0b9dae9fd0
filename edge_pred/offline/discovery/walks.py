"""A recording as evenly sampled walks, with broken ids mended, in a frame of its own."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from edge_pred.core.errors import InputError
from edge_pred.core.settings import EPSILON
from edge_pred.core.transforms import Pose, as_xy, robot_from_world
from edge_pred.core.types import Floats, Indices, Mask, Points
from edge_pred.offline.data.linking import Gate, States, match
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.data.sightings import Sightings

STEP_S = 0.25
MAX_GAP_S = 2.0
VELOCITY_OVER_STEPS = 3  # either way, which evens out a tracker's noise and a walker's sway
MOVING_M_S = 0.3 + EPSILON
MAX_SAMPLES = 2_000_000
# A tracker may start the new id a little before it drops the old one.
MEND_GATE = Gate(radius_m=0.75, growth_m_s=0.4, gaps_s=(-0.5, 4.0))
MEND_VELOCITY_M_S = 0.8 + EPSILON


@dataclass(frozen=True)
class Walks:
    """One row a sample, sorted by walk and then by time."""

    walks: Indices
    stamps_s: Floats
    points: Points
    velocities_m_s: Points
    pose: Pose  # of the frame of `points`, in the recording's fixed frame

    @cached_property
    def firsts(self) -> Indices:
        return np.flatnonzero(np.diff(self.walks, prepend=-1))

    @cached_property
    def lasts(self) -> Indices:
        return np.flatnonzero(np.diff(self.walks, append=-1))

    @cached_property
    def _tree(self) -> Any:
        return cKDTree(as_xy(self.points))

    def near(self, centre: complex, within_m: float) -> Indices:
        rows = self._tree.query_ball_point((centre.real, centre.imag), within_m)
        return np.sort(np.array(rows, np.int64))


def direction(vectors: Points) -> Points:
    """Unit length, or 0 for a zero vector."""
    return vectors / np.maximum(np.abs(vectors), 1e-12)


def evenly_sampled(recording: Recording, step_s: float) -> Sightings:
    """Its unbroken pieces at whole steps from its first stamp. A long gap is left empty."""
    table = recording.sightings
    stamps_s = table.stamps_s - recording.stamps_s[0]
    breaks = np.diff(recording.pieces, prepend=-1) != 0
    pieces = np.cumsum(breaks | (np.diff(stamps_s, prepend=0) > MAX_GAP_S)) - 1
    starts = np.flatnonzero(np.diff(pieces, prepend=-1))
    first = np.ceil(stamps_s[starts] / step_s - 1e-3).astype(np.int64)
    last = np.floor(stamps_s[np.diff(pieces, append=-1) != 0] / step_s + 1e-3).astype(np.int64)
    counts = last - first + 1
    if counts.sum() > MAX_SAMPLES:
        hours = MAX_SAMPLES * step_s / 3600
        raise InputError(
            f"{recording.name} is over the limit of {hours:.0f} person-hours; give a part of it"
        )
    owners = np.repeat(np.arange(len(counts)), counts)
    times_s = (np.arange(len(owners)) + (first - np.cumsum(counts) + counts)[owners]) * step_s
    unbroken = Sightings.of(pieces, stamps_s, table.points)
    found = unbroken.resample(owners, times_s[:, None], MAX_GAP_S)
    return Sightings.of(owners, times_s, found.points[:, 0])


def walks_of(recording: Recording) -> Walks:
    table = evenly_sampled(recording, STEP_S)
    pose = _own_pose(table)
    points = robot_from_world(table.points, pose)
    numbers, rows = np.unique(table.tracks, return_inverse=True)[1], np.arange(len(table))
    before = np.maximum(rows - VELOCITY_OVER_STEPS, numbers.searchsorted(numbers))
    after = np.minimum(rows + VELOCITY_OVER_STEPS, numbers.searchsorted(numbers, "right") - 1)
    velocities_m_s = (points[after] - points[before]) / (np.maximum(after - before, 1) * STEP_S)
    mended = _mended(Walks(numbers, table.stamps_s, points, velocities_m_s, pose))[numbers]
    order = np.lexsort((table.stamps_s, mended))
    return Walks(mended[order], table.stamps_s[order], points[order], velocities_m_s[order], pose)


def _own_pose(table: Sightings) -> Pose:
    """A frame that moves and turns with the tracks, so that cells always hold the same samples."""
    if not len(table):
        return Pose(0.0, 0.0, 0.0)
    middle = table.points.mean()
    apart = (table.points - middle)[table.stamps_s.argsort(kind="stable")]
    return Pose(middle.real, middle.imag, np.angle(apart[(np.abs(apart) > 1 + EPSILON).argmax()]))


def _mended(pieces: Walks) -> Indices:
    """A walk for each piece. A piece that carries on where another was heading joins it."""
    firsts, lasts, velocities_m_s = pieces.firsts, pieces.lasts, pieces.velocities_m_s
    starts_s = pieces.stamps_s[firsts]
    ends = States(pieces.stamps_s[lasts], pieces.points[lasts], velocities_m_s[lasts])

    def allowed(new: Indices, old: Indices) -> Mask:
        alike = np.abs(velocities_m_s[firsts[new]] - ends.velocities_m_s[old]) <= MEND_VELOCITY_M_S
        return alike & (starts_s[new] > starts_s[old])

    new, old = match(ends, starts_s, pieces.points[firsts], MEND_GATE, allowed)
    walk = np.arange(len(firsts))
    for pair in starts_s[new].argsort():
        walk[new[pair]] = walk[old[pair]]
    return np.unique(walk, return_inverse=True)[1]
