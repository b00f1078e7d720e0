"""The command lines of Claude Code and Codex through the gateway, set up as docs/coding-agents.md says."""

import json
import sys

import pytest

from gateway.settings.schema import Settings
from tests.clients.programmer import AFTER, ANSWER, BEFORE
from tests.support.programs import run
from tests.test_docs import ROOT

pytestmark = [
    pytest.mark.full,
    pytest.mark.parametrize("agent", ["claude", "codex"]),
    pytest.mark.usefixtures("models"),
]


def session(agent, **script):
    """The sandbox has no network but loopback, no variables, and none of the developer's own settings or keys."""
    models = str(Settings().models.dir)
    shown = ["/usr", "/bin", "/lib", "/lib64", sys.base_prefix, sys.prefix, models, ROOT]
    printed = run(
        *("bwrap", "--unshare-all", "--die-with-parent", "--clearenv", "--dev", "/dev", "--proc", "/proc"),
        *("--tmpfs", "/tmp", "--dir", "/project", "--dir", "/home/user", "--setenv", "HOME", "/tmp"),
        *(word for folder in shown for word in ("--ro-bind-try", folder, folder)),
        *("--chdir", ROOT, sys.executable, "-m", "tests.clients.coding_session"),
        json.dumps({"agent": agent, "models_folder": models, **script}),
    )
    return json.loads(printed)


def test_a_task_is_done_and_its_edit_and_answer_are_verified(agent):
    done = session(agent)
    assert (done["status"], done["stdout"].strip(), done["file"]) == (0, ANSWER, AFTER), done["stderr"]
    reading, editing, answering = done["records"]
    assert reading["verdict"] in ("pass", "open")
    for turn in (editing, answering):
        assert (turn["verdict"], turn["reason"]) == ("pass", "agreed")
        assert turn["calls"] > 1


@pytest.mark.parametrize("is_slow", [False, True], ids=["before the 200", "after the 200"])
def test_a_disputed_edit_is_not_made_and_the_user_is_told(agent, is_slow):
    done = session(agent, is_sure=False, is_strict=True, is_slow=is_slow)
    assert (done["status"], done["file"]) == (1, BEFORE), done["stderr"]
    _, *attempts = done["records"]
    assert {(turn["verdict"], turn["reason"]) for turn in attempts} == {("block", "conflict")}
    assert "The answer was withheld as unreliable (conflict: " in done["stdout"] + done["stderr"]
    # Claude Code answers any error inside a stream with one unstreamed request.
    allowed = 2 if agent == "claude" and is_slow else 1
    assert len(attempts) <= allowed
