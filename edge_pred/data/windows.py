"""Cutting recordings into the windows that are scored."""

from typing import NamedTuple

import numpy as np

from edge_pred.core.settings import STAMP_TOLERANCE_S, Sampling
from edge_pred.core.types import Floats, Indices, Mask, Points
from edge_pred.data.recording import Recording
from edge_pred.tracking.sightings import Sightings


class Windows(NamedTuple):
    """People at the times when the protocol scores them, sorted by time."""

    tracks: Indices  # (windows,), into the recording's ids
    stamps_s: Floats  # (windows,)
    now_world: Points  # (windows,)
    future_world: Points  # (windows, steps)

    def rows(self, rows: slice) -> "Windows":
        return Windows(*(column[rows] for column in self))  # type: ignore[arg-type]


def protocol_windows(
    recording: Recording, sampling: Sampling, whole_history: bool = False
) -> Windows:
    """One window a sample period for each person seen then, once before, and all the way on.

    "Seen" means within half of the recording's frame interval. At 15 Hz that picks every third
    frame exactly; with uneven stamps it picks the nearest one.
    """
    table = recording.sightings
    within_s = recording.interval_s / 2 + STAMP_TOLERANCE_S
    slots = np.round(table.stamps_s / sampling.period_s)
    off_grid_s = np.abs(table.stamps_s - slots * sampling.period_s)
    nearest_first = np.argsort(off_grid_s, kind="stable")
    _, first = np.unique((slots + 1j * table.tracks)[nearest_first], return_index=True)
    rows = nearest_first[first]
    rows = rows[off_grid_s[rows] <= within_s]
    rows = rows[np.argsort(table.stamps_s[rows], kind="stable")]
    now = table[rows]

    def at(offsets_s: Floats, source: Sightings) -> tuple[Points, Mask]:
        stamps_s = now.stamps_s[:, None] + offsets_s
        samples = source.resample(source.tracks[rows], stamps_s, sampling.max_gap_s)
        return samples.points, samples.valid & (samples.nearest_sighting_s <= within_s)

    _, seen_before = at(sampling.history_offsets_s, table)
    unbroken = Sightings.of(recording.pieces, table.stamps_s, table.points)
    future, seen_after = at(sampling.future_offsets_s, unbroken)
    needed = sampling.history_steps if whole_history else 2
    scored = (seen_before.sum(axis=1) >= needed) & seen_after.all(axis=1)
    return Windows(now.tracks[scored], now.stamps_s[scored], now.points[scored], future[scored])
