"""OAuth's client-credentials grant, for an upstream that takes short-lived tokens."""

import asyncio
import math
import time
from collections.abc import AsyncGenerator, Callable
from typing import Any

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.httpx_client import AsyncOAuth2Client

from sentinel_gate.config.tools import Upstream
from sentinel_gate.host.http import LOOPBACK_DIRECT
from sentinel_gate.upstreams.errors import Refused
from sentinel_gate.upstreams.remote import RequestFailed

_TOKEN_SECONDS = 15
# A token is renewed when this share of its life has passed.
_USABLE_SHARE = 0.8
# What an authorization server answers when it does not know the `resource`, or the parameter itself.
_UNKNOWN_RESOURCE = ("invalid_target", "invalid_resource", "invalid_request", "access_denied")
_ERROR_CODES = (*_UNKNOWN_RESOURCE, "invalid_client", "invalid_scope", "unauthorized_client", "unsupported_grant_type")


class ClientCredentials(httpx2.Auth):
    """Gets a token from the operator's `token_url` with Authlib, and another when that one is old or is refused."""

    def __init__(self, upstream: Upstream, on_token: Callable[[str], None]) -> None:
        assert upstream.oauth and upstream.url
        self._settings = upstream.oauth
        # RFC 8707: the server that the token is for. The MCP specification requires it.
        self._resource = upstream.oauth.resource
        if self._resource is None:
            self._resource = str(httpx2.URL(upstream.url).copy_with(userinfo=b"", query=None, fragment=None))
        self._on_token = on_token
        self._token = ""
        self._renew_at = 0.0
        self._renewing = asyncio.Lock()

    async def async_auth_flow(self, request: httpx2.Request) -> AsyncGenerator[httpx2.Request, httpx2.Response]:
        token = await self._current()
        request.headers["Authorization"] = f"Bearer {token}"
        # A 401 means that the server did not take the request, so sending it again runs nothing twice.
        if (yield request).status_code == httpx2.codes.UNAUTHORIZED:
            request.headers["Authorization"] = f"Bearer {await self._current(refused=token)}"
            yield request

    async def _current(self, refused: str | None = None) -> str:
        async with self._renewing:
            if self._token == refused or time.monotonic() >= self._renew_at:
                try:
                    self._token, lifetime = await self._fetch()
                except (AuthlibBaseError, httpx2.HTTPError, ValueError, KeyError, TypeError) as error:
                    cause = f"its token endpoint gave no access token ({_cause(error)})"
                    raise RequestFailed(Refused(cause)) from None
                self._renew_at = time.monotonic() + lifetime * _USABLE_SHARE
                self._on_token(self._token)
            return self._token

    async def _fetch(self) -> tuple[str, float]:
        try:
            return await self._grant()
        except AuthlibBaseError as error:
            if self._settings.resource is not None or not self._resource or error.error not in _UNKNOWN_RESOURCE:
                raise
        # The operator named no resource, and this authorization server refuses the default, so try without.
        resource, self._resource = self._resource, ""
        try:
            return await self._grant()
        except Exception:
            self._resource = resource
            raise

    async def _grant(self) -> tuple[str, float]:
        settings = self._settings
        targets = {"resource": self._resource, "audience": settings.audience}
        # A client of its own: the upstream's headers are not for the token endpoint.
        async with AsyncOAuth2Client(
            settings.client_id,
            settings.client_secret,
            scope=settings.scope,
            timeout=_TOKEN_SECONDS,
            mounts=LOOPBACK_DIRECT,
        ) as client:
            named: dict[str, Any] = {name: value for name, value in targets.items() if value}
            granted = await client.fetch_token(settings.token_url, grant_type="client_credentials", **named)
        token = str(granted["access_token"])
        if not (token.isascii() and token.isprintable()):
            raise ValueError("it could not stand in a header")
        return token, float(granted.get("expires_in") or math.inf)


def _cause(error: Exception) -> str:
    """Only the error codes of RFC 6749 and RFC 8707 are repeated: anything else is the server's own text."""
    code = getattr(error, "error", None)
    return code if isinstance(code, str) and code in _ERROR_CODES else type(error).__name__
