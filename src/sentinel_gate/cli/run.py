"""`sentinel run`. The gate starts an upstream that is a `package` with this command too."""

import json
import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from sentinel_gate.config.values import checked_host
from sentinel_gate.errors import SentinelError

app = typer.Typer()


class Badge(StrEnum):
    NONE = "none"
    BASIC = "basic"
    STANDARD = "standard"
    PREMIUM = "premium"


@app.command("run")
def run(
    package: Annotated[str, typer.Argument(help="npm:NAME@VERSION or pypi:NAME==VERSION, verified on this machine.")],
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[-- ARGUMENT...]", help="The server's own arguments.")
    ] = None,
    allow_host: Annotated[list[str] | None, typer.Option(metavar="HOST", help="A host that it may reach.")] = None,
    allow_private: Annotated[
        bool, typer.Option("--allow-private", help="Let those hosts resolve to private addresses.")
    ] = False,
    read: Annotated[list[Path] | None, typer.Option(metavar="FOLDER", help="A folder that it may read.")] = None,
    write: Annotated[list[Path] | None, typer.Option(metavar="FOLDER", help="A folder that it may change.")] = None,
    env: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A variable of your environment that it is given.")
    ] = None,
    memory_mb: Annotated[int, typer.Option(min=16, help="It is stopped if it uses more.")] = 1024,
    min_badge: Annotated[Badge, typer.Option(case_sensitive=False, help="The badge that it needs.")] = Badge.BASIC,
    protect: Annotated[list[Path] | None, typer.Option(hidden=True)] = None,
    # As JSON in one variable, so that a name such as PYTHONPATH acts on the server and not on this process.
    server_env: Annotated[str, typer.Option(hidden=True, envvar="SENTINEL_SERVER_ENV")] = "{}",
) -> None:
    """Run the install of an MCP server that was verified, in the sandbox, on standard input and output."""
    from sentinel_gate.verify.serving import Access, serve

    if any(name not in os.environ for name in env or ()):
        raise SentinelError("--env takes only the name of a variable that is set; export it, then give its name")
    try:
        hosts = tuple(map(checked_host, allow_host or ()))
    except ValueError as error:
        raise SentinelError(f"--allow-host: {error}") from None
    access = Access(
        hosts=hosts,
        allow_private=allow_private,
        readable=tuple(read or ()),
        writable=tuple(write or ()),
        env=json.loads(server_env) | {name: os.environ[name] for name in env or ()},
        memory_mb=memory_mb,
        protected=tuple(protect or ()),
    )
    raise typer.Exit(serve(package, arguments or (), access, min_badge))
