from dataclasses import replace

import numpy as np
import pytest

from edge_pred import OccupancyMap, Predictor
from edge_pred.core.transforms import Pose, as_points
from tests.maps import drawn, in_wall

ROOM = drawn([5 - 5j, 5 + 5j], thickness_m=0.2)
BLOCK = drawn([-4 + 2j, 4 + 2j], thickness_m=4)


def played(occupancy, people, ticks=40, site=(0, 0, 0)):
    """`people` are each one's start and velocity."""
    predictor = Predictor.load("constant-velocity", map=occupancy)
    predictor.place_site(site)
    noise = np.random.default_rng(0).normal(0, 0.03, (ticks, len(people), 2))
    for tick in range(ticks):
        points = [start + velocity * tick / 10 for start, velocity in people]
        xy = [[point.real, point.imag] for point in points] + noise[tick]
        forecast = predictor.step(tick / 10, range(len(people)), xy)
    return predictor, forecast


@pytest.mark.parametrize(
    ("occupancy", "people", "site"),
    [
        (replace(ROOM, occupied=~ROOM.occupied), [(1j, 0)], Pose(0, 0, 0)),
        (BLOCK, [(-3, 1.2), (-3 + 1j, 1.2), (8j, 1)], Pose(0, 0, 0)),
        (BLOCK, [(47, 0), (50, 0), (53, 0), (50 + 9j, 0)], Pose(50, 0, 0)),
    ],
)
def test_a_map_on_whose_walls_most_people_stand_is_reported_once(caplog, occupancy, people, site):
    predictor, _ = played(occupancy, people, site=site)
    assert "Most people stand on the map's walls" in predictor.map_warning
    assert caplog.text.count("Most people stand") == 1
    predictor.set_map(None)
    assert not predictor.map_warning


@pytest.mark.parametrize(
    ("occupancy", "people"),
    [
        (BLOCK, [(0.25 + 0.25j, 0)]),
        (BLOCK, [(0.25 + 0.25j, 0), (-3 + 5j, 1.2)]),
        (ROOM, [(3 + 1j * lane, 1.2) for lane in range(3)]),
    ],
)
def test_someone_on_mapped_furniture_or_in_a_shut_door_is_no_cause(caplog, occupancy, people):
    assert not played(occupancy, people)[0].map_warning and not caplog.text


@pytest.mark.parametrize("resolution_m", [0.002, 0.005, 2.0])
def test_very_fine_and_coarse_cells_keep_paths_out(resolution_m):
    occupied = np.zeros((round(4 / resolution_m),) * 2, bool)
    occupied[:, round(2 / resolution_m) : round(2.1 / resolution_m) + 1] = True
    occupancy = OccupancyMap("map", resolution_m, Pose(0, -2, 0), occupied)
    _, forecast = played(occupancy, [(-2, 1.2)], ticks=20)
    path = as_points(forecast.paths[0, 0])
    assert 1 < path.real.max() < 2 and not in_wall(occupancy, path).any()
