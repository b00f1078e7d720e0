"""Checkpoints of a folder, kept outside it."""

import contextlib
import hashlib
import json
import os
import stat
import time
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock
from platformdirs import user_data_path

from gateway.errors import QuorumError
from gateway.library.workspace.files import change, scan
from gateway.library.workspace.git import FileEntry, Repository

# Within one tick of the file system's clock (2 s on FAT), a second edit leaves a file's times as they were.
_SETTLED_NS = 3 * 10**9


class Workspace:
    """Saves and restores everything in a folder apart from `.git`, the files that git ignores included.

    Each workspace has a bare repository of its own inside the folder `store`.
    """

    def __init__(self, path: str | os.PathLike[str], *, store: Path | None = None) -> None:
        self.path = Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111
        self._require_folder()
        folder = user_data_path("quorum") / "checkpoints" if store is None else os.path.expanduser(store)  # noqa: PTH111
        key = hashlib.sha256(os.fsencode(self.path)).hexdigest()[:24]
        self.repository = Path(os.path.realpath(folder)) / f"{key}.git"
        """Deleting this folder clears the workspace's checkpoints."""
        if self.repository.is_relative_to(self.path):
            raise QuorumError(
                f"the workspace {self.path} contains the store of its checkpoints, {self.repository.parent}; "
                "use a project's folder as the workspace, or a store outside it"
            )
        self._git = Repository(self.repository)

    def checkpoint(self, label: str = "") -> str:
        """Saves the folder as it is, and returns an id for `restore`."""
        with self._locked():
            return self._save(label)[0]

    def restore(self, checkpoint: str) -> str:
        """Returns the id of the state that it abandons; restoring that undoes the rollback."""
        with self._locked():
            if checkpoint not in self._git.names():
                raise QuorumError(f"{self.path} has no checkpoint {checkpoint!r} in {self.repository}")
            abandoned, skipped = self._save(f"Before restoring {checkpoint}")
            try:
                with self._git.open_blobs() as copy:
                    change(self.path, self._git.read(abandoned), self._git.read(checkpoint), skipped, copy)
            except (OSError, QuorumError) as error:
                raise QuorumError(
                    f"could not restore {checkpoint}: {error}. The state before this attempt is checkpoint {abandoned}"
                ) from error
            return abandoned

    def _require_folder(self) -> None:
        if not os.path.isdir(self.path):  # noqa: PTH112
            raise QuorumError(f"the workspace {self.path} is missing, or is not a folder")
        if self.path.resolve() != self.path:
            raise QuorumError(f"the workspace {self.path} has become a link to {self.path.resolve()}")

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            self.repository.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(self.repository.with_suffix(".lock")):
                self._require_folder()
                self._git.create()
                yield
        except OSError as error:
            raise QuorumError(f"could not save the workspace {self.path}: {error}") from error

    def _save(self, label: str) -> tuple[str, list[str]]:
        """The new id, and the paths left out."""
        # Another program's temporary file may vanish between being listed and being read.
        for _ in range(2):
            with contextlib.suppress(QuorumError, FileNotFoundError):
                return self._try_to_save(label)
        return self._try_to_save(label)

    def _try_to_save(self, label: str) -> tuple[str, list[str]]:
        """Only files whose stamp is new are read."""
        memo = self.repository / "stamps.json"
        try:
            known: dict[str, str] = json.loads(memo.read_bytes())
        except (FileNotFoundError, ValueError):
            known = {}
        settled_ns = time.time_ns() - _SETTLED_NS
        with scan(self.path) as (found, skipped):
            stamps = {
                path: f"{info.st_ino} {info.st_size} {info.st_mtime_ns} {info.st_ctime_ns} {path}"
                for path, info in found.items()
                if stat.S_ISREG(info.st_mode)
            }
            new = [path for path in stamps if stamps[path] not in known]
            blobs = self._git.add_files([self.path / path for path in new])
            known.update(zip(map(stamps.__getitem__, new), blobs, strict=True))
            state = {}
            for path, info in found.items():
                target = os.fsencode(os.readlink(self.path / path)) if stat.S_ISLNK(info.st_mode) else b""  # noqa: PTH115
                state[path] = FileEntry(info.st_mode, known[stamps[path]] if path in stamps else target)
        name = self._git.write(state, label)
        settled = (
            stamps[path] for path in stamps if max(found[path].st_mtime_ns, found[path].st_ctime_ns) < settled_ns
        )
        memo.write_text(json.dumps({stamp: known[stamp] for stamp in settled}), encoding="ascii")
        return name, skipped
