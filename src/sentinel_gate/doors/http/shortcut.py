"""The route that every call takes, without the framework, for a call that can be decided from memory."""

import re

from pydantic import ValidationError
from pydantic_core import to_json
from starlette.requests import Request
from starlette.responses import Response

from sentinel_gate.doors.asgi import LONGEST_NAME, gate_of, key_of
from sentinel_gate.doors.http.calls import NewCall, call_members
from sentinel_gate.enforce.capacity import Busy
from sentinel_gate.enforce.requests import CallRequest
from sentinel_gate.enforce.turns import NeedsLock
from sentinel_gate.kernel.canonical import NotStrict, parse

PATH = re.compile(r"/v1/conversations/(\w+)/calls", re.ASCII)


async def make_call(request: Request, body: bytes) -> Response | None:
    """None if nothing was done: the ordinary route then takes the request, and words any refusal."""
    gate, key, path = gate_of(request), key_of(request), PATH.fullmatch(request.scope["path"])
    once = request.headers.get("idempotency-key")
    if path is None or not (once is None or 0 < len(once) <= LONGEST_NAME):
        return None
    try:
        call = NewCall.model_validate(parse(body, max_depth=gate.parts.config.settings.limits.max_depth))
    except (NotStrict, ValidationError):
        return None
    if call.approval_token is not None:
        return None
    asked = CallRequest(key.name, path[1], call.tool, call.arguments, None, once, call.redeem, presumed={"key": key.id})
    try:
        outcome = await gate.enforcement.call_unshielded(asked)
    except (NeedsLock, Busy):
        return None
    return Response(to_json(call_members(outcome), inf_nan_mode="null"), media_type="application/json")
