"""What a calibration chose, and what each precision costs in metres."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from edge_pred.artifacts.manifest import ExportedModel, Manifest
from edge_pred.artifacts.ranges import Ranges
from edge_pred.core.markdown import as_text
from edge_pred.offline.calibration.radii import MIN_PEOPLE
from edge_pred.offline.calibration.samples import CLASSES, CalibrationSet
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.evaluation.coverage import coverage, coverage_table
from edge_pred.offline.evaluation.metrics import COVERAGE_LEVEL, Score
from edge_pred.offline.evaluation.protocol import score
from edge_pred.offline.evaluation.tables import markdown_table, score_table
from edge_pred.predictor import Predictor
from edge_pred.uncertainty.radii import Radii, Residuals


class Trial(NamedTuple):
    ranges: Ranges
    shift_m: float  # the mean distance from FP32's paths, on validation data
    kept_in_float: list[tuple[str, float, float]]  # layer, share of the work, shift on its own


def scores_by_precision(
    model: ExportedModel, recordings: Sequence[Recording]
) -> dict[str, dict[str, Score]]:
    return {
        precision: score(Predictor.load(model, "onnxruntime", precision), recordings)
        for precision in ("fp32", "fp16", "int8")
    }


def int8_cost(scores: dict[str, dict[str, Score]]) -> float:
    """The largest relative rise of any error, overall or for moving people."""
    return max(
        getattr(scores["int8"][motion], name) / max(getattr(scores["fp32"][motion], name), 1e-9) - 1
        for motion in {"all", "moving"} & scores["fp32"].keys()
        for name in ("ade_m", "fde_m", "min_ade_m", "min_fde_m")
    )


def ranges_report(
    model: ExportedModel,
    samples: CalibrationSet,
    trials: list[Trial],
    validation: Sequence[Recording],
    scores: dict[str, dict[str, Score]],
) -> str:
    counts = Counter(origin.motion for origin in samples.origins)
    methods: list[list[object]] = [
        [ranges.method, f"{ranges.int8_share:.1%}", f"{shift_m * 1e3:.1f}"]
        for ranges, shift_m, _ in trials
    ]
    layers: list[list[object]] = [
        [name, f"{share:.1%}", f"{shift_m * 1e3:.1f}"]
        for name, share, shift_m in trials[0].kept_in_float
    ]
    parts = [
        f"# INT8 calibration of {model.manifest.model}",
        f"{len(samples.origins):,} samples: "
        + ", ".join(f"{counts[name]} {name}" for name in CLASSES)
        + f". Validation: {', '.join(as_text(one.short_name) for one in validation)}.",
        "## Range methods",
        "The first method is used: of those that pass the check at load, its paths are "
        "closest to FP32's. The shift is the mean distance from FP32's paths.",
        markdown_table(methods, ["method", "multiply-adds in INT8", "shift, mm"], 1),
        "## Layers left in floating point",
        markdown_table(layers, ["layer", "multiply-adds", "shift if in INT8, mm"], 1)
        if layers
        else "None.",
        "## Accuracy on the validation data",
        f"In ONNX Runtime on a CPU. The largest rise of an error under INT8, overall or for moving "
        f"people, is {max(int8_cost(scores), 0):.1%}.",
        score_table(scores, dict.fromkeys(scores, model.manifest.paths), "precision"),
    ]
    return "\n\n".join(parts) + "\n"


def radii_report(
    before: Manifest,
    radii: Radii,
    kept: Sequence[str],
    residuals: Residuals,
    recordings: Sequence[Recording],
) -> str:
    assert before.radii is not None
    found = {
        name: coverage(residuals, one.radius_m(COVERAGE_LEVEL, residuals))
        for name, one in (("before", before.radii), ("refitted", radii))
    }
    parts = [
        f"# Radii of {before.model}",
        f"Fitted on {len(residuals.groups):,} forecasts in "
        f"{', '.join(as_text(one.short_name) for one in recordings)}. "
        "The table has the shares of those "
        f"inside `radius({COVERAGE_LEVEL})`. For a fair check, run `edge-pred eval` on another "
        "recording.",
        coverage_table(found, before.sampling),
    ]
    if kept:
        parts.append(
            f"These groups have fewer than {MIN_PEOPLE} people to learn from, so their radii at "
            f"the horizon are no smaller than before: {', '.join(kept)}."
        )
    return "\n\n".join(parts) + "\n"
