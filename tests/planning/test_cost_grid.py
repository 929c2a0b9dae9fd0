import numpy as np
import pytest

from edge_pred import Predictor
from edge_pred.core.transforms import Pose
from edge_pred.planning.cost_grid import UNKNOWN, GridSettings, clear_grid, cost_grid
from tests.scenes import START_M, crossing, crowd, forecast_for

ROBOT = Pose(*START_M, 0.0)


@pytest.fixture(scope="module")
def predictor():
    return Predictor.load()


def walking(predictor, from_robot_m, velocity_m_s):
    stamps_s = np.arange(-20, 1) * 0.1
    places_m = START_M + from_robot_m + np.outer(stamps_s, velocity_m_s)
    return forecast_for(predictor, zip(stamps_s, [["a"]] * 21, places_m[:, None], strict=True))


def costs_at(forecast, from_robot_m, robot=ROBOT, **changes):
    settings = GridSettings(**changes)
    corner_m, costs = cost_grid(forecast, robot, settings)
    cells = (START_M + from_robot_m - (corner_m.real, corner_m.imag)) / settings.resolution_m
    x, y = cells.astype(int).T
    return costs[y, x]


@pytest.mark.parametrize("speed_m_s", [0.8, 1.0])
def test_a_collision_costs_more_than_a_walker_who_is_gone_in_time(predictor, speed_m_s):
    collision, safe = (
        costs_at(forecast, plan - START_M, robot_speed_m_s=speed_m_s).clip(0)
        for forecast, plan in (crossing(predictor, collides) for collides in (True, False))
    )
    assert collision.max() > 13 and collision.sum() > 5 * safe.sum()


def test_someone_who_follows_puts_no_cost_under_the_robot(predictor):
    follower = walking(predictor, (-1.5, 0), (0.8, 0))
    under, behind = costs_at(follower, [(0, 0), (-0.8, 0)])
    assert under == UNKNOWN and behind > 40


def test_a_slower_robot_meets_a_walker_nearer_to_itself(predictor):
    oncoming, ahead_m = walking(predictor, (4, 0), (-1, 0)), np.arange(0, 4, 0.1)
    slow_m, fast_m = (
        ahead_m[costs_at(oncoming, np.outer(ahead_m, [1, 0]), robot_speed_m_s=m_s).argmax()]
        for m_s in (0.33, 1.0)
    )
    assert slow_m == pytest.approx(1, abs=0.45) and fast_m == pytest.approx(2, abs=0.45)


@pytest.mark.parametrize("cell_m", [0.02, 0.1, 0.25])
def test_someone_standing_costs_less_farther_off_and_only_where_they_are(predictor, cell_m):
    found = []
    for place_m in np.outer([0, 2, 7], [0.8, -0.6]):
        standing, places_m = walking(predictor, place_m, (0, 0)), [place_m, place_m + 1.1]
        there, beside = costs_at(standing, places_m, resolution_m=cell_m)
        assert beside == UNKNOWN
        found.append(there)
    assert 70 >= found[0] > 65 > found[1] > found[2] > 13


def test_with_no_pose_a_runners_whole_path_has_a_cost(predictor):
    runner, path_m = walking(predictor, (0, 0), (2, 0)), np.outer(np.arange(0, 4, 0.1), [1, 0])
    assert costs_at(runner, path_m, None).min() > 0


def test_people_beyond_the_grid_leave_it_as_a_clear_one_of_full_size(predictor):
    far, clear = walking(predictor, (30, 0), (0, 0)), clear_grid(complex(*START_M), GridSettings())
    grid = cost_grid(far, ROBOT, GridSettings())
    assert grid.corner_m == clear.corner_m and np.array_equal(grid.costs, clear.costs)
    assert clear.costs.shape == (160, 160) and (clear.costs == UNKNOWN).all()


@pytest.mark.parametrize("robot", [None, Pose(0, 0, 0)])
@pytest.mark.parametrize("most", [5, 95])
def test_no_cell_is_lethal_or_so_faint_that_it_attracts(predictor, robot, most):
    forecast = forecast_for(predictor, crowd(200))
    costs = cost_grid(forecast, robot, GridSettings(max_cost=most)).costs
    assert costs.max() <= max(most, 13) and costs[costs != UNKNOWN].min() == 13


def test_someone_between_the_centres_of_large_cells_has_a_cost(predictor):
    standing = walking(predictor, (1, 0), (0, 0))
    assert costs_at(standing, [(1, 0)], resolution_m=1.0, robot_radius_m=0)[0] > 30
