"""Where the site is in the world, and so what the ticks may use and learn of it."""

import math
from functools import partial

from edge_pred.core.settings import Sampling
from edge_pred.core.transforms import NOWHERE, Pose, composed, inverse
from edge_pred.localisation.misfit import Misfit
from edge_pred.localisation.relocalisations import Correction
from edge_pred.memory.file import StoredMemory
from edge_pred.memory.grid import Memory
from edge_pred.site.floor import Floor, Learning, NewScorer
from edge_pred.site.floors import Floors, Match
from edge_pred.tracking.events import Events
from edge_pred.tracking.tracker import Tracker
from edge_pred.venues.venues import Venues
from edge_pred.walls.grid import PlacedWalls
from edge_pred.walls.occupancy import OccupancyMap
from edge_pred.walls.walls import Prepared, Walls, prepare

# What was learned in the world's frame over a longer drive is smeared by odometry's drift.
UNSMEARED_M, MILESTONE_M = 20.0, 0.5


class Site:
    """While its place is unknown, what it has learned is set aside for an interim memory."""

    def __init__(
        self, sampling: Sampling, loaded: StoredMemory | None, learns: bool, new_scorer: NewScorer
    ) -> None:
        first = Floor(sampling, new_scorer, loaded)
        self.floors = Floors(first, partial(_new_floor, sampling, new_scorer))
        self.venues: Venues | None = None
        self.pose: Pose | None = NOWHERE  # of the site in the world, if that is known
        self._learns, self.venue_misfit = learns, Misfit()
        self._at_first: tuple[Pose | None, bool] | None = None  # as at the first observation
        self._interim: Learning | None = None
        self._milestone: Pose | None = None
        self._driven_m = 0.0  # since the site's place became unknown
        self.reset()

    @property
    def walls(self) -> Walls:
        return self.floors.current.walls

    @property
    def memory(self) -> Memory | None:
        """The one that is saved of this floor."""
        return self._lasting.memory

    @property
    def usable_memory(self) -> Memory | None:
        """The one that forecasts recall from."""
        return (self._interim or self.floors.current.learning).memory

    @property
    def is_memory_placed(self) -> bool:
        """False while `memory` learns in the world, and waits to be told where the site is."""
        return self.pose is not None or self._lasting.log.is_anchored

    @property
    def has_walls(self) -> bool:
        return self.pose is not None and self.walls.has_map

    @property
    def placed_walls(self) -> PlacedWalls:
        return self.walls.placed(self.pose)

    @property
    def _lasting(self) -> Learning:
        return self.floors.current.learning

    def reset(self, memory: Memory | None = None) -> None:
        """Go on from `memory`, or else from what was loaded, placed as when the run began."""
        self.pose, is_anchored = self._at_first or (self.pose, self._lasting.log.is_anchored)
        here = self.floors.current
        for floor in self.floors.all:
            if floor is not here:
                floor.reset(is_anchored=True)
        here.reset(is_anchored or self.has_walls, memory)
        self.floors.forget_others()
        self._at_first = None
        self._here: Pose | None = None  # where a turn of the site is judged from
        self._begin_on_floor()

    def set_venues(self, venues: Venues | None) -> None:
        # Moved venues share their radii, so a robot that moves them every tick is warned once.
        old, self.venues = self.venues, venues
        if old is None or venues is None or old.radii_m is not venues.radii_m:
            self.venue_misfit = Misfit()

    def set_map(self, match: Match, prepared: Prepared | None) -> None:
        self._enter(match, prepared, self.floors.current)

    def take_map(self, occupancy: OccupancyMap | None) -> None:
        """In one go, where no tick is waiting. It is taken to be of this floor."""
        if occupancy:
            floor = self.floors.current
            prepared = prepare(occupancy, floor.walls.crossings, floor.loaded)
            self.set_map(self.floors.recognised(None), prepared)

    def set_floor(self, match: Match, prepared: Prepared | None, in_place_of: Floor | None) -> None:
        """Go on with a new floor, which has the memory that the caller has given."""
        old, floor = self.floors.current, match.floor
        floor.learning.log.is_anchored = bool(floor.loaded) or old.learning.log.is_anchored
        self.floors.put(floor, in_place_of)
        self._enter(match, prepared, old)

    def _enter(self, match: Match, prepared: Prepared | None, old: Floor) -> None:
        self.floors.enter(match)
        if match.floor is not old:
            self._lasting.log.resume()
            self._begin_on_floor()
        self.walls.replace(prepared)
        self._lasting.log.is_anchored |= self.has_walls

    def observed(self, tracker: Tracker, events: Events) -> None:
        floor = self.floors.current
        self._at_first = self._at_first or (self.pose, floor.learning.log.is_anchored)
        self._here = events.here or self._here
        learning = self._interim or floor.learning
        if not (self._learns and (learning.writer or self.has_walls or floor.walls.has_learned)):
            return
        if verdict := learning.log.observed(events, self.pose or NOWHERE):
            if learning is floor.learning:
                floor.follow(verdict)
            elif learning.writer:
                learning.writer.follow(verdict)
        for keyframe in learning.log.clock.due(tracker, events):
            if learning.writer:
                learning.writer.insert(keyframe)
            if self.pose:
                floor.walls.clear(keyframe, self.pose)
        if not self.pose:
            self._count_drive(tracker.continuity.robot_pose, events)

    def place(self, pose: Pose | None) -> None:
        old, self.pose, log = self.pose, pose, self._lasting.log
        if pose is None:
            if old:
                self._set_aside()
            return
        if not log.is_anchored:
            self._take_into_site(pose, is_smeared=not old and self._driven_m > UNSMEARED_M)
        elif not old:
            self._interim = None
            log.resume()
        elif old != pose and self._here:
            self.corrected(Correction.of_site(old, pose, self._here))
        self._put_memory_at(pose)

    def corrected(self, correction: Correction | None) -> None:
        """The site was not quite where it was thought to be."""
        log = self._lasting.log
        if log.is_anchored and (verdict := log.corrected(correction)):
            self.floors.current.follow(verdict)

    def _begin_on_floor(self) -> None:
        self._interim, self._driven_m, self._milestone = None, 0.0, None
        if self.pose:
            self._put_memory_at(self.pose)
        else:
            self._set_aside()

    def _set_aside(self) -> None:
        self._driven_m, self._milestone, floor = 0.0, None, self.floors.current
        if not floor.has_learned:
            # Nothing has a place to keep, so what is learned now can join the site later.
            self._lasting.log.is_anchored = False
            self._put_memory_at(NOWHERE)
        elif self._lasting.log.is_anchored:
            self._interim = floor.empty_learning(is_anchored=False)

    def _take_into_site(self, pose: Pose, is_smeared: bool) -> None:
        if (memory := self.memory) is not None and is_smeared:
            self.floors.current.learning = Learning(Memory(), is_anchored=True)
        elif memory is not None and memory.grid_in_site:
            memory.grid_in_site = composed(inverse(pose), memory.grid_in_world)
        self._lasting.log.is_anchored = True
        self._lasting.log.resume(in_new_frame=True)

    def _put_memory_at(self, pose: Pose) -> None:
        if self.memory is not None:
            self.memory.site_in_world = pose

    def _count_drive(self, robot: Pose | None, events: Events) -> None:
        # Odometry that jumps has not drifted, and jitter is no drive.
        if not self._milestone or events.was_reset:
            self._milestone = robot
        elif robot and (moved_m := math.dist(self._milestone[:2], robot[:2])) > MILESTONE_M:
            self._milestone, self._driven_m = robot, self._driven_m + moved_m


def _new_floor(sampling: Sampling, new_scorer: NewScorer, loaded: StoredMemory | None) -> Floor:
    floor = Floor(sampling, new_scorer, loaded)
    floor.reset(is_anchored=True)
    return floor
