import asyncio
import json

import pytest

from gateway.cli import main


@pytest.fixture
def run_advise(capsys, tmp_path, models, monkeypatch):
    """Runs the command, and returns its status and what it printed. `config` is the text or the data of a file."""
    monkeypatch.setattr("gateway.cli.advise.open_models", lambda _: models)

    def run(*arguments, config=None):
        if config is not None:
            (tmp_path / "other.yaml").write_text(config if isinstance(config, str) else json.dumps(config))
            arguments += ("--config", str(tmp_path / "other.yaml"))
        capsys.readouterr()
        status = main(["advise", *arguments])
        printed = capsys.readouterr()
        return status, printed.out or printed.err

    return run


@pytest.fixture
def advise(run_advise):
    """Returns the advice by agent, once the gateway has written its records."""

    async def read(gateway, *arguments, config=None):
        await gateway.send("GET", "/audit")
        status, printed = await asyncio.to_thread(run_advise, "--json", *arguments, config=config)
        assert status == 0, printed
        return {found["agent"]: found for found in json.loads(printed)["applications"]}

    return read
