"""The paths under which clients address the API."""

import re
from typing import NamedTuple
from urllib.parse import quote, unquote

from gateway.errors import RequestError

# Providers keep adding routes, so this lists the ones that are known to write no answer.
_WITHOUT_TEXT = re.compile(
    r"(embeddings|moderations|rerank|(de)?tokenize|images|videos|audio/speech|files|uploads|vector_stores|containers"
    r"|conversations|fine_tuning|skills|organization)(/.*)?"
    r"|responses/(input_tokens|compact)|messages/count_tokens|(responses|batches)/[^/]+/cancel"
    r"|chat/completions/chatcmpl-[^/]+"
)
_ONLY_OPENAIS = ("chat", "responses", "completions", "embeddings")


class Target(NamedTuple):
    path: str
    """It starts at `/v1` or Azure's `/openai`, and is encoded as the client sent it."""
    query: str
    rest: str
    """This is the part of the path after that prefix and after any deployment."""
    policy: str | None = None
    deployment: str | None = None
    names_anthropics_version: bool = False
    """Anthropic's clients send the header `anthropic-version` with every request."""

    @property
    def is_anthropics(self) -> bool:
        """Whether this belongs to Anthropic's API, which shares routes such as `models` and `files` with OpenAI's."""
        head = self.route.partition("/")[0]
        return head == "messages" or (self.names_anthropics_version and head not in _ONLY_OPENAIS)

    @property
    def only_counts_tokens(self) -> bool:
        return self.route in ("messages/count_tokens", "responses/input_tokens")

    @property
    def route(self) -> str:
        """An upstream may ignore letter case, so the route is in lower case and no spelling slips past a policy."""
        return self.rest.lower()

    def may_generate_text(self, method: str, body: bytes) -> bool:
        if method in ("GET", "HEAD", "OPTIONS", "DELETE"):
            return False
        # OpenAI's conversations only store items, but Mistral's answer their `inputs`.
        answers_inputs = self.route.startswith("conversations") and b'"inputs"' in body
        return answers_inputs or not _WITHOUT_TEXT.fullmatch(self.route)


def parse_target(raw_path: str, query: str, names_anthropics_version: bool = False) -> Target:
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
    path = "/".join(["", root, *raw[1:]])
    return Target(path, query, quote("/".join(rest), safe="/:@"), policy, deployment, names_anthropics_version)
