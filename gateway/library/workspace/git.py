"""A bare git repository that holds states of a folder."""

import contextlib
import os
import secrets
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple
from urllib.parse import quote, unquote_to_bytes

from gateway.errors import QuorumError

_CHUNK_BYTES = 1 << 20


class FileEntry(NamedTuple):
    mode: int
    """The file's type and permissions, as in `st_mode`."""
    content: str | bytes
    """A blob's id, or the bytes of a blob that is yet to be stored."""


FolderState = Mapping[str, FileEntry]
"""A folder's entries by relative path, with `/` between names. The folder itself has the empty path."""
CopyBlob = Callable[[FileEntry, IO[bytes]], None]


class Repository:
    """It takes no lock, so the caller must allow only one writer at a time."""

    def __init__(self, path: Path) -> None:
        program = shutil.which("git")
        if program is None:
            raise QuorumError("checkpoints need git, which is not on PATH; install it")
        self.path = path
        self._command = [program, f"--git-dir={path}"]
        # The user's variables and config could redirect objects, rewrite bytes or run hooks.
        self._environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        self._environment |= {"GIT_CONFIG_NOSYSTEM": "1", "HOME": str(path), "XDG_CONFIG_HOME": str(path)}

    def create(self) -> None:
        if not (self.path / "objects").is_dir():
            self.path.mkdir(mode=0o700, exist_ok=True)
            self._run("init", "--quiet", "--bare", "--template=")

    def add_files(self, files: Sequence[Path]) -> list[str]:
        """Store the files, and return their blobs' ids."""
        lines = "".join('"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(file)) + '"\n' for file in files)
        return self._run("hash-object", "-w", "--no-filters", "--stdin-paths", given=lines.encode()).split()

    def write(self, state: FolderState, label: str) -> str:
        """Each entry is a blob named `escaped@mode`, since git trees lack full modes, empty folders and some names."""
        name = secrets.token_hex(8)
        lines = [
            f"commit refs/checkpoints/{name}\ncommitter Quorum <> {int(time.time())} +0000\n".encode(),
            _data(label.encode(errors="backslashreplace")),
        ]
        for path, (mode, content) in sorted(state.items()):
            leaf = f"{quote(os.fsencode(path)).replace('.', '%2E').replace('~', '%7E')}@{mode:o}"
            if isinstance(content, str):
                lines.append(f"M 100644 {content} {leaf}\n".encode())
            else:
                lines.append(f"M 100644 inline {leaf}\n".encode() + _data(content))
        self._run("fast-import", "--quiet", "--done", given=b"".join(lines) + b"done\n")
        return name

    def names(self) -> list[str]:
        return self._run("for-each-ref", "--format=%(refname:lstrip=2)", "refs/checkpoints").split()

    def read(self, name: str) -> FolderState:
        state = {}
        for line in self._run("ls-tree", "-r", f"refs/checkpoints/{name}").splitlines():
            _, _, blob, leaf = line.split()
            path, mode = leaf.split("@")
            state[os.fsdecode(unquote_to_bytes(path))] = FileEntry(int(mode, 8), blob)
        return state

    @contextlib.contextmanager
    def open_blobs(self) -> Iterator[CopyBlob]:
        command = [*self._command, "cat-file", "--batch"]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=self._environment, cwd=self.path) as git:

            def copy(entry: FileEntry, into: IO[bytes]) -> None:
                assert git.stdin
                assert git.stdout
                git.stdin.write(os.fsencode(entry.content) + b"\n")
                git.stdin.flush()
                _, found, size = git.stdout.readline().partition(b" blob ")
                left = int(size) if found else 0
                while left and (chunk := git.stdout.read(min(left, _CHUNK_BYTES))):
                    left -= into.write(chunk)
                if not found or git.stdout.read(1) != b"\n":
                    raise QuorumError(f"the store {self.path} is damaged")

            yield copy

    def _run(self, *arguments: str, given: bytes = b"") -> str:
        command = [*self._command, *arguments]
        done = subprocess.run(command, input=given, capture_output=True, env=self._environment, cwd=self.path)
        if done.returncode:
            cause = done.stderr.decode(errors="replace")
            raise QuorumError(f"git {arguments[0]} failed in {self.path}: {cause}".strip())
        return done.stdout.decode()


def _data(content: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(content), content)
