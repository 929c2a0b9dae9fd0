"""A made-up ward: a corridor with rooms, a blind corner, a second corridor and a fork."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import binary_dilation

from edge_pred.core.transforms import Pose, as_xy
from edge_pred.core.types import Floats, Points
from edge_pred.walls.occupancy import OccupancyMap

RESOLUTION_M, WALL_M = 0.05, 0.15
WIDTH_M, FIRST_M, SECOND_M, BRANCH_M = (2.2, 3.0), (11.0, 14.0), (8.0, 10.0), 6.5
ROOM_M, DOOR_M, ENTRANCE_M = 2.6, (1.0, 1.3), 1.6
# People begin and end beside a room's door, where the corridor hardly sees them.
SEAT_M = 1.4 + 0.8j
# How much each door is used. The entrances are at the corridors' three ends.
DOOR_TRAFFIC, ENTRANCE_TRAFFIC = (6.0, 6.0, 2.0, 1.0, 0.5, 0.5), (3.0, 3.0, 1.0)
# The robot starts and stops this far from a corridor's end, clear of the entrance.
STATION_M = 3.2


class Layout(NamedTuple):
    map: OccupancyMap
    seats_m: Points  # one in each room, those of the entrances first
    traffic: Floats  # of each room
    stations_m: Points  # in the first corridor, and in each branch


class Box(NamedTuple):
    low: Floats
    high: Floats

    @classmethod
    def round(cls, start: complex, end: complex, width_m: float) -> "Box":
        """A line that lies along an axis."""
        side = 0.5j * width_m * (end - start) / abs(end - start)
        corners = as_xy(np.array([start - side, end + side]))
        return cls(corners.min(axis=0), corners.max(axis=0))

    def is_clear_of(self, other: "Box") -> bool:
        gaps_m = np.maximum(self.low - other.high, other.low - self.high)
        return bool(gaps_m.max() > 0.99 * WALL_M)


def drawn_layout(rng: np.random.Generator) -> Layout:
    width_m, turn = rng.uniform(*WIDTH_M), rng.choice([1j, -1j])
    corner = complex(rng.uniform(*FIRST_M))
    fork = corner + turn * rng.uniform(*SECOND_M)
    ends = [0j, *(fork + BRANCH_M * rng.permutation([1, -1]))]
    lines = [(0j, corner + width_m / 2), (corner, fork), (ends[1], ends[2])]
    boxes, seats_m = [Box.round(*line, width_m) for line in lines], list[complex]()

    def add_room(door: complex, out: complex, door_m: float) -> None:
        room = Box.round(door + out * WALL_M, door + out * (WALL_M + ROOM_M), ROOM_M)
        if all(map(room.is_clear_of, boxes)):
            boxes.extend([room, Box.round(door - out * WALL_M, door + 2 * out * WALL_M, door_m)])
            beside = complex(SEAT_M.real, SEAT_M.imag * rng.choice([1, -1]))
            seats_m.append(door + out * (WALL_M + beside))

    inwards = [1.0, *(np.sign((fork - end).real) for end in ends[1:])]
    for end, inward, out in zip(ends, inwards, (-turn, turn, turn), strict=True):
        add_room(end + inward * ROOM_M / 2 + out * width_m / 2, out, ENTRANCE_M)
    while len(seats_m) < len(ENTRANCE_TRAFFIC) + len(DOOR_TRAFFIC):
        start, end = lines[rng.choice(3, p=[0.55, 0.35, 0.1])]
        ahead = (end - start) / abs(end - start)
        out, along_m = ahead * rng.choice([1j, -1j]), rng.uniform(1, abs(end - start) - 1)
        add_room(start + ahead * along_m + out * width_m / 2, out, rng.uniform(*DOOR_M))
    traffic = np.append(ENTRANCE_TRAFFIC, rng.permutation(DOOR_TRAFFIC))
    stations_m = np.array(ends) + STATION_M * np.array(inwards)
    return Layout(_carved(boxes), np.array(seats_m), traffic, stations_m)


def _carved(boxes: list[Box]) -> OccupancyMap:
    """The boxes are free, with walls round them. The rest is unknown, as SLAM leaves it."""
    low = np.min(boxes, axis=(0, 1)) - 2 * WALL_M
    cells = ((np.array(boxes) - low) / RESOLUTION_M).round().astype(int)
    wall = round(WALL_M / RESOLUTION_M)
    free = np.zeros(cells.max(axis=(0, 1))[::-1] + 2 * wall, bool)
    for (left, bottom), (right, top) in cells:
        free[bottom:top, left:right] = True
    known = binary_dilation(free, np.ones((3, 3), bool), wall)
    return OccupancyMap("map", RESOLUTION_M, Pose(low[0], low[1], 0.0), known & ~free, ~known)
