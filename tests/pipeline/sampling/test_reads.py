import json

import pytest

from gateway.pipeline.deliberation import Sample
from gateway.pipeline.sampling.reads import only_reads
from gateway.settings.policy import Policy
from gateway.wire.types import Answer, Question, ToolCall


def reads(name, arguments=None, **policy):
    call = ToolCall(name, arguments if isinstance(arguments, str) else json.dumps(arguments or {}))
    return only_reads(Sample(Answer("", (call,)), "own"), Question(), Policy(**policy))


def in_every_shell(command):
    return {
        reads("Bash", {"command": command, "description": "Look", "timeout": 5000}),
        reads("shell", {"command": ["bash", "-lc", command], "workdir": "/src"}),
        reads("shell", {"commands": ["pwd", command], "timeout_ms": 10, "max_output_length": 99}),
        reads("local_shell", {"type": "exec", "command": ["zsh", "-c", command], "env": {}}),
        reads("exec_command", {"cmd": command, "yield_time_ms": 10}),
        reads("shell_command", {"command": command}),
    }


@pytest.mark.parametrize(
    "command",
    [
        *("ls -la", "cat a.py | head -20", "cd src && rg -n 'def x' . 2>/dev/null", "sed -n '1,80p' a.py"),
        *("find . -name '*.py' | sort", "git diff HEAD~1", "nl -ba a.py | sed -n 5,9p", "grep -r 'a; rm b' ."),
    ],
)
def test_commands_that_read(command):
    assert in_every_shell(command) == {True}


@pytest.mark.parametrize(
    "command",
    [
        *(
            "cat a > b",
            "cat a >> b",
            "cat a | tee b",
            "cat <<EOF > b\nx\nEOF",
            "cat a >| b",
            "cat a &> b",
            "cat a 1<> b",
        ),
        *("find . -delete", "find . -exec rm {} +", "find . -fprint b", "find . '-delete'", "find . | xargs rm"),
        *("sed -i s/a/b/ f", "sed -n 1p -i f", "sed -n 'w b' a", "sed -n '1e rm x' a", "sed -n 1p f --in-place"),
        *("ls; rm x", "ls && rm x", "ls || rm x", "ls & rm x", "ls\nrm x", "ls $(rm x)", "ls `rm x`", "cat <(rm x)"),
        *("cat a | sort -o a", "cat a | uniq - b", "rg --pre ./x y", "tree -o b", "PATH=. ls", "./ls", "sudo ls"),
        *("git push", "git branch -D x", "git branch x", "git stash", "git diff --output=b", "git -c core.pager=x log"),
        *("curl https://example.com", "cat a > /dev/tcp/example.com/80", "python -c 'print(1)'", "awk 1 a"),
        *("pytest", "ls && make test", "npm test", "echo TASK_DONE", "cd /tmp", "", "cat 'a"),
    ],
)
def test_commands_that_may_act(command):
    assert in_every_shell(command) == {False}


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        *((name, {"path": "a"}) for name in ("Read", "Grep", "Glob", "get_user_details", "listOrders", "read_file")),
        ("mcp__github__get_issue", {"number": 1}),
        ("list_all_airports", ""),
        ("str_replace_based_edit_tool", {"command": "view", "path": "a"}),
        ("shell", {"command": ["cat", "a.py"]}),
    ],
)
def test_calls_that_read(name, arguments):
    assert reads(name, arguments)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        *((name, {}) for name in ("Write", "Edit", "Task", "WebFetch", "WebSearch", "apply_patch", "write_stdin")),
        *((name, {}) for name in ("get_and_delete", "getOrCreateUser", "find_replace", "search_web", "read_url")),
        *((name, {}) for name in ("forget_user", "mcp__get_it__delete", "get_final_answer", "read_query", "Bash")),
        ("get_page", {"address": "https://example.com/?key=1"}),
        ("get_output", {"command": "rm x"}),
        ("get_user", '{"id": '),
        ("Read", {"path": "a" * 30_000}),
        ("str_replace_based_edit_tool", {"command": "create", "path": "a"}),
        ("shell", {"command": ["ls"], "sandbox_permissions": "require_escalated"}),
        ("shell", {"command": ["ls", ";", "rm", "x"]}),
        ("shell", {"command": ["ls", 1]}),
        ("local_shell", {"command": ["ls"], "env": {"LD_PRELOAD": "x.so"}}),
        ("Bash", {"command": "ls", "cmd": "rm x"}),
    ],
)
def test_calls_that_may_act(name, arguments):
    assert not reads(name, arguments)


def test_the_operators_list_replaces_the_default():
    listed = {"read_only_tools": ["WebFetch", "web_*", "terminal"]}
    assert reads("WebFetch", {"url": "https://example.com"}, **listed)
    assert reads("web_lookup", **listed)
    assert reads("terminal", {"command": "ls"}, **listed)
    assert not reads("terminal", {"command": "rm x"}, **listed)
    assert not reads("web_post_and_delete", **listed)
    assert not reads("Read", **listed)
    assert not reads("Read", read_only_tools=[])
