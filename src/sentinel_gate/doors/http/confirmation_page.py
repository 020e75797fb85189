"""The page on which an end user answers one hold. It needs no account: the code in its link stands for them."""

import hashlib
import re
from base64 import b64encode
from importlib.resources import files

from pydantic import Field
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from sentinel_gate.config.urls import CONFIRMATION_PAGE
from sentinel_gate.doors.asgi import confirmations_of
from sentinel_gate.doors.http.confirmations import Question
from sentinel_gate.doors.http.routing import NO_KEY, Body, router
from sentinel_gate.refusals import Conflict
from sentinel_gate.review.confirmations import PAGE

routes = router("confirmation")

OPEN_ROUTES = {("GET", CONFIRMATION_PAGE), ("POST", "/v1/confirmation/question"), ("POST", "/v1/confirmation/answer")}

_HTML = files(__package__).joinpath("confirmation_page.html").read_text("utf-8")
_POLICY = "default-src 'none'; connect-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'" + "".join(
    f"; {tag}-src 'sha256-{b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"
    for tag, content in re.findall(r"<(script|style)>(.*?)</\1>", _HTML, re.DOTALL)
)
_NO_STORE = {"Cache-Control": "no-store"}
_HEADERS = {"Content-Security-Policy": _POLICY, "Referrer-Policy": "no-referrer", "X-Content-Type-Options": "nosniff"}


class Code(Body):
    code: str = Field(description="What follows `#` in the page's link.")


class PageAnswer(Code):
    digest: str
    confirmed: bool


async def page(_: Request) -> Response:
    """The same for every hold, so a program that previews the link learns nothing and decides nothing."""
    return HTMLResponse(_HTML, headers=_HEADERS | _NO_STORE)


@routes.post("/confirmation/question", openapi_extra=NO_KEY)
async def read_page_question(body: Code, request: Request, response: Response) -> Question:
    response.headers.update(_NO_STORE)
    return Question(**Question.members(await confirmations_of(request).invitation_by_code(body.code, PAGE)))


@routes.post("/confirmation/answer", status_code=204, openapi_extra=NO_KEY)
async def answer_on_page(body: PageAnswer, request: Request) -> None:
    confirmations = confirmations_of(request)
    invitation = await confirmations.invitation_by_code(body.code, PAGE)
    if body.digest != invitation.digest:
        raise Conflict("that is not the digest of this question's call; read the question again")
    await confirmations.answer(invitation, PAGE, confirmed=body.confirmed)
