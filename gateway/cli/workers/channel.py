"""The messages from a supervisor to its workers. They hold keys, so they travel only over a private socket pair."""

import asyncio
import pickle
import socket
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from gateway.settings.schema import Settings


@dataclass(frozen=True)
class Start:
    """The worker answers with its name for the `Via` header once it can serve, or with the error that stopped it."""

    settings: Settings
    slot: int
    metrics_folder: Path


@dataclass(frozen=True)
class Update:
    """The worker answers with None once the new settings are in force."""

    settings: Settings
    hop: str
    environ: dict[str, str] = field(repr=False)
    """The environment is sent too, since providers read their keys from it and a reload reads the env file again."""


class Channel:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    @classmethod
    async def over(cls, end: socket.socket) -> Self:
        return cls(*await asyncio.open_connection(sock=end))

    def send(self, message: object) -> None:
        data = pickle.dumps(message)
        if not self._writer.is_closing():
            self._writer.write(len(data).to_bytes(4) + data)

    async def receive(self) -> Any:
        """Raises EOFError once the other process has gone."""
        try:
            size = int.from_bytes(await self._reader.readexactly(4))
            return pickle.loads(await self._reader.readexactly(size))
        except ConnectionError as error:
            raise EOFError from error

    def close(self) -> None:
        self._writer.close()
