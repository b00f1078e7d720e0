"""Exports a model into a folder that works offline. Neither a second process nor a crash can corrupt the export."""

import logging
import shutil
from pathlib import Path

import numpy as np
from filelock import FileLock

from gateway.errors import ModelError
from gateway.models.drift import reference_outputs
from gateway.models.export.direct import export_directly, obstacle
from gateway.models.export.labels import output_labels
from gateway.models.export.quantize import quantize
from gateway.models.export.source import fetch, quiet_hub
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
    intact_file,
    read_manifest,
    source_digest,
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
                action = "Exporting" if Path(name).expanduser().is_dir() else "Downloading and exporting"
                when = f"again ({fault})" if path.exists() else "for its first use"
                # A warning is printed as a plain line where logging is not set up, and as JSON by `quorum serve`.
                logger.warning("%s the %s model %s %s; this can take a few minutes", action, role, name, when)
                with quiet_hub():
                    _replace(role, name, path)
    except OSError as error:
        raise ModelError(
            f"{fault}, and the {role} model {name!r} cannot be exported to {folder}: {error}. "
            "Run `quorum export --out DIR` with a writable folder, and set models.dir to it."
        ) from error
    return path


def _fault(path: Path) -> UnusableExportError | None:
    """Return why the export at `path` cannot be used, or None if it can."""
    try:
        manifest = read_manifest(path)
        for file_name in (TOKENIZER, REFERENCE, TABLES, *GRAPHS.values()):
            intact_file(path, manifest, file_name)
    except UnusableExportError as error:
        return error
    return None


def _replace(role: Role, name: str, path: Path) -> None:
    # Only the lock's holder writes here, so whatever exists was left by a process that died.
    partial = path.with_name(f".{path.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    source = fetch(name)
    partial.mkdir()
    try:
        _write_files(role, name, source, partial)
        shutil.rmtree(path, ignore_errors=True)
        partial.rename(path)
    except OSError:
        raise
    except Exception as error:  # Several libraries read the model's files, and each has its own errors.
        cause = str(error) if isinstance(error, ModelError) else repr(error)
        raise ModelError(f"cannot export the {role} model {name!r}: {cause}") from error
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _write_files(role: Role, name: str, source: Path, out: Path) -> None:
    if not (source / "config.json").is_file():
        raise ModelError(f"{source} has no config.json")
    labels = output_labels(source, role)  # The wrong kind of model is refused before the slow steps.
    reason = obstacle(source, role)
    layout = export_with_torch(source, labels, out, reason=reason) if reason else export_directly(source, labels, out)
    graph = out / GRAPHS["fp32"]
    np.save(
        out / REFERENCE, reference_outputs(open_runner(graph, out / TOKENIZER, layout, name=name, hardware=Hardware()))
    )
    quantize(graph, out / GRAPHS["int8"])
    digests = {file.name: file_digest(file) for file in sorted(out.iterdir())}
    manifest = Manifest(
        format=FORMAT, name=name, role=role, layout=layout, source_digest=source_digest(name), digests=digests
    )
    (out / MANIFEST).write_text(manifest.model_dump_json(indent=2), encoding="utf-8")
