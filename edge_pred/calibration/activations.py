"""What flows into each matrix product, and its range by each method."""

import contextlib
import io
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime
from onnxruntime.quantization.calibrate import HistogramCollector

from edge_pred.artifacts.manifest import ExportedModel
from edge_pred.compiler.int8 import weighted_products
from edge_pred.core.types import Floats32
from edge_pred.features.inputs import TRACKS, Tensors, rows_of

METHODS = ("max", "percentile", "entropy")
PERCENTILE = 99.99
HISTOGRAM_BINS, INT8_BINS = 2047, 255
# Bounds the memory of the paper presets' activations.
FLOPS_PER_BATCH = 2e10


class Layer(NamedTuple):
    """One matrix, which unrolled steps may use in several products."""

    products: list[str]
    multiply_adds: float  # a person


def measure(
    model: ExportedModel, inputs: Tensors, methods: tuple[str, ...] = METHODS
) -> tuple[list[Layer], dict[str, dict[str, float]]]:
    """The graph's layers, and each product's input limit by each method."""
    proto = onnx.load_model_from_string(model.graph)
    products = [(node.name, *node.input) for node in weighted_products(proto)]
    columns = {weight.name: weight.dims[-1] for weight in proto.graph.initializer if weight.dims}
    sources = list(dict.fromkeys(source for _, source, _ in products))
    collectors = {
        method: HistogramCollector(method, True, HISTOGRAM_BINS, INT8_BINS, PERCENTILE, "same")
        for method in methods
        if method != "max"
    }
    largest, sizes = dict.fromkeys(sources, 0.0), dict.fromkeys(sources, 0)
    # The collectors report their progress with print().
    with contextlib.redirect_stdout(io.StringIO()):
        for tracks, outputs in _activations(
            proto, sources, inputs, model.manifest.flops_per_person
        ):
            real = {name: [_without_padding(values, tracks)] for name, values in outputs.items()}
            for name, values in outputs.items():
                sizes[name] += values.size
                largest[name] = max(largest[name], float(np.abs(real[name][0]).max(initial=0)))
            for collector in collectors.values():
                collector.collect({name: parts for name, parts in real.items() if parts[0].any()})
        results = {method: one.compute_collection_result() for method, one in collectors.items()}

    limits = {"max": largest}
    for method, result in results.items():
        limits[method] = largest | {
            name: float(np.abs(ends[:2]).max()) for name, ends in result.items()
        }
    layers: dict[str, Layer] = {}
    for name, source, matrix in products:
        # A product that never had an input has no range, and stays in floating point.
        key = matrix if largest[source] else f"unused {name}"
        others, work = layers.get(key, ([], 0.0))
        names = [*others, name] if largest[source] else []
        layers[key] = Layer(names, work + sizes[source] * columns[matrix] / len(inputs[TRACKS]))
    by_product = {
        method: {name: found[source] for name, source, _ in products}
        for method, found in limits.items()
    }
    return list(layers.values()), by_product


def _activations(
    proto: onnx.ModelProto, names: list[str], inputs: Tensors, flops_per_person: int
) -> Iterator[tuple[Floats32, Tensors]]:
    proto.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = onnxruntime.InferenceSession(
        proto.SerializeToString(), None, ["CPUExecutionProvider"]
    )
    size = max(int(FLOPS_PER_BATCH // flops_per_person), 1)
    for start in range(0, len(inputs[TRACKS]), size):
        batch = rows_of(inputs, slice(start, start + size))
        yield batch[TRACKS], dict(zip(names, session.run(names, batch), strict=True))


def _without_padding(values: Floats32, tracks: Floats32) -> Floats32:
    """Where a tensor has a row for each agent or neighbour, drop those of the empty slots."""
    present = tracks[:, :, -1, 2] > 0
    for slots in (present, present[:, 1:]):
        if values.size == slots.size * values.shape[-1] and len(values) in (len(slots), slots.size):
            return values.reshape(slots.size, -1)[slots.ravel()]
    return values
