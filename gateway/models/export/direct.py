"""Export of BERT and RoBERTa models straight from safetensors, without torch."""

import shutil
from pathlib import Path

import ml_dtypes  # noqa: F401  # Gives numpy the bfloat16 type that some checkpoints use.
import onnx
from safetensors.numpy import load_file

from gateway.models.export.graph import Head, build_graph, first_position
from gateway.models.export.source import SAFETENSORS, read_json
from gateway.models.manifest import GRAPHS, TOKENIZER, Layout, Role

_MODEL_TYPES = ("bert", "roberta", "xlm-roberta")
_MODULES = {"Transformer", "Pooling", "Normalize"}
_POOLINGS: dict[tuple[str, ...], Head] = {
    ("mean",): "mean",
    ("mean_tokens",): "mean",
    ("cls",): "cls",
    ("cls_token",): "cls",
}


def obstacle(source: Path, role: Role) -> str | None:
    """Return why the model cannot be exported directly, or None if it can."""
    config = read_json(source / "config.json")
    if config.get("model_type") not in _MODEL_TYPES:
        return f"its architecture is {config.get('model_type')}"
    for key, supported in (("hidden_act", "gelu"), ("position_embedding_type", "absolute"), ("is_decoder", False)):
        if config.get(key, supported) != supported:
            return f"its {key} is {config[key]}"
    for file in (SAFETENSORS, TOKENIZER):
        if not (source / file).is_file():
            return f"it has no {file}"
    if role != "embedding":
        return None
    if others := _modules(source).keys() - _MODULES:
        return f"it has the module {', '.join(sorted(others))}"
    if _pooling(source) not in _POOLINGS:
        return f"its pooling is {' and '.join(_pooling(source))}"
    return None


def export_directly(source: Path, labels: tuple[str, ...], out: Path) -> Layout:
    """Write the fp32 graph and the tokenizer to `out`. An embedding model has no `labels`."""
    config = read_json(source / "config.json")
    settings = read_json(source / "sentence_bert_config.json")
    head = "classifier" if labels else _POOLINGS[_pooling(source)]
    onnx.save(build_graph(config, load_file(source / SAFETENSORS), head), out / GRAPHS["fp32"])
    shutil.copyfile(source / TOKENIZER, out / TOKENIZER)
    positions = config["max_position_embeddings"] - first_position(config)
    stated = settings.get("max_seq_length") or read_json(source / "tokenizer_config.json").get("model_max_length")
    return Layout(
        max_tokens=min(positions, stated or positions),
        pad_id=config.get("pad_token_id") or 0,
        lowercase=bool(settings.get("do_lower_case")),
        labels=labels,
    )


def _modules(source: Path) -> dict[str, Path]:
    """Return the folders of the sentence-transformers modules, by class name."""
    modules = read_json(source / "modules.json")
    return {module["type"].rpartition(".")[2]: source / module["path"] for module in modules}


def _pooling(source: Path) -> tuple[str, ...]:
    folder = _modules(source).get("Pooling")
    config = read_json(folder / "config.json") if folder else {}
    # sentence-transformers has written this both as one key and as a flag per mode.
    if mode := config.get("pooling_mode"):
        return (mode,) if isinstance(mode, str) else tuple(mode)
    flags = (key for key, value in config.items() if key.startswith("pooling_mode_") and value)
    return tuple(flag.removeprefix("pooling_mode_") for flag in flags) or ("mean",)
