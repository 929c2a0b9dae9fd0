"""What a track plainly shows, and the other readings of a doubted sample."""

from itertools import product

import numpy as np
import pytest

from edge_pred import Predictor
from edge_pred.core.settings import Sampling, Tracking
from edge_pred.tracking.observation import Measurements
from edge_pred.tracking.tracker import Tracker

START, AHEAD = 412 - 873j, 0.8 - 0.6j
RATES_HZ = [1, 2, 3, 5, 10, 30]


def tracked(place, rate_hz, until_s, noise_m=0.01):
    """`place` gives one or more points at a time, with x along the walk."""
    tracker, rng = Tracker(Sampling(), Tracking()), np.random.default_rng(0)
    for stamp_s in np.arange(round(until_s * rate_hz) + 1) / rate_hz:
        points = START + AHEAD * np.atleast_1d(place(stamp_s))
        points += rng.normal(0, noise_m, (len(points), 2)) @ [1, 1j]
        tracker.update(Measurements(stamp_s, [*range(len(points))], points))
        yield stamp_s, tracker


def misses_m(tracker, place, ahead_s=1.0):
    """Of each course, the believed one first."""
    now_s = tracker.newest_stamp_s
    courses = tracker.people(now_s).courses
    ends = courses["point"] + courses["velocity_m_s"] * (now_s + ahead_s - courses["seen_s"])
    return np.abs(ends - START - AHEAD * place(now_s + ahead_s))


def walk(stamp_s):
    return 1.3 * stamp_s


@pytest.mark.parametrize("rate_hz", [2, 5, 10, 30])
@pytest.mark.parametrize("noise_m", [0, 0.02, 0.05])
def test_steady_movers_are_never_dropped_split_or_lagged(rate_hz, noise_m):
    speeds_m_s = np.linspace(0.5, 8, 30)
    scene = tracked(lambda at_s: speeds_m_s * at_s + 40j * np.arange(30), rate_hz, 4, noise_m)
    for stamp_s, tracker in scene:
        assert not tracker.health.reason(stamp_s)
        if stamp_s >= 1:
            errors_m_s = tracker.people(stamp_s).courses["velocity_m_s"][:30] / AHEAD - speeds_m_s
            assert np.abs(errors_m_s).max() < 0.001 + 7 * noise_m
    assert (tracker.counts.dropped, tracker.counts.restarted_tracks) == (0, 0)


def test_a_wrong_first_course_in_heavy_noise_does_not_confirm_itself():
    speeds_m_s = np.linspace(0.5, 8, 1500)
    lanes = 40j * np.arange(len(speeds_m_s))
    *_, (stamp_s, tracker) = tracked(lambda at_s: speeds_m_s * at_s + lanes, 30, 1.2, noise_m=0.1)
    found = (tracker.people(stamp_s).points_world[:, -1] - START) / AHEAD
    assert np.abs(found - speeds_m_s * stamp_s - lanes).max() < 0.5
    assert not tracker.health.reason(stamp_s)


@pytest.mark.parametrize("rate_hz", [5, 10, 30])
@pytest.mark.parametrize(
    "place", [lambda at_s: 1.4 * max(at_s - 3.6, 0), lambda at_s: max(at_s - 3.4, 0) ** 2 * 7 / 6]
)
def test_a_start_shows_within_30_percent(rate_hz, place):
    *_, (_, tracker) = tracked(place, rate_hz, 4)
    assert abs(tracker.people(4).courses["velocity_m_s"][0] / AHEAD - 1.4) < 0.3 * 1.4


@pytest.mark.parametrize("rate_hz", [5, 10, 30])
@pytest.mark.parametrize("rising_s", [0.3, 0.6, 1.2])
def test_a_start_in_noise_is_not_overshot_once_it_is_over(rate_hz, rising_s):
    def places(at_s):
        since_s = max(at_s - 3, 0)
        rise_s = min(since_s, rising_s)
        return 1.4 * (rise_s**2 / (2 * rising_s) + since_s - rise_s) + 40j * np.arange(50)

    errors_m_s = [
        tracker.people(stamp_s).courses["velocity_m_s"][:50] / AHEAD - 1.4
        for stamp_s, tracker in tracked(places, rate_hz, 4 + rising_s, noise_m=0.02)
        if stamp_s >= 3 + max(rising_s, 0.5)
    ]
    assert (np.abs(errors_m_s) > 0.3 * 1.4).mean() < 0.06


@pytest.mark.parametrize(
    ("rate_hz", "off_m"), [(2, 0.4j), (5, 0.4j), *product(RATES_HZ, [0.6j, 1j, -1, 1.8j, 4j, 20])]
)
def test_a_glitch_never_takes_the_course_away_and_is_gone_at_the_next_sample(rate_hz, off_m):
    scene = tracked(lambda at_s: walk(at_s) + off_m * (at_s == 4), rate_hz, 4 + 2 / rate_hz)
    for stamp_s, tracker in scene:
        if stamp_s >= 4:
            found_m = misses_m(tracker, walk)
            assert (found_m.min() if stamp_s == 4 else found_m[0]) < 0.2
            assert not tracker.health.reason(stamp_s)


CHANGES = {
    "shift": lambda at_s, since_s: walk(at_s) + 1j * (at_s > since_s),
    "swerve": lambda at_s, since_s: walk(min(at_s, since_s)) + 2j * max(at_s - since_s, 0),
    "start": lambda at_s, since_s: 2.4 * max(at_s - since_s, 0),
    "stranger": lambda at_s, since_s: walk(at_s) if at_s <= since_s else 5 + 1.5j,
}


@pytest.mark.parametrize("rate_hz", [1, 2, 3, 5, 10])
@pytest.mark.parametrize("change", CHANGES)
def test_a_real_change_counts_from_its_first_sample(rate_hz, change):
    def place(at_s):
        return CHANGES[change](at_s, 4)

    for stamp_s, tracker in tracked(place, rate_hz, 4 + 4 / rate_hz, noise_m=0.002):
        if stamp_s > 4:
            assert misses_m(tracker, place).min() < 0.35, stamp_s


@pytest.mark.parametrize("rate_hz", RATES_HZ)
@pytest.mark.parametrize("missed_s", [0, 0.5, 1.1])
def test_a_reused_id_counts_at_its_new_place_at_once(baseline, rate_hz, missed_s):
    for stamp_s in np.arange(3 * rate_hz + 1) / rate_hz:
        baseline.observe(stamp_s, [7], [[20 + stamp_s, 3]])
    first_s = 3 + missed_s + 1 / rate_hz
    for stamp_s in first_s + np.arange(4) / rate_hz:
        x_m = 1.5 - 0.3 * (stamp_s - first_s)
        forecast = baseline.step(stamp_s, [7], [[x_m, 0]])
        assert forecast.status == "ok" or missed_s > 0
        points = baseline._pipeline.tracker.people(stamp_s).courses["point"]
        assert np.abs(points - x_m).min() < 0.01
        if missed_s or rate_hz <= 3 or stamp_s > first_s + 0.06:
            np.testing.assert_allclose(forecast.positions, [[x_m, 0]], atol=0.01)


def test_someone_whose_id_goes_to_a_stranger_is_kept_like_anyone_who_is_missed():
    for stamp_s, tracker in tracked(lambda at_s: walk(at_s) if at_s <= 3 else 20j, 10, 4.5):
        assert stamp_s < 1 or (misses_m(tracker, walk).min() < 0.2) == (stamp_s <= 4)


@pytest.fixture(scope="module")
def default():
    return Predictor.load()


def risk_at(forecast, xy):
    return forecast.risk(np.tile(xy, (len(forecast.times_s), 1)), forecast.times_s).max()


@pytest.mark.parametrize("rate_hz", [1, 2, 5, 10, 30])
@pytest.mark.parametrize("aside_m", [1, -1.8])
def test_the_risk_counts_both_readings_of_a_sample_aside(default, rate_hz, aside_m):
    default.reset()
    for stamp_s in np.arange(4 * rate_hz + 1) / rate_hz:
        forecast = default.step(stamp_s, [1], [[walk(stamp_s), aside_m * (stamp_s == 4)]])
    met_m = walk(5.5) + 0.6
    assert min(risk_at(forecast, [met_m, 0]), risk_at(forecast, [met_m, aside_m])) > 0.2
    off_m = np.abs(forecast.paths[0, 0] @ [1, 1j] - walk(4 + forecast.times_s))
    assert (off_m < forecast.radius(0.99)[0]).all()
    for stamp_s in 4 + np.array([1, 2]) / rate_hz:
        forecast = default.step(stamp_s, [1], [[walk(stamp_s), 0]])
        assert risk_at(forecast, [met_m + walk(stamp_s - 4), 0]) > 0.3
        assert risk_at(forecast, [met_m + walk(stamp_s - 4), 1.5 * aside_m]) < 0.05


@pytest.mark.parametrize("rate_hz", [2, 5, 10, 30])
def test_a_reused_id_just_ahead_is_never_safe(default, rate_hz):
    default.reset()
    for stamp_s in np.arange(3 * rate_hz + 1) / rate_hz:
        default.observe(stamp_s, [7], [[20, stamp_s]])
    for since_s in np.arange(3) / rate_hz:
        xy = [1.5 - 0.8 * since_s, 0]
        forecast = default.step(3 + 1 / rate_hz + since_s, [7], [xy])
        assert risk_at(forecast, xy) > 0.5
        assert risk_at(forecast, [0, 0]) > 0.05
        # Whoever had the id before is somebody else, whom this person's radius does not hold.
        assert rate_hz > 3 or forecast.radius(0.99)[0, 0] < 5
