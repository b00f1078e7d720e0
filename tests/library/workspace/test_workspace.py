import os
import random
import shutil
import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from gateway.errors import QuorumError
from gateway.library.workspace import Workspace, saving
from gateway.library.workspace.git import Repository

pytestmark = pytest.mark.skipif(os.name == "nt", reason="uses POSIX modes, links and names")

NAMES = ["a", "b", "a b", "-rf", "new\nline", '"q\\', "é", "a@100644", "%41", "git~1", ".gitmodules"]
if sys.platform == "linux":
    NAMES += [os.fsdecode(b"\xff\xfe"), ".GIT", "n" * 255]


@pytest.fixture
def root(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture
def outside(tmp_path):
    put(tmp_path / "outside/a", b"not ours")
    return tmp_path / "outside"


@pytest.fixture
def workspace(root, tmp_path):
    return Workspace(root, store=tmp_path / "store")


def put(file, data=b"x"):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(data)


def picture(place):
    mode = place.lstat().st_mode
    if stat.S_ISDIR(mode):
        return mode, {child.name: picture(child) for child in place.iterdir()}
    return mode, place.readlink() if stat.S_ISLNK(mode) else stat.S_ISREG(mode) and place.read_bytes()


def git(root, *arguments):
    subprocess.run(["git", "-C", root, *arguments], check=True, capture_output=True)


def scramble(folder, rng, outside, depth=0):
    folder.chmod(0o700)
    for place in (folder / name for name in rng.sample(NAMES, 7)):
        kind = rng.choice(["file", "file", "link", "gone"] + ["folder"] * (2 if depth < 2 else 0))
        if place.is_symlink() or place.is_file():
            place.unlink()
        elif place.is_dir() and kind != "folder":
            for inner, _, _ in os.walk(place):
                Path(inner).chmod(0o700)
            shutil.rmtree(place)
        if kind == "file":
            place.write_bytes(rng.choice([b"", b"a\r\nb\n", rng.randbytes(50)]))
            place.chmod(rng.choice([0o644, 0o600, 0o444, 0o755, 0o4750]))
        elif kind == "link":
            place.symlink_to(rng.choice([outside, outside / "a", "nowhere", ".."]))
        elif kind == "folder":
            place.mkdir(exist_ok=True)
            if rng.random() < 0.8:
                scramble(place, rng, outside, depth + 1)
    folder.chmod(rng.choice([0o755, 0o700, 0o555, 0o1777]))


@pytest.mark.parametrize("seed", range(5))
def test_any_state_is_restored_and_any_rollback_undone(workspace, root, outside, seed):
    rng, untouched, states = random.Random(seed), picture(outside), {}
    for _ in range(4):
        scramble(root, rng, outside)
        states[workspace.checkpoint()] = picture(root)
    for _ in range(6):
        if rng.random() < 0.5:
            scramble(root, rng, outside)
        before, chosen = picture(root), rng.choice(list(states))
        states[workspace.restore(chosen)] = before
        assert picture(root) == states[chosen]
    assert picture(outside) == untouched


def test_the_users_git_is_neither_obeyed_nor_changed(root, tmp_path, monkeypatch):
    git(root, "init")
    put(root / "sub/.gitattributes", b"* text eol=lf filter=upper ident\n")
    put(root / "sub/a.txt", b"one\r\n$Id: x $\n")
    git(root, "add", ".")
    put(tmp_path / "home/.gitconfig", b"[not even valid")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    variables = {"DIR": "", "INDEX_FILE": "index", "OBJECT_DIRECTORY": "objects", "CONFIG_GLOBAL": "HEAD"}
    for name, path in variables.items():
        monkeypatch.setenv(f"GIT_{name}", str(root / ".git" / path))
    before = picture(root)
    workspace = Workspace(root / "sub", store=tmp_path / "store")
    saved = workspace.checkpoint("a label\nwith \0 and \udcff")
    put(root / "sub/a.txt")
    workspace.restore(saved)
    assert picture(root) == before


def test_git_entries_stay_at_any_depth(workspace, root):
    put(root / ".git/HEAD", b"old")
    saved = workspace.checkpoint()
    for name in (".git/HEAD", "clone/.git/HEAD", "clone/code", "deep/module/.git"):
        put(root / name, b"new")
    workspace.restore(saved)
    left = {str(file.relative_to(root)): file.read_bytes() for file in root.rglob("*") if file.is_file()}
    assert left == dict.fromkeys([".git/HEAD", "clone/.git/HEAD", "deep/module/.git"], b"new")


def test_a_repository_in_the_way_stops_a_restore_before_any_change(workspace, root):
    put(root / "a")
    saved = workspace.checkpoint()
    (root / "a").unlink()
    put(root / "a/.git/HEAD")
    put(root / "z")
    before = picture(root)
    with pytest.raises(QuorumError, match="move it away"):
        workspace.restore(saved)
    assert picture(root) == before


def test_ignored_files_are_rolled_back_and_never_lost(workspace, root):
    put(root / ".gitignore", b".env\nbuild\n")
    put(root / ".env", b"KEY=1")
    first, saved = picture(root), workspace.checkpoint()
    put(root / ".env", b"KEY=2")
    put(root / "build/out")
    second, abandoned = picture(root), workspace.restore(saved)
    assert picture(root) == first
    workspace.restore(abandoned)
    assert picture(root) == second


@pytest.mark.parametrize("data", [b"ours", b"not ours"])
def test_nothing_changes_through_a_hard_link(workspace, root, outside, data):
    put(root / "a", data)
    (root / "a").chmod(0o400)
    before, saved = (picture(root), picture(outside)), workspace.checkpoint()
    (root / "a").unlink()
    (root / "a").hardlink_to(outside / "a")
    workspace.restore(saved)
    assert (picture(root), picture(outside)) == before


def test_a_workspace_replaced_by_a_link_is_refused(workspace, root, outside):
    saved = workspace.checkpoint()
    root.rmdir()
    root.symlink_to(outside)
    with pytest.raises(QuorumError, match="has become a link"):
        workspace.restore(saved)
    assert (outside / "a").exists()


def test_entries_without_any_permission_are_saved(workspace, root):
    put(root / "d/a", b"secret")
    (root / "d/a").chmod(0)
    (root / "d").chmod(0)
    saved = workspace.checkpoint()
    for _ in range(2):
        for place in (root / "d", root / "d/a"):
            assert stat.S_IMODE(place.stat().st_mode) == 0
            place.chmod(0o700)
        assert (root / "d/a").read_bytes() == b"secret"
        put(root / "d/a")
        (root / "d").chmod(0)
        workspace.restore(saved)
    (root / "d").chmod(0o700)


def test_an_edit_that_keeps_size_and_time_is_seen(workspace, root):
    put(root / "a", b"one")
    saved, info = workspace.checkpoint(), (root / "a").stat()
    put(root / "a", b"two")
    os.utime(root / "a", ns=(info.st_atime_ns, info.st_mtime_ns))
    workspace.restore(saved)
    assert (root / "a").read_bytes() == b"one"


def test_unchanged_files_are_neither_read_again_nor_rewritten(workspace, root, monkeypatch):
    monkeypatch.setattr(saving, "_SETTLED_NS", -(10**9))
    put(root / "same")
    put(root / "edited")
    saved, before = workspace.checkpoint(), (root / "same").stat()
    read, add_files = [], Repository.add_files
    monkeypatch.setattr(Repository, "add_files", lambda self, files: read.extend(files) or add_files(self, files))
    put(root / "edited", b"longer")
    workspace.restore(saved)
    after = (root / "same").stat()
    assert (read, after.st_ino, after.st_ctime_ns) == ([root / "edited"], before.st_ino, before.st_ctime_ns)


def test_a_file_that_vanishes_while_saving_is_left_out(workspace, root, monkeypatch):
    put(root / "draft")
    add_files = Repository.add_files
    monkeypatch.setattr(
        Repository, "add_files", lambda self, files: (root / "draft").unlink(missing_ok=True) or add_files(self, files)
    )
    workspace.restore(workspace.checkpoint())
    assert not list(root.iterdir())


def test_sockets_and_fifos_stay_unless_they_are_in_the_way(workspace, root, monkeypatch):
    put(root / "a")
    os.mkfifo(root / "fifo")
    saved = workspace.checkpoint()
    (root / "a").unlink()
    os.mkfifo(root / "a")
    monkeypatch.chdir(root)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("socket")
        workspace.restore(saved)
    assert [(root / "a").is_file(), (root / "fifo").is_fifo(), (root / "socket").is_socket()] == [True] * 3


def test_processes_share_a_store_and_its_ids(workspace, root, tmp_path):
    put(root / "a")
    script = (
        "import sys, gateway.library.workspace as w; print(w.Workspace(sys.argv[1], store=sys.argv[2]).checkpoint())"
    )
    command = [sys.executable, "-c", script, root, tmp_path / "store"]
    with ThreadPoolExecutor() as pool:
        others = [pool.submit(subprocess.check_output, command, text=True) for _ in range(2)]
        saved = [*pool.map(workspace.checkpoint, "abcd"), *(other.result().strip() for other in others)]
    git(workspace.repository, "gc", "--prune=now")
    git(workspace.repository, "fsck", "--strict")
    for name in saved:
        (root / "a").unlink()
        workspace.restore(name)
        assert (root / "a").read_bytes() == b"x"


@pytest.mark.skipif(sys.platform != "linux", reason="sets XDG_DATA_HOME")
def test_the_default_store_is_private_and_can_be_deleted(root, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    workspace = Workspace(root)
    saved = workspace.checkpoint()
    assert workspace.repository.parent == tmp_path / "data/quorum/checkpoints"
    assert stat.S_IMODE(workspace.repository.stat().st_mode) == 0o700
    shutil.rmtree(workspace.repository)
    assert workspace.restore(workspace.checkpoint())
    with pytest.raises(QuorumError, match="has no checkpoint"):
        workspace.restore(saved)


def test_a_restore_that_fails_names_the_state_before_it(workspace, root):
    put(root / "a", b"old")
    saved = workspace.checkpoint()
    blob = workspace._git.read(saved)["a"].content
    (workspace.repository / "objects" / blob[:2] / blob[2:]).unlink()
    put(root / "a", b"new")
    before = picture(root)
    with pytest.raises(QuorumError, match=r"damaged.*before this attempt is checkpoint \w+"):
        workspace.restore(saved)
    assert picture(root) == before


@pytest.mark.parametrize("name", ["", "HEAD", "--all", None])
def test_an_unknown_id_is_refused(workspace, name):
    workspace.checkpoint()
    with pytest.raises(QuorumError, match="has no checkpoint"):
        workspace.restore(name)


def test_a_bad_setup_names_its_cause(root, tmp_path, monkeypatch):
    with pytest.raises(QuorumError, match="is missing"):
        Workspace(root / "absent")
    for path in (tmp_path, tmp_path.anchor):
        with pytest.raises(QuorumError, match="contains the store"):
            Workspace(path, store=tmp_path / "store")
    monkeypatch.setenv("PATH", str(root))
    with pytest.raises(QuorumError, match="need git"):
        Workspace(root)
