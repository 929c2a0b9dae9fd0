"""What the verbs that take a venue file share."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from edge_pred.cli import options
from edge_pred.core.errors import InputError
from edge_pred.data.reading import Reading
from edge_pred.data.recording import Recording
from edge_pred.site.venue_file import read_venues
from edge_pred.site.venues import Venues

VenueFile = Annotated[
    Path | None, typer.Option("--venues", help="The site's venue file, from `edge-pred venues`.")
]


def venues_and_reading(path: Path | None, reading: Reading) -> tuple[Venues | None, Reading]:
    """Bags are read in the venues' frame."""
    if path is None:
        return None, reading
    venues = read_venues(path)
    return venues, in_frame_of(venues, reading)


def in_frame_of(venues: Venues, reading: Reading) -> Reading:
    if reading.frame not in (None, venues.frame):
        raise InputError(f"--frame is {reading.frame!r}, but the venues are in {venues.frame!r}")
    return replace(reading, frame=venues.frame)


def warn_if_far(venues: Venues | None, recordings: Sequence[Recording]) -> None:
    points = np.concatenate([one.sightings.points for one in recordings])
    if venues and (warning := venues.far_from(points)):
        options.say(f"warning: {warning}")


def numbers(texts: Sequence[str], flag: str) -> list[float]:
    try:
        return [float(part) for text in texts for part in text.split(",")]
    except ValueError:
        raise InputError(
            f"{flag} takes numbers with commas between, not {' '.join(texts)!r}"
        ) from None
