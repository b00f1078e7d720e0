"""An agent's recent steps, each marked by whether it brought anything new."""

from collections.abc import Hashable, Sequence
from functools import cached_property

from gateway.checks.loops import results
from gateway.checks.loops.calls import ToolAction, read_call
from gateway.checks.loops.history import AgentStep

REMEMBERED_STEPS = 48
MIN_JACCARD = 0.4


class Mark:
    """A step, with all that the rules need. Most results are new, so what a result says is read only on demand."""

    def __init__(self, number: int, turn: int, step: AgentStep, trail: Sequence["Mark"]) -> None:
        self.number = number
        self.turn = turn
        self.tool = step.name
        self.call = read_call(step.name, step.arguments)
        self.outcome = results.fingerprint(_hits(step.result, self.call.query) if self.call.query else step.result)
        self.key: Hashable = self.call.key, self.outcome
        self._said = results.edges(step.result)
        self._brief = results.is_brief(step.result)
        alike = [mark for mark in trail if mark.outcome == self.outcome]
        echoed = next(filter(self._echoes, reversed(alike)), None)
        self.stale = echoed is not None
        """Whether the step brought nothing new."""
        self.is_twin: bool = echoed is not None and echoed.turn == turn
        """Whether the step repeats a parallel call, whose result the model had not seen."""
        self.known_since: int = echoed.known_since if echoed else turn
        """The turn that first gave this step's result."""
        self.stalled_since: int = trail[-1].stalled_since if echoed else turn
        """The last turn that brought anything new."""

    @cached_property
    def failed(self) -> bool:
        # A plain "not found", or grep's exit code, is the answer to a query.
        is_answer = self.call.query and self._brief and "error" not in self._said.lower()
        return not is_answer and results.is_error(self._said)

    @cached_property
    def confirms(self) -> bool:
        """The result says that the call worked, or is that of an edit and too short to say otherwise."""
        return not self.failed and ((self.call.is_edit and self._brief) or results.reports_success(self._said))

    @cached_property
    def waiting(self) -> bool:
        return self.call.waits or (not self.call.is_edit and results.is_pending(self._said) and not self.failed)

    @property
    def advances(self) -> bool:
        return not (self.stale or self.failed)

    def _echoes(self, earlier: "Mark") -> bool:
        """Whether the same result, at an earlier step, leaves this one with nothing new."""
        if earlier.call.key == self.call.key:
            return True
        if self.failed:
            # A tool's "not found" is about the id or path that it was given, so it is news for each one.
            is_lookup = self.call.program == self.tool and not (self.call.is_edit or self.call.query)
            return not (is_lookup and self._brief and results.is_absent(self._said))
        if self.call.is_edit:
            return earlier.call.edited == self.call.edited and not self.confirms
        is_like = earlier.tool == self.tool and _rephrases(self.call, earlier.call, brief=self._brief)
        return is_like and not (self._brief and self.confirms)


def _hits(result: str, query: str) -> str:
    """A search that quotes the query, or gives the same lines in another order, has found the same."""
    return "\n".join(sorted((result.replace(query, "", 1) if " " in query else result).splitlines()))


def _rephrases(call: ToolAction, earlier: ToolAction, *, brief: bool) -> bool:
    """Whether two queries with one result ask the same thing. Unrelated queries often share a brief result."""
    ours, theirs = call.words, earlier.words
    if not ours or len(ours & theirs) < MIN_JACCARD / (1 if brief else 2) * len(ours | theirs):
        return False
    # One question put to many ids, files or quoted names is a sweep, and most of a sweep finds nothing.
    sweeps = ours != theirs and len(ours) == len(theirs) and not any(word.isalpha() for word in ours ^ theirs)
    return not (brief and sweeps)
