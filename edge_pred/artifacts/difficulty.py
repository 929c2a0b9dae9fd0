"""How hard each person is to forecast, from their motion, their history and the paths' spread."""

from typing import NamedTuple

import numpy as np

from edge_pred.core.settings import EPSILON
from edge_pred.core.types import Floats, Floats32, Indices

# Each has radii of its own: one table for all would be far too small for people seen once.
GROUPS = ("one sample", "standing", "walking")
# 25 cm over four steps of 0.2 s. Stored radii were fitted to the groups that this gives.
WALKING_FROM_M_S, SPEED_OVER_STEPS = 0.25 / 0.8 + EPSILON, 4
# What each sign of uncertainty adds to the paths' spread. Stored radii are only valid with these.
FLOOR_M, SPEED_S, JITTER_WEIGHT, ONE_SAMPLE_M = 0.1, 0.3, 2.0, 1.0


class Difficulty(NamedTuple):
    groups: Indices  # (people,), into GROUPS
    scales: Floats  # (people,), about 1 for a walker

    @classmethod
    def of(
        cls, tracks: Floats32, paths: Floats32, probabilities: Floats32, period_s: float
    ) -> "Difficulty":
        """From a network's tracks and outputs."""
        own = tracks[:, 0].astype(np.float64)
        points, seen = own[..., 0] + 1j * own[..., 1], own[..., 2] > 0
        samples, steps_back = seen.sum(axis=1), np.arange(seen.shape[1] - 1, 0, -1)
        # The oldest sample within the span gives the speed, or else the newest beyond it.
        preference = np.where(steps_back <= SPEED_OVER_STEPS, steps_back, -steps_back)
        sample = np.where(seen[:, :-1], preference, -np.inf).argmax(axis=1)
        speed_m_s = np.abs(points[np.arange(len(own)), sample]) / (steps_back[sample] * period_s)

        whole = seen[:, 2:] & seen[:, 1:-1] & seen[:, :-2]
        bends_m = np.abs(points[:, 2:] - 2 * points[:, 1:-1] + points[:, :-2]) * whole
        jitter_m = bends_m.sum(axis=1) / np.maximum(whole.sum(axis=1), 1)
        ends = paths[:, :, -1] - paths[:, :1, -1]
        spread_m = (np.hypot(ends[..., 0], ends[..., 1]) * probabilities).sum(axis=1)

        total_m = spread_m + SPEED_S * speed_m_s + JITTER_WEIGHT * jitter_m + ONE_SAMPLE_M / samples
        groups = np.where(samples > 1, 1 + (speed_m_s > WALKING_FROM_M_S), 0)
        # Without the root, a few discs are huge and cover little more.
        return cls(groups, np.sqrt(FLOOR_M + total_m))
