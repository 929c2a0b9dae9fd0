"""False alarms: how often a standing robot's risk is over 0.05, from people who never touch it."""

from argparse import Namespace
from collections.abc import Iterator
from itertools import product

import numpy as np

from bench.figures import Measure, Row
from edge_pred import Forecast, OccupancyMap, Predictor
from edge_pred.core.transforms import Pose, as_xy

SAFE_RISK, SCENE_S, PASSING_S, REPEATS = 0.05, 7.0, 6.0, 2
# Each is a rate and a noise.
TRACKERS = ((5, 0.02), (5, 0.05), (10, 0.02), (10, 0.05), (15, 0.03), (30, 0.05))
WALKS_M_S, RUNS_M_S, STILL_M_S = (0.5, 0.9, 1.3, 1.7), (3.0, 5.0, 8.0), (0.0,) * 4
# How far aside, at which speeds, and whether a wall runs halfway between.
SCENES = {
    "a walker, 1.2 m aside": (1.2, WALKS_M_S, False),
    "a walker, 1.2 m aside, beyond a wall": (1.2, WALKS_M_S, True),
    "a walker, 1 m aside, beyond a wall": (1.0, WALKS_M_S, True),
    "a runner or cyclist, 1.2 m aside": (1.2, RUNS_M_S, False),
    "someone standing 1.2 m away": (1.2, STILL_M_S, False),
    "someone standing 0.9 m away": (0.9, STILL_M_S, False),
}
TICKS, ALARMS = Measure("ticks", ","), Measure("with a risk over 0.05", ",", share=0.02, margin=2)


def wall(aside_m: float) -> OccupancyMap:
    occupied = np.zeros((80, 600), bool)
    occupied[40 + round(aside_m / 0.05)] = True
    return OccupancyMap("map", 0.05, Pose(-15, -2, 0), occupied)


def passing(
    predictor: Predictor, aside_m: float, speeds_m_s: tuple[float, ...]
) -> Iterator[Forecast]:
    """Along x, past the origin. A quick tracker is asked for a forecast at about 10 Hz."""
    rng = np.random.default_rng(0)
    for speed_m_s, (rate_hz, noise_m), _ in product(speeds_m_s, TRACKERS, range(REPEATS)):
        predictor.reset()
        for frame, stamp_s in enumerate(np.arange(0, SCENE_S, 1 / rate_hz)):
            place = np.array([speed_m_s * (stamp_s - PASSING_S) + 1j * aside_m])
            predictor.observe(stamp_s, [1], rng.normal(as_xy(place), noise_m))
            if frame % max(rate_hz // 10, 1) == 0:
                yield predictor.predict()


def alarms(options: Namespace) -> Iterator[Row]:
    predictor = Predictor.load(options.model, threads=1)
    for name, (aside_m, speeds_m_s, has_wall) in SCENES.items():
        predictor.set_map(wall(aside_m / 2) if has_wall else None)
        risks = [
            one.risk(np.zeros((len(one.times_s), 2)), one.times_s).max()
            for one in passing(predictor, aside_m, speeds_m_s)
        ]
        yield name, {TICKS: len(risks), ALARMS: int((np.array(risks) > SAFE_RISK).sum())}
