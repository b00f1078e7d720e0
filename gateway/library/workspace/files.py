"""List a folder, and change it from one state to another, without following a link."""

import contextlib
import io
import os
import secrets
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from gateway.errors import QuorumError
from gateway.library.workspace.git import CopyBlob, FileEntry, FolderState

_JUNCTION_TAG = getattr(stat, "IO_REPARSE_TAG_MOUNT_POINT", -1)  # Only Windows has junctions.


@contextlib.contextmanager
def scan(root: Path) -> Iterator[tuple[dict[str, os.stat_result], list[str]]]:
    """Yield the files, links and folders, made readable until the block ends, and the paths that are never saved."""
    found, skipped, waiting = {}, [], [""]
    with contextlib.ExitStack() as modes:
        while waiting:
            path = waiting.pop()
            place = root / path
            with contextlib.suppress(FileNotFoundError):
                info = place.lstat()
                folder, file = stat.S_ISDIR(info.st_mode), stat.S_ISREG(info.st_mode)
                junction = folder and getattr(info, "st_reparse_tag", 0) == _JUNCTION_TAG
                if _is_git(path) or junction or not (folder or file or stat.S_ISLNK(info.st_mode)):
                    skipped.append(path)
                    continue
                # A hard link shares its mode with a file that may lie outside.
                if folder or (file and info.st_nlink == 1):
                    _allow(place, info.st_mode, 0o500 if folder else 0o400, modes)
                if folder:
                    waiting += [f"{path}/{name}" if path else name for name in os.listdir(place)]  # noqa: PTH208
                found[path] = info
        yield found, skipped


def change(root: Path, now: FolderState, wanted: FolderState, skipped: list[str], copy: CopyBlob) -> None:
    def is_in_the_way(path: str) -> bool:
        return path in wanted or any(not stat.S_ISDIR(wanted[up].mode) for up in _parents([path]) if up in wanted)

    blocking = set(filter(is_in_the_way, skipped))
    for path in filter(_is_git, blocking):
        raise QuorumError(f"{root / path} lies where the checkpoint has a file; move it away")
    kept = _parents(set(skipped) - blocking)
    changed = {path for path in wanted if wanted[path] != now.get(path)}
    same_type = {path for path in now if path in wanted and stat.S_IFMT(now[path].mode ^ wanted[path].mode) == 0}
    removed = now.keys() - same_type - kept | blocking

    with contextlib.ExitStack() as modes:
        for path in sorted((_parents(changed | removed) | changed) & now.keys()):
            if stat.S_ISDIR(now[path].mode):
                _allow(root / path, now[path].mode, 0o700, None if path in removed or path in changed else modes)
                if path in changed and path in same_type:
                    modes.callback((root / path).chmod, stat.S_IMODE(wanted[path].mode))
        for path in sorted(removed, reverse=True):
            if path in now and stat.S_ISDIR(now[path].mode):
                (root / path).rmdir()
            else:
                _make_deletable(root / path)
                (root / path).unlink()
        for path in sorted(changed):
            if not stat.S_ISDIR(wanted[path].mode):
                _replace(root / path, wanted[path], copy)
            elif path not in same_type:
                (root / path).mkdir(mode=0o700)
                modes.callback((root / path).chmod, stat.S_IMODE(wanted[path].mode))


def _replace(place: Path, entry: FileEntry, copy: CopyBlob) -> None:
    """A draft is renamed over the file, since writing in place would go through a hard link or leave half a file."""
    draft = place.with_name(f".quorum-{secrets.token_hex(8)}")
    try:
        if stat.S_ISLNK(entry.mode):
            copy(entry, target := io.BytesIO())
            draft.symlink_to(os.fsdecode(target.getvalue()))
        else:
            with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                copy(entry, file)
            draft.chmod(stat.S_IMODE(entry.mode))
        _make_deletable(place)
        draft.replace(place)
    finally:
        draft.unlink(missing_ok=True)


def _allow(place: Path, mode: int, owner_bits: int, undo: contextlib.ExitStack | None) -> None:
    if not os.access(place, owner_bits >> 6):
        place.chmod(stat.S_IMODE(mode) | owner_bits)
        if undo is not None:
            undo.callback(place.chmod, stat.S_IMODE(mode))


def _make_deletable(place: Path) -> None:
    if os.name == "nt" and place.is_file() and not place.is_symlink():
        place.chmod(stat.S_IWRITE)


def _is_git(path: str) -> bool:
    return path.rpartition("/")[2] == ".git"


def _parents(paths: Iterable[str]) -> set[str]:
    parents = set()
    for path in paths:
        while path:
            path = path.rpartition("/")[0]
            parents.add(path)
    return parents
