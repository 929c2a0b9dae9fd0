import pickle

import numpy as np

from tests.scenes import walk, walker


def statuses(predictor, frames):
    return [predictor.step(*frame).status for frame in frames]


def test_a_steady_tracker_is_ok_and_a_silent_one_is_not(baseline):
    assert (baseline.predict().status, baseline.predict(1.0).ids) == ("degraded", [])
    walk(baseline, np.arange(21) * 0.1)
    assert (baseline.predict(2.4).status, baseline.predict().reason) == ("ok", "")
    assert baseline.predict(2.7).reason == "the newest input is 0.7 s old"
    assert baseline.predict(9.0).status == "degraded"
    assert baseline.step(9.0, [], []).status == "ok"


def test_a_reset_degrades_for_a_second(baseline):
    frames = [(n / 10, [1], [[1, 1]], (30.0 * (n >= 5), 0, 0)) for n in range(20)]
    assert statuses(baseline, frames) == ["ok"] * 5 + ["degraded"] * 10 + ["ok"] * 5
    assert "time went back" in baseline.step(*frames[0]).reason
    assert "pose jumped" in baseline.step(*frames[5]).reason
    baseline.reset()
    assert baseline.step(*frames[0]).status == "ok"


def test_one_bad_sample_is_ok_and_a_run_of_them_is_not(baseline):
    bad = {3, *range(10, 16)}
    frames = [(n / 10, [1, 2], [[1, 1], [np.nan if n in bad else 2, 2]]) for n in range(30)]
    assert statuses(baseline, frames) == ["ok"] * 13 + ["degraded"] * 12 + ["ok"] * 5


def test_a_tracker_too_slow_to_show_motion_is_degraded_until_it_speeds_up(baseline):
    frames = [(stamp_s, [1], [walker(stamp_s)]) for stamp_s in (0, 1, 2, 3, 4, 4.2)]
    assert statuses(baseline, frames) == ["ok"] * 3 + ["degraded"] * 2 + ["ok"]


def test_a_forecast_can_be_sent_to_another_process(predictor):
    forecast = predictor.step(0, [1], [[0, 0]])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(forecast)).radius(), forecast.radius())
