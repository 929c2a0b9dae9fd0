"""Finding the range method and the layers that keep INT8 closest to FP32."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from edge_pred.artifacts.manifest import ExportedModel
from edge_pred.artifacts.ranges import Ranges
from edge_pred.calibration.activations import METHODS, Layer, measure
from edge_pred.features.inputs import Tensors
from edge_pred.runtime.backend import run_people
from edge_pred.runtime.onnxruntime_backend import OnnxRuntimeBackend

MIN_INT8_SHARE = 0.8
# A layer that moves paths by less than this is never worth leaving out.
HARMLESS_M = 0.001


class Trial(NamedTuple):
    ranges: Ranges
    shift_m: float  # the mean distance from FP32's paths, on validation data
    kept_in_float: list[tuple[str, float, float]]  # layer, share of the work, shift on its own


def compare_methods(model: ExportedModel, samples: Tensors, validation: Tensors) -> list[Trial]:
    """One trial for each method, best first."""
    layers, limits = measure(model, samples)
    total = sum(layer.multiply_adds for layer in layers)
    true_paths, _ = run_people(OnnxRuntimeBackend(model, "fp32"), model.manifest, validation)

    def ranges_of(method: str, chosen: list[Layer]) -> Ranges:
        share = round(sum(layer.multiply_adds for layer in chosen) / total, 4)
        kept = {
            name: float(f"{limits[method][name]:.6g}") for one in chosen for name in one.products
        }
        return Ranges(str(model.manifest.graph_sha256), method, share, kept)

    def shift_m(ranges: Ranges) -> float:
        backend = OnnxRuntimeBackend(replace(model, given_ranges=ranges), "int8")
        off_m = np.linalg.norm(
            run_people(backend, model.manifest, validation)[0] - true_paths, axis=-1
        )
        # Path 0 counts as much as all the paths together: most planners take only that one.
        return float(off_m[:, 0].mean() + off_m.mean()) / 2

    trials = []
    usable = [layer for layer in layers if layer.products]
    for method in METHODS:
        progress = tqdm(usable, method, disable=None, leave=False)
        alone = [(layer, shift_m(ranges_of(method, [layer]))) for layer in progress]
        # Independent errors add as squares, so spend the allowance where that sum falls most.
        alone.sort(key=lambda pair: -(pair[1] ** 2) / pair[0].multiply_adds)
        allowance = sum(layer.multiply_adds for layer in usable) - MIN_INT8_SHARE * total
        chosen, kept_in_float = [], []
        for layer, own_m in alone:
            if own_m > HARMLESS_M and layer.multiply_adds < allowance:
                allowance -= layer.multiply_adds
                kept_in_float.append((layer.products[0], layer.multiply_adds / total, own_m))
            else:
                chosen.append(layer)
        ranges = ranges_of(method, chosen)
        trials.append(Trial(ranges, shift_m(ranges), kept_in_float))
    return sorted(trials, key=lambda trial: trial.shift_m)
