"""The rules that steer a learned step, and those that correct it."""

import numpy as np

from edge_pred.core.subgraphs import nearest_people
from edge_pred.core.types import Floats, Indices, Points
from edge_pred.crowd.walks import direction
from edge_pred.crowd.walls import Walls

STEP_S = 0.2
FREE_SPEED_M_S, FREE_SPEED_SPREAD_M_S = 1.34, 0.26
RELAXATION_S = 0.5
BODY_M = 0.4
# The one fitted figure: `bench/crowd_flow.py --doors` shows the flows that it gives.
TIME_GAP_S = 0.6
# Nobody waits for ever, even in a ring of people who each wait for the next.
CREEP_M_S = 0.05
SIDESTEP_FROM_M, SIDESTEP_M_S = 2.0, 0.5
NEIGHBOURS, SEPARATING_TURNS = 8, 6


def steered(learned_m_s: Points, wanted_m_s: Points) -> Points:
    return learned_m_s + (wanted_m_s - learned_m_s) * (STEP_S / RELAXATION_S)


def corrected(points: Points, velocities_m_s: Points, headings: Points, walls: Walls) -> Points:
    """Where each step ends, once people keep their distance, do not overlap, and mind walls."""
    count = len(points)
    others = nearest_people(points, headings, np.zeros(count), NEIGHBOURS, 0.0)
    ends = points + _giving_way(points, velocities_m_s, headings, others) * STEP_S
    # Two people on one spot part in opposite directions.
    parting = (
        1e-6
        * np.sign(np.arange(count)[:, None] - others)
        * np.exp(1j * (np.arange(count)[:, None] + others))
    )
    for _ in range(SEPARATING_TURNS):
        apart = ends[:, None] - ends[others] + parting
        overlap_m = np.maximum(BODY_M - np.abs(apart), 0) * (others >= 0)
        ends = walls.slid(points, ends + (direction(apart) * overlap_m).sum(axis=1) / 2)
    return ends


def _giving_way(
    points: Points, velocities_m_s: Points, headings: Points, others: Indices
) -> Points:
    """Keep a time gap to whoever is ahead in one's lane, and step aside for who comes along it."""
    apart = points[others] - points[:, None]
    local = apart * headings[:, None].conj()
    in_lane = (others >= 0) & (local.real > 0) & (np.abs(local.imag) < BODY_M)
    oncoming = (headings[others] * headings[:, None].conj()).real < -0.5
    # Of two people who converge, only the one behind waits.
    leads = (apart * (headings[others] + headings[:, None]).conj()).real > 0
    gap_m: Floats = np.where(in_lane & leads & ~oncoming, np.abs(apart), np.inf).min(axis=1)
    limit_m_s = np.maximum((gap_m - BODY_M) / TIME_GAP_S, CREEP_M_S)
    slowed_m_s = direction(velocities_m_s) * np.minimum(np.abs(velocities_m_s), limit_m_s)
    urgency = np.maximum(1 - local.real / SIDESTEP_FROM_M, 0) * (in_lane & oncoming)
    # To the right, unless the other is clearly there.
    aside = (urgency * np.where(local.imag < -0.1, 1, -1)).sum(axis=1).clip(-1, 1)
    return slowed_m_s + 1j * headings * aside * SIDESTEP_M_S
