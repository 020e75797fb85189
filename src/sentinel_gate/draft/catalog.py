"""Matches a client's servers with the catalogue, and takes the workspace from their arguments."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sentinel_gate.config.catalog.entries import Entry, entries
from sentinel_gate.config.catalog.recognition import recognise
from sentinel_gate.config.workspace import is_fit_for_root
from sentinel_gate.discovery.clients import at_home
from sentinel_gate.draft.servers import Server
from sentinel_gate.kernel.credentials import credential_spans


@dataclass(frozen=True)
class Workspace:
    roots: tuple[str, ...]
    # Folders that a server works in, but which are unfit to be roots.
    refused: tuple[str, ...]


def with_catalog(server: Server) -> Server:
    """The command or URL decides. The listing must agree, or this is a version that the entry does not describe."""
    upstream = server.upstream
    known = recognise(upstream.command, upstream.url) if upstream else None
    if upstream is None or known is None or not _describes(known.entry, server):
        return server
    withheld = [tool for tool in known.entry.tools if not (server.uses(tool) or tool in known.entry.dispatched)]
    return replace(
        server,
        known=known,
        drafted={**server.drafted, "catalog": known.entry.name, "catalog_except": withheld},
        upstream=upstream.model_copy(update={"catalog": known.entry.name, "catalog_except": tuple(withheld)}),
    )


def look_alike(server: Server) -> Entry | None:
    """Only for a hint: any server can copy another's names, and must not gain its trust that way."""
    offered = {tool["name"] for tool in server.tools}
    return next((e for e in entries() if _describes(e, server) and 2 * len(offered) > len(e.tools) > 1), None)


def workspace_of(servers: Sequence[Server], secrets: set[str]) -> Workspace:
    # The filesystem server's come first, since a relative path starts at the first root.
    ordered = sorted(servers, key=lambda server: not (server.known and "" in server.known.entry.folders))
    folders = dict.fromkeys(folder for server in ordered for folder in _folders(server))
    fit = [f for f in folders if f.isprintable() and not credential_spans(f) and not any(s in f for s in secrets if s)]
    roots = tuple(folder for folder in fit if is_fit_for_root(folder))
    return Workspace(roots, tuple(folder for folder in fit if folder not in roots))


def _describes(entry: Entry, server: Server) -> bool:
    return 2 * sum(tool["name"] in entry.tools for tool in server.tools) > len(server.tools)


def _folders(server: Server) -> Iterator[str]:
    if server.known and server.upstream:
        for folder in server.known.folders:
            yield os.path.normpath(Path(server.upstream.cwd, at_home(folder)).absolute())
