"""Posts each hold to Slack, keeps the message true to its approval, and decides it when an approver clicks."""

import asyncio
import hmac
import json
import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from http import HTTPStatus
from http.client import HTTPException
from typing import Any
from urllib.parse import parse_qs

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError, SlackClientError
from slack_sdk.signature import SignatureVerifier

from sentinel_gate.config.slack import Slack
from sentinel_gate.config.urls import Urls
from sentinel_gate.kernel.approvals import OPEN, Approval, State
from sentinel_gate.refusals import Conflict, Forbidden, Refusal, Unauthenticated, Unavailable
from sentinel_gate.review import slack_blocks
from sentinel_gate.review.decisions import Review
from sentinel_gate.review.slack_blocks import APPROVE, REJECT
from sentinel_gate.store import keys, slack
from sentinel_gate.store.database import Database
from sentinel_gate.store.keyring import Keyring
from sentinel_gate.store.keys import KeyRole
from sentinel_gate.store.slack import SlackMessage
from sentinel_gate.store.teams import Team

log = logging.getLogger(__name__)

_CHANNEL = "slack"
_PAUSE_SECONDS = 0.5
_TIMEOUT_SECONDS = 10
_LONGEST_RETRY_AFTER = 30
_GIVE_UP_AFTER = timedelta(days=1)
_SLACK_ERRORS = (SlackClientError, OSError, HTTPException)


@dataclass(frozen=True)
class Click:
    member: str
    channel: str
    action: str
    value: str


class SlackApp:
    def __init__(self, settings: Slack, review: Review, database: Database, keyring: Keyring, urls: Urls) -> None:
        self._settings = settings
        self._review = review
        self._database = database
        self._keyring = keyring
        self._urls = urls
        # Its own retries could post a message twice.
        self._client = WebClient(settings.bot_token, settings.api_url, _TIMEOUT_SECONDS, retry_handlers=[])

    def read_click(self, body: bytes, headers: Mapping[str, str]) -> Click | None:
        """None for any other interaction, such as opening the link. Raises `Unauthenticated` unless Slack sent it."""
        if not SignatureVerifier(self._settings.signing_secret).is_valid_request(body, headers):
            raise Unauthenticated("this request lacks Slack's signature, or was signed over five minutes ago")
        try:
            payload = json.loads(parse_qs(body.decode()).get("payload", ["{}"])[0])
            if payload.get("type") != "block_actions" or payload["actions"][0]["action_id"] not in (APPROVE, REJECT):
                return None
            action = payload["actions"][0]
            return Click(
                *map(str, (payload["user"]["id"], payload["channel"]["id"], action["action_id"], action["value"]))
            )
        except (ValueError, LookupError, TypeError, AttributeError):
            raise Refusal("this is not the payload of a click on a button") from None

    async def decide(self, click: Click) -> None:
        """As the approver that the member is mapped to, under the same rules as in the console."""
        if (name := self._settings.approvers.get(click.member)) is None:
            raise Forbidden(f"the Slack member {click.member} is not an approver (slack.approvers)")
        async with self._database.connection() as connection:
            team = await keys.team_of(connection, name, (KeyRole.APPROVER, KeyRole.ADMIN))
        if team is None:
            raise Forbidden(f"'{name}' has no active key with the role approver or admin")
        review = self._review.acting(team, _CHANNEL)
        case = await review.show(click.value.partition(" ")[0])
        expected = self._button_value(case.approval, click.action)
        if case.digest is None or not hmac.compare_digest(click.value.encode(errors="replace"), expected.encode()):
            raise Conflict("this button is not for this approval's call")
        if click.action == APPROVE:
            await review.approve(case.approval.id, case.digest, name)
        else:
            await review.reject(case.approval.id, None, name, case.digest)

    async def tell(self, click: Click, cause: str) -> None:
        """Shows whoever clicked, and nobody else, why that decided nothing."""
        try:
            post = partial(self._client.chat_postEphemeral, channel=click.channel, user=click.member)
            await asyncio.to_thread(post, **slack_blocks.refusal(cause))
        except _SLACK_ERRORS as error:
            log.warning("Slack did not take a reply to a click: %s", _cause(error))

    async def keep_posting(self) -> None:
        posted = Team.of(None if self._settings.channel else self._settings.channels)
        while True:
            await asyncio.sleep(_PAUSE_SECONDS)
            try:
                with suppress(Unavailable):
                    async with self._database.connection() as connection:
                        await slack.add_new(connection, posted)
                    while await self._send_next():
                        pass
            except Exception:
                log.exception("a hold could not be posted to Slack, and will be tried again")

    async def _send_next(self) -> bool:
        """False if there was nothing to send. A server that dies while it posts leaves the hold to be posted again."""
        async with self._database.connection() as connection:
            row = await slack.claim(connection)
        if row is None:
            return False
        case = await self._review.show(row.approval)
        approval = case.approval
        channel = row.channel or self._settings.channels.get(approval.agent, self._settings.channel)
        wanted = (row.ts or approval.state is State.PENDING) and approval.read_at < approval.expires_at + _GIVE_UP_AFTER
        sent = None
        if channel and wanted:
            page = self._urls.approval_page(approval.id) if self._urls.console_enabled else None
            content = slack_blocks.message(case, page, partial(self._button_value, approval))
            if (sent := await self._send(row, channel, content)) is None:
                return True
        async with self._database.connection() as connection:
            if sent and approval.state in OPEN:
                await slack.sent(connection, approval, *sent)
            else:
                await slack.forget(connection, approval.id)
        return True

    async def _send(self, row: SlackMessage, channel: str, content: dict[str, Any]) -> tuple[str, str] | None:
        """Gives the id of the channel and the message's timestamp, or None if it has to be tried again."""
        client = self._client
        post = partial(client.chat_postMessage, unfurl_links=False, unfurl_media=False)
        try:
            reply = await asyncio.to_thread(
                partial(client.chat_update, ts=row.ts) if row.ts else post, channel=channel, **content
            )
            return reply["channel"], reply["ts"]
        except _SLACK_ERRORS as error:
            log.warning(
                "Slack did not take the message of %s, which will be tried again: %s", row.approval, _cause(error)
            )
            async with self._database.connection() as connection:
                await slack.postpone(connection, row.approval)
            if isinstance(error, SlackApiError) and error.response.status_code == HTTPStatus.TOO_MANY_REQUESTS:
                await asyncio.sleep(min(int(error.response.headers.get("retry-after", 1)), _LONGEST_RETRY_AFTER))
            return None

    def _button_value(self, approval: Approval, action: str) -> str:
        """Bound to the call's digest. Keyed, since the digest itself would let a masked password be guessed."""
        return f"{approval.id} {self._keyring.fingerprint('slack', action, approval.id, approval.payload.hex()).hex()}"


def _cause(error: Exception) -> str:
    return str(error.response.get("error"))[:100] if isinstance(error, SlackApiError) else type(error).__name__
