"""Everything under `/proxy/`: finds the provider and the route, and puts each failure in that API's own words."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Coroutine, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from sentinel_gate.doors.asgi import (
    CONVERSATION_HEADER,
    end_user,
    key_of,
    named_header,
    read_body,
    record_refusal,
    require_role,
)
from sentinel_gate.doors.proxy.apis.chat import Chat
from sentinel_gate.doors.proxy.apis.messages import Messages
from sentinel_gate.doors.proxy.apis.model import Api, ProviderError
from sentinel_gate.doors.proxy.apis.responses import Responses
from sentinel_gate.doors.proxy.apis.shapes import Malformed
from sentinel_gate.doors.proxy.asking import Caller, Route, read_request
from sentinel_gate.doors.proxy.exchange import Exchange
from sentinel_gate.doors.proxy.outlet import Outlet, error_document
from sentinel_gate.doors.proxy.provider import (
    AZURE_PREFIX,
    ENDED_IN_ERROR,
    ProviderFailed,
    ProviderRefused,
    Upstream,
    new_client,
    record_failure,
)
from sentinel_gate.doors.proxy.rulings import gate_run_names
from sentinel_gate.enforce.capacity import Bulkheads, Busy
from sentinel_gate.enforce.gate import Gate
from sentinel_gate.enforce.observer import Observer
from sentinel_gate.host.tasks import compute
from sentinel_gate.kernel.canonical import NotStrict
from sentinel_gate.refusals import NotFound, Refusal, Unavailable
from sentinel_gate.store.keyring import Keyring
from sentinel_gate.store.keys import KeyRole
from sentinel_gate.store.proxy import ProxyStore

log = logging.getLogger(__name__)

_PREFIX = "/proxy/"

# Reading a request is light work for its size: a long chat would spend more on going to a thread and back.
_LIGHT_WORK = 8
_GATED: dict[str, dict[str, Api]] = {
    "openai": {"chat/completions": Chat(), "responses": Responses()},
    "anthropic": {"v1/messages": Messages()},
}
# No model writes a tool call on these routes, and they give back nothing that the provider has stored.
_MODEL = r"models(?:/\w[\w.:@-]*){0,3}"
_HARMLESS = {
    "openai": re.compile(rf"GET {_MODEL}|POST (?:embeddings|moderations|responses/input_tokens)", re.ASCII),
    "anthropic": re.compile(rf"GET v1/{_MODEL}|POST v1/messages/count_tokens", re.ASCII),
}


@asynccontextmanager
async def open_proxy(
    gate: Gate, store: ProxyStore, keyring: Keyring, bulkheads: Bulkheads, observer: Observer
) -> AsyncIterator[ASGIApp]:
    async with AsyncExitStack() as stack:
        upstreams = []
        if providers := gate.config.settings.providers:
            client = await stack.enter_async_context(new_client())
            upstreams = [Upstream(gate, observer, client, name, settings) for name, settings in providers.items()]
        yield _Proxy(gate, store, keyring, bulkheads, upstreams)


def refusal(status: int, cause: str, headers: Mapping[str, str] | None) -> Response:
    """The server's own refusal. A provider's SDK shows the cause only if it comes in the provider's own form."""
    return JSONResponse(error_document(None, status, cause), status, headers)


class _Proxy:
    def __init__(
        self, gate: Gate, store: ProxyStore, keyring: Keyring, bulkheads: Bulkheads, upstreams: list[Upstream]
    ) -> None:
        self._store = store
        self._keyring = keyring
        self._bulkheads = bulkheads
        self._gate = gate
        # A name may hold a slash, so the longest that fits is the one meant.
        self._upstreams = sorted(upstreams, key=lambda upstream: -len(upstream.name))
        self._gate_run = {upstream.name: gate_run_names(gate.config, upstream.settings) for upstream in upstreams}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, outlet, path = Request(scope, receive), Outlet(send), scope["path"].removeprefix(_PREFIX)
        upstream = next((known for known in self._upstreams if f"{path}/".startswith(f"{known.name}/")), None)
        api, redactor = upstream.settings.api if upstream else None, self._gate.audit.redactor
        try:
            require_role(request, KeyRole.AGENT)
            if upstream is None:
                raise NotFound("there is no such provider; the base URL is /proxy/NAME, with a NAME from 'providers'")
            with self._bulkheads.for_provider(self._gate.config, key_of(request).name, upstream.name):
                body = await read_body(request)
                await _while_connected(receive, self._answer(request, upstream, path, body, outlet))
        except Busy as busy:
            await outlet.fail(busy.status, error_document(api, busy.status, str(busy)))
        except (Refusal, NotStrict, Malformed) as error:
            status, cause = error.status if isinstance(error, Refusal) else 400, redactor.text(str(error))
            await record_refusal(request, status, cause)
            # The SDKs would send a 409 again, to the same answer.
            outlet.headers["x-should-retry"] = "false"
            await outlet.fail(status, error_document(api, status, cause))
        except ProviderRefused as refused:
            await self._record_failure(request, upstream, outlet, refused.status, "the provider answered with an error")
            await outlet.whole(refused.status, refused.text, refused.media_type)
        except ProviderError as error:
            await self._record_failure(request, upstream, outlet, 502, ENDED_IN_ERROR)
            await outlet.fail(502, redactor.scrub(error.event))
        except ProviderFailed as failure:
            await self._record_failure(request, upstream, outlet, failure.status, str(failure))
            await outlet.fail(failure.status, error_document(api, failure.status, str(failure)))
        except Unavailable as error:
            outlet.headers["retry-after"] = "1"
            await outlet.fail(503, error_document(api, 503, f"{error}, so no call was passed on"))
        except Exception:
            log.exception("a request to the model proxy failed")
            await outlet.fail(500, error_document(api, 500, "the gate failed; its log says why"))
        finally:
            outlet.close()

    async def _answer(self, request: Request, upstream: Upstream, path: str, body: bytes, outlet: Outlet) -> None:
        kind = upstream.settings.api
        # Forgive a base URL with a `/v1` too many, or too few.
        path = re.sub(r"^(?:v1/)*", "v1/" if kind == "anthropic" else "", path.removeprefix(upstream.name).strip("/"))
        plain = AZURE_PREFIX.sub("", path)
        if request.method == "POST" and (api := _GATED[kind].get(plain)):
            caller = Caller(
                key_of(request).name, key_of(request).id, end_user(request), named_header(request, CONVERSATION_HEADER)
            )
            route = Route(api, upstream, path, self._gate_run[upstream.name])
            asked = await compute(
                len(body) // _LIGHT_WORK,
                partial(read_request, self._gate.config, self._keyring, caller, route, body, request.headers),
            )
            await Exchange(self._gate, self._store, self._keyring, asked, outlet).run(request)
        elif _HARMLESS[kind].fullmatch(f"{request.method} {plain}"):
            async with upstream.ask(request, path, body) as incoming:
                outlet.headers |= incoming.headers
                await incoming.check()
                await outlet.whole(incoming.status, await incoming.text(), incoming.media_type)
        else:
            served = " and ".join(f"POST /{route}" for route in _GATED[kind])
            raise NotFound(
                f"the model proxy does not pass this route on, since a tool call could go through it undecided. "
                f"For a provider with 'api: {kind}' it serves {served}, the list of models and token counting"
            )

    async def _record_failure(
        self, request: Request, upstream: Upstream | None, outlet: Outlet, status: int, cause: str
    ) -> None:
        agent, conversation = key_of(request).name, outlet.headers.get(CONVERSATION_HEADER)
        await record_failure(self._gate, agent, conversation, upstream.name if upstream else None, status, cause)


async def _while_connected(receive: Receive, work: Coroutine[None, None, None]) -> None:
    """A caller that hangs up stops the model, which costs money, and uses up no approval that nobody would get."""

    async def hung_up() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass

    working, watching = asyncio.create_task(work), asyncio.create_task(hung_up())
    try:
        await asyncio.wait((working, watching), return_when=asyncio.FIRST_COMPLETED)
    finally:
        watching.cancel()
        working.cancel()
        await asyncio.wait((working,))
    if not working.cancelled():
        working.result()
