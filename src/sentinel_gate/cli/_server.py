"""A command's way to a running server."""

import os
from collections.abc import Iterator
from typing import Any

from sentinel_gate.cli._options import DEFAULT_PORT
from sentinel_gate.errors import SentinelError
from sentinel_gate.host.http import LOOPBACK_DIRECT


def server_url() -> str:
    return (os.environ.get("SENTINEL_URL") or f"http://127.0.0.1:{DEFAULT_PORT}").rstrip("/")


def api_key() -> str:
    key = os.environ.get("SENTINEL_API_KEY", "").strip()
    if not key or not (key.isascii() and key.isprintable()):
        raise SentinelError("set SENTINEL_API_KEY to your key; make one with: sentinel keys create NAME --role ROLE")
    return key


def ask_server(
    method: str, *path: str, body: object = None, query: dict[str, str] | None = None, content: bytes | None = None
) -> Any:
    """Call the API at `SENTINEL_URL` with `SENTINEL_API_KEY`. Each step of `path` stays one step."""
    from urllib.parse import quote

    import httpx2

    url = "/".join([server_url(), "v1", *(quote(step, safe="") for step in path)])
    headers = {"Authorization": f"Bearer {api_key()}"}
    try:
        with httpx2.Client(headers=headers, timeout=120, mounts=LOOPBACK_DIRECT) as http:
            reply = http.request(method, url, json=body, params=query, content=content)
        answer = reply.json() if reply.content else None
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
        raise SentinelError(f"no Sentinel server answered ({error}); start one, or set SENTINEL_URL") from None
    if not reply.is_success:
        raise SentinelError(
            answer.get("detail", reply.reason_phrase) if isinstance(answer, dict) else reply.reason_phrase
        )
    return answer


def all_pages(*path: str, **query: str) -> Iterator[Any]:
    while True:
        page = ask_server("GET", *path, query=query)
        yield from page["items"]
        if page["next"] is None:
            return
        query["cursor"] = page["next"]
