"""The application asks its end user about a hold, and passes on the answer."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field
from starlette.requests import Request

from sentinel_gate.doors.asgi import confirmations_of
from sentinel_gate.doors.http.calls import Call, Name, as_call
from sentinel_gate.doors.http.routing import AGENT, Body, Principal, TheGate, router
from sentinel_gate.enforce.gate import Gate
from sentinel_gate.refusals import Conflict
from sentinel_gate.review.confirmations import Invitation
from sentinel_gate.review.questions import Argument, Subject

routes = router("calls")

_CHANNEL = "application"


class Answer(Body):
    user: Name | None = Field(description="Who answered. Null only if the conversation was opened with no end user.")


class Confirmation(Answer):
    digest: str = Field(description="Of the call that the user was shown.")


class Declination(Answer):
    digest: str | None = None
    reason: str | None = Field(None, max_length=2000, description="The agent reads it.")


class Question(BaseModel):
    """In plain words, with invisible characters escaped and credentials masked. Others wrote its values."""

    text: str = Field(description="All of the question, for a place that shows plain text.")
    summary: str
    targets: list[Subject]
    arguments: list[Argument]
    warnings: list[str]
    reasons: list[str]
    expires_at: datetime
    digest: str

    @staticmethod
    def members(invitation: Invitation) -> dict[str, Any]:
        return {**vars(invitation.question), "text": invitation.question.as_text(), "digest": invitation.digest}


class QuestionForUser(Question):
    user: str | None = Field(description="Whom to ask: the conversation's end user.")
    url: str = Field(description="A page on which they can answer, once. It must never reach the model.")


@routes.get("/calls/{id}/question", openapi_extra=AGENT)
async def read_question(id: str, request: Request, gate: TheGate, agent: Principal) -> QuestionForUser:
    """What to ask the end user about a hold whose approval is `confirmable`."""
    invitation = await confirmations_of(request).invitation(agent, await _approval_of(gate, agent, id))
    return QuestionForUser(**Question.members(invitation), user=invitation.user, url=invitation.page_url)


@routes.post("/calls/{id}/confirm", response_model_exclude_unset=True, openapi_extra=AGENT)
async def confirm_call(id: str, body: Confirmation, request: Request, gate: TheGate, agent: Principal) -> Call:
    """For a hold whose approval is `confirmable`. Then send the call again with its token. No model may do this."""
    approval = await _approval_of(gate, agent, id)
    await confirmations_of(request).confirm(agent, approval, digest=body.digest, user=body.user, channel=_CHANNEL)
    return as_call(await gate.outcomes.of(agent, id))


@routes.post("/calls/{id}/decline", response_model_exclude_unset=True, openapi_extra=AGENT)
async def decline_call(id: str, body: Declination, request: Request, gate: TheGate, agent: Principal) -> Call:
    approval = await _approval_of(gate, agent, id)
    await confirmations_of(request).decline(
        agent, approval, user=body.user, channel=_CHANNEL, digest=body.digest, reason=body.reason
    )
    return as_call(await gate.outcomes.of(agent, id))


async def _approval_of(gate: Gate, agent: str, call: str) -> str:
    outcome = await gate.outcomes.of(agent, call)
    if outcome.approval is None:
        raise Conflict(f"this call was not held: it is {outcome.status}")
    return outcome.approval.id
