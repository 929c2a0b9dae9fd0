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
    def __init__(self, first: Floor, new_floor: Callable[[StoredMemory | None], Floor]) -> None:
        self.first = self.current = first
        # By their last visit. It is replaced whole, so that other threads may read it.
        self.all: tuple[Floor, ...] = (first,)
        self.new_floor = new_floor

    def recognised(self, sketch: Sketch | None) -> Match:
        """The slow part of taking a map. It changes nothing, and so needs no lock."""
        here, now = self.current, self.current.keyframe
        if sketch is None or (here.sketch is None and here.loaded):
            return Match(sketch, here, sketch is not None, {})
        new = Outline.of(sketch)
        fits: dict[Floor, Likeness] = {}
        part = _fit(here.part, new)
        goes_on, fit = part is not None, _fit(here.sketch, new, is_linked=part is not None)
        if fit and (goes_on or here.part is None or fit.kept_share >= WHOLE_SHARE):
            fits[here] = fit._replace(known_share=fit.known_share + BETTER_SHARE)
        if here not in fits or fits[here].known_share < 1:
            for floor in reversed(self.all):
                if floor is not here and (fit := _fit(floor.sketch, new)):
                    fits[floor] = fit
        # A part that this map contradicts was still of the old floor.
        was_here = here.part is not None and here.walls.has_map and not goes_on
        if here.unsure_keyframe is not None and not was_here:
            now = here.unsure_keyframe
        if not fits:
            return Match(sketch, self.new_floor(None) if here.sketch else here, True, {here: now})
        best = max(fits, key=lambda floor: fits[floor].known_share)
        return Match(sketch, best, fits[best].kept_share >= WHOLE_SHARE, {here: now})

    def floor_of(self, stored: StoredMemory | None) -> Floor | None:
        """The known one that a memory is of. One with no sketch is taken to be of this floor."""
        here = self.current
        if not (stored and stored.sketch):
            return here
        own = Outline.of(stored.sketch)
        fits = {one: fit.known_share for one in self.all if (fit := _fit(one.sketch, own))}
        if here in fits or not here.sketch:
            fits[here] = fits.get(here, 0) + BETTER_SHARE
        return max(fits, key=fits.__getitem__, default=None)

    def match_for(self, floor: Floor, occupancy: OccupancyMap | None) -> Match:
        """To go on under the present map with this floor, which is new."""
        sketch = sketch_of(occupancy) if occupancy else None
        if not floor.sketch and occupancy:
            floor.sketch = self.current.sketch
        fit = _fit(floor.sketch, Outline.of(sketch)) if sketch else None
        return Match(sketch, floor, bool(fit and fit.kept_share >= WHOLE_SHARE), {})

    def put(self, floor: Floor, in_place_of: Floor | None = None) -> None:
        self.first = floor if in_place_of is self.first else self.first
        self.current = floor if in_place_of is self.current else self.current
        self._keep([*(one for one in self.all if one is not in_place_of), floor])

    def enter(self, match: Match) -> None:
        old, self.current = self.current, match.floor
        match.floor.mapped(match.sketch, match.is_whole)
        if old is match.floor:
            return
        old.leave(match.left_keyframes.get(old, old.keyframe))
        # With no map of its own, it could never come back.
        is_gone = not (old.sketch or old.loaded or old.saved)
        is_unexpected = old is self.first and old.loaded and not match.floor.loaded
        if not is_gone:
            logger.log(
                logging.WARNING if is_unexpected else logging.INFO,
                "The map is of another floor than %s. Its %d pieces of tracks and its opened walls "
                "are set aside until its own map comes back.",
                "the memory file's" if is_unexpected else "the last",
                old.pieces,
            )
        self._keep([one for one in self.all if not (is_gone and one is old)])

    def forget_others(self) -> None:
        """All but this floor, and those of the files that were loaded."""
        if not self.first.loaded:
            self.first = self.current
        self._keep([one for one in self.all if one.loaded])

    def _keep(self, floors: list[Floor]) -> None:
        others = [one for one in dict.fromkeys(floors) if one is not self.current]
        if len(others) >= MAX_FLOORS:
            others.remove(self._to_forget(others))
        self.all = (*others, self.current)

    def _to_forget(self, others: list[Floor]) -> Floor:
        """Never the first, which the node saves."""
        spare = (one for one in others if one is not self.first)
        floor = min(spare, key=lambda one: (one.has_learned, bool(one.loaded)))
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


def _fit(old: Sketch | None, new: Outline, is_linked: bool = False) -> Likeness | None:
    """Maps with no wall in common are of one floor only if a third one links them."""
    if old is None:
        return None
    found = likeness(Outline.of(old), new)
    return found if (found.known_share or is_linked) and not found.is_contradicted else None
