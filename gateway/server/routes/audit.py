"""`/audit` and `/feedback`."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Annotated, Literal, TypeVar

from aiohttp import web
from pydantic import BaseModel, BeforeValidator, Field, StrictBool

from gateway.errors import RequestError
from gateway.recording.auditor import Auditor
from gateway.server.admin import auditor_of, for_admins
from gateway.server.replies import json_reply, read_json
from gateway.settings.audit import read_time
from gateway.settings.loading import read_fields
from gateway.settings.section import Keyword, Section, Share
from gateway.store.audit import reading, writing
from gateway.store.audit.tables import Delivered, RecordVerdict
from gateway.wire.report import first_id_at

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

_ID = r"^rel_\w{1,60}$"
_LONGEST_REQUEST_S = 600

Time = Annotated[float, BeforeValidator(read_time, json_schema_input_type=str)]
Text = Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")]
_WithCommas = BeforeValidator(lambda text: text.split(","))
_Verdicts = Annotated[list[Annotated[RecordVerdict, Keyword]], _WithCommas]


class AuditQuery(Section):
    agent: Text | None = None
    model: Text | None = None
    verdict: _Verdicts = Field(default_factory=list)
    """One, or several with commas."""
    reason: Text | None = None
    policy: Text | None = None
    run: Text | None = None
    labelled: bool | None = None
    escalated: bool | None = None
    """Whether the strong model answered."""
    q: Text | None = None
    """A text in the question or a sample, in any letter case. A page may then be short or empty and have a `next`."""
    commitment: Text | None = None
    commitment_status: Annotated[list[Text], _WithCommas] = Field(default_factory=list)
    """One, or several with commas. `replaced` means that a sample broke the commitment and was passed over."""
    contract: Annotated[reading.ContractState, Keyword] | None = None
    tool: Text | None = None
    """A tool whose call no commitment examined."""
    loop: bool | None = None
    delivered: Annotated[Delivered, Keyword] | None = None
    """What the client got."""
    cache: Text | None = None
    scored: bool | None = None
    """Whether the record's score is in the mean."""
    probed: bool | None = None
    """Whether mode `shadow` verified the request afterwards."""
    spot_result: Annotated[Literal["confirmed", "overruled", "undecided"], Keyword] | None = None
    priced: bool | None = None
    compared: bool | None = None
    could_be_sent_on: bool | None = None
    source: Text | None = None
    """The id of a record, to list the cache hits that repeated its answer."""
    original: bool | None = None
    """True leaves out the cache hits."""
    min_score: Share | None = None
    max_score: Share | None = None
    since: Time | None = None
    """An age such as `30d`, or an ISO time."""
    until: Time | None = None
    """The moment itself is left out."""
    cursor: Annotated[str, Field(pattern=_ID)] | None = None
    """The `next` of the page before."""
    limit: Annotated[int, Field(ge=1, le=1000)] = 50


class Deletion(Section):
    agent: Text | None = None
    before: Time | None = None


class Feedback(BaseModel, use_attribute_docstrings=True):
    id: Text
    """A reply's `X-Reliability-Id`."""
    correct: StrictBool | None
    """Null removes the label."""


def routes() -> list[web.RouteDef]:
    return [
        web.get("/audit", for_admins(_list)),
        web.delete("/audit", for_admins(_delete_many)),
        web.get(r"/audit/{id:[\w-]+}", for_admins(_get)),
        web.delete(r"/audit/{id:[\w-]+}", for_admins(_delete_one)),
        web.post("/feedback", for_admins(_feedback)),
    ]


def read_query(kind: type[M], request: web.Request) -> M:
    """A parameter that is given several times is read as one list with commas."""
    return read_fields(kind, {name: ",".join(request.query.getall(name)) for name in request.query}, noun="name")


async def _list(request: web.Request) -> web.Response:
    asked = read_query(AuditQuery, request)
    wanted = reading.Filter(**asked.model_dump(exclude={"limit"}))
    found = await (await auditor_of(request)).use(partial(reading.find, wanted=wanted, limit=asked.limit))
    return json_reply(found._asdict())


async def _get(request: web.Request) -> web.Response:
    record_id = request.match_info["id"]
    record = await _with_record(request, record_id, lambda it: it.use(partial(reading.one, record_id=record_id)))
    return await asyncio.to_thread(json_reply, record)


async def _feedback(request: web.Request) -> web.Response:
    given = read_fields(Feedback, await read_json(request))
    job = partial(writing.label, record_id=given.id, correct=given.correct)
    await _with_record(request, given.id, lambda it: it.use(job), "answer to label under")
    return json_reply(given.model_dump())


async def _delete_one(request: web.Request) -> web.Response:
    record_id = request.match_info["id"]
    wanted = writing.Selection(record_id)
    return json_reply({"deleted": await _with_record(request, record_id, lambda it: it.delete(wanted))})


async def _delete_many(request: web.Request) -> web.Response:
    asked = read_query(Deletion, request)
    if asked == Deletion():
        raise RequestError(400, "invalid_request", "Give `agent`, `before`, or both. `before=0s` deletes every record.")
    wanted = writing.Selection(agent=asked.agent, before=asked.before)
    return json_reply({"deleted": await (await auditor_of(request)).delete(wanted)})


async def _with_record(
    request: web.Request, record_id: str, job: Callable[[Auditor], Awaitable[T]], sought: str = "record"
) -> T:
    """Run the job, and retry once for a recent record, which another worker or replica may not have written yet."""
    auditor = await auditor_of(request)
    result = await job(auditor)
    if not result and record_id > first_id_at(time.time() - _LONGEST_REQUEST_S):
        await asyncio.sleep(1)
        result = await job(auditor)
    if not result:
        raise RequestError(404, "record_not_found", f"There is no {sought} `{record_id[:100]}`.", param="id")
    return result
