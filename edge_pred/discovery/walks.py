"""A recording as evenly sampled walks, with broken ids mended, in a frame of its own."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edge_pred.core.errors import InputError
from edge_pred.core.transforms import Pose
from edge_pred.core.types import Floats, Indices, Points
from edge_pred.data.recording import Recording
from edge_pred.tracking.sightings import Sightings

STEP_S = 0.25
MAX_GAP_S = 2.0
VELOCITY_OVER_STEPS = 3  # either way, which evens out a tracker's noise and a walker's sway
MOVING_M_S = 0.3003
MAX_SAMPLES = 2_000_000
MEND_GAP_S = (-0.51, 4.01)
MEND_WITHIN_M, MEND_DRIFT_M_S, MEND_VELOCITY_M_S = 0.7503, 0.4, 0.8003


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
    def _by_x(self) -> tuple[Indices, Floats]:
        order = self.points.real.argsort(kind="stable")
        return order, self.points.real[order]

    def near(self, centre: complex, within_m: float) -> Indices:
        order, x_m = self._by_x
        rows = order[slice(*x_m.searchsorted([centre.real - within_m, centre.real + within_m]))]
        return np.sort(rows[np.abs(self.points[rows] - centre) <= within_m])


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
        raise InputError(f"{recording.name} is over the limit of {hours:.0f} person-hours; cut it")
    owners = np.repeat(np.arange(len(counts)), counts)
    times_s = (np.arange(len(owners)) + (first - np.cumsum(counts) + counts)[owners]) * step_s
    found = Sightings.of(pieces, stamps_s, table.points).resample(
        owners, times_s[:, None], MAX_GAP_S
    )
    return Sightings.of(owners, times_s, found.points[:, 0])


def walks_of(recording: Recording) -> Walks:
    table = evenly_sampled(recording, STEP_S)
    pose = _own_pose(table)
    points = (table.points - complex(pose.x_m, pose.y_m)) * np.exp(-1j * pose.yaw_rad)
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
    return Pose(middle.real, middle.imag, np.angle(apart[(np.abs(apart) > 1.0003).argmax()]))


def _mended(pieces: Walks) -> Indices:
    """A walk for each piece. A piece that carries on where another was heading joins it."""
    firsts = pieces.firsts[pieces.stamps_s[pieces.firsts].argsort(kind="stable")]
    starts_s, joins = pieces.stamps_s[firsts], []
    for last in pieces.lasts:
        end_s, velocity_m_s = pieces.stamps_s[last], pieces.velocities_m_s[last]
        later = firsts[slice(*starts_s.searchsorted(end_s + np.array(MEND_GAP_S)))]
        later = later[pieces.stamps_s[later] > pieces.stamps_s[pieces.firsts[pieces.walks[last]]]]
        gap_s = pieces.stamps_s[later] - end_s
        off_m = np.abs(pieces.points[last] + velocity_m_s * gap_s - pieces.points[later])
        fits = off_m <= MEND_WITHIN_M + MEND_DRIFT_M_S * np.abs(gap_s)
        fits &= np.abs(pieces.velocities_m_s[later] - velocity_m_s) <= MEND_VELOCITY_M_S
        # Rounded, so that floating-point noise breaks no tie.
        costs = (off_m + MEND_DRIFT_M_S * np.abs(gap_s))[fits].round(5)
        joins += [(cost, last, first) for cost, first in zip(costs, later[fits], strict=True)]
    previous: dict[int, int] = {}
    continued = set()
    for _, last, first in sorted(joins):
        old, new = pieces.walks[last], pieces.walks[first]
        if new not in previous and old not in continued:
            previous[new] = old
            continued.add(old)
    walk = np.arange(len(firsts))
    for piece in pieces.walks[firsts]:
        walk[piece] = walk[previous.get(piece, piece)]
    return np.unique(walk, return_inverse=True)[1]
