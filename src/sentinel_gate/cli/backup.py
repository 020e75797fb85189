"""`sentinel backup`"""

import io
import sys
from pathlib import Path
from typing import Annotated, Any, BinaryIO

import typer

from sentinel_gate.cli._database import with_existing_database
from sentinel_gate.errors import SentinelError
from sentinel_gate.kernel.visible import visible

app = typer.Typer()


class _StandardOutput(io.RawIOBase):
    """Never seekable. After `>>` a seek succeeds, but what is then written goes to the end all the same."""

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        count = sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
        return count


@app.command("backup")
def backup(
    file: Annotated[Path, typer.Argument(dir_okay=False, help="A new file, or - for standard output.")],
    with_secret_key: Annotated[
        bool, typer.Option("--with-secret-key", help="Whoever has the file can then read all of the stored content.")
    ] = False,
) -> None:
    """Write the whole database to a file, as it is at one moment. Servers may keep running."""
    from sentinel_gate.host.files import written_whole
    from sentinel_gate.maintenance.archive import Manifest
    from sentinel_gate.maintenance.backup import back_up

    def write(out: BinaryIO) -> Manifest:
        return with_existing_database(lambda db, _: back_up(db, out, with_secret_key=with_secret_key))

    streaming = str(file) == "-"
    if streaming and sys.stdout.isatty():
        raise SentinelError("a backup is not text: name a file, or send standard output to one")
    if not streaming and file.exists():
        raise SentinelError(f"{file} exists, and a backup replaces no file: choose another name")
    where = "standard output" if streaming else visible(str(file))
    try:
        if streaming:
            with io.BufferedWriter(_StandardOutput()) as stream:
                manifest = write(stream)
        else:
            with written_whole(file) as out:
                manifest = write(out)
    except OSError as error:
        raise SentinelError(f"cannot write to {where}: {error.strerror}") from None
    records = manifest.tables["audit_records"].rows
    typer.echo(f"Wrote the database as of {manifest.made_at}, with {records:,} audit records, to {where}.", err=True)
    typer.echo(
        "It holds the secret key, so guard it as you do that key."
        if with_secret_key
        else "It cannot be restored without the secret key, which is not in it: keep that somewhere else.",
        err=True,
    )
