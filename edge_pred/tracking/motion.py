"""A constant-velocity Kalman filter for each track, which also learns that track's noise."""

from typing import Any, NamedTuple

import numpy as np

from edge_pred.core.types import Floats, Indices, Mask, Points
from edge_pred.tracking.matching import States

ACCELERATION_M2_S3 = 0.3  # the white noise's spectral density
GATE_SIGMAS, LEAST_GATE_M = 4.0, 0.2
UNSEEN_M2 = 1e6
# Its gate is 15 m/s.
START_SPEED_M_S = 3.75
START_NOISE_M, LEAST_NOISE_M, MOST_NOISE_M = 0.03, 0.02, 0.5
# Each sample moves the noise's variance by this share, and counts as at most this many variances.
NOISE_RATE, NOISE_CLIP = 0.1, 8.0
# The networks know this much noise at this period, and get samples as they are up to there. Less
# is passed of a quicker tracker, most of whose samples they skip, and more of a slower one.
PASSED_NOISE_M, PASSED_PERIOD_S = 0.05, 0.07


class Filters(NamedTuple):
    """One row a track. pp, pv and vv are the covariance of position and velocity on an axis."""

    stamps_s: Floats
    points: Points
    velocities_m_s: Points
    pp: Floats
    pv: Floats
    vv: Floats
    noise_m2: Floats


class Prior(NamedTuple):
    """What the filters expected of some samples."""

    filters: Indices
    gaps_s: Floats  # since each track's last sample; negative for a late one
    points: Points
    velocities_m_s: Points
    pp: Floats
    pv: Floats
    vv: Floats
    noise_m2: Floats
    gates_m: Floats

    @property
    def are_all_new(self) -> bool:
        return len(self.pp) > 0 and bool(self.pp.min() >= UNSEEN_M2)

    def rows(self, rows: Mask | Indices) -> "Prior":
        return Prior._make([values[rows] for values in self])


class Motion:
    """Filters in the order of their tracks' numbers. The last stands in for unknown tracks."""

    def __init__(self) -> None:
        self._tracks = np.array([np.iinfo(np.int64).max])
        start = (0.0, 0j, 0j, 0.0, 0.0, START_SPEED_M_S**2, START_NOISE_M**2)
        self._filters = Filters._make([np.array([value]) for value in start])

    def add(self, tracks: Indices, stamp_s: float, points: Points) -> None:
        """Tracks numbered above all others, so uncertain that they take any first sample."""
        self._keep(np.minimum(np.arange(len(self._tracks) + len(tracks)), len(self._tracks) - 1))
        new, filters = slice(-len(tracks) - 1, -1), self._filters
        self._tracks[new], filters.points[new] = tracks, points
        filters.stamps_s[new], filters.pp[new] = stamp_s - 1, UNSEEN_M2

    def keep(self, tracks: Indices) -> None:
        """Forget the others. Newcomers will start with the usual noise of these."""
        if len(tracks) + 1 < len(self._tracks):
            self._keep(np.append(self._tracks.searchsorted(tracks), -1))
        noise_m2 = self._filters.noise_m2
        noise_m2[-1] = 0
        noise_m2[-1] = max(np.sort(noise_m2)[len(noise_m2) // 2], START_NOISE_M**2)

    def predict(self, tracks: Indices, stamp_s: float) -> Prior:
        rows = self._tracks.searchsorted(tracks)
        columns: list[Any] = [one[rows] for one in self._filters]
        seen_s, points, velocities, pp, pv, vv, noise_m2 = columns
        gaps_s = stamp_s - seen_s
        dt = np.abs(gaps_s)
        spread = ACCELERATION_M2_S3 * dt
        pp += dt * (pv + pv + dt * (vv + spread / 3))
        pv += dt * (vv + spread / 2)
        points += velocities * gaps_s
        gates_m = np.maximum(GATE_SIGMAS * np.sqrt(pp + noise_m2), LEAST_GATE_M)
        return Prior(rows, gaps_s, points, velocities, pp, pv, vv + spread, noise_m2, gates_m)

    def update(self, prior: Prior, stamp_s: float, points: Points) -> Points:
        """Returns the points, less the noise beyond what the networks know."""
        rows, gaps_s, expected, velocities, pp, pv, vv, noise_m2, _ = prior
        innovations, total = points - expected, pp + noise_m2
        left, gain, off_m = noise_m2 / total, pv / total, np.abs(innovations)
        residuals = left * innovations
        learned_m2 = _learned_noise_m2(noise_m2, off_m * off_m / total)
        state = (stamp_s, points - residuals, velocities + gain * innovations)
        self._set(rows, *state, pp * left, pv * left, vv - gain * pv, learned_m2)
        passed_m2 = np.maximum(PASSED_NOISE_M**2 / PASSED_PERIOD_S * gaps_s, START_NOISE_M**2)
        if all((noise_m2 <= passed_m2).tolist()):
            return points
        return points - residuals * np.maximum(1 - np.sqrt(passed_m2 / noise_m2), 0)

    def doubt(self, prior: Prior) -> None:
        """Samples beyond the gate may be a sign of more noise than was thought."""
        self._filters.noise_m2[prior.filters] = _learned_noise_m2(prior.noise_m2, GATE_SIGMAS**2)

    def seed(self, tracks: Indices, stamps_s: Floats, points: Points) -> None:
        """Start again from each track's (2, tracks) earlier and later sample, which may be one."""
        rows = self._tracks.searchsorted(tracks)
        noise_m2, dt = self._filters.noise_m2[rows], stamps_s[1] - stamps_s[0]
        pv = dt * START_SPEED_M_S**2
        gain = pv / (dt * pv + 2 * noise_m2)
        vv = START_SPEED_M_S**2 - gain * pv + ACCELERATION_M2_S3 * dt / 3
        state = (stamps_s[1], points[1], gain * (points[1] - points[0]))
        self._set(rows, *state, noise_m2, gain * noise_m2, vv, noise_m2)

    def states(self, since_s: float) -> tuple[Indices, States, Floats, Floats]:
        """The tracks updated since then, their states, their noise and their speeds' deviations."""
        rows = (self._filters.stamps_s[:-1] >= since_s).nonzero()[0]
        states = States._make([one[rows] for one in self._filters[:3]])
        noise_m2, vv = self._filters.noise_m2[rows], self._filters.vv[rows]
        return self._tracks[rows], states, np.sqrt(noise_m2), np.sqrt(vv)

    def _set(self, rows: Indices, *values: Any) -> None:
        for column, value in zip(self._filters, values, strict=True):
            column[rows] = value

    def _keep(self, rows: Indices) -> None:
        self._tracks = self._tracks[rows]
        self._filters = Filters._make([one[rows] for one in self._filters])


def _learned_noise_m2(noise_m2: Floats, squared_sigmas: Floats | float) -> Floats:
    """Scaled so that innovations come to be as large as expected: 2 variances, in the plane."""
    factors = 1 - NOISE_RATE + NOISE_RATE / 2 * np.minimum(squared_sigmas, 2 * NOISE_CLIP)
    return np.minimum(np.maximum(noise_m2 * factors, LEAST_NOISE_M**2), MOST_NOISE_M**2)
