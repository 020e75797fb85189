"""OAuth's client-credentials grant, for an upstream that takes short-lived tokens."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable
from urllib.parse import quote_plus

import httpx2

from sentinel_gate.config.tools import OAuth
from sentinel_gate.errors import SentinelError
from sentinel_gate.host.http import LOOPBACK_DIRECT

_TOKEN_SECONDS = 15
# A token is renewed when this share of its life has passed.
_USABLE_SHARE = 0.8


class ClientCredentials(httpx2.Auth):
    def __init__(self, settings: OAuth, on_token: Callable[[str], None]) -> None:
        self._settings = settings
        self._on_token = on_token
        self._token = ""
        self._renew_at = 0.0
        self._renewing = asyncio.Lock()

    async def async_auth_flow(self, request: httpx2.Request) -> AsyncGenerator[httpx2.Request, httpx2.Response]:
        token = await self._current()
        request.headers["Authorization"] = f"Bearer {token}"
        # A 401 means that the server did not take the request, so sending it again runs nothing twice.
        if (yield request).status_code == httpx2.codes.UNAUTHORIZED:
            self.refused(token)
            request.headers["Authorization"] = f"Bearer {await self._current()}"
            yield request

    def unexpired(self) -> str | None:
        return self._token if time.monotonic() < self._renew_at else None

    def refused(self, token: str) -> None:
        if token == self._token:
            self._renew_at = 0.0

    async def _current(self) -> str:
        async with self._renewing:
            if self.unexpired() is None:
                await self._renew()
            return self._token

    async def _renew(self) -> None:
        settings = self._settings
        form = {"grant_type": "client_credentials"} | ({"scope": settings.scope} if settings.scope else {})
        # RFC 6749, section 2.3.1: both are form-encoded before they go into the Basic header.
        basic = (quote_plus(settings.client_id), quote_plus(settings.client_secret))
        # A client of its own: the upstream's headers are not for the token endpoint.
        async with httpx2.AsyncClient(timeout=_TOKEN_SECONDS, mounts=LOOPBACK_DIRECT) as http:
            reply = await http.post(settings.token_url, data=form, auth=basic)
        try:
            granted = reply.raise_for_status().json()
            token, lifetime = str(granted["access_token"]), float(granted.get("expires_in") or "inf")
            if not (token.isascii() and token.isprintable()):
                raise ValueError("it could not stand in a header")
        except (httpx2.HTTPStatusError, ValueError, KeyError, TypeError):
            raise SentinelError(f"the token endpoint gave no access token (HTTP {reply.status_code})") from None
        self._token, self._renew_at = token, time.monotonic() + lifetime * _USABLE_SHARE
        self._on_token(self._token)
