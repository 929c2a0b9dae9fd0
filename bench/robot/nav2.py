"""Paired drives of the real Nav2 through replayed people. `make bench-nav2` runs it.

`wards` drives the whole of Nav2 among walls, and `drives` its controller alone on an open floor.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import binomtest

from bench.figures import Measure, Row, run
from bench.robot.nav2_arms import EMPTY_S, replayed, side_by_side, times_s
from bench.robot.nav2_cycle import cycle
from bench.robot.nav2_wards import REPORTED, wards
from edge_pred.offline.data.generated import generated_crowd
from edge_pred.offline.data.read import read_recordings
from edge_pred.offline.driving import robot as task
from edge_pred.offline.driving.crossings import WARM_UP_S, hard_crossings, true_places
from edge_pred.offline.driving.scene import come_near
from tests.nav2.robot import Drive, Robot
from tests.nav2.stack import CONTROLLERS, Parameters
from tests.nav2.world import Cast

COLLISIONS, TIME = Measure("collisions", ".2f", margin=0.3), Measure("time", ".2f", margin=0.05)
TIMES_S = times_s(task.TIMEOUT_S)
LENGTH_M, MARGIN_M = task.LENGTH_S * task.Robot().speed_m_s, 6.0
STANDING_M_S = 0.1
MISSED = "Control loop missed"


def crowds(paths: list[Path], drives: int, seed: int) -> list[np.ndarray]:
    """Each is (people, TIMES_S) places, as the robot sees them at its start."""
    sites = [read_recordings([path]) for path in paths] or [[generated_crowd(16, 600, seed)]]
    found = []
    for site in sites:
        for one in hard_crossings(site, -(-drives // len(sites)), task.Robot(), seed):
            _, places = true_places(one.recording, one.start_s + TIMES_S)
            places = (places - one.start_m) / (one.goal_m - one.start_m) * LENGTH_M
            found.append(places[come_near(places, 0, LENGTH_M, MARGIN_M)])
    return found


def drive_all(all_places: list[np.ndarray], parameters: Parameters) -> tuple[list[Drive], int]:
    """The drives, and how many control cycles were late."""
    drives = []
    with Robot(parameters, parameters.has_predictor) as robot:
        for seed, places in enumerate(all_places):
            robot.world.stage(Cast())
            robot.wait(EMPTY_S)
            robot.until(lambda: not robot.speed_limit)
            placed = robot.frame()
            robot.world.stage(replayed(placed(places)), -WARM_UP_S, seed)
            robot.until(lambda: robot.world.time_s >= 0)
            drives.append(robot.drive(complex(placed(LENGTH_M)), task.TIMEOUT_S))
        return drives, robot.stack.log.count(MISSED)


def compare(arms: dict[str, Parameters], places: list[np.ndarray]) -> Iterator[Row]:
    """The last arm is held against the first."""
    results = side_by_side(partial(drive_all, places), arms)
    stock = next(iter(results.values()))[0]
    base, base_s = (
        np.array([one.gap_m < 0 for one in stock]),
        np.mean([one.time_s for one in stock]),
    )
    for name, (own, missed) in results.items():
        hit, time_s = np.array([one.gap_m < 0 for one in own]), np.mean([one.time_s for one in own])
        fewer, more = int((base & ~hit).sum()), int((hit & ~base).sum())
        counts = {
            "drives": len(own),
            "collisions": hit.sum(),
            "while moving": sum(one.gap_m < 0 and abs(one.speed_m_s) > STANDING_M_S for one in own),
            "within 0.2 m": sum(one.gap_m < task.NEAR_MISS_M for one in own),
            "timeouts": sum(not one.arrived for one in own),
            "spared": fewer,
            "added": more,
        }
        row = {Measure(title, "d"): count for title, count in counts.items()}
        row[Measure("p", ".2g")] = binomtest(fewer, fewer + more).pvalue if fewer + more else 1
        row[Measure("time, s", ".1f")] = time_s
        row[Measure("detour, m", ".2f")] = np.median([one.detour_m for one in own])
        row[Measure("late cycles", ".1%")] = missed / sum(one.commands for one in own)
        yield name, row
    yield f"{name}, over stock", {COLLISIONS: hit.sum() / max(base.sum(), 1), TIME: time_s / base_s}


def drives(options: argparse.Namespace) -> Iterator[Row]:
    places = crowds(options.tracks, options.drives, options.seed)
    if name := options.controller:
        plain, with_grid = (Parameters().stock().with_controller(name) for _ in range(2))
        arms = {name: plain, "The grid": with_grid.with_grid()}
    else:
        arms = {
            "Stock MPPI": Parameters().stock(),
            "The grid": Parameters().stock().with_grid(),
            "The critic": Parameters(),
        }
    return compare(arms, places)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tracks", type=Path, nargs="+", default=[], help="one for each site")
    parser.add_argument("--drives", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--wards", type=int, nargs="+", default=REPORTED, help="tune on 100 and up")
    parser.add_argument("--goals", type=int, default=42, help="in all wards together")
    parser.add_argument("--controller", choices=CONTROLLERS, help="another, with the grid and not")
    # The figures that are held are ratios to stock Nav2 on the same drives.
    parts = {"cycle": cycle, "wards": wards, "drives": drives}
    run("nav2", parser, parts, comparable=("tracks", "drives", "goals", "seed"))
