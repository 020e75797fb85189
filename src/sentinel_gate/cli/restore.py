"""`sentinel restore`"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sentinel_gate.cli._database import with_database_as_is, with_existing_database
from sentinel_gate.cli._output import say
from sentinel_gate.kernel.visible import visible

if TYPE_CHECKING:
    from sentinel_gate.maintenance.restore import Restored

app = typer.Typer()

_MOST_NAMED_KEYS = 20


@app.command("restore")
def restore(
    file: Annotated[
        Path | None,
        typer.Argument(
            exists=True, dir_okay=False, allow_dash=True, help="From 'sentinel backup', or - for standard input."
        ),
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Only check that the file is whole, and that you have its key.")
    ] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Delete the deployment that the database holds.")] = False,
    in_place: Annotated[
        bool, typer.Option("--in-place", help="No file: PostgreSQL's own tools have restored the database.")
    ] = False,
    moving: Annotated[
        bool, typer.Option("--moving", help="Nothing has happened since the backup, so end nothing.")
    ] = False,
    revoke_keys: Annotated[bool, typer.Option("--revoke-keys", help="Revoke every API key.")] = False,
    accept_broken_trail: Annotated[
        bool, typer.Option("--accept-broken-trail", help="Go on if the audit trail does not verify.")
    ] = False,
) -> None:
    """Restore a backup, and end the approvals, grants and sessions that going back in time would revive."""
    from sentinel_gate.maintenance import restore as restoring
    from sentinel_gate.maintenance.archive import Reader
    from sentinel_gate.store import secret_key

    if in_place == (file is not None) or (in_place and (check or replace)):
        raise typer.BadParameter("give either a backup, or --in-place without --check and --replace", param_hint="FILE")
    options = restoring.Options(replace, moving, revoke_keys, accept_broken_trail)
    if file is None:
        restored = with_existing_database(lambda db, _: restoring.restore(db, None, options, _tell))
    else:
        with Reader(file) as backup:
            restoring.secret_of(backup.manifest.public_key, backup.secret_key)
            # First, so that a damaged file is called that, whatever PostgreSQL would have made of its rows.
            backup.check()
            if check:
                made_at, signer = backup.manifest.made_at, backup.manifest.public_key
                typer.echo(visible(f"The backup of {made_at} is whole, and signed by {signer}."))
                if not (secret_key.current() or os.environ.get(restoring.BACKUP_KEY)):
                    typer.echo("That key is the one inside it, so who made it was not checked.")
                return
            restored = with_database_as_is(lambda db, _: restoring.restore(db, backup, options, _tell))
    for line in _account(restored, moving=moving):
        _tell(line)
    for warning in restored.warnings:
        say(f"Warning: {warning}")


def _tell(line: str) -> None:
    typer.echo(visible(line))


def _account(restored: "Restored", *, moving: bool) -> Iterator[str]:
    if restored.broken:
        yield f"The audit trail is broken at {restored.broken}. The restore is recorded in it."
    else:
        yield f"The audit trail is intact: {restored.records:,} records. The restore is recorded after them."
    if restored.key_file:
        yield f"This machine had no secret key, and now has the backup's, in {restored.key_file}."
        yield f"Its public key is {restored.public_key}: compare that with a checkpoint that you kept."
    if restored.rotated:
        yield "The backup had another secret key than this machine, and has been rotated to this machine's."
    if restored.keys_revoked:
        yield f"API keys revoked: {restored.keys_revoked:,}."
    if moving:
        yield "Nothing else was ended. Never start a server on the old database again."
        return
    ended = restored.rewound
    yield (
        f"Ended, as they may have been used since: open approvals {ended.approvals:,}, grants {ended.grants:,}, "
        f"console sessions {ended.sessions:,}. Conversations that now count as tainted: {ended.conversations:,}."
    )
    if lost := restored.lost_checkpoints:
        yield (
            f"This machine had kept checkpoints up to record {max(each.seq for each in lost):,}, which are now "
            "ahead of the trail." + (f" They were moved to {restored.set_aside_in}." if restored.set_aside_in else "")
        )
    yield "On each other machine, and for each file of checkpoints of your own, run: sentinel audit set-aside [FILE]"
    yield "Check by hand:"
    if doubts := restored.keys_in_doubt:
        named = ", ".join(f"{key.name} ({key.id})" for key in doubts[:_MOST_NAMED_KEYS])
        more = f" and {len(doubts) - _MOST_NAMED_KEYS:,} more" if len(doubts) > _MOST_NAMED_KEYS else ""
        yield f"- An API key that was revoked after the backup works again. Active now: {named}{more}."
    if restored.webhooks:
        yield "- A webhook that was removed or given a new secret after the backup is as it was: sentinel webhooks list"
    yield "- Calls made after the backup are forgotten, with their idempotency keys, so a retry can run one again."
    yield "- A badge that was lost after the backup stands until: sentinel advisories sync, or sentinel agents reverify"
