"""One forecast's radii: each person's scale, times the conformal radii of their kind."""

import math

import numpy as np

from edge_pred.core.errors import ModelError
from edge_pred.core.kernels import kernel, leaf, length
from edge_pred.core.types import (
    Floats,
    Floats1,
    Floats2,
    Floats3,
    Floats32,
    Points,
    Points2,
    Singles2,
    Singles4,
)
from edge_pred.features.series import at_step
from edge_pred.uncertainty.manoeuvres import STEADY, Scale, scale_of
from edge_pred.uncertainty.radii import Radii, at_level
from edge_pred.uncertainty.scale import empty_history

# The network's tracks, paths and probabilities, and its period.
Inference = tuple[Floats32, Floats32, Floats32, float]
NO_SHIFTS = np.empty((0, 0), np.complex128)
NO_ERRORS = np.empty(0)


def radius_m(
    radii: Radii | None,
    inference: Inference,
    age_steps: Floats,
    doubts_m: Floats,
    shifts_m: Points | None,
    told_errors_m_s: Floats | None,
    probability: float,
) -> Floats:
    """(people, steps), from radii by kind. `shifts_m` is how far walls moved path 0.

    A history that was back-filled looks surer than it is, by the error of the velocity given.
    """
    if radii is None:
        raise ModelError("this model has no radii; `edge-pred train` fits them")
    level, shifts_m = radii.checked(probability), NO_SHIFTS if shifts_m is None else shifts_m
    errors_m_s = NO_ERRORS if told_errors_m_s is None else told_errors_m_s
    widening = age_steps, doubts_m, shifts_m, errors_m_s
    return _radii_m(radii.levels, radii.unit_radii_m, level, *inference, *widening)


@kernel
def _radii_m(
    levels: Floats1,
    table_m: Floats3,
    probability: float,
    tracks: Singles4,
    paths: Singles4,
    probabilities: Singles2,
    period_s: float,
    age_steps: Floats1,
    doubts_m: Floats1,
    shifts_m: Points2,
    errors_m_s: Floats1,
) -> Floats2:
    unit_m, history = at_level(levels, table_m, probability), empty_history(tracks, period_s)
    steps, sigmas = unit_m.shape[1], math.sqrt(-2 * math.log(1 - probability))
    radii_m, since_seen_m = np.empty((len(tracks), steps)), np.empty(steps)
    for row in range(len(tracks)):
        scale = scale_of(history, tracks[row, 0], paths[row], probabilities[row])
        drift_m = sigmas * errors_m_s[row] * period_s if len(errors_m_s) else 0.0
        for step in range(steps):
            since_seen_m[step] = length(
                complex(scaled_m(unit_m, scale, step), drift_m * (step + 1))
            )
        for step in range(steps):
            own_m = at_step(since_seen_m, step + 1 + max(age_steps[row], 0.0))
            # Maps go stale, so a path that a wall has moved still covers all that it did before.
            shift_m = length(shifts_m[row, step]) if len(shifts_m) else 0.0
            radii_m[row, step] = own_m + doubts_m[row] + shift_m
    return radii_m


@leaf
def scaled_m(unit_m: Floats2, scale: Scale, column: int) -> float:
    """Whatever the radii, a row to a kind, have learned, no walker has less than a steady one."""
    return max(unit_m[scale.kind, column] * scale.own, unit_m[STEADY, column] * scale.if_steady)
