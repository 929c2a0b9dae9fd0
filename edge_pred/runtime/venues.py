"""The venues that a predictor was given, and whether they fit its tracks."""

import logging
from pathlib import Path

from edge_pred.artifacts.manifest import VENUE_GRAPH, Manifest
from edge_pred.core.errors import InputError
from edge_pred.core.types import Points
from edge_pred.site.occupancy import OccupancyMap
from edge_pred.site.venue_file import read_venues
from edge_pred.site.venues import FAR_M, Venues

# The first people may happen to be in an empty corner, so only a gross misfit is told at once.
PATIENT_TICKS, AT_ONCE_FROM_M = 100, 100.0

logger = logging.getLogger("edge_pred")


def usable_venues(given: Venues | str | Path | None, manifest: Manifest) -> Venues | None:
    if given is None:
        return None
    if not manifest.sampling.venues:
        raise InputError(f"{manifest.model} cannot use venues; only {VENUE_GRAPH} can")
    if not isinstance(given, Venues | str | Path):
        raise InputError(f"venues must be a venue file or Venues, not {type(given).__name__}")
    return given if isinstance(given, Venues) else read_venues(given)


class Misfit:
    """Warns once, unless somebody has come near what is known of the site."""

    def __init__(self) -> None:
        self._ticks_left = PATIENT_TICKS

    def judge(self, known: Venues | OccupancyMap, people: Points) -> None:
        if not (len(people) and self._ticks_left):
            return
        self._ticks_left -= 1
        far_m = AT_ONCE_FROM_M if self._ticks_left else FAR_M
        if warning := known.far_from(people, far_m):
            logger.warning(warning)
        if warning or not known.far_from(people, FAR_M):
            self._ticks_left = 0
