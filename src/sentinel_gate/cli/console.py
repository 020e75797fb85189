"""`sentinel console`"""

from datetime import timedelta
from typing import Annotated

import typer

from sentinel_gate.cli._database import with_database
from sentinel_gate.cli._options import Agents, AsJson, check_principal, duration, team_of
from sentinel_gate.cli._output import print_json, print_table, short_time
from sentinel_gate.cli._server import server_url
from sentinel_gate.errors import SentinelError
from sentinel_gate.kernel.visible import visible
from sentinel_gate.protect.connection import LocalGate, default_home

app = typer.Typer(
    name="console", help="Sign people in to the web console, and out. Needs the database.", no_args_is_help=True
)

_ROLES = ("approver", "auditor", "publisher", "admin")
_LONGEST_LINK = timedelta(days=1)


@app.command()
def link(
    name: Annotated[str, typer.Argument(help="The person. They are one principal with any key of that name.")],
    role: Annotated[list[str], typer.Option(help="approver, auditor, publisher or admin. Can be repeated.")],
    expires_in: Annotated[
        timedelta | None, typer.Option(parser=duration, metavar="TIME", help="10m unless given; at most 1d.")
    ] = None,
    agents: Agents = None,
    local: Annotated[bool, typer.Option("--local", help="For the gate that coding agents' hooks start.")] = False,
) -> None:
    """Print a link that signs one browser in, once. It points to SENTINEL_URL."""
    from sentinel_gate.store import sessions
    from sentinel_gate.store.keys import KeyRole

    if any(each.lower() not in _ROLES for each in role):
        raise typer.BadParameter(f"use one of: {', '.join(_ROLES)}", param_hint="--role")
    check_principal(name)
    lifetime = expires_in or timedelta(minutes=10)
    if lifetime > _LONGEST_LINK:
        raise typer.BadParameter("a link lasts at most 1d; for longer, make a key", param_hint="--expires-in")
    roles, team = [KeyRole(each.lower()) for each in role], team_of(agents)
    url = LocalGate("", default_home()).address() if local else server_url()
    typer.echo(with_database(lambda db: sessions.make_link(db, url, name, roles, lifetime, team)))


@app.command("sessions")
def list_sessions(as_json: AsJson = False) -> None:
    """List who is signed in."""
    from sentinel_gate.store import sessions

    found = with_database(sessions.list_live)
    if as_json:
        print_json([vars(session) for session in found])
        return
    rows = [(s.id, s.name, ",".join(s.roles), s.method, *map(short_time, (s.created_at, s.expires_at))) for s in found]
    print_table(("ID", "NAME", "ROLES", "METHOD", "SINCE", "EXPIRES"), rows, "Nobody is signed in.")


@app.command("sign-out")
def sign_out(who: Annotated[str, typer.Argument(help="A session's id, or a name, for all of its sessions.")]) -> None:
    """End sessions at once, on every server. With a name, its unused links end too."""
    from sentinel_gate.store import sessions

    ended, links = with_database(lambda db: sessions.end(db, who, actor=None))
    if not ended and not links:
        raise SentinelError("no session or link has that id or name; see: sentinel console sessions")
    for session in ended:
        typer.echo(f"Ended {session.id} ({visible(session.name)}).")
    if links:
        typer.echo(f"Unused links ended: {links}.")
