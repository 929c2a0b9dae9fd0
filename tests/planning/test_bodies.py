import numpy as np
import pytest

from edge_pred import Predictor
from edge_pred.core.transforms import Pose, as_points, as_xy
from edge_pred.planning.cost_grid import GridSettings, cost_grid
from tests.beds import AT_M, BED_M, NOW_S, forecast_of, gaps_m, pose_at

ROUND_M = AT_M + as_points(np.random.default_rng(0).uniform(-3.5, 3.5, (3000, 2)))
AHEAD = np.exp(0.6j)


@pytest.fixture(scope="module")
def model():
    return Predictor.load()


def risk_at(forecast, points, time_s, **radii):
    return forecast.risk(as_xy(np.asarray(points))[:, None], [time_s], **radii)[:, 0]


@pytest.mark.parametrize(
    "motion",
    [
        {},
        {"velocity": AHEAD},
        {"velocity": -AHEAD},
        {"velocity": 0.7j * AHEAD},
        {"velocity": 0.8 * AHEAD, "has_heading": False},
        {"velocity": 0.8j * AHEAD, "size_m": (1.1, 0.7)},
        {"velocity": 0.8 * AHEAD, "size_m": (0.6, 1.6)},
    ],
)
def test_the_risk_has_the_shape_of_the_box(model, motion):
    forecast = forecast_of(model, heading_rad=0.6, **motion)
    size_m = motion.get("size_m", BED_M)
    for time_s, least, clear_m in ((0, 0.59, 0.55), (0.7, 0.59, 1.0), (2, 0.3, 3)):
        gap_m = gaps_m(ROUND_M, AT_M + motion.get("velocity", 0) * time_s, 0.6, size_m)
        risk = risk_at(forecast, ROUND_M, time_s)
        assert risk[gap_m < 0.29].min() > least
        assert risk[gap_m > clear_m].max() < 0.1


@pytest.mark.parametrize("turn_rad_s", [-0.8, 0.4])
@pytest.mark.parametrize("speed_m_s", [0, 0.6])
def test_a_turning_bed_counts_where_its_ends_will_swing(model, speed_m_s, turn_rad_s):
    motion = {"velocity": speed_m_s * AHEAD, "heading_rad": 0.6, "turn_rad_s": turn_rad_s}
    forecast = forecast_of(model, **motion)
    for time_s in (0.5, 1.0) if speed_m_s else (0.5, 1.0, 2.0):
        touching = gaps_m(ROUND_M, *pose_at(time_s, **motion)) < 0.2
        assert np.quantile(risk_at(forecast, ROUND_M[touching], time_s), 0.03) > 0.3


def test_a_standing_bed_with_no_heading_may_lie_any_way(model):
    forecast, ring = forecast_of(model, has_heading=False), np.exp(1j * np.arange(20))
    assert risk_at(forecast, AT_M + 1.5 * ring, 0.2).min() > 0.59
    assert risk_at(forecast, AT_M + 2.0 * ring, 0.2).max() < 0.05


def test_a_side_that_is_unknown_is_as_long_as_the_other(model):
    assert forecast_of(model, (np.nan, 1.2)).bodies.sizes_m.tolist() == [[1.2, 1.2]]


def test_a_fast_plan_cannot_jump_over_a_beds_end(model):
    forecast = forecast_of(model)
    plans = AT_M + np.array([[1.3], [1.9]]) + 1j * np.array([-3.6, -1.2, 1.2, 3.6])
    through, past = forecast.risk(as_xy(plans), [0.2, 0.4, 0.6, 0.8]).max(axis=1)
    assert through > 0.59 and past < 0.05


@pytest.mark.parametrize("size_m", [(0.1, 0.1), (0.5, 0.3), (0.6, 0.6), (np.nan, np.nan)])
def test_a_box_within_the_disc_changes_nothing(model, size_m):
    boxed, plain = (forecast_of(model, one, velocity=AHEAD) for one in (size_m, None))
    assert boxed.is_person.all()
    np.testing.assert_array_equal(risk_at(boxed, ROUND_M, 1), risk_at(plain, ROUND_M, 1))


@pytest.mark.parametrize("seed", range(12))
def test_no_box_lowers_the_risk_anywhere(model, seed):
    rng = np.random.default_rng(seed)
    scene = {"velocity": complex(*rng.normal(0, 1, 2)) * (seed % 3 > 0), "others": [1.5, -2j]}
    scene |= {"heading_rad": rng.uniform(-4, 4), "has_heading": seed % 2}
    size_m = (rng.uniform(0.61, (0.9, 3)[seed // 6]), rng.uniform(0.05, 1))
    boxed, plain = (forecast_of(model, one, **scene) for one in (size_m, None))
    times_s = np.sort(rng.uniform(0, 4, 8))
    plans = as_xy(ROUND_M[:400, None] + as_points(rng.normal(0, 1, (400, 1, 2))) * times_s)
    radii = {"robot_radius_m": rng.choice([0, 0.4]), "person_radius_m": rng.choice([0.1, 0.3, 1])}
    more = boxed.risk(plans, times_s, **radii) - plain.risk(plans, times_s, **radii)
    assert more.min() > -1e-4


@pytest.mark.parametrize("velocity", [0, 1.2 * AHEAD])
def test_a_loose_box_round_a_person_takes_little_more_room(model, velocity):
    forecasts = [
        forecast_of(model, size_m, has_heading=False, velocity=velocity)
        for size_m in ((0.75, 0.65), None)
    ]
    boxed_m, plain_m = (
        7 * np.sqrt((risk_at(one, ROUND_M, 1) > 0.1).mean() / np.pi) for one in forecasts
    )
    assert plain_m <= boxed_m < plain_m + 0.12 and forecasts[0].is_person.all()


def test_a_bed_leaves_the_people_round_it_as_they_were(model):
    boxed, plain = (forecast_of(model, one, others=[3, -3j]) for one in (BED_M, None))
    far = ROUND_M[gaps_m(ROUND_M, AT_M, 0) > 1.5]
    assert boxed.is_person.tolist() == [True, True, False]
    assert risk_at(plain, far, 0.4).max() > 0.9
    np.testing.assert_allclose(risk_at(boxed, far, 0.4), risk_at(plain, far, 0.4), atol=1e-5)


def test_the_grid_covers_a_beds_ends_and_leaves_its_sides(model):
    forecast = forecast_of(model, heading_rad=0.6)
    corner_m, costs = cost_grid(forecast, Pose(AT_M.real, AT_M.imag, 0), GridSettings())
    cells = (AT_M + AHEAD * np.array([1.3, -1.3, 1.4j, -1.4j]) - corner_m) / 0.1
    found = costs[cells.imag.astype(int), cells.real.astype(int)]
    assert found[:2].min() > 20 and found[2:].max() == -1


def touches_bed(predictor, seed, size_m):
    """A robot that can go any way drives 7 m by the documented cost, and a bed meets it."""
    rng, times_s = np.random.default_rng(seed), 0.2 * np.arange(1, 16)
    way = np.exp(1j * ((np.pi / 2, np.pi, -np.pi / 2, np.pi)[seed % 4] + rng.normal(0, 0.15)))
    velocity, met_m = rng.uniform(0.5, 1.2) * way, 3.5 + complex(*rng.uniform(-0.3, 0.3, 2))
    choices = np.append(0, np.outer([0.4, 1], np.exp(2j * np.pi * np.arange(24) / 24)))
    robot_m, robot_m_s, heading_rad = 0j, 0j, np.angle(way)
    predictor.reset()
    for time_s in 0.2 * np.arange(-6, 80):
        bed_m = met_m + velocity * (time_s - 3.8)
        seen = {"sizes": size_m and [size_m], "headings": [heading_rad] if seed % 3 else None}
        xy = as_xy(np.array([bed_m])) + rng.normal(0, 0.02, 2)
        predictor.observe(NOW_S + time_s, ["bed"], xy, **seen)
        if time_s < 0:
            continue
        if gaps_m(robot_m, bed_m, heading_rad) < 0.3:
            return True
        if abs(robot_m - 7) < 0.5:
            return False
        velocities = choices[:, None] + (robot_m_s - choices[:, None]) * 0.6 ** (times_s / 0.2)
        plans = robot_m + 0.2 * velocities.cumsum(axis=1)
        risk = predictor.predict().risk(as_xy(plans), times_s, 0.3 + 0.1)
        costs = 6 * (risk**1.8 * 0.5 ** (times_s / 2.5)).sum(axis=-1)
        best = (costs + np.minimum.accumulate(abs(plans - 7), axis=1).mean(axis=1)).argmin()
        robot_m, robot_m_s = plans[best, 0], velocities[best, 0]
    pytest.fail("the robot never arrived")


def test_the_documented_cost_hits_a_bed_in_at_most_one_of_twenty_meetings(model):
    assert sum(touches_bed(model, seed, BED_M) for seed in range(20)) <= 1
    assert sum(touches_bed(model, seed, None) for seed in range(4)) >= 2
