"""A running gateway as its clients see it."""

import asyncio
import contextlib
import io
import json
import os
import socket
import sys
from dataclasses import dataclass

import aiohttp
import openai
from prometheus_client.parser import text_string_to_metric_families

QUESTION = "What is the capital of France?"
PARIS = ["Paris.", "The capital of France is Paris.", "It is Paris.", "Paris is the capital of France."]
YEARS = [f"The treaty was signed in {year}." for year in (1386, 1496, 1583, 1618, 1758)]
HAIKU_REQUEST = "Write a haiku about autumn"
HAIKU = [
    "Crimson leaves drift down\nwhispering on the cold wind\nthe old pond lies still",
    "Harvest moon rising\ngeese stitch the darkening sky\nsmoke curls from the hills",
    "Frost on the pumpkins\na lone crow in the bare elm\nshort days fade to gold",
]


def request(question=QUESTION, **fields):
    """The seed lets the scripted upstream tell the client's own sample from the probes."""
    return {"model": "m", "messages": [{"role": "user", "content": question}], "seed": 7, **fields}


def options(**named):
    return {"X-Reliability-" + name.title().replace("_", "-"): str(value) for name, value in named.items()}


@dataclass
class Reply:
    status: int
    headers: dict
    raw: bytes

    @property
    def text(self):
        return self.raw.decode()

    @property
    def body(self):
        return json.loads(self.raw)

    @property
    def events(self):
        data = [line[6:] for line in self.text.splitlines() if line.startswith("data: ")]
        return [item if item == "[DONE]" else json.loads(item) for item in data]

    @property
    def report(self):
        streamed = self.headers["content-type"].startswith("text/event-stream")
        bodies = self.events if streamed else [self.body]
        (report,) = (body["reliability"] for body in bodies if isinstance(body, dict) and "reliability" in body)
        return report

    @property
    def answer(self):
        return self.body["choices"][0]["message"]["content"]


@dataclass
class Gateway:
    url: str
    sdk: openai.AsyncOpenAI
    http: aiohttp.ClientSession

    async def send(self, method, path, **arguments):
        async with self.http.request(
            method, self.url + path if isinstance(path, str) else path, **arguments
        ) as response:
            return Reply(response.status, response.headers, await response.read())

    async def ask(self, question=QUESTION, *, headers=None, path="/v1/chat/completions", **fields):
        body = io.BytesIO(json.dumps(request(question, **fields)).encode())
        return await self.send("POST", path, data=body, headers={"Content-Type": "application/json", **(headers or {})})

    async def metric(self, name, **labels):
        families = text_string_to_metric_families((await self.send("GET", "/metrics")).text)
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


@contextlib.asynccontextmanager
async def connect(url):
    async with (
        openai.AsyncOpenAI(base_url=f"{url}/v1", api_key="sk-client") as sdk,
        aiohttp.ClientSession(
            headers={"Authorization": "Bearer sk-client"}, connector=aiohttp.TCPConnector(limit=0)
        ) as http,
    ):
        yield Gateway(url, sdk, http)


@contextlib.asynccontextmanager
async def serve(*arguments, **environ):
    """The real command in a process of its own. Yields the process and a client."""
    command = [sys.executable, "-m", "gateway", "serve", "--port", "0", *map(str, arguments)]
    process = await asyncio.create_subprocess_exec(*command, stderr=asyncio.subprocess.PIPE, env=os.environ | environ)
    try:
        async with connect((await next_log(process, "Ready"))["url"]) as gateway:
            yield process, gateway
    finally:
        if process.returncode is None:
            process.terminate()
        await process.communicate()


async def next_log(process, start):
    skipped = []
    async with asyncio.timeout(120):
        async for line in process.stderr:
            if line.startswith(b"{") and json.loads(line)["message"].startswith(start):
                return json.loads(line)
            skipped.append(line)
    raise AssertionError(f"the gateway ended without logging {start!r}: {skipped}")


async def eventually(condition):
    async with asyncio.timeout(20):
        while not (await result if asyncio.iscoroutine(result := condition()) else result):
            await asyncio.sleep(0.01)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
