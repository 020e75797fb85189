"""`sentinel grants`"""

from datetime import timedelta
from typing import Annotated, Any

import typer

from sentinel_gate.cli._options import AsJson, duration
from sentinel_gate.cli._output import print_json, print_table, short_time
from sentinel_gate.cli._server import all_pages, ask_server

app = typer.Typer(
    name="grants", help="Trust a target for a tool, for a number of uses and a time.", no_args_is_help=True
)


@app.command()
def add(
    approval: Annotated[str, typer.Argument(help="The approval whose call's targets are to be trusted.")],
    uses: Annotated[int, typer.Option(min=1, help="How many calls it covers.")],
    expires_in: Annotated[timedelta, typer.Option(parser=duration, metavar="TIME", help="Such as 30m or 7d.")],
    everywhere: Annotated[
        bool, typer.Option("--everywhere", help="In every conversation of this agent and end user, not only this one.")
    ] = False,
    pattern: Annotated[
        str | None,
        typer.Option(help="A mail domain, site or folder that 'approvals show' lists, or '*' for any target."),
    ] = None,
) -> None:
    """Approve a held call, and trust its targets for later ones. A grant lifts no hold on a critical call."""
    scope = "agent" if everywhere else "conversation"
    body = {"approval": approval, "uses": uses, "ttl_seconds": int(expires_in.total_seconds()), "scope": scope}
    _print(ask_server("POST", "grants", body=body | {"pattern": pattern})["items"])


@app.command("list")
def list_grants(as_json: AsJson = False) -> None:
    """List the open grants."""
    (print_json if as_json else _print)(list(all_pages("grants")))


@app.command()
def revoke(id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """End a grant at once."""
    typer.echo(f"Revoked {ask_server('POST', 'grants', id, 'revoke')['id']}.")


def _print(grants: list[Any]) -> None:
    rows = [
        (
            grant["id"],
            grant["agent"],
            grant["end_user"],
            grant["tool"],
            grant["target"] or "(the tool itself)",
            grant["conversation"] or "all",
            grant["uses_left"],
            short_time(grant["expires_at"]),
            grant["granted_by"],
        )
        for grant in grants
    ]
    print_table(
        ("ID", "AGENT", "USER", "TOOL", "TARGET", "CONVERSATION", "USES", "EXPIRES", "BY"), rows, "No grant is open."
    )
