"""Whatever was learned or mapped, someone who carries on as they are is never scored safe."""

from dataclasses import replace

import numpy as np
import pytest

from edge_pred.core.transforms import Pose, as_points, as_xy
from edge_pred.planning.cost_grid import GridSettings, cost_grid
from tests.approaches import HEADING, MODELS, ROBOT_M, Approach, drawn_approach, prepared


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


@pytest.mark.parametrize("seed", range(100))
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


@pytest.mark.parametrize(("rate_hz", "noise_m"), [(5, 0.05), (10, 0.02), (30, 0.05)])
@pytest.mark.parametrize("speed_m_s", [0, 0.5, 1.3, 8])
def test_the_floor_raises_no_alarm_for_someone_1_2_m_aside(speed_m_s, rate_hz, noise_m):
    approach, rng = Approach(speed_m_s, rate_hz=rate_hz, noise_m=noise_m), np.random.default_rng(0)
    beside = approach.place(0) + 1.2j * HEADING
    for _, forecast in approach.forecasts(prepared(MODELS[0], approach, rng), rng):
        assert risk_at(replace(forecast, paths=forecast.paths + 100), beside) <= 0.05
