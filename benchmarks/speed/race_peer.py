"""The peer: a `fastmcp` pass-through proxy. It runs in an environment of its own.

race_peer.py default|tuned|fastest UPSTREAM PORT    # UPSTREAM is a URL, or a JSON list that is a command

`tuned` reuses one connected client. `fastest` also runs on uvloop, and gives plain replies in place of event streams.
"""

import asyncio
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
    async with Client(target) as client:
        await create_proxy(client).run_http_async(json_response=form == "fastest", **options)


if __name__ == "__main__":
    (uvloop if sys.argv[1] == "fastest" else asyncio).run(main(sys.argv[1], sys.argv[2], int(sys.argv[3])))
