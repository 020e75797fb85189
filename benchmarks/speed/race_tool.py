"""The MCP server behind both proxies: over stdio, or over HTTP if it is given a port.

Under the SDK's 1.x releases it is a server as most are deployed: with sessions, and replies as event streams.
"""

import sys
from collections import Counter
from importlib.metadata import version

import uvicorn
from starlette.responses import JSONResponse

OLDER = version("mcp").startswith("1.")
if OLDER:
    from mcp.server.fastmcp import FastMCP as MCPServer
else:
    from mcp.server.mcpserver import MCPServer

server = MCPServer("notes", log_level="WARNING")


@server.tool()
async def look_up(query: str) -> str:
    return (
        f"Note for {query}: the supplier confirmed the delivery for Tuesday morning. Finance has both receipts now, "
        "and the review was moved to the small room on the second floor."
    )


@server.tool()
async def save(title: str, body: str) -> str:
    return f"Saved the note {title}, which has {len(body.split())} words."


def counting(app):
    """Serves at /counts how many requests, and how many new connections, have reached `app`."""
    counts, ports = Counter(), set()

    async def counted(scope, receive, send):
        if scope.get("path") == "/counts":
            await JSONResponse({**counts, "upstream connections": len(ports)})(scope, receive, send)
            return
        if scope["type"] == "http":
            counts["upstream requests"] += 1
            ports.add(scope["client"][1])
        await app(scope, receive, send)

    return counted


if __name__ == "__main__":
    if sys.argv[1:]:
        options = {} if OLDER else {"json_response": True, "stateless_http": True}
        uvicorn.run(counting(server.streamable_http_app(**options)), port=int(sys.argv[1]), log_level="warning")
    else:
        server.run()
