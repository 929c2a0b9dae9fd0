"""Saving a predictor's memories, so that each file only ever holds its own floor's."""

import logging
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from weakref import WeakSet

from edge_pred.core.errors import InputError
from edge_pred.core.forks import ProcessLock
from edge_pred.memory.file import StoredMemory, memory_path, stated_digest, write_memory
from edge_pred.site.floor import Floor
from edge_pred.site.folder import file_for
from edge_pred.site.site import Site
from edge_pred.venues.venues import DEFAULT_FRAME

logger = logging.getLogger("edge_pred")


class Saves:
    """`lock` is the one that the site's ticks hold."""

    def __init__(self, site: Site, lock: AbstractContextManager) -> None:
        self._site, self._lock = site, lock
        self.turn = ProcessLock()
        self._folder: Path | None = None
        self._told: WeakSet[Floor] = WeakSet()

    @property
    def changes(self) -> int:
        """Of the floors that the node keeps in files."""
        return sum(one.changes for one in self._site.floors.all if self._folder or one.file)

    def assign(self, path: Path, floors: Mapping[Path, StoredMemory] | None) -> None:
        """A file for the first floor, or a folder with these `floors` in it for every floor."""
        known = self._site.floors
        if floors is None:
            known.first.file = path
            return
        self._folder = path
        for file, stored in floors.items():
            floor = known.new_floor(stored)
            floor.file = file
            with self._lock:
                known.put(floor)

    def file_of(self, floor: Floor) -> Path | None:
        """A floor keeps its first name, however its map grows."""
        if self._folder and floor.sketch and not floor.file:
            floor.file = file_for(self._folder, floor.sketch)
        return floor.file

    def stored(self, floor: Floor, frame: str | None) -> StoredMemory:
        memory, own = floor.learning.memory, floor.loaded
        assert memory is not None
        named = own or self._site.floors.first.loaded
        return StoredMemory(
            frame or (named.frame if named else DEFAULT_FRAME),
            *memory.snapshot(self._lock),
            sketch=floor.sketch,
            traffic=memory.traffic_in_site,
        ).as_child_of(own)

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
            if floor.changes and not (floor.saved or self.file_of(floor) or floor in self._told):
                self._told.add(floor)
                logger.warning(
                    "%s holds one floor's memory. What was learned on %s floor is not saved: save "
                    "it in a file of its own, while its map is set.",
                    path,
                    "this" if floor is self._site.floors.current else "another",
                )

    def _owner(self, path: Path) -> Floor | None:
        floors, digest = self._site.floors.all, stated_digest(path)
        owners = [one for one in floors if one.file and one.file.resolve() == path.resolve()]
        owners += [one for one in floors if digest and digest in _digests(one)]
        owners += [one for one in floors if path.resolve() in one.saved]
        return owners[0] if owners else None


def _digests(floor: Floor) -> set[bytes]:
    return {floor.loaded.digest if floor.loaded else b"", *floor.saved.values()}
