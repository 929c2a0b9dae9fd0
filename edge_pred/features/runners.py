"""Runners and cyclists keep their speed, but the networks learn from walkers, who slow down."""

import numpy as np

from edge_pred.core.transforms import as_points, as_xy
from edge_pred.core.types import Floats, Floats32

# The share of the way that paths are moved, by speed. It fades between these distances from a line.
SPEEDS_M_S, SHARES, RESIDUALS_M = (1.7, 1.9, 5.0), (0, 0.7, 1), (0.06, 0.1)
# Above this speed those distances grow with it, since the same noise bends the course less.
RUN_M_S = 4.0
FITTED_SAMPLES = 7


def straighten(paths_own: Floats32, tracks: Floats32, period_s: float) -> None:
    """Move the paths of fast people on a straight course, towards keeping it."""
    if tracks.shape[2] < 3:
        return
    # A person's own frame has the last step along +x, so this clears most crowds at once.
    fast = (tracks[:, 0, -3, 0] < -2 * period_s * SPEEDS_M_S[0]).nonzero()[0]
    if not len(fast):
        return
    own = tracks[fast, 0].astype(np.float64)
    points, seen = as_points(own[..., :2]), own[..., 2]
    times_s = period_s * np.arange(1 - seen.shape[1], 1)
    recent = seen * (times_s > (0.5 - FITTED_SAMPLES) * period_s)
    velocities_m_s, _ = _line(times_s, points, recent)
    speeds_m_s = np.abs(velocities_m_s)
    residuals_m = _line(times_s, points, seen)[1] / np.maximum(speeds_m_s / RUN_M_S, 1)
    weights = np.interp(speeds_m_s, SPEEDS_M_S, SHARES)
    weights *= np.interp(residuals_m, RESIDUALS_M, (1, 0))
    course = as_xy(velocities_m_s[:, None] * period_s * np.arange(1, paths_own.shape[2] + 1))
    paths_own[fast] += (weights[:, None, None] * (course - paths_own[fast, 0]))[:, None]


def _line(times_s: Floats, points: np.ndarray, weights: Floats) -> tuple[np.ndarray, Floats]:
    """The least-squares velocity of each row, and its root mean square residual."""
    shares = weights / weights.sum(axis=1, keepdims=True)
    centred_s = times_s - shares @ times_s[:, None]
    centred = points - (shares * points).sum(axis=1, keepdims=True)
    velocities = (shares * centred_s * centred).sum(axis=1) / (shares * centred_s**2).sum(axis=1)
    residuals = np.abs(centred - velocities[:, None] * centred_s)
    return velocities, np.sqrt((shares * residuals**2).sum(axis=1))
