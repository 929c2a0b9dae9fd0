"""The failures that others met, on a simulated clock. tests/ros/live repeats many over DDS."""

import math
import tracemalloc

import numpy as np
import pytest

from edge_pred import Predictor
from edge_pred.ros.intake.adapters import Detection, Detections
from edge_pred.ros.serving.diagnostics import TickTimes, diagnostics
from edge_pred.ros.serving.parameters import Parameters
from edge_pred.ros.serving.result import Status
from edge_pred.ros.serving.service import Service
from tests import messages
from tests.messages import CAMERA, VISION, ZED, adapt, detection, drive, tracks

STANDING_M = (7.0, 1.0)


def serving(**given):
    return Service(Parameters(**given), Predictor.load("constant-velocity"))


def standing(duration_s, **options):
    times_s = np.arange(0, duration_s, 0.1)
    return drive([(time_s, [1], [STANDING_M]) for time_s in times_s], **options)


def play(service, sent):
    """Deliver (arrival, topic, message) rows, and return the ticks' results in between."""
    results, due_s = [], sent[0][0] + 0.095
    for arrival_s, topic, message in sent:
        while due_s < arrival_s:
            results.append(service.tick(due_s))
            due_s += 0.1
        if topic == "/tracks":
            service.add_detections(adapt(message.__msgtype__, message), arrival_s)
        elif topic == "/odom":
            service.frames.add_odometry(message, "base_link")
        else:
            service.frames.add_tf(message, static=topic == "/tf_static")
    return results


def show(service, stamp_s, found, kind=VISION):
    service.add_detections(adapt(kind, tracks(kind, stamp_s, "odom", found)), stamp_s)
    return service.tick(stamp_s)


def assert_stands_still(results):
    paths = np.concatenate([result.forecast.paths for result in results])
    assert len(paths) and np.abs(paths - STANDING_M).max() < 0.01


@pytest.mark.parametrize("poses", ["/tf", "/odom"])
def test_a_standing_person_stays_still_for_a_turning_robot_with_late_detections(poses):
    results = play(serving(), standing(3, late_s=0.15, poses=poses))
    assert_stands_still(results)
    assert {result.status for result in results[4:]} == {Status.OK}
    assert results[10].forecast.age_s == pytest.approx(0.195)


def test_tracks_wait_for_late_and_stalled_odometry():
    def delayed(at_s):
        return 1001.5 if 1001 < at_s < 1001.5 else at_s + 0.04

    sent = [(delayed(s) if t == "/tf" else s, t, m) for s, t, m in standing(3, late_s=0)]
    service = serving()
    results = play(service, sorted(sent, key=lambda one: one[0]))
    assert_stands_still(results)
    assert "'base_link' to 'odom' ends" in results[16].reason and results[16].forecast.ids == ["1"]
    assert results[-2].status == Status.OK and not service.counts["dropped_no_transform"]


def test_a_missing_transform_is_no_input_and_never_the_identity():
    service = serving()
    results = play(service, [one for one in standing(2) if one[1] != "/tf_static"])
    assert {result.status for result in results} == {Status.NO_INPUT}
    assert f"links '{CAMERA}' to 'odom'" in results[-1].reason
    assert service.counts["dropped_no_transform"] > 10


def test_one_box_in_an_unknown_frame_does_not_hide_the_others():
    service = serving(transform_wait_s=0.1)
    boxes = [detection(VISION, 1, (1, 1)), detection(VISION, 2, (2, 2), frame="nowhere")]
    result = [show(service, 5 + tick / 10, boxes) for tick in range(5)][-1]
    assert (result.forecast.ids, result.status) == (
        ["1"],
        Status.DEGRADED,
    ) and "nowhere" in result.reason


def test_a_looping_bag_keeps_static_transforms_and_resumes():
    service = serving()
    play(service, drive([(s / 10, [5], [(2 + s / 10, 2)]) for s in range(20)], start_s=1060))
    results = play(service, [one for one in standing(2) if one[1] != "/tf_static"])
    assert_stands_still(results)
    assert results[-1].forecast.ids == ["1"] and results[-1].status == Status.OK
    assert service.counts["resets_by_time"] == 1 and not service.counts["missed_ticks"]
    assert not service.counts["dropped_no_transform"]


@pytest.mark.parametrize(
    ("stamp_s", "said"),
    [(0, "zero, 1700000000.000 s behind"), (1.6e9, "100000000.000 s behind"), (1.7e9 + 3, "ahead")],
)
def test_stamps_on_another_clock_are_refused_with_their_offset(stamp_s, said):
    service = serving()
    service.add_detections(adapt(VISION, tracks(VISION, stamp_s, "odom", {1: (1, 1)})), 1.7e9)
    found = diagnostics(service, service.tick(1.7e9), TickTimes(), None)
    assert found.level == 2 and said in found.message
    assert float(found.values["stamp_offset_s"]) == stamp_s - 1.7e9
    assert found.values["dropped_wrong_stamp"] == "1"
    assert show(service, 1.7e9 + 0.1, {1: (1, 1)}).forecast.ids == ["1"]


def test_a_coasted_person_ages_and_then_goes():
    service = serving()
    show(service, 1.0, {1: (3, 3)}, ZED)
    guess = [detection(ZED, 1, (9, 9), tracking_state=2)]
    results = [show(service, 1 + tick / 10, guess, ZED) for tick in range(1, 13)]
    assert (
        results[4].forecast.age_s == pytest.approx(0.5) and (results[4].forecast.paths == 3).all()
    )
    assert (results[-1].forecast.ids, results[-1].status) == ([], Status.OK)


@pytest.mark.parametrize(
    ("xyz", "cause"),
    [((0, 0, 0), "at_origin"), ((math.nan, 1, 0), "non_finite"), ((9, 9, 0), "impossible")],
)
def test_one_bad_sample_is_counted_and_harms_nobody(xyz, cause):
    service = serving()
    for tick in range(9):
        result = show(
            service, 1 + tick / 10, {1: (tick / 10 + 1, 5), 2: xyz if tick == 7 else (2, 2)}
        )
    np.testing.assert_allclose(result.forecast.paths[:, 0, -1], [(5.8, 5), (2, 2)], atol=1e-4)
    assert service.counts[f"dropped_{cause}"] == 1 and result.status == Status.OK


def test_a_person_whose_position_stays_unusable_degrades_the_status():
    service = serving()
    ticks = [show(service, 1 + n / 10, {1: (1, 5), 2: (math.nan, 1)}) for n in range(15)]
    assert [one.status for one in ticks] == [Status.OK] * 4 + [Status.DEGRADED] * 11
    assert [show(service, 2.5 + n / 10, {1: (1, 5)}) for n in range(11)][-1].status == Status.OK


def test_people_with_no_position_are_not_nobody():
    result = show(serving(), 1.0, {1: (0, 0, 0)})
    assert result.status == Status.NO_INPUT and "3D boxes" in result.reason


def test_nobody_and_no_input_look_different():
    service = serving()
    assert len(show(service, 1.0, {n: (n, 1) for n in range(10)}).forecast.ids) == 10
    nobody = [show(service, 1 + tick / 10, {}) for tick in range(1, 13)][-1]
    assert (nobody.forecast.ids, nobody.status) == ([], Status.OK)
    assert service.tick(2.8).status == Status.DEGRADED
    dead = service.tick(3.3)
    assert (dead.forecast.ids, dead.status) == (
        [],
        Status.NO_INPUT,
    ) and "silent for 1.1 s" in dead.reason
    assert service.counts["missed_ticks"] == 8


def test_input_older_than_keep_s_is_not_taken_for_nobody():
    results = play(serving(keep_s=0.3), standing(2, late_s=0.35))
    assert {result.status for result in results} == {Status.NO_INPUT}


@pytest.mark.parametrize(
    ("label", "status"), [("chair", Status.OK), ("15", Status.DEGRADED), ("ped", Status.DEGRADED)]
)
def test_diagnostics_list_the_labels_when_all_are_filtered_out(label, status):
    service = serving()
    result = show(service, 1.0, [detection(VISION, 1, (1, 1), label=label)])
    found = diagnostics(service, result, TickTimes(), None)
    assert result.status == status and found.level == 1 and f"seen are {label}" in found.message
    assert diagnostics(service, show(service, 1.1, {2: (2, 2)}), TickTimes(), None).level == 0


def test_diagnostics_give_the_coverage_at_three_times():
    service = serving()
    for tick in range(60):
        result = show(service, 1 + tick / 10, {1: (1, 1)})
        values = diagnostics(service, result, TickTimes(), None).values
        if tick == 35:
            assert [values[f"coverage_{at}s"] for at in (1, 2, 4)] == ["1.000", "1.000", "nan"]
    assert values["coverage_4s"] == "1.000"


def test_detections_without_ids_get_a_velocity():
    service = serving()
    for tick in range(10):
        boxes = [detection(VISION, None, (1 + tick / 10, y_m)) for y_m in (1, 2)[:: (-1) ** tick]]
        result = show(service, 1 + tick / 10, boxes)
    np.testing.assert_allclose(
        sorted(result.forecast.paths[:, 0, -1].tolist(), key=lambda p: p[1]),
        [(5.9, 1), (5.9, 2)],
        atol=1e-4,
    )


def test_an_odometry_restart_does_not_send_anyone_flying():
    service = serving()
    for tick in range(10):
        stamp_s, x_m = 1 + tick / 10, 0.0 if tick < 8 else 30.0
        service.frames.add_tf(messages.robot_tf(stamp_s, (complex(x_m), 0)), static=False)
        service.add_detections(
            adapt(VISION, tracks(VISION, stamp_s, "base_link", {1: (2, 0)})), stamp_s
        )
    result = service.tick(stamp_s)
    assert (result.forecast.paths == (32, 0)).all() and "pose jumped" in result.reason


def test_input_past_the_limits_is_refused():
    assert "km from the origin" in show(serving(), 1.0, {1: (5e5, 4e6)}).reason
    service = serving()
    crowd = [Detection(str(n), "", 1.0, "odom", (1.0, n, 0.0)) for n in range(1001)]
    service.add_detections(Detections(1.0, crowd), 1.0)
    assert "the limit is 1,000" in service.tick(1.0).reason


def test_memory_stays_flat_over_100_000_ids():
    service = serving()

    def run(ticks):
        for tick in ticks:
            ids = range(tick * 250, (tick + 1) * 250)
            found = [Detection(str(n), "", 1.0, "odom", (1.0 + tick % 50, n % 250, 0)) for n in ids]
            service.add_detections(Detections(tick * 0.45, found), tick * 0.45)

    run(range(340))
    tracemalloc.start()
    run(range(340, 360))
    early = tracemalloc.get_traced_memory()[0]
    run(range(360, 400))
    late = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert late - early < 100_000 and len(service.tick(399 * 0.45).forecast.ids) >= 250


def test_a_forecast_is_due_as_soon_as_a_message_has_its_transform():
    service = serving()
    service.frames.add_tf(messages.robot_tf(0.99, (0j, 0)), static=False)
    service.tick(1.0)
    service.add_detections(adapt(VISION, tracks(VISION, 1.02, "base_link", {1: (2, 0)})), 1.03)
    assert not service.is_due(1.03)
    service.frames.add_tf(messages.robot_tf(1.04, (0j, 0)), static=False)
    assert service.is_due(1.04) and service.tick(1.04).forecast.ids == ["1"]
    assert not service.is_due(1.18) and service.is_due(1.19)


def statuses_for(arrivals_s, late_s, until_s):
    """Of a walker, at each tick."""
    sent = [
        (at_s, "/tracks", tracks(VISION, at_s - late_s, "odom", {1: (at_s - 99, 2)}))
        for at_s in 100 + np.asarray(arrivals_s)
    ]
    end = (100 + until_s, "/tf", messages.robot_tf(0, (0j, 0)))
    return [result.status for result in play(serving(), [*sent, end])]


@pytest.mark.parametrize(
    ("rate_hz", "late_s", "status"),
    [
        (5, 0.35, Status.OK),
        (2, 0.05, Status.OK),
        (1.5, 0.05, Status.OK),
        (1, 0.3, Status.OK),
        (10, 0.45, Status.OK),
        (5, 0.7, Status.DEGRADED),
        (0.8, 0.05, Status.DEGRADED),
        (0.3, 0.05, Status.NO_INPUT),
    ],
)
def test_a_steady_tracker_has_a_steady_status(rate_hz, late_s, status):
    jitter_s = np.random.default_rng(0).uniform(0, 0.03, 30)
    found = statuses_for(np.arange(30) / rate_hz + jitter_s, late_s, 29 / rate_hz)
    settled = found[round(10 / rate_hz * (1 if rate_hz > 0.5 else 2)) + 1 :]
    assert set(settled) == {status}


def test_a_slow_tracker_that_dies_is_no_input():
    found = statuses_for(range(6), 0.05, 9)
    assert (found[60], found[70], found[74]) == (Status.OK, Status.DEGRADED, Status.NO_INPUT)


def test_a_fault_that_keeps_coming_back_holds_the_status_until_it_has_stayed_away():
    arrivals_s = [n / 10 for n in range(160) if not (10 < n < 100 and n % 20 < 8)]
    found = statuses_for(arrivals_s, 0, 16)
    assert (found[25], found[30]) == (Status.DEGRADED, Status.OK)
    assert set(found[46:115]) == {Status.DEGRADED} and set(found[120:]) == {Status.OK}


def test_a_quick_tracker_that_stutters_and_dies_is_no_input_within_a_second():
    found = statuses_for([*np.arange(50) / 10, 5.8, 5.9, 6.8, 6.9], 0, 9)
    assert (found[77], found[79]) == (Status.DEGRADED, Status.NO_INPUT)
