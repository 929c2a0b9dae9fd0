from dataclasses import replace

import numpy as np
import pytest

from edge_pred import Predictor
from edge_pred.core.transforms import Pose
from edge_pred.planning.cost_grid import UNKNOWN, GridSettings, cost_grid
from tests.scenes import crowd, forecast_for

TIMES_S = np.arange(1, 21) * 0.2
START_M = np.array([412.0, -873.0])
ROBOT = Pose(*START_M + 1.23, 0.7)
SETTINGS = GridSettings(16.0, 0.1, 70, 2.0, 0.3)


def forking(speed_m_s=1):
    """One person, who goes along +x with 80% and along +y with 20%."""
    paths = START_M + speed_m_s * np.eye(2)[:, None] * TIMES_S[:, None]
    standing = Predictor.load("constant-velocity").step(0.0, ["a"], [START_M])
    return replace(standing, paths=paths[None], probabilities=np.array([[0.8, 0.2]]))


def costs_at(forecast, *offsets_m, radius_m=0.0, cell_m=0.1):
    settings = SETTINGS._replace(resolution_m=cell_m)
    corner_m, costs = cost_grid(forecast, np.full((1, 20), radius_m), ROBOT, settings)
    cells = (START_M + offsets_m - (corner_m.real, corner_m.imag)) / cell_m
    return [int(costs[int(y), int(x)]) for x, y in cells]


@pytest.mark.parametrize("cell_m", [0.05, 0.1, 0.25])
def test_costs_fall_with_look_ahead_and_probability_and_are_unknown_elsewhere(cell_m):
    places_m = [(0, 0), (1, 0), (2, 0), (4, 0), (0, 2), (-1, 0), (2, 2)]
    now, soon, later, last, unlikely, *elsewhere = costs_at(forking(), *places_m, cell_m=cell_m)
    assert 70 == now > soon > later > last > 0 and elsewhere == [UNKNOWN] * 2
    assert unlikely == pytest.approx(later / 2, abs=3)


def test_a_wider_radius_reaches_farther_at_a_lower_cost():
    narrow, wide = (costs_at(forking(), (2, -0.6), (2, -1.5), radius_m=m) for m in (0.5, 1.5))
    assert narrow[0] > wide[0] >= wide[1] > 0 and narrow[1] == UNKNOWN


def test_a_runners_path_has_no_holes():
    runner = forking(speed_m_s=5)
    assert min(costs_at(runner, *[(x_m, 0) for x_m in np.arange(0, 8, 0.1)])) > 0


def test_people_beyond_the_grid_leave_it_unknown():
    assert (cost_grid(forking(), np.ones((1, 20)), Pose(0, 0, 0), SETTINGS).costs == UNKNOWN).all()


def test_a_dense_crowd_is_never_lethal_and_never_free():
    forecast = forecast_for(Predictor.load(), crowd(200))
    costs = cost_grid(forecast, forecast.radius(0.9), None, SETTINGS._replace(max_cost=95)).costs
    assert costs.max() == 95 and 0 not in costs and costs.min() >= UNKNOWN
