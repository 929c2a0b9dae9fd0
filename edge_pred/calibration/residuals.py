"""An exported model's residuals on recordings, from which its radii are fitted."""

from collections.abc import Sequence

from edge_pred.artifacts.manifest import ExportedModel, shipped_models
from edge_pred.artifacts.radii import Residuals
from edge_pred.data.examples import examples
from edge_pred.data.recording import Recording
from edge_pred.evaluation.coverage import residuals_of
from edge_pred.runtime.backend import run_people
from edge_pred.runtime.selection import Request, choose_backends

BATCH_EXAMPLES = 4096


def measure_residuals(model: ExportedModel, recordings: Sequence[Recording]) -> Residuals:
    """In FP32 on the CPU, for every sighting that has any future."""
    manifest, sampling = model.manifest, model.manifest.sampling
    (backend,) = choose_backends(model, Request("onnxruntime", "fp32")).backends
    return Residuals.joined(
        [
            residuals_of(*run_people(backend, manifest, batch.tracks), batch, sampling)
            for recording in recordings
            for batch in examples(recording.unbroken(), sampling).batches(BATCH_EXAMPLES)
        ]
    )


def never_learned_from_users(model: ExportedModel) -> bool:
    """True of the shipped weights and their copies, for which a user's every track is held out."""
    name, graph_sha256 = model.manifest.model, model.manifest.graph_sha256
    return graph_sha256 is None or (
        name in shipped_models() and ExportedModel.open(name).manifest.graph_sha256 == graph_sha256
    )
