"""What each stabiliser does to the score, live: python -m benchmarks.quality.stabilisers URL MODEL [N]

The questions and answer patterns in questions.tsv are model-written. The client's own sample has a fixed seed and is
always served, so the three conditions judge nearly the same answers. With N, only every Nth question is asked.
"""

import asyncio
import os
import re
import sys
from statistics import fmean

import openai

from benchmarks.quality.data import SETS, auroc_of_rows, with_interval
from gateway.pipeline.resources.local_models import open_models
from gateway.server.app import run_server
from gateway.settings.schema import Settings

BASE = {"mode": "full", "serve": "original", "on_block": "serve"}
POLICIES = {"plain": BASE, **{option: {**BASE, option: True} for option in ("paraphrase_probes", "structured_runs")}}


async def main(url: str, model: str, every: str = "1") -> None:
    questions = [line.split("\t") for line in (SETS / "questions.tsv").read_text().splitlines()]
    settings = Settings.model_validate({"port": 0, "upstreams": [{"url": url}], "policies": POLICIES})
    async with run_server(settings, open_models(settings)) as gateway:
        for policy in POLICIES:
            client = openai.AsyncOpenAI(
                base_url=f"{gateway.url}/p/{policy}/v1", api_key=os.environ.get("OPENAI_API_KEY", "none")
            )
            right, reports = [], []
            for question, pattern in questions[:: int(every)]:
                messages = [
                    {"role": "system", "content": "Answer in one sentence."},
                    {"role": "user", "content": question},
                ]
                try:
                    reply = await client.chat.completions.create(model=model, messages=messages, seed=1, max_tokens=60)
                except openai.InternalServerError as error:
                    print(f"{policy}: left out {question!r}: {error.message}", file=sys.stderr)
                    continue
                right.append([bool(re.search(pattern, reply.choices[0].message.content, re.I))])
                reports.append(reply.reliability)
            auroc = with_interval(auroc_of_rows, right, [[report["score"] or 0] for report in reports])
            passed = [
                is_right for (is_right,), report in zip(right, reports, strict=True) if report["verdict"] == "pass"
            ]
            tokens = fmean(
                report["usage"]["prompt_tokens"] + report["usage"]["completion_tokens"] for report in reports
            )
            print(
                f"{policy:18} AUROC {auroc}; {sum(map(sum, right))} of {len(right)} right; "
                f"passed {sum(passed)} right and {len(passed) - sum(passed)} wrong; "
                f"variance {fmean(report['variance'] or 0 for report in reports):.2f}; "
                f"{tokens:.0f} tokens a request",
                flush=True,
            )


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
