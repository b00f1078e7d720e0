"""Exports the architectures that `direct.py` cannot, with torch from the extra `export`."""

import warnings
from pathlib import Path
from typing import Any

from gateway.errors import ModelError
from gateway.models.manifest import GRAPHS, TOKENIZER, Layout
from gateway.models.session import INPUTS, OUTPUT

# The most tokens that a model reads at once. Attention's cost is quadratic, so more would be too slow on a CPU.
_MAX_TOKENS = 512


def export_with_torch(source: Path, labels: tuple[str, ...], out: Path, *, reason: str) -> Layout:
    """Write the fp32 graph and the tokenizer to `out`. `reason` says why this model needs torch."""
    try:
        import sentence_transformers
        import torch
    except ImportError as error:
        raise ModelError(f"{reason}, which needs the extra `export`: pip install 'quorum-gateway[export]'") from error

    options = {"device": "cpu", "model_kwargs": {"attn_implementation": "eager"}}
    loader: Any = sentence_transformers.CrossEncoder if labels else sentence_transformers.SentenceTransformer
    loaded = loader(str(source), **options)
    tokenizer = loaded.tokenizer
    names = [name for name in INPUTS if name in tokenizer.model_input_names]

    def forward(*tensors: Any) -> Any:
        features = {name: tensor.long() for name, tensor in zip(names, tensors, strict=True)}
        return loaded.model(**features).logits if labels else loaded(features)["sentence_embedding"]

    module: Any = torch.nn.ModuleList([loaded]).float().eval()
    module.forward = forward
    # Rows of unequal length, so that the trace takes the path that applies the mask.
    example = tokenizer(["a b c d e", "a"], ["f g", "b"], padding=True, return_tensors="pt")
    with warnings.catch_warnings():
        # The tracer warns of every Python condition in the model, and a user can act on none of them.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module,
            tuple(example[name].int() for name in names),
            str(out / GRAPHS["fp32"]),
            input_names=names,
            output_names=[OUTPUT],
            dynamic_axes={OUTPUT: {0: "batch"}} | {name: {0: "batch", 1: "tokens"} for name in names},
            opset_version=17,
            dynamo=False,
        )
    tokenizer.backend_tokenizer.save(str(out / TOKENIZER))
    stated = tokenizer.model_max_length if labels else loaded.max_seq_length
    return Layout(max_tokens=min(stated or _MAX_TOKENS, _MAX_TOKENS), pad_id=tokenizer.pad_token_id or 0, labels=labels)
