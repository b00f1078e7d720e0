"""Writes the int8 copy of a graph.

onnxruntime's quantizer gives a whole batch one scale, so a few large activations erase the rest. Here each token has a
scale of its own, which also makes it independent of its batch. Each token's vector is first rotated, and the weights
with it: their product stays the same, but a large activation is spread over its neighbours.
"""

import math
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from onnx.external_data_helper import set_external_data

from gateway.models.export.nodes import FUSED, Nodes
from gateway.models.interfaces import Matrix
from gateway.models.manifest import TABLES

_LEVELS = 127
_ROTATED_TOGETHER = 64
_TINY = np.array(1e-12, np.float32)


def quantize(fp32: Path, int8: Path) -> None:
    model = onnx.load(fp32)
    _Rewriter(model.graph).rewrite()
    if FUSED not in {entry.domain for entry in model.opset_import}:
        model.opset_import.append(helper.make_opsetid(FUSED, 1))
    for tensor in model.graph.initializer:
        if tensor.data_type == TensorProto.FLOAT16:
            set_external_data(tensor, TABLES)
    int8.with_name(TABLES).write_bytes(b"")  # If onnx created this file, only its owner could read it.
    onnx.save(model, int8)


class _Rewriter:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self._graph = graph
        nodes = Nodes(graph, prefix="int8_")
        self._node, self._constant = nodes.add, nodes.constant
        self._matrices = {
            tensor.name: numpy_helper.to_array(tensor)
            for tensor in graph.initializer
            if len(tensor.dims) == 2 and tensor.data_type == TensorProto.FLOAT
        }
        self._step = self._constant(np.array(1 / _LEVELS, np.float32))
        self._zero = self._constant(np.array(_LEVELS + 1, np.uint8))
        self._quantized: dict[str, tuple[str, str]] = {}

    def rewrite(self) -> None:
        graph = self._graph
        originals = list(graph.node)
        del graph.node[:]
        for node in originals:
            if node.op_type == "MatMul" and node.input[1] in self._matrices:
                self._multiply(node.input[0], self._matrices[node.input[1]], node.output[0])
            elif node.op_type == "Gather" and node.input[0] in self._matrices:
                self._look_up(node, self._matrices[node.input[0]])
            else:
                graph.node.append(node)
        unused = self._matrices.keys() - {name for node in graph.node for name in node.input}
        for index in reversed(range(len(graph.initializer))):
            if graph.initializer[index].name in unused:
                del graph.initializer[index]

    def _multiply(self, value: str, weight: Matrix, output: str) -> None:
        if value not in self._quantized:
            self._quantized[value] = self._quantize(value, len(weight))
        levels, reach = self._quantized[value]
        rounded, steps = _rounded(weight)
        inputs = [levels, self._constant(rounded), self._step, self._constant(steps), self._zero]
        self._node("Mul", [self._node("MatMulIntegerToFloat", inputs, domain=FUSED), reach], output)

    def _quantize(self, value: str, width: int) -> tuple[str, str]:
        """Return the value in whole numbers, and each token's largest magnitude."""
        node = self._node
        rotation = _rotation(width)
        blocks = node("Reshape", [value, self._constant(np.array([-1, len(rotation)], np.int64))])
        rotated = node("Reshape", [node("MatMul", [blocks, self._constant(rotation)]), node("Shape", [value])])
        reach = node("Add", [node("ReduceMax", [node("Abs", [rotated])], axes=[-1]), self._constant(_TINY)])
        return node("QuantizeLinear", [node("Div", [rotated, reach]), self._step, self._zero]), reach

    def _look_up(self, gather: onnx.NodeProto, table: Matrix) -> None:
        """Store an embedding table in fp16. In int8 it would add as much error as the rest of the model."""
        axis = {attribute.name: attribute.i for attribute in gather.attribute}
        rows = self._node("Gather", [self._constant(table.astype(np.float16)), gather.input[1]], **axis)
        self._node("Cast", [rows], gather.output[0], to=TensorProto.FLOAT)


def _rotation(width: int) -> Matrix:
    """A Hadamard matrix, scaled to be its own inverse, whose size divides `width`."""
    size = math.gcd(width, _ROTATED_TOGETHER)
    signs = [[(-1) ** (row & column).bit_count() for column in range(size)] for row in range(size)]
    return np.array(signs, np.float32) / np.float32(math.sqrt(size))


def _rounded(weight: Matrix) -> tuple[NDArray[Any], Matrix]:
    """Return the rotated weights in whole numbers, and the size of a step in each column."""
    rotation, columns = _rotation(len(weight)), weight.shape[1]
    rotated = (rotation @ weight.reshape(-1, len(rotation), columns)).reshape(weight.shape)
    # Without VNNI, x86 kernels add the products of two neighbouring rows in 16 bits, so each pair shares the range.
    pairs = np.add.reduceat(rotated, np.arange(0, len(rotated), 2))
    steps = np.maximum(np.abs(np.vstack([rotated, pairs])).max(axis=0), _TINY) / np.float32(_LEVELS)
    return np.round(rotated / steps).astype(np.int8), steps
