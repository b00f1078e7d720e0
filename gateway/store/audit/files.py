"""The files of a SQLite store."""

import contextlib
import os
from pathlib import Path


class Files:
    """Notices when a file is removed or replaced, since SQLite would go on writing to it without an error."""

    def __init__(self, main: Path) -> None:
        self._paths = [main, Path(f"{main}-wal"), Path(f"{main}-shm")]
        self._opened: list[int | None] = []

    def make_private(self) -> None:
        """Create the database for its owner only. SQLite gives its other files the same mode."""
        self._paths[0].parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Closing a descriptor of a file that is in use would drop this process's locks on it.
        with contextlib.suppress(FileExistsError):
            os.close(os.open(self._paths[0], os.O_CREAT | os.O_EXCL, 0o600))

    def note_opened(self) -> None:
        self._opened = self._inodes()

    def have_changed(self) -> bool:
        opened = self._opened
        return bool(opened) and opened != self._inodes()

    def let_go(self) -> None:
        """If the database has gone, remove its write-ahead log, which would corrupt the one that takes its place."""
        opened, now, self._opened = self._opened, self._inodes(), []
        if opened[0] != now[0]:
            for path, before, found in zip(self._paths, opened, now, strict=True):
                if found and found == before:
                    path.unlink(missing_ok=True)

    def _inodes(self) -> list[int | None]:
        return [_inode(path) for path in self._paths]


def _inode(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except (FileNotFoundError, NotADirectoryError):
        return None
