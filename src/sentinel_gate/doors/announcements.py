"""Ties a call at the MCP gateway to the coding agent's session that made it.

The hook sees such a call first, and leaves it for the gateway to decide. MCP says nothing of sessions, so the hook
leaves a note, and the gateway then decides knowing what the user said and what the model has read.
"""

from starlette.requests import Request

from sentinel_gate.doors.asgi import end_user, key_of
from sentinel_gate.kernel.canonical import Json, canonical
from sentinel_gate.store.proxy import Mark, ProxyStore


class Announcement:
    """Of one call. Like the model proxy's marks, with which it is kept, it expires with its conversation."""

    def __init__(self, request: Request, tool: str, arguments: Json) -> None:
        runtime, user = request.scope["sentinel.runtime"], end_user(request)
        self._store = ProxyStore(runtime.database)
        self._owner = runtime.keyring.fingerprint("announcer", key_of(request).name, user.id if user else None)
        self._call = runtime.keyring.fingerprint("announcement", tool, canonical(arguments).decode())

    async def make(self, conversation: str) -> None:
        await self._store.remember(conversation, [Mark(self._call, self._owner)], [])

    async def conversation(self) -> str | None:
        """None if no session announced the call, or if several did."""
        return await self._store.only_holder(self._owner, [self._call])
