"""Cutting recordings into the windows that are scored."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from edge_pred.core.settings import STAMP_TOLERANCE_S, Sampling
from edge_pred.core.types import Floats, Indices, Mask, Points
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.data.sightings import Sightings
from edge_pred.tracking.cadence import MAX_PERIOD_S, SLOW_FROM_S

# Resampling takes about 3 kB a window, so a long recording is judged in parts.
WINDOWS_AT_ONCE = 2048


class Due(NamedTuple):
    """The windows of one stamp."""

    tracks: Indices
    stamps_s: Floats
    now_world: Points
    future_world: Points  # (windows, steps)


@dataclass(frozen=True)
class Windows:
    """People at the times when the protocol scores them, sorted by time."""

    tracks: Indices  # (windows,), into the recording's ids
    stamps_s: Floats
    now_world: Points
    _rows: Indices  # of the recording's sightings
    _future_of: Callable[[Indices], Points]

    def futures(self) -> Points:
        """(windows, steps), all at once."""
        return self._future_of(self._rows)

    def by_stamp(self) -> Iterator[Due]:
        """The futures are made for a block of stamps at a time, to spare memory."""
        starts = np.unique(self.stamps_s, return_index=True)[1].tolist()
        first, futures = 0, self._future_of(self._rows[:0])
        for start, end in pairwise([*starts, len(self.tracks)]):
            if end > first + len(futures):
                rows = self._rows[start : max(end, start + WINDOWS_AT_ONCE)]
                first, futures = start, self._future_of(rows)
            due, future_world = slice(start, end), futures[start - first : end - first]
            yield Due(self.tracks[due], self.stamps_s[due], self.now_world[due], future_world)


def max_gap_s(recording: Recording, sampling: Sampling) -> float:
    """The longest gap in a true track that is interpolated. A slow tracker needs more."""
    is_slow = recording.interval_s > SLOW_FROM_S
    slow_s = 1.5 * min(recording.interval_s, MAX_PERIOD_S) if is_slow else 0
    return max(sampling.max_gap_s, slow_s)


def protocol_windows(
    recording: Recording, sampling: Sampling, whole_history: bool = False
) -> Windows:
    """One window a sample period for each person seen then, once before, and all the way on.

    "Seen" means within half of the recording's frame interval. At 15 Hz that picks every third
    frame exactly; with uneven stamps it picks the nearest one.
    """
    truth = _Truth(recording, sampling)
    before_s, after_s = sampling.history_offsets_s, sampling.future_offsets_s

    def scored(rows: Indices) -> Indices:
        rows = rows[~np.isnan(truth.future(rows, after_s)).any(axis=1)]
        samples = truth.seen_before(rows, before_s).sum(axis=1)
        return rows[samples >= (sampling.history_steps if whole_history else 2)]

    parts = np.array_split(truth.rows, len(truth.rows) // WINDOWS_AT_ONCE + 1)
    return truth.windows(np.concatenate([scored(part) for part in parts]), after_s)


def every_window(recording: Recording, sampling: Sampling, times_s: Floats) -> Windows:
    """One a sample period for each person seen then. The future is NaN where they were unseen."""
    truth = _Truth(recording, sampling)
    return truth.windows(truth.rows, times_s)


class _Truth:
    """Where the people of some rows of `sightings` were seen, before and after."""

    def __init__(self, recording: Recording, sampling: Sampling) -> None:
        table = self._table = recording.sightings
        self._unbroken = Sightings(recording.pieces, table.stamps_s, table.points)
        self._gap_s = max_gap_s(recording, sampling)
        frame_s = self._gap_s if self._gap_s > sampling.max_gap_s else recording.interval_s
        self._within_s = frame_s / 2 + STAMP_TOLERANCE_S
        self.rows = _nearest_to_grid(
            table.tracks, table.stamps_s, sampling.period_s, self._within_s
        )

    def future(self, rows: Indices, offsets_s: Floats) -> Points:
        """NaN where unseen, and after an impossible jump."""
        points, seen = self._sampled(self._unbroken, rows, offsets_s)
        return np.where(seen, points, np.nan)

    def seen_before(self, rows: Indices, offsets_s: Floats) -> Mask:
        return self._sampled(self._table, rows, offsets_s)[1]

    def windows(self, rows: Indices, offsets_s: Floats) -> Windows:
        rows = rows[self._table.stamps_s[rows].argsort(kind="stable")]
        now, future_of = self._table[rows], partial(self.future, offsets_s=offsets_s)
        return Windows(now.tracks, now.stamps_s, now.points, rows, future_of)

    def _sampled(self, source: Sightings, rows: Indices, offsets_s: Floats) -> tuple[Points, Mask]:
        stamps_s = source.stamps_s[rows, None] + offsets_s
        samples = source.resample(source.tracks[rows], stamps_s, self._gap_s)
        return samples.points, samples.valid & (samples.nearest_sighting_s <= self._within_s)


def _nearest_to_grid(
    tracks: Indices, stamps_s: Floats, period_s: float, within_s: float
) -> Indices:
    """Each track's row that is nearest to each multiple of the period."""
    slots = np.round(stamps_s / period_s)
    off_grid_s = np.abs(stamps_s - slots * period_s)
    rows = np.flatnonzero(off_grid_s <= within_s)
    rows = rows[np.lexsort((off_grid_s[rows], slots[rows], tracks[rows]))]
    first = (np.diff(tracks[rows], prepend=-1) != 0) | (np.diff(slots[rows], prepend=0) != 0)
    return rows[first]
