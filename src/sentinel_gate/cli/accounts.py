"""`sentinel accounts`"""

from typing import Annotated

import typer

from sentinel_gate.cli._options import AsJson
from sentinel_gate.cli._output import print_json, print_table
from sentinel_gate.cli._server import all_pages, ask_server
from sentinel_gate.kernel.visible import visible

app = typer.Typer(name="accounts", help="Connect end users' own accounts at MCP servers.", no_args_is_help=True)

User = Annotated[str, typer.Option(help="The end user, as the application names them.")]
Agent = Annotated[str | None, typer.Option(help="With an admin's key. An agent's key acts for its own users.")]


@app.command()
def connect(upstream: str, user: User, agent: Agent = None) -> None:
    """Print a link on which the user signs in. It works once, for ten minutes."""
    typer.echo(ask_server("POST", "accounts", "link", body={"upstream": upstream, "user": user, "agent": agent})["url"])


@app.command("list")
def list_accounts(
    user: Annotated[str | None, typer.Option(help="Only this end user's.")] = None,
    agent: Agent = None,
    as_json: AsJson = False,
) -> None:
    """List the connected accounts."""
    found = list(all_pages("accounts", **{name: value for name, value in (("user", user), ("agent", agent)) if value}))
    if as_json:
        print_json(found)
        return
    rows = [(each["upstream"], each["agent"], each["user"], each["state"], " ".join(each["scopes"])) for each in found]
    print_table(("UPSTREAM", "AGENT", "USER", "STATE", "SCOPES"), sorted(rows), "No account is connected.")


@app.command()
def disconnect(
    user: User,
    upstream: Annotated[str | None, typer.Argument(help="Left out, all of the user's accounts.")] = None,
    agent: Agent = None,
) -> None:
    """Delete a user's tokens, and ask their issuer to revoke them."""
    ended = ask_server("POST", "accounts", "disconnect", body={"upstream": upstream, "user": user, "agent": agent})
    for each in ended["items"]:
        typer.echo(visible(f"Disconnected {each['user']} from {each['upstream']}, for the agent {each['agent']}."))
    if not ended["items"]:
        typer.echo("No such account is connected.")
