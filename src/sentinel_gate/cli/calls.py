"""`sentinel calls`"""

import json
from typing import Annotated, Literal

import typer

from sentinel_gate.cli._options import AsJson
from sentinel_gate.cli._output import print_json, print_table, short_time
from sentinel_gate.cli._server import all_pages, ask_server

app = typer.Typer(
    name="calls", help="Settle calls whose outcome is unknown after a crash or time-out.", no_args_is_help=True
)


@app.command()
def unknown(as_json: AsJson = False) -> None:
    """List the calls that may or may not have taken effect."""
    found = list(all_pages("calls"))
    if as_json:
        print_json(found)
        return
    rows = [(c["id"], short_time(c["created_at"]), c["agent"], c["tool"], json.dumps(c["arguments"])) for c in found]
    print_table(("ID", "SENT", "AGENT", "TOOL", "ARGUMENTS"), rows, "Every call's outcome is known.")


@app.command()
def resolve(
    id: Annotated[str, typer.Argument(metavar="ID")],
    status: Annotated[Literal["executed", "failed"], typer.Argument(help="What you found at the tool itself.")],
    note: Annotated[str | None, typer.Option(help="How you know. It goes into the audit trail.")] = None,
) -> None:
    """Record what became of a call. Nothing is run."""
    ask_server("POST", "calls", id, "resolve", body={"status": status, "note": note})
    typer.echo(f"Recorded as {status}.")
