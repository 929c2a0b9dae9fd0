"""The whole of Nav2 among walls, started by its own launch file with the shipped configuration."""

import pytest

from tests.nav2.bringup import Bringup
from tests.nav2.indoors import corridor
from tests.nav2.stack import Parameters
from tests.nav2.world import Cast


@pytest.mark.parametrize("is_composed", [True, False])
def test_it_passes_a_door_of_90_cm(is_composed):
    building = corridor(3, 10, door_m=0.9)
    with Bringup(Parameters(), building, 2 + 0.6j, use_composition=is_composed) as robot:
        trip = robot.go_to(8 - 0.5j)
        assert "Driving without" not in robot.stack.log
    assert trip.arrived and trip.wall_gap_m > 0 and not trip.recoveries


@pytest.fixture(scope="module")
def narrow():
    with Bringup(Parameters(), corridor(2, 16), 2 + 0j) as robot:
        yield robot


@pytest.mark.parametrize("aside_m", [0.3, -0.2, 0.0])
def test_it_keeps_10_cm_from_the_walls_as_it_gives_way_in_a_corridor_of_2_m(narrow, aside_m):
    ahead = 1 if narrow.world.place.real < 8 else -1
    start, yaw_rad = 8 - 6 * ahead + 0j, 0.0 if ahead == 1 else 3.14
    narrow.world.stage(Cast())
    narrow.world.carry(start, yaw_rad)
    narrow.world.stage(Cast(lambda time_s: [start + ahead * (11 - 1.2 * time_s) + 1j * aside_m]))
    trip = narrow.go_to(start + 12 * ahead, yaw_rad)
    assert trip.arrived and trip.wall_gap_m >= 0.1
    # Someone in the very middle leaves no way past.
    assert trip.gap_m > 0 or not aside_m
