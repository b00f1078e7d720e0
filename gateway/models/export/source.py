"""A source model: fetching it, and reading its configuration."""

import json
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, list_repo_files

from gateway.errors import ModelError

SAFETENSORS = "model.safetensors"


def fetch(name: str) -> Path:
    """Return the folder with the model `name`, downloading it unless `name` is a local folder."""
    local = Path(name).expanduser()
    if local.is_dir():
        return local
    try:
        return _download(name)
    except Exception as error:  # The hub's client lets the errors of its HTTP library through.
        raise ModelError(
            f"cannot download the model {name!r} from Hugging Face, and no local folder has that name: {error}\n"
            "To work offline, run `quorum export --out DIR` on a machine with network access, "
            "copy DIR here and set models.dir (QUORUM_MODELS__DIR) to it."
        ) from error


def _download(name: str) -> Path:
    # One file at a time, as each then gets a progress bar in bytes.
    config = Path(hf_hub_download(name, "config.json"))
    commit = config.parent.name
    for file in needed_files(list_repo_files(name, revision=commit)):
        hf_hub_download(name, file, revision=commit)
    return config.parent


def needed_files(files: list[str]) -> list[str]:
    """Leave out the copies of the weights that repositories keep for other runtimes."""
    own = [file for file in files if "/" not in file or file[0].isdigit()]
    has_safetensors = any(file.endswith(".safetensors") and "/" not in file for file in own)
    return [
        file
        for file in own
        if file.endswith((".json", ".txt", ".model", ".safetensors"))
        or ("pytorch_model" in file and ("/" in file or not has_safetensors))
    ]


def read_json(path: Path) -> Any:
    """Return the file's content, or an empty mapping if there is no such file."""
    return json.loads(path.read_bytes()) if path.is_file() else {}
