import pickle

import numpy as np
import pytest

from edge_pred.core.settings import Sampling, Tracking
from edge_pred.core.transforms import as_xy
from edge_pred.tracking.observation import Measurements
from edge_pred.tracking.tracker import Tracker
from tests.scenes import VELOCITY_M_S, forecast_for, walk


def statuses(predictor, frames):
    return [predictor.step(*frame).status for frame in frames]


def test_a_steady_tracker_is_ok_and_a_silent_one_is_not(baseline):
    assert (baseline.predict().status, baseline.predict(1.0).ids) == ("degraded", [])
    walk(baseline, np.arange(21) * 0.1)
    assert (baseline.predict(2.4).status, baseline.predict().reason) == ("ok", "")
    assert (
        baseline.predict(2.7).reason
        == "the newest input is 0.7 s old. Is the tracker still running?"
    )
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


@pytest.mark.parametrize("rate_hz", [2, 10, 30])
@pytest.mark.parametrize(
    ("unit_m", "said"), [(1e-3, "millimetres"), (1e-2, "centimetres"), (1e3, "kilometres")]
)
def test_positions_in_another_unit_are_named(baseline, rate_hz, unit_m, said):
    for number in range(8 * rate_hz):
        xy = np.array([[3, 1], [6, -2]]) + VELOCITY_M_S * number / rate_hz
        forecast = baseline.step(number / rate_hz, [1, 2], xy / unit_m)
        assert said in forecast.reason or number < 2 * rate_hz


def test_one_person_on_top_of_the_robot_is_a_wrong_unit(baseline):
    frames = [(n / 10, [1], [[0.004, 0.001]], (n / 10, 5, 0)) for n in range(9)]
    assert "centimetres of the robot" in forecast_for(baseline, frames).reason


@pytest.mark.parametrize(
    ("start_deg", "turn_deg_s"), [(0, 30), (0, 12), (10, 5), (90, 0), (-40, 1)]
)
def test_a_yaw_in_degrees_is_named_and_the_same_in_radians_is_ok(baseline, start_deg, turn_deg_s):
    yaws_rad = np.radians(start_deg + turn_deg_s * np.arange(60) / 10)
    robot = np.cumsum(0.08 * np.exp(1j * yaws_rad))
    own = as_xy((4 + 3j - robot) * np.exp(-1j * yaws_rad))
    for convert, is_wrong in ((float, False), (np.degrees, True)):
        baseline.reset()
        for n, yaw_rad in enumerate(yaws_rad):
            pose = (robot[n].real, robot[n].imag, convert(yaw_rad))
            reason = baseline.step(n / 10, [1], own[[n]], pose).reason
            assert "radians" in reason or n < 20 if is_wrong else not reason


def test_a_yaw_that_counts_whole_turns_is_ok(baseline):
    yaws_rad = np.arange(400) / 10
    frames = [(t, [], [], (np.sin(t), -np.cos(t), t)) for t in yaws_rad]
    assert set(statuses(baseline, frames)) == {"ok"}


def test_a_tracker_that_is_always_too_late_is_never_ok(baseline):
    for number in range(20):
        walk(baseline, [number / 10])
        assert "0.7 s old" in baseline.predict(number / 10 + 0.7).reason or number == 0


def test_a_forecast_can_be_sent_to_another_process(predictor):
    forecast = predictor.step(0, [1], [[0, 0]])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(forecast)).radius(), forecast.radius())


@pytest.mark.parametrize("rate_hz", [1, 2, 10])
@pytest.mark.parametrize("turn_deg_s", [30, -90])
def test_a_yaw_in_degrees_is_named_when_the_robot_turns_on_the_spot(baseline, rate_hz, turn_deg_s):
    for number in range(4 * rate_hz):
        pose = (0, 0, turn_deg_s * number / rate_hz)
        forecast = baseline.step(number / rate_hz, [1], [[2, 1]], pose)
        assert "degrees" in forecast.reason or number < 2


def test_a_filtered_yaw_that_overshoots_as_it_wraps_is_ok(baseline):
    frames = [(n / 10, [1], [[2, 1]], (0, 0, 3.143 * (-1) ** n)) for n in range(9)]
    assert set(statuses(baseline, frames)) == {"ok"}


@pytest.mark.parametrize("rate_hz", [1, 10, 30])
@pytest.mark.parametrize("has_ids", [False, True], ids=["no ids, in mm", "a new id each time"])
def test_people_who_are_never_seen_twice_are_not_ok(baseline, rate_hz, has_ids):
    for number in range(4 * rate_hz):
        ids, step = ([number], 3) if has_ids else ([None], 1300 / rate_hz)
        baseline.update(Measurements(number / rate_hz, ids, np.array([step * number + 1j])))
        assert "seen twice" in baseline.predict().reason or number < 2 * rate_hz


def test_stray_bad_samples_do_not_prolong_another_fault(baseline):
    frames = [
        (n / 10, [1, 2], [[1, 1], [2 if n % 4 else np.nan, 2]], (30.0 * (n >= 5), 0, 0))
        for n in range(30)
    ]
    assert statuses(baseline, frames) == ["ok"] * 5 + ["degraded"] * 10 + ["ok"] * 15


@pytest.mark.parametrize(("rate_hz", "offset_s"), [(1, 0), (1, 0.005), (30, 0.01)])
def test_a_camera_at_1_hz_that_shares_an_id_is_named(baseline, rate_hz, offset_s):
    for number in range(8 * rate_hz):
        stamp_s = number / rate_hz
        baseline.observe(stamp_s, [0], [[stamp_s, 0]])
        if not number % rate_hz:
            reason = baseline.step(stamp_s + offset_s, [0], [[stamp_s, 5]]).reason
    assert "share an id" in reason


def test_a_track_that_restarts_every_second_is_not_ok(baseline):
    frames = [(n / 10, [1], [[1.3 * (n // 10), 0]]) for n in range(100)]
    assert set(statuses(baseline, frames)[60:]) == {"degraded"}


def test_scattered_glitches_of_a_quick_tracker_are_ok(baseline):
    glitches = as_xy(2 * np.exp(2.4j * np.arange(300) / 12) * (np.arange(300) % 12 == 11))
    frames = [(n / 30, [1], [VELOCITY_M_S * n / 30 + glitches[n]]) for n in range(300)]
    assert set(statuses(baseline, frames)) == {"ok"}


@pytest.mark.parametrize("warns", [False, True])
def test_a_warning_is_logged_once_but_not_by_a_tracker_that_only_judges(caplog, warns):
    tracker = Tracker(Sampling(), Tracking(), warns)
    for number in range(6):
        tracker.update(Measurements(2.0 * number, [1], np.array([1j])))
    assert ["2 s apart" in message for message in caplog.messages] == [True] * warns
