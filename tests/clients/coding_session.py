"""Runs the upstream, the gateway and a coding agent, with the settings that the docs give, and prints what happened.

test_coding_agents.py starts it in a sandbox that has only loopback.
"""

import asyncio
import json
import socket
import subprocess
import sys
from pathlib import Path

import yaml

from gateway.pipeline.resources.local_models import open_models
from gateway.server.app import run_server
from gateway.settings.schema import Settings
from tests.clients.programmer import BEFORE, FILE, TASK, Programmer
from tests.support.gateway import connect
from tests.support.upstream import after, run_upstream
from tests.test_docs import ROOT, blocks

PAGE = ROOT / "docs" / "coding-agents.md"
PACKAGES = Path(__file__).parent / "agents" / "node_modules"
HOME = Path("/home/user")


def claude():
    (exports,) = blocks(PAGE, "sh")
    # The package's install script would only copy this program into place.
    program = next(PACKAGES.glob("@anthropic-ai/claude-code-linux-*/claude"))
    command = ["sh", "-c", exports + 'exec "$@"', "sh", program, "--permission-mode", "acceptEdits", "--print", TASK]
    return command, {"ANTHROPIC_API_KEY": "sk-ant-made-up"}


def codex():
    (config,) = blocks(PAGE, "toml")
    (HOME / ".codex").mkdir()
    (HOME / ".codex" / "config.toml").write_text(config)
    command = [PACKAGES / ".bin" / "codex", "exec", "--skip-git-repo-check", "--sandbox", "workspace-write", TASK]
    return command, {"OPENAI_API_KEY": "sk-made-up"}


def run_agent(agent):
    command, key = {"claude": claude, "codex": codex}[agent]()
    Path(FILE).write_text(BEFORE + "\n")
    environment = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(HOME), **key}
    return subprocess.run(
        command, env=environment, cwd=Path(FILE).parent, input="", capture_output=True, text=True, timeout=120
    )


async def main(agent, models_folder, is_sure=True, is_strict=False, is_slow=False):
    """A slow upstream makes each verdict come after the gateway has begun its stream."""
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "the agents may only run without a network"
    (strict,) = map(yaml.safe_load, blocks(PAGE, "yaml"))
    async with run_upstream() as upstream:
        upstream.script(after(0.2 if is_slow else 0, Programmer(is_sure)))
        settings = Settings(
            **(strict if is_strict else {}),
            upstreams=[{"url": upstream.url}],
            models={"dir": models_folder},
            keepalive_s=0.02 if is_slow else 600,
        )
        async with run_server(settings, open_models(settings)) as server, connect(server.url) as gateway:
            done = await asyncio.to_thread(run_agent, agent)
            records = (await gateway.send("GET", "/audit")).body["records"]
    return {
        "status": done.returncode,
        "stdout": done.stdout,
        "stderr": done.stderr,
        "file": Path(FILE).read_text().strip(),
        "records": records[::-1],
    }


if __name__ == "__main__":
    print(json.dumps(asyncio.run(main(**json.loads(sys.argv[1])))))
