"""The kinds of cost for people. Each takes (robots, rollouts, steps) points and sums the steps."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge_pred.core.transforms import Pose, as_xy
from edge_pred.core.types import Floats, Points
from edge_pred.offline.driving.perception import Perception
from edge_pred.offline.driving.planner import STEP_S, TIMES_S
from edge_pred.offline.driving.robot import Robot
from edge_pred.offline.evaluation.kalman import Tuning
from edge_pred.planning.cost_grid import CostGrid, GridSettings, cost_grid
from edge_pred.planning.floor import NO_COURSES
from edge_pred.planning.outlines import ALL_DISCS
from edge_pred.planning.risk import touch_chance

FILTER = Tuning(noise_m=0.1, acceleration_m2_s3=0.2, slowing_s=16.0)


class Question(NamedTuple):
    perception: Perception
    robot: Robot
    places_m: Points  # (robots,)
    points: Points


Cost = Callable[[Question], Floats]


def _summed(values: Floats, half_life_s: float) -> Floats:
    return values @ (STEP_S * 0.5 ** (TIMES_S / half_life_s))


@dataclass(frozen=True)
class Obstacles:
    """People stay where they are: lethal on contact, and inflated beyond, as in a costmap."""

    inflation_m: float = 0.15
    lethal: float = 3.0
    half_life_s: float = 0.7

    def __call__(self, question: Question) -> Floats:
        points = (question.points - question.places_m[0]).astype(np.complex64)
        people = question.perception.present_m - question.places_m[0]
        reach_m = np.abs(points).max() + question.robot.contact_m + 5 * self.inflation_m
        x, y = points.real.copy(), points.imag.copy()
        nearest_m2 = np.full(x.shape, np.inf, np.float32)
        for person in people[np.abs(people) < reach_m].tolist():
            np.minimum(nearest_m2, (x - person.real) ** 2 + (y - person.imag) ** 2, out=nearest_m2)
        gap_m = np.sqrt(nearest_m2) - question.robot.contact_m
        costs = np.where(gap_m > 0, np.exp(-np.abs(gap_m) / self.inflation_m), self.lethal)
        return _summed(costs, self.half_life_s)


@dataclass(frozen=True)
class Grid:
    """The node's grid, on top of the people's own marks."""

    obstacles: Obstacles = Obstacles()
    obstacle_weight: float = 0.05

    def __call__(self, question: Question) -> Floats:
        robot, forecast = question.robot, question.perception.forecast
        settings = GridSettings(
            # Enough for the rollouts, which is quicker and changes no cell that they read.
            size_m=2 * robot.speed_m_s * TIMES_S[-1] + 0.4,
            robot_radius_m=robot.radius_m,
            robot_speed_m_s=robot.speed_m_s,
        )
        grids = [
            cost_grid(forecast, Pose(at.real, at.imag, 0), settings) for at in question.places_m
        ]
        return self.read(grids, question)

    def read(self, grids: list[CostGrid], question: Question) -> Floats:
        costs = []
        for grid, points in zip(grids, question.points, strict=True):
            cells = as_xy((points - grid.corner_m) / GridSettings().resolution_m).astype(np.int64)
            x, y = cells.clip(0, len(grid.costs) - 1).T
            costs.append(grid.costs[y, x].clip(0).sum(axis=0) * STEP_S / 100)
        return np.array(costs) + self.obstacle_weight * self.obstacles(question)


@dataclass(frozen=True)
class Kalman:
    """A Kalman filter's path by time, blurred by the filter's own growing deviation."""

    tuning: Tuning = FILTER
    least_spread_m: float = 0.1
    spread_deviations: float = 0.7
    margin_m: float = 0.2
    half_life_s: float = 2.0
    power: float = 2.5

    def __call__(self, question: Question) -> Floats:
        paths, deviations_m = question.perception.filtered(self.tuning)
        chance = touch_chance(
            as_xy(question.points.reshape(-1, len(TIMES_S))),
            TIMES_S,
            TIMES_S,
            as_xy(paths[:, 0, 0]),  # where they start, which no step reads
            as_xy(paths),
            np.ones((len(paths), 1)),
            self.least_spread_m + self.spread_deviations * deviations_m,
            NO_COURSES,
            question.robot.contact_m + self.margin_m,
            0.0,
            ALL_DISCS,
        )
        return _summed(chance.reshape(question.points.shape) ** self.power, self.half_life_s)


@dataclass(frozen=True)
class Risk:
    """`forecast.risk`."""

    margin_m: float = 0.1
    half_life_s: float = 2.5
    power: float = 1.8

    def __call__(self, question: Question) -> Floats:
        radius_m = question.robot.radius_m + self.margin_m
        chance = question.perception.forecast.risk(as_xy(question.points), TIMES_S, radius_m)
        return _summed(chance**self.power, self.half_life_s)


class Arm(NamedTuple):
    """A cost, and the rising weights at which it is driven."""

    cost: Cost
    weights: tuple[float, ...]


PRESENT, GRID, KALMAN, RISK = "present positions", "grid", "Kalman filter", "risk"
ARMS = {
    PRESENT: Arm(Obstacles(inflation_m=0.3, half_life_s=2.0), (1.2, 3.5, 10)),
    GRID: Arm(Grid(), (2.5, 5, 10)),
    KALMAN: Arm(Kalman(), (7, 22, 70)),
    RISK: Arm(Risk(), (10, 30, 90)),
}
