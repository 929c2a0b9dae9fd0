"""A generated ward: its people, who walk from room to room, and a robot's passes through it."""

from collections.abc import Iterator
from itertools import count, cycle, permutations

import numpy as np

from edge_pred.core.errors import InputError
from edge_pred.core.settings import TICK_S
from edge_pred.core.transforms import as_xy
from edge_pred.core.types import Floats, Points
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.discovery.walks import direction
from edge_pred.offline.driving.crossings import Crossing, is_fair
from edge_pred.offline.driving.indoors.building import CAMERA, LAG_S, Building
from edge_pred.offline.driving.indoors.free_space import FreeSpace, along_m, at_m, smoothed
from edge_pred.offline.driving.indoors.route import Route
from edge_pred.offline.driving.indoors.ward_layout import Layout, drawn_layout
from edge_pred.offline.driving.robot import GOAL_WITHIN_M, Robot
from edge_pred.offline.simulation.map_routes import SPACING_M
from edge_pred.offline.simulation.synthetic.draws import smooth_noise
from edge_pred.unseen.view import View

NOISE_M = 0.03
PEOPLE_PER_S = 0.2
# Each pair is a mean and a deviation. A lane is a share of the room beside the corridor's middle.
SPEED_M_S, SPEEDS_M_S, LANE = (1.25, 0.2), (0.6, 1.8), (-0.35, 0.4)
# People drift from their lane and their pace, over about this distance.
LANE_DRIFT, PACE_DRIFT, DRIFT_M = 0.2, 0.08, 1.5
BODY_M, SHOULDER_M, MIDDLE_M = 0.38, 0.4, 1.0
# The robot has worked here this long before the first drive. Each drive meets new people.
WORKED_S, DRIVES_APART_S, PUT_OFF_S = 600.0, 20.0, 1.0


class Ward:
    """Its number decides the walls and how busy each door is."""

    def __init__(self, number: int, view: View = CAMERA, lag_s: float = LAG_S) -> None:
        self.number, self.layout = number, drawn_layout(np.random.default_rng(number))
        self.building = Building(self.layout.map, view, lag_s)

    def crossings(self, drives: int, robot: Robot, seed: int = 0) -> list[Crossing]:
        """To each branch and back in turn. They are aimed at nobody: chance decides who is met."""
        routes, rng = self._routes(robot), np.random.default_rng([self.number, seed])
        last_s = WORKED_S + drives * DRIVES_APART_S + 4 * max(one.length_s for one in routes)
        recording, found = self.recording(last_s, seed), []
        for number, route in zip(range(drives), cycle(routes)):
            own_seed = int(rng.integers(2**31))
            tries = (
                Crossing.along(route, recording, start_s, own_seed)
                for start_s in count(WORKED_S + number * DRIVES_APART_S, PUT_OFF_S)
            )
            found.append(next(one for one in tries if is_fair(one, robot)))
        return found

    def recording(self, duration_s: float, seed: int = 0) -> Recording:
        """The truth at 10 Hz. A longer one begins with the same people."""
        rng = np.random.default_rng([self.number, seed, 1])
        walks = list(_walks(self.layout, self.building, duration_s, rng))
        ids = np.repeat(np.arange(len(walks)), [len(stamps_s) for stamps_s, _ in walks])
        stamps_s, points = map(np.concatenate, zip(*walks, strict=True))
        return Recording.from_rows(f"ward-{self.number}", stamps_s, ids.tolist(), as_xy(points))

    def _routes(self, robot: Robot) -> list[Route]:
        home_m, *branches_m = self.layout.stations_m
        space = FreeSpace(self.building, self.layout.map.corners, 0, robot.radius_m)
        tree = space.tree(home_m, GOAL_WITHIN_M)
        ways_m = [space.way_m(tree, branch_m) for branch_m in branches_m] if tree else []
        if min(map(len, ways_m), default=0) < 2:
            raise InputError(f"a robot of radius {robot.radius_m:g} m does not fit this ward")
        both_ways_m = [smoothed(way_m[::step]) for way_m in ways_m for step in (-1, 1)]
        return [Route(self.building, robot, way_m) for way_m in both_ways_m]


def _walks(
    layout: Layout, building: Building, duration_s: float, rng: np.random.Generator
) -> Iterator[tuple[Floats, Points]]:
    space, seats_m = FreeSpace(building, layout.map.corners, 0, BODY_M, MIDDLE_M), layout.seats_m
    trees = [tree for seat_m in seats_m if (tree := space.tree(seat_m, np.inf))]
    pairs = list(permutations(range(len(seats_m)), 2))
    middles_m = [smoothed(space.way_m(trees[end], seats_m[start])) for start, end in pairs]
    # To the left, and as long as there is room for.
    sides_m = [
        1j * direction(np.gradient(one)) * (building.room_m(one, MIDDLE_M) - SHOULDER_M).clip(0)
        for one in middles_m
    ]
    shares = layout.traffic[pairs, ...].prod(axis=1)
    start_s = 0.0
    while start_s < duration_s:
        pair = rng.choice(len(pairs), p=shares / shares.sum())
        yield _walk(middles_m[pair], sides_m[pair], start_s, rng)
        start_s += rng.exponential(1 / PEOPLE_PER_S)


def _walk(
    middle_m: Points, side_m: Points, start_s: float, rng: np.random.Generator
) -> tuple[Floats, Points]:
    def drift(points: Points) -> Floats:
        return smooth_noise(len(points), DRIFT_M / SPACING_M, rng)

    lanes = (rng.normal(*LANE) + LANE_DRIFT * drift(middle_m)).clip(-1, 1)
    way_m = smoothed(middle_m + lanes * side_m)
    speeds_m_s = np.clip(rng.normal(*SPEED_M_S), *SPEEDS_M_S) * (1 + PACE_DRIFT * drift(way_m))
    distances_m = along_m(way_m)
    times_s = start_s + (np.diff(distances_m, prepend=0) / speeds_m_s).cumsum()
    stamps_s = np.arange(np.ceil(start_s / TICK_S), times_s[-1] / TICK_S) * TICK_S
    return stamps_s, at_m(way_m, np.interp(stamps_s, times_s, distances_m))
