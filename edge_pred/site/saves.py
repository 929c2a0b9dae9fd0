"""Saving a predictor's memories, so that each file only ever holds its own floor's."""

import logging
import os
import threading
from contextlib import AbstractContextManager
from pathlib import Path
from weakref import WeakSet

from edge_pred.core.errors import InputError
from edge_pred.memory.file import StoredMemory, memory_path, stated_digest, write_memory
from edge_pred.site.floor import Floor
from edge_pred.site.site import Site
from edge_pred.venues.venues import DEFAULT_FRAME

logger = logging.getLogger("edge_pred")


class Saves:
    """`lock` is the one that the site's ticks hold."""

    def __init__(self, site: Site, lock: AbstractContextManager) -> None:
        self._site, self._lock = site, lock
        self._turns: dict[int, threading.Lock] = {}
        self._told: WeakSet[Floor] = WeakSet()

    @property
    def turn(self) -> threading.Lock:
        """By process, since a forked child must not wait for its parent's save."""
        return self._turns.setdefault(os.getpid(), threading.Lock())

    def assign(self, path: Path) -> None:
        """Make it the first floor's file, even before anything has been saved there."""
        self._site.floors.first.saved.setdefault(path.resolve(), b"")

    def stored(self, floor: Floor, frame: str | None) -> StoredMemory:
        memory, loaded = floor.learning.memory, self._site.floors.first.loaded
        assert memory is not None
        frame = frame or (loaded.frame if loaded else DEFAULT_FRAME)
        return StoredMemory(
            frame, *memory.snapshot(self._lock), sketch=floor.sketch, traffic=memory.traffic_in_site
        )

    def write(self, given: str | Path, frame: str | None, overwrite: bool) -> None:
        path = memory_path(given)
        with self.turn:
            owner = self._owner(path)
            with self._lock:
                here = self._site.floors.current
                floor = owner or here
                if floor is here and not self._site.is_memory_placed:
                    raise InputError(
                        "the memory has no place in the site yet, so a file would be wrong at the "
                        "next start. Give place_site the site's pose first"
                    )
            known = None if overwrite else _digests(floor)
            floor.saved[path.resolve()] = write_memory(given, self.stored(floor, frame), known)
            self._tell_of_unsaved(path)

    def _tell_of_unsaved(self, path: Path) -> None:
        """Once for each other floor that has learned something, and has no file."""
        for floor in self._site.floors.all:
            if floor.changes and not (floor.saved or floor in self._told):
                self._told.add(floor)
                logger.warning(
                    "%s holds one floor's memory. What was learned on %s floor is not saved: save "
                    "it in a file of its own, while its map is set.",
                    path,
                    "this" if floor is self._site.floors.current else "another",
                )

    def _owner(self, path: Path) -> Floor | None:
        floors, digest = self._site.floors.all, stated_digest(path)
        owners = [one for one in floors if digest and digest in _digests(one)]
        owners += [one for one in floors if path.resolve() in one.saved]
        return owners[0] if owners else None


def _digests(floor: Floor) -> set[bytes]:
    return {floor.loaded.digest if floor.loaded else b"", *floor.saved.values()}
