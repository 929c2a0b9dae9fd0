"""All that a predictor knows of its site: the venues, the memory and the walls."""

from edge_pred.core.settings import Sampling
from edge_pred.core.transforms import Pose
from edge_pred.features.encoding import Encoded, encode
from edge_pred.runtime.recollection import Recollection
from edge_pred.runtime.venues import Misfit
from edge_pred.runtime.walls import Prepared, Walls
from edge_pred.site.memory import Memory
from edge_pred.site.memory_file import StoredMemory
from edge_pred.site.venues import Venues
from edge_pred.tracking.history import History, People


class Surroundings:
    """The predictor's lock guards it."""

    def __init__(self, sampling: Sampling, memory: StoredMemory | None, learns: bool) -> None:
        self.loaded, self.walls = memory, Walls(learns)
        self.recollection = Recollection(memory, learns) if sampling.pieces else None
        self._sampling, self._misfit = sampling, Misfit()
        self._venues: Venues | None = None
        self._parts: list[Walls | Recollection] = [self.walls, *filter(None, [self.recollection])]

    def set_venues(self, venues: Venues | None) -> None:
        # Moved venues share their radii, so a robot that moves them every tick is warned once.
        old, self._venues = self._venues, venues
        if old is None or venues is None or old.radii_m is not venues.radii_m:
            self._misfit = Misfit()

    def set_walls(self, prepared: Prepared | None) -> None:
        self.walls.replace(prepared)
        # While the site's place is unknown, the world's frame is not the site's.
        if self.recollection and self.walls.apply:
            self.recollection.anchor()

    def place(self, site_in_world: Pose | None, robot: Pose | None) -> None:
        for part in self._parts:
            part.place(site_in_world, robot)

    def relocalised(self) -> None:
        for part in self._parts:
            part.relocalised()

    def observed(self, history: History) -> None:
        for part in self._parts:
            part.observed(history)

    def reset(self, memory: Memory | None = None) -> None:
        self.walls.reset()
        if self.recollection:
            self.recollection.reset(memory)

    def encoded(self, people: People) -> Encoded:
        memory = self.recollection.usable if self.recollection else None
        encoded = encode(people, self._sampling, self._venues, memory)
        if self._venues:
            self._misfit.judge(self._venues, encoded.origins_world)
        return encoded
