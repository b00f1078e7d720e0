"""Sends the demo's requests and prints what happened."""

import asyncio
import contextlib
import signal
import threading
import webbrowser
from dataclasses import dataclass, replace
from pathlib import Path

import openai

from gateway.demo import past
from gateway.demo.recording import MODEL, SCENES, Scene
from gateway.demo.script import LARGE, POLICIES, PRICES, STRONG_ANSWERS
from gateway.demo.traffic import play
from gateway.demo.transcript import labelled, outcome_lines, request_lines
from gateway.demo.upstream import DemoUpstream, open_upstream
from gateway.errors import QuorumError
from gateway.models.interfaces import Models
from gateway.server.app import run_server
from gateway.settings.audit import AuditSettings
from gateway.settings.loading import load_settings


@dataclass(frozen=True)
class Live:
    url: str
    model: str
    api_key: str


async def show(models: Models, live: Live | None, folder: Path, *, serve: bool = False, port: int = 0) -> None:
    """The records go to `folder`, and the dashboard looks for evals there: the user's own are left alone."""
    audit = AuditSettings(url=f"sqlite:///{folder / 'audit.db'}", required=True)
    own = {"port": port, "audit": audit, "policies": POLICIES, "prices": PRICES}
    model = live.model if live else MODEL
    live_upstream = load_settings(None, {}, {"upstream": live.url}).upstreams[0] if live else None
    source = f"drawn live from {model}" if live else f"recorded from {model} and replayed, so no key is needed"
    print(f"The samples are {source}.\nThe gateway, its scoring models and the openai SDK run for real.")
    async with (
        open_upstream(live_upstream) as upstream,
        run_server(load_settings(None, {}, {"upstream": upstream.url, **own}), models) as gateway,
        openai.AsyncOpenAI(base_url=f"{gateway.url}/v1", api_key=live.api_key if live else "none") as client,
    ):
        if serve:  # This goes first, so the playground starts with the recorded or live model.
            print("To fill the dashboard, scripted traffic and a made-up past are added, as the models scripted-*.")
            await asyncio.to_thread(past.add_records, audit, await play(client, upstream))
            await asyncio.to_thread(past.add_evals, folder / "evals")
        for scene in SCENES:
            await _play(client, upstream, model, scene, {"X-Reliability-Mode": "full"})
        for scene in SCENES:
            if answer := STRONG_ANSWERS.get(scene.question):
                upstream.script(LARGE, scene.question, [{"role": "assistant", "content": answer}])
                again = replace(
                    scene, title=f"{scene.title}, with escalate_to (a scripted strong model, made-up prices)"
                )
                await _play(client, upstream, model, again, {"X-Reliability-Policy": "escalating"})
        if serve:
            await _serve(f"{gateway.url}/dashboard")


async def _serve(url: str) -> None:
    stop = asyncio.Event()
    # Where there are no signal handlers, Ctrl-C cancels this task, which cleans up as well.
    with contextlib.suppress(NotImplementedError, RuntimeError):
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    print(f"\nThe dashboard is at {url}\nCtrl-C stops it, and removes the demo's records.", flush=True)
    # A browser in the terminal returns only when it is closed, and the exit must not wait for that.
    threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    await stop.wait()


async def _play(
    client: openai.AsyncOpenAI, upstream: DemoUpstream, model: str, scene: Scene, headers: dict[str, str]
) -> None:
    print("", *request_lines(scene), sep="\n", flush=True)
    upstream.samples[scene.question].clear()
    try:
        ask = client.chat.completions.with_raw_response.create
        reply = await ask(model=model, **scene.request, extra_headers=headers)
        response, served = reply.http_response, reply.parse().choices[0].message.content or ""
    except openai.APIStatusError as error:
        if error.code == "reliability_blocked":
            response, served = error.response, f"nothing: the SDK raised {type(error).__name__} ({error.code})"
        elif error.status_code in (400, 422) and "response_format" in scene.request:
            # Not every live API takes a JSON schema, and the other scenes need none.
            print(labelled("skipped", f"the upstream refused the request: {error.message}"))
            return
        else:
            raise QuorumError(f"the upstream failed: {error.message}") from error
    print(*outcome_lines(upstream.samples[scene.question], response.json()["reliability"], served), sep="\n")
