"""The kinds of answer. Each finds its commitments in the samples and compares them by type."""

from gateway.scoring.kinds import code, finals, prose, refusals
from gateway.scoring.kinds.sorting import Kind
from gateway.scoring.kinds.structured import documents, tool_calls

KINDS: tuple[Kind, ...] = (
    tool_calls.compare,
    documents.compare,
    refusals.compare,
    finals.compare,
    code.compare,
    prose.compare,
)
"""A sample goes to the first kind that takes it. The last takes any."""
