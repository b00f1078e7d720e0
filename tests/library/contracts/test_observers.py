import asyncio
import json
import os
import sys

import pytest

from tests.support.upstream import run_upstream

PROGRAM = """
from gateway import *
{setup}
commitments = [Commitment("refund.limit", "x", lambda _: (False, "hush-hush")), Commitment("b", "x", lambda _: True)]
Contract(commitments, name="shop", observers=[{observer}()]).execution().verify()
"""


async def run(setup, observer, **environ):
    program = PROGRAM.format(setup=setup, observer=observer)
    env = os.environ | environ
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-c", program, stdout=asyncio.subprocess.PIPE, env=env
    )
    printed, _ = await process.communicate()
    assert process.returncode == 0
    return printed


async def test_opentelemetry_gets_a_span_in_the_applications_own_provider():
    setup = """
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider, export
trace.set_tracer_provider(provider := TracerProvider())
provider.add_span_processor(export.SimpleSpanProcessor(export.ConsoleSpanExporter()))
"""
    span = json.loads(await run(setup, "OpenTelemetryObserver"))
    statuses = {"quorum.commitment.refund.limit": "violation", "quorum.commitment.b": "pass"}
    assert span["attributes"] == {"quorum.contract": "shop", **statuses}


@pytest.mark.full
async def test_datadog_gets_an_evaluation_for_each_commitment():
    async with run_upstream() as agent:
        agent.script({"endpoints": ["/evp_proxy/v2/"]})
        url = agent.url.removesuffix("/v1")
        environ = {"DD_TRACE_AGENT_URL": url, "DD_LLMOBS_ML_APP": "app", "DD_LLMOBS_AGENTLESS_ENABLED": "false"}
        quiet = {"DD_INSTRUMENTATION_TELEMETRY_ENABLED": "false", "DD_REMOTE_CONFIGURATION_ENABLED": "false"}
        await run("", "DatadogObserver", **environ, **quiet)
    sent = [seen.body["data"]["attributes"]["metrics"] for seen in agent.seen if "eval-metric" in seen.path]
    values = {metric["label"]: metric["categorical_value"] for batch in sent for metric in batch}
    assert values == {"commitment_refund_limit": "violation", "commitment_b": "pass"}
    assert not any(b"hush-hush" in seen.raw for seen in agent.seen)
