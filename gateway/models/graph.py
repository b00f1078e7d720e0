"""A BERT-shaped encoder as a graph of onnxruntime's fused operators."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from gateway.models.session import INPUTS, OUTPUT

Head = Literal["mean", "cls", "classifier"]

_FUSED = "com.microsoft"


def first_position(config: Mapping[str, Any]) -> int:
    """RoBERTa numbers its positions from just after the padding token's id."""
    return 0 if config["model_type"] == "bert" else int(config.get("pad_token_id", 1)) + 1


def build_graph(config: Mapping[str, Any], weights: Mapping[str, NDArray[Any]], head: Head) -> onnx.ModelProto:
    """Return a graph from token ids to one row per input: a pooled vector of any length, or logits."""
    builder = _Builder(config, weights)
    hidden, lengths = builder.embeddings()
    for index in range(config["num_hidden_layers"]):
        hidden = builder.layer(f"encoder.layer.{index}", hidden, lengths)
    return builder.finish(builder.head(head, hidden))


class _Builder:
    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, NDArray[Any]]) -> None:
        self._config = config
        self._weights = {key.removeprefix("bert.").removeprefix("roberta."): value for key, value in weights.items()}
        self._epsilon = float(config.get("layer_norm_eps", 1e-12))
        self._model = helper.make_model(
            helper.make_graph(
                [],
                "encoder",
                [helper.make_tensor_value_info(name, TensorProto.INT32, ["batch", "tokens"]) for name in INPUTS],
                [helper.make_tensor_value_info(OUTPUT, TensorProto.FLOAT, ["batch", "width"])],
            ),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)],
            ir_version=8,
        )
        self._graph = self._model.graph

    def embeddings(self) -> tuple[str, str]:
        positions = self._weights["embeddings.position_embeddings.weight"][first_position(self._config) :]
        inputs = [
            "input_ids",
            "token_type_ids",
            self._weight("embeddings.word_embeddings.weight"),
            self._constant(positions.astype(np.float32)),
            self._weight("embeddings.token_type_embeddings.weight"),
            *self._norm("embeddings"),
            "attention_mask",
        ]
        self._graph.node.append(
            helper.make_node(
                "EmbedLayerNormalization", inputs, ["embedded", "lengths"], domain=_FUSED, epsilon=self._epsilon
            )
        )
        return "embedded", "lengths"

    def layer(self, prefix: str, hidden: str, lengths: str) -> str:
        parts = [f"{prefix}.attention.self.{part}" for part in ("query", "key", "value")]
        bias = np.concatenate([self._weights[f"{part}.bias"] for part in parts]).astype(np.float32)
        weight = np.concatenate([self._weights[f"{part}.weight"] for part in parts]).T.astype(np.float32)
        inputs = [hidden, self._constant(weight), self._constant(bias), lengths]
        context = self._node("Attention", inputs, domain=_FUSED, num_heads=self._config["num_attention_heads"])
        hidden = self._residual(f"{prefix}.attention.output", context, hidden)
        dense = f"{prefix}.intermediate.dense"
        wide = self._node("BiasGelu", [self._project(dense, hidden), self._weight(f"{dense}.bias")], domain=_FUSED)
        return self._residual(f"{prefix}.output", wide, hidden)

    def head(self, head: Head, hidden: str) -> str:
        if head == "mean":
            # The sum has the mean's direction, and the caller scales it to unit length.
            axis = self._constant(np.array([1], np.int64))
            mask = self._node("Unsqueeze", [self._node("Cast", ["attention_mask"], to=TensorProto.FLOAT), axis])
            return self._node("Squeeze", [self._node("MatMul", [mask, hidden]), axis])
        first = self._node("Gather", [hidden, self._constant(np.array(0, np.int64))], axis=1)
        if head == "cls":
            return first
        is_bert = self._config["model_type"] == "bert"
        dense, out = ("pooler.dense", "classifier") if is_bert else ("classifier.dense", "classifier.out_proj")
        return self._linear(out, self._node("Tanh", [self._linear(dense, first)]))

    def finish(self, result: str) -> onnx.ModelProto:
        self._graph.node.append(helper.make_node("Identity", [result], [OUTPUT]))
        return self._model

    def _residual(self, prefix: str, value: str, skip: str) -> str:
        projected = self._project(f"{prefix}.dense", value)
        inputs = [projected, skip, *self._norm(prefix), self._weight(f"{prefix}.dense.bias")]
        return self._node("SkipLayerNormalization", inputs, domain=_FUSED, epsilon=self._epsilon)

    def _project(self, prefix: str, value: str) -> str:
        return self._node("MatMul", [value, self._constant(self._weights[f"{prefix}.weight"].T.astype(np.float32))])

    def _linear(self, prefix: str, value: str) -> str:
        return self._node("Gemm", [value, self._weight(f"{prefix}.weight"), self._weight(f"{prefix}.bias")], transB=1)

    def _norm(self, prefix: str) -> list[str]:
        # Checkpoints converted from TensorFlow keep its names.
        names = ("gamma", "beta") if f"{prefix}.LayerNorm.gamma" in self._weights else ("weight", "bias")
        return [self._weight(f"{prefix}.LayerNorm.{name}") for name in names]

    def _weight(self, key: str) -> str:
        return self._constant(self._weights[key].astype(np.float32))

    def _constant(self, value: NDArray[Any]) -> str:
        name = f"constant_{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(value, name))
        return name

    def _node(self, operator: str, inputs: list[str], **attributes: Any) -> str:
        name = f"{operator}_{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(operator, inputs, [name], name=name, **attributes))
        return name
