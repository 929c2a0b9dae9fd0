import numpy as np
import pytest

from edge_pred import InputError, Predictor
from edge_pred.core.transforms import as_points, as_xy
from edge_pred.tracking.details import PERSON, THING, UNTOLD
from edge_pred.tracking.observation import Measurements
from tests.scenes import START_M, VELOCITY_M_S, walker

NAN = [np.nan, np.nan]
# What a tracker says of a velocity over the ground, from a robot with this turn and velocity.
TRACKERS = {
    "right": lambda true, turn, robot: true / turn,
    "in the world's frame": lambda true, turn, robot: true,
    "relative to the robot": lambda true, turn, robot: (true - robot) / turn,
    "in the object's frame": lambda true, turn, robot: abs(true) + 0j,
    "mirrored": lambda true, turn, robot: (true / turn).conj(),
    "in km/h": lambda true, turn, robot: 3.6 * true / turn,
    "a frame's step": lambda true, turn, robot: 0.1 * true / turn,
    "zeros": lambda true, turn, robot: 0 * true,
}


def drive(tracker, rate_hz=10, from_s=0, to_s=4, standing=0.3, noise_m_s=0.15, seed=0):
    """`step`'s arguments on a robot that drives an arc. Five are there, and one more a second."""
    rng = np.random.default_rng(seed)
    starts = complex(*START_M) + 30j * np.arange(200)
    velocities = 1.3 * np.exp(2.4j * np.arange(200)) * (rng.random(200) >= standing)
    for stamp_s in np.arange(from_s * rate_hz, to_s * rate_hz + 1) / rate_hz:
        count, turn = 5 + int(stamp_s), np.exp(1j * (yaw_rad := 1.2 + 0.1 * stamp_s))
        robot = complex(*START_M) - 10j * turn
        xy = as_xy(((starts + velocities * stamp_s)[:count] - robot) / turn)
        told = as_xy(TRACKERS[tracker](velocities[:count], turn, turn))
        told = told + rng.normal(0, noise_m_s, told.shape) * (tracker != "zeros")
        xy = xy + rng.normal(0, 0.03, xy.shape)
        yield stamp_s, range(count), xy, (robot.real, robot.imag, yaw_rad), told


def test_every_model_moves_a_newcomer_from_their_first_sighting(predictor):
    pose, turn = (*(START_M - 3), 2.0), np.exp(-2j)
    xy, told = as_xy(np.array([(3 + 3j) * turn])), as_xy(as_points(VELOCITY_M_S[None]) * turn)
    plain = predictor.step(0.0, ["a"], xy, pose)
    predictor.reset()
    moved = predictor.step(0.0, ["a"], xy, pose, velocities=told)
    assert np.linalg.norm(moved.paths[0, 0, 4] - walker(1)) < 0.3
    np.testing.assert_allclose(moved.velocities, [VELOCITY_M_S], atol=0.03)
    assert moved.risk(walker([0.5, 2]), [0.5, 2]).min() > 0.2
    # It holds a velocity that is off by two of its errors, and is still well under the unknown's.
    assert 0.3 < moved.radius(0.9)[0, 4] < 0.7 * plain.radius(0.9)[0, 4]


@pytest.mark.parametrize("told", [NAN, [0, 0], [np.inf, 1], [40, 0]])
def test_a_velocity_that_says_nothing_changes_nothing(baseline, told):
    plain = baseline.step(0.0, [1], [START_M])
    baseline.reset()
    found = baseline.step(0.0, [1], [START_M], velocities=[told])
    np.testing.assert_array_equal(found.paths, plain.paths)
    np.testing.assert_array_equal(found.radius(0.9), plain.radius(0.9))


@pytest.mark.parametrize("rate_hz", [1, 10])
@pytest.mark.parametrize("tracker", list(TRACKERS)[1:])
def test_wrong_velocities_are_reported_once_and_ignored(baseline, caplog, tracker, rate_hz):
    plain = Predictor.load("constant-velocity")
    for arguments in drive(tracker, rate_hz, to_s=2):
        found, expected = baseline.step(*arguments), plain.step(*arguments[:4])
    assert ("are zero" if tracker == "zeros" else "disagree") in baseline.velocity_warning
    assert caplog.text.count("the tracker's velocities") == 1 and found.status == "ok"
    np.testing.assert_array_equal(found.paths, expected.paths)
    np.testing.assert_array_equal(found.courses, expected.courses)


@pytest.mark.parametrize(("rate_hz", "standing"), [(1, 0.3), (5, 1.0), (30, 0.3)])
def test_noisy_velocities_stay_believed_and_leave_older_tracks_alone(baseline, rate_hz, standing):
    plain = Predictor.load("constant-velocity")
    for arguments in drive("right", rate_hz, to_s=12, standing=standing):
        baseline.observe(*arguments)
        plain.observe(*arguments[:4])
        assert not baseline.velocity_warning
    found, expected = baseline.predict(), plain.predict()
    np.testing.assert_array_equal(found.paths[:-1], expected.paths[:-1])
    assert (found.paths[-1] != expected.paths[-1]).all()


def test_belief_follows_a_tracker_that_goes_wrong_and_is_mended(baseline):
    for turn, tracker in enumerate(["right", "in the world's frame", "right"]):
        for arguments in drive(tracker, 5, 8 * turn, 8 * turn + 7.8):
            baseline.observe(*arguments)
        assert bool(baseline.velocity_warning) == (tracker != "right")


def test_a_tracker_whose_first_velocities_are_poor_gets_wider_radii(baseline):
    def radius_m(first_share):
        baseline.reset()
        for step in range(121):
            ages = np.arange(step % 6, min(step + 1, 18), 6)
            ids, shares = (step - ages) // 6, np.where(ages, 1, first_share)[:, None]
            xy = walker(ages / 10) + 20 * ids[:, None]
            baseline.observe(step / 10, ids, xy, velocities=shares * VELOCITY_M_S)
        assert not baseline.velocity_warning
        return baseline.predict().radius(0.9)[0, 4]

    assert radius_m(0.2) > 0.8 * np.linalg.norm(VELOCITY_M_S) > radius_m(1.0)


def test_a_newcomers_own_positions_overrule_their_velocity(baseline):
    for stamp_s in (0.0, 0.1, 0.2):
        forecast = baseline.step(stamp_s, [1], [walker(stamp_s)], velocities=[-VELOCITY_M_S])
    np.testing.assert_allclose(forecast.paths[0, 0, 4], walker(1.2), atol=0.01)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"velocities": [1.0, 2.0]}, r"velocities must have shape \(2, 2\).* not \(2,\)"),
        ({"velocities": np.zeros((2, 3))}, "velocities must have shape"),
        ({"velocities": []}, "velocities must have shape"),
        ({"velocities": [["a", "b"]] * 2}, "velocities must hold real numbers"),
        ({"sizes": [[1, 1]]}, "sizes must have shape"),
        ({"sizes": [[1, 1], [2.2, -1]]}, "row 1.* is negative"),
        ({"sizes": [[220, 100], NAN]}, "row 0.* in mm or cm"),
        ({"headings": [[0], [1]]}, r"headings must have shape \(2,\)"),
    ],
)
def test_bad_details_are_refused_and_leave_no_trace(baseline, given, message):
    with pytest.raises(InputError, match=message):
        baseline.step(0.0, [1, 2], [[0, 1], [5, 5]], **given)
    assert not baseline.step(0.0, [], [], velocities=[], sizes=[], headings=[]).ids


def test_details_stay_with_their_person_when_a_position_is_dropped(baseline):
    told = np.asfortranarray([[0, 1], VELOCITY_M_S], np.float32)
    forecast = baseline.step(0.0, [1, 2], [NAN, START_M], None, told, [[9, 9], [2, 1]])
    np.testing.assert_allclose(forecast.velocities, [VELOCITY_M_S], atol=0.03)
    assert baseline._pipeline.tracker.people(0.0).sizes_m.tolist() == [[2, 1]]


def test_a_body_keeps_its_size_and_turns_with_the_robots_frame(baseline):
    people = baseline._pipeline.tracker.people
    baseline.observe(0.0, [1], [[3, 0]], (0, 0, 1.0), sizes=[[0, np.nan]])
    assert people(0.0).sizes_m is None
    for step in range(1, 21):
        # A box is the same after half a turn.
        heading_rad, sizes = 0.04 * step + np.pi * (step % 2), [[2.2, 1] if step < 3 else NAN]
        baseline.observe(step / 10, [1], [[3, 0]], (0, 0, 1.0), None, sizes, [heading_rad])
    found = people(2.0)
    assert found.sizes_m.tolist() == [[2.2, 1]] and found.headings_world == pytest.approx([1.8])
    assert found.turn_rates_rad_s == pytest.approx([0.4], abs=0.02)
    baseline.observe(2.8, [1], [[3, 0]], (0, 0, 1.0))
    assert np.isnan(people(2.8).headings_world) and people(2.8).sizes_m is not None


def test_whoever_has_been_a_person_stays_one(baseline):
    details = np.full((3, 6), np.nan)
    for stamp_s, kinds in enumerate([(PERSON, THING, UNTOLD), (THING, UNTOLD, UNTOLD)]):
        details[:, -1] = kinds
        baseline.update(Measurements(stamp_s / 10, [1, 2, 3], 5j * np.arange(3), details=details))
    assert baseline._pipeline.tracker.people(0.1).kinds.tolist() == [PERSON, THING, UNTOLD]
