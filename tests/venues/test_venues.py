import numpy as np
import pytest

from edge_pred import InputError, Predictor
from edge_pred.core.transforms import Pose, as_points, as_xy
from edge_pred.venues.venues import TYPES, Venue, Venues
from tests.scenes import crowd, forecast_for

SITE = Venues.of(
    Venue(name, 3 * np.exp(1j * n), 1.5, np.exp(2j * n)) for n, name in enumerate(TYPES)
)


@pytest.fixture(scope="module")
def graph():
    return Predictor.load("venue-graph")


def paths(predictor, frames, venues):
    predictor.set_venues(venues)
    return as_points(forecast_for(predictor, frames).paths[:, 0])


@pytest.mark.parametrize("seed", range(3))
def test_venues_change_forecasts_and_move_with_the_frame(graph, seed):
    frames, pose = list(crowd(12, seed)), Pose(4e5, -7e5, 1 + seed)
    turn, shift = np.exp(1j * pose.yaw_rad), complex(*pose[:2])
    moved = [(stamp_s, rows, as_xy(as_points(xy) * turn + shift)) for stamp_s, rows, xy in frames]
    here = paths(graph, frames, SITE)
    assert np.abs(here - paths(graph, frames, None)).max() > 0.02
    # Someone who never moved has no heading, and is seen along the world's axes.
    walks = np.abs(here[:, -1] - here[:, 0]) > 1
    assert np.abs(paths(graph, moved, SITE.moved(pose)) - here * turn - shift)[walks].max() < 1e-3
    reordered = Venues.of(one._replace(axis=-one.axis) for one in list(SITE)[::-1])
    np.testing.assert_allclose(paths(graph, frames, reordered), here, atol=1e-4)


def test_a_crowd_above_the_largest_batch_keeps_its_neighbours(graph):
    frames = list(crowd(300))
    flipped = [(stamp_s, rows[::-1], xy[::-1]) for stamp_s, rows, xy in frames]
    np.testing.assert_allclose(
        paths(graph, flipped, SITE)[::-1], paths(graph, frames, SITE), atol=1e-4
    )


@pytest.mark.parametrize(
    ("apart_m", "ticks", "warnings"), [(500, 3, 1), (40, 9, 0), (40, 120, 1), (15, 120, 0)]
)
def test_far_venues_are_warned_of_once_however_they_move(graph, caplog, apart_m, ticks, warnings):
    far = Venues.of([Venue("exit", apart_m, 1)])
    for tick in range(ticks):
        graph.set_venues(far.moved(Pose(0, 0, tick)))
        graph.step(100 + tick, [1], [[0, 0]])
    assert caplog.text.count("'map', and are both in metres") == warnings


def test_other_models_refuse_venues(baseline):
    with pytest.raises(InputError, match="site-memory-open cannot use venues"):
        Predictor.load(venues=SITE)
    with pytest.raises(InputError, match="cannot use venues"):
        baseline.set_venues(SITE)
