"""The risk from each person who has just left the view, and is no longer tracked."""

import math

import numpy as np

from edge_pred.core.kd_tree import Tree, begin_search, kd_tree, next_bucket
from edge_pred.core.kernels import kernel, leaf, length
from edge_pred.core.settings import KEYFRAME_S, PERSON_RADIUS_M
from edge_pred.core.types import Indices1, Points1, Record, Singles3
from edge_pred.memory.traffic import CELL_M
from edge_pred.unseen.flow import SIDE, STEP_S
from edge_pred.unseen.sight import cells_within
from edge_pred.unseen.sightings import LOST_SPREAD_M, Sightings, spread_m
from edge_pred.walls.grid import PlacedWalls, in_cells, is_wall
from edge_pred.walls.rays import MISS, cast

# A newer track within this distance of someone's course, and two deviations, is them again.
SAME_PERSON_M = 0.5
# Whether a cell lies on someone's side of the walls.
NOT_ASKED, OPEN, WALLED_OFF = range(3)


@kernel
def departed_of(
    sightings: Sightings,
    rising: Indices1,
    tracks: Indices1,
    positions: Points1,
    seen_s: float,
    now_s: float,
) -> Sightings:
    """Those who are not among `tracks`, under their own or a newer one. `rising` is it, sorted."""
    departed, count, at, tree = sightings.copy(), 0, 0, kd_tree(positions)
    for one in sightings:
        while at < len(rising) and rising[at] < one.track:
            at += 1
        if at < len(rising) and rising[at] == one.track:
            continue
        # A look would have dropped them by now, but none comes while the tracker is silent.
        is_lost = spread_m(one, now_s - KEYFRAME_S - one.seen_s) >= LOST_SPREAD_M
        if not (is_lost or _is_back(one, seen_s - one.seen_s, tree, tracks)):
            departed[count], count = one, count + 1
    return departed[:count]


@leaf
def _is_back(one: Record, age_s: float, tree: Tree, tracks: Indices1) -> bool:
    expected = one.point + one.velocity_m_s * age_s
    within_m = SAME_PERSON_M + 2 * spread_m(one, age_s)
    begin_search(tree)
    while True:
        first, end = next_bucket(tree, expected, within_m)
        if first == end:
            return False
        for at in range(first, end):
            is_newer = tracks[tree.rows[at]] > one.newest_track
            if is_newer and length(tree.points[at] - expected) < within_m:
                return True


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
    middle = first_centre + turn * (SIDE / 2 * CELL_M * (1 + 1j))
    first_on_map, across = in_cells(walls, first_centre), turn * walls.to_cells * CELL_M
    for one in departed:
        age_s, start = max(now_s - one.seen_s, 0.0), in_cells(walls, one.point)
        last_s = age_s + len(risk) * STEP_S
        furthest = _plateau(spread_m(one, last_s), contact_m)[1] + SIDE
        if length(one.point - middle) > length(one.velocity_m_s) * last_s + furthest * CELL_M:
            continue
        # Someone in an occupied cell is misplaced, or the map is wrong there.
        is_in_wall = is_wall(walls.grid, start, False)
        walks_s = last_s if is_in_wall else _clear_for_s(one, last_s, walls, start)
        now_on_map = start + one.velocity_m_s * walls.to_cells * min(age_s, walks_s)
        sides.fill(OPEN if is_in_wall else NOT_ASKED)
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
