"""`sentinel conversations`"""

from typing import Annotated

import typer

from sentinel_gate.cli._server import ask_server

app = typer.Typer(name="conversations", help="Manage the MCP gateway's standing conversations.", no_args_is_help=True)


@app.command()
def renew(
    agent: str, user: Annotated[str | None, typer.Option(help="The end user, if the client names one.")] = None
) -> None:
    """Start an agent's standing conversation afresh, with an approver's key. Do it when the model's chat is new too."""
    previous = ask_server("POST", "conversations", "renew", body={"agent": agent, "user": user})["previous"]
    typer.echo(
        f"Left {previous}. The next call opens a new one." if previous else "There was no standing conversation."
    )
