"""The schema as it is now. A change needs a migration in `migrations/versions`, and a new `REVISION`."""

from typing import Literal, get_args

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    false,
)

from gateway.wire.report import Verdict

REVISION = "4"

COSTS = ("cost_usd", "added_cost_usd", "strong_alone_usd")
_OF_STRONG_MODEL = ("answered_by", "escalation_cause", "spot_result")
MONEY_COLUMNS = (*COSTS, *_OF_STRONG_MODEL)
OUTCOME_COLUMNS = ("delivered", "status", "probed", "source")
OPTIONAL_COLUMNS = (*MONEY_COLUMNS, "loop", *OUTCOME_COLUMNS)
MISSING_COLUMNS = {"1": OPTIONAL_COLUMNS, "2": OPTIONAL_COLUMNS, "3": OUTCOME_COLUMNS, REVISION: ()}
"""A store of these revisions can be read without a migration. The columns that its `records` lacks read as null."""

RecordVerdict = Literal[Verdict, "failed"]
"""A request that ended in an error has no verdict, and its record says `failed`."""
Delivered = Literal["answer", "withheld", "error"]

VERDICTS: tuple[str, ...] = get_args(RecordVerdict)
SPOT_RESULTS = ("confirmed", "overruled", "undecided")
BUCKET_S = 300

metadata = MetaData()
"""Every name starts with `quorum_`, so that the store can share a database with other programs."""

_ID = String().with_variant(String(collation="C"), "postgresql")
_NAMES = ("agent", "model", "verdict", "reason", "policy", "mode", "cache")
_FILTERS = ("agent", "model", "verdict", "reason", "policy", "score", "correct")

records = Table(
    "quorum_records",
    metadata,
    Column("id", _ID, primary_key=True),  # Ids sort by time.
    Column("time", Double, nullable=False),
    *(Column(name, String, nullable=False) for name in _NAMES),
    Column("client", String),
    Column("run", String),
    Column("score", Double),
    Column("scorer_version", String, nullable=False),
    Column("calls", Integer, nullable=False),
    Column("prompt_tokens", BigInteger, nullable=False),
    Column("completion_tokens", BigInteger, nullable=False),
    Column("duration_ms", Double, nullable=False),
    Column("correct", Boolean),
    Column("size", BigInteger, nullable=False),
    *(Column(name, Double) for name in COSTS),
    *(Column(name, String) for name in _OF_STRONG_MODEL),
    Column("loop", String),  # The loop's kind, whatever the verdict.
    Column("delivered", String),  # It is null in an earlier release's record, until `upgrading` has seen to that.
    Column("status", Integer),  # The HTTP status that the client got.
    Column("probed", Boolean, nullable=False, server_default=false()),
    Column("source", _ID),  # A cache hit names the record that holds its samples.
    # Each index holds every filter, so that a rare combination of common values reads one index and no rows.
    *(
        Index(f"quorum_records_by_{first}", first, "id", *(name for name in _FILTERS if name != first))
        for first in _FILTERS[:3]
    ),
    sqlite_with_rowid=False,
)
for _name in ("run", "correct", "escalation_cause", "loop", "source", "spot_result"):
    _set = records.c[_name].is_not(None)
    Index(f"quorum_records_by_{_name}", records.c[_name], records.c.id, sqlite_where=_set, postgresql_where=_set)
_is_old = records.c.delivered.is_(None)
Index("quorum_records_to_upgrade", records.c.id, sqlite_where=_is_old, postgresql_where=_is_old)

# The large values have a table of their own, so that `records` stays narrow enough to scan.
details = Table(
    "quorum_details",
    metadata,
    Column("id", _ID, primary_key=True),
    Column("preview", String),
    Column("detail", LargeBinary, nullable=False),  # The JSON is bytes, as it may hold characters that SQL text cannot.
)

# The next three tables repeat what the details say of contracts, so that it can be counted and filtered.
# They have no rows for a cache hit, which was not checked again. The database removes a record's rows with it.
contract_checks = Table(
    "quorum_contract_checks",
    metadata,
    Column("id", _ID, ForeignKey(records.c.id, ondelete="CASCADE"), primary_key=True),
    Column("state", String, nullable=False),  # It is `checked`, `broken` (which was checked too) or `not_run`.
    Column("tool_calls", Integer, nullable=False),
    Column("unread_output", Boolean, nullable=False),
    sqlite_with_rowid=False,
)
commitments = Table(
    "quorum_commitments",
    metadata,
    Column("id", _ID, ForeignKey(records.c.id, ondelete="CASCADE"), primary_key=True),
    Column("commitment", String, primary_key=True),
    Column("status", String, primary_key=True),  # It is `replaced` if a sample that was passed over broke it.
    Index("quorum_commitments_by_name", "commitment", "status", "id"),
    sqlite_with_rowid=False,
)
unread_calls = Table(
    "quorum_unread_calls",
    metadata,
    Column("id", _ID, ForeignKey(records.c.id, ondelete="CASCADE"), primary_key=True),
    Column("tool", String, primary_key=True),  # It is empty where the record has no text, as the model wrote it.
    Column("calls", Integer, nullable=False),
    sqlite_with_rowid=False,
)

SPENT = ("calls", "prompt_tokens", "completion_tokens")
_MONEY_SUMS = (
    *("priced", "unpriced_afterwards", "cost_usd", "added_cost_usd"),
    *("compared", "compared_cost_usd", "strong_alone_usd", "could_be_sent_on", "sent_on"),
    *SPOT_RESULTS,
)
SUMS = (*VERDICTS, "scored", "score_sum", "score_squares", *SPENT, "duration_ms", *_MONEY_SUMS)
_WITH_DEFAULT = ("open", "failed", *_MONEY_SUMS)

# This table holds sums for each period of `BUCKET_S`, so that a trend reads no records.
totals = Table(
    "quorum_totals",
    metadata,
    Column("time", BigInteger, primary_key=True, autoincrement=False),
    Column("model", String, primary_key=True),
    Column("agent", String, primary_key=True),
    *(Column(name, Double, nullable=False, server_default="0" if name in _WITH_DEFAULT else None) for name in SUMS),
)

# This table lists the agents whose regression has been announced, with the level that they fell from.
regressions = Table(
    "quorum_regressions",
    metadata,
    Column("model", String, primary_key=True),
    Column("agent", String, primary_key=True),
    Column("time", Double, nullable=False),
    Column("baseline", Double, nullable=False),
)


def for_column(text: str, max_chars: int) -> str:
    """PostgreSQL refuses NUL, and both databases refuse half a surrogate pair."""
    return text[:max_chars].replace("\0", " ").encode(errors="replace").decode()
