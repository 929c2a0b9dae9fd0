"""The network's paths, back in the world and from the time asked for."""

from functools import cache

import numpy as np

from edge_pred.core.transforms import as_xy
from edge_pred.core.types import Floats, Floats32
from edge_pred.features.encoding import Encoded


def decode(
    paths_own: Floats32, probabilities: Floats32, encoded: Encoded, age_steps: Floats
) -> tuple[Floats, Floats]:
    """World paths from now on and their probabilities; path 0 first, then by probability."""
    people, modes, steps, _ = paths_own.shape
    keys = -probabilities
    keys[:, 0] = -np.inf
    order = keys.argsort(axis=1, kind="stable") + np.arange(0, people * modes, modes)[:, None]
    paths: np.ndarray = paths_own.view(np.complex64).reshape(-1, steps).take(order, 0)
    aged = age_steps.nonzero()[0]
    if len(aged) == people > 0:
        paths = shifted(paths, age_steps)
    elif len(aged):
        paths[aged] = shifted(paths[aged], age_steps[aged])
    paths = paths.astype(np.complex128)
    paths *= encoded.headings_world[:, None, None]
    paths += encoded.origins_world[:, None, None]
    ordered = probabilities.take(order).astype(np.float64)
    return as_xy(paths), ordered / ordered.sum(axis=1, keepdims=True)


def shifted(series: np.ndarray, by_steps: Floats) -> np.ndarray:
    """Read (people, modes, steps) series, which are 0 at step 0, later by (people,) steps.

    Past the last step they go on at the mean rate of their final quarter, which is steadier
    than the final step alone.
    """
    # Most people share an age, so each age's weights are worked out once.
    ages = np.array(sorted(set(by_steps.tolist())))
    steps, knots = series.shape[2], _knots(series.shape[2])
    at = np.arange(1, steps + 1) + ages[:, None]
    before = np.clip(at, 0, steps).astype(np.int64)
    weights = knots[before] + (knots[before + 1] - knots[before]) * (at - before)[..., None]
    return (
        series @ weights.swapaxes(1, 2).astype(series.dtype, order="C")[ages.searchsorted(by_steps)]
    )


@cache
def _knots(steps: int) -> Floats:
    """Steps 0 to `steps` + 1, each as weights of the steps from 1."""
    knots, tail = np.eye(steps + 2, steps, -1), max(steps // 4, 1)
    knots[-1] = knots[-2] + (knots[-2] - knots[-2 - tail]) / tail
    return knots
