"""`sentinel status`"""

import typer

from sentinel_gate.cli._options import AsJson
from sentinel_gate.cli._output import print_json, print_table, short_time
from sentinel_gate.cli._server import ask_server
from sentinel_gate.kernel.visible import visible

app = typer.Typer()


@app.command("status")
def status(as_json: AsJson = False) -> None:
    """Show which configuration a server's processes run. Exits 1 if one has refused a newer one."""
    found = ask_server("GET", "status")
    if as_json:
        print_json(found)
    else:
        rows = [
            (each["process"], short_time(each["started_at"]), each["digest"], short_time(each["loaded_at"]))
            for each in found["processes"]
        ]
        print_table(("PROCESS", "STARTED", "CONFIGURATION", "LOADED"), rows, "")
        for cause in dict.fromkeys(each["refused"]["cause"] for each in found["processes"] if each["refused"]):
            typer.echo(f"\nA newer configuration was refused: {visible(cause, keep_lines=True)}")
    raise typer.Exit(1 if found["stale"] else 0)
