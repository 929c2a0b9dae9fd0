"""Whether people stand where a map has room for them."""

import logging

import numpy as np

from edge_pred.core.transforms import Pose, robot_from_world
from edge_pred.core.types import Points
from edge_pred.tracking.people import People
from edge_pred.walls.occupancy import OccupancyMap

# Each square of this size counts once, so that someone who sits on mapped furniture all day
# weighs no more than one stride of a walker.
PLACE_M = 0.5
# One person's jitter stays within this, and proves nothing against an ordinary map.
SPREAD_M, LEAST_PLACES = 1.0, 3
RECENT_PLACES = 256
# Looks come ever more rarely, down to this, since a tick has no time to spare.
MAX_TICKS_APART, PEOPLE_A_LOOK = 64, 16

logger = logging.getLogger("edge_pred")


def on_walls(occupancy: OccupancyMap, points: Points) -> str:
    """A warning, if most of the places on the map where people were seen are walls."""
    places = _one_a_place(points)
    cells, (height, width) = occupancy.cells_from_frame(places), occupancy.occupied.shape
    on_map = (cells.real >= 0) & (cells.real < width) & (cells.imag >= 0) & (cells.imag < height)
    is_wall = occupancy.occupied[cells.imag[on_map].astype(int), cells.real[on_map].astype(int)]
    walled = places[on_map][is_wall]
    if 2 * len(walled) <= len(is_wall):
        return ""
    share = occupancy.occupied[:: height // 512 + 1, :: width // 512 + 1].mean()
    is_spread = len(walled) >= LEAST_PLACES and np.abs(walled - walled[0]).max() > SPREAD_M
    if not (is_spread or share > 0.5):
        return ""
    return (
        f"Most people stand on the map's walls: {is_wall.mean():.0%} of the places where they were "
        f"seen are occupied, as is {share:.0%} of the map. Are its negate, origin and resolution "
        f"right, and are the tracks in its frame, {occupancy.frame!r}?"
    )


class WallFit:
    """`on_walls`, for the latest places of a running predictor. It is logged once a spell."""

    def __init__(self) -> None:
        self.warning, self._is_logged = "", False
        self.restart()

    def restart(self) -> None:
        """For a new map, which may be another floor's."""
        self.warning, self._places = "", np.empty(0, np.complex128)
        self._ticks_left = self._ticks_apart = 1

    def judge(self, occupancy: OccupancyMap, people: People, site_in_world: Pose) -> None:
        self._ticks_left -= len(people.ids) > 0
        if self._ticks_left:
            return
        self._ticks_left = self._ticks_apart
        self._ticks_apart = min(2 * self._ticks_apart, MAX_TICKS_APART)
        rows = slice(None, None, len(people.ids) // PEOPLE_A_LOOK + 1)
        seen = robot_from_world(people.points_world[rows][people.seen[rows]], site_in_world)
        self._places = _one_a_place(np.concatenate([seen, self._places]))[:RECENT_PLACES]
        self.warning = on_walls(occupancy, self._places)
        if self.warning and not self._is_logged:
            logger.warning(self.warning)
        if self.warning or self._ticks_apart == MAX_TICKS_APART:
            self._is_logged = bool(self.warning)


def _one_a_place(points: Points) -> Points:
    """The first of each, in their order."""
    points = points[np.isfinite(points)]
    return points[np.sort(np.unique((points / PLACE_M).round(), return_index=True)[1])]
