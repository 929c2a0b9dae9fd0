"""What every backend offers, and batching people for one."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from edge_pred.artifacts.manifest import PATHS, PROBABILITIES, Manifest
from edge_pred.core.errors import BackendError
from edge_pred.core.types import Floats32
from edge_pred.features.inputs import TRACKS, Tensors, rows_of


class Backend(Protocol):
    name: str
    precision: str
    batch_sizes: Sequence[int]  # rising

    def run(self, inputs: Tensors) -> Tensors:
        """Run one batch. The backend owns what it returns, and may reuse it in the next call."""

    def close(self) -> None:
        """Free what the backend holds. It cannot run afterwards."""


def run_people(backend: Backend, manifest: Manifest, inputs: Tensors) -> tuple[Floats32, Floats32]:
    """Paths and probabilities for everyone, each call at the smallest size that fits."""
    people = len(inputs[TRACKS])
    shapes = manifest.shapes(people)
    paths = np.empty(shapes[PATHS], np.float32)
    probabilities = np.empty(shapes[PROBABILITIES], np.float32)
    largest = backend.batch_sizes[-1]
    for start in range(0, people, largest):
        rows, count = slice(start, start + largest), min(largest, people - start)
        batch = rows_of(inputs, rows)
        size = next(size for size in backend.batch_sizes if size >= count)
        if size > count:
            batch = {name: _padded(values, size) for name, values in batch.items()}
        outputs = backend.run(batch)
        paths[rows], probabilities[rows] = outputs[PATHS][:count], outputs[PROBABILITIES][:count]
    if not (np.isfinite(paths).all() and np.isfinite(probabilities).all()):
        raise BackendError(
            f"{backend.name} in {backend.precision} returned numbers that are not finite. "
            'Load the model with backend="onnxruntime" and precision="fp32".'
        )
    return paths, probabilities


def _padded(values: Floats32, size: int) -> Floats32:
    """Zeros are unseen samples, so padding is masked like any gap."""
    return np.concatenate([values, np.zeros((size - len(values), *values.shape[1:]), np.float32)])
