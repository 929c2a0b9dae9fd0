"""The last few metres of each track, however long they took: people pause at doors."""

import math

import numpy as np

from edge_pred.core.settings import EPSILON, STAMP_TOLERANCE_S
from edge_pred.core.types import Indices, Points
from edge_pred.tracking.continuity import Continuity
from edge_pred.tracking.history import History

# Rounds follow the tracker by the lag, so that outliers are judged and missed frames bridged.
ROUND_S, LAG_S = 0.4, 0.2 - STAMP_TOLERANCE_S
BRIDGED_S, BRIDGED_PERIODS = 0.9, 1.25
SAMPLES, SPACING_M = 8, 0.2 + EPSILON
MAX_STEP_M, HIDDEN_STEP_M = 6.0 * ROUND_S + EPSILON, 1.2 + EPSILON


class Trails:
    """It works in rounds of the tracker's time, so forecasts and their timing change nothing."""

    def __init__(self) -> None:
        self._continuity: Continuity | None = None
        self.interrupt()

    def interrupt(self) -> None:
        self._due_s = math.nan
        self._tracks: Indices = np.zeros(0, np.int64)
        self._trails = np.zeros((0, SAMPLES), np.complex128)
        self._was_hidden = np.zeros(0, bool)

    def observed(self, history: History) -> list[Points]:
        """After each observation. For each round, the (tracks, SAMPLES) trails that have grown."""
        continuity, newest_s = history.continuity, history.continuity.newest_stamp_s
        is_broken = continuity is not self._continuity or newest_s - self._due_s > history.kept_s
        self._continuity = continuity
        if (is_faulty := bool(history.health.reason(newest_s))) or is_broken:
            self.interrupt()
        if math.isnan(self._due_s) and not is_faulty:
            self._due_s = newest_s
        grown = []
        while self._due_s <= newest_s - LAG_S:
            if len(history.sightings):
                grown.append(self._round(history, self._due_s))
            self._due_s += ROUND_S
        return grown

    def _round(self, history: History, stamp_s: float) -> Points:
        table = history.sightings
        tracks = table.tracks[table.last_rows()]
        gap_s = max(BRIDGED_S, BRIDGED_PERIODS * history.health.cadence.period_s)
        points, valid, _ = table.resample(tracks, np.full((len(tracks), 1), stamp_s), gap_s)
        points, valid = points[:, 0], valid[:, 0]
        trails = np.full((len(tracks), SAMPLES), np.nan, np.complex128)
        rows = tracks.searchsorted(self._tracks).clip(max=len(tracks) - 1)
        stays = tracks[rows] == self._tracks
        was_hidden = np.zeros(len(tracks), bool)
        trails[rows[stays]], was_hidden[rows[stays]] = self._trails[stays], self._was_hidden[stays]

        onward_m = np.abs(points - trails[:, -1])
        grows = valid & ~(onward_m < SPACING_M)
        # What a hidden person did is unknown, and a line across the gap could cut a corner.
        trails[grows & ((onward_m > MAX_STEP_M) | was_hidden & (onward_m > HIDDEN_STEP_M))] = np.nan
        trails[grows] = np.column_stack([trails[grows, 1:], points[grows]])
        self._was_hidden = ~valid
        self._tracks, self._trails = tracks, trails
        return trails[grows]
