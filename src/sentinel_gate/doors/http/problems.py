"""Errors, as RFC 9457 problem documents."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from sentinel_gate.doors.asgi import gate_of, record_refusal
from sentinel_gate.kernel.canonical import NotStrict
from sentinel_gate.refusals import Refusal, Unauthenticated, Unavailable

MEDIA_TYPE = "application/problem+json"
CHALLENGE = {"WWW-Authenticate": "Bearer"}
FAILURE = (500, "the gate failed; its log says why")
_MOST_FAULTS = 5
_LONGEST_KEY = 64


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    document = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail)
    return JSONResponse(document.model_dump(), status, headers, MEDIA_TYPE)


def unavailable(error: Unavailable) -> tuple[int, str, dict[str, str]]:
    return 503, f"{error}, so the request was refused", {"Retry-After": "1"}


def may_record(request: Request) -> bool:
    """Whoever has no key must not be able to fill the trail."""
    return "sentinel.key" in request.scope or not request.app.state.recordable.take()


def install(app: FastAPI) -> None:
    for kind in (Refusal, NotStrict, RequestValidationError, HTTPException, Unavailable):
        app.add_exception_handler(kind, _handle)
    app.add_exception_handler(Exception, lambda *_: problem(*FAILURE))


async def _handle(request: Request, error: Exception) -> Response:
    if isinstance(error, Unavailable):
        return problem(*unavailable(error))
    headers: Mapping[str, str] | None = None
    status, detail = 400, str(error)
    if isinstance(error, Refusal):
        status, headers = error.status, CHALLENGE if isinstance(error, Unauthenticated) else None
    elif isinstance(error, HTTPException):
        status, detail, headers = error.status_code, f"{error.detail}; the routes are at /openapi.json", error.headers
    elif isinstance(error, RequestValidationError):
        # Where and why, but never the value, which may be a credential.
        detail = "; ".join(
            ".".join(str(step) if len(str(step)) <= _LONGEST_KEY else "…" for step in fault["loc"])
            + f": {fault['msg']}"
            for fault in error.errors()[:_MOST_FAULTS]
        )
    detail = gate_of(request).audit.redactor.text(detail)
    if may_record(request):
        await record_refusal(request, status, detail)
    return problem(status, detail, headers)
