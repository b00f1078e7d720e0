"""What a running gateway holds. It lives on the application, so several can run in one process."""

from dataclasses import dataclass

from aiohttp import web

from gateway.pipeline.steps import Pipeline
from gateway.settings.schema import Settings


@dataclass
class State:
    settings: Settings
    pipeline: Pipeline
    draining: bool = False


STATE = web.AppKey("state", State)
REQUEST_ID = web.RequestKey("id", str)
FACTS = web.RequestKey("facts", dict[str, object])
"""What a handler adds to the request's log line."""
