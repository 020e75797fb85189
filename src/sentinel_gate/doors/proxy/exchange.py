"""One request for a model's reply, from its history to its tool calls.

1. A request whose reply has a call on hold gets that reply again. The provider is not asked, and step 5 is next.
2. Find the conversation, and take in what is new. That commits before any call is decided and, unless
   `Reading.can_wait`, before the provider is asked.
3. Ask the provider. Text goes to the application at once; tool calls are kept back.
4. Decide each call.
5. Wait a while for those that are held.
6. Remember what the application is about to get, so that a later request is known by it. Only then end the reply.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from starlette.requests import Request

from sentinel_gate.doors.asgi import CONVERSATION_HEADER
from sentinel_gate.doors.proxy import continuity
from sentinel_gate.doors.proxy.apis.model import Answer, Owed, Proposal
from sentinel_gate.doors.proxy.apis.shapes import Malformed, Object, dumps
from sentinel_gate.doors.proxy.asking import Asked
from sentinel_gate.doors.proxy.memory import Held, Memory
from sentinel_gate.doors.proxy.outlet import EVENT_STREAM, Outlet
from sentinel_gate.doors.proxy.provider import ENDED_IN_ERROR, Incoming, ProviderFailed, record_failure
from sentinel_gate.doors.proxy.reading import Reading
from sentinel_gate.doors.proxy.rulings import Ruling, Rulings
from sentinel_gate.enforce.gate import Gate
from sentinel_gate.enforce.intake import unseen
from sentinel_gate.host.tasks import compute
from sentinel_gate.kernel.visible import visible
from sentinel_gate.store.keyring import Keyring
from sentinel_gate.store.proxy import ProxyStore

_MOST_CALLS = 256
# For the request to the provider, which shares the event loop with the work of taking in its history.
_HEAD_START_SECONDS = 0.02


class Exchange:
    def __init__(self, gate: Gate, store: ProxyStore, keyring: Keyring, asked: Asked, outlet: Outlet) -> None:
        self._gate = gate
        self._store = store
        self._keyring = keyring
        self._asked = asked
        self._api = asked.route.api
        self._outlet = outlet
        self._memory = Memory(store, keyring, gate.urls, asked)
        self._relay = self._api.relay(asked.prompt)
        outlet.relay = self._relay if asked.document.get("stream") else None

    async def run(self, request: Request) -> None:
        if held := await self._memory.held():  # 1
            return await self._resume(held)
        thread = await continuity.find(self._gate, self._store, self._keyring, self._asked)  # 2
        caller = self._asked.caller
        conversation = thread.conversation or await self._gate.intake.open(caller.agent, (), caller.user)
        reading = Reading(self._gate, self._store, self._asked, thread, conversation)
        needed = asyncio.Event()
        taking = asyncio.create_task(self._take_in(reading, needed))

        async def taken() -> bool:
            needed.set()
            # What the provider was sent is recorded even if the caller hangs up.
            return await asyncio.shield(taking)

        self._outlet.headers[CONVERSATION_HEADER] = conversation
        try:
            withheld = False if reading.can_wait else await taken()
            body = self._for_provider(thread.owed, withheld)
            with _blaming_the_provider():
                reply, proposals = await self._ask(request, body)  # 3
            await taken()
            with _blaming_the_provider():
                return await self._decide(conversation, reply, proposals)
        finally:
            await taken()
            await self._memory.request(conversation)

    async def _resume(self, held: Held) -> None:
        self._outlet.headers[CONVERSATION_HEADER] = held.conversation
        proposals = self._api.proposals(held.reply, self._asked.prompt)
        rulings = await self._rulings(held.conversation).resume(proposals, held.calls)
        await self._conclude(held.conversation, held.reply, rulings)

    async def _take_in(self, reading: Reading, needed: asyncio.Event) -> bool:
        """True if part of a result was withheld, which has changed the request's document."""
        with suppress(TimeoutError):
            await asyncio.wait_for(needed.wait(), _HEAD_START_SECONDS)
        await reading.take()
        withheld = await reading.withhold()
        self._memory.unwritten = reading.marks
        return withheld

    def _for_provider(self, owed: list[Owed], withheld: bool) -> bytes:
        """The application's own bytes, wherever they will do."""
        asked = self._asked
        answered = {entry.call_id for entry in asked.prompt.entries if isinstance(entry, Answer)}
        amended = self._api.amend(asked.document, [result for result in owed if result.id not in answered])
        return dumps(asked.document).encode() if amended or withheld else asked.body

    async def _ask(self, request: Request, body: bytes) -> tuple[Object, list[Proposal]]:
        route = self._asked.route
        async with route.upstream.ask(request, route.path, body) as incoming:
            self._outlet.headers |= incoming.headers
            await incoming.check()
            self._outlet.keep_alive()
            reply = await self._receive(incoming)
        proposals = self._api.proposals(reply, self._asked.prompt)
        if len(proposals) > _MOST_CALLS:
            raise ProviderFailed(f"the provider's reply has more than {_MOST_CALLS} tool calls, the limit")
        return reply, proposals

    async def _decide(self, conversation: str, reply: Object, proposals: list[Proposal]) -> None:
        if failures := self._api.failures(reply):
            # The application gets such a reply in the shape that the provider gave it.
            for failure in failures:
                if failure.get("error"):
                    failure["error"] = self._gate.audit.redactor.scrub(failure["error"])
            agent, provider = self._asked.caller.agent, self._asked.route.upstream.name
            await record_failure(self._gate, agent, conversation, provider, 502, ENDED_IN_ERROR)
        signs = self._api.signs_of_tools(reply) | self._relay.signs_of_tools
        if signs := signs - set(self._asked.route.upstream.settings.harmless_members):
            marker = unseen(f"what the provider gave the model to read (its reply has '{visible(min(signs)[:64])}')")
            await self._gate.intake.taint(self._asked.caller.agent, conversation, marker)
        rulings = await self._rulings(conversation).decide(proposals)  # 4
        if any(ruling.waits_for for ruling in rulings):
            # Before the wait, which the caller's own time-out may cut short.
            await self._memory.request(conversation)
            await self._memory.hold(conversation, reply, rulings)
        await self._conclude(conversation, reply, rulings)

    async def _receive(self, incoming: Incoming) -> Object:
        if incoming.media_type != EVENT_STREAM:
            text = await incoming.text()
            return await compute(len(text), partial(self._api.parse, text))
        while not self._relay.ended and (data := await incoming.next_event()) is not None:
            frames = self._relay.feed(data)
            incoming.check_size(self._relay.size)
            if frames and self._outlet.relay:
                await self._outlet.frames(frames)
        await incoming.drain()
        if (reply := self._relay.whole()) is None:
            raise ProviderFailed("the provider's stream ended before the reply was whole, so no call was passed on")
        return reply

    async def _conclude(self, conversation: str, reply: Object, rulings: list[Ruling]) -> None:
        urls, seconds = self._gate.urls, self._asked.route.upstream.settings.hold_seconds
        if any(ruling.waits_for for ruling in rulings):
            self._outlet.keep_alive()
            rulings = await self._rulings(conversation).wait(rulings, seconds)  # 5
            await self._memory.hold(conversation, reply, rulings)
        edited = self._api.edit(reply, self._asked.prompt, [ruling.edit(urls) for ruling in rulings])
        edited.pop("sentinel", None)
        if calls := [ruling.describe(urls) for ruling in rulings if ruling.status]:
            edited["sentinel"] = {"conversation": conversation, "calls": calls}
        await self._memory.reply(conversation, edited, rulings)  # 6
        if self._outlet.relay:
            await self._outlet.frames(self._relay.finish(edited), last=True)
        else:
            await self._outlet.whole(200, dumps(edited))

    def _rulings(self, conversation: str) -> Rulings:
        return Rulings(
            self._gate,
            self._asked.caller.agent,
            self._asked.caller.key,
            conversation,
            self._asked.route.gate_run,
            self._asked.place,
        )


@contextmanager
def _blaming_the_provider() -> Iterator[None]:
    try:
        yield
    except Malformed as error:
        raise ProviderFailed(f"the provider's reply could not be read: {error}") from None
    except RecursionError:
        raise ProviderFailed("the provider's reply could not be read: it is nested too deeply") from None
