"""The tick's part: a look round at each keyframe's interval. All else waits until it is asked."""

import math
from itertools import product

import numpy as np

from edge_pred.core.settings import KEYFRAME_S, STAMP_TOLERANCE_S
from edge_pred.core.transforms import Pose
from edge_pred.memory.grid import Memory
from edge_pred.memory.traffic import CELL_M, MAX_TILES, NO_TILES, TILE_CELLS, TILE_SHAPE
from edge_pred.tracking.events import Events
from edge_pred.tracking.tracker import Tracker
from edge_pred.unseen.counting import COUNTED_WITHIN_M, LONGEST_STEP_S, counted, tiles_with_people
from edge_pred.unseen.field import Surroundings
from edge_pred.unseen.sight import NOBODY, Sight, sight_from
from edge_pred.unseen.sightings import NO_SIGHTINGS, looked
from edge_pred.unseen.view import View
from edge_pred.walls.grid import PlacedWalls

EMPTY_TILE = np.zeros(TILE_SHAPE, np.float32)
# Whoever is where the robot looked a moment ago has been seen, unless they have only just come.
KEPT_SIGHTS = 4
TILE_M = TILE_CELLS * CELL_M


class Watch:
    def __init__(self, view: View) -> None:
        self.view = view
        self._forget()
        # With no pose: for how long the tracker has run, and when each tile was last counted.
        self._run_s, self._counted_s = 0.0, dict[tuple[int, int], float]()

    def _forget(self) -> None:
        """Whenever the tracker has forgotten everyone."""
        self._sightings, self._looked_s = NO_SIGHTINGS, -math.inf
        self._sights: tuple[tuple[float, Sight], ...] = ()

    def is_due(self, tracker: Tracker, events: Events) -> bool:
        if events.was_reset:
            self._forget()
        return tracker.continuity.newest_stamp_s >= self._looked_s + KEYFRAME_S - STAMP_TOLERANCE_S

    def look(self, tracker: Tracker, walls: PlacedWalls, learner: Memory | None) -> None:
        """`learner` is the memory whose traffic is counted, if any."""
        now_s, robot, earlier = (
            tracker.newest_stamp_s,
            tracker.continuity.robot_pose,
            self._sightings,
        )
        elapsed_s, self._looked_s = now_s - self._looked_s, now_s
        bodies = tracker.newest_points if robot else NOBODY
        sight = sight_from(robot, self.view, walls, bodies, COUNTED_WITHIN_M)
        if robot:
            self._sights = (*self._sights, (now_s, sight))[-KEPT_SIGHTS:]
        self._sightings = looked(tracker.table, earlier, sight, now_s, elapsed_s, tracker.keep_s)
        # A silence shows nothing, and neither does a look from where the robot was long ago.
        has_watched = elapsed_s <= LONGEST_STEP_S and not tracker.continuity.is_pose_stale
        # The grid is laid with the first person.
        if has_watched and learner is not None and learner.grid_in_site:
            self._count(learner, robot, sight, walls, elapsed_s)

    def surroundings(
        self, tracker: Tracker, walls: PlacedWalls, memory: Memory | None
    ) -> Surroundings:
        traffic = (NO_TILES, (0j, 1 + 0j))
        if memory is not None:
            traffic = memory.traffic.tiles, memory.traffic_frame
        robot, seen_s = tracker.continuity.robot_pose, tracker.continuity.newest_stamp_s
        # The tracker has restarted, and no observation has said so yet.
        if seen_s < self._looked_s:
            self._forget()
        return Surroundings(
            robot, seen_s, self.view, self._sights, walls, *traffic, self._sightings
        )

    def _count(
        self, memory: Memory, robot: Pose | None, sight: Sight, walls: PlacedWalls, elapsed_s: float
    ) -> None:
        (origin, turn), tiles = memory.traffic_frame, memory.traffic.tiles
        if robot:
            at = ((sight.eye - origin) * turn.conjugate() + CELL_M / 2 * (1 + 1j)) / TILE_M
            spans_s = dict.fromkeys(product(_reached(at.real), _reached(at.imag)), elapsed_s)
        else:
            spans_s = self._spans_with_no_pose_s(origin, turn, elapsed_s)
        changed = {
            key: counted(
                tiles.get(key, EMPTY_TILE),
                origin + turn * complex(*key) * TILE_M,
                turn,
                sight,
                watched_s,
                self._sightings,
                walls,
            )
            for key, watched_s in spans_s.items()
        }
        memory.count(changed)

    def _spans_with_no_pose_s(
        self, origin: complex, turn: complex, elapsed_s: float
    ) -> dict[tuple[int, int], float]:
        """The tracker is taken to have watched a tile ever since it first saw someone there."""
        self._run_s += elapsed_s
        found = set(tiles_with_people(self._sightings, origin, turn).tolist())
        keys = sorted([(int(one.real), int(one.imag)) for one in found])[:MAX_TILES]
        spans_s = {
            key: self._run_s - self._counted_s.pop(key, self._run_s - elapsed_s) for key in keys
        }
        self._counted_s |= dict.fromkeys(keys, self._run_s)
        while len(self._counted_s) > MAX_TILES:
            del self._counted_s[next(iter(self._counted_s))]
        return spans_s


def _reached(tiles: float) -> range:
    reach = COUNTED_WITHIN_M / TILE_M
    return range(math.floor(tiles - reach), math.floor(tiles + reach) + 1)
