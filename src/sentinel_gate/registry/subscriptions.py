"""Adds, changes and removes webhooks."""

import base64
import re
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

from sentinel_gate.kernel.credentials import is_secret_name
from sentinel_gate.refusals import Conflict, Forbidden, NotFound, Refusal
from sentinel_gate.registry.access import Caller
from sentinel_gate.registry.addresses import NoAddress, addresses_of, parse_url
from sentinel_gate.registry.context import RegistryContext
from sentinel_gate.store import keys
from sentinel_gate.store.audit import Record
from sentinel_gate.store.database import Connection, new_id
from sentinel_gate.store.keyring import Keyring
from sentinel_gate.store.keys import KeyRole
from sentinel_gate.store.registry import webhooks
from sentinel_gate.store.registry.outbox import Event
from sentinel_gate.store.registry.webhooks import Delivery, Format, Webhook
from sentinel_gate.store.teams import ALL_AGENTS, Team

_APPROVALS = (Event.APPROVAL_REQUESTED, Event.APPROVAL_DECIDED)
_MOST_A_PUBLISHER = 20
# A step of a path that names something, such as `hooks`, `v2` or `security-alerts`, and so is no token.
_PLAIN_STEP = re.compile(r"(?:[a-z]{1,12}[0-9]?(?:[._-][a-z]{1,12}[0-9]?){0,2})?")


@dataclass(frozen=True)
class Target:
    """What is sealed of a webhook."""

    url: str
    secret: str
    previous_secret: str | None = None
    # In seconds since 1970.
    previous_until: float = 0

    @classmethod
    def of(cls, keyring: Keyring, webhook: Webhook) -> "Target":
        return cls(**keyring.decrypt(webhook.sealed, webhook.id))

    @property
    def shown_path(self) -> str:
        """Without the query, or any step that could be a credential."""
        parts = urlsplit(self.url)
        steps = parts.path.split("/")
        named = zip(["", *steps], steps, strict=False)
        shown = (step if _PLAIN_STEP.fullmatch(step) and not is_secret_name(before) else "…" for before, step in named)
        return "/".join(shown) + "?…" * bool(parts.query)

    def secrets_at(self, now: datetime) -> list[str]:
        if self.previous_secret and now.timestamp() < self.previous_until:
            return [self.secret, self.previous_secret]
        return [self.secret]


async def add(
    registry: RegistryContext,
    caller: Caller,
    url: str,
    events: Sequence[Event] | None,
    format: Format,
    *,
    allow_private: bool,
    team: Team = ALL_AGENTS,
) -> tuple[Webhook, str]:
    """The webhook, and its signing secret. Without `events`, it gets all that the caller and the format allow."""
    publisher = caller.confined_to
    chosen = _chosen(events, format, team, is_publisher=publisher is not None)
    parsed = parse_url(url)
    # Only to say so early. What counts is the address that each delivery connects to.
    if not allow_private:
        with suppress(NoAddress):
            await addresses_of(parsed, allow_private=False)
    id, target = new_id("whk"), Target(str(parsed), _new_secret())
    async with registry.database.transaction() as connection:
        # Revoking that key is what stops a publisher's events. Somebody who has only signed in has none to revoke.
        if publisher is not None and not await keys.has_active(connection, publisher, KeyRole.PUBLISHER):
            raise Conflict(
                "a publisher's webhook gets events only while a publisher key of that name is active, and you have "
                "none; ask an admin for one"
            )
        if publisher is not None and len(await webhooks.list_all(connection, publisher)) >= _MOST_A_PUBLISHER:
            raise Conflict(f"a publisher has at most {_MOST_A_PUBLISHER} webhooks; remove one first")
        webhook = await webhooks.insert(
            connection,
            id=id,
            publisher=publisher,
            origin=f"{parsed.scheme}://{parsed.netloc.decode()}",
            sealed=registry.keyring.encrypt(asdict(target), id),
            events=chosen,
            format=format,
            created_by=caller.name,
            agents=team.names,
        )
        await _record(registry, connection, "added", caller, webhook, events=chosen, format=format, agents=team.names)
    return webhook, target.secret


async def own_webhooks(connection: Connection, caller: Caller) -> list[Webhook]:
    return [webhook for webhook in await webhooks.list_all(connection, None) if _may_see(caller, webhook)]


def _may_see(caller: Caller, webhook: Webhook) -> bool:
    return caller.team.covers(Team.of(webhook.agents)) if caller.team.limited else caller.may_see(webhook.publisher)


async def own_webhook(connection: Connection, caller: Caller, id: str, *, lock: bool = False) -> Webhook:
    webhook = await webhooks.find(connection, id, lock=lock)
    if webhook is None or not _may_see(caller, webhook):
        raise NotFound("you have no webhook with that id; see: sentinel webhooks list")
    return webhook


async def rotate(registry: RegistryContext, caller: Caller, id: str, overlap: timedelta) -> tuple[Webhook, str]:
    """For `overlap`, deliveries are signed with the old secret too."""
    async with registry.database.transaction() as connection:
        webhook = await own_webhook(connection, caller, id, lock=True)
        old, until = Target.of(registry.keyring, webhook), datetime.now(UTC) + overlap
        new = replace(old, secret=_new_secret(), previous_secret=old.secret, previous_until=until.timestamp())
        await webhooks.reseal(connection, id, registry.keyring.encrypt(asdict(new), id))
        await _record(registry, connection, "rotated", caller, webhook, overlap_seconds=int(overlap.total_seconds()))
    return webhook, new.secret


async def remove(registry: RegistryContext, caller: Caller, id: str) -> None:
    async with registry.database.transaction() as connection:
        webhook = await own_webhook(connection, caller, id, lock=True)
        await webhooks.remove(connection, id)
        await _record(registry, connection, "removed", caller, webhook)


async def redeliver(registry: RegistryContext, caller: Caller, id: str, delivery_id: str) -> Delivery:
    async with registry.database.transaction() as connection:
        webhook = await own_webhook(connection, caller, id)
        delivery = await webhooks.redeliver(connection, id, delivery_id)
        if delivery is None:
            raise NotFound("this webhook has no delivery with that id; see: sentinel webhooks deliveries")
        await _record(registry, connection, "redelivery_requested", caller, webhook, delivery=delivery.id)
    return delivery


def _chosen(events: Sequence[Event] | None, format: Format, team: Team, *, is_publisher: bool) -> list[str]:
    if is_publisher and (format == "slack" or team.limited or any(event in _APPROVALS for event in events or ())):
        raise Forbidden("approvals are the operator's; a publisher subscribes only to its own agents' events")
    if format == "slack" and any(event not in _APPROVALS for event in events or ()):
        raise Refusal(f"the slack format is only for {' and '.join(_APPROVALS)}")
    if team.limited and any(event not in _APPROVALS for event in events or ()):
        raise Refusal(f"a webhook that is limited to agents gets only {' and '.join(_APPROVALS)}")
    if not events:
        every = [
            event for event in (_APPROVALS if team.limited else Event) if not (is_publisher and event in _APPROVALS)
        ]
        events = [Event.APPROVAL_REQUESTED] if format == "slack" else every
    return sorted({event.value for event in events})


def _new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


async def _record(
    registry: RegistryContext, connection: Connection, step: str, caller: Caller, webhook: Webhook, **more: object
) -> None:
    detail = {"webhook": webhook.id, "origin": webhook.origin, "publisher": webhook.publisher, **more}
    await registry.audit.record(connection, Record(f"webhook.{step}", caller.name, detail=detail))
