"""What Nav2's benchmarks share: arms that drive side by side, through the same replayed people."""

import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar

import numpy as np

from edge_pred.offline.driving.crossings import WARM_UP_S
from tests.nav2.stack import Parameters
from tests.nav2.world import Cast

# The predictor forgets the last crowd before it watches the next.
EMPTY_S = 1.1
TICK_S = 0.1

Result = TypeVar("Result")


def times_s(timeout_s: float) -> np.ndarray:
    return np.arange(-WARM_UP_S, timeout_s + 1, TICK_S)


def replayed(places: np.ndarray) -> Cast:
    """From (people, `times_s`) places."""

    def people(time_s: float) -> np.ndarray:
        tick, part = divmod((time_s + WARM_UP_S) / TICK_S, 1)
        tick = int(np.clip(tick, 0, places.shape[1] - 2))
        return places[:, tick] * (1 - part) + places[:, tick + 1] * part

    return Cast(people)


def side_by_side(
    drive: Callable[[Parameters], Result], arms: dict[str, Parameters]
) -> dict[str, Result]:
    """Each has a process and a ROS domain of its own."""
    first = int(os.environ["ROS_DOMAIN_ID"]) + 1
    with ProcessPoolExecutor(len(arms), multiprocessing.get_context("spawn")) as pool:
        jobs = {
            name: pool.submit(_in_domain, first + number, drive, parameters)
            for number, (name, parameters) in enumerate(arms.items())
        }
    return {name: job.result() for name, job in jobs.items()}


def _in_domain(domain: int, drive: Callable[[Parameters], Result], arm: Parameters) -> Result:
    os.environ["ROS_DOMAIN_ID"] = str(domain)
    return drive(arm)
