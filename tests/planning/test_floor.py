"""Whatever was learned or mapped, someone who carries on as they are is never scored safe."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pytest

from edge_pred import Predictor
from edge_pred.core.transforms import Pose, as_points, as_xy
from edge_pred.planning.cost_grid import GridSettings, cost_grid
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


def risk_at(forecast, place=ROBOT_M, times_s=None):
    times_s = forecast.times_s if times_s is None else times_s
    return forecast.risk(as_xy(np.full(len(times_s), place)), times_s).max()


def faults(approach, forecasts):
    for left_s, forecast in forecasts:
        if (risk := risk_at(forecast)) < (0.5 if left_s <= 0.5 else 0.1):
            yield f"a risk of {risk:.3f} at {left_s:.2f} s"
        course = approach.place(left_s - forecast.times_s[:10])
        off_m = np.abs(as_points(forecast.paths[0, 0, :10]) - course)
        if (off_m > forecast.radius(0.99)[0, :10]).any():
            yield f"outside radius(0.99) at {left_s:.2f} s"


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


@pytest.mark.parametrize("seed", range(40))
def test_a_steady_mover_always_counts_whatever_was_learned(seed):
    approach, forecasts = drawn_approach(seed)
    assert len(forecasts := [*forecasts]) >= 8
    assert [*faults(approach, forecasts)] == [], approach


CASES = {
    "others turned off": (1.3, {"turn_m": 2.5}),
    "a door mapped as shut": (1.3, {"wall_m": 1.5}),
    "a runner at that door": (3.0, {"wall_m": 1.5}),
    "a cyclist": (7.0, {}),
}


@pytest.mark.parametrize("case", CASES)
def test_risk_radius_and_grid_hold_someone_who_keeps_their_course(case):
    (speed_m_s, site), rng = CASES[case], np.random.default_rng(0)
    approach = Approach(speed_m_s)
    forecasts = [*approach.forecasts(prepared(MODELS[0], approach, rng, **site), rng)]
    assert [*faults(approach, forecasts)] == []
    for left_s, forecast in forecasts:
        # Where a robot that sets off now, across the course, would be run into.
        meeting = approach.place(left_s - 1.5)
        robot = meeting + 1.5j * HEADING
        corner_m, costs = cost_grid(forecast, Pose(robot.real, robot.imag, 0), GridSettings())
        assert costs[int((meeting - corner_m).imag * 10), int((meeting - corner_m).real * 10)] > 13


def test_radii_rise_with_the_level_and_the_time_when_a_wall_has_stopped_path_0():
    approach, rng = Approach(3.0), np.random.default_rng(0)
    for _, forecast in approach.forecasts(prepared(MODELS[0], approach, rng, 2.5, wall_m=2), rng):
        radii_m = np.array([forecast.radius(level)[0] for level in np.linspace(0.85, 0.99, 15)])
        assert np.diff(radii_m, axis=0).min() >= 0 and np.diff(radii_m[-1, :10]).min() >= 0


@pytest.mark.parametrize("step_s", [0.05, 0.2, 0.5, 1.0])
def test_a_cyclist_never_jumps_over_the_robot_between_steps(step_s):
    approach, rng = Approach(8.0, aside_m=0.4, seen_from_s=4.03), np.random.default_rng(0)
    for left_s, forecast in approach.forecasts(prepared(MODELS[0], approach, rng), rng):
        risk = risk_at(forecast, times_s=np.arange(step_s, 3.01, step_s))
        assert risk >= (0.5 if left_s <= 0.5 else 0.1)


@pytest.mark.parametrize(("speed_m_s", "step_s"), [(2, 1.0), (4, 0.5), (10, 0.2)])
def test_a_fast_plan_never_jumps_over_someone_who_stands(speed_m_s, step_s):
    approach, rng = Approach(0.0), np.random.default_rng(0)
    *_, (_, forecast) = approach.forecasts(prepared(MODELS[0], approach, rng), rng)
    times_s, meetings_s = np.arange(step_s, 4.01, step_s), np.arange(0.1, 3.95, 0.1)
    plans = approach.place(0) + HEADING * speed_m_s * (times_s - meetings_s[:, None])
    risks = forecast.risk(as_xy(plans), times_s).max(axis=1)
    assert risks[:5].min() >= 0.5 and risks[:20].min() >= 0.1 and risks.min() > 0.05
    assert forecast.risk(as_xy(plans + 1.5j * HEADING), times_s).max() < 0.05


@pytest.mark.parametrize("wall_m", [None, 1.0])
@pytest.mark.parametrize("rate_hz", [5, 10, 30])
def test_someone_who_has_stood_for_long_and_sets_off(rate_hz, wall_m):
    approach, rng = Approach(), np.random.default_rng(0)
    predictor = prepared(MODELS[0], approach, rng, wall_m=wall_m)
    for stamp_s in [*np.arange(-40, -3, 0.2), *np.arange(-3, 0.601, 1 / rate_hz)]:
        place = approach.placed(max(stamp_s, 0) ** 2 * 1.4 / 1.2 - 2)
        predictor.observe(stamp_s, [1], rng.normal(as_xy(np.array([place])), 0.02))
    forecast = predictor.predict()
    assert abs(as_points(forecast.velocities)[0] - 1.4 * HEADING) < 0.3 * 1.4
    assert risk_at(forecast) >= 0.3


@pytest.mark.parametrize("site", [{"wall_m": 1.5}, {"turn_m": 1.8}])
def test_someone_last_seen_a_while_ago_has_gone_on_as_their_track_showed(site):
    approach, rng = Approach(), np.random.default_rng(0)
    predictor = prepared(MODELS[0], approach, rng, **site)
    for left_s in np.arange(4, 1.25, -0.1):
        predictor.observe(100 - left_s, [1000], as_xy(np.array([approach.place(left_s)])))
    forecast = predictor.predict(100 - 0.4)
    assert as_points(forecast.positions)[0] == pytest.approx(approach.place(0.4), abs=0.03)
    assert as_points(forecast.velocities)[0] == pytest.approx(1.3 * HEADING, abs=0.03)
    assert risk_at(forecast) >= 0.5
