"""Slow trackers, gaps and fast movers."""

from itertools import pairwise

import numpy as np
import pytest

from edge_pred import Predictor
from tests.scenes import START_M, VELOCITY_M_S, walk, walker

NO_JITTER, JITTER = 0, 0.1


def stamps_at(rate_hz, jitter, count=30):
    return np.cumsum(np.random.default_rng(0).uniform(1 - jitter, 1 + jitter, count)) / rate_hz


@pytest.mark.parametrize("rate_hz", [1, 1.5, 2, 3])
@pytest.mark.parametrize("jitter", [NO_JITTER, JITTER])
def test_a_walker_is_forecast_as_walking_from_1_hz(predictor, rate_hz, jitter):
    stamps_s = stamps_at(rate_hz, jitter, 12)
    walk(predictor, stamps_s[:3])
    for stamp_s, next_s in pairwise(stamps_s[3:]):
        walk(predictor, [stamp_s])
        for now_s in (stamp_s + 0.05, next_s + 0.04):
            forecast = predictor.predict(now_s)
            assert (forecast.ids, forecast.reason) == (["a"], "")
            assert np.linalg.norm(forecast.paths[0, 0, -1] - walker(now_s + 4)) < 0.9


@pytest.mark.parametrize("rate_hz", [0.1, 0.5, 0.9])
def test_a_slower_tracker_is_never_ok_once_its_rate_shows(baseline, rate_hz):
    first_s, *later_s = stamps_at(rate_hz, NO_JITTER, 6)
    walk(baseline, [first_s])
    for stamp_s in later_s:
        walk(baseline, [stamp_s])
        assert f"{1 / rate_hz:.3g} s apart" in baseline.predict().reason
    walk(baseline, [stamp_s + 0.1])
    assert baseline.predict().status == "ok"


def test_people_reported_one_by_one_do_not_make_a_slow_tracker_look_quick(baseline):
    for second in range(6):
        for person in range(12):
            baseline.observe(second + person / 1000, [person], [[3 * person, 0]])
    assert (baseline.predict(5.95).status, len(baseline.predict(6.05).ids)) == ("ok", 12)
    assert baseline.predict(7.0).status == "degraded"


@pytest.mark.parametrize("hidden_s", [0.7, 1.0, 1.3, 1.7, 2.1])
def test_a_walker_who_was_hidden_walks_on(baseline, hidden_s):
    walk(baseline, np.arange(31) / 10)
    for stamp_s in np.arange(3.1, 3 + hidden_s - 0.01, 0.1):
        baseline.observe(stamp_s, [], [])
    walk(baseline, [3 + hidden_s])
    np.testing.assert_allclose(baseline.predict().paths[0, 0, -1], walker(7 + hidden_s), atol=1e-3)


@pytest.mark.parametrize("speed_m_s", [2, 3, 5, 8])
@pytest.mark.parametrize("model", ["spu-bert", "led", "venue-graph"])
def test_a_fast_straight_mover_is_forecast_within_5_percent(model, speed_m_s):
    rng, predictor = np.random.default_rng(0), Predictor.load(model)
    starts = START_M + np.outer(range(30), [100, 0])
    velocity = speed_m_s * VELOCITY_M_S / np.linalg.norm(VELOCITY_M_S)
    for stamp_s in np.arange(21) / 10:
        xy = starts + velocity * stamp_s + rng.normal(0, 0.03, starts.shape)
        predictor.observe(stamp_s, range(30), xy)
    errors_m = np.linalg.norm(predictor.predict().paths[:, 0, -1] - starts - 6 * velocity, axis=1)
    assert errors_m.mean() < 0.05 * 4 * speed_m_s


@pytest.mark.parametrize(("rate_hz", "status"), [(0.8, "degraded"), (0.9, "degraded"), (1, "ok")])
def test_jitter_does_not_hide_a_rate_under_1_hz(baseline, rate_hz, status):
    stamps_s = (np.arange(60) + np.random.default_rng(0).uniform(-0.1, 0.1, 60)) / rate_hz
    statuses = [baseline.step(stamp_s, [], []).status for stamp_s in stamps_s]
    assert set(statuses[9:]) == {status}


def test_a_latency_at_the_limit_has_one_status_until_it_falls(baseline):
    rng, statuses = np.random.default_rng(0), []
    stamps_s = np.arange(150) / 5
    arrivals_s = stamps_s + np.where(stamps_s < 25, rng.uniform(0.45, 0.57, 150), 0.3)
    for now_s in np.arange(300) / 10:
        for stamp_s in stamps_s[(now_s - 0.1 < arrivals_s) & (arrivals_s <= now_s)]:
            baseline.observe(stamp_s, [], [])
        statuses.append(baseline.predict(now_s + 0.005).status)
    assert (set(statuses[50:240]), set(statuses[270:])) == ({"degraded"}, {"ok"})


def test_a_cyclist_keeps_their_speed_through_10_cm_of_noise():
    rng, predictor = np.random.default_rng(0), Predictor.load()
    starts = START_M + np.outer(range(30), [0, 100])
    for stamp_s in np.arange(41) / 10:
        predictor.observe(stamp_s, range(30), starts + rng.normal([8 * stamp_s, 0], 0.1, (30, 2)))
    errors_m = np.linalg.norm(predictor.predict().paths[:, 0, -1] - starts - [64, 0], axis=1)
    assert errors_m.mean() < 0.05 * 32
