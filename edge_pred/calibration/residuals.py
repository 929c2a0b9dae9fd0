"""An exported model's residuals on recordings, from which its radii are fitted."""

from collections.abc import Sequence

from edge_pred.artifacts.manifest import ExportedModel, shipped_models
from edge_pred.artifacts.radii import Residuals
from edge_pred.data.examples import examples
from edge_pred.data.recording import Recording
from edge_pred.evaluation.coverage import residuals_of
from edge_pred.runtime.backend import run_people
from edge_pred.runtime.onnxruntime_backend import OnnxRuntimeBackend
from edge_pred.runtime.parity import same_weights
from edge_pred.runtime.selection import Request, choose_backends


def measure_residuals(model: ExportedModel, recordings: Sequence[Recording]) -> Residuals:
    """In FP32 on the CPU, for every sighting that has any future."""
    manifest, sampling = model.manifest, model.manifest.sampling
    (backend,) = choose_backends(model, Request("onnxruntime", "fp32")).backends
    return Residuals.joined(
        [
            residuals_of(*run_people(backend, manifest, chunk.inputs), chunk, sampling)
            for recording in recordings
            for chunk in examples(recording.unbroken(), sampling).chunks()
        ]
    )


def never_learned_from_users(model: ExportedModel) -> bool:
    """True of the shipped weights and their copies, for which a user's every track is held out."""
    manifest = model.manifest
    if manifest.graph_sha256 is None:
        return True
    return manifest.model in shipped_models() and same_weights(
        OnnxRuntimeBackend(model, "fp32"), manifest, ExportedModel.open(manifest.model).manifest
    )
