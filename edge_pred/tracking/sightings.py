"""Many tracks in one sorted table, and resampling them by time."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from edge_pred.core.settings import STAMP_TOLERANCE_S
from edge_pred.core.types import Floats, Indices, Mask, Points

# More than there can be distinct stamps in one table.
TRACK_STRIDE = 2**26
STAMP_BITS = TRACK_STRIDE - 1
# Stamps whose rows are gone stay in the timeline, up to this many.
SPARE_STAMPS = 500
BEFORE_AND_AFTER = np.array([1, 0])[:, None, None]


class Resampled(NamedTuple):
    points: Points  # meaningless where not valid
    valid: Mask
    nearest_sighting_s: Floats


@dataclass(frozen=True)
class Sightings:
    """Rows of (track, stamp, position), sorted by track and then by stamp.

    A row's key is `track * TRACK_STRIDE` plus its stamp's index in `timeline_s`. So one binary
    search serves every track, at the stamps' full precision.
    """

    keys: Indices
    points: Points
    timeline_s: Floats  # distinct and rising, from -inf to inf

    @classmethod
    def empty(cls) -> "Sightings":
        return cls.of(np.empty(0, np.int64), np.empty(0), np.empty(0, np.complex128))

    @classmethod
    def of(cls, tracks: Indices, stamps_s: Floats, points: Points) -> "Sightings":
        timeline_s = np.union1d(stamps_s, [-np.inf, np.inf])
        keys = np.asarray(tracks, np.int64) * TRACK_STRIDE + timeline_s.searchsorted(stamps_s)
        order = keys.argsort(kind="stable")
        return cls(keys[order], np.asarray(points, np.complex128)[order], timeline_s)

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: Mask | Indices) -> "Sightings":
        return Sightings(self.keys[rows], self.points[rows], self.timeline_s)

    @cached_property
    def tracks(self) -> Indices:
        return self.keys // TRACK_STRIDE

    @cached_property
    def stamps_s(self) -> Floats:
        return self.timeline_s[self.keys & STAMP_BITS]

    def merged(self, tracks: Indices, stamp_s: float, points: Points) -> "Sightings":
        if len(self.timeline_s) > len(self) + SPARE_STAMPS:
            return self.of(self.tracks, self.stamps_s, self.points).merged(tracks, stamp_s, points)
        keys, timeline_s = self.keys, self.timeline_s
        at = int(timeline_s.searchsorted(stamp_s))
        if timeline_s[at] != stamp_s:
            if at < len(timeline_s) - 1:
                keys = keys + (keys & STAMP_BITS >= at)
            timeline_s = np.concatenate([timeline_s[:at], [stamp_s], timeline_s[at:]])
        keys = np.concatenate([keys, tracks * TRACK_STRIDE + at])
        # The stable sort merges runs that are already in order in linear time.
        order = keys.argsort(kind="stable")
        points = np.concatenate([self.points, points])
        return Sightings(keys.take(order), points.take(order), timeline_s)

    def since(self, stamp_s: float, oldest_s: float) -> "Sightings":
        """Each track also keeps the row before, to interpolate from, unless it ended long ago."""
        kept = self.stamps_s >= stamp_s
        kept[:-1] |= kept[1:] & (self.tracks[1:] == self.tracks[:-1])
        last = self.last_rows()
        kept[last] = self.stamps_s[last] >= oldest_s
        keys = self.keys[kept]
        passed = int((keys & STAMP_BITS).min(initial=len(self.timeline_s) - 1)) - 1
        timeline_s = np.concatenate([[-np.inf], self.timeline_s[passed + 1 :]])
        return Sightings(keys - passed, self.points[kept], timeline_s)

    def last_rows(self) -> Indices:
        """The row of each track's newest sighting."""
        ends = np.ones(len(self), bool)
        np.not_equal(self.tracks[1:], self.tracks[:-1], out=ends[:-1])
        return ends.nonzero()[0]

    def rows_from(self, tracks: Indices, stamps_s: Floats | float) -> Indices:
        """The first row at or after each (track, stamp), which may belong to the next track."""
        return self.keys.searchsorted(
            tracks * TRACK_STRIDE + self.timeline_s.searchsorted(stamps_s)
        )

    def last_seen(self, tracks: Indices) -> tuple[Indices, Floats]:
        """The row and stamp of each track's newest sighting. The stamp is -inf if it has none."""
        rows = self.keys.searchsorted(tracks * TRACK_STRIDE + STAMP_BITS) - 1
        seen_s = self.stamps_at(rows, tracks) if len(self) else np.empty(len(rows))
        seen_s[rows < 0] = -np.inf
        return rows, seen_s

    def stamps_at(self, rows: Indices, tracks: Indices) -> Floats:
        """-inf or inf where the row belongs to an earlier or a later track. Rows are clipped."""
        own = self.keys.take(rows, mode="clip") - tracks * TRACK_STRIDE
        return self.timeline_s.take(own, mode="clip")

    def seconds_to(self, rows: Indices, tracks: Indices, stamps_s: Floats | float) -> Floats:
        """The time between each stamp and its row; infinite if that is not a row of the track."""
        apart_s = np.abs(self.stamps_at(rows, tracks) - stamps_s)
        return np.where((rows >= 0) & (rows < len(self)), apart_s, np.inf)

    def resample(self, tracks: Indices, stamps_s: Floats, max_gap_s: float) -> Resampled:
        """Positions of (N,) tracks at (N, steps) times. Nothing is extrapolated."""
        tracks = tracks[:, None]
        around = self.rows_from(tracks, stamps_s) - BEFORE_AND_AFTER
        around_s = self.stamps_at(around, tracks)
        apart_s, ends = np.abs(around_s - stamps_s), self.points.take(around, mode="clip")
        lag_s, lead_s = apart_s[0], apart_s[1]
        gap_s = lead_s + lag_s
        # Beyond the table's ends, both rows are clipped to one.
        bridged = (gap_s <= max_gap_s + STAMP_TOLERANCE_S) & (around_s[0] < around_s[1])
        share = np.divide(lag_s, gap_s, out=(lead_s < lag_s).astype(np.float64), where=bridged)
        nearest_s = np.minimum(lead_s, lag_s)
        # This form is exact at both ends, so another track's row cannot leak in by rounding.
        points = ends[0] * (1 - share) + ends[1] * share
        return Resampled(points, bridged | (nearest_s <= STAMP_TOLERANCE_S), nearest_s)
