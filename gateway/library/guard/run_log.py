"""Writes a run as one JSON Lines row that `quorum watch` reads. The row is valid JSON after every step."""

import os
import uuid
from pathlib import Path

from gateway.checks.loops.distilling import Numbered
from gateway.errors import QuorumError
from gateway.wire import codec
from gateway.wire.types import Json

_CLOSING = b"]}\n"


class RunLog:
    def __init__(self, file: Path, task: str) -> None:
        self._file = file.absolute()
        self._opening = codec.dumps({"id": uuid.uuid4().hex, "messages": []}).removesuffix(b"]}")
        self._end = -1
        self.add_user_text(task)

    def add_user_text(self, text: str) -> None:
        self._append({"role": "user", "content": text})

    def add_turn(self, turn: list[Numbered]) -> None:
        calls = [
            {"id": f"call_{number}", "type": "function", "function": {"name": step.name, "arguments": step.arguments}}
            for number, step in turn
        ]
        results = [{"role": "tool", "tool_call_id": f"call_{number}", "content": step.result} for number, step in turn]
        self._append({"role": "assistant", "content": None, "tool_calls": calls}, *results)

    def _append(self, *messages: Json) -> None:
        """If another writer has added to the file, the run goes on in a new row, so nothing is overwritten."""
        written = b",".join(map(codec.dumps, messages)) + _CLOSING
        try:
            with os.fdopen(os.open(self._file, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
                if file.seek(0, os.SEEK_END) == self._end:
                    file.seek(self._end - len(_CLOSING))
                    file.write(b"," + written)
                else:
                    file.write(self._opening + written)
                self._end = file.tell()
        except OSError as error:
            raise QuorumError(f"{self._file}: {error.strerror}") from error
