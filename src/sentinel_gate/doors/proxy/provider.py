"""The connection to a provider. The agent's key stops here, and so does the provider's."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx2
from starlette.requests import Request

from sentinel_gate.config.providers import Provider
from sentinel_gate.enforce.gate import Gate
from sentinel_gate.enforce.observer import Observer
from sentinel_gate.errors import SentinelError
from sentinel_gate.host.http import LOOPBACK_DIRECT
from sentinel_gate.refusals import TooLarge, Unavailable
from sentinel_gate.store.audit import Record

ENDED_IN_ERROR = "the provider's reply ended in an error"
# What `AzureOpenAI` puts before a route.
AZURE_PREFIX = re.compile(r"^(?=openai/|deployments/)(?:openai/)?(?:v1/|deployments/\w[\w.-]*/)?", re.ASCII)

# Only what is listed is passed on, in either direction: anything else may be a credential, or a cookie.
_REQUEST_HEADERS = (
    *("anthropic-version", "anthropic-beta", "anthropic-workspace-id", "anthropic-user-profile-id"),
    *("openai-beta", "openai-organization", "openai-project"),
    *("user-agent", "x-stainless-", "x-client-request-id", "http-referer", "x-title", "traceparent"),
)
_REPLY_HEADERS = (
    *("retry-after", "x-should-retry", "x-ratelimit-", "anthropic-ratelimit-"),
    *("x-request-id", "request-id", "openai-processing-ms", "openai-version", "apim-request-id"),
    *("anthropic-workspace-id", "anthropic-organization-id"),
)
_PARAMETERS = ("api-version", "beta", "limit", "after", "after_id", "before_id")
_CONNECT_SECONDS = 10
_DRAIN_SECONDS = 0.1
# A shorter key is a stand-in such as "ollama", and masking it would spoil a model's text.
_SHORTEST_REAL_KEY = 12
_MASK = "[masked]"
# A stream's envelopes are not kept, and are many times the size of the tokens in them.
_ENVELOPE_ALLOWANCE = 50


class ProviderFailed(SentinelError):
    def __init__(self, cause: str, status: int = 502) -> None:
        super().__init__(cause)
        self.status = status


class ProviderRefused(Exception):
    """The provider's own error response, a rate limit perhaps, to be passed on."""

    def __init__(self, status: int, text: str, media_type: str) -> None:
        self.status = status
        self.text = text
        self.media_type = media_type


async def record_failure(
    gate: Gate, agent: str, conversation: str | None, provider: str | None, status: int, cause: str
) -> None:
    """The application is told of the failure even if it cannot be recorded."""
    with suppress(Unavailable):
        masked = await gate.intake.masked(agent, conversation, cause) if conversation else cause
        detail = {"provider": provider, "status": status, "cause": masked}
        await gate.audit.record_alone(Record("provider.failed", None, agent, conversation, detail=detail))


def new_client() -> httpx2.AsyncClient:
    # No redirects, which would carry the key elsewhere, and no cookies, which would tie agents together.
    return httpx2.AsyncClient(
        limits=httpx2.Limits(max_connections=None, keepalive_expiry=4),
        mounts=LOOPBACK_DIRECT,
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
    )


class Upstream:
    def __init__(
        self, gate: Gate, observer: Observer, client: httpx2.AsyncClient, name: str, settings: Provider
    ) -> None:
        self.name = name
        self.settings = settings
        self._gate = gate
        self._observer = observer
        self._client = client
        self._base = httpx2.URL(settings.url)
        self._headers = httpx2.Headers({"accept-encoding": "identity", "content-type": "application/json"})
        self._headers.update(settings.headers)

    @asynccontextmanager
    async def ask(self, request: Request, path: str, body: bytes) -> AsyncIterator["Incoming"]:
        """Sent once: whether to try again is for the application's SDK to say."""
        headers = httpx2.Headers(
            [pair for pair in request.headers.raw if pair[0].decode().startswith(_REQUEST_HEADERS)]
        )
        headers.update(self._observer.trace_headers())
        headers.update(self._key_header(path))
        headers.update(self._headers)
        asked = {name: value for name, value in request.query_params.items() if name in _PARAMETERS}
        url = self._base.copy_with(path=self._full_path(path))
        outgoing = self._client.build_request(
            request.method,
            url.copy_merge_params(asked | dict(url.params)) if asked else url,
            content=body,
            headers=headers,
            timeout=httpx2.Timeout(self.settings.timeout_seconds, connect=_CONNECT_SECONDS),
        )
        with _failures(self.settings):
            response = await self._client.send(outgoing, stream=True)
        try:
            yield Incoming(self._gate, self.settings, response)
        finally:
            await response.aclose()

    def _key_header(self, path: str) -> dict[str, str]:
        if not (key := self.settings.api_key):
            return {}
        if self.settings.api == "anthropic":
            return {"x-api-key": key}
        # Outside its `v1` routes, Azure takes a bearer token for one of Entra ID's.
        for_azure = AZURE_PREFIX.match(path) and "/v1/" not in self._full_path(path)
        return {"api-key": key} if for_azure else {"authorization": f"Bearer {key}"}

    def _full_path(self, path: str) -> str:
        """Azure's prefix is kept, unless the provider's `url` has its own deployment or version."""
        base = self._base.path.rstrip("/")
        if base.endswith("/v1") or "/deployments/" in base:
            return f"{base}/{AZURE_PREFIX.sub('', path)}"
        return f"{base}/{path.removeprefix('openai/') if base.endswith('/openai') else path}"


class Incoming:
    """A provider's response, as it arrives."""

    def __init__(self, gate: Gate, settings: Provider, response: httpx2.Response) -> None:
        self.status = response.status_code
        self.media_type = response.headers.get("content-type", "application/json").partition(";")[0].strip().lower()
        self._gate = gate
        self._settings = settings
        self._response = response
        self._limit = gate.config.settings.limits.max_bytes
        self._events = aiter(httpx2.EventSource(response, self._limit))
        passing = ((name, value) for name, value in response.headers.items() if name.startswith(_REPLY_HEADERS))
        self.headers = {name: self._scrubbed(value) for name, value in passing if value.isascii()}

    async def check(self) -> None:
        if self._response.is_error:
            raise ProviderRefused(self.status, self._scrubbed(await self.text()), self.media_type)
        if not self._response.is_success:
            raise ProviderFailed(f"the provider answered {self.status}; set its 'url' to the final address")

    async def text(self) -> str:
        body = bytearray()
        with _failures(self._settings):
            async with asyncio.timeout(self._settings.timeout_seconds):
                async for chunk in self._response.aiter_bytes():
                    body += chunk
                    self.check_size(len(body))
        return self._without_key(body.decode("utf-8-sig", errors="replace"))

    async def next_event(self) -> str | None:
        """The data of the stream's next event, or None at its end. Comments alone do not keep a stream alive."""
        with _failures(self._settings):
            async with asyncio.timeout(self._settings.timeout_seconds):
                async for event in self._events:
                    self.check_size(self._response.num_bytes_downloaded // _ENVELOPE_ALLOWANCE)
                    if event.data:
                        return self._without_key(event.data)
        return None

    async def drain(self) -> None:
        """After the last event. A connection can be used again only if it was read to its end."""
        with suppress(ProviderFailed, TimeoutError):
            await asyncio.wait_for(self.next_event(), _DRAIN_SECONDS)

    def check_size(self, size: int) -> None:
        if size > self._limit:
            raise ProviderFailed(str(TooLarge("the provider's reply", self._limit)))

    def _scrubbed(self, text: str) -> str:
        """For an error, which can quote any credential that was sent."""
        scrubbed: str = self._gate.audit.redactor.scrub(text)
        return scrubbed

    def _without_key(self, text: str) -> str:
        key = self._settings.api_key
        return text.replace(key, _MASK) if len(key) >= _SHORTEST_REAL_KEY else text


@contextmanager
def _failures(settings: Provider) -> Iterator[None]:
    """The library's own messages can quote the URL, and a URL can hold a key."""
    try:
        yield
    except (httpx2.ConnectError, httpx2.ConnectTimeout):
        raise ProviderFailed("the provider could not be reached; check its 'url'") from None
    except (TimeoutError, httpx2.TimeoutException):
        cause = f"the provider did not answer within {settings.timeout_seconds:g} s (timeout_seconds)"
        raise ProviderFailed(cause, 504) from None
    except httpx2.SSEError:
        raise ProviderFailed("an event in the provider's stream is larger than the limit (limits.max_bytes)") from None
    except httpx2.HTTPError as error:
        raise ProviderFailed(f"the connection to the provider broke ({type(error).__name__})") from None
