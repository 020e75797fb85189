"""Writes the draft. Each value is quoted and each comment is one visible line, so nobody's text can become a key."""

import re
from collections.abc import Iterator, Sequence

import yaml

from sentinel_gate.draft.servers import Server
from sentinel_gate.draft.tools import DraftedTool
from sentinel_gate.draft.variables import literal
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.visible import visible

_OPENING = """\
# A draft by `sentinel init`. Read it before you rely on it: each effect is a guess from what a server says of itself.
#
#   read      changes nothing, and its arguments stay with you: always allowed
#   fetch     a read whose arguments leave, such as a web request: checked like a write
#   write     changes or sends something: held when untrusted content may have steered it
#   critical  money, deletion, credentials, membership, sharing, bookings: held after any untrusted content
#
# A tool that is not declared here is denied. Every result counts as untrusted and private until you say otherwise,
# with `trusted`, `vouches` and `private`; that, and the allowlists, are what save people from being asked.

policy: default  # or strict
mode: enforce  # observe: record each verdict, and stop only undeclared or malformed calls
gateway: {listing_max_age_seconds: 60}  # a server's unannounced change to a tool can go unnoticed for this long

allowlists:
  # email: ["*@example.com"]
  # host: [example.com]
"""


def render(agent: str, servers: Sequence[Server], tools: Sequence[DraftedTool]) -> str:
    lines = [_OPENING, "agents:", f'  {_scalar(agent)}: {{tools: ["*"]}}', "", "upstreams:"]
    for server in servers:
        lines += _upstream(server)
    lines += ["", "tools:"]
    for tool in tools:
        lines += _tool(tool)
    return "\n".join(lines).rstrip() + "\n"


def _upstream(server: Server) -> Iterator[str]:
    lines = [f"{_scalar(server.name)}:"]
    for key, value in server.drafted.items():
        if isinstance(value, dict) and value:
            lines += [f"  {key}:", *(f"    {_scalar(name)}: {_scalar(item)}" for name, item in value.items())]
        elif value:
            lines.append(f"  {key}: {_flow(value)}")
    notes = [f"${{{variable.name}}} is {variable.source}" for variable in server.variables]
    if server.problem:
        notes = [f"Left out: {server.problem}.", *notes, *lines]
        lines = []
    yield from (f"  {_comment(note)}" for note in notes)
    yield from (f"  {line}" for line in lines)


def _tool(tool: DraftedTool) -> Iterator[str]:
    if tool.description:
        yield "  " + _comment(f'{tool.server} says: "{tool.description}"')
    run = {"mcp": tool.server} | ({} if tool.offered_as == tool.name else {"name": literal(tool.offered_as)})
    yield f"  {_scalar(tool.name)}:"
    yield f"    effect: {tool.effect.value}  {_comment(tool.why)}"
    yield f"    run: {_flow(run)}"
    if tool.args:
        yield f"    args: {_flow(dict(tool.args))}"
    yield ""


def _comment(text: str) -> str:
    return f"# {visible(text)}"


def _flow(value: Json) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_scalar(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    return "[" + ", ".join(map(_flow, value)) + "]" if isinstance(value, list) else _scalar(value)


def _scalar(text: str) -> str:
    if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]*", text) and yaml.safe_load(text) == text:
        return text
    return yaml.safe_dump(text, default_style='"', width=2**31, allow_unicode=visible(text) == text).rstrip("\n")
