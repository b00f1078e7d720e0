"""Downloads the model that is to be exported, and reads its configuration."""

import contextlib
import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, list_repo_files
from huggingface_hub.utils.tqdm import are_progress_bars_disabled, disable_progress_bars, enable_progress_bars

from gateway.errors import ModelError

SAFETENSORS = "model.safetensors"


@contextlib.contextmanager
def quiet_hub() -> Iterator[None]:
    """Turn off Hugging Face's progress bars and notices, which go straight to standard error, past the JSON log."""
    logger = logging.getLogger("huggingface_hub")
    with contextlib.ExitStack() as restore:
        restore.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.ERROR)
        if not are_progress_bars_disabled():
            restore.callback(enable_progress_bars)
            disable_progress_bars()
        yield


def fetch(name: str) -> Path:
    """Return the folder with the model `name`, downloading it unless `name` is a local folder."""
    local = Path(name).expanduser()
    if local.is_dir():
        return local
    try:
        snapshot = Path(hf_hub_download(name, "config.json")).parent  # The folder is named after the commit.
        for file in needed_files(list_repo_files(name, revision=snapshot.name)):
            hf_hub_download(name, file, revision=snapshot.name)
        return snapshot
    except Exception as error:  # The hub's client lets the errors of its HTTP library through.
        raise ModelError(
            f"cannot download the model {name!r} from Hugging Face, and no local folder has that name: {error}\n"
            "To work offline, run `quorum export --out DIR` on a machine with network access, "
            "copy DIR here and set models.dir (QUORUM_MODELS__DIR) to it."
        ) from error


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
