"""The job that makes one attempt to deliver one event, as Standard Webhooks has it."""

import asyncio
import json
import random
import ssl
import time
from datetime import UTC, datetime, timedelta
from functools import cache

import httpx2
import standardwebhooks

from sentinel_gate import __version__
from sentinel_gate.config.registry import Webhooks
from sentinel_gate.refusals import Refusal
from sentinel_gate.registry import slack
from sentinel_gate.registry.addresses import addresses_of
from sentinel_gate.registry.context import RegistryContext
from sentinel_gate.registry.subscriptions import Target
from sentinel_gate.store.audit import Record, timestamp
from sentinel_gate.store.registry import webhooks
from sentinel_gate.store.registry.webhooks import Attempt

_GONE = 410
_CONNECT_SECONDS = 5


async def deliver(registry: RegistryContext, id: str, step: int) -> None:
    """At least once: a worker that dies after sending leaves the attempt to be made again, under the same id."""
    settings = registry.config.settings.webhooks
    async with registry.database.connection() as connection:
        delivery = await webhooks.find_delivery(connection, id)
        webhook = delivery and await webhooks.find(connection, delivery.webhook)
        paused = webhook and await webhooks.is_paused(connection, webhook.id)
    if delivery is None or not webhook or delivery.step != step:
        return
    body = json.dumps(slack.message(json.loads(delivery.body))) if webhook.format == "slack" else delivery.body
    if paused:
        attempt = Attempt(
            timestamp(datetime.now(UTC)), None, "not sent: whoever added this webhook has no active key", 0
        )
    else:
        attempt = await _attempt(settings, Target.of(registry.keyring, webhook), id, body)

    retry_in = None
    if attempt.error and not paused and attempt.status != _GONE and delivery.failures < len(settings.retry_seconds):
        # Spread out, so that a receiver that comes back is not met by everything at once.
        retry_in = timedelta(seconds=settings.retry_seconds[delivery.failures] * random.uniform(1, 1.2))
    async with registry.database.transaction() as connection:
        logged = await webhooks.log_attempt(connection, delivery, attempt, retry_in)
        if logged and logged.state != "pending":
            detail = {"webhook": webhook.id, "delivery": id, "type": delivery.type, "error": attempt.error}
            await registry.audit.record(connection, Record(f"webhook.{logged.state}", detail=detail))


async def _attempt(settings: Webhooks, target: Target, id: str, body: str) -> Attempt:
    now, began = datetime.now(UTC), time.monotonic()
    signatures = (standardwebhooks.Webhook(secret).sign(id, now, body) for secret in target.secrets_at(now))
    headers = {
        "content-type": "application/json",
        "user-agent": f"sentinel/{__version__}",
        "webhook-id": id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(signatures),
    }
    status = error = None
    try:
        async with asyncio.timeout(settings.timeout_seconds):
            status = await _post(httpx2.URL(target.url), headers, body, allow_private=settings.allow_private)
        if not 200 <= status < 300:
            error = f"the receiver answered {status}" + (", and no redirect is followed" if status // 100 == 3 else "")
    except Refusal as refusal:
        error = str(refusal)
    except TimeoutError:
        error = f"no answer within {settings.timeout_seconds:g} seconds (webhooks.timeout_seconds)"
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as failure:
        # Never the library's message, which can quote the URL or what the receiver sent.
        kind = "its certificate is not trusted" if "CERTIFICATE_VERIFY" in str(failure) else type(failure).__name__
        error = f"the request failed: {kind}"
    return Attempt(timestamp(now), status, error, round((time.monotonic() - began) * 1000))


async def _post(url: httpx2.URL, headers: dict[str, str], body: str, *, allow_private: bool) -> int:
    """Straight to an address that was checked: no second look-up, no proxy, and no connection shared between names."""
    *others, last = await addresses_of(url, allow_private=allow_private)

    async def post_to(address: str) -> int:
        request = httpx2.Request(
            "POST",
            url.copy_with(host=address),
            headers={"host": url.netloc.decode(), **headers},
            content=body.encode(),
            extensions={"sni_hostname": url.raw_host.decode(), "timeout": {"connect": _CONNECT_SECONDS}},
        )
        async with httpx2.AsyncHTTPTransport(verify=await asyncio.to_thread(_trust)) as transport:
            reply = await transport.handle_async_request(request)
            await reply.aclose()
            return reply.status_code

    for address in others:
        try:
            return await post_to(address)
        except (httpx2.ConnectError, httpx2.ConnectTimeout):
            continue
    return await post_to(last)


@cache
def _trust() -> ssl.SSLContext:
    return httpx2.create_ssl_context()
