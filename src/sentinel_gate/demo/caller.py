"""The demo's way to its server: the HTTP API, with a key for each role."""

import httpx2

from sentinel_gate.errors import SentinelError
from sentinel_gate.kernel.canonical import Json


class Caller:
    def __init__(self, http: httpx2.AsyncClient, keys: dict[str, str]) -> None:
        self._http = http
        self._keys = keys

    async def ask(
        self, role: str, method: str, path: str, body: Json = None, *, content: bytes | None = None, tolerate: int = 0
    ) -> httpx2.Response:
        """`tolerate` is the status of a refusal that does no harm."""
        headers = {"Authorization": f"Bearer {self._keys[role]}"}
        reply = await self._http.request(method, path, json=body, content=content, headers=headers)
        if not reply.is_success and reply.status_code != tolerate:
            raise SentinelError(f"the demo's request to {path} was refused: {reply.text}")
        return reply

    async def call(self, conversation: str, tool: str, arguments: Json, token: str | None) -> Json:
        body = {"tool": tool, "arguments": arguments, "approval_token": token}
        return (await self.ask("agent", "POST", f"/v1/conversations/{conversation}/calls", body)).json()
