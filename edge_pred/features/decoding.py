"""The network's paths, back in the world and from the time asked for."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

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
    # Single precision will do until the origin is added.
    paths *= encoded.headings_world.astype(np.complex64)[:, None, None]
    paths = paths.astype(np.complex128)
    paths += encoded.origins_world[:, None, None]
    ordered = probabilities.take(order).astype(np.float64)
    return as_xy(paths), ordered / ordered.sum(axis=1, keepdims=True)


def present_positions(paths_own: Floats32, encoded: Encoded, age_steps: Floats) -> Floats:
    """The last sightings, moved along path 0 by their age."""
    first = paths_own.view(np.complex64)[:, :1, :, 0]
    moved = shifted(first, age_steps - 1)[:, 0, 0] if age_steps.any() else 0
    return as_xy(encoded.origins_world + moved * encoded.headings_world)


def shifted(series: np.ndarray, by_steps: Floats) -> np.ndarray:
    """Read (people, modes, steps) series, which are 0 at step 0, later by (people,) steps.

    Past the last step they go on at the mean rate of their final quarter, which is steadier
    than the final step alone.
    """
    # Most people share an age, so each age's weights are worked out once.
    ages, steps = np.array(sorted(set(by_steps.tolist()))), series.shape[2]
    whole = np.floor(ages).clip(-steps, steps)
    weights, rates = _whole_shifts(steps)[:, whole.astype(np.int64) + steps]
    weights = (weights + rates * (ages - whole)[:, None, None]).astype(series.dtype, order="C")
    return series @ (weights if len(ages) == 1 else weights[ages.searchsorted(by_steps)])


@cache
def _whole_shifts(steps: int) -> Floats:
    """For each shift from -steps to steps, its matrix, and that matrix's change to the next."""
    unit, tail = np.eye(steps + 1, steps, -1), max(steps // 4, 1)
    at = np.arange(1 - steps, 2 * steps + 2)[:, None]
    knots = unit[at[:, 0].clip(0, steps)] + np.minimum(at, 0) * unit[1]
    knots += np.maximum(at - steps, 0) * (unit[-1] - unit[-1 - tail]) / tail
    return sliding_window_view(np.stack([knots[:-1], np.diff(knots, axis=0)]), steps, axis=1)
