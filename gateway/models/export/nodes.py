"""Adds nodes and constants to an ONNX graph."""

from typing import Any

import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

FUSED = "com.microsoft"
"""The domain of onnxruntime's own operators."""


class Nodes:
    """Each method returns the name of the value that it adds."""

    def __init__(self, graph: onnx.GraphProto, prefix: str = "") -> None:
        self._graph = graph
        self._prefix = prefix

    def constant(self, value: NDArray[Any]) -> str:
        name = f"{self._prefix}constant_{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(value, name))
        return name

    def add(self, operator: str, inputs: list[str], output: str | None = None, **attributes: Any) -> str:
        name = f"{self._prefix}{operator}_{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(operator, inputs, [output or name], name=name, **attributes))
        return output or name
