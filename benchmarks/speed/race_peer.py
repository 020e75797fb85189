"""The peer: a `fastmcp` pass-through proxy. It runs in an environment of its own.

race_peer.py tuned|default UPSTREAM PORT    # UPSTREAM is a URL, or a JSON list that is a command
"""

import json
import sys

import uvloop
from fastmcp import Client
from fastmcp.client.transports import StdioTransport
from fastmcp.server import create_proxy


async def main(form: str, upstream: str, port: int) -> None:
    command = json.loads(upstream) if upstream.startswith("[") else None
    target = StdioTransport(command[0], command[1:]) if command else upstream
    options = {"port": port, "show_banner": False, "log_level": "warning"}
    if form == "default":
        await create_proxy(target).run_http_async(**options)
        return
    # One connected client for every call, and plain replies in place of event streams.
    async with Client(target) as client:
        await create_proxy(client).run_http_async(json_response=True, **options)


if __name__ == "__main__":
    uvloop.run(main(sys.argv[1], sys.argv[2], int(sys.argv[3])))
