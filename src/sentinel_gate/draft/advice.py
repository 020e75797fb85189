"""What `sentinel init` tells the person: what it found, and the steps that are left."""

import json
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from sentinel_gate.discovery.clients import Client, ClientFile
from sentinel_gate.draft.catalog import Workspace, look_alike
from sentinel_gate.draft.servers import Server
from sentinel_gate.draft.tools import DraftedTool, unknown_tools
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.tools import Effect

_KEY = "SENTINEL_API_KEY"


def findings(servers: Sequence[Server], workspace: Workspace, tools: Sequence[DraftedTool]) -> Iterator[str]:
    width = max(len(effect.value) for effect in Effect)
    for server in servers:
        if server.problem:
            unset = [variable.name for variable in server.variables if variable.value is None]
            yield f"{server.name}: LEFT OUT, as {server.problem}" + (f" (not set: {', '.join(unset)})" if unset else "")
            continue
        own = [tool for tool in tools if tool.server == server.name]
        unknown = len(unknown_tools(server))
        counts = [f"{len(own)} guessed"]
        if server.known:
            counts = [f"{len(server.tools) - unknown} from the catalogue's {server.known.entry.name}"]
            counts += [f"{len(own)} that it lacks are DENIED until you take the '#' off"] if own else []
        counts += [f"{unknown - len(own)} LEFT OUT for a name unfit to write"] if unknown > len(own) else []
        yield f"{server.name}: {', '.join(counts)}"
        for tool in own:
            note = "  (a dispatcher: it runs other tools, past their rules; see the draft)" if tool.dispatches else ""
            yield f"  {tool.effect.value:{width}}  {tool.name}{note}"
        if not server.known and (entry := look_alike(server)):
            yield f"  If this is {entry.package}, write 'catalog: {entry.name}' in place of these guesses."
    if workspace.roots:
        yield f"Workspace: {', '.join(workspace.roots)}"
    yield from (f"Too wide or too sensitive for a workspace: {folder}" for folder in workspace.refused)


def next_steps(
    file: ClientFile, servers: Sequence[Server], draft: Path, agent: str, url: str, environment: Mapping[str, str]
) -> Iterator[str]:
    config = "" if draft == Path("sentinel.yaml") else f" --config {shlex.quote(str(draft))}"
    variables = {variable.name: variable for server in servers if not server.problem for variable in server.variables}
    if variables:
        yield "The gate needs these in its environment. No value was copied:"
        width = max(map(len, variables))
        for name, variable in variables.items():
            held = environment.get(name)
            state = "" if held is None else " (set here)" if held == variable.value else " (set here to ANOTHER value)"
            yield f"  {name:{width}}  {variable.source}{state}"
        yield ""
    yield f"Read {draft}, and then:"
    yield f"  sentinel policy check{config}"
    yield f"  sentinel keys create {shlex.quote(agent)} --role agent  # the client's key"
    yield "  sentinel keys create admin --role admin  # yours: it also approves calls"
    yield f"  sentinel serve{config}"
    yield f"  {_KEY}=YOUR_ADMIN_KEY sentinel tools accept --all"
    yield ""
    yield f"In {file.path}, put this in place of the servers. A server that stays there bypasses the gate."
    if file.client is Client.CODEX:
        server = _snippet(file.client, url)["mcpServers"]["sentinel"]
        yield "[mcp_servers.sentinel]"
        yield from (f"{key} = {json.dumps(server[key], ensure_ascii=False)}" for key in ("command", "args"))
        yield from (f"env.{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in server["env"].items())
    else:
        yield from json.dumps(_snippet(file.client, url), indent=2).split("\n")


def _snippet(client: Client, url: str) -> Json:
    # By its whole path, since desktop applications do not have the shell's PATH.
    script = Path(sys.executable).with_name("sentinel")
    command = [str(script)] if script.is_file() else [sys.executable, "-m", "sentinel_gate"]

    def server(key: str) -> Json:
        return {"command": command[0], "args": [*command[1:], "mcp"], "env": {"SENTINEL_URL": url, _KEY: key}}

    if client is Client.VS_CODE:
        asked = {"type": "promptString", "id": "sentinel-key", "description": "Sentinel agent key", "password": True}
        return {"inputs": [asked], "servers": {"sentinel": {"type": "stdio", **server("${input:sentinel-key}")}}}
    return {"mcpServers": {"sentinel": server(f"${{env:{_KEY}}}" if client is Client.CURSOR else "THE_CLIENTS_KEY")}}
