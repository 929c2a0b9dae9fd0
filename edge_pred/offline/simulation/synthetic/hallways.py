"""A made-up building's hallways, where walls keep everyone to a few ways that fork.

Open floors have few clean forks, and few people who set off after a long wait. Without these, a
network forecasts between a fork's arms, and expects whoever stood to come back.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from edge_pred.core.transforms import as_xy
from edge_pred.core.types import Floats, Points
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.simulation.synthetic.draws import (
    Generator,
    bearing,
    log_uniform,
    normal_points,
    smooth_noise,
)

RATES_HZ, PEOPLE, HEADWAY_S, SPACING_M = (5.0, 10.0), (15, 50), (1.5, 8.0), 0.1
LEG_M, TURN_RAD, ROUNDING_M = (4.5, 8.0), (0.5, 1.8), (0.25, 1.1)
ARMS_SHARES, SECOND_FORK_SHARE = (0.15, 0.6, 0.25), 0.2  # of one, two and three arms
LANE_M, STRAY_M, STRAY_OVER_M = (0.05, 0.35), (0.01, 0.12), 2.0
SPEED_M_S, SPEED_SPREAD, PACE_SHARE, PACE_OVER_M = (0.9, 1.6), (0.01, 0.14), (0.005, 0.06), 2.0
# So many go a way of their own, walk the other way, or first wait where they are.
UNUSUAL_SHARE, ONCOMING_SHARE, WAITING_SHARE = 0.04, 0.15, (0.03, 0.5)
WAIT_S, ACCELERATION_M_S2 = (3.0, 40.0), (0.6, 3.2)
JITTER_M = 0.003, 0.04


def hallway_recording(seed: int) -> Recording:
    rng = np.random.default_rng([seed, 1])
    step_s, rounding_m = 1 / rng.choice(RATES_HZ), rng.uniform(*ROUNDING_M)
    ways, shares = zip(*_forked([0j, rng.uniform(*LEG_M) * bearing(rng)], 1.0, rng), strict=True)
    lane_m, stray_m, spread, pace_share, waiting_share, jitter_m, headway_s = (
        log_uniform(*one, rng)
        for one in (LANE_M, STRAY_M, SPEED_SPREAD, PACE_SHARE, WAITING_SHARE, JITTER_M, HEADWAY_S)
    )
    usual_m_s, ticks, tracks = rng.uniform(*SPEED_M_S), [], []
    for start_s in (headway_s * (0.4 + rng.exponential(0.6, rng.integers(*PEOPLE)))).cumsum():
        corners = ways[rng.choice(len(ways), p=shares)]
        if rng.random() < UNUSUAL_SHARE:
            corners = _forked(corners[:2], 1.0, rng)[0][0]
        path = _rounded(corners[:: -1 if rng.random() < ONCOMING_SHARE else 1], rounding_m)
        path += lane_m * normal_points(1, rng)
        path += stray_m * bearing(rng) * smooth_noise(len(path), STRAY_OVER_M / SPACING_M, rng)
        paces = 1 + pace_share * smooth_noise(len(path), PACE_OVER_M / SPACING_M, rng)
        speeds_m_s = usual_m_s * rng.lognormal(0, spread) * paces
        tracks.append(_walked(path, speeds_m_s, rng.random() < waiting_share, step_s, rng))
        ticks.append(round(start_s / step_s) + np.arange(len(tracks[-1])))
    ids = np.arange(len(tracks)).repeat([len(one) for one in tracks])
    stamps_s, points = np.concatenate(ticks) * step_s, np.concatenate(tracks)
    order, points = (
        stamps_s.argsort(kind="stable"),
        points + jitter_m * normal_points(len(ids), rng),
    )
    rows = stamps_s[order], ids[order].tolist(), as_xy(points[order])
    return Recording.from_rows(f"hallways-{seed}", *rows).as_simulated()


def _forked(
    corners: list[complex], share: float, rng: Generator
) -> list[tuple[list[complex], float]]:
    """The ways on from the last corner, each with its share of the traffic."""
    onward = (corners[-1] - corners[-2]) / abs(corners[-1] - corners[-2])
    arms = 1 + rng.choice(len(ARMS_SHARES), p=ARMS_SHARES)
    turns_rad = rng.permutation([-1, 0, 1])[:arms] * rng.uniform(*TURN_RAD, arms)
    ways: list[tuple[list[complex], float]] = []
    for turn_rad, part in zip(turns_rad, rng.dirichlet(np.full(arms, 1.5)), strict=True):
        longer = [*corners, corners[-1] + rng.uniform(*LEG_M) * onward * np.exp(1j * turn_rad)]
        forks_again = len(corners) == 2 and rng.random() < SECOND_FORK_SHARE
        ways += _forked(longer, share * part, rng) if forks_again else [(longer, share * part)]
    return ways


def _rounded(corners: list[complex], rounding_m: float) -> Points:
    at_m = np.append(0, np.abs(np.diff(corners)).cumsum())
    steps_m = np.diff(np.interp(np.arange(0, at_m[-1], SPACING_M), at_m, corners))
    return corners[0] + gaussian_filter1d(steps_m, rounding_m / SPACING_M).cumsum()


def _walked(path: Points, speeds_m_s: Floats, waits: bool, step_s: float, rng: Generator) -> Points:
    """A place at each step. Whoever waits begins somewhere along the way, at rest."""
    first = rng.integers(len(path) // 2) * waits
    path, speeds_m_s = path[first:], speeds_m_s[first:]
    steps_m = np.abs(np.diff(path))
    if waits:
        most_m_s = np.sqrt(
            2 * log_uniform(*ACCELERATION_M_S2, rng) * np.append(0, steps_m.cumsum())
        )
        speeds_m_s = np.minimum(speeds_m_s, most_m_s)
    at_s = np.append(0, (2 * steps_m / (speeds_m_s[1:] + speeds_m_s[:-1])).cumsum())
    times_s = np.arange(-log_uniform(*WAIT_S, rng) * waits, at_s[-1], step_s)
    return np.interp(times_s, at_s, path)
