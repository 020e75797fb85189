"""The MCP server behind both proxies: over stdio, or over HTTP if it is given a port.

Under the SDK's 1.x releases it is a server as most are deployed: with sessions, and replies as event streams.
"""

import sys
from importlib.metadata import version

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


if __name__ == "__main__":
    if OLDER:
        server.settings.port = int(sys.argv[1])
        server.run("streamable-http")
    elif sys.argv[1:]:
        server.run("streamable-http", port=int(sys.argv[1]), json_response=True, stateless_http=True)
    else:
        server.run()
