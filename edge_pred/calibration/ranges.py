"""From recordings to INT8 ranges that are known to cost little."""

from collections.abc import Sequence
from dataclasses import replace

from edge_pred.artifacts.manifest import ExportedModel
from edge_pred.artifacts.ranges import Ranges
from edge_pred.calibration.report import ranges_report, scores_by_precision
from edge_pred.calibration.samples import CalibrationSet, balanced_samples
from edge_pred.calibration.search import compare_methods
from edge_pred.core.errors import InputError
from edge_pred.data.recording import Recording

VALIDATION_SAMPLES = 512
# Ranges that cost more than this on their own validation data would mislead a planner.
MAX_COST, ALLOWANCE_M = 0.05, 0.02


def calibrate_ranges(
    model: ExportedModel, main: Sequence[Recording], held_out: Sequence[Recording], count: int
) -> tuple[Ranges, CalibrationSet, str]:
    """The ranges, the samples that gave them, and a report."""
    sampling = model.manifest.sampling
    taken = balanced_samples(main, sampling, count, "calibration")
    checked = balanced_samples(held_out, sampling, VALIDATION_SAMPLES, "validation")
    trials = compare_methods(model, taken.with_runners(), checked.with_runners())
    scores = scores_by_precision(replace(model, given_ranges=trials[0].ranges), held_out)
    full_m, int8_m = (scores[precision]["all"].ade_m for precision in ("fp32", "int8"))
    if int8_m > max(full_m * (1 + MAX_COST), full_m + ALLOWANCE_M):
        raise InputError(
            f"INT8 raises the ADE from {full_m:.3f} to {int8_m:.3f} m, so nothing was written. "
            "Use FP16, or calibrate on more varied tracks."
        )
    return trials[0].ranges, taken, ranges_report(model, taken, trials, held_out, scores)
