"""`sentinel init`"""

import os
import re
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from sentinel_gate.cli._options import DEFAULT_CONFIG
from sentinel_gate.cli._server import server_url
from sentinel_gate.errors import SentinelError
from sentinel_gate.kernel.visible import visible

app = typer.Typer()


@app.command("init")
def init(
    file: Annotated[
        Path | None,
        typer.Argument(help="The MCP configuration of Claude, Codex, Cursor, Gemini CLI or VS Code."),
    ] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The draft. It must not exist.")] = DEFAULT_CONFIG,
    agent: Annotated[str, typer.Option(help="The name of the client's agent key.")] = "assistant",
    timeout: Annotated[float, typer.Option(min=0.1, max=3600, help="Seconds for a server to list its tools.")] = 60,
) -> None:
    """Draft sentinel.yaml from an MCP client's servers, which are started for it. Exit 1 if any is left out."""
    from sentinel_gate.config.values import checked_name
    from sentinel_gate.discovery import clients
    from sentinel_gate.draft import advice, catalog, document
    from sentinel_gate.draft.servers import translate
    from sentinel_gate.draft.tools import draft_tools, unknown_tools

    try:
        checked_name(agent)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--agent") from None
    if os.path.lexists(output):
        raise SentinelError(f"{output} exists, and is never overwritten; name another file with --output")
    if not output.parent.is_dir():
        raise SentinelError(f"{output.parent} is not a folder")
    source = clients.read(file or _choose(clients.find()))
    servers, secrets = translate(source, os.environ, output.absolute().parent)
    typer.echo(visible(f"Asking the servers of {source.path} for their tools, for up to {timeout:g} s."), err=True)

    from sentinel_gate.draft.listing import list_tools

    servers = [catalog.with_catalog(server) for server in list_tools(servers, timeout)]
    workspace = catalog.workspace_of(servers, secrets)
    tools = list(draft_tools(servers, secrets, os.urandom(32)))
    text = document.render(agent, servers, workspace, tools)
    try:
        with output.open("x", encoding="utf-8") as draft:
            draft.write(text)
    except OSError as error:
        raise SentinelError(f"{output}: {error.strerror}") from None

    url = re.sub(r"(?<=//)[^/]*@", "", server_url())
    steps = advice.next_steps(source, servers, output, agent, url, os.environ)
    for line in (*advice.findings(servers, workspace, tools), "", f"Wrote {output}.", "", *steps):
        typer.echo(visible(line))
    if any(s.problem and not s.unneeded for s in servers) or len(tools) < sum(len(unknown_tools(s)) for s in servers):
        raise typer.Exit(1)


def _choose(found: list[Path]) -> Path:
    """A file's commands are about to be run, and one in a project may be a stranger's, so none is picked unasked."""
    if not found:
        raise SentinelError("no MCP configuration is in the usual places; name one: sentinel init FILE")
    for path in found if sys.stdin.isatty() else ():
        if typer.confirm(visible(f"Start the servers of {path}?")):
            return path
    commands = "".join(f"\n  sentinel init {shlex.quote(str(path))}" for path in found)
    raise SentinelError(f"name the file whose servers may be started:{commands}")
