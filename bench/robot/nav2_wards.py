"""Paired goals of the whole of Nav2 through generated wards, with a tracker that sees 110°.

In each ward the node starts with nothing learned. People do not react to the robot.
"""

import cmath
import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import partial

import numpy as np

from bench.figures import Measure, Row
from bench.robot.nav2_arms import EMPTY_S, replayed, side_by_side, times_s
from edge_pred.offline.driving.crossings import WARM_UP_S, true_places
from edge_pred.offline.driving.indoors.ward import Ward
from edge_pred.offline.driving.robot import Robot
from tests.nav2.bringup import Bringup, Trip
from tests.nav2.stack import Parameters
from tests.nav2.world import Cast

REPORTED = [1, 2, 3]
RATIOS = (
    Measure("touched, ratio", ".2f", margin=0.3),
    Measure("driven into, ratio", ".2f", margin=0.3),
    Measure("time, ratio", ".2f", margin=0.05),
)
# A route's direction at its ends is taken over this many of its points.
END_POINTS, RESAMPLES = 10, 4000


def trips(wards: list[int], goals: int, seed: int, parameters: Parameters) -> Iterator[Trip]:
    for ward in map(Ward, wards):
        crossings = ward.crossings(-(-goals // len(wards)), Robot(), seed)
        with Bringup(parameters, ward.building, crossings[0].start_m) as robot:
            for number, one in enumerate(crossings):
                assert one.route
                way_m, world = one.route.points_m, robot.world
                world.stage(Cast())
                world.carry(one.start_m, cmath.phase(way_m[END_POINTS] - way_m[0]))
                robot.until(lambda: robot.world.time_s > EMPTY_S and not robot.speed_limit)
                _, places = true_places(one.recording, one.start_s + times_s(one.timeout_s))
                world.stage(replayed(places), -WARM_UP_S, one.seed)
                robot.until(lambda: robot.world.time_s >= 0)
                yaw_rad = cmath.phase(way_m[-1] - way_m[-END_POINTS])
                trip = robot.go_to(one.goal_m, yaw_rad, one.timeout_s)
                arm = "critic" if parameters.has_predictor else "stock"
                print(f"Ward {ward.number}, goal {number}, {arm}: {trip}", file=sys.stderr)
                yield trip
                # After a failure, the next goal must still start where it does in the other arm.
                for place in way_m[np.abs(way_m - world.place).argmin() :: END_POINTS][1:]:
                    world.carry(place, world.yaw_rad)


def _all_trips(options: Namespace, parameters: Parameters) -> list[Trip]:
    return list(trips(options.wards, options.goals, options.seed, parameters))


def wards(options: Namespace) -> Iterator[Row]:
    arms = {"Stock Nav2": Parameters().stock(), "With edge-pred": Parameters()}
    results = side_by_side(partial(_all_trips, options), arms)
    for name, own in results.items():
        counts = {
            "goals": len(own),
            "reached": sum(one.arrived for one in own),
            "aborted": sum(one.aborted for one in own),
            "people touched": sum(one.touched for one in own),
            "driven into": sum(one.drove_into for one in own),
        }
        row: dict[Measure, float] = {Measure(title, "d"): count for title, count in counts.items()}
        row[Measure("mean time, s", ".1f")] = np.mean([one.time_s for one in own])
        row[Measure("nearest wall, m", ".2f")] = min(one.wall_gap_m for one in own)
        yield name, row
    stock, ours = (
        np.array([(one.touched, one.drove_into, one.time_s) for one in own])
        for own in results.values()
    )
    goals = np.random.default_rng(0).integers(len(stock), size=(RESAMPLES, len(stock)))
    low, high = np.percentile(ours[goals].sum(1) / stock[goals].sum(1).clip(1), [2.5, 97.5], axis=0)
    yield "Over stock", dict(zip(RATIOS, ours.sum(0) / stock.sum(0).clip(1), strict=True))
    shown = [Measure(one.title, one.form) for one in RATIOS]
    yield "95% interval, from", dict(zip(shown, low, strict=True))
    yield "95% interval, to", dict(zip(shown, high, strict=True))
