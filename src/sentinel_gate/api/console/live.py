"""What waits for a person, and a stream that says when it changes, on whichever server that happens."""

import asyncio
import contextvars
import json
import time
from collections.abc import AsyncIterator
from contextlib import suppress

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import StreamingResponse

from sentinel_gate.api._registry import READER, TheCaller
from sentinel_gate.api.dependencies import TheDatabase, database_of, waiting_of
from sentinel_gate.doors.asgi import key_of
from sentinel_gate.doors.http.routing import ADMIN, ANY_TEAM, APPROVER, OVERSEER, PERSON, may_use, router, team_in
from sentinel_gate.refusals import Unavailable
from sentinel_gate.store import changes, sessions
from sentinel_gate.store.changes import Topic
from sentinel_gate.store.database import Database
from sentinel_gate.store.teams import Team

routes = router("live")

_EVENT_STREAM = "text/event-stream"
_PAUSE_SECONDS = 0.15
_PING_SECONDS = 5
# The trail changes with every call.
_AUDIT_SECONDS = 2
# Each count and topic is for the team that the caller has in its audience.
_ANY_PERSON = {**PERSON, **ANY_TEAM}
_AUDIENCES = {
    Topic.APPROVALS: APPROVER,
    Topic.GRANTS: APPROVER,
    Topic.CALLS: APPROVER,
    Topic.AGENTS: PERSON,
    Topic.DISPUTES: READER,
    Topic.AUDIT: OVERSEER,
    Topic.TOOLS: OVERSEER,
    Topic.KEYS: ADMIN,
    Topic.WEBHOOKS: READER,
}

Marks = dict[Topic, str | None]


class Waiting(BaseModel):
    """Null where your roles may not see them."""

    approvals: int | None
    unknown_calls: int | None
    disputes: int | None
    overdue_disputes: int | None


class Watch:
    """All streams for the same agents share one query at a time. With none open, there is no query."""

    def __init__(self, database: Database, team: Team, audited: Team) -> None:
        self._teams = team, audited
        self._database = database
        self._round: asyncio.Task[Marks | None] | None = None
        self._took = 0.0

    async def next(self) -> Marks | None:
        """None while the database is away."""
        if self._round is None or self._round.done():
            self._round = asyncio.create_task(self._look(), context=contextvars.Context())
        return await asyncio.shield(self._round)

    async def _look(self) -> Marks | None:
        # A database that is slow to answer is asked less often.
        await asyncio.sleep(min(max(_PAUSE_SECONDS, 2 * self._took), _PING_SECONDS))
        began = time.monotonic()
        with suppress(Unavailable):
            async with self._database.connection() as connection:
                marks = await changes.marks(connection, *self._teams)
            self._took = time.monotonic() - began
            return marks
        return None


@routes.get("/waiting", openapi_extra=_ANY_PERSON)
async def count_waiting(request: Request, database: TheDatabase, caller: TheCaller) -> Waiting:
    """Pending approvals, calls whose outcome is unknown, and open disputes."""
    async with database.connection() as connection:
        found = await changes.backlog(connection, team_in(request, APPROVER), caller.confined_to)
    approver, reader = may_use(request, APPROVER), not team_in(request, READER).limited
    return Waiting(
        approvals=found.approvals if approver else None,
        unknown_calls=found.unknown_calls if approver else None,
        disputes=found.disputes if reader else None,
        overdue_disputes=found.overdue_disputes if reader else None,
    )


@routes.get(
    "/events",
    response_class=StreamingResponse,
    responses={200: {"content": {_EVENT_STREAM: {}}}},
    openapi_extra=_ANY_PERSON,
)
async def stream_events(request: Request) -> StreamingResponse:
    """Server-sent events: `ready`, then `changed` with `{"topic"}`, and `ping` every five seconds.

    The topics are approvals, grants, calls, agents, disputes, audit, tools, keys and webhooks. After `ready`, read what
    you show again.
    """
    headers = {"Cache-Control": "no-store, no-transform", "X-Accel-Buffering": "no"}
    return StreamingResponse(_events(request), media_type=_EVENT_STREAM, headers=headers)


async def _events(request: Request) -> AsyncIterator[str]:
    teams = team_in(request, APPROVER), team_in(request, OVERSEER)
    watch: Watch = request.app.state.watches.setdefault(teams, Watch(database_of(request), *teams))
    topics = [topic for topic, roles in _AUDIENCES.items() if may_use(request, roles)]
    if Topic.DISPUTES in topics and team_in(request, READER).limited:
        topics.remove(Topic.DISPUTES)
    if (first := await watch.next()) is None:
        return
    told = {topic: first[topic] for topic in topics}
    yield "retry: 1000\n" + _event("ready")
    pinged = told_of_audit = time.monotonic()
    while not waiting_of(request).ended.is_set() and (marks := await watch.next()):
        now = time.monotonic()
        for topic in topics:
            if marks[topic] == told[topic] or (topic is Topic.AUDIT and now - told_of_audit < _AUDIT_SECONDS):
                continue
            told[topic] = marks[topic]
            told_of_audit = now if topic is Topic.AUDIT else told_of_audit
            yield _event("changed", topic=topic)
        if now - pinged >= _PING_SECONDS:
            if not await _still_admitted(request):
                return
            pinged = now
            yield _event("ping")


async def _still_admitted(request: Request) -> bool:
    session = request.scope.get("sentinel.session")
    with suppress(Unavailable):
        async with database_of(request).connection() as connection:
            if session:
                return await sessions.is_live(connection, session.id)
            return await changes.key_is_active(connection, key_of(request).id)
    return False


def _event(name: str, **data: str) -> str:
    return f"event: {name}\ndata: {json.dumps(data)}\n\n"
