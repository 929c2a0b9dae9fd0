"""The network's paths, back in the world and from the time asked for."""

import numpy as np

from edge_pred.core.kernels import kernel, leaf
from edge_pred.core.types import (
    Floats1,
    Floats2,
    Floats4,
    Floats32,
    Indices1,
    Points1,
    Singles2,
    Singles4,
)
from edge_pred.features.series import at_step


@kernel
def decode(
    paths_own: Singles4,
    weights: Singles2,
    origins: Points1,
    headings: Points1,
    seen_s: Floats1,
    now_s: float,
    period_s: float,
) -> tuple[Floats4, Floats2, Floats1, Floats1]:
    """A forecast's paths, probabilities and ages, and those ages in steps."""
    people, modes, steps, _ = paths_own.shape
    paths = np.empty(paths_own.shape)
    probabilities, order = np.empty((people, modes)), np.empty(modes, np.int64)
    age_s, age_steps = np.empty(people), np.empty(people)
    own_points, points = paths_own.view(np.complex64), paths.view(np.complex128)
    for person in range(people):
        origin, heading, age = (
            origins[person],
            headings[person],
            (now_s - seen_s[person]) / period_s,
        )
        age_s[person], age_steps[person] = max(now_s - seen_s[person], 0.0), age
        total = rank_modes(weights[person], order)
        for rank, mode in enumerate(order):
            own = own_points[person, mode, :, 0]
            probabilities[person, rank] = weights[person, mode] / total
            for step in range(steps):
                point = at_step(own, step + 1 + age) if age else own[step]
                points[person, rank, step, 0] = origin + heading * point
    return paths, probabilities, age_s, age_steps


@leaf
def rank_modes(weights: Floats32 | Floats1, order: Indices1) -> float:
    """Fills `order` with 0, and then the others by falling weight. Returns the weights' sum."""
    total = 0.0
    for mode in range(len(weights)):
        rank = mode
        while rank > 1 and weights[mode] > weights[order[rank - 1]]:
            order[rank] = order[rank - 1]
            rank -= 1
        order[rank] = mode
        total += weights[mode]
    return total
