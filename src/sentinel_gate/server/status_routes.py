"""`GET /metrics` and `GET /v1/status`: about the server itself, for auditors and admins."""

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from sentinel_gate.doors.asgi import record_refusal
from sentinel_gate.doors.http.problems import problem
from sentinel_gate.doors.http.routing import AUDITOR, team_in
from sentinel_gate.server.monitor import Monitor
from sentinel_gate.server.status import Status

_METRICS, _STATUS = "/metrics", "/v1/status"
_FORBIDDEN = (403, "this needs a key with the role auditor or admin, for all agents")


def with_status_routes(doors: ASGIApp, monitor: Monitor, status: Status) -> ASGIApp:
    """Goes behind authentication."""

    async def answer(request: Request) -> Response:
        if "sentinel.key" not in request.scope:
            return problem(401, "send a key as 'Authorization: Bearer KEY'", {"WWW-Authenticate": "Bearer"})
        if team_in(request, AUDITOR).limited:
            await record_refusal(request, *_FORBIDDEN)
            return problem(*_FORBIDDEN)
        if request.scope["path"] == _STATUS:
            return JSONResponse(status.of_server())
        return Response(await monitor.text(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    async def routed(scope: Scope, receive: Receive, send: Send) -> None:
        ours = scope["path"] in (_METRICS, _STATUS) and scope["method"] == "GET"
        await (await answer(Request(scope)) if ours else doors)(scope, receive, send)

    return routed
