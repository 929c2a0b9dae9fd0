"""Many tracks in one sorted table, and resampling them by time."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge_pred.core.settings import STAMP_TOLERANCE_S
from edge_pred.core.types import Floats, Indices, Mask, Points

BEFORE_AND_AFTER = np.array([1, 0])[:, None, None]


class Samples(NamedTuple):
    points: Points  # meaningless where not valid
    valid: Mask
    nearest_sighting_s: Floats


@dataclass(frozen=True)
class Sightings:
    """Rows of (track, stamp, position), sorted by track and then by stamp.

    NumPy orders complex numbers by real and then imaginary part. So with the key
    track + i·stamp, one binary search serves every track, at the stamps' full precision.
    """

    keys: Points
    points: Points

    @classmethod
    def empty(cls) -> "Sightings":
        return cls(np.empty(0, np.complex128), np.empty(0, np.complex128))

    @classmethod
    def of(cls, tracks: Indices, stamps_s: Floats | float, points: Points) -> "Sightings":
        return cls.empty().merged(tracks, stamps_s, points)

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: Mask | Indices) -> "Sightings":
        return Sightings(self.keys[rows], self.points[rows])

    @property
    def tracks(self) -> Indices:
        return self.keys.real.astype(np.int64)

    @property
    def stamps_s(self) -> Floats:
        return self.keys.imag

    def merged(self, tracks: Indices, stamps_s: Floats | float, points: Points) -> "Sightings":
        keys: Points = np.concatenate([self.keys, tracks + 1j * stamps_s], dtype=np.complex128)
        # The stable sort merges runs that are already in order in linear time.
        order = keys.argsort(kind="stable")
        return Sightings(keys[order], np.concatenate([self.points, points])[order])

    def last_rows(self) -> Indices:
        """The row of each track's newest sighting."""
        ends = np.ones(len(self), bool)
        ends[:-1] = self.keys.real[1:] != self.keys.real[:-1]
        return ends.nonzero()[0]

    def rows_from(self, tracks: Indices | Floats, stamps_s: Floats | float) -> Indices:
        """The first row at or after each (track, stamp), which may belong to the next track."""
        return self.keys.searchsorted(tracks + 1j * stamps_s)

    def seconds_to(
        self, rows: Indices, tracks: Indices | Floats, stamps_s: Floats | float
    ) -> Floats:
        """The time between each stamp and its row; infinite if that is not a row of the track."""
        keys = self.keys.take(rows, mode="clip")
        own = (keys.real == tracks) & (rows >= 0) & (rows < len(self))
        return np.where(own, np.abs(keys.imag - stamps_s), np.inf)

    def resample(self, tracks: Indices | Floats, stamps_s: Floats, max_gap_s: float) -> Samples:
        """Positions of (N,) tracks at (N, steps) times. Nothing is extrapolated."""
        tracks = tracks[:, None]
        around = self.rows_from(tracks, stamps_s) - BEFORE_AND_AFTER
        lag_s, lead_s = self.seconds_to(around, tracks, stamps_s)
        gap_s = lead_s + lag_s
        bridged = gap_s <= max_gap_s + STAMP_TOLERANCE_S
        share = np.divide(lag_s, gap_s, out=(lead_s < lag_s).astype(np.float64), where=bridged)
        start, end = self.points.take(around, mode="clip")
        nearest_s = np.minimum(lead_s, lag_s)
        # This form is exact at both ends, so another track's row cannot leak in by rounding.
        points = start * (1 - share) + end * share
        return Samples(points, bridged | (nearest_s <= STAMP_TOLERANCE_S), nearest_s)
