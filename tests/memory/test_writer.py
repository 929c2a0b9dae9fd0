"""What a predictor learns from tracks, and what it must not."""

import numpy as np
import pytest

from edge_pred import Predictor
from edge_pred.core.settings import KEYFRAME_S
from edge_pred.core.transforms import Pose, as_points, as_xy, composed, robot_from_world
from edge_pred.features.encoding import encode
from edge_pred.features.inputs import DOUBT, PRESENT
from edge_pred.memory.pieces import samples_in_site

CORNER = 412.0 - 873.0j
ALONG = np.exp(0.7j)
EVERY_S, APPROACH_S, SPEED_M_S = 3.0, 4.0, 1.2
ROBOT = Pose(CORNER.real + 15, CORNER.imag, 0.3)


def corner(until_s, from_s=0.0, turn=1j, period_s=0.1):
    """(stamp, ids, points): people who all turn at one corner, one after another."""
    for tick in range(round(from_s / period_s), round(until_s / period_s) + 1):
        stamp_s = tick * period_s
        ids = np.arange(int(stamp_s / EVERY_S + 1e-6) + 1)
        past_s = stamp_s - ids * EVERY_S - APPROACH_S
        points = CORNER + ALONG * (SPEED_M_S * past_s * np.where(past_s > 0, turn, 1))
        points += 0.1 * np.exp(2.4j * ids)
        yield stamp_s, ids[past_s < 5].tolist(), points[past_s < 5]


def play(predictor, frames, pose=None):
    """`pose` is where the robot thinks that it is."""
    for stamp_s, ids, points in frames:
        predictor.observe(
            stamp_s, ids, as_xy(robot_from_world(points, ROBOT) if pose else points), pose
        )
    return predictor.predict()


def turn_m(forecast):
    """How far left the newest person is forecast to get."""
    moved = as_points(forecast.paths[:, 0, -1] - forecast.positions)
    return (moved[np.argmax(forecast.ids)] / ALONG).imag


def samples(predictor):
    stored = predictor.remembered()
    return samples_in_site(stored.pieces, stored.grid_in_site)


def off_route_m(points):
    own = (points[np.isfinite(points)] - CORNER) / ALONG
    return np.minimum(np.abs(own.real), np.abs(own.imag)).max()


@pytest.mark.parametrize("period_s", [1 / 30, 0.1, 0.5])
def test_people_are_forecast_round_the_corner_where_others_turned(period_s):
    learning, fixed = (
        turn_m(play(Predictor.load(adapt=adapt), corner(38.5, period_s=period_s)))
        for adapt in (True, False)
    )
    # They truly get 3 m to the left.
    assert abs(fixed) < 0.5 and 1.8 < learning < 3.6


def test_no_forecast_sees_anything_later_than_itself():
    """Two runs part at 20 s. And each sample that is recalled had been observed by then."""
    runs = []
    for turn in (1j, -1j):
        predictor, frames = Predictor.load(), [*corner(20.0), *corner(30.0, 20.1, turn)]
        runs.append([predictor.step(s, ids, as_xy(points)).paths for s, ids, points in frames])
    same = [np.array_equal(one, other) for one, other in zip(*runs, strict=True)]
    assert all(same[:201]) and not any(same[202:])

    # With x as the clock, a sample's place says when it was made.
    predictor = Predictor.load()
    for stamp_s in np.arange(120) * 0.1:
        predictor.observe(stamp_s, [1], [[stamp_s, 0.0]])
        assert not (samples(predictor).real >= stamp_s).any()
    assert np.nanmax(samples(predictor).real) > stamp_s - 2 * KEYFRAME_S


def test_a_replay_is_identical_and_the_memory_does_not_depend_on_the_asking():
    predictor, runs = Predictor.load(), []
    unasked = play(predictor, corner(20.0))
    for _ in range(2):
        predictor.reset()
        assert not len(samples(predictor))
        runs.append([predictor.step(s, ids, as_xy(points)) for s, ids, points in corner(20.0)][-1])
    np.testing.assert_array_equal(runs[0].paths, runs[1].paths)
    np.testing.assert_array_equal(runs[0].probabilities, runs[1].probabilities)
    # The paths' order follows their probabilities, which learn from the forecasts that are made.
    np.testing.assert_array_equal(np.sort(runs[0].paths, 1), np.sort(unasked.paths, 1))


def test_origin_axes_ids_and_order_change_nothing():
    turn, shift = np.exp(2j), 4e6 - 3e6j
    frames = (
        (s + 1.7e9, [f"p{99 - one}" for one in ids[::-1]], points[::-1] * turn + shift)
        for s, ids, points in corner(29.0)
    )
    usual, other = play(Predictor.load(), corner(29.0)), play(Predictor.load(), frames)
    back = (as_points(other.paths[: len(usual.ids), 0])[::-1] - shift) / turn
    np.testing.assert_allclose(back, as_points(usual.paths[:, 0]), rtol=0, atol=1e-3)


def test_ghosts_leave_nothing():
    rng, predictor = np.random.default_rng(0), Predictor.load(repair_ids=False)
    for tick, (stamp_s, ids, points) in enumerate(corner(40.0)):
        flicker = CORNER + ALONG * (3 + 5 * (tick // 7 % 4) - 3j + 0.1 * (tick % 7))
        leaper = CORNER + ALONG * (9 - 9j + 4 * (tick // 6 % 2) + 0.02 * rng.normal())
        ghosts = {f"flicker {tick // 7}": flicker} | (
            {"leaper": leaper} if 10 < stamp_s < 20 else {}
        )
        predictor.observe(stamp_s, [*ids, *ghosts], as_xy(np.append(points, [*ghosts.values()])))
    assert len(samples(predictor)) > 50 and off_route_m(samples(predictor)) < 0.3


def test_a_leap_between_two_people_is_not_learned():
    predictor = Predictor.load()
    for stamp_s in np.arange(150) * 0.1:
        predictor.observe(stamp_s, [1], [[stamp_s, 2.5 * (stamp_s > 7)]])
    assert (
        np.nanmax(samples(predictor).imag, 1) - np.nanmin(samples(predictor).imag, 1) < 0.5
    ).all()


def test_the_memory_follows_an_odometry_reset():
    steady, reset = Predictor.load(), Predictor.load()
    usual = play(steady, corner(38.5), ROBOT)
    play(reset, corner(30.0), ROBOT)
    after = play(reset, corner(38.5, 30.1), Pose(0.0, 0.0, 0.0))
    assert reset.counts.resets_by_pose == 1
    expected = robot_from_world(as_points(usual.paths[0, 0]), ROBOT)
    assert np.abs(as_points(after.paths[0, 0]) - expected).max() < 0.5
    in_world = samples(reset) * np.exp(1j * ROBOT.yaw_rad) + complex(*ROBOT[:2])
    assert off_route_m(in_world) < 0.3


@pytest.fixture(scope="module")
def corner_file(tmp_path_factory):
    predictor, path = Predictor.load(), tmp_path_factory.mktemp("memory") / "corner.npz"
    play(predictor, corner(40.0))
    predictor.save_memory(path)
    return path


def test_what_was_learned_while_lost_leaves_a_loaded_memory(corner_file):
    predictor = Predictor.load(memory=corner_file)
    loaded = len(samples(predictor))
    play(predictor, corner(15.0), composed(Pose(4.0, -5.0, 0.0), ROBOT))
    assert off_route_m(samples(predictor)) > 2
    play(predictor, corner(25.0, 15.1), ROBOT)
    assert len(samples(predictor)) > loaded and off_route_m(samples(predictor)) < 0.3


@pytest.mark.parametrize(("turn", "least", "most"), [(1j, 0, 0.1), (-1j, 0.97, 1)])
def test_a_loaded_memory_is_borne_out_or_refuted_by_the_people(corner_file, turn, least, most):
    predictor = Predictor.load(memory=corner_file)

    def doubts():
        history, memory = predictor._pipeline.tracker, predictor._site.memory
        people = history.people(history.continuity.newest_stamp_s)
        pieces = encode(people, predictor.manifest.sampling, None, memory).inputs["pieces"]
        return pieces[pieces[..., PRESENT] > 0][:, DOUBT]

    play(predictor, corner(2.0, turn=turn))
    assert 0.2 < doubts().min() <= doubts().max() < 0.4
    play(predictor, corner(20.0, 2.1, turn))
    assert least <= doubts().max() <= most


def test_a_fixed_predictor_uses_its_file_and_adds_nothing(corner_file):
    predictor = Predictor.load(memory=corner_file, adapt=False)
    before = samples(predictor)
    bent, straight = (play(one, corner(8.5)) for one in (predictor, Predictor.load(adapt=False)))
    np.testing.assert_array_equal(samples(predictor), before)
    assert turn_m(bent) > turn_m(straight) + 0.1


@pytest.mark.parametrize("robot_m_s", [0, 0.8j])
def test_a_robot_at_a_distance_neither_starts_nor_stops_anyone(robot_m_s):
    """The only recordings with a robot are staged, and their script must not be expected."""
    posed, unposed = Predictor.load(), Predictor.load()
    for stamp_s in np.arange(40) * 0.1:
        points, robot = (
            np.array([7 + 1j, -6 + 5j + 1.4 * stamp_s]),
            complex(robot_m_s * (stamp_s - 4)),
        )
        ours = posed.step(stamp_s, [1, 2], as_xy(points - robot), (robot.real, robot.imag, 0.0))
        theirs = unposed.step(stamp_s, [1, 2], as_xy(points))
        assert np.abs(ours.paths[:, 0] - theirs.paths[:, 0]).max() < 0.4
