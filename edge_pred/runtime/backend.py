"""What every backend offers, and batching people for one."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from edge_pred.artifacts.manifest import INPUT, PATHS, PROBABILITIES, Manifest
from edge_pred.core.errors import BackendError
from edge_pred.core.types import Floats32

Tensors = dict[str, Floats32]


class Backend(Protocol):
    name: str
    precision: str
    batch_sizes: Sequence[int]  # rising

    def run(self, inputs: Tensors) -> Tensors:
        """Run one batch. The backend owns what it returns, and may reuse it in the next call."""

    def close(self) -> None:
        """Free what the backend holds. It cannot run afterwards."""


def run_people(backend: Backend, manifest: Manifest, tracks: Floats32) -> tuple[Floats32, Floats32]:
    """Paths and odds for any number of people, each call at the smallest size that fits."""
    shapes = manifest.shapes(len(tracks))
    paths = np.empty(shapes[PATHS], np.float32)
    probabilities = np.empty(shapes[PROBABILITIES], np.float32)
    largest = backend.batch_sizes[-1]
    for start in range(0, len(tracks), largest):
        rows = slice(start, start + largest)
        batch = tracks[rows]
        count = len(batch)
        size = next(size for size in backend.batch_sizes if size >= count)
        if size > count:
            # Zeros are unseen samples, so padding is masked like any gap.
            batch = np.concatenate([batch, np.zeros((size - count, *batch.shape[1:]), np.float32)])
        outputs = backend.run({INPUT: batch})
        paths[rows], probabilities[rows] = outputs[PATHS][:count], outputs[PROBABILITIES][:count]
    if not (np.isfinite(paths).all() and np.isfinite(probabilities).all()):
        raise BackendError(
            f"{backend.name} in {backend.precision} returned numbers that are not finite. "
            'Load the model with backend="onnxruntime" and precision="fp32".'
        )
    return paths, probabilities
