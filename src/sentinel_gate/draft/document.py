"""Writes the draft. Each value is quoted and each comment is one visible line, so nobody's text can become a key."""

from collections.abc import Iterator, Sequence

from sentinel_gate.config.editing import flow
from sentinel_gate.draft.catalog import Workspace
from sentinel_gate.draft.servers import Server
from sentinel_gate.draft.tools import DraftedTool
from sentinel_gate.draft.variables import literal
from sentinel_gate.kernel.visible import visible

_OPENING = """\
# A draft by `sentinel init`. Read it before you rely on it. A tool that nothing here declares is denied.
# After some use, `sentinel policy suggest` proposes the changes that would save the most prompts.

policy: balanced  # default and strict ask more often
mode: enforce  # observe: record each verdict, and stop only undeclared or malformed calls
gateway: {listing_max_age_seconds: 60}  # a server's unannounced change to a tool can go unnoticed for this long

allowlists:
  # email: ["*@example.com"]
  # url: ["https://docs.example.com/*"]
"""
_GUESSES = """\
# Each effect below is a guess from what a server says of itself:
#   read      changes nothing, and its arguments stay with you
#   fetch     a read whose arguments leave, such as a web request: checked like a write
#   write     changes or sends something: held when untrusted content may have steered it
#   critical  money, deletion, credentials, membership, sharing, bookings: held after any untrusted content
tools:"""


def render(agent: str, servers: Sequence[Server], workspace: Workspace, tools: Sequence[DraftedTool]) -> str:
    lines = [_OPENING, *_workspace(workspace), "agents:", f'  {flow(agent)}: {{tools: ["*"]}}', "", "upstreams:"]
    for server in servers:
        lines += _upstream(server)
    lines += ["", _GUESSES] if tools else []
    for tool in tools:
        lines += _tool(tool)
    return "\n".join(lines).rstrip() + "\n"


def _workspace(workspace: Workspace) -> Iterator[str]:
    for folder in workspace.refused:
        yield _comment(f"{folder} is too wide or too sensitive for a workspace. Name your projects' folders.")
    if workspace.roots or workspace.refused:
        yield "# Files under these folders are edited without a prompt, except protected and secret ones."
        yield from ("workspace:", f"  roots: {flow([literal(root) for root in workspace.roots])}", "")


def _upstream(server: Server) -> Iterator[str]:
    lines = [f"{flow(server.name)}:"]
    for key, value in server.drafted.items():
        if isinstance(value, dict) and value:
            lines += [f"  {key}:", *(f"    {flow(name)}: {flow(item)}" for name, item in value.items())]
        elif key == "catalog" and server.known:
            entry = server.known.entry
            lines.append(f"  {key}: {flow(value)}  # its tools, as of {entry.package} {entry.version}")
        elif value:
            lines.append(f"  {key}: {flow(value)}")
    notes = [f"${{{variable.name}}} is {variable.source}" for variable in server.variables]
    if server.problem:
        notes = [f"Left out: {server.problem}.", *notes, *lines]
        lines = []
    yield from (f"  {_comment(note)}" for note in notes)
    yield from (f"  {line}" for line in lines)


def _tool(tool: DraftedTool) -> Iterator[str]:
    run = {"mcp": tool.server} | ({} if tool.offered_as == tool.name else {"name": literal(tool.offered_as)})
    declared = {"effect": tool.effect.value, "run": run} | ({"args": dict(tool.args)} if tool.args else {})
    line = f"{flow(tool.name)}: {flow(declared)}"
    if tool.dispatches:
        yield f"  # Rules for the tools that it runs apply only once you add dispatches: {flow(dict(tool.dispatches))}"
    if tool.stays_denied:
        yield "  " + _comment(f"{line}  # not in the catalogue, so denied; {tool.why}")
    else:
        yield f"  {line}  {_comment(tool.why)}"


def _comment(text: str) -> str:
    return f"# {visible(text)}"
