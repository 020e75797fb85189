"""`sentinel tools`"""

import json
import sys
from difflib import unified_diff
from typing import Annotated, Any

import typer

from sentinel_gate.cli._options import AsJson
from sentinel_gate.cli._output import print_json, print_table
from sentinel_gate.cli._server import all_pages, ask_server
from sentinel_gate.errors import SentinelError
from sentinel_gate.kernel.visible import visible

app = typer.Typer(name="tools", help="Read and accept the definitions that MCP servers give.", no_args_is_help=True)


@app.command("list")
def list_tools(as_json: AsJson = False) -> None:
    """List the declared tools, and where each one's definition stands."""
    tools = list(all_pages("tools"))
    if as_json:
        print_json(tools)
        return
    rows = [(tool["name"], tool["effect"], tool["upstream"], tool["state"], tool["problem"]) for tool in tools]
    print_table(("TOOL", "EFFECT", "UPSTREAM", "DEFINITION", "PROBLEM"), rows, "No tool is declared.")


@app.command()
def show(name: str) -> None:
    """Show a tool's definition or, if it has changed, the difference."""
    typer.echo(_render(_named(list(all_pages("tools")), name)))


@app.command()
def accept(
    names: Annotated[list[str] | None, typer.Argument(metavar="[TOOL]...")] = None,
    every: Annotated[bool, typer.Option("--all", help="Every tool that is pinned or suspended.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Accept definitions, with an admin's key. Each is shown first: a description can instruct the model."""
    if bool(names) == every:
        raise typer.BadParameter("name the tools, or give --all")
    tools = list(all_pages("tools"))
    chosen = (
        [_named(tools, name) for name in names]
        if names
        else [t for t in tools if t["state"] in ("pinned", "suspended")]
    )
    if not chosen:
        typer.echo("No definition is waiting.")
    for tool in chosen:
        typer.echo(_render(tool))
        if yes or not sys.stdin.isatty() or typer.confirm("Accept this definition?"):
            ask_server("POST", "tools", "accept", body={"tool": tool["name"], "digest": tool["digest"]})
            typer.echo(f"Accepted {tool['name']}.\n")


def _named(tools: list[Any], name: str) -> Any:
    found = next((tool for tool in tools if tool["name"] == name and tool["digest"]), None)
    if found is None:
        raise SentinelError(f"'{name}' is not an MCP tool whose definition has been seen; see: sentinel tools list")
    return found


def _render(tool: Any) -> str:
    pinned, changed, *earlier = (
        json.dumps(definition, indent=2, ensure_ascii=False).split("\n")
        for definition in (tool["definition"], tool["changed_definition"], *tool["earlier_definitions"])
    )
    lines = pinned
    if tool["state"] == "suspended":
        lines = [
            line for each in earlier for line in unified_diff(pinned, each, "pinned", "offered earlier", lineterm="")
        ]
        difference = list(unified_diff(pinned, changed, "pinned", "offered now", lineterm=""))
        lines += difference or ["It has since changed back. Accepting it keeps the pinned definition."]
    return "\n".join([f"{tool['name']}: {tool['state']}, digest {tool['digest']}", *map(visible, lines)])
