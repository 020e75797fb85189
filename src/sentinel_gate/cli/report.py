"""`sentinel report`"""

import json
from pathlib import Path
from typing import Annotated

import typer

from sentinel_gate.cli._options import AsJson
from sentinel_gate.cli._output import print_json, say
from sentinel_gate.cli._registry import AgentId, VersionOf
from sentinel_gate.cli._server import all_pages, ask_server
from sentinel_gate.errors import SentinelError
from sentinel_gate.kernel.visible import visible

app = typer.Typer(name="report", help="Get the registry's reports, and check signed ones.", no_args_is_help=True)


@app.command()
def get(
    agent_id: AgentId,
    version: VersionOf = None,
    signed: Annotated[bool, typer.Option("--signed", help="As an in-toto statement in a DSSE envelope.")] = False,
) -> None:
    """Print the latest JSON report on a version."""
    wanted = version or ask_server("GET", "agents", agent_id)["version"]
    run = next((one["run"] for one in all_pages("agents", agent_id, "versions") if one["version"] == wanted), None)
    if run is None:
        raise SentinelError(f"no run of that version has ended; see: sentinel agents history {agent_id}")
    typer.echo(json.dumps(ask_server("GET", "runs", run, "signed-report" if signed else "report"), indent=2))


@app.command()
def key() -> None:
    """Print the public key that the registry's reports are checked with, in PEM."""
    typer.echo(ask_server("GET", "signing-key")["pem"], nl=False)


@app.command()
def verify(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="From 'sentinel report get --signed'.")],
    key: Annotated[Path, typer.Option(exists=True, dir_okay=False, help="From 'sentinel report key'.")],
    source: Annotated[Path | None, typer.Option(help="A folder: check that the report is about this source.")] = None,
    as_json: AsJson = False,
) -> None:
    """Check a signed report, with no server and no network. Exits 1 if it must not be believed."""
    from sentinel_gate.registry import signing
    from sentinel_gate.verify.project import Project, decode

    public_key = signing.from_pem(decode(key.read_bytes(), key.name))
    try:
        signed = signing.verify(file.read_bytes(), public_key, Project.open(source).digest if source else None)
    except signing.NotGenuine as error:
        say(f"{file} is not to be believed: {error}")
        raise typer.Exit(1) from None
    report = signed["report"]
    if as_json:
        print_json(report)
        return
    subject = "the source in " + str(source) if source else report["inputs"]["source_digest"]
    typer.echo(visible(f"Genuine: signed at {signed['signed_at']}, about {subject}"))
    typer.echo(
        visible(f"{report['agent_id']} {report['version']}: score {report['score']}/100, badge {report['badge']}")
    )
