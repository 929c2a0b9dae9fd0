"""The risk from each person who has just left the view, and is no longer tracked."""

import math

import numpy as np

from edge_pred.core.kernels import kernel, leaf, length
from edge_pred.core.settings import PERSON_RADIUS_M
from edge_pred.core.types import Indices1, Points1, Record, Singles3
from edge_pred.memory.traffic import CELL_M
from edge_pred.unseen.flow import SIDE, STEP_S
from edge_pred.unseen.sight import cells_within
from edge_pred.unseen.sightings import Sightings, spread_m
from edge_pred.walls.grid import PlacedWalls, in_cells
from edge_pred.walls.rays import MISS, cast

# A newer track within this distance of someone's course, and two deviations, is them again.
SAME_PERSON_M = 0.5
# Whether a cell lies on someone's side of the walls.
NOT_ASKED, OPEN, WALLED_OFF = range(3)


@kernel
def departed_of(
    sightings: Sightings, rising: Indices1, tracks: Indices1, positions: Points1, seen_s: float
) -> Sightings:
    """Those who are not among `tracks`, under their own or a newer one. `rising` is it, sorted."""
    departed, count, at = sightings.copy(), 0, 0
    for one in sightings:
        while at < len(rising) and rising[at] < one.track:
            at += 1
        if at < len(rising) and rising[at] == one.track:
            continue
        age_s, is_back = seen_s - one.seen_s, False
        expected, within_m = one.point + one.velocity_m_s * age_s, 2 * spread_m(one, age_s)
        for row in range(len(tracks) if len(rising) and rising[-1] > one.newest_track else 0):
            is_near = length(positions[row] - expected) < SAME_PERSON_M + within_m
            is_back |= is_near and tracks[row] > one.newest_track
        departed[count] = one
        count += not is_back
    return departed[:count]


@kernel
def add_departed(
    risk: Singles3,
    first_centre: complex,
    turn: complex,
    walls: PlacedWalls,
    departed: Sightings,
    now_s: float,
    contact_m: float,
) -> None:
    """To a block's chances, in place. Each carries on as they were, up to a wall."""
    sides = np.empty((SIDE, SIDE), np.uint8)
    first_on_map, across = in_cells(walls, first_centre), turn * walls.to_cells * CELL_M
    for one in departed:
        age_s, start = max(now_s - one.seen_s, 0.0), in_cells(walls, one.point)
        walks_s = _clear_for_s(one, age_s + len(risk) * STEP_S, walls, start)
        now_on_map = start + one.velocity_m_s * walls.to_cells * min(age_s, walks_s)
        sides.fill(NOT_ASKED)
        for step in range(len(risk)):
            since_s = age_s + step * STEP_S
            centre = one.point + one.velocity_m_s * min(since_s, walks_s)
            at = (centre - first_centre) * turn.conjugate() * (1 / CELL_M)
            peak, reach, slope = _plateau(spread_m(one, since_s), contact_m)
            for row in cells_within(reach, at.imag, SIDE):
                for column in cells_within(reach, at.real, SIDE):
                    share = min((reach - length(complex(column, row) - at)) * slope, 1.0)
                    if share > 0 and sides[row, column] == NOT_ASKED:
                        hit = cast(
                            walls.grid,
                            now_on_map,
                            first_on_map + across * complex(column, row),
                            False,
                        )
                        sides[row, column] = OPEN if hit.strip == MISS else WALLED_OFF
                    if share > 0 and sides[row, column] == OPEN:
                        touch = one.chance * peak * share
                        risk[step, row, column] += touch * (1 - risk[step, row, column])


@leaf
def _plateau(deviation_m: float, contact_m: float) -> tuple[float, float, float]:
    """A disc blurred by a Gaussian, as a plateau of about its height and volume.

    Returns that height, its reach in cells, and the share of it that each cell inwards gains.
    """
    peak = 1 - math.exp(-(contact_m**2) / (2 * deviation_m**2))
    middle = contact_m / math.sqrt(peak) / CELL_M
    edge = min(max(1.5 * deviation_m / CELL_M, 0.5), middle)
    return peak, middle + edge, 1 / (2 * edge)


@leaf
def _clear_for_s(one: Record, most_s: float, walls: PlacedWalls, start: complex) -> float:
    """For how long after they were seen their course is clear of walls."""
    hit = cast(walls.grid, start, start + one.velocity_m_s * walls.to_cells * most_s, False)
    if hit.strip == MISS or one.velocity_m_s == 0:
        return most_s
    clear_m = length(hit.point - start) / walls.grid.cells_per_m - PERSON_RADIUS_M
    return max(clear_m, 0.0) / length(one.velocity_m_s)
