"""The approver's routes: approvals, grants, flags, and calls whose outcome is unknown."""

from datetime import datetime, timedelta
from typing import Annotated, Any, Literal

from fastapi import Query
from pydantic import BaseModel, Field
from starlette.requests import Request

from sentinel_gate.api.dependencies import TheDatabase, TheReview
from sentinel_gate.doors.asgi import record_refusal
from sentinel_gate.doors.http.routing import APPROVER, Body, Limit, Page, Principal, TheGate, TheTeam, page, router
from sentinel_gate.enforce.intake import standing_name
from sentinel_gate.kernel.approvals import State
from sentinel_gate.kernel.conversation import Origin
from sentinel_gate.kernel.passages import Passage
from sentinel_gate.kernel.tools import Effect
from sentinel_gate.kernel.verdicts import Reason, Status
from sentinel_gate.refusals import NotFound, Refusal
from sentinel_gate.review.cases import Case
from sentinel_gate.review.decisions import Review
from sentinel_gate.store import grants
from sentinel_gate.store.events import ScanState
from sentinel_gate.store.grants import Grant

routes = router("approvals")

Note = Annotated[str, Field(max_length=2000)]


class User(BaseModel):
    id: str
    roles: tuple[str, ...] = ()


class Target(BaseModel):
    path: str
    role: Literal["to", "ref", "link"]
    kind: str
    value: Any
    origin: Origin
    passage: Passage | None = Field(description="Where untrusted content holds a value of unknown origin.")


class Copied(BaseModel):
    path: str
    passage: Passage | None


class Flag(BaseModel):
    event: int
    state: ScanState
    score: float | None
    source: str
    passage: Passage | None


class EarlierRejection(BaseModel):
    id: str
    rejected_by: str
    rejection: str | None
    created_at: datetime


class Approval(BaseModel):
    """Once its conversation's content has expired, `digest` is null and the members after it are empty."""

    id: str
    state: State
    agent: str
    conversation: str
    tool: str
    created_at: datetime
    expires_at: datetime
    required: int
    approved_by: list[str]
    rejected_by: str | None
    rejection: str | None
    confirmable: bool = Field(description="The conversation's end user may decide it too.")
    by_end_user: bool
    channel: str | None = Field(description="How its latest decision arrived, such as `console`, `slack` or `grant`.")
    superseded: bool = Field(description="It is `used` with no approval: the call came again, and nothing held it.")
    earlier_rejection: EarlierRejection | None = Field(description="Of the same call, if this one is pending.")
    digest: str | None
    masked: bool = Field(description="Something that looks like a credential is masked. `reveal` shows it.")
    grantable: bool
    patterns: list[str] = Field(description="What a grant could cover in place of the targets. `*` is any target.")
    cannot_approve: str | None = Field(description="Why you may not approve it, although it is pending.")
    effect: Effect | None = None
    arguments: dict[str, Any] = {}
    reasons: list[Reason] = []
    user: User | None = None
    asked: list[str] = Field([], description="The user's latest messages.")
    targets: list[Target] = []
    more_targets: int = Field(0, description="How many more the arguments hold than `targets` lists.")
    copied: list[Copied] = []
    flags: list[Flag] = []


class Approve(Body):
    digest: str = Field(description="The digest that the approver was shown.")


class Reject(Body):
    reason: Note | None = None


class Seen(Approve):
    id: str = Field(pattern=r"^\w{1,64}$")


class Decisions(Reject):
    decision: Literal["approve", "reject"]
    approvals: list[Seen] = Field(min_length=1, max_length=200)


class Decided(BaseModel):
    id: str
    state: State | None = Field(description="Null if it was refused.")
    refusal: str | None = None


class NewGrant(Body):
    approval: str = Field(description="The approval whose call's targets are to be trusted for its tool.")
    uses: int = Field(ge=1, le=1_000_000)
    ttl_seconds: int = Field(ge=1, le=366 * 86_400)
    scope: Literal["conversation", "agent"] = Field(
        "conversation", description="`agent`: every conversation of this agent with the same end user."
    )
    pattern: str | None = Field(None, description="One of the approval's `patterns`. Unless given, the exact targets.")


class ClearFlags(Body):
    events: list[Annotated[int, Field(ge=1, lt=2**31)]] = Field(min_length=1, max_length=1000)
    reason: Note | None = None


class Cleared(BaseModel):
    events: list[int]


class Renewal(Body):
    agent: str
    user: str | None = None


class Renewed(BaseModel):
    previous: str | None = Field(description="The conversation that was left; null if there was none.")


class UnknownCall(BaseModel):
    id: str
    agent: str
    conversation: str
    tool: str | None
    arguments: Any
    created_at: datetime


class Resolution(Body):
    status: Literal["executed", "failed"]
    note: Note | None = None


async def _approvals(review: Review, approver: str, *cases: Case) -> list[Approval]:
    return [
        Approval(
            **{**vars(case.approval), "state": case.approval.state, **case.shown},
            digest=case.digest,
            masked=case.masked,
            grantable=case.grantable,
            patterns=case.patterns,
            earlier_rejection=EarlierRejection(**vars(case.earlier_rejection)) if case.earlier_rejection else None,
            cannot_approve=obstacle,
        )
        for case, obstacle in zip(cases, await review.obstacles(cases, approver), strict=True)
    ]


async def _approval(review: Review, approver: str, case: Case) -> Approval:
    return (await _approvals(review, approver, case))[0]


@routes.get("/approvals", openapi_extra=APPROVER)
async def list_approvals(
    review: TheReview,
    approver: Principal,
    state: State | None = None,
    order: Literal["newest", "oldest"] = "newest",
    q: Annotated[str, Query(max_length=256, description="A part of a name, rule, reason or argument.")] = "",
    cursor: str | None = None,
    limit: Limit = 100,
) -> Page[Approval]:
    """With `q`, a page can be short or empty and have a `next`."""
    cases, next = await review.page(state, cursor, limit, oldest_first=order == "oldest", text=q.strip())
    return Page(items=await _approvals(review, approver, *cases), next=next)


@routes.post("/approvals/decide", openapi_extra=APPROVER)
async def decide_many(body: Decisions, request: Request, review: TheReview, approver: Principal) -> Page[Decided]:
    """Decides each pending approval by its own digest. One that is refused does not stop the others."""
    items = []
    for seen in body.approvals:
        try:
            if body.decision == "approve":
                case = await review.approve(seen.id, seen.digest, approver)
            else:
                case = await review.reject(seen.id, body.reason, approver, seen.digest)
            items.append(Decided(id=seen.id, state=case.approval.state))
        except Refusal as refusal:
            await record_refusal(request, refusal.status, str(refusal))
            items.append(Decided(id=seen.id, state=None, refusal=str(refusal)))
    return Page(items=items, next=None)


@routes.get("/approvals/{id}", openapi_extra=APPROVER)
async def read_approval(id: str, review: TheReview, approver: Principal) -> Approval:
    return await _approval(review, approver, await review.show(id))


@routes.post("/approvals/{id}/reveal", openapi_extra=APPROVER)
async def reveal_approval(id: str, review: TheReview, approver: Principal) -> Approval:
    """The approval with nothing masked. This is audited."""
    return await _approval(review, approver, await review.reveal(id, approver))


@routes.post("/approvals/{id}/approve", openapi_extra=APPROVER)
async def approve(id: str, body: Approve, review: TheReview, approver: Principal) -> Approval:
    return await _approval(review, approver, await review.approve(id, body.digest, approver))


@routes.post("/approvals/{id}/reject", openapi_extra=APPROVER)
async def reject(id: str, body: Reject, review: TheReview, approver: Principal) -> Approval:
    return await _approval(review, approver, await review.reject(id, body.reason, approver))


@routes.post("/grants", status_code=201, openapi_extra=APPROVER)
async def create_grants(body: NewGrant, review: TheReview, approver: Principal) -> Page[Grant]:
    """One grant for each target or pattern, in place of any that is open. The held call is approved, as one use."""
    lifetime = timedelta(seconds=body.ttl_seconds)
    everywhere = body.scope == "agent"
    made = await review.grant(body.approval, approver, body.uses, lifetime, everywhere=everywhere, pattern=body.pattern)
    return Page(items=made, next=None)


@routes.get("/grants", openapi_extra=APPROVER)
async def list_grants(
    database: TheDatabase, team: TheTeam, cursor: str | None = None, limit: Limit = 100
) -> Page[Grant]:
    """The open ones, newest first."""
    async with database.connection() as connection:
        return page(await grants.page(connection, team, cursor, limit + 1), limit, lambda grant: grant.id)


@routes.post("/grants/{id}/revoke", openapi_extra=APPROVER)
async def revoke_grant(id: str, review: TheReview, approver: Principal) -> Grant:
    return await review.revoke_grant(id, approver)


@routes.post("/conversations/{id}/flags/clear", openapi_extra=APPROVER)
async def clear_flags(id: str, body: ClearFlags, review: TheReview, approver: Principal) -> Cleared:
    """Overrule the detector on the events named in an approval's `flags`. The conversation stays tainted."""
    return Cleared(events=await review.clear_flags(id, body.events, approver, body.reason))


@routes.post("/conversations/renew", openapi_extra=APPROVER)
async def renew_standing_conversation(body: Renewal, gate: TheGate, team: TheTeam, approver: Principal) -> Renewed:
    """End the conversation that takes an agent's MCP calls when it names none. Its next call opens a new one."""
    if body.agent not in team:
        raise NotFound("that is not one of your agents")
    return Renewed(previous=await gate.intake.renew(body.agent, standing_name(body.user), approver))


@routes.get("/calls", openapi_extra=APPROVER)
async def list_unknown_calls(
    review: TheReview, status: Literal["unknown"] = "unknown", cursor: str | None = None, limit: Limit = 100
) -> Page[UnknownCall]:
    found = await review.unknown_calls(cursor, limit + 1)
    items = [UnknownCall(**vars(call), tool=tool, arguments=arguments) for call, tool, arguments in found]
    return page(items, limit, lambda call: call.id)


@routes.post("/calls/{id}/resolve", status_code=204, openapi_extra=APPROVER)
async def resolve_call(id: str, body: Resolution, review: TheReview, approver: Principal) -> None:
    """Record what you found at the tool itself. Nothing is run."""
    await review.resolve(id, Status(body.status), approver, body.note)
