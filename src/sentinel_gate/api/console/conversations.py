"""Conversations, for people: the list, the search by value, and each one's timeline."""

from datetime import datetime
from functools import partial
from mimetypes import guess_extension
from typing import Annotated

from fastapi import Path, Query
from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import Response

from sentinel_gate.api.approvals import User
from sentinel_gate.api.dependencies import TheAudit, TheConfig, TheDatabase, TheDetector, TheKeyring
from sentinel_gate.audit.redaction import Redactor
from sentinel_gate.audit.values import LONGEST_VALUE
from sentinel_gate.doors.http.routing import AUDITOR, OVERSEER, Limit, Page, Principal, TheTeam, router, team_in
from sentinel_gate.enforce.conversations import user_of
from sentinel_gate.refusals import Gone, NotFound, Refusal
from sentinel_gate.review import attachments, timeline, tracing
from sentinel_gate.review.timeline import CallEvent, MessageEvent, ResultEvent
from sentinel_gate.review.tracing import Coverage, Match
from sentinel_gate.store import events, summaries
from sentinel_gate.store.audit import Record
from sentinel_gate.store.conversations import ConversationRow
from sentinel_gate.store.database import Connection
from sentinel_gate.store.keyring import Keyring
from sentinel_gate.store.summaries import Summary
from sentinel_gate.store.teams import Team

routes = router("conversations")

Seq = Annotated[int, Path(ge=1, lt=2**31)]
Event = Annotated[MessageEvent | ResultEvent | CallEvent, Field(discriminator="type")]


class Conversation(BaseModel):
    id: str
    agent: str
    user: User | None
    created_at: datetime
    active_at: datetime
    events: int
    tainted: bool
    private: bool
    expired: bool = Field(description="Its content has been deleted (retention.content_days).")
    calls: int
    prompts: int = Field(description="How many approvals it has asked for.")
    denied: int
    flagged: int = Field(description="How many of its events the detector has flagged, and nobody has cleared.")


class ListedConversation(Conversation):
    match: Match | None = Field(description="In a search: where it was found, and what the conversation did next.")


class Conversations(Page[ListedConversation]):
    coverage: Coverage | None = Field(description="In a search: what it went through.")


class Timeline(BaseModel):
    items: list[Event]
    next: str | None
    tainted_at: int | None = Field(description="The `seq` of the first event that brought untrusted content.")


@routes.get("/conversations", openapi_extra=OVERSEER)
async def list_conversations(
    request: Request,
    audit: TheAudit,
    config: TheConfig,
    database: TheDatabase,
    keyring: TheKeyring,
    team: TheTeam,
    reader: Principal,
    value: Annotated[
        str | None,
        Query(
            max_length=LONGEST_VALUE,
            pattern=r"\S",
            description="Only those with this address, link, host or target in a message, a call or a result.",
        ),
    ] = None,
    passage: Annotated[
        str | None,
        Query(
            pattern=r"^\w{1,64}:[0-9]{1,9}$",
            description="CONVERSATION:SEQ of a flagged event. Only the others that read what was flagged in it.",
        ),
    ] = None,
    agent: str | None = None,
    tainted: bool | None = None,
    flagged: bool | None = None,
    held: bool | None = None,
    cursor: str | None = None,
    limit: Limit = 100,
) -> Conversations:
    """Newest first, without those whose content has expired. An approver gets those in which a call was held.

    A search by `value` or `passage` is audited.
    """
    if value and passage:
        raise Refusal("give value or passage, not both")
    source, _, seq = (passage or "").partition(":")
    sought = tracing.value(keyring, value) if value else None
    if source:
        async with database.connection() as connection:
            await _unexpired(request, team, connection, source)
            sought = await tracing.passage(connection, keyring, source, int(seq))
    coverage = await tracing.catch_up(config, database, keyring, sought) if sought else None
    async with database.connection() as connection:
        found = await summaries.page(
            connection,
            team=team,
            audited=team_in(request, AUDITOR),
            agent=agent,
            tainted=tainted,
            flagged=flagged,
            held=held,
            before=cursor,
            limit=limit + 1,
            terms=sought.terms if sought else None,
            other_than=source,
        )
        match = partial(tracing.match, config, audit.redactor, connection)
        items = [
            ListedConversation(
                **vars(_conversation(keyring, audit.redactor, each)),
                match=await match(each.row.id, sought) if sought else None,
            )
            for each in found[:limit]
        ]
        if sought:
            # Not the value: the trail never expires, and it can be content, or the credential that is looked for.
            what = {"passage": passage} if passage else {"value": keyring.fingerprint("content", value).hex()}
            detail = {"sought": sought.kind, **what, "found": len(items)}
            await audit.record(connection, Record("conversations.searched", reader, detail=detail))
    return Conversations(items=items, next=items[-1].id if len(found) > limit else None, coverage=coverage)


@routes.get("/conversations/{id}", openapi_extra=OVERSEER)
async def read_conversation(
    id: str, request: Request, audit: TheAudit, database: TheDatabase, keyring: TheKeyring, team: TheTeam
) -> Conversation:
    async with database.connection() as connection:
        return _conversation(keyring, audit.redactor, await _readable(request, team, connection, id))


@routes.get("/conversations/{id}/timeline", openapi_extra=OVERSEER)
async def read_timeline(
    id: str,
    request: Request,
    audit: TheAudit,
    config: TheConfig,
    database: TheDatabase,
    detector: TheDetector,
    keyring: TheKeyring,
    team: TheTeam,
    reader: Principal,
    cursor: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    limit: Limit = 100,
) -> Timeline:
    """Its events, oldest first, with credentials masked. Reading them is audited."""
    async with database.connection() as connection:
        row = await _unexpired(request, team, connection, id)
        found = await timeline.read(
            config, keyring, audit.redactor, connection, row, cursor, limit, detecting=detector is not None
        )
        last = found.events[-1].seq if found.events else row.events
        if found.events:
            detail = {"first": found.events[0].seq, "last": last}
            await audit.record(connection, Record("conversation.read", reader, row.agent, id, detail=detail))
    return Timeline(items=found.events, next=str(last) if last < row.events else None, tainted_at=found.tainted_at)


@routes.get("/conversations/{id}/events/{seq}", openapi_extra=OVERSEER)
async def read_event(
    id: str,
    seq: Seq,
    request: Request,
    audit: TheAudit,
    config: TheConfig,
    database: TheDatabase,
    detector: TheDetector,
    keyring: TheKeyring,
    team: TheTeam,
    reader: Principal,
) -> Event:
    """One event of the timeline, with nothing left out but credentials. Reading it is audited."""
    async with database.connection() as connection:
        row = await _unexpired(request, team, connection, id)
        found = await timeline.read(
            config, keyring, audit.redactor, connection, row, seq - 1, 1, detecting=detector is not None, whole=True
        )
        if not found.events:
            raise NotFound("this conversation has no such event")
        detail = {"first": seq, "last": seq, "whole": True}
        await audit.record(connection, Record("conversation.read", reader, row.agent, id, detail=detail))
    return found.events[0]


@routes.get(
    "/conversations/{id}/events/{seq}/attachments/{index}",
    response_class=Response,
    responses={200: {"content": {each: {} for each in (attachments.ANY_FILE, *attachments.PICTURES)}}},
    openapi_extra=OVERSEER,
)
async def read_attachment(
    id: str,
    seq: Seq,
    index: Annotated[int, Path(ge=0)],
    request: Request,
    audit: TheAudit,
    database: TheDatabase,
    keyring: TheKeyring,
    team: TheTeam,
    reader: Principal,
) -> Response:
    """The bytes of one of an event's `attachments`. Nothing in them is masked. Reading it is audited."""
    async with database.connection() as connection:
        row = await _unexpired(request, team, connection, id)
        event = await events.get(connection, keyring, id, seq)
        if event is None or (found := attachments.content(event, index)) is None:
            raise NotFound("no such attachment is stored")
        detail = {"first": seq, "last": seq, "attachment": index}
        await audit.record(connection, Record("conversation.read", reader, row.agent, id, detail=detail))
    data, media_type = found
    headers = {
        "Content-Disposition": f'attachment; filename="{row.id}-{seq}-{index}{guess_extension(media_type)}"',
        "X-Content-Type-Options": "nosniff",
    }
    return Response(data, media_type=media_type, headers=headers)


async def _unexpired(request: Request, team: Team, connection: Connection, id: str) -> ConversationRow:
    row = (await _readable(request, team, connection, id)).row
    if row.expired:
        raise Gone("this conversation's content has expired (retention.content_days); its audit records remain")
    return row


async def _readable(request: Request, team: Team, connection: Connection, id: str) -> Summary:
    found = await summaries.get(connection, id)
    if found is None or found.row.agent not in (team if found.reviewable else team_in(request, AUDITOR)):
        raise NotFound("there is no such conversation, or none that your role may read")
    return found


def _conversation(keyring: Keyring, redactor: Redactor, summary: Summary) -> Conversation:
    user = user_of(keyring, summary.row)
    return Conversation(
        **vars(summary.row), **vars(summary), user=User(id=redactor.text(user.id), roles=user.roles) if user else None
    )
