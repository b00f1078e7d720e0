"""Export of a model into a folder that works offline, safely against rival processes and crashes."""

import logging
import shutil
from pathlib import Path
from typing import Never

import numpy as np
from filelock import FileLock
from tqdm import tqdm

from gateway.errors import ModelError
from gateway.models.drift import probe
from gateway.models.export.direct import export_directly, obstacle
from gateway.models.export.labels import output_labels
from gateway.models.export.quantize import quantize
from gateway.models.export.source import fetch
from gateway.models.export.through_torch import export_with_torch
from gateway.models.manifest import (
    FORMAT,
    GRAPHS,
    MANIFEST,
    REFERENCE,
    TABLES,
    TOKENIZER,
    Manifest,
    Role,
    UnusableExportError,
    by_role,
    export_path,
    file_digest,
    read_manifest,
    source_digest,
    verified,
)
from gateway.models.runner import open_runner
from gateway.models.session import Hardware

logger = logging.getLogger(__name__)


def export_models(
    *, embedding: str, nli: str, grounding: str | None = None, multilingual_embedding: str | None = None, folder: Path
) -> list[Path]:
    """Export whichever of the models `folder` lacks, and return every model's folder."""
    paths = [export_model(role, name, folder) for role, name in by_role(embedding, nli, grounding).items()]
    return [*paths, export_model("embedding", multilingual_embedding, folder)] if multilingual_embedding else paths


def export_model(role: Role, name: str, folder: Path) -> Path:
    path = export_path(folder, role, name)
    if (fault := _fault(path)) is None:
        return path
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # The system releases this lock when its holder dies.
        with FileLock(folder / f".{path.name}.lock"):
            if (fault := _fault(path)) is not None:
                logger.info("exporting the %s model %s: %s", role, name, fault)
                _replace(role, name, path)
    except OSError as error:
        raise ModelError(
            f"{fault}, and the {role} model {name!r} cannot be exported to {folder}: {error}. "
            "Run `quorum export --out DIR` with a writable folder, and set models.dir to it."
        ) from error
    return path


def _fault(path: Path) -> UnusableExportError | None:
    try:
        manifest = read_manifest(path)
        for file_name in (TOKENIZER, REFERENCE, TABLES, *GRAPHS.values()):
            verified(path, manifest, file_name)
    except UnusableExportError as error:
        return error
    return None


def _replace(role: Role, name: str, path: Path) -> None:
    # Only the lock's holder writes here, so whatever exists was left by a process that died.
    partial = path.with_name(f".{path.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    try:
        _build(role, name, partial)
        shutil.rmtree(path, ignore_errors=True)
        partial.rename(path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _build(role: Role, name: str, out: Path) -> None:
    source = fetch(name)
    try:
        with tqdm(total=3, desc=f"Exporting {name}", unit="step") as progress:
            _write_files(role, name, source, out, progress)
    except OSError:
        raise
    except Exception as error:  # A source model is foreign input, and five libraries read it.
        cause = str(error) if isinstance(error, ModelError) else repr(error)
        raise ModelError(f"cannot export the {role} model {name!r}: {cause}") from error


def _write_files(role: Role, name: str, source: Path, out: Path, progress: "tqdm[Never]") -> None:
    if not (source / "config.json").is_file():
        raise ModelError(f"{source} has no config.json")
    output_labels(source, role)  # The wrong kind of model is refused before the slow steps.
    reason = obstacle(source, role)
    layout = export_with_torch(source, role, out, reason=reason) if reason else export_directly(source, role, out)
    progress.update()
    np.save(
        out / REFERENCE,
        probe(open_runner(out / GRAPHS["fp32"], out / TOKENIZER, layout, name=name, hardware=Hardware())),
    )
    progress.update()
    quantize(out / GRAPHS["fp32"], out / GRAPHS["int8"])
    digests = {file.name: file_digest(file) for file in sorted(out.iterdir())}
    manifest = Manifest(
        format=FORMAT, name=name, role=role, layout=layout, source_digest=source_digest(name), digests=digests
    )
    (out / MANIFEST).write_text(manifest.model_dump_json(indent=2), encoding="utf-8")
    progress.update()
