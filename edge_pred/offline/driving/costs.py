"""The kinds of cost for people. Each takes (robots, rollouts, steps) points and sums the steps."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from edge_pred.core.transforms import Pose, as_xy
from edge_pred.core.types import Floats, Points
from edge_pred.offline.driving.indoors.building import Building
from edge_pred.offline.driving.indoors.free_space import at_m
from edge_pred.offline.driving.perception import Perception
from edge_pred.offline.driving.planner import STEP_S, TIMES_S
from edge_pred.offline.driving.robot import Robot
from edge_pred.offline.evaluation.kalman import Tuning
from edge_pred.planning.cost_grid import CostGrid, GridSettings, cost_grid
from edge_pred.planning.floor import NO_COURSES
from edge_pred.planning.outlines import ALL_DISCS
from edge_pred.planning.risk import touch_chance

FILTER = Tuning(noise_m=0.1, acceleration_m2_s3=0.2, slowing_s=16.0)


@dataclass(frozen=True)
class Question:
    perception: Perception
    robot: Robot
    building: Building | None
    places_m: Points  # (robots,)
    points: Points

    @cached_property
    def speeds(self) -> Floats:
        """At each step, as shares of the top speed."""
        moves_m = np.empty_like(self.points)
        moves_m[..., 0] = self.points[..., 0] - self.places_m[:, None]
        moves_m[..., 1:] = self.points[..., 1:] - self.points[..., :-1]
        return np.abs(moves_m) / (STEP_S * self.robot.speed_m_s)


Cost = Callable[[Question], Floats]


def _by_speed(values: Floats, question: Question, at_rest: float) -> Floats:
    """A robot that stands still pays only the share `at_rest`."""
    return values if at_rest == 1 else values * (at_rest + (1 - at_rest) * question.speeds)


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
    """A Kalman filter's path by time, blurred by the filter's own growing deviation.

    It knows the map too: its paths stop at walls.
    """

    tuning: Tuning = FILTER
    least_spread_m: float = 0.1
    spread_deviations: float = 0.7
    margin_m: float = 0.2
    half_life_s: float = 2.0
    power: float = 2.5
    at_rest: float = 1.0

    def __call__(self, question: Question) -> Floats:
        paths, deviations_m = question.perception.filtered(self.tuning)
        if question.building and len(paths):
            paths = question.building.cut_short(paths[:, 0])[:, None]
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
        paid = _by_speed(
            chance.reshape(question.points.shape) ** self.power, question, self.at_rest
        )
        return _summed(paid, self.half_life_s)


@dataclass(frozen=True)
class Risk:
    """`forecast.risk`."""

    margin_m: float = 0.1
    half_life_s: float = 2.5
    power: float = 1.8
    at_rest: float = 1.0

    def __call__(self, question: Question) -> Floats:
        radius_m = question.robot.radius_m + self.margin_m
        chance = question.perception.forecast.risk(as_xy(question.points), TIMES_S, radius_m)
        return self.paid(chance, question)

    def paid(self, chance: Floats, question: Question) -> Floats:
        return _summed(_by_speed(chance**self.power, question, self.at_rest), self.half_life_s)


@dataclass(frozen=True)
class Unseen:
    """`risk` and `unseen_risk`, and a price on speed while the way ahead is hidden and busy.

    `unseen_risk` is paid at the same power as `risk`, so it counts where it is high, as for someone
    who has just left the view. In full, it would mostly count those who overtake, and press the
    robot to the walls, where it sees least.
    """

    risk: Risk
    speed_weight: float = 1.0
    ahead_s: tuple[float, ...] = (1.4, 1.6, 1.8, 2.0, 2.2, 2.4)  # at the top speed
    most_ahead: float = 0.02  # so that it never crawls
    half_life_s: float = 1.0

    def __call__(self, question: Question) -> Floats:
        robot, unseen_risk = question.robot, question.perception.forecast.unseen_risk
        chance = unseen_risk(as_xy(question.points), TIMES_S, robot.radius_m)
        # The first rollout is the robot's last plan.
        plans_m = np.column_stack([question.places_m, question.points[:, 0]])
        distances_m = np.array(self.ahead_s) * robot.speed_m_s
        ahead_m = as_xy(np.array([at_m(one, distances_m) for one in plans_m]))
        ahead = unseen_risk(ahead_m, np.zeros(len(distances_m)), robot.radius_m)
        prices = self.speed_weight * ahead.mean(axis=1, keepdims=True).clip(max=self.most_ahead)
        hurry = prices * _summed(question.speeds**2, self.half_life_s)
        return self.risk(question) + self.risk.paid(chance, question) + hurry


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
UNSEEN = "risk and unseen_risk"
# Among walls there is often no way out, so these costs brake. They were tuned in wards, while
# present positions and the grid keep the open floor's settings.
_BRAKING = Risk(margin_m=0.0, at_rest=0.3)
_QUICK_FILTER = Tuning(noise_m=0.03, acceleration_m2_s3=1.5, slowing_s=16.0)
ARMS_AMONG_WALLS = {
    PRESENT: ARMS[PRESENT],
    GRID: ARMS[GRID],
    KALMAN: Arm(Kalman(_QUICK_FILTER, at_rest=0.4), (25, 60, 150)),
    RISK: Arm(_BRAKING, (40, 80, 160)),
    UNSEEN: Arm(Unseen(_BRAKING), (30, 42, 60)),
}
