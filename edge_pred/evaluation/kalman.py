"""The baseline that a robot has already: a Kalman filter for each id, at the tracker's rate."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge_pred.core.types import Floats, Points

START_SPEED_M_S = 1.0


class Tuning(NamedTuple):
    """The defaults have the least ADE on JRDB's train and val: see `bench/kalman.py`."""

    noise_m: float = 0.1
    acceleration_m2_s3: float = 0.1  # the white noise's spectral density
    slowing_s: float = 8.0  # a forecast's speed falls to 1/e in this time


@dataclass
class _State:
    stamp_s: float
    point: complex
    velocity: complex
    # The covariance of position and velocity, which both axes share.
    pp: float
    pv: float
    vv: float


class KalmanFilter:
    def __init__(self, times_s: Floats, tuning: Tuning) -> None:
        self._times_s, self._tuning = times_s, tuning
        self._states: dict[int, _State] = {}

    def observe(self, stamp_s: float, ids: list[int], points: Points) -> None:
        """A measurement older than its id's newest is left out."""
        noise_m2, density = self._tuning.noise_m**2, self._tuning.acceleration_m2_s3
        for person, point in zip(ids, points.tolist(), strict=True):
            old = self._states.get(person)
            if old is None:
                self._states[person] = _State(stamp_s, point, 0j, noise_m2, 0, START_SPEED_M_S**2)
            elif (dt := stamp_s - old.stamp_s) >= 0:
                pp = old.pp + 2 * dt * old.pv + dt**2 * old.vv + density * dt**3 / 3
                pv = old.pv + dt * old.vv + density * dt**2 / 2
                expected, total = old.point + old.velocity * dt, pp + noise_m2
                surprise, kept = (point - expected) / total, noise_m2 / total
                self._states[person] = _State(
                    stamp_s,
                    expected + pp * surprise,
                    old.velocity + pv * surprise,
                    pp * kept,
                    pv * kept,
                    old.vv + density * dt - pv**2 / total,
                )

    def paths(self, now_s: float, ids: list[int]) -> dict[int, Points]:
        """(1, steps) points for each of the ids that has been seen."""
        slowing_s, found = self._tuning.slowing_s, {}
        for person in self._states.keys() & ids:
            state = self._states[person]
            ahead_s = now_s - state.stamp_s + self._times_s[None]
            found[person] = state.point - state.velocity * slowing_s * np.expm1(
                -ahead_s / slowing_s
            )
        return found
