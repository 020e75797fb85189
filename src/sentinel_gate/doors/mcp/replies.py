"""Outcomes as MCP results, in words that tell a model what to do next.

A hold that is still open is an error result, which every client passes on. For the end user's, see `elicitation.py`.
"""

import json

from mcp.shared.exceptions import MCPError
from mcp_types import CallToolResult

from sentinel_gate.doors.mcp.callers import Caller
from sentinel_gate.doors.mcp.names import WAIT_TOOL
from sentinel_gate.enforce.requests import CallOutcome, Ticket
from sentinel_gate.kernel.approvals import State
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.events import Result
from sentinel_gate.kernel.verdicts import Status

_REPEATED = "Sentinel: an identical call has just been made. It was not run again; this is the first call's outcome."
_DECIDED = {
    State.PENDING: "Still pending: nobody has decided yet. Wait again, or tell the user that it is waiting.",
    State.APPROVED: "Approved. Retry the same call now, with exactly the same arguments. It will run once.",
    State.USED: "Approved, and the call has already run. Do not send it again.",
    State.EXPIRED: "Expired before anyone approved it. The call was not executed.",
}


def said(text: str, *, error: bool) -> CallToolResult:
    return CallToolResult.model_validate({"content": [_text(text)], "isError": error})


def of_outcome(outcome: CallOutcome, caller: Caller) -> dict[str, Json]:
    """A `CallToolResult`, as JSON."""
    urls = caller.gate.urls
    about: dict[str, Json] = {
        "id": outcome.id,
        "status": outcome.status.value,
        "digest": outcome.digest,
        "reasons": [vars(reason) for reason in outcome.verdict.reasons],
        "repeated": outcome.repeated,
    }
    why = " ".join(f"[{reason.rule}] {reason.message}" for reason in outcome.verdict.reasons)
    if outcome.result is not None:
        reply = _passed_through(outcome.result, outcome.repeated)
        if not isinstance(reply.get("structuredContent", {}), dict) and caller.takes_only_objects:
            text = json.dumps(reply.pop("structuredContent"), ensure_ascii=False)
            if _text(text) not in reply["content"]:
                reply["content"] = [*reply["content"], _text(text)]
    elif outcome.status is Status.HELD and outcome.approval:
        id, state, page = outcome.approval.id, outcome.approval.state.value, urls.approval_page(outcome.approval.id)
        about["approval"] = {"id": id, "state": state, "url": urls.approval(id), "console_url": page}
        reply = _error(
            f"Not executed: this call is waiting for approval by a person, at {page}\nWhy: {why}\n"
            f"Retry the same call, with exactly the same arguments, once it is approved. "
            f'{WAIT_TOOL} with approval_id "{id}" waits for the decision.'
        )
    elif outcome.status is Status.DENIED:
        reply = _error(f"Not executed: Sentinel denied this call. {why}")
    else:
        text = outcome.doubt or f"A person found that this call has {outcome.status}. Its result was not recorded."
        reply = {"content": [_text(text)], "isError": outcome.status is not Status.EXECUTED}
    if outcome.repeated:
        reply["content"] = [*reply["content"], _text(_REPEATED)]
    return {"isError": False, "resultType": "complete", **reply, "_meta": {"sentinel/call": about}}


def of_ticket(ticket: Ticket) -> CallToolResult:
    rejected = f"Rejected: {ticket.rejection or 'no reason given'}. The call was not executed. Do not retry it."
    return said(_DECIDED.get(ticket.state, rejected), error=False)


def _passed_through(result: Result, repeated: bool) -> dict[str, Json]:
    if result.code is not None and result.error is not None:
        raise MCPError(result.code, result.error + f" ({_REPEATED})" * repeated)
    if result.blocks is not None:
        structured = {"structuredContent": result.value} if result.structured else {}
        return {"content": result.blocks, "isError": result.error is not None, **structured}
    if result.error is not None:
        return _error(result.error)
    text = result.value if isinstance(result.value, str) else json.dumps(result.value, ensure_ascii=False)
    return {"content": [_text(text)], **({"structuredContent": result.value} if isinstance(result.value, dict) else {})}


def _error(text: str) -> dict[str, Json]:
    return {"content": [_text(text)], "isError": True}


def _text(text: str) -> Json:
    return {"type": "text", "text": text}
