from itertools import starmap

import numpy as np
import pytest

from edge_pred import InputError, Predictor
from edge_pred.core.transforms import as_xy
from edge_pred.offline.data.generated import generated_crowd
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.driving.costs import ARMS, GRID, KALMAN, PRESENT, RISK
from edge_pred.offline.driving.crossings import Crossing, hard_crossings
from edge_pred.offline.driving.drive import Outcome, Run, drive, judged, outcomes
from edge_pred.offline.driving.perception import Perception
from edge_pred.offline.driving.robot import Robot
from edge_pred.offline.driving.scene import WARM_UP_TICKS, Replayed, Scene

START_M, AHEAD, NOON_S = 412 - 873j, np.exp(0.7j), 1.8e9
BLIND = Run(ARMS[PRESENT].cost, 0)


@pytest.fixture(scope="module")
def predictor():
    return Predictor.load()


def tuned(name):
    return Run(ARMS[name].cost, ARMS[name].weights[1])


def scene_of(place_m, from_s=-3.0, rate_hz=10, noise_m=None):
    """One person, whose place is given by the time, with the goal 8 m along the real axis."""
    times_s = np.arange(from_s, 12, 1 / rate_hz)
    xy = as_xy(START_M + AHEAD * (place_m(times_s) + 0 * times_s))
    recording = Recording.from_rows("a walker", NOON_S + times_s, ["a"] * len(xy), xy)
    return Scene.of(Crossing(recording, NOON_S, START_M, START_M + 8 * AHEAD, 0), noise_m)


def crosser(times_s):
    return 4 + 1.3j * (times_s - 4.33)


@pytest.mark.parametrize("model", ["site-memory-open", "spu-bert", "site-memory"])
def test_forecasts_avoid_a_walker_whom_a_blind_robot_hits(model):
    runs, predictor = [BLIND, *map(tuned, (GRID, KALMAN, RISK))], Predictor.load(model)
    blind, *seeing = starmap(Outcome, outcomes(scene_of(crosser), runs, Robot(), predictor, False))
    assert blind.collision and blind.foreseeable_collision and 8 < blind.time_s < 8.7
    for outcome in seeing:
        assert not outcome.collision and not outcome.timeout and outcome.time_s < 14


def test_a_run_is_the_same_alone_as_beside_others(predictor):
    scene = scene_of(crosser, noise_m=0.03)
    (alone,) = drive(scene, [tuned(RISK)], Robot(), predictor)
    _, beside = drive(scene, [BLIND, tuned(RISK)], Robot(), predictor)
    assert beside == pytest.approx(alone, rel=1e-3)


@pytest.mark.parametrize("robot", [Robot(), Robot(0.5, 0.4)])
def test_the_robot_keeps_its_limits_and_goes_round_someone_standing(predictor, robot):
    speeds_m_s, scene = [], scene_of(lambda _: 4 * robot.speed_m_s + 0.05j)
    goal_m = START_M + 8 * robot.speed_m_s * AHEAD
    (outcome,) = drive(
        scene._replace(crossing=scene.crossing._replace(goal_m=goal_m)),
        [tuned(PRESENT)],
        robot,
        predictor,
        watch=lambda robots, *_: speeds_m_s.append(abs(robots.velocities_m_s[0])),
    )
    assert not outcome.collision and not outcome.timeout
    assert 0.9 * robot.speed_m_s < max(speeds_m_s) < robot.speed_m_s + 1e-6
    assert np.abs(np.diff(speeds_m_s)).max() < robot.acceleration_m_s2 * 0.1 + 1e-6


@pytest.mark.parametrize("rate_hz", [2.5, 10, 15])
def test_messages_arrive_as_recorded_and_never_early(rate_hz):
    scene = scene_of(crosser, rate_hz=rate_hz)
    arrivals = [(tick, one) for tick, due in enumerate(scene.messages) for one in due]
    assert len(arrivals) == pytest.approx(14 * rate_hz, abs=1.01)
    for tick, message in arrivals:
        assert -1e-3 < (tick - WARM_UP_TICKS) / 10 - message.stamp_s < 0.1
        assert abs(message.points[0] - START_M - AHEAD * crosser(message.stamp_s)) < 1e-5


def test_the_filter_and_the_marks_see_the_walker_and_then_lose_them(predictor):
    perception, crowd = Perception(predictor), Replayed(scene_of(crosser))
    for tick in range(WARM_UP_TICKS + 1):
        perception.advance((tick - WARM_UP_TICKS) / 10, crowd.messages(tick))
    paths, deviations_m = perception.filtered(ARMS[KALMAN].cost.tuning)
    assert abs(paths[0, 0, 4] - START_M - AHEAD * crosser(1)) < 0.15
    assert (np.diff(deviations_m) > 0).all() and len(perception.present_m) == 1
    perception.advance(1.5, [])
    assert not len(perception.filtered(ARMS[KALMAN].cost.tuning).paths)
    assert not len(perception.present_m) and not perception.forecast.ids


@pytest.mark.parametrize(
    ("beside_m", "from_s", "expected"),
    [(0.59, -3, (1, 1, 1)), (0.59, 3.5, (1, 0, 1)), (0.61, -3, (0, 0, 1)), (0.81, -3, (0, 0, 0))],
)
def test_collisions_and_near_misses_are_judged_by_the_bodies_gap(beside_m, from_s, expected):
    scene = scene_of(lambda _: 4 + 1j * beside_m, from_s)
    # Full speed, but for a stop of 1 s.
    path_m = START_M + AHEAD * np.interp(np.arange(91), [0, 60, 70, 90], [0, 6, 6, 8])
    found = judged(scene, Robot(), path_m, scene.places[:, WARM_UP_TICKS:][:, :91])
    assert (found.collision, found.foreseeable_collision, found.near_miss) == expected
    assert (found.time_s, found.frozen_s, found.closest_m) == pytest.approx((9, 1, beside_m - 0.6))
    assert not found.timeout and found.jerk_m_s3 == pytest.approx(100 * (5 / 89) ** 0.5)


def test_people_who_react_step_aside_and_return_and_the_tracker_sees_it(predictor):
    scene, detours_m = scene_of(lambda times_s: 8 - times_s + 0.1j), []

    def note(_, crowd, perception, tick):
        detours_m.append(abs(crowd.places_m(tick)[0] - scene.places[0, tick]))
        assert abs(perception.present_m[0] - crowd.places_m(tick)[0]) < 1e-5

    (replayed,) = drive(scene, [BLIND], Robot(), predictor)
    (reacting,) = drive(scene, [BLIND], Robot(), predictor, True, note)
    assert reacting.closest_m > replayed.closest_m + 0.25
    assert detours_m[0] == 0 and detours_m[-1] < max(detours_m) / 2


@pytest.mark.parametrize("robot", [Robot(), Robot(0.4, 0.5)])
def test_going_straight_collides_on_every_chosen_drive(predictor, robot):
    crossings = hard_crossings([generated_crowd(6, 60)], 8, robot)
    assert len({one.start_s for one in crossings}) == 8
    for crossing in crossings:
        (outcome,) = drive(Scene.of(crossing), [BLIND], robot, predictor)
        assert outcome.collision and outcome.time_s < 9


def test_a_recording_with_no_walker_is_refused():
    with pytest.raises(InputError, match="nobody walks"):
        hard_crossings([scene_of(lambda _: 4j).crossing.recording], 5, Robot())
