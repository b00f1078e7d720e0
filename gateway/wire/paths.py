"""The paths under which clients address the API."""

from dataclasses import dataclass
from urllib.parse import unquote

from gateway.errors import RequestError


@dataclass(frozen=True, slots=True)
class Target:
    path: str
    """From `/v1` or Azure's `/openai` on, encoded as the client sent it."""
    query: str
    route: str
    """The path without its prefix, in one spelling: `chat/completions`."""
    policy: str | None = None
    deployment: str | None = None


def parse_target(raw_path: str, query: str) -> Target:
    """Spellings that an upstream may take for one route give one `route`, so none slips past a policy."""
    raw = [segment for segment in raw_path.split("/") if segment]
    policy = None
    if raw[0] == "p":
        policy, raw = unquote(raw[1]), raw[2:]
    segments = [segment for segment in unquote("/".join(raw)).replace("\\", "/").split("/") if segment]
    if any(segment.partition(";")[0] in (".", "..") for segment in segments):
        raise RequestError(400, "invalid_path", "A path may not hold `.` or `..` segments.")
    root, rest = segments[0], segments[1:]
    deployment = None
    if root == "openai" and rest[:1] == ["v1"]:
        rest = rest[1:]
    elif root == "openai" and rest[:1] == ["deployments"] and len(rest) > 2:
        deployment, rest = rest[1], rest[2:]
    return Target("/".join(["", root, *raw[1:]]), query, "/".join(rest).lower(), policy, deployment)
