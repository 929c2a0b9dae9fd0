"""Whose recent motion was a surprise, and who has kept a steady pace."""

from typing import NamedTuple

import numpy as np

from edge_pred.artifacts.difficulty import GROUPS, SPEED_OVER_STEPS, Difficulty
from edge_pred.artifacts.radii import Radii
from edge_pred.core.settings import EPSILON
from edge_pred.core.types import Floats, Floats32, Indices, Mask, Points

# The groups, with the steady walkers apart. The other walkers are new, slow or surprising.
KINDS = (*GROUPS, "steady")
ONE_SAMPLE, STANDING, WALKING, STEADY = range(len(KINDS))
GROUP_OF_KIND = np.array([ONE_SAMPLE, STANDING, WALKING, WALKING])
# A seated person's noise can pass for walking, but not for this speed over this many steps.
STEADY_FROM_M_S, STEADY_STEPS = 0.5 + EPSILON, 4
# A change of velocity up to the gait's, and this many times the noise's, is no surprise.
GAIT_M_S, NOISE_WEIGHT = 0.1 + EPSILON, 3.0
# What a surprise adds to the scale's square. It makes up for the speed and the spread that
# someone loses by slowing down, so it need not exceed what their top speed, or 1 m/s, would give.
SURPRISE_S, TOP_SPEED_S = 1.5, 0.8
# With this much surprise or this top speed, someone counts as a walker, however slow they are now.
STIRRED_FROM_M_S, HAS_WALKED_FROM_M_S = 0.3, 0.35 + EPSILON
SUDDEN_STEPS = 2


class Outlook(NamedTuple):
    """`Difficulty`, raised for people who have just turned, stopped, started or stepped aside."""

    kinds: Indices  # (people,), into KINDS
    scales: Floats  # (people,)

    @classmethod
    def of(
        cls, tracks: Floats32, paths: Floats32, probabilities: Floats32, period_s: float
    ) -> "Outlook":
        kinds, scales = Difficulty.of(tracks, paths, probabilities, period_s)
        kinds[(kinds == WALKING) & _keeps_pace(tracks, period_s)] = STEADY
        # Time comes first, where NumPy reduces fastest. Unseen samples are NaN, and so drop out.
        x, y, seen = tracks[:, 0].T.astype(np.float64, order="C")
        points = np.where(seen > 0, x + 1j * y, np.nan)
        noise_m = _noise_m(points)
        # A short span shows a sudden change, and a long one shows a slow change through the noise.
        sudden_m_s, _ = _surprise_and_top_m_s(points, noise_m, SUDDEN_STEPS, period_s)
        slow_m_s, top_m_s = _surprise_and_top_m_s(points, noise_m, SPEED_OVER_STEPS, period_s)
        surprise_m_s = np.maximum(sudden_m_s, slow_m_s)
        has_walked = (kinds == STANDING) & (top_m_s > HAS_WALKED_FROM_M_S)
        kinds[has_walked | (surprise_m_s > STIRRED_FROM_M_S)] = WALKING
        most_m = TOP_SPEED_S * np.maximum(top_m_s, 1)
        return cls(kinds, np.sqrt(scales**2 + np.minimum(SURPRISE_S * surprise_m_s, most_m)))


def by_kind(stored: Radii) -> Radii:
    return Radii(stored.levels, stored.unit_radii_m[GROUP_OF_KIND])


def _keeps_pace(tracks: Floats32, period_s: float) -> Mask:
    """Whether each person has come a walker's way since their oldest sample."""
    oldest = tracks[:, 0, :, 2].argmax(axis=1)
    first, steps = tracks[np.arange(len(tracks)), 0, oldest], tracks.shape[2] - 1 - oldest
    far = np.hypot(first[:, 0], first[:, 1]) > STEADY_FROM_M_S * period_s * steps
    return np.asarray(far & (steps >= STEADY_STEPS))


def _noise_m(points: Points) -> Floats:
    """A low quantile of the second differences: a turn bends a few steps, and noise bends all."""
    steps_m = points[1:] - points[:-1]
    bends_m = np.sort(np.abs(steps_m[1:] - steps_m[:-1]), axis=0)
    if not len(bends_m):
        return np.zeros(points.shape[1])
    return np.fmax(bends_m[(bends_m >= 0).sum(axis=0) // 3, np.arange(points.shape[1])], 0)


def _surprise_and_top_m_s(
    points: Points, noise_m: Floats, steps: int, period_s: float
) -> tuple[Floats, Floats]:
    """Of velocities over this many steps: the largest change to the latest, and the top speed."""
    moves_m, span_s = points[steps:] - points[:-steps], steps * period_s
    change_m = np.fmax.reduce(np.abs(moves_m - moves_m[-1:]), initial=0) - NOISE_WEIGHT * noise_m
    top_m = np.fmax.reduce(np.abs(moves_m), initial=0) - noise_m
    return np.maximum(change_m / span_s - GAIT_M_S, 0), top_m / span_s
