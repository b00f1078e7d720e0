"""The demo's scenes: whole requests, with the samples that a real model gave. `tools/record_demo.py` writes them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files

from gateway.wire.apis.chat import CHAT
from gateway.wire.types import Json


@dataclass(frozen=True)
class Scene:
    title: str
    request: Json
    """A chat completion request, without its model."""
    completions: Sequence[Json]

    @property
    def question(self) -> str:
        return CHAT.question(self.request).text


_RECORDING: Json = json.loads(files(__package__).joinpath("recording.json").read_bytes())

MODEL: str = _RECORDING["model"]
SCENES = [Scene(**scene) for scene in _RECORDING["scenes"]]
