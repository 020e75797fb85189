"""`sentinel mcp`"""

from typing import Annotated

import typer

from sentinel_gate.cli._server import api_key, server_url

app = typer.Typer()


def _one_line(text: str | None) -> str | None:
    if text is not None and not (text.strip() and text.isprintable()):
        raise typer.BadParameter("give one line of text")
    return text and text.strip()


@app.command("mcp")
def mcp(
    conversation: Annotated[
        str | None,
        typer.Option(
            envvar="SENTINEL_CONVERSATION",
            callback=_one_line,
            help="A conversation's id or name. Without one, the key's standing conversation.",
        ),
    ] = None,
    user: Annotated[str | None, typer.Option(envvar="SENTINEL_USER", callback=_one_line, help="The end user.")] = None,
) -> None:
    """Speak MCP on standard input and output, through the gate at SENTINEL_URL with SENTINEL_API_KEY."""
    headers = {"Authorization": f"Bearer {api_key()}", "Sentinel-Conversation": conversation, "Sentinel-User": user}

    import asyncio

    from sentinel_gate.doors.mcp.bridge import bridge

    asyncio.run(bridge(f"{server_url()}/mcp", {name: value for name, value in headers.items() if value}))
