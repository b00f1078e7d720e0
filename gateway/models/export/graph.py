"""Builds the onnxruntime graph of a BERT or RoBERTa encoder from its weights."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper

from gateway.models.export.nodes import FUSED, Nodes
from gateway.models.session import INPUTS, OUTPUT

Head = Literal["mean", "cls", "classifier"]


def first_position(config: Mapping[str, Any]) -> int:
    """RoBERTa numbers its positions from just after the padding token's id."""
    return 0 if config["model_type"] == "bert" else int(config.get("pad_token_id", 1)) + 1


def build_graph(config: Mapping[str, Any], weights: Mapping[str, NDArray[Any]], head: Head) -> onnx.ModelProto:
    """Return a graph from token ids to one row per input: a pooled vector of any length, or logits."""
    builder = _Builder(config, weights)
    hidden = builder.embeddings()
    layers = config["num_hidden_layers"]
    for index in range(layers):
        hidden = builder.layer(f"encoder.layer.{index}", hidden, first_only=head != "mean" and index == layers - 1)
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
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)],
            ir_version=8,
        )
        nodes = Nodes(self._model.graph)
        self._node, self._constant = nodes.add, nodes.constant

    def embeddings(self) -> str:
        words, types = (
            self._node("Gather", [self._weight(f"embeddings.{table}_embeddings.weight"), ids])
            for table, ids in (("word", "input_ids"), ("token_type", "token_type_ids"))
        )
        table = self._weights["embeddings.position_embeddings.weight"][first_position(self._config) :]
        length = self._node("Shape", ["input_ids"], start=1)
        positions = self._node("Slice", [self._constant(table.astype(np.float32)), self._index(0), length])
        summed = self._node("Add", [self._node("Add", [words, types]), positions])
        return self._node("LayerNormalization", [summed, *self._norm("embeddings")], epsilon=self._epsilon)

    def layer(self, prefix: str, hidden: str, *, first_only: bool) -> str:
        """With `first_only`, compute only the first token's output, which is all that a classifier reads."""
        parts = [f"{prefix}.attention.self.{part}" for part in ("query", "key", "value")]
        keys_and_values = [self._project(part, hidden) for part in parts[1:]]
        if first_only:
            hidden = self._node("Slice", [hidden, self._index(0), self._index(1), self._index(1)])
        inputs = [self._project(parts[0], hidden), *keys_and_values, "", "attention_mask"]
        context = self._node("MultiHeadAttention", inputs, domain=FUSED, num_heads=self._config["num_attention_heads"])
        hidden = self._residual(f"{prefix}.attention.output", context, hidden)
        wide = self._node("Gelu", [self._project(f"{prefix}.intermediate.dense", hidden)], domain=FUSED)
        return self._residual(f"{prefix}.output", wide, hidden)

    def head(self, head: Head, hidden: str) -> str:
        if head == "mean":
            # The sum has the mean's direction, and the caller scales it to unit length.
            axis = self._index(1)
            mask = self._node("Unsqueeze", [self._node("Cast", ["attention_mask"], to=TensorProto.FLOAT), axis])
            return self._node("Squeeze", [self._node("MatMul", [mask, hidden]), axis])
        first = self._node("Gather", [hidden, self._constant(np.array(0, np.int64))], axis=1)
        if head == "cls":
            return first
        is_bert = self._config["model_type"] == "bert"
        dense, out = ("pooler.dense", "classifier") if is_bert else ("classifier.dense", "classifier.out_proj")
        return self._linear(out, self._node("Tanh", [self._linear(dense, first)]))

    def finish(self, result: str) -> onnx.ModelProto:
        self._node("Identity", [result], OUTPUT)
        return self._model

    def _residual(self, prefix: str, value: str, skip: str) -> str:
        summed = self._node("Add", [self._project(f"{prefix}.dense", value), skip])
        return self._node("LayerNormalization", [summed, *self._norm(prefix)], epsilon=self._epsilon)

    def _project(self, prefix: str, value: str) -> str:
        weight = self._constant(self._weights[f"{prefix}.weight"].T.astype(np.float32))
        return self._node("Add", [self._node("MatMul", [value, weight]), self._weight(f"{prefix}.bias")])

    def _linear(self, prefix: str, value: str) -> str:
        return self._node("Gemm", [value, self._weight(f"{prefix}.weight"), self._weight(f"{prefix}.bias")], transB=1)

    def _norm(self, prefix: str) -> list[str]:
        # Checkpoints converted from TensorFlow keep its names.
        names = ("gamma", "beta") if f"{prefix}.LayerNorm.gamma" in self._weights else ("weight", "bias")
        return [self._weight(f"{prefix}.LayerNorm.{name}") for name in names]

    def _weight(self, key: str) -> str:
        return self._constant(self._weights[key].astype(np.float32))

    def _index(self, value: int) -> str:
        return self._constant(np.array([value], np.int64))
