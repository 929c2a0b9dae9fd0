"""Ids for detections that come without any, by where each person was expected."""

import numpy as np

from edge_pred.core.types import Floats, Indices, Points
from edge_pred.tracking.history import MAX_LATE_S

REMEMBER_S = 1.0
MAX_TRACKS = 3000
# The gate is the detector's noise, plus the way that a person's speed may have gone wrong.
GATE_M, UNKNOWN_SPEED_M_S, KNOWN_SPEED_M_S = 0.5, 2.5, 1.0
VELOCITY_OVER_S = 0.4
# A person who was just seen has the better claim to a detection than one who was missed.
MISSED_COST_M_S = 0.5


class Association:
    def __init__(self) -> None:
        self._next_number = 1
        self.forget()

    def forget(self) -> None:
        self._numbers: Indices = np.empty(0, np.int64)
        self._points: Points = np.empty(0, np.complex128)
        self._velocities_m_s: Points = np.empty(0, np.complex128)
        self._first_s: Floats = np.empty(0)
        self._last_s: Floats = np.empty(0)

    def ids(self, stamp_s: float, points: Points) -> list[str]:
        """For points in the fixed frame."""
        elapsed_s = stamp_s - self._last_s
        self._keep(np.flatnonzero((elapsed_s >= -MAX_LATE_S) & (elapsed_s <= REMEMBER_S)))
        tracks = self._matches(stamp_s, points)
        rows = np.flatnonzero(tracks >= 0)
        rows = rows[self._last_s[tracks[rows]] < stamp_s]
        self._update(tracks[rows], stamp_s, points[rows])

        new = np.flatnonzero(tracks < 0)
        tracks[new] = len(self._numbers) + np.arange(len(new))
        self._numbers = np.append(self._numbers, self._next_number + np.arange(len(new)))
        self._next_number += len(new)
        self._points = np.append(self._points, points[new])
        self._velocities_m_s = np.append(self._velocities_m_s, np.zeros(len(new)))
        self._first_s = np.append(self._first_s, np.full(len(new), stamp_s))
        self._last_s = np.append(self._last_s, np.full(len(new), stamp_s))
        ids = [f"auto-{number}" for number in self._numbers[tracks].tolist()]
        if len(self._numbers) > MAX_TRACKS:
            self._keep(self._last_s.argsort(kind="stable")[-MAX_TRACKS:])
        return ids

    def _keep(self, rows: Indices) -> None:
        self._numbers, self._points = self._numbers[rows], self._points[rows]
        self._first_s, self._last_s = self._first_s[rows], self._last_s[rows]
        self._velocities_m_s = self._velocities_m_s[rows]

    def _matches(self, stamp_s: float, points: Points) -> Indices:
        """Each point's track or -1, nearest pairs first."""
        elapsed_s = stamp_s - self._last_s
        apart_m = np.abs(points[:, None] - (self._points + self._velocities_m_s * elapsed_s))
        doubt_m_s = np.where(self._last_s > self._first_s, KNOWN_SPEED_M_S, UNKNOWN_SPEED_M_S)
        rows, columns = np.nonzero(apart_m <= GATE_M + doubt_m_s * np.abs(elapsed_s))
        order = (apart_m[rows, columns] + MISSED_COST_M_S * np.abs(elapsed_s[columns])).argsort()
        tracks, taken = [-1] * len(points), set()
        for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
            if tracks[row] < 0 and column not in taken:
                tracks[row] = column
                taken.add(column)
        return np.array(tracks, np.int64)

    def _update(self, tracks: Indices, stamp_s: float, points: Points) -> None:
        step_s = stamp_s - self._last_s[tracks]
        surprise_m = points - self._points[tracks] - self._velocities_m_s[tracks] * step_s
        # The mean velocity over the track's life, and later over its last part.
        span_s = np.clip(stamp_s - self._first_s[tracks], VELOCITY_OVER_S / 4, VELOCITY_OVER_S)
        self._velocities_m_s[tracks] += surprise_m / np.maximum(span_s, step_s)
        self._points[tracks], self._last_s[tracks] = points, stamp_s
