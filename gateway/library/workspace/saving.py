"""Saves a folder as a checkpoint, reading only the files that have changed since the last one."""

import contextlib
import json
import os
import stat
import time
from pathlib import Path

from gateway.errors import QuorumError
from gateway.library.workspace.files import scan
from gateway.library.workspace.git import FileEntry, Repository

# Within one tick of the file system's clock (2 s on FAT), a second edit leaves a file's times as they were.
_SETTLED_NS = 3 * 10**9


def save(root: Path, git: Repository, label: str) -> tuple[str, list[str]]:
    """Return the new checkpoint's id, and the paths that it leaves out."""
    # Another program's temporary file may vanish between being listed and being read.
    for _ in range(2):
        with contextlib.suppress(QuorumError, FileNotFoundError):
            return _try_to_save(root, git, label)
    return _try_to_save(root, git, label)


def _try_to_save(root: Path, git: Repository, label: str) -> tuple[str, list[str]]:
    """A stamp sums up a file's metadata, and `stamps.json` gives the blob of each stamp that was saved before."""
    memo = git.path / "stamps.json"
    try:
        known: dict[str, str] = json.loads(memo.read_bytes())
    except (FileNotFoundError, ValueError):
        known = {}
    settled_ns = time.time_ns() - _SETTLED_NS
    with scan(root) as (found, skipped):
        stamps = {
            path: f"{info.st_ino} {info.st_size} {info.st_mtime_ns} {info.st_ctime_ns} {path}"
            for path, info in found.items()
            if stat.S_ISREG(info.st_mode)
        }
        new = [path for path in stamps if stamps[path] not in known]
        blobs = git.add_files([root / path for path in new])
        known.update(zip(map(stamps.__getitem__, new), blobs, strict=True))
        state = {}
        for path, info in found.items():
            target = os.fsencode(os.readlink(root / path)) if stat.S_ISLNK(info.st_mode) else b""  # noqa: PTH115
            state[path] = FileEntry(info.st_mode, known[stamps[path]] if path in stamps else target)
    name = git.write(state, label)
    settled = (stamps[path] for path in stamps if max(found[path].st_mtime_ns, found[path].st_ctime_ns) < settled_ns)
    memo.write_text(json.dumps({stamp: known[stamp] for stamp in settled}), encoding="ascii")
    return name, skipped
