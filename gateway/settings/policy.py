"""A policy: how a request is sampled, judged and answered."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, PlainSerializer, model_validator

from gateway.settings.calibration import Calibration, read_calibration
from gateway.settings.checks import Checks, LoopWatch, OtherModel, ToolPatterns
from gateway.settings.prices import Dollars
from gateway.settings.section import Keyword, Names, NotBoolean, Seconds, Section, Share

MAX_RUNS = 20

SHELLS = ("bash", "shell", "shell_command", "exec_command", "local_shell")
EDITORS = ("str_replace_based_edit_tool", "str_replace_editor")
_READ_ONLY_TOOLS = (
    *("read", "grep", "glob", "ls", "notebookread", "toolsearch", "tool_search", "grep_files", "view_image"),
    *("read_*", "get_*", "list_*", "search_*", "find_*", "lookup_*", "think", "calculate"),
    *SHELLS,
    *EDITORS,
)
"""The first names are Claude Code's and Codex's. A call to a shell or an editor is judged by its command."""

Mode = Annotated[Literal["adaptive", "standard", "full", "shadow", "off"], Keyword]
CalibrationFile = Annotated[
    Calibration | None, BeforeValidator(read_calibration), PlainSerializer(Calibration.summary, when_used="unless-none")
]
OnBlock = Annotated[Literal["error", "refusal", "serve"], Keyword]
Runs = Annotated[int, Field(ge=1, le=MAX_RUNS), NotBoolean]


class Policy(Section):
    mode: Mode | None = None
    """How to sample. Unset, it is `standard` if `runs` is given and `adaptive` otherwise."""
    runs: Runs | None = None
    """Samples in `standard` (3) and `full` (5), and those that must agree under `escalate_to` (3)."""
    escalate_runs: Annotated[int, Field(ge=2, le=MAX_RUNS)] | None = None
    """The most samples that `adaptive` draws. Unset, `runs`, or else 5."""
    escalate_threshold: Share = 0.75
    """`adaptive` draws more when the score is at or below this."""
    escalate_to: OtherModel | None = None
    """A [stronger model](escalation.md) for the requests whose samples differ: its name, or `{model, upstream}`."""
    escalate_usd_per_day: Dollars | None = None
    """The most that this policy spends on that model in a UTC day."""
    spot_check_rate: Share = 0
    """The share of passes that also go to that model afterwards, to estimate how often it would overrule them."""
    probe_temperature: Annotated[float, Field(ge=0, le=2)] = 0.7
    """Probes raise a lower `temperature` to this."""
    paraphrase_probes: bool = False
    """Probes ask paraphrases of the question, which one more call writes. The client's own sample is served."""
    structured_runs: bool = False
    """Probes ask for an answer, findings and citations as JSON. The client's own sample is served."""
    straggler_grace_s: Annotated[float, Field(ge=0, le=86_400)] = 0.25
    """How long the rest get once a majority agrees. Not used in `full`."""
    probe_patience_s: Seconds = 30
    """With one answer in hand, how long to wait for the next; at least three times the first's time. Not in `full`."""
    deadline_s: Seconds = 570
    """The bound on a whole request; by default just under the 600 s after which OpenAI's SDKs give up."""
    max_prompt_tokens: Annotated[int, Field(ge=1)] | None = None
    """A larger prompt (estimated) is forwarded once, as `unverified`. Unset, there is no cap."""
    read_only_tools: ToolPatterns | None = None
    """Tools (patterns) whose calls get no probe on a long prompt. Unset, [a careful list](gateway.md#long-prompts)."""
    shadow_rate: Share = 0.1
    """The share of `shadow` requests that are probed afterwards."""
    flag_below: Share = 0.7
    """A lower score is flagged."""
    calibration: CalibrationFile = None
    """A file from [`quorum calibrate`](audit.md#calibration). A score below its threshold is blocked."""
    block_on: Annotated[Literal["conflict", "contradiction"], Keyword] = "conflict"
    """`conflict` blocks when no answer has a majority; `contradiction` also blocks on any critical contradiction."""
    serve: Annotated[Literal["consensus", "original"], Keyword] = "consensus"
    """`original` always serves the client's own sample, scored by its own support."""
    ignore_fields: Names = ()
    """JSON fields that do not vote: names, or paths such as `items.*.id`."""
    require_agreement: ToolPatterns = ()
    """Tools (patterns) whose calls are served only if most samples make them alike."""
    on_block: OnBlock = "error"
    """What a blocked client gets."""
    refusal_message: Annotated[str, Field(min_length=1)] = "I can't give a reliable answer to that."
    """The text of a block under `on_block: refusal`."""
    on_unverified: Annotated[Literal["serve", "error"], Keyword] | None = None
    """`error` answers 503 in place of an unverified answer. Unset, [it depends](gateway.md#unverified)."""
    stream: Annotated[Literal["hold", "live"], Keyword] = "hold"
    """`hold` streams the verified answer; `live` relays the client's own sample and ends with the verdict."""
    models: Names = ()
    """Model patterns that select this policy."""
    locked: bool = False
    """A request cannot leave or weaken a locked policy."""
    loop: LoopWatch = LoopWatch()
    checks: Checks = Checks()

    @model_validator(mode="after")
    def _can_hold(self) -> Self:
        if joined := [pattern for pattern in self.models if "," in pattern or "|" in pattern]:
            raise ValueError(f"{joined[0]!r} in `models` would match no model; list each by itself, as in [a, 'b-*']")
        if self.stream == "live" and self.checks.blocking:
            raise ValueError(f"`stream: live` cannot withhold an answer, so `{self.checks.blocking[0]}` cannot block")
        if self.calibration and self.stream == "live":
            raise ValueError("`stream: live` cannot withhold an answer, so `calibration` cannot block")
        if self.escalate_to and (self.stream == "live" or self.serve == "original"):
            raise ValueError(
                "`escalate_to` serves another model's answer, which `stream: live` and `serve: original` forbid"
            )
        if self.escalate_to == OtherModel():
            raise ValueError("`escalate_to` needs a `model` or an `upstream`")
        if not self.escalate_to and (self.spot_check_rate or self.escalate_usd_per_day is not None):
            raise ValueError("`spot_check_rate` and `escalate_usd_per_day` need `escalate_to`")
        if self.calibration and self.runs == 1:
            raise ValueError("`calibration` needs a score, and so `runs` of 2 or more")
        return self

    @property
    def sampling(self) -> Mode:
        return self.mode or ("standard" if self.runs else "adaptive")

    @property
    def is_enforced(self) -> bool:
        return self.sampling not in ("off", "shadow")

    @property
    def withholds_unverified(self) -> bool:
        return self.on_unverified == "error" and self.is_enforced

    @property
    def guards_tools(self) -> bool:
        """Whether an unverified call to a tool in `require_agreement` is withheld."""
        return bool(self.require_agreement) and self.is_enforced and "serve" not in (self.on_unverified, self.on_block)

    @property
    def unprobed_tools(self) -> tuple[str, ...]:
        """A client names its own tools and can pad its prompt, so a strict policy trusts only the operator's list."""
        if self.read_only_tools is not None:
            return self.read_only_tools
        return () if self.withholds_unverified or self.sampling == "full" else _READ_ONLY_TOOLS

    def needs_agreement(self, tools: Iterable[str]) -> bool:
        return any(fnmatchcase(tool.lower(), pattern.lower()) for tool in tools for pattern in self.require_agreement)

    @property
    def max_samples(self) -> int:
        if self.sampling == "off":
            return 1
        return (self.escalate_runs or self.runs or 5) if self.is_adaptive else self.unanimous_runs

    @property
    def unanimous_runs(self) -> int:
        """How many samples must all agree for a request not to be sent on to `escalate_to`."""
        return self.runs or (5 if self.sampling == "full" else 3)

    @property
    def is_adaptive(self) -> bool:
        """Mode `shadow` draws as the policy would without that mode, so that it shows what enforcing would do."""
        return self.sampling == "adaptive" or (self.sampling == "shadow" and not self.runs)
