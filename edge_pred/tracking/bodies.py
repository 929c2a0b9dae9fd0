"""Each track's size, heading and kind, as its tracker last gave them."""

import math

import numpy as np

from edge_pred.core.kernels import kernel, leaf
from edge_pred.core.types import Floats, Floats1, Floats2, Indices1, Record
from edge_pred.tracking.details import HEADING, KIND, LENGTH, PERSON, THING, UNTOLD, WIDTH
from edge_pred.tracking.table import Table, last_seen_s, row_of

# A heading outlives the sightings that lack one by this long. A size is kept for good.
HEADING_LASTS_S = 0.5
TURN_OVER_S = 0.5


@leaf
def note_body(track: Record, details: Floats, stamp_s: float) -> None:
    was_rad = _long_side_rad(track)
    if details[LENGTH] > 0:
        track.length_m = details[LENGTH]
    if details[WIDTH] > 0:
        track.width_m = details[WIDTH]
    # Classifiers flicker, so whoever has been a person stays one.
    if details[KIND] > UNTOLD and track.kind != PERSON:
        track.kind = int(details[KIND])
    if math.isfinite(details[HEADING]) and stamp_s >= track.headed_s:
        gap_s, track.headed_s = stamp_s - track.headed_s, stamp_s
        track.heading_rad = details[HEADING]
        # A box that has turned by half a turn is the same box.
        turned_rad = (_long_side_rad(track) - was_rad + math.pi / 2) % math.pi - math.pi / 2
        if 0 < gap_s < math.inf:
            track.turn_rad_s += (turned_rad - track.turn_rad_s * gap_s) / max(gap_s, TURN_OVER_S)


@kernel
def bodies_of(
    table: Table, numbers: Indices1
) -> tuple[Floats2, Floats1, Floats1, Indices1, bool, bool]:
    """`People`'s sizes, headings, turn rates and kinds, and whether any is sized, or a thing."""
    count, has_size, has_thing = len(numbers), False, False
    sizes_m, kinds = np.empty((count, 2)), np.empty(count, np.int64)
    headings_rad, turns_rad_s = np.empty(count), np.empty(count)
    for person in range(count):
        track = table.tracks[row_of(table, numbers[person])]
        is_headed = track.headed_s >= last_seen_s(table, track) - HEADING_LASTS_S
        sizes_m[person, 0], sizes_m[person, 1] = track.length_m, track.width_m
        headings_rad[person] = track.heading_rad if is_headed else math.nan
        turns_rad_s[person], kinds[person] = track.turn_rad_s if is_headed else 0.0, track.kind
        has_size |= track.length_m > 0 or track.width_m > 0
        has_thing |= track.kind == THING
    return sizes_m, headings_rad, turns_rad_s, kinds, has_size, has_thing


@leaf
def _long_side_rad(track: Record) -> float:
    return track.heading_rad + (math.pi / 2 if track.width_m > track.length_m else 0.0)
