"""The agent's routes: conversations, calls and results."""

import json
from dataclasses import replace
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from fastapi import Header, Query
from pydantic import BaseModel, Field, model_validator
from pydantic_core import to_json
from starlette.requests import Request
from starlette.responses import Response

from sentinel_gate.doors.asgi import LONGEST_NAME, gate_of, key_of
from sentinel_gate.doors.http.routing import AGENT, ANY_NUMBER, Body, Principal, TheGate, router
from sentinel_gate.enforce.requests import CallOutcome, CallRequest
from sentinel_gate.kernel.approvals import State
from sentinel_gate.kernel.events import Message, Provenance, Result, User
from sentinel_gate.kernel.results import other_blocks
from sentinel_gate.kernel.verdicts import Outcome, Reason, Status

routes = router("calls")

Name = Annotated[str, Field(min_length=1, max_length=LONGEST_NAME)]
_MOST_MESSAGES = 1000
_MOST_ROLES = 100


class NewMessage(Body):
    provenance: Literal["SYSTEM", "USER_INPUT", "UNTRUSTED_CONTEXT"]
    text: str
    private: bool = Field(False, description="It holds private data, as a private tool's result would.")


class Messages(Body):
    messages: list[NewMessage] = Field(max_length=_MOST_MESSAGES)

    def labelled(self) -> list[Message]:
        return [Message(Provenance(message.provenance), message.text, message.private) for message in self.messages]


class EndUser(Body):
    id: Name
    roles: list[Name] = Field([], max_length=_MOST_ROLES)
    profile: list[Annotated[str, Field(max_length=1000)]] = Field(
        [], max_length=100, description="Details, such as a name, that the user is content to share."
    )


class NewConversation(Messages):
    messages: list[NewMessage] = Field([], max_length=_MOST_MESSAGES)
    user: EndUser | None = None
    name: Name | None = Field(None, description="A name of your own, for the header Sentinel-Conversation.")


class ConversationId(BaseModel):
    id: str


class NewCall(Body):
    tool: str
    arguments: dict[str, Any] = Field({})
    approval_token: str | None = None
    redeem: bool = Field(
        False, description="Without a token, use the latest approval of this payload, if it is decided."
    )


class Report(Body):
    """One of the two."""

    result: Any = None
    error: Any = None

    @model_validator(mode="after")
    def _one_of_the_two(self) -> Self:
        if ("result" not in self.model_fields_set) if self.error is None else (self.result is not None):
            raise ValueError("give either 'result' or 'error'")
        return self


class CallApproval(BaseModel):
    id: str
    token: str
    state: State
    expires_at: datetime
    rejection: str | None
    confirmable: bool = Field(description="It is pending, and the conversation's end user may decide it.")


class Call(BaseModel):
    id: str
    status: Status = Field(description="`running` is seen only when a call is read while another request runs it.")
    verdict: Outcome = Field(description="What the rules said. In observe mode a call runs whatever they say.")
    digest: str
    reasons: list[Reason]
    result: Any = None
    content: list[Any] = Field([], description="An MCP result's content blocks that say more than `result`.")
    error: str = Field("", description="Why the status is `failed` or `unknown`.")
    approval: CallApproval | None = None
    repeated: bool = Field(False, description="This is an earlier request's outcome. Nothing was run or released anew.")


def as_call(outcome: CallOutcome) -> Call:
    return Call(**call_members(outcome))


def call_members(outcome: CallOutcome) -> dict[str, Any]:
    """Those of `Call` that are set, in its order."""
    verdict = outcome.verdict
    members: dict[str, Any] = {
        "id": outcome.id,
        "status": str(outcome.status),
        "verdict": str(verdict.outcome),
        "digest": outcome.digest,
        "reasons": [vars(reason) for reason in verdict.reasons],
    }
    if (result := outcome.result) and result.error is None:
        members["result"] = result.value
        if blocks := [block for _, block in other_blocks(result)]:
            members["content"] = blocks
    if result and result.error is not None:
        members["error"] = result.error
    elif outcome.doubt:
        members["error"] = outcome.doubt
    if outcome.approval:
        members["approval"] = vars(outcome.approval)
    if outcome.repeated:
        members["repeated"] = True
    return members


@routes.post("/conversations", status_code=201, openapi_extra=AGENT)
async def open_conversation(body: NewConversation, gate: TheGate, agent: Principal) -> ConversationId:
    user = User(body.user.id, tuple(body.user.roles), tuple(body.user.profile)) if body.user else None
    return ConversationId(id=await gate.intake.open(agent, body.labelled(), user, body.name))


@routes.post("/conversations/{id}/messages", openapi_extra=AGENT)
async def add_messages(id: str, body: Messages, gate: TheGate, agent: Principal) -> ConversationId:
    """Send each message before the model reads it."""
    await gate.intake.add(agent, id, body.labelled())
    return ConversationId(id=id)


@routes.post("/conversations/{id}/calls", response_model=Call, openapi_extra=AGENT)
async def make_call(
    id: str,
    body: NewCall,
    http: Request,
    idempotency_key: Annotated[str | None, Header(min_length=1, max_length=LONGEST_NAME)] = None,
) -> Response:
    """A verdict is no error: a held or denied call is a 200."""
    # This is the busiest route. FastAPI's dependencies and its check of the reply would add a tenth to its cost.
    key = key_of(http)
    request = CallRequest(
        key.name, id, body.tool, body.arguments, body.approval_token, idempotency_key, body.redeem, key=key.id
    )
    outcome = await gate_of(http).enforcement.call(request)
    return Response(to_json(call_members(outcome)), media_type="application/json")


@routes.post("/calls/{id}/result", response_model_exclude_unset=True, openapi_extra=AGENT | ANY_NUMBER)
async def report_result(id: str, body: Report, gate: TheGate, agent: Principal) -> Call:
    """Report a released call's result before the model reads it, and give the model the one in the reply."""
    error = (
        body.error if body.error is None or isinstance(body.error, str) else json.dumps(body.error, ensure_ascii=False)
    )
    await gate.intake.report(agent, Result(id, body.result, error))
    return as_call(await gate.outcomes.of(agent, id))


@routes.get("/calls/{id}", response_model_exclude_unset=True, openapi_extra=AGENT)
async def read_call(
    id: str,
    gate: TheGate,
    agent: Principal,
    wait: Annotated[float, Query(ge=0, le=60, description="Seconds to wait for a pending approval to be decided.")] = 0,
) -> Call:
    """A held call stays `held`; the state of its approval says when to send it again with the token."""
    outcome = await gate.outcomes.of(agent, id)
    if outcome.approval:
        outcome = replace(outcome, approval=await gate.outcomes.when_decided(agent, outcome.approval.id, wait))
    return as_call(outcome)
