"""Opens an exported folder as a model that can run."""

from pathlib import Path

from gateway.models.embedder import OnnxEmbedder
from gateway.models.manifest import Layout
from gateway.models.nli import OnnxNli
from gateway.models.session import Hardware, Session
from gateway.models.tokens import Tokenizer

Runner = OnnxEmbedder | OnnxNli


def open_runner(graph: Path, tokenizer_file: Path, layout: Layout, *, name: str, hardware: Hardware) -> Runner:
    tokenizer = Tokenizer(tokenizer_file, layout.max_tokens, lowercase=layout.lowercase)
    session = Session(graph, name=name, pad_id=layout.pad_id, hardware=hardware)
    return OnnxNli(tokenizer, session, layout.labels) if layout.labels else OnnxEmbedder(tokenizer, session)
