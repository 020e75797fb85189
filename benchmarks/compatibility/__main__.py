"""Lists and calls published MCP servers, directly and through the gate, and compares what two clients get.

    .venv/bin/python -m benchmarks.compatibility [NAME ...]

It needs Linux, Node 20 and Chromium. It installs the servers into .cache/, and then runs with only loopback. It also
checks each entry of the catalogue against its server's listing. The exit status is 1 if anything differs.
"""

import argparse
import json
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.compatibility.calls import CALLS, PAGES
from benchmarks.compatibility.clients import with_python, with_typescript
from benchmarks.served import scratch_folder, served
from sentinel_gate.config.catalog import entries
from sentinel_gate.kernel.paths import map_strings
from sentinel_gate.kernel.schemas import ArgumentSchema
from sentinel_gate.store.cluster import Cluster
from tests.support.deployment import Client
from tests.support.published import SERVERS, install, isolate, launch, sdk_of

CLIENTS = {"Python": with_python, "TypeScript": with_typescript}
_TOOL_MEMBERS = ("title", "description", "inputSchema", "outputSchema", "annotations")
# Playwright names its files after the time.
_TIME_IN_A_NAME = r"\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d-\d{3}Z"


class Bench:
    def __init__(self, folder: Path, site: str, database: str) -> None:
        self._folder, self._site, self._database = folder, site, database

    def direct(self, name: str, client: str) -> dict:
        server = self._launch(name, f"{client}-direct")
        # As the gate does. Otherwise a server that lists a set would differ even from itself.
        server["env"]["PYTHONHASHSEED"] = "0"
        return self._run(name, client, server, server["cwd"])

    def through_the_gate(self, client: str, offered: dict[str, list[str]]) -> Iterator[tuple[str, dict]]:
        """One gate, with the default rules and the detector. Each server is given to an agent of its own."""
        upstreams = {name: self._launch(name, f"{client}-gated") for name in offered}
        settings = {"gateway": {"hold_seconds": 60}, "upstreams": {}, "tools": {}, "agents": {}}
        for name, tools in offered.items():
            settings["upstreams"][name] = upstreams[name] | {"connect_timeout_seconds": 120}
            own = {f"{name}__{tool}": {"effect": "write", "run": {"mcp": name, "name": tool}} for tool in tools}
            settings["tools"] |= {tool: declared | {"timeout_seconds": 120} for tool, declared in own.items()}
            settings["agents"][name] = {"tools": list(own)}
        config = self._folder / f"{client}.yaml"
        config.write_text(json.dumps(settings))
        with served(config) as gate, _approving(gate.url, gate.approver_key):
            for name in offered:
                server = {"url": f"{gate.url}/mcp", "headers": {"Authorization": f"Bearer {gate.key(name, 'agent')}"}}
                yield name, self._run(name, client, server, upstreams[name]["cwd"], f"{name}__")

    def _launch(self, name: str, run: str) -> dict:
        server = launch(name, self._folder / run / name, self._database)
        Path(server["cwd"], "README.md").write_text("A shop.\n")
        return server

    def _run(self, name: str, client: str, server: dict, work: str, prefix: str = "") -> dict:
        def filled(text: str) -> str:
            return text.replace("{work}", work).replace("{site}", self._site)

        def general(text: str) -> str:
            return re.sub(_TIME_IN_A_NAME, "{time}", text.replace(work, "{work}"))

        print(f"{name}, {client} client, {'through the gate' if prefix else 'direct'}", file=sys.stderr)
        calls = [(prefix + tool, map_strings(arguments, filled)) for tool, arguments in CALLS.get(name, [])]
        seen = map_strings(CLIENTS[client](server, calls), general)
        tools = {tool["name"].removeprefix(prefix): [tool.get(key) for key in _TOOL_MEMBERS] for tool in seen["tools"]}
        return {"tools": tools, "results": list(map(_outcome, seen["results"]))}


def _outcome(result: dict) -> dict:
    """The gate gives a JSON-RPC error as a result with `isError`, so the two forms of one message count as equal."""
    if "error" in result:
        result = {"content": [{"type": "text", "text": result["error"]}], "isError": True}
    return {key: result.get(key) or None for key in ("content", "structuredContent", "isError")}


@contextmanager
def _approving(url: str, key: str) -> Iterator[None]:
    """Approves every hold: the question here is only whether results pass unchanged."""
    done = threading.Event()

    def approve() -> None:
        with Client(url, key) as approver:
            while not done.wait(0.3):
                for held in approver.ok("GET", "/v1/approvals?state=pending")["items"]:
                    approver.ok("POST", f"/v1/approvals/{held['id']}/approve", {"digest": held["digest"]})

    thread = threading.Thread(target=approve)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@contextmanager
def _site(folder: Path) -> Iterator[str]:
    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_: object) -> None:
            pass

    folder.mkdir()
    for name, text in PAGES.items():
        (folder / name).write_text(text)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as http:
        threading.Thread(target=http.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{http.server_port}"
        finally:
            http.shutdown()


def catalogue_faults(name: str, tools: dict) -> Iterator[str]:
    entry = entries.entry(name)
    if SERVERS[name].requirement not in (f"{entry.npm}@{entry.version}", f"{entry.pypi}=={entry.version}"):
        yield f"the catalogue was written from {entry.package} {entry.version}"
    listed = entry.tools.keys() - set(entry.dispatched)
    yield from (f"only one of the catalogue and the server has {tool}" for tool in listed ^ tools.keys())
    for tool in entry.tools.keys() & tools.keys():
        fields = ArgumentSchema(tools[tool][_TOOL_MEMBERS.index("inputSchema")]).fields
        declared = {key for path in entry.tools[tool].get("args", {}) for key in path.split(".")} - {"*"}
        yield from (f"the catalogue gives {tool} an argument {key}, which it lacks" for key in declared - set(fields))


def compare(name: str, direct: dict, gated: dict, verbose: bool) -> tuple[str, list[str]]:
    """A cell of the table, and the differences."""
    tools = [tool for tool, offered in direct["tools"].items() if gated["tools"].get(tool) != offered]
    faults = [f"{tool} is {'listed differently' if tool in gated['tools'] else 'not listed'}" for tool in tools]
    calls = list(zip(CALLS.get(name, []), direct["results"], gated["results"], strict=True))
    for (tool, _), expected, got in calls:
        if got != expected:
            faults.append(f"{tool} gave {json.dumps(got)[:600]}, not {json.dumps(expected)[:600]}")
        if verbose:
            print(f"{name}: {tool}: {json.dumps(expected)[:200]}")
    # Two equal failures would show nothing about a call that is meant to work.
    faults += [
        f"{tool} fails without the gate" for (tool, _), expected, _ in calls[:-1] or calls if expected["isError"]
    ]
    cell = f"{len(direct['tools']) - len(tools)} of {len(direct['tools'])}"
    return cell + (f"; {sum(expected == got for _, expected, got in calls)} of {len(calls)}" if calls else ""), faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=list(SERVERS), metavar="NAME", help=", ".join(SERVERS))
    parser.add_argument("--verbose", action="store_true", help="Print each direct result.")
    options = parser.parse_args()
    install(options.names)
    isolate()

    cells, faults = {name: [] for name in options.names}, []
    with scratch_folder() as folder, _site(folder / "site") as site, Cluster(folder / "postgres") as database:
        # Node's URL parser wants a host, although the query names the socket.
        bench = Bench(folder, site, database.url.replace("@/", "@localhost/"))
        for client in CLIENTS:
            direct = {name: bench.direct(name, client) for name in options.names}
            for name, gated in bench.through_the_gate(client, {name: list(direct[name]["tools"]) for name in direct}):
                cell, found = compare(name, direct[name], gated, options.verbose)
                cells[name].append(cell)
                faults += [f"{name}, {client} client: {fault}" for fault in found]
    for name in sorted(direct.keys() & entries.names()):
        faults += [f"{name}: {fault}" for fault in catalogue_faults(name, direct[name]["tools"])]

    print(f"| Server | Its SDK | {' | '.join(f'{client} client: same tools; same results' for client in CLIENTS)} |")
    print("| --- " * (2 + len(CLIENTS)) + "|")
    for name, row in cells.items():
        print(f"| `{SERVERS[name].requirement}` | {sdk_of(name)} | {' | '.join(row)} |")
    print(*faults, sep="\n")
    raise SystemExit(bool(faults))


if __name__ == "__main__":
    main()
