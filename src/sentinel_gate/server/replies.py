"""The server's own refusals, each in the form that the door's clients read."""

from collections.abc import Mapping

from starlette.responses import JSONResponse, Response
from starlette.types import Scope

from sentinel_gate.doors.http.problems import problem
from sentinel_gate.doors.proxy.app import PREFIX
from sentinel_gate.doors.proxy.outlet import error_document


def refusal(scope: Scope, status: int, cause: str, headers: Mapping[str, str] | None = None) -> Response:
    # A provider's SDK shows the cause only if it comes in the provider's own form.
    if scope["path"].startswith(PREFIX):
        return JSONResponse(error_document(None, status, cause), status, headers)
    return problem(status, cause, headers)
