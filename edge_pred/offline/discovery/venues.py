"""Map the tracks, find candidate cells, classify them, and merge them.

The steps are those of the venue graph's paper. It gives no thresholds, so these are our own.
"""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from edge_pred.core.errors import InputError
from edge_pred.core.settings import EPSILON, Sampling
from edge_pred.core.types import Floats, Mask
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.discovery.bottlenecks import narrowing
from edge_pred.offline.discovery.doors import MIN_RADIUS_M, MIN_USERS, doors
from edge_pred.offline.discovery.maps import AXIS_BINS, CELL_M, Maps, maps_of, regions
from edge_pred.offline.discovery.walks import STEP_S, Walks, walks_of
from edge_pred.venues.venues import DEFAULT_FRAME, MAX_VENUES, TYPES, Venue, Venues

MIN_DURATION_S = 15.0
MIN_PASSAGES, MIN_STAYS = 8, 3
WAITING_M_S = 0.3
CROSSING_SHARE, CROSSING_PASSAGES = 0.25, 4
CONSISTENT = 0.7
MERGE_WITHIN_M, RIM_M = 2 + EPSILON, 1 + EPSILON
# Each type's reach in metres, and its least number of cells. A longer place becomes several
# venues, since one disc would not follow it.
SHAPES = {"bottleneck": (2, 1), "waiting": (3, 4), "crossing": (4, 6), "corridor": (5, 20)}


class Survey(NamedTuple):
    venues: Venues  # in the recording's fixed frame
    walks: Walks
    maps: Maps  # in the walks' frame


def survey(recording: Recording, frame: str = DEFAULT_FRAME) -> Survey:
    walks = walks_of(recording)
    duration_s, people = len(np.unique(walks.stamps_s)) * STEP_S, len(walks.firsts)
    if duration_s < MIN_DURATION_S or people < MIN_USERS:
        raise InputError(
            f"{recording.name} is too short to show places: it has {people} tracks and "
            f"{duration_s:.0f} s with people in view. Venues need {MIN_USERS} tracks and "
            f"{MIN_DURATION_S:g} s at the very least, and some minutes are better."
        )
    maps = maps_of(walks)
    found = _merged(doors(recording, walks))
    at_door = np.zeros(len(maps.centres), bool)
    for door in found:
        at_door |= np.abs(maps.centres - door.centre) <= door.radius_m
    # The first match wins, except that a door can also be a bottleneck.
    taken = np.zeros_like(at_door)
    for name, strength in _strengths(walks, maps).items():
        matches = (strength > 0) & ~taken
        found += _merged(_places(name, maps, matches, strength))
        taken |= matches | at_door
    found = sorted(found[:MAX_VENUES], key=lambda venue: TYPES.index(venue.type))
    return Survey(Venues.of(found, frame=frame).moved(walks.pose), walks, maps)


def venues_if_any(recording: Recording) -> Venues | None:
    """None if the recording is too short to show places, or over the limit of size."""
    try:
        return survey(recording).venues
    except InputError:
        return None


def venues_to_learn(recording: Recording, sampling: Sampling) -> Venues | None:
    """A model that takes venues is trained and calibrated with each recording's own."""
    return venues_if_any(recording) if sampling.venues else None


def _strengths(walks: Walks, maps: Maps) -> dict[str, Floats]:
    """How strongly each cell shows each type, and 0 where it does not."""
    dense = maps.density_around_m2 >= np.quantile(maps.density_around_m2, 0.75)
    waiting = dense & (maps.speed_m_s < WAITING_M_S) & (maps.stays >= MIN_STAYS)
    # Passages within 45°, for each axis. The second stream is 60° or more from the first.
    streams = sum(np.roll(maps.axis_counts, shift, axis=1) for shift in (-1, 0, 1))
    shifts = range(4, AXIS_BINS // 2 + 1)
    second = np.max([np.minimum(streams, np.roll(streams, n, axis=1)) for n in shifts], axis=(0, 2))
    crossing = second >= np.maximum(CROSSING_SHARE * maps.passages, CROSSING_PASSAGES)
    corridor = (maps.passages >= MIN_PASSAGES) & (np.abs(maps.doubled) >= CONSISTENT)
    return {
        "bottleneck": narrowing(walks, maps),
        "waiting": waiting * maps.density_around_m2,
        "crossing": crossing * second,
        "corridor": corridor * maps.passages,
    }


def _places(name: str, maps: Maps, matches: Mask, strength: Floats) -> Iterator[Venue]:
    cells, (reach_m, least_cells) = np.flatnonzero(matches), SHAPES[name]
    for region in regions(maps.centres[cells], strength[cells], reach_m + EPSILON):
        rows = cells[region]
        if len(rows) >= least_cells:
            centre = np.average(maps.centres[rows], weights=strength[rows])
            # The middle of two parallel paths is on neither.
            nearest = maps.centres[rows[np.abs(maps.centres[rows] - centre).round(6).argmin()]]
            centre = centre if abs(nearest - centre) <= CELL_M + EPSILON else nearest
            doubled = maps.doubled[rows].mean()
            axis = np.exp(0.5j * np.angle(doubled)) if abs(doubled) >= CONSISTENT else 0
            radius_m = max(math.sqrt(len(rows) / math.pi) * CELL_M, MIN_RADIUS_M)
            yield Venue(name, complex(centre), radius_m, complex(axis))


def _merged(candidates: Iterable[Venue]) -> list[Venue]:
    """Each joins an earlier one of its type whose rim is within reach, weighted by area."""
    kept: list[Venue] = []
    for new in candidates:
        for number, old in enumerate(kept):
            apart_m = abs(old.centre - new.centre)
            if old.type == new.type and apart_m <= max(MERGE_WITHIN_M, old.radius_m + RIM_M):
                radius_m = math.hypot(old.radius_m, new.radius_m)
                centre = old.centre + (new.centre - old.centre) * (new.radius_m / radius_m) ** 2
                kept[number] = old._replace(centre=centre, radius_m=radius_m)
                break
        else:
            kept.append(new)
    return kept
