"""Frozen trackers, trackers that republish, and people who really stand still."""

import numpy as np
import pytest

from edge_pred import Predictor
from edge_pred.core.settings import Sampling, Tracking
from edge_pred.core.transforms import Pose, as_xy, robot_from_world
from edge_pred.memory.pieces import samples_in_site
from edge_pred.tracking.observation import Measurements, Observation
from edge_pred.tracking.reasons import Cause
from edge_pred.tracking.tracker import Tracker

FREEZE_S = 3.0


def robot_at(stamp_s, speed_m_s):
    turned_rad = speed_m_s * stamp_s / 4
    return Pose(40 + 4 * np.sin(turned_rad), -20 - 4 * np.cos(turned_rad), turned_rad)


def messages(
    people=5,
    speed_m_s=1.3,
    rate_hz=10,
    noise_m=0.02,
    grid_m=0.0,
    robot_m_s=0.0,
    measured_hz=None,
    frozen_s=(np.inf, np.inf),
    stops_s=np.inf,
    in_world=False,
    until_s=6.0,
    seed=0,
):
    """Observations in shuffled rows, each with the people's true places."""
    rng, rows, measured = np.random.default_rng(seed), np.arange(people), None
    starts = 45 - 20j + 12j * rows
    velocities_m_s = speed_m_s * np.exp(1j * rng.uniform(0, 7, people))
    for stamp_s in np.arange(round(until_s * rate_hz) + 1) / rate_hz:
        pose = robot_at(stamp_s, robot_m_s)
        truth = starts + velocities_m_s * np.minimum(stamp_s, stops_s)
        number = int(stamp_s * (measured_hz or rate_hz) + 1e-6)
        if number != measured and not frozen_s[0] < stamp_s < frozen_s[1]:
            measured = number
            xy = as_xy(truth if in_world else robot_from_world(truth, pose))
            xy = xy + rng.normal(0, noise_m, xy.shape)
            xy = (xy / grid_m).round() * grid_m if grid_m else xy
        own = as_xy(robot_from_world(xy @ [1, 1j], pose)) if in_world else xy
        order = rng.permutation(people)
        yield Observation(stamp_s, order.tolist(), own[order], pose), truth


def causes(**scene):
    tracker, found = Tracker(Sampling(), Tracking()), {}
    for observation, _ in messages(**scene):
        tracker.update(observation.in_world())
        reason = tracker.health.reason(observation.stamp_s)
        found[observation.stamp_s] = reason and reason.cause
    return found


def between(found, from_s, until_s=np.inf):
    return {cause for stamp_s, cause in found.items() if from_s <= stamp_s <= until_s}


FROZEN = [
    {},
    {"noise_m": 0},
    {"people": 1},
    {"people": 1, "speed_m_s": 0},
    {"people": 1, "speed_m_s": 7, "rate_hz": 5},
    {"people": 1, "rate_hz": 100},
    {"people": 1, "grid_m": 0.01, "noise_m": 0.03},
    {"grid_m": 0.05},
    {"people": 2, "grid_m": 0.01, "noise_m": 0.004},
    {"noise_m": 0, "robot_m_s": 0.8},
    {"rate_hz": 2},
    {"rate_hz": 30, "measured_hz": 5},
    {"robot_m_s": 0.8},
    {"robot_m_s": 0.8, "in_world": True, "people": 1},
    {"robot_m_s": 0.5, "people": 1, "speed_m_s": 0, "noise_m": 0},
]


@pytest.mark.parametrize("scene", FROZEN, ids=str)
def test_a_frozen_tracker_is_named_within_a_second_and_until_it_recovers(scene):
    found = causes(**scene, frozen_s=(FREEZE_S, 9), until_s=11)
    assert between(found, 0, FREEZE_S) == between(found, 10.1) == {None}
    assert between(found, FREEZE_S + 1, 9) == {Cause.FROZEN}


def test_a_tracker_that_was_frozen_from_the_first_shows_once_the_robot_drives():
    assert between(causes(frozen_s=(0, np.inf), robot_m_s=0.6), 1) == {Cause.FROZEN}


SOUND = [
    {"speed_m_s": 0},
    {"speed_m_s": 0, "robot_m_s": 0.8},
    {"speed_m_s": 0, "noise_m": 0.01, "grid_m": 0.05, "people": 2},
    {"people": 1, "stops_s": 3},
    {"people": 2, "stops_s": 3, "robot_m_s": 0.8},
    {"people": 1, "stops_s": 3, "grid_m": 0.01, "rate_hz": 30},
    {"people": 1, "stops_s": 3, "grid_m": 0.05, "in_world": True, "robot_m_s": 0.8},
    {"stops_s": np.array([1, 2.5, 2.7, 3, 3.1])},
    {"speed_m_s": 0.1, "grid_m": 0.1},
    {"people": 2, "stops_s": 3},
    {"people": 2, "stops_s": 3, "grid_m": 0.001},
    {"stops_s": 3.07},
    {"stops_s": 2.98, "rate_hz": 5},
    {"stops_s": 3, "robot_m_s": 0.8},
]


@pytest.mark.parametrize("scene", SOUND, ids=str)
def test_people_who_really_stand_are_ok(scene):
    assert between(causes(**{"noise_m": 0} | scene), 0) == {None}


def test_a_group_that_slows_to_a_halt_together_is_ok(baseline):
    for stamp_s in np.arange(50) / 10:
        left_m = 0.9 * max(2.5 - stamp_s, 0) ** 2 / 2
        forecast = baseline.step(stamp_s, range(5), [[-left_m, row] for row in range(5)])
        assert forecast.status == "ok"


def test_a_simulator_with_uneven_steps_whose_people_all_reach_their_goals_is_ok(baseline):
    stamps_s = np.cumsum(np.random.default_rng(0).uniform(0.05, 0.15, 50))
    for stamp_s in stamps_s:
        x_m = 1.3 * min(stamp_s, stamps_s[30] - 0.01)
        assert baseline.step(stamp_s, range(5), [[x_m, row] for row in range(5)]).status == "ok"


def test_a_localiser_that_jitters_and_corrects_itself_carries_nobody(baseline):
    rng = np.random.default_rng(0)
    for tick in range(150):
        pose = rng.normal(0, [0.02, 0.02, 0.002]) * (tick < 80) + [0.3 * (tick // 50), 0, 0]
        assert baseline.step(tick / 10, range(3), [[2, 1], [3, -1], [5, 0]], pose).status == "ok"


@pytest.mark.parametrize(("rate_hz", "measured_hz"), [(30, 2), (30, 5), (30, 10), (15, 10)])
@pytest.mark.parametrize("speed_m_s", [0, 1.3, 7])
@pytest.mark.parametrize("noise_m", [0, 0.02])
def test_a_tracker_that_republishes_is_read_at_its_own_rate(
    rate_hz, measured_hz, speed_m_s, noise_m
):
    tracker = Tracker(Sampling(), Tracking())
    scene = messages(2, speed_m_s, rate_hz, noise_m, 0, 0.8, measured_hz, until_s=4)
    for observation, truth in scene:
        tracker.update(observation.in_world())
        assert not tracker.health.reason(observation.stamp_s)
        if observation.stamp_s > 2.5:
            people = tracker.people(observation.stamp_s)
            own = people.courses[:2]
            now = own["point"] + own["velocity_m_s"] * (observation.stamp_s - own["seen_s"])
            assert np.abs(now - truth[people.ids]).max() < 0.15


def test_a_frozen_tracker_without_ids_is_named():
    tracker = Tracker(Sampling(), Tracking())
    for observation, _ in messages(frozen_s=(FREEZE_S, np.inf), until_s=4):
        stamp_s, ids, points, *_ = observation.in_world()
        tracker.update(Measurements(stamp_s, [None] * len(ids), points))
    assert tracker.health.reason(4).cause is Cause.FROZEN


@pytest.fixture(scope="module")
def learner():
    return Predictor.load()


@pytest.mark.parametrize("scene", [{}, {"people": 1, "rate_hz": 5}, {"robot_m_s": 0.8}], ids=str)
def test_nothing_frozen_is_learned(learner, scene):
    learner.reset()
    for observation, truth in messages(**scene, frozen_s=(FREEZE_S, 9), until_s=13):
        forecast = learner.step(*observation)
        if observation.stamp_s == FREEZE_S:
            coverage = learner.coverage
        elif observation.stamp_s == 9:
            np.testing.assert_equal(learner.coverage[4.0], coverage[4.0])
            assert np.abs(forecast.positions @ [1, 1j] - truth[forecast.ids]).max() < 0.1
    stored = learner.remembered()
    steps_m = np.abs(np.diff(samples_in_site(stored.pieces, stored.grid_in_site)))
    assert 0.4 < np.nanmin(steps_m) < np.nanmax(steps_m) < 0.65
