"""Loading the scoring models at the best precision that this CPU gets right."""

import hashlib
import logging
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, cast

import numpy as np

from gateway.errors import ModelError
from gateway.models import skimmer
from gateway.models.cpus import usable_cpus
from gateway.models.drift import measure_drift
from gateway.models.embedder import OnnxEmbedder
from gateway.models.interfaces import Embedder, Matrix, ModelInfo, Models, Nli
from gateway.models.manifest import (
    GRAPHS,
    REFERENCE,
    TABLES,
    TOKENIZER,
    Manifest,
    Precision,
    Role,
    UnusableExportError,
    by_role,
    export_path,
    intact_file,
    read_manifest,
)
from gateway.models.runner import Runner, open_runner
from gateway.models.session import Hardware, check_device
from gateway.models.turns import aside

logger = logging.getLogger(__name__)


def load_models(
    *,
    embedding: str,
    nli: str,
    grounding: str | None = None,
    multilingual_embedding: str | None = None,
    folder: Path,
    precision: Literal["auto", "fp32"] = "auto",
    threads: int | None = None,
    device: Literal["cpu", "cuda"] = "cpu",
) -> Models:
    """Load the models from `folder`, first exporting what it lacks. This blocks, for minutes on a first start."""
    check_device(device)
    # onnxruntime cannot run the int8 graph's matrix products on a GPU.
    hardware, try_int8 = Hardware(device, threads), precision == "auto" and device == "cpu"
    runners: dict[str, Runner] = {}
    info: dict[str, ModelInfo] = {}
    for role, name in by_role(embedding, nli, grounding).items():
        runners[role], info[role] = _load(role, name, folder, try_int8, hardware)
    late = None
    if other := multilingual_embedding:
        info["multilingual_embedding"] = _info(_exported(other, folder), "int8" if try_int8 else "fp32")
        late = _LateEmbedder(lambda: _load("embedding", other, folder, try_int8, hardware), info)
    return Models(
        cast(Embedder, runners["embedding"]),
        cast(Nli, runners["nli"]),
        info,
        threads=threads or usable_cpus(),
        grounding=cast(Nli | None, runners.get("grounding")),
        multilingual_embedder=late,
        skimmer=_skimmer(embedding, folder, cast(OnnxEmbedder, runners["embedding"])),
    )


def _skimmer(name: str, folder: Path, embedder: OnnxEmbedder) -> Embedder | None:
    """A local folder of the model's name may hold another model, which the size of its tables gives away."""
    tables = export_path(folder, "embedding", name) / TABLES
    is_suited = Path(name).name == skimmer.MODEL and tables.stat().st_size == skimmer.TABLES_BYTES
    return skimmer.Skimmer(embedder.tokenizer, tables) if is_suited else None


class _LateEmbedder:
    """Loads the multilingual model when it is first used, since it takes as much memory as the rest of the gateway."""

    def __init__(self, load: Callable[[], tuple[Runner, ModelInfo]], info: dict[str, ModelInfo]) -> None:
        self._load = load
        self._info = info
        self._lock = threading.Lock()
        self._runner: Runner | None = None

    def embed(self, texts: Sequence[str]) -> Matrix:
        if self._runner is None:
            with aside(), self._lock:
                if self._runner is None:
                    self._runner, self._info["multilingual_embedding"] = self._load()
        return cast(Embedder, self._runner).embed(texts)


def _exported(name: str, folder: Path) -> Manifest:
    """Export the model at start-up without loading it, so that no request waits for its download."""
    try:
        return read_manifest(export_path(folder, "embedding", name))
    except UnusableExportError:
        from gateway.models.export import export_model

        return read_manifest(export_model("embedding", name, folder))


def _load(role: Role, name: str, folder: Path, try_int8: bool, hardware: Hardware) -> tuple[Runner, ModelInfo]:
    try:
        return _open(export_path(folder, role, name), try_int8, hardware)
    except UnusableExportError:
        pass
    # Imported late, so that a warm start loads neither onnx nor the hub's client.
    from gateway.models.export import export_model

    return _open(export_model(role, name, folder), try_int8, hardware)


def _open(path: Path, try_int8: bool, hardware: Hardware) -> tuple[Runner, ModelInfo]:
    manifest = read_manifest(path)
    tokenizer = intact_file(path, manifest, TOKENIZER)
    intact_file(path, manifest, TABLES)

    def open_at(precision: Precision) -> Runner:
        graph = intact_file(path, manifest, GRAPHS[precision])
        return open_runner(graph, tokenizer, manifest.layout, name=manifest.name, hardware=hardware)

    if try_int8:
        reference: Matrix = np.load(intact_file(path, manifest, REFERENCE))
        try:
            return _tested(open_at("int8"), reference), _info(manifest, "int8")
        except UnusableExportError:
            raise
        except ModelError as error:
            # Only the text is logged: a handler that kept the exception would keep the int8 session in memory.
            logger.info("%s runs in fp32: %s", manifest.name, str(error))
    return open_at("fp32"), _info(manifest, "fp32")


def _tested(runner: Runner, reference: Matrix) -> Runner:
    drift, limit = measure_drift(runner, reference)
    if drift > limit:
        raise ModelError(f"on this CPU int8 drifts by {drift:.3f}, and the limit is {limit}")
    return runner


def _info(manifest: Manifest, precision: Precision) -> ModelInfo:
    files = (GRAPHS[precision], TABLES, TOKENIZER)
    parts = (*(manifest.digests[name] for name in files), manifest.layout.model_dump_json())
    return ModelInfo(manifest.name, precision, hashlib.sha256("".join(parts).encode()).hexdigest()[:16])
