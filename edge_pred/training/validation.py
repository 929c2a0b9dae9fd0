"""Measuring a network on held-out examples: its scores, and the residuals that give its radii."""

from collections.abc import Mapping

import numpy as np

from edge_pred.artifacts.manifest import INPUT, PATHS, PROBABILITIES
from edge_pred.artifacts.radii import Residuals
from edge_pred.data.examples import Examples
from edge_pred.evaluation.coverage import residuals_of
from edge_pred.evaluation.metrics import Score, scores_by_class, window_errors
from edge_pred.models.network import Network
from edge_pred.training.torch_backend import TorchBackend


def validate(network: Network, held_out: Examples) -> tuple[Score, Residuals]:
    """Scores are for people followed to the horizon; residuals for everyone seen at each step."""
    backend, sampling = TorchBackend(network), network.sampling
    errors, residuals = [], []
    for batch in held_out.batches(backend.batch_sizes[-1]):
        outputs, whole = backend.run({INPUT: batch.tracks}), batch.known.all(axis=1)
        residuals.append(residuals_of(outputs[PATHS], outputs[PROBABILITIES], batch, sampling))
        paths, future = (xy[whole].astype(np.float64) for xy in (outputs[PATHS], batch.future))
        errors.append(window_errors(paths, future, sampling.period_s))
    found = Residuals.joined(residuals)
    travelled_m = found.travelled_m[held_out.known.all(axis=1), -1]
    return scores_by_class(np.concatenate(errors), travelled_m)["all"], found


def selection_error_m(score: Score) -> float:
    """The one figure by which weights are chosen."""
    return score.ade_m + score.min_ade_m + score.min_fde_m


def describe(errors_m: Mapping[str, float], paths: int) -> str:
    """From Score's fields by name, as a row of the learning curves has them."""
    best = ", best of {paths} {min_ade_m:.3f} / {min_fde_m:.3f} m" * (paths > 1)
    return ("ADE / FDE {ade_m:.3f} / {fde_m:.3f} m" + best).format(paths=paths, **errors_m)
