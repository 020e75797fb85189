"""Where Slack sends the clicks on a hold's buttons."""

from typing import TYPE_CHECKING

from fastapi import BackgroundTasks
from starlette.requests import Request
from starlette.responses import Response

from sentinel_gate.doors.asgi import gate_of, read_body
from sentinel_gate.doors.http.routing import NO_KEY, router
from sentinel_gate.refusals import NotFound, Refusal
from sentinel_gate.store.audit import Record

if TYPE_CHECKING:
    from sentinel_gate.review.slack import SlackApp

routes = router("slack")

OPEN_ROUTES = {("POST", "/v1/slack/interactions")}

# A click comes with the whole message, as JSON inside a form.
_LARGEST_BODY = 500_000


@routes.post("/slack/interactions", response_class=Response, openapi_extra=NO_KEY)
async def take_slack_click(request: Request, after: BackgroundTasks) -> None:
    """The Request URL of the Slack app's interactivity. Slack's signature takes the place of a key."""
    app: SlackApp | None = request.app.state.slack
    if app is None:
        raise NotFound("no Slack app is configured (slack)")
    click = app.read_click(await read_body(request, _LARGEST_BODY, "from Slack"), request.headers)
    if click is None:
        return
    try:
        await app.decide(click)
    except Refusal as refusal:
        # Slack shows any status but 200 as a fault of the app, so the person is told in a message.
        gate = gate_of(request)
        detail = {"method": "POST", "path": request.url.path, "status": refusal.status, "cause": str(refusal)}
        await gate.audit.record_alone(Record("request.refused", f"slack:{click.member}", detail=detail))
        after.add_task(app.tell, click, str(refusal))
