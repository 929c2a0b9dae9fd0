"""The files that describe a site, for the verbs that replay recordings: venues, memory and map."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from edge_pred.cli import options
from edge_pred.core.errors import InputError
from edge_pred.core.files import protect
from edge_pred.memory.file import StoredMemory, memory_path, read_memory
from edge_pred.offline.data.reading import Reading
from edge_pred.offline.data.recording import Recording
from edge_pred.venues.venues import Venues
from edge_pred.walls.map_file import read_map
from edge_pred.walls.occupancy import OccupancyMap

MemoryFile = Annotated[
    Path | None, typer.Option("--memory", help="A memory file to start from, in the tracks' frame.")
]


@dataclass(frozen=True)
class SiteFiles:
    reading: Reading  # bags are read in the files' frame
    venues: Venues | None
    memory: StoredMemory | None
    map: OccupancyMap | None

    @classmethod
    def read(
        cls,
        reading: Reading,
        venue_file: Path | None = None,
        memory_file: Path | None = None,
        map_file: Path | None = None,
    ) -> "SiteFiles":
        venues, reading = options.read_site(venue_file, reading) if venue_file else (None, reading)
        memory = read_memory(memory_file) if memory_file else None
        if memory_file and memory:
            protect(memory_path(memory_file))
            reading = in_frame_of(memory, reading, "the venues are in" if venues else "--frame is")
        occupancy = read_map(map_file) if map_file else None
        if occupancy and not reading.frame:
            reading = replace(reading, frame=occupancy.frame)
        return cls(reading, venues, memory, occupancy)

    @property
    def has_files(self) -> bool:
        return any(one is not None for one in (self.venues, self.memory, self.map))

    def warn_if_far(self, recordings: Sequence[Recording]) -> None:
        from edge_pred.offline.evaluation.memory_fit import far_from

        points = np.concatenate([one.sightings.points for one in recordings])
        options.warn_of_misfit(self.venues, points)
        options.warn_of_misfit(self.map, points, far_m=0)
        if warning := self.memory and far_from(self.memory, points):
            options.say(f"warning: {warning}")

    def warn_if_learned(self, recordings: Sequence[Recording]) -> list[str]:
        """Returns the names of those that the memory was evidently learned from."""
        from edge_pred.offline.evaluation.memory_fit import was_learned_from

        memory = self.memory
        names = [one.short_name for one in recordings if memory and was_learned_from(memory, one)]
        if names:
            more = f" and {len(names) - 1} more" if names[1:] else ""
            options.say(
                f"warning: The memory holds the very tracks of {names[0]}{more}, so it gives the "
                "answer away, and the forecasts are better than they will be on the robot. Learn "
                "from other recordings of the site."
            )
        return names

    def as_json(self, learned_from: list[str]) -> dict[str, object]:
        """What a result must say of them to be understood."""
        stored: dict[str, object] = {"map": True} if self.map else {}
        if self.memory:
            pieces = len(self.memory.pieces.points)
            stored["memory"] = {"pieces": pieces, "learned_from": learned_from}
        return stored


def in_frame_of(memory: StoredMemory, reading: Reading, source: str = "--frame is") -> Reading:
    if reading.frame not in (None, memory.frame):
        raise InputError(f"{source} {reading.frame!r}, but the memory is in {memory.frame!r}")
    return replace(reading, frame=memory.frame)
