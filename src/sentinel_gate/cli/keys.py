"""`sentinel keys`"""

from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from sentinel_gate.cli._database import with_database, with_existing_database
from sentinel_gate.cli._options import Agents, AsJson, check_principal, duration, team_of
from sentinel_gate.cli._output import print_json, print_table, say, short_time
from sentinel_gate.errors import SentinelError
from sentinel_gate.kernel.visible import visible

if TYPE_CHECKING:
    from sentinel_gate.store.database import Connection

app = typer.Typer(
    name="keys", help="Make, list, rotate and revoke keys. Needs the database, not a server.", no_args_is_help=True
)


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="The agent or person. Keys that share a name are one principal.")],
    role: Annotated[str, typer.Option(help="agent, approver, auditor, publisher or admin.")],
    expires_in: Annotated[timedelta | None, typer.Option(parser=duration, metavar="TIME", help="Such as 90d.")] = None,
    agents: Agents = None,
) -> None:
    """Print a new key. It is not stored, so it cannot be shown again."""
    from sentinel_gate.store import keys

    if role.lower() not in set(keys.KeyRole):
        raise typer.BadParameter(f"use one of: {', '.join(keys.KeyRole)}", param_hint="--role")
    check_principal(name)
    team = team_of(agents)
    _, secret = with_database(
        lambda db: keys.create(db, name, keys.KeyRole(role.lower()), expires_in, actor=None, team=team)
    )
    typer.echo(secret)


@app.command("list")
def list_keys(as_json: AsJson = False) -> None:
    """List every key, without its secret."""
    from sentinel_gate.store import keys

    found = with_database(keys.list_all)
    if as_json:
        print_json([vars(key) for key in found])
        return
    rows = [
        (
            k.id,
            k.name,
            k.role,
            k.state,
            short_time(k.created_at),
            short_time(k.expires_at),
            ", ".join(k.agents or ["all"]),
        )
        for k in found
    ]
    print_table(("ID", "NAME", "ROLE", "STATE", "CREATED", "EXPIRES", "AGENTS"), rows, "There are no keys.")


@app.command()
def revoke(key: Annotated[str, typer.Argument(help="A key's id, or a name, for all of its keys.")]) -> None:
    """Revoke at once, on every server."""
    from sentinel_gate.store import principals

    revoked = with_database(lambda db: principals.revoke(db, key, actor=None))
    if not revoked:
        raise SentinelError("no key that is still unrevoked has that id or name; see: sentinel keys list")
    for each in revoked:
        typer.echo(f"Revoked {each.id} ({each.name}, {each.role}).")


@app.command()
def rotate(
    key: Annotated[str, typer.Argument(help="A key's id, or a name, for all of its keys.")],
    overlap: Annotated[
        timedelta | None, typer.Option(parser=duration, metavar="TIME", help="How long the old ones still work: 1d.")
    ] = None,
    expires_in: Annotated[
        timedelta | None, typer.Option(parser=duration, metavar="TIME", help="Unless given, as for the old key.")
    ] = None,
) -> None:
    """Print a new API key with the same name, role and agents, and have the old ones expire after an overlap."""
    from sentinel_gate.store import key_rotation

    overlap = overlap or timedelta(days=1)
    _, secret, replaced = with_database(lambda db: key_rotation.rotate(db, key, overlap, expires_in, actor=None))
    typer.echo(secret)
    for old in replaced:
        typer.echo(f"{old.id} ({old.name}, {old.role}) works until {short_time(old.expires_at)}.", err=True)


@app.command("rotate-secret")
def rotate_secret(
    force: Annotated[bool, typer.Option("--force", help="Cut off servers and workers that are running.")] = False,
) -> None:
    """Replace the deployment's secret key, with SENTINEL_NEW_SECRET_KEY or a new secret.key.

    If it is cut short, run it again.
    """
    from sentinel_gate.maintenance import rotation
    from sentinel_gate.store import secret_key
    from sentinel_gate.store.migrate import migrate

    async def run(db: "Connection", url: str) -> rotation.Rotated:
        await migrate(db)
        return await rotation.rotate(db, url, force=force, say=typer.echo, warn=lambda said: say(f"Warning: {said}"))

    rotated = with_existing_database(run)
    if not rotated.handed_over:
        typer.echo("The new key was in force already, so that rotation was only finished.")
    typer.echo(f"Done: {rotated.reencrypted:,} stored values were brought under the new key.")
    typer.echo(f"The audit trail is now signed by {rotated.public_key}.")
    if secret_key.in_environment():
        typer.echo(f"Set {secret_key.VARIABLE} to the new key for every server, worker and command.")
    else:
        typer.echo(visible(f"The new key is in {secret_key.key_file()}. Any other machine needs it too."))
    former = visible(f", which is in {rotated.former_key_file}") if rotated.former_key_file else ""
    typer.echo(f"Make a backup now. Earlier ones need the old key{former}: destroy it with the last of them.")
