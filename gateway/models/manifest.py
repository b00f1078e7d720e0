"""What an exported model's folder holds, and whether it is sound."""

import hashlib
import re
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from gateway.errors import ModelError

Role = Literal["embedding", "nli", "grounding"]
Precision = Literal["fp32", "int8"]

# Part of each folder's name, so releases with different formats can share one cache.
FORMAT = 3

MANIFEST = "manifest.json"
TOKENIZER = "tokenizer.json"
REFERENCE = "reference.npy"
GRAPHS: dict[Precision, str] = {"fp32": "fp32.onnx", "int8": "int8.onnx"}
TABLES = "int8.tables"
"""The int8 graph's embedding tables. In a file of their own they are mapped, so only rows in use take memory."""

_SOURCE_SUFFIXES = {".json", ".safetensors", ".bin", ".txt", ".model"}


class UnusableExportError(ModelError):
    """The export is missing, damaged or out of date; exporting again repairs it."""


class Layout(BaseModel, frozen=True):
    """What running a graph takes, besides its tokenizer."""

    max_tokens: int
    pad_id: int
    lowercase: bool = False
    labels: tuple[str, ...] = ()
    """The graph's output columns; empty for an embedding model."""


class Manifest(BaseModel, frozen=True):
    format: int
    name: str
    role: Role
    layout: Layout
    source_digest: str | None
    """The digest of the local folder that the model came from, or None for a model from the hub."""
    digests: dict[str, str]
    """Maps each file's name to its SHA-256."""


def by_role(embedding: str, nli: str, grounding: str | None) -> dict[Role, str]:
    names: dict[Role, str] = {"embedding": embedding, "nli": nli}
    return {**names, "grounding": grounding} if grounding else names


def export_path(folder: Path, role: Role, name: str) -> Path:
    """Return the model's place in `folder`. It depends on the name alone, so `folder` can be moved."""
    readable = re.sub(r"[^A-Za-z0-9.-]+", "-", Path(name).name)[:60]
    unique = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]
    return folder / f"{role}-{readable}-{unique}-v{FORMAT}"


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def source_digest(name: str) -> str | None:
    """Return a digest of the model in the local folder `name`, or None if there is no such folder."""
    source = Path(name).expanduser()
    try:
        if not source.is_dir():
            return None
        files = [*source.glob("*"), *source.glob("[0-9]_*/*")]
        digests = sorted(file_digest(file) for file in files if file.suffix in _SOURCE_SUFFIXES and file.is_file())
    except OSError as error:
        raise ModelError(f"cannot read the model in {source}: {error}") from error
    return hashlib.sha256("".join(digests).encode()).hexdigest()


def read_manifest(path: Path) -> Manifest:
    """Return the manifest of the export at `path`, provided that the export is up to date."""
    try:
        manifest = Manifest.model_validate_json((path / MANIFEST).read_bytes())
    except (OSError, ValidationError) as error:
        raise UnusableExportError(f"{path / MANIFEST} is missing or unreadable") from error
    if manifest.format != FORMAT:
        raise UnusableExportError(f"{path} has format {manifest.format}; this release reads format {FORMAT}")
    if manifest.source_digest and source_digest(manifest.name) not in (None, manifest.source_digest):
        raise UnusableExportError(f"the model in {manifest.name} has changed since it was exported")
    return manifest


def intact_file(path: Path, manifest: Manifest, file_name: str) -> Path:
    """Return a file of the export, once its digest matches. Damaged weights would load, and score wrongly."""
    file = path / file_name
    try:
        digest = file_digest(file)
    except OSError as error:
        raise UnusableExportError(f"{file} is missing or unreadable") from error
    if digest != manifest.digests.get(file_name):
        raise UnusableExportError(f"{file} is damaged")
    return file
