"""INT8 graphs from stored ranges: explicit Q/DQ for TensorRT, and integer products for a CPU.

What is not quantised stays in FP32, since FP16 scales do not build on Orin.
"""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

INT8_LARGEST, UINT8_ZERO = 127, 128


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
            add = helper.make_node("Add", [product, *bias], node.output, f"{node.name}_bias")
            nodes.append(add)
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


def quantise(proto: onnx.ModelProto, limits: dict[str, float], for_cpu: bool) -> None:
    """Symmetric, per output channel, and static, so that nobody's forecast depends on the batch."""
    weighted_products(proto)
    weights = {weight.name: weight for weight in proto.graph.initializer}
    # By their first output, so that unrolled steps share the rounding of one matrix.
    nodes: dict[str, onnx.NodeProto] = {}

    def constant(name: str, values: np.ndarray | np.generic) -> str:
        weights[name] = numpy_helper.from_array(np.asarray(values), name)
        return name

    def add(kind: str, inputs: list[str], name: str, **attributes: Any) -> str:
        nodes[name] = helper.make_node(kind, inputs, [name], name, **attributes)
        return name

    def rounded(source: str, steps: np.ndarray, name: str, **axis: int) -> str:
        """TensorRT takes no zero point but 0, and wants to round the weights itself."""
        zeros = np.zeros_like(steps, np.int8)
        grid = [constant(f"{name}_scale", steps), constant(f"{name}_zero", zeros)]
        whole = add("QuantizeLinear", [source, *grid], f"{name}_int8", **axis)
        return add("DequantizeLinear", [whole, *grid], f"{name}_rounded", **axis)

    for node in proto.graph.node:
        if (name := node.name) in limits:
            source, matrix = node.input
            values = numpy_helper.to_array(weights[matrix])
            step = _steps(np.array(limits[name], np.float32))
            steps = _steps(np.abs(values).max(axis=0))
            if for_cpu:
                # A CPU runs Q/DQ pairs as written, which is slower than FP32. Both sides are
                # unsigned, because x86's signed product saturates on processors without VNNI.
                zero = constant("uint8_zero", np.uint8(UINT8_ZERO))
                grid = [constant(f"{name}_scale", step), zero]
                left = add("QuantizeLinear", [source, *grid], f"{name}_uint8")
                whole = (values / steps).round() + UINT8_ZERO
                right = constant(f"{matrix}_uint8", whole.astype(np.uint8))
                sums = add("MatMulInteger", [left, right, zero, zero], f"{name}_int32")
                real = add("Cast", [sums], f"{name}_float", to=TensorProto.FLOAT)
                node.op_type = "Mul"
                node.input[:] = real, constant(f"{name}_scales", steps * step)
            else:
                node.input[:] = rounded(source, step, name), rounded(matrix, steps, matrix, axis=1)
        nodes[node.output[0]] = node
    rebuild(proto.graph, list(nodes.values()), list(weights.values()))


def _steps(limits: np.ndarray) -> np.ndarray:
    """A column of zeros is exact with any step but 0."""
    steps = limits / np.float32(INT8_LARGEST)
    return np.where(steps >= np.finfo(np.float32).tiny, steps, 1).astype(np.float32)
