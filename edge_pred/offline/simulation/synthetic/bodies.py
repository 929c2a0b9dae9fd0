"""How bodies follow the velocities that they want, and keep off each other and the walls."""

import numpy as np

from edge_pred.core.types import Floats, Indices, Mask, Points
from edge_pred.offline.simulation.synthetic.draws import Generator
from edge_pred.offline.simulation.walls import Walls

# How soon a body takes up the velocity that it wants, and its greatest acceleration.
BUILD = np.dtype([("relaxation_s", float), ("acceleration_m_s2", float)])
USUAL_BUILD = np.array((0.7, 2.0), BUILD)
# Without people who set off at once, a network takes a brisk start for a tracker's glitch.
BRISK_SHARE, BRISK_RELAXATION_S, BRISK_ACCELERATION_M_S2 = 0.3, (0.22, 0.55), (1.5, 3.5)
BODY_M, CONTACT_PER_S2 = 0.45, 8.0
# People steer by the gap that they would have at the closest approach (Olivier et al., 2012).
FORESIGHT_S, AVOIDANCE, REACTION_S = 4.0, 7.0, 1.0


def drawn_build(rng: Generator) -> np.ndarray:
    if rng.random() > BRISK_SHARE:
        return USUAL_BUILD
    drawn = rng.uniform(*BRISK_RELAXATION_S), rng.uniform(*BRISK_ACCELERATION_M_S2)
    return np.array(drawn, BUILD)


def avoidance_m_s2(
    points: Points, velocities_m_s: Points, parties: Indices, berths_m: Floats, walking: Mask
) -> Points:
    """`berths_m` is how wide of each body strangers want to pass. Whoever waits stays put."""
    apart, closing = points[:, None] - points, velocities_m_s[:, None] - velocities_m_s
    closest_s = -(apart * closing.conj()).real / (np.abs(closing) ** 2 + 1e-3)
    # The small turn breaks a head-on tie to the right.
    gaps = apart + closing * (closest_s.clip(0) - 0.02j)
    gaps_m, apart_m = np.abs(gaps) + 1e-9, np.abs(apart) + 1e-9
    heeded = (closest_s > 0) & (closest_s < FORESIGHT_S) & (parties[:, None] != parties)
    urges = heeded * AVOIDANCE * (berths_m - gaps_m).clip(0) / (closest_s.clip(0) + REACTION_S) ** 2
    pushes = CONTACT_PER_S2 * (BODY_M - apart_m).clip(0)
    return walking * (urges * gaps / gaps_m).sum(axis=1) + (pushes * apart / apart_m).sum(axis=1)


def accelerated(
    points: Points,
    velocities_m_s: Points,
    wanted_m_s: Points,
    avoiding_m_s2: Points,
    builds: np.ndarray,
    walls: Walls,
    step_s: float,
) -> Points:
    """The velocities for the next step."""
    total_m_s2 = (wanted_m_s - velocities_m_s) / builds["relaxation_s"] + avoiding_m_s2
    total_m_s2 /= np.maximum(np.abs(total_m_s2) / builds["acceleration_m_s2"], 1)
    steps_m = (velocities_m_s + total_m_s2 * step_s) * step_s
    if len(walls.starts):
        steps_m = walls.nearest(points).slid(steps_m)
    return steps_m / step_s
