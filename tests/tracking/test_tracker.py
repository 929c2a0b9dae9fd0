import gc
import tracemalloc

import numpy as np
import pytest

from edge_pred import InputError, Predictor
from edge_pred.core.settings import Sampling, Tracking
from edge_pred.core.transforms import as_xy
from edge_pred.tracking import tracker as history_module
from edge_pred.tracking.observation import Observation
from edge_pred.tracking.tracker import Tracker
from tests.scenes import crowd, forecast_for, walk, walker

TWO_SECONDS = np.arange(21) * 0.1


def assert_on_course(forecast, row=0):
    expected = walker(forecast.stamp_s + forecast.times_s)
    np.testing.assert_allclose(forecast.paths[row, 0], expected, atol=1e-4, rtol=0)


def history_of(stamps_s):
    history = Tracker(Sampling(), Tracking())
    for stamp_s in stamps_s:
        history.update(Observation(stamp_s, ["a"], walker(stamp_s)[None]).in_world())
    return history.people(max(stamps_s))


@pytest.mark.parametrize("rate_hz", [2.5, 7, 10, 15, 100, 1000])
def test_samples_lie_a_fifth_of_a_second_apart_at_any_rate(rate_hz):
    rng = np.random.default_rng(0)
    stamps_s = np.cumsum(rng.uniform(0.8, 1.2, int(3 * rate_hz))) / rate_hz
    people = history_of(stamps_s)
    assert people.seen.all()
    expected = walker(stamps_s[-1] - 0.2 * np.arange(9, -1, -1))
    np.testing.assert_allclose(as_xy(people.points_world[0]), expected, atol=1e-9, rtol=0)


def test_a_gap_is_bridged_up_to_2_2_s():
    assert history_of([0.2, 0.3, 2.5]).seen.all()
    assert history_of([0.2, 0.3, 2.6]).seen.sum() == 1


def test_two_thirds_of_a_period_give_a_velocity_and_half_of_one_does_not(baseline):
    walk(baseline, [1, 1.1])
    assert (baseline.predict().paths[0, 0] == walker(1.1)).all()
    walk(baseline, [1 + 2 / 15])
    assert_on_course(baseline.predict())


@pytest.mark.parametrize("seed", range(3))
def test_late_observations_join_by_their_stamps(baseline, seed):
    frames = list(crowd(12, seed))
    lateness_s = np.random.default_rng(seed).uniform(0, 0.9, len(frames))
    arrival = np.argsort([frame[0] for frame in frames] + lateness_s)
    in_order = forecast_for(baseline, frames)
    shuffled = forecast_for(baseline, [frames[index] for index in arrival])
    assert shuffled.ids == in_order.ids
    np.testing.assert_array_equal(shuffled.paths, in_order.paths)


def test_observations_with_one_stamp_merge_and_the_later_wins(baseline):
    baseline.observe(5.0, ["a", "b"], [[1, 1], [2, 2]])
    forecast = baseline.step(5.0, ["c", "a"], [[3, 3], [7, 7]])
    assert forecast.ids == ["a", "b", "c"]
    assert forecast.paths[:, 0, 0].tolist() == [[7, 7], [2, 2], [3, 3]]


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 1e30, 1.7e308, 415.0])
@pytest.mark.parametrize("pose", [None, (0, 0, 0)])
def test_a_bad_position_is_dropped_and_counted(baseline, bad, pose):
    for stamp_s in TWO_SECONDS[:-1]:
        baseline.observe(stamp_s, ["a", "b"], [walker(stamp_s)] * 2, pose)
    forecast = baseline.step(2.0, ["a", "b"], [[bad, bad], walker(2.0)], pose)
    assert (forecast.ids, forecast.dropped_samples) == (["a", "b"], 1)
    assert baseline.counts.dropped_non_finite == (not np.isfinite(bad))
    assert forecast.age_s == pytest.approx([0.1, 0])
    assert_on_course(forecast, 0)
    assert_on_course(forecast, 1)
    assert baseline.predict().dropped_samples == 0


def test_a_first_sighting_that_is_bad_makes_no_person(baseline):
    assert baseline.step(0, [1, 2, 3], [[np.nan, 0], [1, 1], [1e20, 0]]).ids == [2]


@pytest.mark.parametrize(("jump_m", "dropped"), [(1.49, 0), (1.51, 1)])
def test_the_speed_limit_is_fifteen_metres_a_second(baseline, jump_m, dropped):
    baseline.observe(0.0, [1], [[0, 0]])
    assert baseline.step(0.1, [1], [[0, jump_m]]).dropped_samples == dropped


def test_a_late_outlier_is_judged_by_its_neighbours_in_time(baseline):
    walk(baseline, TWO_SECONDS)
    forecast = baseline.step(1.45, ["a"], [walker(1.45) + 3])
    assert forecast.dropped_samples == 1


def test_two_impossible_samples_that_agree_restart_the_history(baseline):
    for stamp_s in TWO_SECONDS:
        baseline.observe(stamp_s, ["a", "b"], [[0, 0], [5, 5]])
    walk(baseline, [2.1])
    assert baseline.predict().paths[0, 0, 0].tolist() == [0, 0]
    walk(baseline, [2.2])
    np.testing.assert_allclose(baseline.predict().positions[0], walker(2.2), atol=0.01, rtol=0)
    walk(baseline, [2.3])
    assert_on_course(baseline.predict())
    assert baseline.predict().paths[1, 0, 0].tolist() == [5, 5]
    assert baseline.counts.restarted_tracks == 1


@pytest.mark.parametrize(
    "samples",
    [
        [(2.1, 50), (2.2, -50), (2.3, 50)],
        [(2.1, 50), (2.1, 50), (2.1, 50)],
        [(2.1, 50), (2.2, 50), (2.3, 0), (2.4, 50)],
    ],
    ids=["disagreeing", "one stamp", "interrupted"],
)
def test_other_runs_of_impossible_samples_do_not(baseline, samples):
    baseline.observe(2.0, ["a"], [[0, 0]])
    for stamp_s, x_m in samples:
        forecast = baseline.step(stamp_s, ["a"], [[x_m, 0]])
    assert not forecast.paths.any()


def test_time_going_back_by_over_a_second_resets_everyone(baseline):
    walk(baseline, TWO_SECONDS)
    assert baseline.step(1.0, ["b"], [[0, 0]]).ids == ["a", "b"]
    forecast = baseline.step(0.9, ["c"], [[0, 0]])
    assert (forecast.ids, forecast.stamp_s, baseline.counts.resets_by_time) == (["c"], 0.9, 1)


@pytest.mark.parametrize(
    ("pose", "ids"),
    [((0.2, 0, -3.1), ["b", "a"]), ((5, 0, 3.1), ["b"]), ((0, 0, 1), ["b"])],
    ids=["yaw wraps round", "position jumps", "yaw jumps"],
)
def test_an_impossible_jump_of_the_robot_resets_everyone(baseline, pose, ids):
    baseline.observe(0.0, ["a"], [[1, 1]], (0, 0, 3.1))
    assert baseline.step(0.1, ["b"], [[4, 1]], pose).ids == ids


def test_hidden_people_follow_the_seen_until_keep_s_has_passed(baseline):
    walk(baseline, TWO_SECONDS)
    forecast = baseline.step(3.0, [9, 3], [[0, 0], [1, 1]])
    assert forecast.ids == [9, 3, "a"]
    assert forecast.age_s.tolist() == [0, 0, 1]
    assert_on_course(forecast, 2)
    assert baseline.predict(3.05).ids == [9, 3]
    assert baseline.predict(60).ids == []


def test_keep_s_is_a_setting():
    patient = Predictor.load("constant-velocity", keep_s=5)
    walk(patient, TWO_SECONDS)
    assert_on_course(patient.step(6.5, [], []))


@pytest.mark.parametrize("interval_s", [0.1, 0.001])
def test_memory_is_flat_over_new_ids_and_high_rates(interval_s):
    history = Tracker(Sampling(), Tracking())
    new_per_call, calls = (20, 300) if interval_s == 0.1 else (0, 4000)

    def bytes_after(first):
        for call in range(first, first + calls):
            ids = list(range(call * new_per_call, call * new_per_call + 40))
            xy = np.zeros((40, 2))
            xy[0] = 100
            history.update(Observation(call * interval_s, ids, xy).in_world())
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        early, late = bytes_after(0), bytes_after(calls)
    finally:
        tracemalloc.stop()
    assert late < 1.1 * early
    assert late < 1e6


def test_too_many_ids_are_refused_until_the_old_ones_expire(baseline, monkeypatch):
    monkeypatch.setattr(history_module, "MAX_REMEMBERED_IDS", 10)
    baseline.observe(0.0, range(8), np.zeros((8, 2)))
    baseline.observe(0.1, range(8), np.zeros((8, 2)))
    with pytest.raises(InputError, match="over 10 different ids"):
        baseline.observe(0.2, range(8, 16), np.zeros((8, 2)))
    assert baseline.predict().stamp_s == 0.1
    assert len(baseline.step(9.0, range(8, 16), np.zeros((8, 2))).ids) == 8
