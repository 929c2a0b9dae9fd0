"""Routes that lead through a given place: through free space, or as the recording's robot drove."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from scipy.spatial import cKDTree

from edge_pred.core.errors import InputError
from edge_pred.core.transforms import as_points, as_xy
from edge_pred.core.types import Mask, Points
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.discovery.walks import direction
from edge_pred.offline.driving.indoors.building import Building
from edge_pred.offline.driving.indoors.free_space import FreeSpace, along_m, at_m, smoothed
from edge_pred.offline.driving.indoors.route import Route
from edge_pred.offline.driving.robot import Robot
from edge_pred.offline.simulation.map_routes import SPACING_M

# A route passes this near to the place.
THROUGH_M = 0.4
# Of this many ways out from the place, the robot comes by one and leaves by the most opposite.
WAYS, HEADING_OVER_M = 12, 1.0
# The planner would cut across a route that turns back. So a route ends where it does, at least
# this long after the place, and turns by this much at most there.
LEAST_ONWARD_S, MOST_TURN_RAD = 1.5, 1.8
# A recorded path is thinned to steps of this length, and is broken at a longer leap.
STRIDE_M, LEAP_M = 0.2, 2.0


class Router(Protocol):
    failure: str  # why it may find no route at all

    def __call__(
        self, recording: int, place_m: complex, lengths_m: tuple[float, float], seed: int
    ) -> Route | None:
        """With these lengths before and after the place, in the recording of that number."""


class FreeRoutes:
    failure = (
        "no route through the map's free space meets a walker and has room to start and to "
        "arrive. Are the tracks in the map's frame, and does the robot fit between its walls? "
        "A lower --robot-speed makes the routes shorter."
    )

    def __init__(self, building: Building, robot: Robot) -> None:
        self._building, self._robot = building, robot

    def __call__(
        self, recording: int, place_m: complex, lengths_m: tuple[float, float], seed: int
    ) -> Route | None:
        rng, round_m = np.random.default_rng(seed), np.array([place_m])
        # Quick, for the many tries in a recording that is off the map.
        if not self._building.room_m(round_m, THROUGH_M)[0]:
            return None
        space = FreeSpace(self._building, round_m, max(lengths_m) + 1, self._robot.radius_m)
        if not (tree := space.tree(place_m, THROUGH_M)):
            return None
        halves: list[Points] = []
        for length_m in lengths_m:
            ends_m = space.nodes_m[np.isfinite(tree.costs_m) & (tree.costs_m > length_m)]
            if not len(ends_m):
                return None
            ways_m = [space.way_m(tree, end_m)[::-1] for end_m in rng.choice(ends_m, WAYS)]
            if not (ways_m := [one for one in ways_m if along_m(one)[-1] >= length_m]):
                return None
            if halves:
                ways_m.sort(key=lambda one: abs(_heading(one) + _heading(halves[0])))
            halves.append(_first(ways_m[0], length_m))
        return _joined(self._building, self._robot, halves, lengths_m[0])


class OwnRoutes:
    failure = (
        "the recording's robot never drives far enough through the map's free space, past a "
        "place where someone walks. Leave out --own-route, or lower --robot-speed for shorter "
        "routes."
    )

    def __init__(self, building: Building, robot: Robot, recordings: Sequence[Recording]) -> None:
        self._building, self._robot = building, robot
        self._paths_m = [_thinned(as_points(one.timeline.robot[:, 1:3])) for one in recordings]
        if not any(map(len, self._paths_m)):
            raise InputError("--own-route needs the robot's poses, and these recordings have none")
        self._trees = [cKDTree(as_xy(path_m)) for path_m in self._paths_m]

    def __call__(
        self, recording: int, place_m: complex, lengths_m: tuple[float, float], seed: int
    ) -> Route | None:
        near = self._trees[recording].query_ball_point([place_m.real, place_m.imag], THROUGH_M)
        if not near:
            return None
        path_m, at = self._paths_m[recording], np.random.default_rng(seed).choice(sorted(near))
        halves = []
        for way_m, length_m in zip((path_m[at::-1], path_m[at:]), lengths_m, strict=True):
            way_m = way_m[: int(length_m / STRIDE_M) + 2]
            halves.append(_first(_until(way_m, np.abs(np.diff(way_m)) > LEAP_M), length_m))
        return _joined(self._building, self._robot, halves, lengths_m[0])


def _heading(way_m: Points) -> complex:
    return complex(direction(at_m(way_m, np.array([HEADING_OVER_M])) - way_m[0])[0])


def _first(way_m: Points, length_m: float) -> Points:
    """Up to that length, or to where it turns back."""
    way_m = _until(way_m, np.diff(np.abs(way_m - way_m[0])) < 0)
    length_m = min(length_m, along_m(way_m)[-1])
    return at_m(way_m, np.append(np.arange(0, length_m, SPACING_M), length_m))


def _until(way_m: Points, is_bad_step: Mask) -> Points:
    return way_m[: np.append(is_bad_step, True).argmax() + 1]


def _joined(
    building: Building, robot: Robot, halves: list[Points], before_m: float
) -> Route | None:
    """From two ways out of one place. None if they are short, or the robot does not fit."""
    back_m, on_m = halves
    if (
        along_m(back_m)[-1] < before_m - STRIDE_M
        or along_m(on_m)[-1] < LEAST_ONWARD_S * robot.speed_m_s
    ):
        return None
    points_m = smoothed(np.append(back_m[::-1], on_m[1:]))
    is_folded = abs(np.angle(-_heading(on_m) / _heading(back_m))) > MOST_TURN_RAD
    # The planner's lattice must have a way too, wherever its nodes fall.
    needed_m = robot.radius_m + SPACING_M / 2
    if is_folded or building.room_m(points_m, 2 * needed_m).min() < needed_m:
        return None
    return Route(building, robot, points_m)


def _thinned(path_m: Points) -> Points:
    """Without the jitter of a robot that stands."""
    kept = path_m[:1].tolist()
    for point in path_m.tolist():
        if abs(point - kept[-1]) >= STRIDE_M:
            kept.append(point)
    return np.array(kept, np.complex128)
