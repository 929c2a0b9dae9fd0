"""The floors that a predictor has been on, and which of them a map shows."""

import logging
from collections.abc import Callable
from typing import NamedTuple

from edge_pred.core.errors import InputError
from edge_pred.localisation.sketch import Likeness, Outline, Sketch, likeness
from edge_pred.memory.file import StoredMemory
from edge_pred.site.floor import Floor
from edge_pred.walls.occupancy import OccupancyMap
from edge_pred.walls.sketching import sketch_of

MAX_FLOORS = 32
# A map that judges this share of a floor's walls shows the whole of it.
WHOLE_SHARE = 0.9
# If this floor fits a map, another is taken only if it has this much more of the map's walls.
BETTER_SHARE = 0.05

logger = logging.getLogger("edge_pred")


class Match(NamedTuple):
    """A map's sketch, and the floor that it shows."""

    sketch: Sketch | None
    floor: Floor
    is_whole: bool
    left_keyframes: dict[Floor, int]  # of the floor that the robot was on: the last that is its own


class Floors:
    def __init__(self, first: Floor, new_floor: Callable[[], Floor]) -> None:
        self.first = self.current = first
        # By their last visit. It is replaced whole, so that other threads may read it.
        self.all: tuple[Floor, ...] = (first,)
        self._new_floor = new_floor

    def recognised(self, sketch: Sketch | None) -> Match:
        """The slow part of taking a map. It changes nothing, and so needs no lock."""
        here, now = self.current, self.current.keyframe
        if sketch is None or here.sketch is None:
            return Match(sketch, here, sketch is not None, {})
        new = Outline.of(sketch)
        fits: dict[Floor, Likeness] = {}
        goes_on = here.part is not None and _fit(here.part, new) is not None
        fit = _fit(here.sketch, new)
        if fit and (goes_on or here.part is None or fit.kept_share >= WHOLE_SHARE):
            fits[here] = fit._replace(known_share=fit.known_share + BETTER_SHARE)
        if here not in fits or fits[here].known_share < 1:
            for floor in reversed(self.all):
                if floor is not here and floor.sketch and (fit := _fit(floor.sketch, new)):
                    fits[floor] = fit
        # A part that this map contradicts was still of the old floor.
        was_here = here.part is not None and here.walls.has_map and not goes_on
        if here.unsure_keyframe is not None and not was_here:
            now = here.unsure_keyframe
        if not fits:
            return Match(sketch, self._new_floor(), True, {here: now})
        best = max(fits, key=lambda floor: fits[floor].known_share)
        return Match(sketch, best, fits[best].kept_share >= WHOLE_SHARE, {here: now})

    def enter(self, match: Match) -> None:
        old, self.current = self.current, match.floor
        match.floor.mapped(match.sketch, match.is_whole)
        if old is match.floor:
            return
        old.leave(match.left_keyframes.get(old, old.keyframe))
        logger.log(
            logging.WARNING if old.loaded else logging.INFO,
            "The map is of another floor than %s. Its %d pieces of tracks and its opened walls are "
            "set aside until its own map comes back.",
            "the memory file's" if old.loaded else "the last",
            old.pieces,
        )
        others = [one for one in self.all if one is not match.floor]
        if len(others) >= MAX_FLOORS:
            others.remove(self._to_forget(others))
        self.all = (*others, match.floor)

    def forget_others(self) -> None:
        """All but this floor, and the one of the file that was loaded."""
        if not self.first.loaded:
            self.first = self.current
        self.all = tuple(dict.fromkeys((self.first, self.current)))

    def _to_forget(self, others: list[Floor]) -> Floor:
        """Never the first, which the node saves."""
        floor = min(
            (one for one in others if one is not self.first), key=lambda one: one.has_learned
        )
        if floor.has_learned:
            logger.warning(
                "Only %d floors are kept, so the one that was left longest ago is forgotten, with "
                "its %d pieces of tracks and its opened walls.",
                MAX_FLOORS,
                floor.pieces,
            )
        return floor


def sketch_to_store(start: StoredMemory | None, occupancy: OccupancyMap | None) -> Sketch | None:
    """For a file that adds to `start` what was recorded with this map."""
    old, new = start.sketch if start else None, sketch_of(occupancy) if occupancy else None
    if not (old and new):
        return old or new
    if not (fit := _fit(old, Outline.of(new))):
        raise InputError(
            "the map contradicts the one that the memory was learned with, so it is of another "
            "floor. Give each floor a memory file of its own"
        )
    return new if fit.kept_share >= WHOLE_SHARE else old


def _fit(old: Sketch, new: Outline) -> Likeness | None:
    found = likeness(Outline.of(old), new)
    return None if found.is_contradicted else found
