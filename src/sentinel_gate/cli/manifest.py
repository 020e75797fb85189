"""`sentinel manifest`."""

import json
import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from sentinel_gate.errors import SentinelError
from sentinel_gate.kernel.visible import visible

app = typer.Typer(name="manifest", help="Write and check an agent's manifest.json.", no_args_is_help=True)

Folder = Annotated[Path, typer.Argument(help="The folder that holds the agent's source.")]


class Protocol(StrEnum):
    HTTP = "http"
    MCP = "mcp"


@app.command()
def init(
    path: Folder = Path(),
    protocol: Annotated[Protocol | None, typer.Option(help="How the agent is called; found out if not given.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a manifest that is there.")] = False,
) -> None:
    """Write a first manifest from the project's own files."""
    from sentinel_gate.verify.manifest import MANIFEST_NAME
    from sentinel_gate.verify.project import Project
    from sentinel_gate.verify.static.analysis import analyse
    from sentinel_gate.verify.targets.survey import Survey

    project, target = Project.open(path), path / MANIFEST_NAME
    if not force and (target.exists() or target.is_symlink()):
        raise SentinelError(f"{target} exists already; add --force to replace it")
    survey = Survey(project)
    if not survey.command and len(survey.members) > 1:
        raise SentinelError(f"{path} holds several projects ({survey.listed_members}); give the folder of one")
    document = survey.draft(protocol)
    named = [each.name for each in analyse(project).hosts] + re.findall(
        r"://([\w.-]+)", " ".join(survey.settings.values())
    )
    document["runtime"]["egress"] = sorted({host.lower() for host in named if re.search(r"\.[a-z]+$", host)})
    if survey.settings:
        document["runtime"]["env"] = survey.settings
    text = json.dumps(document, indent=2) + "\n"
    try:
        # Removed first, so that a link in its place is replaced and not written through.
        target.unlink(missing_ok=True)
        target.write_text(text, encoding="utf-8")
    except OSError as error:
        raise SentinelError(f"cannot write {target}: {error.strerror}") from error
    typer.echo(visible(f"Wrote {target}. Check `runtime` and `data_handling`, which verification holds the agent to."))
    if not survey.command:
        inside = f" The project in {survey.members[0]} may be the one that you mean." if survey.members else ""
        typer.echo(visible(f"No way to start the agent was found: set `runtime.command`.{inside}"))
    elif len(survey.programs) > 1:
        first, *others = survey.programs
        typer.echo(visible(f"`runtime.command` starts {first}. The project also offers: {', '.join(others)}."))


@app.command()
def check(path: Folder = Path()) -> None:
    """Check the manifest and its schemas. Exits 1 if there is a fault."""
    from sentinel_gate.verify.options import Options
    from sentinel_gate.verify.project import Project
    from sentinel_gate.verify.run import Run
    from sentinel_gate.verify.static.declaration import DECLARATION

    # Under rubric 1 no manifest is inferred, so a missing one is reported.
    with Run(Project.open(path), Options(rubric=1)) as run:
        declaration = DECLARATION.collect(run)
    problems = declaration.problems + declaration.schema_problems
    for problem in problems:
        typer.echo(visible(f"{declaration.path}{f':{problem.line}' if problem.line else ''}: {problem.message}"))
    if problems:
        raise typer.Exit(1)
    typer.echo(f"{declaration.path} is valid.")


@app.command()
def schema() -> None:
    """Print the manifest's JSON Schema, for editors and other tools."""
    from sentinel_gate.verify.manifest import json_schema

    typer.echo(json.dumps(json_schema(), indent=2))
