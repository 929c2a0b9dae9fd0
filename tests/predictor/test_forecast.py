import pickle

import numpy as np
import pytest

from edge_pred import InputError, Predictor
from edge_pred.core.transforms import as_points, as_xy
from edge_pred.planning import floor, sweeps
from edge_pred.planning.outlines import soft_disc_m2
from tests.scenes import START_M, VELOCITY_M_S, crossing, crowd, forecast_for, walk, walker


@pytest.fixture(scope="module")
def predictor():
    return Predictor.load()


@pytest.fixture(scope="module")
def forecast(predictor):
    return forecast_for(predictor, crowd(12))


def plain_risk(forecast, plans, times_s, contact_m=0.6):
    """Every plan against every path, with nothing left out."""
    spreads_m = np.array([np.interp(times_s, forecast.times_s, row) for row in forecast.spreads_m])
    reach_m2, edge_m2 = np.vectorize(soft_disc_m2)(contact_m, spreads_m[:, None])
    squares_m2 = ((plans[:, None, None] - forecast.at(times_s)) ** 2).sum(axis=-1)
    shares = np.clip((reach_m2 - squares_m2) / edge_m2, 0, 1) ** 2
    clear = (1 - np.einsum("pnks,nk->pns", shares, forecast.probabilities)).prod(axis=1)
    return np.maximum(1 - clear, plain_floor(forecast, as_points(plans), times_s, contact_m))


def plain_floor(forecast, plans, times_s, contact_m):
    """Every slice of every leg against every course."""
    too_fast = np.abs(as_xy(np.diff(plans))) > 15 * np.abs(np.diff(times_s))[:, None]
    order, found = np.argsort(times_s), np.zeros(plans.shape)
    times_s, plans, (x, y, vx, vy, spread_m, rate_m_s) = (
        times_s[order],
        plans[:, order],
        forecast.courses.T,
    )
    spans_s, moves = np.diff(times_s, prepend=0), np.diff(plans, prepend=plans[:, :1])
    spans_s[0] = min(max([0.2, *spans_s[1:2]]), times_s[0])
    moves[:, :1] += (moves[:, 1:2] / spans_s[1:2]).sum(axis=1, keepdims=True) * spans_s[0]
    moves[too_fast.sum(axis=(1, 2)) > 0.5 * (len(times_s) - 1)] = 0
    for step, span_s in enumerate(spans_s):
        slices, place, move = (
            max(np.ceil(span_s / sweeps.SLICE_S), 1),
            plans[:, [step]],
            moves[:, [step]],
        )
        closing = (move - (vx + 1j * vy) * span_s) / slices + 1e-12
        most = np.maximum(1 - np.abs(sweeps.UNSWEPT_RADII * contact_m / closing) ** 2, 0)
        for left in np.arange(slices) / slices:
            time_s = times_s[step] - left * span_s
            off = place - left * move - (x + vx * time_s) - 1j * (y + vy * time_s)
            off_m2 = np.abs(off - closing * np.clip((off / closing).real, 0, most)) ** 2
            reach_m2 = (contact_m + spread_m + rate_m_s * time_s) ** 2
            weights = np.array([floor._weight(course, time_s) for course in forecast.courses])
            shares = np.clip((reach_m2 - off_m2) / (reach_m2 - contact_m**2), 0, 1) ** 2
            own = (shares * weights * (weights >= floor.FAINT_WEIGHT)).max(axis=1)
            found[:, order[step]] = np.maximum(found[:, order[step]], own)
    return found


@pytest.mark.parametrize("model", ["spu-bert", "constant-velocity"])
@pytest.mark.parametrize("age_s", [0, 0.07, 0.5])
def test_the_present_state_allows_for_age(model, age_s):
    predictor = Predictor.load(model)
    walk(predictor, np.arange(21) * 0.1)
    forecast = predictor.predict(2 + age_s)
    np.testing.assert_allclose(forecast.positions, [walker(2 + age_s)], atol=1e-6 + 0.1 * age_s)
    np.testing.assert_allclose(forecast.velocities, [VELOCITY_M_S], atol=0.1)


def test_editing_what_is_worked_out_changes_nothing(forecast):
    plan, times_s = forecast.at([0, 2])[0, 0], [0, 2]
    before = forecast.risk(plan, times_s)
    for given in (forecast.positions, forecast.radius(0.9), forecast.at(forecast.times_s)):
        given += 5
    np.testing.assert_array_equal(forecast.risk(plan, times_s), before)


def test_at_runs_straight_from_the_present_through_the_steps(forecast):
    np.testing.assert_array_equal(forecast.at(forecast.times_s), forecast.paths)
    now, soon, late = forecast.at([0, 0.05, 3.9]).transpose(2, 0, 1, 3)
    np.testing.assert_allclose(now, np.repeat(forecast.positions[:, None], 20, 1), atol=1e-12)
    np.testing.assert_allclose(soon[:, 0], 0.75 * now[:, 0] + 0.25 * forecast.paths[:, 0, 0])
    np.testing.assert_allclose(late, forecast.paths[:, :, -2:].mean(axis=2))
    assert forecast.at(np.float32(4)).shape == (12, 20, 1, 2)


def test_covariances_have_the_radius_size_and_lie_along_the_paths(forecast):
    covariances = forecast.covariances
    assert covariances.shape == (12, 20, 2, 2) and np.linalg.eigvalsh(covariances).min() > 0
    np.testing.assert_array_equal(covariances, covariances.swapaxes(2, 3))
    sigmas_m = np.sqrt(np.trace(covariances, axis1=2, axis2=3) / 2)
    np.testing.assert_allclose(2.146 * sigmas_m, forecast.radius(0.9), rtol=1e-3)
    off_m = (forecast.paths - forecast.paths[:, :1])[:, :, -1]
    scatter = np.einsum("nk,nki,nkj->nij", forecast.probabilities, off_m, off_m)
    ours, theirs = (np.linalg.eigh(one)[1][..., 1] for one in (covariances[:, -1], scatter))
    np.testing.assert_allclose(np.abs((ours * theirs).sum(axis=1)), 1)


@pytest.mark.parametrize("spread_m", [0.02, 0.3, 0.44, 3.0])
def test_blurring_keeps_a_discs_volume(spread_m):
    reach_m2, edge_m2 = soft_disc_m2(0.6, spread_m)
    shares = np.clip((reach_m2 - np.linspace(0, reach_m2, 100_000)) / edge_m2, 0, 1) ** 2
    assert shares.mean() * reach_m2 == pytest.approx(0.6**2, rel=1e-3)


@pytest.mark.parametrize(
    ("plans", "steps", "extent_m"), [(1, 1, 1), (63, 20, 4), (700, 7, 8), (5, 70, 4), (4100, 2, 40)]
)
def test_risk_is_the_plain_formula_however_plans_are_batched(forecast, plans, steps, extent_m):
    rng = np.random.default_rng(plans)
    times_s = rng.choice(800, steps, replace=False) / 200 + rng.uniform(0, 0.002, steps)
    xy = forecast.positions[0] + rng.uniform(-extent_m, extent_m, (plans, steps, 2))
    xy[-1] = forecast.at(times_s)[0, 0]
    expected = plain_risk(forecast, xy, times_s, 0.75)
    assert expected.max() > 0.1
    np.testing.assert_allclose(forecast.risk(xy, times_s, 0.45), expected, atol=1e-4)


def test_a_large_crowd_is_scored_whole(predictor):
    forecast, rng = forecast_for(predictor, crowd(150)), np.random.default_rng(0)
    plans = forecast.paths[:, 0, ::5] + rng.normal(0, 0.5, (150, 4, 2))
    expected = plain_risk(forecast, plans, forecast.times_s[::5])
    np.testing.assert_allclose(forecast.risk(plans, forecast.times_s[::5]), expected, atol=1e-4)


def test_risk_is_the_same_far_from_the_origin_and_beside_a_wild_plan(predictor, forecast):
    far_m, times_s = np.array([5e5, 4e6]), forecast.times_s
    far = forecast_for(predictor, ((stamp_s, ids, xy + far_m) for stamp_s, ids, xy in crowd(12)))
    plans = forecast.paths[:, 0] + 0.4
    expected = forecast.risk(plans, times_s)
    np.testing.assert_allclose(far.risk(plans + far_m, times_s), expected, atol=0.01)
    wild = np.concatenate([np.full((1, 20, 2), 9e7), plans])
    np.testing.assert_allclose(forecast.risk(wild, times_s)[1:], expected, atol=1e-4)


def test_risk_is_as_exact_for_small_bodies_who_are_kilometres_apart(predictor):
    places_m = START_M + np.outer(np.arange(12), [900, -400])
    frames = ((at_s, range(12), places_m + at_s) for at_s in np.arange(10) / 10)
    forecast = forecast_for(predictor, frames)
    times_s = np.array([0, 0.1, 3])
    plans = np.random.default_rng(0).normal(forecast.at(times_s), 0.05).reshape(-1, 3, 2)
    expected = plain_risk(forecast, plans, times_s, 0.05)
    assert expected.max() > 0.1
    found = forecast.risk(plans, times_s, 0, person_radius_m=0.05)
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_plans_and_times_may_have_any_layout(forecast):
    plans, times_s = forecast.paths[:, 0].astype(np.float32), forecast.times_s
    expected = forecast.risk(plans.astype(float), times_s)
    for given in (
        plans,
        np.asfortranarray(plans, float),
        np.broadcast_to(plans.astype(float), plans.shape),
    ):
        np.testing.assert_array_equal(
            forecast.risk(given[:, ::-1], times_s[::-1]), expected[:, ::-1]
        )
        np.testing.assert_array_equal(forecast.risk(given, np.broadcast_to(times_s, 20)), expected)


@pytest.mark.parametrize("model", ["spu-bert", "led", "constant-velocity"])
def test_a_collision_costs_over_five_times_a_walker_who_is_gone_in_time(model):
    costs = []
    for collides in (True, False):
        forecast, plan = crossing(Predictor.load(model), collides)
        risk = forecast.risk(plan, forecast.times_s)
        costs.append(np.array([risk.max(), risk.sum()]))
    assert (costs[0] > 5 * costs[1]).all() and costs[0][0] > 0.2


def test_risk_keeps_leading_axes_and_survives_pickling(forecast):
    plans = np.broadcast_to(forecast.paths[:6, 0].reshape(2, 3, 20, 2), (1, 2, 3, 20, 2))
    risk = pickle.loads(pickle.dumps(forecast)).risk(plans, forecast.times_s.tolist())
    assert risk.shape == (1, 2, 3, 20) and risk[..., 0].min() > 0.95 and risk.max() <= 1
    assert forecast.risk(plans[0, 0, 0].tolist(), forecast.times_s).shape == (20,)
    assert forecast.risk(np.empty((0, 1, 2)), [1]).shape == (0, 1)


def test_with_nobody_there_the_risk_is_zero_and_all_else_is_empty(predictor):
    predictor.reset()
    for nobody in (predictor.predict(), predictor.step(0.0, [], [])):
        assert nobody.risk([[[1, 2]]], [1]).tolist() == [[0]]
        assert nobody.positions.shape == nobody.velocities.shape == (0, 2)
        assert nobody.covariances.shape == (0, 20, 2, 2) and nobody.at([1]).shape == (0, 20, 1, 2)
        with pytest.raises(InputError, match="finite"):
            nobody.risk([[np.nan, 0]], [1])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.zeros((5, 3, 3)), [1, 2, 3]), r"shape \(\.\.\., 3, 2\).*not \(5, 3, 3\)"),
        ((np.zeros((5, 2, 3)), [1, 2, 3]), "shape"),
        ((START_M, [1]), "shape"),
        (([[0, 0], [0]], [1, 2]), "regular shape"),
        (([["a", "b"]], [1]), "real numbers"),
        (([[[0, 0]], [[0, np.nan]]], [1]), r"plans\[1, 0, 1\] is nan"),
        (([[-np.inf, 0]], [1]), "finite"),
        (([[0, 0]], [4.1]), "past the horizon of 4 s"),
        (([[0, 0]], [1.7e9]), "from forecast.stamp_s"),
        (([[0, 0]], [-0.1]), "negative"),
        (([[0, 0]], [np.nan]), "times_s must be finite"),
        (([[0, 0]], [[1]]), r"shape \(steps,\)"),
        ((np.zeros((1001, 2)), np.ones(1001)), "the limit is 1,000"),
        ((np.broadcast_to(0.0, (20_000_001, 1, 2)), [1]), "the limit is 20,000,000"),
        (([[0, 0]], [1], -0.1), "robot_radius_m"),
        (([[0, 0]], [1], 300), "robot_radius_m must be from 0 to 10 m"),
        (([[0, 0]], [1], np.nan), "robot_radius_m"),
    ],
)
def test_bad_plans_are_refused_with_their_cause(forecast, arguments, cause):
    with pytest.raises(InputError, match=cause):
        forecast.risk(*arguments)
