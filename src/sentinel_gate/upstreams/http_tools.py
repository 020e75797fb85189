"""Runs a tool by posting its arguments to an HTTP endpoint."""

from functools import cached_property, partial
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx2

from sentinel_gate.config.settings import Limits
from sentinel_gate.config.tools import Run
from sentinel_gate.host.http import LOOPBACK_DIRECT
from sentinel_gate.host.tasks import compute
from sentinel_gate.kernel.canonical import Json, canonical
from sentinel_gate.kernel.events import Result
from sentinel_gate.kernel.results import parse_if_json
from sentinel_gate.refusals import TooLarge
from sentinel_gate.upstreams.errors import Unanswered, refusal

# A proxy in front of the tool gave up on it; the tool itself may have gone on.
_GATEWAY_GAVE_UP = (502, 504)
_CONNECT_SECONDS = 10


class HttpExecutor:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits

    @cached_property
    def _client(self) -> httpx2.AsyncClient:
        # No redirects, which would carry credentials elsewhere, and no cookies, which would tie conversations together.
        return httpx2.AsyncClient(
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            limits=httpx2.Limits(max_connections=None, keepalive_expiry=2),
            mounts=LOOPBACK_DIRECT,
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        )

    async def run(self, call: str, run: Run, arguments: Json, more_headers: dict[str, str]) -> Result:
        assert run.http is not None
        headers = httpx2.Headers({"Content-Type": "application/json", "Idempotency-Key": call, **more_headers})
        headers.update(run.headers)
        body = bytearray()
        try:
            async with self._client.stream("POST", run.http, content=canonical(arguments), headers=headers) as reply:
                async for chunk in reply.aiter_bytes():
                    body += chunk
                    if len(body) > self._limits.max_bytes:
                        raise Unanswered(str(TooLarge("the tool's answer", self._limits.max_bytes)))
        except (httpx2.ConnectError, httpx2.ConnectTimeout):
            return Result(
                call, error="The tool's endpoint could not be reached, so the call was not sent.", unsent=True
            )
        except httpx2.HTTPError as error:
            raise Unanswered(f"the connection to the tool broke ({type(error).__name__})") from None
        if reply.status_code in _GATEWAY_GAVE_UP:
            raise Unanswered(f"a gateway in front of the tool answered {reply.status_code}")
        text = body.decode(reply.encoding or "utf-8", errors="replace")
        if refused := refusal(reply.status_code, reply.headers.get("retry-after")):
            said = f"HTTP {reply.status_code}: {text}\nThe call did not run: {refused}."
            return Result(call, error=said, unsent=True)
        if not reply.is_success:
            return Result(call, error=f"HTTP {reply.status_code}: {text}")
        return Result(call, await compute(len(body), partial(parse_if_json, text, self._limits.max_depth)))

    async def close(self) -> None:
        if "_client" in vars(self):
            await self._client.aclose()
