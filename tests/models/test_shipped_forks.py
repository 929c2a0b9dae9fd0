"""What the shipped memory models make of a fork, and of someone who sets off."""

import numpy as np
import pytest

from edge_pred import Predictor
from edge_pred.artifacts.manifest import MEMORY_MODELS
from edge_pred.core.transforms import as_points, as_xy
from tests.sites import STEP_S, recording_of

SPEED_M_S, BEFORE_FORK_M = 1.2, 1.0


@pytest.fixture(scope="module", params=MEMORY_MODELS)
def loaded(request):
    return Predictor.load(request.param)


@pytest.fixture
def predictor(loaded):
    loaded.reset()
    return loaded


def walk(predictor, start_s, points, rng):
    for step, xy in enumerate(as_xy(points) + rng.normal(0, 0.015, (len(points), 2))):
        predictor.observe(start_s + step * STEP_S, ["next"], [xy])
    return predictor.predict()


@pytest.mark.parametrize("one_in", [2, 5])
def test_each_arm_of_a_fork_holds_its_share(predictor, one_in):
    def route(rng, number):
        side = -1 if number % one_in == 1 else 1
        corners = np.array([-6, -0.6, 0.6j * side, 7j * side])
        return corners + complex(*rng.normal(0, 0.12, 2)), SPEED_M_S

    earlier, rng = recording_of(route, people=30, every_s=2.5), np.random.default_rng(0)
    for observation in earlier.observations():
        predictor.observe(*observation)
    coming = np.arange(-BEFORE_FORK_M, -5, -SPEED_M_S * STEP_S)[::-1] + 0j
    forecast = walk(predictor, earlier.stamps_s[-1] + 5, coming, rng)
    ends, along_m = as_points(forecast.paths[0, :, -1]), 4 * SPEED_M_S - BEFORE_FORK_M
    usual, other = (
        forecast.probabilities[0, np.abs(ends - along_m * one) < 1.5].sum() for one in (1j, -1j)
    )
    assert abs(usual - (1 - 1 / one_in)) <= 0.2 and abs(other - 1 / one_in) <= 0.2
    assert other >= 0.08


@pytest.mark.parametrize("acceleration_m_s2", [1.2, 2.4])
def test_someone_who_stood_for_long_and_sets_off_is_forecast_to_go_on(predictor, acceleration_m_s2):
    moving_s = np.maximum(np.arange(0, 40 + 1.45 / acceleration_m_s2, STEP_S) - 40, 0)
    points = acceleration_m_s2 * moving_s**2 / 2 * np.exp(1j)
    forecast = walk(predictor, 0, points, np.random.default_rng(1))
    in_2_s = as_points(forecast.paths[0, :, 9]) - points[-1]
    onward_m = (in_2_s * np.exp(-1j)).real
    assert onward_m[0] > 1.5 and forecast.probabilities[0, onward_m > 1].sum() > 0.7
