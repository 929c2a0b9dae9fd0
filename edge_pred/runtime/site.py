"""The venues that a predictor was given, and whether they fit its tracks."""

import logging
from pathlib import Path

from edge_pred.core.errors import InputError
from edge_pred.core.manifest import VENUE_GRAPH, Manifest
from edge_pred.core.types import Points
from edge_pred.core.venues import Venues
from edge_pred.runtime.venue_file import read_venues

logger = logging.getLogger("edge_pred")


def usable_venues(given: Venues | str | Path | None, manifest: Manifest) -> Venues | None:
    if given is None:
        return None
    if not manifest.sampling.venues:
        raise InputError(f"{manifest.model} cannot use venues; only {VENUE_GRAPH} can")
    if not isinstance(given, Venues | str | Path):
        raise InputError(f"venues must be a venue file or Venues, not {type(given).__name__}")
    return given if isinstance(given, Venues) else read_venues(given)


class Site:
    def __init__(self) -> None:
        self.venues: Venues | None = None
        self._judged = False

    def replace(self, venues: Venues | None) -> None:
        # Moved venues share their radii, so a robot that moves them every tick is warned once.
        old, self.venues = self.venues, venues
        self._judged &= old is not None and venues is not None and old.radii_m is venues.radii_m

    def judge(self, people_world: Points) -> None:
        if self.venues and len(people_world) and not self._judged:
            self._judged = True
            if warning := self.venues.far_from(people_world):
                logger.warning(warning)
