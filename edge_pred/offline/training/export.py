"""From a checkpoint to a model folder that runs without PyTorch."""

import ast
import logging
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import onnx
import onnxscript.optimizer
import torch
from onnxscript import opset19 as op
from torch.utils.flop_counter import FlopCounterMode

from edge_pred.artifacts.checkpoint_notes import TERMS_KEY
from edge_pred.artifacts.licence_file import licence_file
from edge_pred.artifacts.manifest import (
    CHECKPOINT_FILE,
    GRAPH_FILE,
    MANIFEST_FILE,
    OUTPUTS,
    ExportedModel,
    Manifest,
    name_under,
)
from edge_pred.artifacts.ranges import RANGES_FILE
from edge_pred.artifacts.reference import REFERENCE_PEOPLE, Reference, probe_inputs
from edge_pred.artifacts.terms import Terms
from edge_pred.backends.backend import run_people
from edge_pred.backends.parity import same_weights
from edge_pred.backends.selection import checked_cpu
from edge_pred.core.errors import ModelError
from edge_pred.core.files import sha256, write_together
from edge_pred.offline.data.inheritance import terms_in, terms_of_manifest, terms_of_notes
from edge_pred.offline.models.network import Network
from edge_pred.offline.training.checkpoint import Checkpoint
from edge_pred.offline.training.torch_backend import TorchBackend, as_torch

# The newest that TensorRT 10.3 and JetPack 6's ONNX Runtime both read.
OPSET, IR_VERSION = 19, 9
FOLDED_VALUES = 2**18

logger = logging.getLogger("edge_pred")


def checkpoint_terms(checkpoint: Checkpoint) -> Terms:
    return terms_of_notes(checkpoint.training, untrained=checkpoint.radii is None)


def with_terms(checkpoint: Checkpoint, terms: Terms) -> Checkpoint:
    """These take the place of those that it has."""
    notes = checkpoint.training | {TERMS_KEY: terms.as_json()}
    return replace(checkpoint, model=name_under(checkpoint.model, terms), training=notes)


def export(checkpoint: Checkpoint, folder: Path, earlier: Manifest | None = None) -> Manifest:
    """Write the graph, its manifest, the checkpoint and the licence, once the graph is right.

    `calibrate` puts its radii in the manifest alone, so those of an `earlier` export of the same
    weights are newer than the checkpoint's.
    """
    network = checkpoint.network.cpu().eval()
    if not all(np.isfinite(weight.numpy()).all() for weight in network.state_dict().values()):
        raise ModelError("the checkpoint holds weights that are not finite; train again")
    backend, inputs = TorchBackend(network), probe_inputs(REFERENCE_PEOPLE, network.sampling)
    terms = checkpoint_terms(checkpoint)
    if earlier and same_weights(backend, checkpoint.manifest(), earlier):
        checkpoint = replace(checkpoint, radii=earlier.radii)
        terms |= terms_of_manifest(earlier)
    graph, manifest = _onnx_graph(network), checkpoint.manifest()
    manifest = replace(
        manifest,
        graph_sha256=sha256(graph),
        flops_per_person=flops_per_person(network),
        reference=Reference(inputs, *run_people(backend, manifest, inputs)),
    )
    exported = ExportedModel(str(folder), folder, manifest, graph)
    checked_cpu(exported, "fp32", torch.get_num_threads())
    stale = None
    try:
        if exported.has_ranges():
            exported.ranges()
            # They stay, and so do the terms of the data that gave them.
            terms |= terms_in(folder)
    except ModelError as error:
        stale = error
    checkpoint = with_terms(checkpoint, terms)
    manifest = replace(manifest, model=checkpoint.model, terms=terms)
    files = {
        folder / MANIFEST_FILE: manifest.to_bytes(),
        folder / GRAPH_FILE: graph,
        folder / CHECKPOINT_FILE: checkpoint.to_bytes(),
    }
    write_together(files | licence_file(folder, terms))
    if stale:
        (folder / RANGES_FILE).unlink()
        logger.warning(
            "The INT8 ranges were for the replaced weights, and are removed: %s. `edge-pred "
            "calibrate` measures new ones.",
            stale,
        )
    return manifest


def flops_per_person(network: Network) -> int:
    """Matrix products only, a multiply-add counting two."""
    counts = []
    for people in (1, 2):
        with FlopCounterMode(display=False) as counter:
            network(**as_torch(probe_inputs(people, network.sampling)))
        counts.append(counter.get_total_flops())
    # Products of weights alone are made once, at export.
    return counts[1] - counts[0]


def _softplus(values: Any, beta: float = 1.0, threshold: float = 20.0) -> Any:
    """PyTorch's own guard against overflow needs two more kinds of operator."""
    assert beta == 1
    capped: Any = op.Min(values, cast(Any, threshold))
    return op.Max(op.Softplus(capped), values)


def _onnx_graph(network: Network) -> bytes:
    inputs, people = probe_inputs(3, network.sampling), torch.export.Dim("people", min=1, max=4096)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        warnings.filterwarnings("ignore", ".*shares the same shape constraints")
        program = torch.onnx.export(
            network,
            kwargs=as_torch(inputs),
            input_names=list(inputs),
            output_names=OUTPUTS,
            dynamic_shapes={name: {0: people} for name in inputs},
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
            custom_translation_table={torch.ops.aten.softplus.default: _softplus},
        )
    assert program is not None
    # By default the larger products of weights are left for each load to work out.
    onnxscript.optimizer.optimize_ir(program.model, input_size_limit=FOLDED_VALUES)
    proto: onnx.ModelProto = program.model_proto
    graph = proto.graph
    for index, node in enumerate(graph.node):
        # The compiler chooses each node's precision by the module in its name.
        notes = {note.key: note.value for note in node.metadata_props}
        scopes = ast.literal_eval(notes.get("pkg.torch.onnx.name_scopes", "[]"))
        node.name = ".".join([*scopes[-2:-1], node.op_type, str(index)])
    # These notes hold stack traces, with the exporting machine's paths.
    noted: list[Any] = [proto, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for item in noted:
        del item.metadata_props[:]
    del graph.value_info[:]
    proto.ir_version = IR_VERSION
    onnx.checker.check_model(proto, full_check=True)
    return bytes(proto.SerializeToString(deterministic=True))
