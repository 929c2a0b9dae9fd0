"""The rules that steer a learned step, and those that correct it.

The network knows no goal, walls or dense queues. The time gap is set on generated doors, to the
usual laboratory flow of 1.9 people a second and metre.
"""

import numpy as np

from edge_pred.core.kernels import kernel_array
from edge_pred.core.types import Mask, Points
from edge_pred.features.neighbours import nearest_neighbours
from edge_pred.offline.discovery.walks import direction
from edge_pred.offline.simulation.routes import Ways
from edge_pred.offline.simulation.walls import NearestWalls, Walls

STEP_S = 0.2
FREE_SPEED_M_S, FREE_SPEED_SPREAD_M_S = 1.34, 0.26
RELAXATION_S = 0.5
BODY_M = 0.4
# The one fitted figure: `python -m bench.accuracy doors` shows the flows that it gives.
TIME_GAP_S = 0.7
# Nobody waits for ever, even in a ring of people who each wait for the next.
CREEP_M_S = 0.05
SIDESTEP_FROM_M, SIDESTEP_M_S = 2.0, 0.5
# Straight on comes first, and wins a tie.
SWERVES = np.exp(1j * np.radians([0, -20, 20, -40, 40, -60, 60]))[:, None]
# Right of way holds only along the route. Whoever swerved with it would shove a queue sideways.
ON_ROUTE_COSINE = np.cos(np.radians(10))
# Of an overlap, the one who must wait takes this much.
YIELDING_SHARE = 0.8
NEIGHBOURS, SEPARATING_TURNS = 8, 6


def steered(learned_m_s: Points, wanted_m_s: Points) -> Points:
    return learned_m_s + (wanted_m_s - learned_m_s) * (STEP_S / RELAXATION_S)


def corrected(points: Points, velocities_m_s: Points, ways: Ways, walls: Walls) -> Points:
    """Where each step ends, once people keep their distance, do not overlap, and mind walls."""
    goals, headings, left_m = ways
    rows, nearest = np.arange(len(points))[:, None], walls.nearest(points)
    origins, facing = kernel_array(points, np.complex128), kernel_array(headings, np.complex128)
    others = nearest_neighbours(origins, facing, np.zeros(len(points)), NEIGHBOURS, 0.0, True)
    apart, present = points[others] - points[:, None], others >= 0
    rivals = goals[others] == goals[:, None]
    oncoming = present & ~rivals & ((headings[others] * headings[:, None].conj()).real < -0.5)
    # Of two people, only one waits: the one further from their common exit, or else the one behind.
    ahead = (apart * (headings[others] + headings[:, None]).conj()).real > 0
    leading = np.where(rivals, left_m[others] < left_m[:, None], ahead)
    steps_m = _keeping_gap(velocities_m_s, headings, apart, present & ~oncoming, leading, nearest)
    steps_m += _sidesteps_m(headings, apart, oncoming)
    # Two people on one spot part in opposite directions.
    apart = apart + 1e-6 * np.sign(others - rows) * np.exp(1j * (others + rows))
    shares = present * np.where(rivals, np.where(leading, YIELDING_SHARE, 1 - YIELDING_SHARE), 0.5)
    for _ in range(SEPARATING_TURNS):
        after = apart + steps_m[others] - steps_m[:, None]
        overlap_m = np.maximum(BODY_M - np.abs(after), 0) * shares
        steps_m = nearest.slid(steps_m - (direction(after) * overlap_m).sum(axis=1))
    return np.where(walls.crossed(points, points + steps_m), points, points + steps_m)


def _keeping_gap(
    velocities_m_s: Points,
    headings: Points,
    apart: Points,
    near: Mask,
    leading: Mask,
    walls: NearestWalls,
) -> Points:
    """The step as it is or, with someone in its way, the swerve that gets furthest on the route.

    Swerves are taken from the route. Taken from the last step they would add up, and carry a
    waiting crowd sideways.
    """
    ways = np.vstack([direction(velocities_m_s), SWERVES * headings])
    local = apart * ways.conj()[..., None]
    depth_m2 = BODY_M**2 - local.imag**2
    may_push = ((ways * headings.conj()).real > ON_ROUTE_COSINE)[..., None] & ~leading
    in_way = near & ~may_push & (local.real > 0) & (depth_m2 > 0)
    free_m = np.where(in_way, local.real - np.sqrt(depth_m2.clip(0)), np.inf).min(axis=-1)
    wanted_m_s, allowed_m_s = np.abs(velocities_m_s), (free_m / TIME_GAP_S).clip(CREEP_M_S)
    steps_m = walls.slid(ways * np.minimum(wanted_m_s, allowed_m_s) * STEP_S)
    best = (steps_m * headings.conj()).real.argmax(axis=0)
    return steps_m[np.where(allowed_m_s[0] >= wanted_m_s, 0, best), np.arange(len(best))]


def _sidesteps_m(headings: Points, apart: Points, oncoming: Mask) -> Points:
    """To the right of whoever comes along one's lane, unless they are clearly on that side."""
    local = apart * headings[:, None].conj()
    in_lane = oncoming & (local.real > 0) & (np.abs(local.imag) < BODY_M)
    urgency = np.maximum(1 - local.real / SIDESTEP_FROM_M, 0) * in_lane
    left = (urgency * np.where(local.imag < -0.1, 1, -1)).sum(axis=1).clip(-1, 1)
    return 1j * headings * left * SIDESTEP_M_S * STEP_S
