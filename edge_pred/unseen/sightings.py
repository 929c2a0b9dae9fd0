"""Where everyone was last seen. It outlasts their tracks, until they are probably elsewhere."""

import math
from typing import Annotated

import numpy as np

from edge_pred.core.kernels import kernel, leaf, length
from edge_pred.core.types import UNSEEN, Layout, Record, record_type
from edge_pred.tracking.table import Table, last_seen_s
from edge_pred.unseen.sight import Sight, sees

SIGHTING = record_type(
    track=np.int64,  # rising
    seen_s=np.float64,
    point=np.complex128,
    velocity_m_s=np.complex128,
    chance=np.float64,  # that they are about where their course leads
    # Their sighting before, if this one is new since the last look. NaN otherwise.
    earlier_s=np.float64,
    earlier_point=np.complex128,
    steps=np.int64,  # how many looks have found them somewhere new, after the first
    newest_track=np.int64,  # before they were last seen: a later one may be them again
)
Sightings = Annotated[np.ndarray, Layout(SIGHTING, 1)]
NO_SIGHTINGS = np.zeros(0, SIGHTING)

# A track that is shorter than this was more likely a flicker than a person.
SURE_AFTER_S, FLICKER_CHANCE = 0.15, 0.2
# Trackers miss people in plain view too, so even there it takes a while to be sure they are gone.
HALF_LIFE_IN_VIEW_S, HALF_LIFE_HIDDEN_S, LEAST_CHANCE = 1.0, 10.0, 0.02
# The deviation round their course grows at this speed, and this share of theirs.
FIRST_SPREAD_M, SPREAD_M_S, SPREAD_SHARE = 0.1, 0.03, 0.25
# Someone who could be this far from their course is part of the site's traffic again.
LOST_SPREAD_M = 2.0
# Slower than this, a track's velocity is its noise.
STANDING_M_S = 0.3


@kernel
def looked(
    table: Table, earlier: Sightings, sight: Sight, now_s: float, elapsed_s: float, keep_s: float
) -> Sightings:
    """Every track, and those of `earlier` who have none but may still be near."""
    tracks, count, old = table.state[0].tracks, 0, 0
    newest = earlier[len(earlier) - 1].track if len(earlier) else 0
    found = np.empty(tracks + len(earlier), SIGHTING)
    for row in range(tracks + 1):
        number = table.tracks[row].number if row < tracks else 2**62
        while old < len(earlier) and earlier[old].track < number:
            found[count] = earlier[old]
            count += _fade(found[count], sight, now_s, elapsed_s, keep_s)
            old += 1
        if row == tracks:
            break
        track, is_known = table.tracks[row], old < len(earlier) and earlier[old].track == number
        seen_s = last_seen_s(table, track)
        if is_known:
            found[count] = earlier[old]
            old += 1
        if is_known and -math.inf < seen_s <= found[count].seen_s:
            # It stays while its track does, or the next look would take it for a new one.
            _fade(found[count], sight, now_s, elapsed_s, keep_s)
            count += 1
        elif seen_s > -math.inf:
            _note(found[count], table, track, is_known)
            found[count].newest_track = max(newest, number)
            count += 1
    return found[:count]


@leaf
def _note(one: Record, table: Table, track: Record, is_known: bool) -> None:
    one.earlier_s = one.seen_s if is_known else math.nan
    one.earlier_point, one.steps = (one.point, one.steps + 1) if is_known else (UNSEEN, 0)
    one.track, one.seen_s = track.number, last_seen_s(table, track)
    one.point = table.points[track.end - 1]
    is_sure = one.seen_s - table.stamps_s[track.first] >= SURE_AFTER_S
    one.velocity_m_s = track.velocity_m_s if length(track.velocity_m_s) > STANDING_M_S else 0j
    one.chance = 1.0 if is_sure else FLICKER_CHANCE


@leaf
def _fade(one: Record, sight: Sight, now_s: float, elapsed_s: float, keep_s: float) -> bool:
    """Returns whether they are still worth keeping."""
    age_s, one.earlier_s = now_s - one.seen_s, math.nan
    is_in_view = sees(sight, one.point + one.velocity_m_s * age_s)
    half_life_s = HALF_LIFE_IN_VIEW_S if is_in_view else HALF_LIFE_HIDDEN_S
    one.chance *= 0.5 ** (min(elapsed_s, max(age_s - keep_s, 0.0)) / half_life_s)
    return bool(one.chance >= LEAST_CHANCE and spread_m(one, age_s) < LOST_SPREAD_M)


@leaf
def spread_m(one: Record, age_s: float) -> float:
    return FIRST_SPREAD_M + (SPREAD_M_S + SPREAD_SHARE * length(one.velocity_m_s)) * age_s
