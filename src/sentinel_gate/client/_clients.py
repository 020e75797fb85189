"""The clients and their conversations. The async pair is the same as the plain pair, awaited."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from sentinel_gate.client import _protocol
from sentinel_gate.client._session import Session, entered
from sentinel_gate.client._values import Call, Confirm, Message, Question
from sentinel_gate.client._wire import Wire


class _Conversation:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._wire = session.wire

    @property
    def id(self) -> str:
        """Keep it with the model's history, and continue with `sentinel.conversation(id)`."""
        return self._session.id

    def __enter__(self) -> Self:
        """Make this the conversation of guarded tools in this thread or task, and in the tasks that it starts."""
        entered.set((*entered.get(), self._session))
        return self

    def __exit__(self, *_: object) -> None:
        entered.set(entered.get()[:-1])

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id}>"


class Conversation(_Conversation):
    """Everything that one model context has read and done. Get one from `Sentinel.open` or `Sentinel.conversation`."""

    def add(self, *messages: Message) -> None:
        """Send each message before the model reads it."""
        self._wire.run(_protocol.add(self.id, messages))

    def call(
        self,
        tool: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        approval_token: str | None = None,
        idempotency_key: str | None = None,
    ) -> Call:
        """Ask the gate to run or release a call. A hold or a denial is a status, not an exception."""
        return self._wire.run(self._session.call(tool, arguments or {}, approval_token, idempotency_key))

    def wait(self, call: Call, timeout: float | None = None) -> Call:
        """Wait for a held call to be decided, and then make it. After `timeout` seconds it comes back still held."""
        return self._wire.run(_protocol.wait(self.id, call, timeout))

    def question(self, call: Call) -> Question:
        """What to ask the end user about a held call whose approval is `confirmable`."""
        return self._wire.run(_protocol.question(call))

    def confirm(self, call: Call, *, user: str | None) -> Call:
        """Pass on the yes of the end user `user`. Then `wait`, or the same guarded call, runs it."""
        return self._wire.run(_protocol.answer(call, user, confirmed=True))

    def decline(self, call: Call, *, user: str | None, reason: str | None = None) -> Call:
        """Pass on their no. The model reads `reason`."""
        return self._wire.run(_protocol.answer(call, user, confirmed=False, reason=reason))

    def report(self, call: Call, result: Any = None, *, error: str | None = None) -> Call:
        """Report how a released call ended. Give the model the `result` or `error` of the call that comes back."""
        return self._wire.run(_protocol.report(call, result, error))


class AsyncConversation(_Conversation):
    """As `Conversation`. Both `with` and `async with` make it the current one."""

    async def add(self, *messages: Message) -> None:
        """Send each message before the model reads it."""
        await self._wire.arun(_protocol.add(self.id, messages))

    async def call(
        self,
        tool: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        approval_token: str | None = None,
        idempotency_key: str | None = None,
    ) -> Call:
        """Ask the gate to run or release a call. A hold or a denial is a status, not an exception."""
        return await self._wire.arun(self._session.call(tool, arguments or {}, approval_token, idempotency_key))

    async def wait(self, call: Call, timeout: float | None = None) -> Call:
        """Wait for a held call to be decided, and then make it. After `timeout` seconds it comes back still held."""
        return await self._wire.arun(_protocol.wait(self.id, call, timeout))

    async def question(self, call: Call) -> Question:
        """What to ask the end user about a held call whose approval is `confirmable`."""
        return await self._wire.arun(_protocol.question(call))

    async def confirm(self, call: Call, *, user: str | None) -> Call:
        """Pass on the yes of the end user `user`. Then `wait`, or the same guarded call, runs it."""
        return await self._wire.arun(_protocol.answer(call, user, confirmed=True))

    async def decline(self, call: Call, *, user: str | None, reason: str | None = None) -> Call:
        """Pass on their no. The model reads `reason`."""
        return await self._wire.arun(_protocol.answer(call, user, confirmed=False, reason=reason))

    async def report(self, call: Call, result: Any = None, *, error: str | None = None) -> Call:
        """Report how a released call ended. Give the model the `result` or `error` of the call that comes back."""
        return await self._wire.arun(_protocol.report(call, result, error))

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, *_: object) -> None:
        self.__exit__()


class Sentinel:
    """A connection to a gate, for one agent key. Threads may share it.

    `url` and `api_key` default to `SENTINEL_URL` and `SENTINEL_API_KEY`. `timeout` is the seconds that one answer may
    take, which includes the run of a tool that the gate runs itself.
    """

    def __init__(self, url: str | None = None, api_key: str | None = None, *, timeout: float = 120) -> None:
        self._wire = Wire(url, api_key, timeout, asynchronous=False)

    def open(
        self,
        *messages: Message,
        user: str | None = None,
        roles: Sequence[str] = (),
        name: str | None = None,
        profile: Sequence[str] = (),
        confirm: Confirm | None = None,
    ) -> Conversation:
        """A new conversation, for the end user `user`. `name` lets the header `Sentinel-Conversation` join it.

        `profile` holds details, such as a name, that the user is content to share.

        `confirm` is called with a `Question` for each hold that the end user may decide, also in guarded tools and
        adapters. It returns True to run the call, False to refuse it, or None to leave it held.
        """
        id = self._wire.run(_protocol.open_conversation(messages, user, roles, name, profile))
        return Conversation(Session(self._wire, id, new=True, confirm=confirm))

    def conversation(self, id: str, *, confirm: Confirm | None = None) -> Conversation:
        """One that was opened earlier, by any process with this agent's key."""
        return Conversation(Session(self._wire, id, new=False, confirm=confirm))

    def close(self) -> None:
        self._wire.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncSentinel:
    """As `Sentinel`, for one event loop."""

    def __init__(self, url: str | None = None, api_key: str | None = None, *, timeout: float = 120) -> None:
        self._wire = Wire(url, api_key, timeout, asynchronous=True)

    async def open(
        self,
        *messages: Message,
        user: str | None = None,
        roles: Sequence[str] = (),
        name: str | None = None,
        profile: Sequence[str] = (),
        confirm: Confirm | None = None,
    ) -> AsyncConversation:
        """A new conversation, for the end user `user`. `name` lets the header `Sentinel-Conversation` join it.

        `profile` holds details, such as a name, that the user is content to share.

        `confirm` is called with a `Question` for each hold that the end user may decide, also in guarded tools and
        adapters. It returns True to run the call, False to refuse it, or None to leave it held.
        """
        id = await self._wire.arun(_protocol.open_conversation(messages, user, roles, name, profile))
        return AsyncConversation(Session(self._wire, id, new=True, confirm=confirm))

    def conversation(self, id: str, *, confirm: Confirm | None = None) -> AsyncConversation:
        """One that was opened earlier, by any process with this agent's key."""
        return AsyncConversation(Session(self._wire, id, new=False, confirm=confirm))

    async def close(self) -> None:
        await self._wire.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
