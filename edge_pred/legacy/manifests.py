"""Older manifests.

Format 1's graphs took one tensor: each venue lay in a slot after the people's tracks. Up to
format 3, the `edge` preset of `spu-bert` was an anchor network, which now has a name of its own.
Up to format 4 no recall was varied, which is a sampling's default.
"""

from typing import Any

import numpy as np

from edge_pred.features.inputs import COLUMNS, TRACKS, VENUES

ANCHOR_NETWORK, ANCHOR_NETWORK_WAS = "anchor-network", "spu-bert"
# Where in its slot each of a venue's columns lay.
STEPS, CHANNELS = [-1, -1, -2, -2, -3, -2, -1], [0, 1, 0, 1, 0, 2, 2]


def migrate_manifest(stored: dict[str, Any]) -> None:
    """Bring an older manifest's contents up to date. Its graph and its ranges stay as they are."""
    if stored["format_version"] == 1:
        _unpack_venues(stored)
    if stored["format_version"] <= 3:
        rename_anchor_network(stored)


def rename_anchor_network(described: dict[str, Any]) -> bool:
    """For anything with a model and a preset from before the renaming. True if it was one."""
    if found := (described.get("model"), described.get("preset")) == (ANCHOR_NETWORK_WAS, "edge"):
        described["model"] = ANCHOR_NETWORK
    return found


def _unpack_venues(stored: dict[str, Any]) -> None:
    venues = stored["sampling"]["venues"]
    stored["packed_venues"] = bool(venues and stored["graph_sha256"])
    if stored["packed_venues"]:
        packed = np.array(stored["reference"][TRACKS])
        unpacked = {TRACKS: packed[:, :-venues], VENUES: packed[:, -venues:, STEPS, CHANNELS]}
        stored["reference"] |= unpacked
        stored["shapes_per_person"] |= {name: one.shape[1:] for name, one in unpacked.items()}


def with_named_inputs(graph: bytes, shapes: dict[str, tuple[int, ...]]) -> bytes:
    """The graph behind three nodes that pack its input. None is a product, which INT8 rounds."""
    from onnx import TensorProto, helper, load_model_from_string, numpy_helper

    proto = load_model_from_string(graph)
    body, columns = proto.graph, len(COLUMNS[VENUES])
    for node in body.node:
        node.input[:] = ["packed" if name == TRACKS else name for name in node.input]
    # The rest of a slot reads the column of zeros that is padded on.
    sources = np.full(shapes[TRACKS][1:], columns, np.int64)
    sources[STEPS, CHANNELS] = range(columns)
    constants = {"packing_pads": np.array([0, 0, 0, 0, 0, 1], np.int64), "packing_sources": sources}
    body.initializer.extend(numpy_helper.from_array(one, name) for name, one in constants.items())
    packing = [
        helper.make_node("Pad", [VENUES, "packing_pads"], ["packing_padded"]),
        helper.make_node(
            "Gather", ["packing_padded", "packing_sources"], ["packing_slots"], axis=2
        ),
        helper.make_node("Concat", [TRACKS, "packing_slots"], ["packed"], axis=1),
    ]
    for position, node in enumerate(packing):
        body.node.insert(position, node)
    people = body.input.pop().type.tensor_type.shape.dim[0].dim_param
    for name, shape in shapes.items():
        body.input.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, (people, *shape)))
    return bytes(proto.SerializeToString(deterministic=True))
