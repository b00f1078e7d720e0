import asyncio
import subprocess
import sys

import pytest

import gateway
from gateway import QuorumError, acheck, check
from tests.support.judge import Judge

CONTEXT = "The museum opens at 9 and closes at 17."


def test_a_context_needs_no_upstream():
    assert check("The museum opens at 9.", context=CONTEXT).verdict == "pass"
    assert check("The museum opens at 11.", context=CONTEXT).flagged_claims[0].passage == CONTEXT


async def test_the_plain_form_works_inside_a_running_loop():
    assert check("The museum opens at 11.", context=CONTEXT).verdict == "flag"


async def test_a_model_judges_and_openai_base_url_is_not_used(upstream, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{upstream.url}/gateway")
    monkeypatch.setenv("QUORUM_UPSTREAM", upstream.url)
    upstream.script(Judge({"Lyon": "false"}, corrected="It is Paris."))
    text = "The capital of France is Lyon."
    for result in (await acheck(text, model="j"), await asyncio.to_thread(check, text, model="j")):
        assert (result.overall_confidence, result.vss_score, result.corrected_response) == (0, 1, "It is Paris.")
    assert {seen.path for seen in upstream.seen} == {"/v1/chat/completions"}


def test_wrong_arguments_name_the_cause():
    with pytest.raises(TypeError, match="`depth`"):
        check("x", model="j", deep=2)
    with pytest.raises(QuorumError, match="`context`"):
        check("x")


def test_importing_the_package_loads_no_dependency_and_every_public_name_exists():
    loaded = subprocess.check_output([sys.executable, "-c", "import gateway, sys; print(*sys.modules)"], text=True)
    assert {"pydantic", "numpy", "aiohttp"}.isdisjoint(loaded.split())
    assert all(getattr(gateway, name) for name in gateway.__all__)
