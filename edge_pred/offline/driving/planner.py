"""A plain MPPI for several robots at once, which differ only in their cost for people."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import gaussian_filter1d

from edge_pred.core.kernels import kernel, kernel_array
from edge_pred.core.settings import TICK_S
from edge_pred.core.types import Floats, Floats32, Indices, Indices1, Points, Singles2, Singles3
from edge_pred.offline.driving.crossings import Crossing
from edge_pred.offline.driving.indoors.route import field_of, is_stopped, rollouts_along
from edge_pred.offline.driving.robot import Robot

ROLLOUTS, STEPS, STEP_S = 192, 20, 0.2
TIMES_S = np.arange(1, STEPS + 1, dtype=np.float64) * STEP_S
# Speeds are shares of the top speed, and turns are in rad/s. Each pair is (speed, turn).
LEAST, MOST = (-0.3, -1.5), (1.0, 1.5)
TURN_ACCELERATION_RAD_S2 = 3.0
NOISE, NOISE_SMOOTHING_STEPS, NOISE_BANK = (0.5, 0.6), 2.5, 2048
# In seconds of delay, like every cost.
TEMPERATURE, ROUGHNESS = 0.06, 0.03
# Among walls the robot sees only ahead, so it pays for reversing, by the step and its speed.
REVERSING_S = 1.0
# On a route, the robot starts facing this one of its points.
FACED_POINT = 5


class Robots:
    """They all draw the same noise, so that differences come from their costs."""

    def __init__(self, crossing: Crossing, robot: Robot, count: int) -> None:
        self._robot, self._goal_m = robot, crossing.goal_m
        self._rng = np.random.default_rng(crossing.seed)
        self.places_m = np.full(count, crossing.start_m)
        route = crossing.route
        self._field = field_of(route) if route else None
        ahead_m = route.points_m[FACED_POINT] if route else crossing.goal_m
        self.yaws_rad = np.full(count, np.angle(ahead_m - crossing.start_m))
        self._commands = np.zeros((2, count), np.float32)
        self._plans = np.zeros((2, STEPS, count), np.float32)
        self._plans[0] = 1
        limits = [robot.acceleration_m_s2 / robot.speed_m_s, TURN_ACCELERATION_RAD_S2]
        self._limits = np.array([LEAST, MOST, np.array(limits, np.float32) * STEP_S], np.float32)
        white = self._rng.standard_normal((2, 2 * STEPS, NOISE_BANK), np.float32)
        noise = gaussian_filter1d(white, NOISE_SMOOTHING_STEPS, 1)[:, STEPS // 2 : -STEPS // 2]
        # Small changes refine a plan, and large ones find another.
        sizes = self._rng.random((2, 1, NOISE_BANK)) * 2 * np.array(NOISE)[:, None, None]
        self._noise = kernel_array((noise / noise.std() * sizes).transpose(2, 0, 1), np.float32)

    @property
    def velocities_m_s(self) -> Points:
        return self._commands[0] * self._robot.speed_m_s * np.exp(1j * self.yaws_rad)

    def plans_m(self) -> Points:
        """(robots, steps): where each means to go."""
        rows = np.arange(len(self.places_m))
        return self._offsets_m(self._plans[..., None], rows)[..., 0].T + self.places_m[:, None]

    def step(self, rows: Indices, people_cost: Callable[[Points], Floats]) -> None:
        """Plan and move for a tick. The cost takes (rows, rollouts, steps) points."""
        controls = self._sampled(rows)
        offsets_m = self._offsets_m(controls, rows)
        left_m, walls_s = self._progress(offsets_m, rows)
        costs = (left_m.mean(axis=0) + left_m[-1]) / (2 * self._robot.speed_m_s) + walls_s
        costs += ROUGHNESS * (np.diff(controls, axis=1) ** 2).sum(axis=(0, 1))
        if self._field:
            costs -= REVERSING_S * controls[0].clip(max=0).sum(axis=0)
        costs += people_cost(offsets_m.transpose(1, 2, 0) + self.places_m[rows, None, None])
        weights = np.exp((costs.min(axis=1, keepdims=True) - costs) / TEMPERATURE)
        plans = np.einsum("csrn,rn->csr", controls, weights / weights.sum(axis=1, keepdims=True))

        share = TICK_S / STEP_S
        self._commands[:, rows] += share * (plans[:, 0] - self._commands[:, rows])
        plans[:, :-1] += share * np.diff(plans, axis=1)
        self._plans[:, :, rows] = plans
        self.yaws_rad[rows] += self._commands[1, rows] * TICK_S
        if self._field:
            ends_m = self.places_m + self.velocities_m_s * TICK_S
            for row in rows.tolist():
                if is_stopped(self._field, self.places_m[row], ends_m[row]):
                    self._commands[0, row] = 0
        self.places_m[rows] += self.velocities_m_s[rows] * TICK_S

    def _progress(self, offsets_m: np.ndarray, rows: Indices) -> tuple[Floats, Floats | float]:
        """The least way that is left by each of (steps, rows, rollouts), and the cost of walls.

        Arriving is what counts, so going on past the goal is free. Walls cut the offsets short.
        """
        if not self._field:
            to_goal_m = (self._goal_m - self.places_m[rows, None]).astype(np.complex64)
            return np.minimum.accumulate(np.abs(offsets_m - to_goal_m)), 0.0
        # Each sees other people, so among walls a robot drives alone.
        (row,), own_m = rows, kernel_array(offsets_m[:, 0], np.complex64)
        left_m, walls_s = rollouts_along(self._field, self.places_m[row], own_m)
        offsets_m[:, 0] = own_m
        return left_m[:, None], walls_s

    def _sampled(self, rows: Indices) -> np.ndarray:
        """(speed and turn, steps, rows, rollouts), within the robot's limits."""
        picks, rows = self._rng.integers(NOISE_BANK, size=ROLLOUTS), kernel_array(rows, np.int64)
        controls = _rollouts(self._plans, self._commands, rows, self._noise, picks, self._limits)
        return controls.transpose(2, 3, 0, 1)

    def _offsets_m(self, controls: np.ndarray, rows: Indices) -> np.ndarray:
        yaws_rad = controls[1].cumsum(axis=0) * STEP_S + self.yaws_rad[rows, None].astype("f4")
        moves_m, lengths_m = np.empty(yaws_rad.shape, np.complex64), controls[0] * STEP_S
        moves_m.real, moves_m.imag = lengths_m * np.cos(yaws_rad), lengths_m * np.sin(yaws_rad)
        return moves_m.cumsum(axis=0) * self._robot.speed_m_s


@kernel
def _rollouts(
    plans: Singles3,
    commands: Singles2,
    rows: Indices1,
    noise: Singles3,
    picks: Indices1,
    limits: Singles2,
) -> Floats32:
    """(rows, rollouts, speed and turn, steps). `limits` are the least, most and most change."""
    controls = np.zeros((len(rows), len(picks), 2, STEPS), np.float32)
    for at, row in enumerate(rows):
        for rollout, pick in enumerate(picks):
            for kind in range(2):
                own, before = controls[at, rollout, kind], commands[kind, row]
                least, most, change = limits[0, kind], limits[1, kind], limits[2, kind]
                for step in range(STEPS):
                    # The last plan, and stopping, are always among them.
                    if rollout == 0:
                        own[step] = plans[kind, step, row]
                    elif rollout > 1:
                        own[step] = plans[kind, step, row] + noise[pick, kind, step]
                    wanted = min(max(own[step], least), most)
                    own[step] = before = max(min(wanted, before + change), before - change)
    return controls
