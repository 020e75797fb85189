"""`sentinel audit`"""

import json
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from sentinel_gate.cli._database import with_database, with_existing_database
from sentinel_gate.cli._options import AsJson, duration
from sentinel_gate.cli._output import print_json, print_table, say, short_time
from sentinel_gate.errors import SentinelError
from sentinel_gate.kernel.visible import visible

if TYPE_CHECKING:
    from sentinel_gate.audit.chain import Checkpoint, Verifier
    from sentinel_gate.audit.selections import Selection
    from sentinel_gate.store.database import Connection

app = typer.Typer(name="audit", help="Search, export and verify the audit trail.", no_args_is_help=True)


def _moment(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text.upper())
    except ValueError:
        return datetime.now(UTC) - duration(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


Verdict = Annotated[Literal["allow", "hold", "deny"] | None, typer.Option(case_sensitive=False)]
Kind = Annotated[str | None, typer.Option(help="Such as call.decided or approval.approved.")]
Text = Annotated[str | None, typer.Option(help="A part of any column or of the detail, in any letter case.")]
Moment = Annotated[
    datetime | None, typer.Option(parser=_moment, metavar="TIME", help="ISO 8601 (UTC unless it says), or an age: 2h.")
]


@app.command()
def search(
    agent: str | None = None,
    tool: str | None = None,
    verdict: Verdict = None,
    kind: Kind = None,
    actor: str | None = None,
    conversation: str | None = None,
    since: Moment = None,
    until: Moment = None,
    text: Text = None,
    limit: Annotated[int, typer.Option(min=1, max=100_000)] = 50,
    as_json: AsJson = False,
) -> None:
    """List the newest records that match."""
    from sentinel_gate.audit import search as trail

    wanted = trail.Search(kind, actor, agent, conversation, tool, verdict, since, until, q=text)
    found = with_database(lambda db: trail.find(db, wanted, limit))
    if text:
        say("Records hold calls' arguments, but no messages or results. For those: sentinel conversations search VALUE")
    if as_json:
        print_json(found)
        return
    columns = ("kind", "actor", "agent", "conversation", "tool", "verdict")
    rows = [(r["seq"], short_time(r["at"]), *(r[name] for name in columns), _rules(r["detail"])) for r in found]
    print_table(("SEQ", "AT", *map(str.upper, columns), "RULES"), rows, "No record matches.")


@app.command()
def export(
    agent: str | None = None,
    tool: str | None = None,
    verdict: Verdict = None,
    kind: Kind = None,
    actor: str | None = None,
    conversation: str | None = None,
    since: Moment = None,
    until: Moment = None,
    text: Text = None,
) -> None:
    """Print the trail as signed JSON Lines. With a filter, a selection: only the records that match."""
    from sentinel_gate.audit import seals, selections
    from sentinel_gate.audit.exports import export_record
    from sentinel_gate.audit.search import Search
    from sentinel_gate.store import audit
    from sentinel_gate.store.keyring import open_keyring

    wanted = Search(kind, actor, agent, conversation, tool, verdict, since, until, q=text)

    async def run(db: "Connection") -> None:
        keyring = await open_keyring(db)
        await audit.append(db, export_record(None, "selection" if wanted.filters else "whole", wanted))
        await seals.seal_waiting(db, keyring)
        lines = seals.lines(db, keyring.public_key)
        if wanted.filters and (head := await seals.head(db, keyring.public_key)):
            lines = selections.lines(db, keyring, wanted, head.seq, None)
        async for line in lines:
            sys.stdout.write(json.dumps(line) + "\n")
            if line["kind"] == selections.BROKEN and "prev" not in line:
                say(f"Record {line['seq']} was altered, so nothing was signed. Run: sentinel audit verify")
                raise typer.Exit(1)

    with_database(run)


@app.command()
def checkpoint() -> None:
    """Print a signed checkpoint. Keep it elsewhere, and a later cut or rewrite of the trail will show."""
    from sentinel_gate.audit import seals

    async def run(db: "Connection") -> None:
        head = await seals.head(db, await _seal(db))
        assert head is not None
        print_json(head.to_json())

    with_database(run)


@app.command()
def verify(
    file: Annotated[
        Path | None,
        typer.Argument(exists=True, dir_okay=False, help="An export or a selection. Without one, the database."),
    ] = None,
    checkpoint: Annotated[
        list[Path] | None,
        typer.Option(exists=True, dir_okay=False, help="Kept checkpoints, or an earlier export, that it must reach."),
    ] = None,
    public_key: Annotated[str | None, typer.Option(help="The signer to expect, in hex, from a checkpoint.")] = None,
) -> None:
    """Check that no record was edited, removed or reordered. Exit 1 names the first bad one."""
    from sentinel_gate.audit.chain import Broken
    from sentinel_gate.audit.exports import read_checkpoints

    kept = [found for each in checkpoint or () for found in read_checkpoints(each)]
    public_key = public_key and public_key.strip().lower()
    try:
        typer.echo(_verify_export(file, public_key, kept) if file else _verify_database(public_key, kept))
    except Broken as broken:
        typer.echo(f"The audit trail is broken at {visible(str(broken))}", err=True)
        raise typer.Exit(1) from None


@app.command("set-aside")
def set_aside(
    file: Annotated[
        Path | None, typer.Argument(exists=True, dir_okay=False, help="Checkpoints. Without one, this machine's own.")
    ] = None,
) -> None:
    """After a restore, move the kept checkpoints of records that it lost to a file beside theirs."""
    from sentinel_gate.audit import checkpoints as kept
    from sentinel_gate.audit import seals
    from sentinel_gate.audit.chain import Abandoned, Broken
    from sentinel_gate.audit.exports import holds_records, read_checkpoints

    if file and holds_records(file):
        raise SentinelError(f"{file} is an export, and stays as it is: it may be the only copy of the lost records")

    async def run(db: "Connection") -> str:
        public_key, source = await _seal(db), file or await seals.kept_file(db)
        try:
            await seals.verify(db, public_key, read_checkpoints(file) if file else kept.read(source))
        except Abandoned as lost:
            return f"Moved {len(lost.checkpoints)} checkpoints to {kept.set_aside(source, lost.checkpoints)}."
        return "The trail passes through every checkpoint, so none was moved."

    try:
        typer.echo(visible(with_database(run)))
    except Broken as broken:
        typer.echo(f"No restore accounts for this, so nothing was moved: {visible(str(broken))}", err=True)
        raise typer.Exit(1) from None
    except OSError as error:
        raise SentinelError(f"cannot write {error.filename}: {error.strerror}") from None


def _verify_export(file: Path, public_key: str | None, kept: list["Checkpoint"]) -> str:
    from sentinel_gate.audit.chain import Verifier
    from sentinel_gate.audit.exports import verify_export, verify_selection
    from sentinel_gate.store.keyring import existing_keyring

    if selection := verify_selection(file):
        return _describe_selection(selection, public_key, kept)
    verifier = Verifier(public_key, kept)
    verify_export(file, verifier)
    said = [f"The export is intact: {verifier.seq} records, signed by {verifier.public_key}."]
    if former := verifier.signers[:-1]:
        said.append(f"That key took over from {' and, before it, '.join(reversed(former))}.")
    if not (public_key or kept):
        if (keyring := existing_keyring()) is None:
            said.append("Who holds that key was not checked: give --public-key or --checkpoint.")
        elif keyring.public_key not in verifier.signers:
            _require_in_trail(verifier, keyring.public_key)
            said.append("That key has since been rotated, and the database's trail begins with these records.")
    return "\n".join(said)


def _describe_selection(selection: "Selection", public_key: str | None, kept: list["Checkpoint"]) -> str:
    from sentinel_gate.store.keyring import existing_keyring

    expected = {public_key} if public_key else {checkpoint.public_key for checkpoint in kept}
    if not expected and (keyring := existing_keyring()):
        expected = {keyring.public_key}
    if expected and selection.public_key not in expected:
        said = f"The selection is signed by {selection.public_key}, and not by the expected key {min(expected)}."
        typer.echo(visible(f"{said} If it is from before a rotation, give that time's --public-key."), err=True)
        raise typer.Exit(1)
    lines = [
        f"The selection is intact: {selection.records} of the trail's {selection.of} records, signed by "
        f"{selection.public_key}.",
        f"It is not the whole trail. Its filters: {json.dumps(selection.filters)}",
        *["Who holds that key was not checked: give --public-key or --checkpoint."] * (not expected),
    ]
    return "\n".join(map(visible, lines))


def _require_in_trail(export: "Verifier", public_key: str) -> None:
    """Whoever has a retired key can sign what they like with it, so only the trail can vouch for such an export."""
    from sentinel_gate.audit import seals
    from sentinel_gate.audit.chain import Broken
    from sentinel_gate.store.keyring import fitting
    from sentinel_gate.store.secret_key import current

    async def run(db: "Connection", _: str) -> bool:
        keyring = fitting(current(), await seals.deployment(db))
        if keyring is None or export.checkpoint is None or export.public_key not in keyring.inheritance.signers:
            return False
        return await seals.verify(db, public_key, [export.checkpoint]) > 0

    cause = f"its checkpoint is not signed by the expected key {public_key}"
    try:
        if with_existing_database(run):
            return
    except Broken:
        cause = "it is signed by a key that was retired, and the database's trail does not bear it out"
    except SentinelError:
        cause += ". If it is from before a rotation, check it with the database at hand, or give --public-key"
    raise Broken(export.seq, cause)


def _verify_database(public_key: str | None, kept: list["Checkpoint"]) -> str:
    from sentinel_gate.audit import seals

    async def run(db: "Connection") -> int:
        return await seals.verify(db, public_key or await _seal(db), [*kept, *await seals.kept_here(db)])

    return f"The audit trail is intact: {with_database(run)} records."


async def _seal(db: "Connection") -> str:
    """Seal what is waiting, and give the deployment's public key."""
    from sentinel_gate.audit import seals
    from sentinel_gate.store.keyring import open_keyring

    keyring = await open_keyring(db)
    await seals.seal_waiting(db, keyring)
    return keyring.public_key


def _rules(detail: object) -> str | None:
    reasons = detail.get("reasons", []) if isinstance(detail, dict) else []
    return ", ".join(reason["rule"] for reason in reasons) or None
