"""INT8 graphs from stored ranges: explicit Q/DQ for TensorRT, and integer products for a CPU."""

from collections.abc import Iterator
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from edge_pred.features.inputs import Tensors

UINT8_ZERO = 128


def weighted_products(proto: onnx.ModelProto) -> list[onnx.NodeProto]:
    """Rewrite each Gemm as MatMul and Add, and return the products that have a constant matrix."""
    graph = proto.graph
    weights = {weight.name: weight for weight in graph.initializer}
    nodes = []
    for node in graph.node:
        settings = {item.name: helper.get_attribute_value(item) for item in node.attribute}
        unscaled = settings.get("alpha", 1) == settings.get("beta", 1) == 1
        plain = unscaled and not settings.get("transA")
        if node.op_type != "Gemm" or not plain or node.input[1] not in weights:
            nodes.append(node)
            continue
        source, matrix, *bias = node.input
        if settings.get("transB"):
            values, matrix = numpy_helper.to_array(weights[matrix]).T, f"{matrix}_transposed"
            weights[matrix] = numpy_helper.from_array(np.ascontiguousarray(values), matrix)
        product = f"{node.output[0]}_product" if bias else node.output[0]
        nodes.append(helper.make_node("MatMul", [source, matrix], [product], node.name))
        if bias:
            nodes.append(
                helper.make_node("Add", [product, *bias], node.output, f"{node.name}_bias")
            )
    rebuild(graph, nodes, list(weights.values()))
    matrices = {weight.name for weight in graph.initializer if len(weight.dims) == 2}
    return [node for node in graph.node if node.op_type == "MatMul" and node.input[1] in matrices]


def rebuild(
    graph: onnx.GraphProto, nodes: list[onnx.NodeProto], weights: list[TensorProto]
) -> None:
    """Replace a graph's body, leaving out whatever no output depends on."""
    needed, live = {output.name for output in graph.output}, []
    for node in reversed(nodes):
        if needed.intersection(node.output):
            needed.update(node.input)
            live.append(node)
    used = [weight for weight in weights if weight.name in needed]
    graph.CopyFrom(helper.make_graph(live[::-1], graph.name, graph.input, graph.output, used))


def quantised(
    proto: onnx.ModelProto, limits: dict[str, float], probe: Tensors, for_cpu: bool
) -> onnx.ModelProto:
    """Symmetric, per output channel, and static, so that nobody's forecast depends on the batch."""
    from onnxruntime import quantization

    weighted_products(proto)
    nodes, overrides = [], {}
    for node in proto.graph.node:
        if node.name in limits:
            # The quantiser would hand a rounded tensor to all its readers, residual paths too.
            # So each product reads a copy of its own.
            own, limit = f"{node.name}_input", np.array(limits[node.name], np.float32)
            nodes.append(helper.make_node("Identity", [node.input[0]], [own], own))
            node.input[0], overrides[own] = own, [{"rmin": -limit, "rmax": limit}]
        nodes.append(node)
    rebuild(proto.graph, nodes, list(proto.graph.initializer))
    # Its own pre-processing would fuse operators that TensorRT does not know.
    helper.set_model_props(proto, {"onnx.quant.pre_process": "onnxruntime.quant"})

    class OneBatch(quantization.CalibrationDataReader):  # type: ignore[misc]
        """The quantiser insists on data, whose ranges the stored ones then override."""

        batches: Iterator[Tensors] = iter([probe])

        def get_next(self) -> Tensors | None:
            return next(self.batches, None)

    with TemporaryDirectory() as folder:
        onnx.save(proto, f"{folder}/float.onnx")
        quantization.quantize_static(
            f"{folder}/float.onnx",
            f"{folder}/int8.onnx",
            OneBatch(),
            quant_format=quantization.QuantFormat.QDQ,
            op_types_to_quantize=["MatMul"],
            nodes_to_quantize=list(limits),
            per_channel=True,
            activation_type=quantization.QuantType.QInt8,
            weight_type=quantization.QuantType.QInt8,
            extra_options={
                # TensorRT refuses zero points, and wants to round the weights itself.
                "ActivationSymmetric": True,
                "WeightSymmetric": True,
                "AddQDQPairToWeight": not for_cpu,
                "QuantizeBias": False,
                "OpTypesToExcludeOutputQuantization": ["MatMul"],
                "QDQOpTypePerChannelSupportToAxis": {"MatMul": 1},
                "TensorQuantOverrides": overrides,
            },
        )
        result = onnx.load(f"{folder}/int8.onnx")
    del result.opset_import[:], result.metadata_props[:]
    result.opset_import.extend(proto.opset_import)
    result.ir_version = proto.ir_version
    if for_cpu:
        _to_integer_products(result.graph, set(limits))
    return result


def _to_integer_products(graph: onnx.GraphProto, names: set[str]) -> None:
    """A CPU runs Q/DQ pairs as written, which is slower than FP32.

    Both sides become unsigned: x86's signed product saturates on processors without VNNI.
    """
    weights = {weight.name: weight for weight in graph.initializer}
    maker = {output: node for node in graph.node for output in node.output}

    def constant(name: str, values: np.ndarray) -> str:
        weights[name] = numpy_helper.from_array(np.asarray(values), name)
        return name

    zero = constant("uint8_zero", np.array(UINT8_ZERO, np.uint8))
    nodes = []
    for node in graph.node:
        if node.name not in names:
            nodes.append(node)
            continue
        rounding, matrix = maker[maker[node.input[0]].input[0]], maker[node.input[1]]
        source, step = rounding.input[:2]
        whole, steps, own_step = (
            numpy_helper.to_array(weights[n]) for n in (*matrix.input[:2], step)
        )
        unsigned = constant(
            f"{matrix.input[0]}_uint8", (whole.astype(int) + UINT8_ZERO).astype(np.uint8)
        )
        scale = constant(f"{node.name}_scale", steps * own_step)
        small, sums, real = (f"{node.name}_{part}" for part in ("uint8", "int32", "float"))
        nodes += [
            helper.make_node("QuantizeLinear", [source, step, zero], [small], small),
            helper.make_node("MatMulInteger", [small, unsigned, zero, zero], [sums], sums),
            helper.make_node("Cast", [sums], [real], real, to=TensorProto.FLOAT),
            helper.make_node("Mul", [real, scale], node.output, node.name),
        ]
    rebuild(graph, nodes, list(weights.values()))
