"""`sentinel publish`"""

from pathlib import Path
from typing import Annotated

import typer

from sentinel_gate.cli._output import say
from sentinel_gate.cli._registry import Wait, follow
from sentinel_gate.cli._server import ask_server
from sentinel_gate.errors import SentinelError

app = typer.Typer()


@app.command("publish")
def publish(
    path: Annotated[Path, typer.Argument(help="The folder that holds the agent's source and manifest.json.")],
    wait: Wait = False,
) -> None:
    """Upload a version to the registry, with SENTINEL_URL and a publisher's SENTINEL_API_KEY."""
    from sentinel_gate.registry.archive import pack
    from sentinel_gate.verify.manifest import read_manifest
    from sentinel_gate.verify.project import Project

    project = Project.open(path)
    if problems := read_manifest(project).problems:
        raise SentinelError("\n".join(["nothing was published:", *(problem.message for problem in problems)]))
    for name, why in project.left_out.items():
        say(f"Left out {name}: {why}.")
    follow(ask_server("POST", "agents", content=pack(project)), wait=wait)
