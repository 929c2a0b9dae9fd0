"""Entrances and exits: where the flow begins or ends, and not merely its ids."""

from collections.abc import Iterator

import numpy as np

from edge_pred.core.settings import EPSILON
from edge_pred.core.transforms import world_from_robot
from edge_pred.core.types import Indices, Points
from edge_pred.data.recording import Recording
from edge_pred.discovery.maps import occupied_cells, regions, surroundings
from edge_pred.discovery.view import at_edge_of_view
from edge_pred.discovery.walks import MOVING_M_S, Walks, direction
from edge_pred.site.venues import Venue

MIN_USERS, REACH_M, MIN_RADIUS_M = 5, 2 + EPSILON, 0.5
MIN_TRAVEL_M = 1.5 + EPSILON
# Whoever is there when the recording starts or stops did not use a door.
RECORDING_MARGIN_S = 0.6
SAME_WAY_COS = 0.7
# How far before a door scattered track ends show that the sensor is losing people.
APPROACH_M = 6.0
BEYOND_M, ONWARD_SHARE = 3.5, 0.26


def doors(recording: Recording, walks: Walks) -> Iterator[Venue]:
    firsts, lasts = walks.firsts, walks.lasts
    travel_m = np.maximum.reduceat(np.abs(walks.points - walks.points[firsts][walks.walks]), firsts)
    rows = np.concatenate([firsts, lasts])
    stamps_s = walks.stamps_s[rows]
    real = np.tile(travel_m, 2) >= MIN_TRAVEL_M
    real &= np.abs(walks.velocities_m_s[rows]) >= MOVING_M_S
    real &= (stamps_s > RECORDING_MARGIN_S) & (stamps_s < stamps_s.max() - RECORDING_MARGIN_S)
    world = world_from_robot(walks.points[rows[real]], walks.pose)
    real[real] = ~at_edge_of_view(recording, world, stamps_s[real] + recording.stamps_s[0])
    # With time reversed an entrance is an exit, so one test serves both.
    for name, ends, sign in (("entrance", firsts, -1), ("exit", lasts, 1)):
        usable = ends[real.reshape(2, -1)[int(sign > 0)]]
        for group in _groups(walks.points[usable]):
            if len(group) >= MIN_USERS and (door := _door(name, walks, usable[group], ends, sign)):
                yield door


def _groups(points: Points) -> Iterator[Indices]:
    if len(points):
        centres, cells = occupied_cells(points)
        for region in regions(centres, surroundings(centres) @ np.bincount(cells), REACH_M):
            yield np.flatnonzero(np.isin(cells, region))


def _door(name: str, walks: Walks, users: Indices, ends: Indices, sign: int) -> Venue | None:
    centre = complex(walks.points[users].mean())
    radius_m = max(float(np.quantile(np.abs(walks.points[users] - centre), 0.9)), MIN_RADIUS_M)
    heading = direction(walks.velocities_m_s[users]).mean()
    if abs(heading) < 0.5:
        return None
    heading /= abs(heading)

    def same_way(rows: Indices) -> Indices:
        velocities_m_s = walks.velocities_m_s[rows] * heading.conjugate()
        return rows[velocities_m_s.real >= SAME_WAY_COS * np.abs(velocities_m_s) + 0.1]

    # Where ids merely break, most people who come this way walk on.
    passing = np.unique(walks.walks[same_way(walks.near(centre, radius_m))])
    ending = np.abs(walks.points[ends[passing]] - centre) <= radius_m + 1
    if (~ending).sum() > ONWARD_SHARE * len(passing):
        return None
    # Behind something that hides people, the same flow goes on under other ids.
    onward = same_way(walks.near(centre + sign * heading * BEYOND_M, REACH_M))
    if len(np.unique(walks.walks[onward])) > ONWARD_SHARE * len(passing):
        return None
    # A door ends its tracks in one spot. A view that fades loses them all along the way.
    before_m = (centre - walks.points[same_way(ends)]) * (sign * heading).conjugate()
    lost = (before_m.real > 1) & (before_m.real < APPROACH_M) & (np.abs(before_m.imag) < REACH_M)
    sharp = np.abs(((walks.points[users] - centre) * heading.conjugate()).real) <= 1
    if sharp.sum() < max(2 * lost.sum(), MIN_USERS):
        return None
    return Venue(name, centre, radius_m, complex(heading))
