"""People who keep coming at a standing robot, at sites whose habits and walls say otherwise."""

from functools import cache
from typing import NamedTuple

import numpy as np

from edge_pred import Predictor
from edge_pred.core.transforms import as_xy
from tests.maps import drawn

CONTACT_M, ROBOT_M, HEADING = 0.6, 3 - 2j, np.exp(0.7j)
MODELS = ["site-memory-open", "site-memory", "spu-bert", "constant-velocity"]
load = cache(Predictor.load)


class Approach(NamedTuple):
    """Someone who walks along `heading` at a robot which stands at ROBOT_M."""

    speed_m_s: float = 1.3
    heading: complex = HEADING
    aside_m: float = 0.0
    rate_hz: float = 10
    noise_m: float = 0.02
    seen_from_s: float = 4.0  # before contact
    late_s: float = 0.0  # each forecast is asked for so long after its sample
    missed: float = 0.0  # share of the frames

    def placed(self, along):
        return ROBOT_M + self.heading * along

    def place(self, left_s):
        touching_m = np.sqrt(CONTACT_M**2 - self.aside_m**2)
        return self.placed(1j * self.aside_m - touching_m - self.speed_m_s * left_s)

    def forecasts(self, predictor, rng):
        """Each in the last 2 s, with its time to contact."""
        lefts_s = np.arange(self.seen_from_s, self.late_s, -1 / self.rate_hz)
        for frame, left_s in enumerate(lefts_s):
            left_s += rng.uniform(-0.1, 0.1) / self.rate_hz
            xy = rng.normal(as_xy(np.array([self.place(left_s)])), self.noise_m)
            rows = int(frame < 3 or rng.random() >= self.missed)
            predictor.observe(100 - left_s, ["next"] * rows, xy[:rows])
            if left_s - self.late_s <= 2 and frame % max(self.rate_hz // 5, 1) == 0:
                yield left_s - self.late_s, predictor.predict(100 - left_s + self.late_s)


def prepared(model, approach, rng, turn_m=None, turn=1j, wall_m=None, others=20):
    """Others have turned, or stopped, `turn_m` before the robot. A wall is `wall_m` before it."""
    predictor = load(model)
    predictor.reset()
    wall = wall_m and approach.placed(
        np.array([-4j, 4j]) * np.exp(rng.uniform(-1, 1) * 1j) - wall_m
    )
    predictor.set_map(drawn(wall, thickness_m=0.1) if wall_m else None)
    lanes, speed_m_s = 0.15j * rng.normal(size=others), min(approach.speed_m_s, 3)
    for stamp_s in np.arange(0, others + 9, 0.4) if turn_m else []:
        since_s = stamp_s - np.arange(others) - 4
        here = np.flatnonzero(np.abs(since_s - 0.5) < 4.5)
        along = speed_m_s * np.where(since_s < 0, since_s, since_s * turn) + lanes - turn_m
        predictor.observe(60 + stamp_s, here.tolist(), as_xy(approach.placed(along[here])))
    return predictor


def drawn_approach(seed, models=MODELS):
    rng = np.random.default_rng(seed)
    approach = Approach(
        speed_m_s=(0.5, 8.0, 0.5 * 16 ** rng.random())[min(seed % 7, 2)],
        heading=np.exp(2j * np.pi * rng.random()),
        aside_m=rng.uniform(-0.4, 0.4),
        rate_hz=rng.choice([5, 5, 7.5, 10, 15, 30]),
        noise_m=rng.uniform(0, 0.05),
        seen_from_s=rng.uniform(2.8, 4.5),
        late_s=rng.choice([0, 0.05, 0.2]),
        missed=rng.choice([0, 0.1]),
    )
    turn_m, wall_m = rng.uniform(0.7, 3, 2) * (rng.random(2) < 0.6)
    turn = rng.choice([1j, -1j, -1, 0, np.exp(0.7j)])
    predictor = prepared(models[seed % len(models)], approach, rng, turn_m, turn, wall_m)
    return approach, approach.forecasts(predictor, rng)
