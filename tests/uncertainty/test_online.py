"""Radii that correct themselves. Most tests take constant velocity, since it is quick."""

import pickle

import numpy as np
import pytest

from edge_pred import InputError, Predictor
from edge_pred.core.transforms import as_points, as_xy

STEPS, LEVELS = [4, 9, 19], [0.05, 0.3, 0.5, 0.77, 0.9, 0.99]


def wanderers(people, seconds, hz=5, turning=1.5, speed_m_s=1.2, noise_m=0.01, seed=0):
    """Stamps and (stamps, people) points. They start far apart, so that no ids are confused."""
    rng, shape = np.random.default_rng(seed), (round(seconds * hz), people)
    angles = rng.uniform(0, 7, people) + rng.normal(0, turning * hz**-0.5, shape).cumsum(axis=0)
    points = (speed_m_s / hz * np.exp(1j * angles)).cumsum(axis=0) + 900 * np.arange(people)
    return np.arange(shape[0]) / hz, points + as_points(rng.normal(0, noise_m, (*shape, 2)))


def play(predictor, stamps_s, points, from_s=0, first_id=0):
    ids = range(first_id, first_id + points.shape[1])
    return [
        predictor.step(from_s + s, ids, as_xy(p)) for s, p in zip(stamps_s, points, strict=True)
    ]


def probed_m(predictor, from_s, level=0.9):
    """The radii of a walker, someone who stands, someone who gets up, and a newcomer."""
    for time_s in np.arange(11) * 0.2:
        points = np.array([1.3 * time_s, 20, 40 + max(time_s - 1.4, 0)]) - 5000j
        predictor.observe(from_s + time_s, ["walks", "stands", "gets up"], as_xy(points))
    forecast = predictor.step(from_s + 2, ["new"], [[60, -5000]])
    assert forecast.ids == ["walks", "stands", "gets up", "new"]
    return forecast.radius(level)


@pytest.fixture
def fixed():
    return Predictor.load("constant-velocity", adapt=False)


def late_coverage(forecasts, points, level, hz):
    ahead = np.array([1, 2, 4]) * hz
    inside = [
        abs(as_points(forecasts[n].paths[:, 0, STEPS]) - points[n + ahead].T)
        <= forecasts[n].radius(level)[:, STEPS]
        for n in range(len(points) // 2, len(points) - ahead[-1], max(hz // 5, 1))
    ]
    return np.mean(inside, axis=(0, 1))


@pytest.mark.parametrize("hz", [1, 5, 15])
def test_every_level_comes_to_hold_at_a_hard_site(hz):
    adapting, fixed = (Predictor.load("spu-bert-single", adapt=one) for one in (True, False))
    stamps_s, points = wanderers(16, 80, hz, turning=0.9, speed_m_s=1.8)
    ours, theirs = (play(one, stamps_s, points) for one in (adapting, fixed))
    assert late_coverage(theirs, points, 0.9, hz)[-1] < 0.8
    for level, least, most in ((0.5, 0.46, 0.6), (0.9, 0.875, 0.94), (0.99, 0.975, 1)):
        shares = late_coverage(ours, points, level, hz)
        assert least <= shares.min() and shares.max() <= most
    radii_m = np.array([ours[-1].radius(level) for level in LEVELS])
    assert (np.diff(radii_m, axis=0) >= 0).all() and (np.diff(radii_m, axis=2) > 0).all()
    # The predictor's own count, which is of the whole run.
    assert list(fixed.coverage) == [1, 2, 4]
    assert fixed.coverage[4] == pytest.approx(late_coverage(theirs, points, 0.9, hz)[-1], abs=0.05)
    assert adapting.coverage[4] > 0.84


def test_many_predictable_walkers_shrink_only_the_walkers_radius(baseline, fixed):
    play(baseline, *wanderers(12, 40, turning=0.05))
    ours_m, stored_m = probed_m(baseline, 50), probed_m(fixed, 50)
    assert 0.35 * stored_m[0, -1] < ours_m[0, -1] < 0.6 * stored_m[0, -1]
    assert (ours_m[[1, 3]] >= stored_m[[1, 3]] - 1e-9).all() and (ours_m[2] >= ours_m[0]).all()


QUIET = {
    "seated": lambda: wanderers(30, 240, speed_m_s=0),
    "seated, and noisy": lambda: wanderers(30, 240, speed_m_s=0, noise_m=0.1),
    "one steady walker": lambda: wanderers(1, 900, 2, turning=0),
}


def test_the_same_peoples_early_errors_are_outgrown(baseline):
    stamps_s, wild = wanderers(5, 30, turning=1.0)
    play(baseline, stamps_s, wild)
    before_m = probed_m(baseline, 30)[0, -1]
    stamps_s, calm = wanderers(5, 150, turning=0.05)
    play(baseline, stamps_s, calm + wild[-1] - calm[0], from_s=32.2)
    assert probed_m(baseline, 190)[0, -1] < 0.6 * before_m


@pytest.mark.parametrize("spell", QUIET)
def test_a_quiet_spell_shrinks_nobodys_radius(baseline, fixed, spell):
    play(baseline, *QUIET[spell]())
    assert (probed_m(baseline, 1000) >= probed_m(fixed, 1000) - 1e-9).all()


@pytest.mark.parametrize("spell", QUIET)
def test_a_quiet_spell_does_not_undo_what_walkers_taught(baseline, fixed, spell):
    play(baseline, *wanderers(20, 60, speed_m_s=1.8, turning=1.0))
    before_m = probed_m(baseline, 70)[[0, 3], -1]
    play(baseline, *QUIET[spell](), from_s=80, first_id=100)
    assert before_m[0] > 1.2 * probed_m(fixed, 70)[0, -1]
    assert (probed_m(baseline, 1000)[[0, 3], -1] > 0.95 * before_m).all()


def test_whoever_stops_or_turns_back_has_a_steady_walkers_radius_also_once_that_has_grown(baseline):
    # These people veer without warning, and then keep straight on.
    stamps_s = np.arange(400) / 5
    angles = np.random.default_rng(0).uniform(0, 7, (20, 12)).repeat(20, axis=0)
    play(baseline, stamps_s, (0.26 * np.exp(1j * angles)).cumsum(axis=0) + 900 * np.arange(12))
    stamps_s = np.arange(36) / 10
    after_s = np.maximum(stamps_s - 2, 0)[:, None]
    points = 1.3 * (stamps_s[:, None] - after_s * [0, 1, 2]) + [0, 50j, 100j]
    radii_m = np.array([one.radius()[:, -1] for one in play(baseline, stamps_s, points, 90)[20:]])
    assert (radii_m[:, 0] > 7).all() and (radii_m >= 0.99 * radii_m[:, :1]).all()


def test_fixed_radii_stay_and_a_reset_forgets(baseline, fixed):
    stored_m, site = probed_m(fixed, -10), wanderers(5, 20)
    play(fixed, *site)
    fixed.observe(29, [], [])  # Else the probes would start with the noise of those before them.
    np.testing.assert_array_equal(probed_m(fixed, 30), stored_m)
    first = play(baseline, *site)
    baseline.reset()
    assert np.isnan([*baseline.coverage.values()]).all()
    np.testing.assert_array_equal(play(baseline, *site)[-1].radius(), first[-1].radius())
    with pytest.raises(InputError, match="adapt must be True or False"):
        Predictor.load(adapt="false")


def test_a_forecast_keeps_its_radii_and_can_be_pickled(baseline):
    stamps_s, points = wanderers(5, 30)
    early = play(baseline, stamps_s[:50], points[:50])[-1]
    then_m = early.radius()
    play(baseline, stamps_s[50:], points[50:])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(early)).radius(), then_m)


def test_ids_row_order_origin_and_extra_calls_change_nothing(baseline):
    stamps_s, points = wanderers(71, 15)
    expected_m = play(baseline, stamps_s, points)[-1].radius()
    baseline.reset()
    rng = np.random.default_rng(1)
    for stamp_s, row in zip(stamps_s + 1.7e9, points + (4e5 - 3e6j), strict=True):
        order = rng.permutation(len(row))
        baseline.step(stamp_s, [f"p{n}" for n in order], as_xy(row[order]))
        forecast = baseline.predict()
    np.testing.assert_allclose(forecast.radius(), expected_m[order], rtol=1e-3)


def test_a_caller_who_seldom_asks_still_teaches_it(baseline, fixed):
    for number, (stamp_s, row) in enumerate(zip(*wanderers(20, 60, speed_m_s=1.8), strict=True)):
        baseline.observe(stamp_s, range(20), as_xy(row))
        if number % 35 == 34:
            baseline.predict(stamp_s + 0.15)
    assert probed_m(baseline, 70)[0, -1] > 1.2 * probed_m(fixed, 70)[0, -1]


@pytest.mark.parametrize("fault", ["pose jumps", "clock restarts", "id is reused", "wrong unit"])
def test_nothing_is_scored_across_a_break_or_on_bad_input(baseline, fault):
    for tick in range(300):
        part, time_s, pose = tick // 30, tick / 10, None
        ids, xy = [0], [[1.2 * time_s, 0]]
        if fault == "pose jumps":
            pose = (0, 50 * part, 0)
        elif fault == "clock restarts":
            time_s %= 3
        elif fault == "id is reused":
            xy[0][1] = 4 * part
        else:
            ids, xy = [0, 1], np.array([*xy, [2, 3]]) / 1e4
        baseline.step(time_s, ids, xy, pose)
    assert np.isnan(baseline.coverage[4])
    assert np.isnan(baseline.coverage[1]) == (fault == "wrong unit")


def test_memory_is_bounded_when_people_keep_coming(baseline):
    sizes = []
    for wave in range(12):
        play(baseline, *wanderers(100, 6, 2, seed=wave), from_s=10 * wave, first_id=100 * wave)
        sizes.append(len(pickle.dumps(baseline._pipeline.scorer)))
    assert max(sizes[6:]) < 1.2 * max(sizes[:3])


def test_someone_who_paces_among_passers_by_does_not_shrink_their_radius(baseline):
    stamps_s, points = wanderers(24, 360, 2, turning=0.4)

    def late_radius_m(pacers):
        baseline.reset()
        for tick, (stamp_s, row) in enumerate(zip(stamps_s, points, strict=True)):
            # One visitor at a time, and then the pacer alone.
            here = [tick // 20] if tick < 480 else []
            xy = as_xy(np.append(row[here], [-900 - 1.2j * stamp_s] * pacers))
            baseline.step(stamp_s, here + ["pacer"] * pacers, xy)
        return probed_m(baseline, 400)[0, -1]

    assert late_radius_m(1) > 0.93 * late_radius_m(0)


def test_seated_peoples_noise_does_not_shrink_the_radius_of_someone_who_gets_up(baseline):
    play(baseline, *wanderers(20, 60, turning=0.6))
    before_m = probed_m(baseline, 70)[:, -1]
    play(baseline, *wanderers(30, 600, speed_m_s=0, noise_m=0.15), from_s=80, first_id=100)
    assert (probed_m(baseline, 700)[:, -1] > 0.94 * before_m).all()


def test_one_hard_person_grows_radii_that_many_easy_ones_have_shrunk(baseline):
    play(baseline, *wanderers(30, 120, turning=0.05))
    stamps_s, points = wanderers(1, 400, turning=0.4)
    forecasts = play(baseline, stamps_s, points, from_s=130, first_id=100)
    assert late_coverage(forecasts, points, 0.9, 5).min() > 0.85


@pytest.mark.parametrize("people", [2, 5, 10])
def test_a_long_pacer_undoes_nothing_that_a_few_walkers_taught(baseline, people):
    play(baseline, *wanderers(people, 60, turning=1.0))
    before_m = probed_m(baseline, 70)
    play(baseline, *QUIET["one steady walker"](), from_s=80, first_id=100)
    assert (probed_m(baseline, 1000)[:, -1] > 0.98 * before_m[:, -1]).all()


@pytest.mark.parametrize("people", [5, 2000])
def test_a_few_who_stay_for_long_and_a_vast_crowd_are_both_covered_as_asked(baseline, people):
    stamps_s, points = wanderers(people, 1200 if people == 5 else 40, 2, turning=0.5)
    forecasts = play(baseline, stamps_s, points)
    for level, within in ((0.5, 0.08), (0.9, 0.03), (0.99, 0.009)):
        assert late_coverage(forecasts, points, level, 2) == pytest.approx([level] * 3, abs=within)


@pytest.mark.parametrize("speed_m_s", [0, 1.2])
def test_an_easy_crowd_that_stays_while_others_pass_grows_no_radius(baseline, fixed, speed_m_s):
    stamps_s, staying = wanderers(60, 400, 2, turning=0, speed_m_s=speed_m_s, noise_m=0.001)
    for tick, (stamp_s, row) in enumerate(zip(stamps_s, staying, strict=True)):
        passing = -900 * (1 + tick // 30) + 0.6j * (tick % 30)
        baseline.step(stamp_s, [*range(60), 100 + tick // 30], as_xy(np.append(row, passing)))
    assert (probed_m(baseline, 500)[:2, -1] < 1.05 * probed_m(fixed, 500)[:2, -1]).all()


def test_where_people_who_stand_walk_off_their_radius_soon_holds_them(baseline, fixed):
    # Each of six people stands for 6 s and walks for 3 s, in turn.
    stamps_s = np.arange(450) / 5
    walks = (stamps_s[:, None] + 1.5 * np.arange(6)) % 9 >= 6
    points = (0.24 * walks).cumsum(axis=0) + 900j * np.arange(6)
    forecasts, has_stood = play(baseline, stamps_s, points), ~(walks | np.roll(walks, 10, axis=0))
    inside = [
        abs(as_points(forecasts[n].paths[:, 0, -1]) - points[n + 20])
        <= forecasts[n].radius()[:, -1]
        for n in range(150, 430)
    ]
    assert probed_m(fixed, 0)[1, -1] < 1 and np.array(inside)[has_stood[150:430]].mean() > 0.86
