"""The MCP server behind both proxies: over stdio, or over HTTP if it is given a port."""

import sys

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
    if sys.argv[1:]:
        server.run("streamable-http", port=int(sys.argv[1]), json_response=True, stateless_http=True)
    else:
        server.run()
