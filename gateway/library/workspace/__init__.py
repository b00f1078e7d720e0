"""Saves and restores checkpoints of a folder, which are stored outside that folder."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock
from platformdirs import user_data_path

from gateway.errors import QuorumError
from gateway.library.workspace.files import change
from gateway.library.workspace.git import Repository
from gateway.library.workspace.saving import save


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
            return save(self.path, self._git, label)[0]

    def restore(self, checkpoint: str) -> str:
        """Bring the folder back to a checkpoint. Restoring the id that this returns undoes the rollback."""
        with self._locked():
            if checkpoint not in self._git.names():
                raise QuorumError(f"{self.path} has no checkpoint {checkpoint!r} in {self.repository}")
            abandoned, skipped = save(self.path, self._git, f"Before restoring {checkpoint}")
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
