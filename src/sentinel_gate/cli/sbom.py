"""`sentinel sbom`: a project's dependencies as CycloneDX."""

import json
from pathlib import Path
from typing import Annotated

import typer

from sentinel_gate.kernel.visible import visible

app = typer.Typer()


@app.command("sbom")
def sbom(path: Annotated[Path, typer.Argument(help="The project's folder.")]) -> None:
    """Print a project's dependencies, development included, as CycloneDX JSON.

    It reads lockfiles and uses no network. It exits 3 if a dependency file could not be read.
    """
    from sentinel_gate.verify.manifest import read_manifest
    from sentinel_gate.verify.project import Project
    from sentinel_gate.verify.supply.resolve import read_graph
    from sentinel_gate.verify.supply.sbom import cyclonedx

    project = Project.open(path)
    graph = read_graph(project)
    manifest = read_manifest(project, None).manifest
    name, version = (manifest.agent_id, manifest.version) if manifest else (project.root.name, None)
    typer.echo(json.dumps(cyclonedx(graph, name, version), indent=2))
    warnings = [*graph.unread, *(f"no lockfile records all that {file} would install" for file in graph.unlocked)]
    for warning in warnings:
        typer.echo(f"sentinel: the SBOM is incomplete: {visible(warning)}", err=True)
    if not graph.files and not graph.unread:
        typer.echo("sentinel: the project has no lockfile and declares no dependencies", err=True)
    if graph.unread:
        raise typer.Exit(3)
