"""The memory that a predictor runs with: what it was loaded with, and what it has learned since."""

import math
from pathlib import Path

from edge_pred.artifacts.manifest import SITE_MEMORY, Manifest
from edge_pred.core.errors import InputError
from edge_pred.core.transforms import Pose, composed, inverse
from edge_pred.features.learning import Learner
from edge_pred.site.memory import Memory
from edge_pred.site.memory_file import StoredMemory, read_memory
from edge_pred.tracking.history import History

# A localiser's usual corrections, as they move the robot, are smaller than these.
RELOCALISED_M, RELOCALISED_RAD = 0.7, 0.2
NOWHERE = Pose(0.0, 0.0, 0.0)


def usable_memory(
    given: StoredMemory | str | Path | None, manifest: Manifest
) -> StoredMemory | None:
    if given is None:
        return None
    require_memory(manifest)
    if not isinstance(given, StoredMemory | str | Path):
        raise InputError(f"memory must be a memory file, not {type(given).__name__}")
    return given if isinstance(given, StoredMemory) else read_memory(given)


def require_memory(manifest: Manifest) -> None:
    if not manifest.sampling.pieces:
        raise InputError(f"{manifest.model} has no memory of its site; {SITE_MEMORY} has")


class Recollection:
    def __init__(self, loaded: StoredMemory | None, learns: bool) -> None:
        self.loaded, self._learns = loaded, learns
        self._site_in_world, self._is_placed, self._is_anchored = NOWHERE, True, bool(loaded)
        self.reset()

    @property
    def usable(self) -> Memory | None:
        """None while the site's place in the world is unknown."""
        return self.memory if self._is_placed else None

    def reset(self) -> None:
        loaded = self.loaded
        self.memory = Memory.of(loaded.pieces, loaded.grid_in_site) if loaded else Memory()
        self.memory.site_in_world = self._site_in_world
        self._learner = Learner(self.memory, self._is_anchored)

    def anchor(self) -> None:
        """The caller has said that the world's frame is the site's, as by giving a map."""
        self._is_anchored = self._learner.is_anchored = True

    def observed(self, history: History) -> None:
        if self._learns and self._is_placed:
            self._learner.observed(history)

    def place(self, site_in_world: Pose | None, robot: Pose | None) -> None:
        """Until it is first placed, a memory with no file learns in the world's frame."""
        self._is_placed = site_in_world is not None or not self._is_anchored
        if site_in_world is None:
            return
        memory, robot = self.memory, robot or NOWHERE
        if not self._is_anchored:
            if memory.grid_in_site:
                memory.grid_in_site = composed(inverse(site_in_world), memory.grid_in_world)
        else:
            old, new = (
                composed(inverse(one), robot) for one in (memory.site_in_world, site_in_world)
            )
            turned_rad = abs(math.remainder(new.yaw_rad - old.yaw_rad, math.tau))
            if math.dist(old[:2], new[:2]) > RELOCALISED_M or turned_rad > RELOCALISED_RAD:
                self._learner.relocalised()
        self._site_in_world = memory.site_in_world = site_in_world
        self.anchor()
