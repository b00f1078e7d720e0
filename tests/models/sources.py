"""Tiny source models with random weights, in the layout of a Hugging Face repository."""

import json
import string

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

DEFAULTS = {"embedding": "sentence-transformers/all-MiniLM-L6-v2", "nli": "cross-encoder/nli-MiniLM2-L6-H768"}

WIDTH = 32
POSITIONS = 66
SPECIALS = ["[CLS]", "[PAD]", "[SEP]", "[UNK]"]
CHARACTERS = string.ascii_lowercase + string.digits + string.punctuation
VOCABULARY = [*SPECIALS, *CHARACTERS, *(f"##{character}" for character in CHARACTERS)]


def write_source(
    folder, *, model_type="bert", labels=("entailment", "neutral", "contradiction"), seed=0, edit=None, **config
):
    """Write a one-layer classifier, which also serves as an embedder, and return its name."""
    folder.mkdir(exist_ok=True)
    weights = _weights(model_type, len(labels), np.random.default_rng(seed))
    if edit:
        edit(weights)
    save_file(weights, folder / "model.safetensors")
    _tokenizer().save(str(folder / "tokenizer.json"))
    shape = {
        "model_type": model_type,
        "vocab_size": len(VOCABULARY),
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "max_position_embeddings": POSITIONS,
        "pad_token_id": 1,
        "id2label": dict(enumerate(labels)),
    }
    write_json(folder / "config.json", shape | config)
    return str(folder)


def write_json(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))


def write_pooling(folder, pooling):
    modules = [("", "Transformer"), ("1_Pooling", "Pooling")]
    write_json(
        folder / "modules.json",
        [{"path": path, "type": f"sentence_transformers.models.{kind}"} for path, kind in modules],
    )
    write_json(folder / "1_Pooling" / "config.json", pooling)


def add_outlier(weights):
    """Add one huge activation that fp32 then ignores. In int8 it takes the whole range and erases the rest."""
    weights["encoder.layer.0.intermediate.dense.bias"][0] = 1e4
    weights["encoder.layer.0.output.dense.weight"] *= 10
    weights["encoder.layer.0.output.dense.weight"][:, 0] = 0


def _weights(model_type, label_count, rng):
    def random(*shape, scale):
        return rng.normal(0, scale, shape).astype(np.float32)

    weights = {
        f"embeddings.{table}_embeddings.weight": random(rows, WIDTH, scale=1)
        for table, rows in (("word", len(VOCABULARY)), ("position", POSITIONS), ("token_type", 2))
    }
    layer = "encoder.layer.0"
    for name in ("embeddings", f"{layer}.attention.output", f"{layer}.output"):
        weights[f"{name}.LayerNorm.weight"] = 1 + random(WIDTH, scale=0.1)
        weights[f"{name}.LayerNorm.bias"] = random(WIDTH, scale=0.1)
    attention = [f"attention.{part}" for part in ("self.query", "self.key", "self.value", "output.dense")]
    dense = {f"{layer}.{name}": WIDTH for name in (*attention, "intermediate.dense", "output.dense")}
    pool, out = ("pooler.dense", "classifier") if model_type == "bert" else ("classifier.dense", "classifier.out_proj")
    for name, rows in (dense | {pool: WIDTH, out: label_count}).items():
        weights[f"{name}.weight"] = random(rows, WIDTH, scale=0.15)
        weights[f"{name}.bias"] = random(rows, scale=0.1)
    return weights


def _tokenizer():
    tokenizer = Tokenizer(models.WordPiece({token: index for index, token in enumerate(VOCABULARY)}, unk_token="[UNK]"))
    tokenizer.add_special_tokens(SPECIALS)
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    return tokenizer
