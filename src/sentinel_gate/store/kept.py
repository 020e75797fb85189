"""Files of checkpoints that are kept outside the database."""

import json
import os
from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sentinel_gate.core.chain import Checkpoint
from sentinel_gate.host.files import written_whole
from sentinel_gate.host.home import make_folder
from sentinel_gate.host.locks import exclusive
from sentinel_gate.store.audit import timestamp
from sentinel_gate.store.database import Connection, every
from sentinel_gate.store.exports import read_checkpoints

_ALL_KEPT_FOR = timedelta(days=1)


def keep(file: Path, checkpoint: Checkpoint) -> None:
    with _locked(file), file.open("ab") as out:
        out.write(_lines([checkpoint]))


def thinnable(file: Path) -> list[Checkpoint]:
    """Those over a day old, but for the last of each day."""
    before = timestamp(datetime.now(UTC) - _ALL_KEPT_FOR)
    old = [each for each in read_checkpoints(file) if each.at < before] if file.exists() else []
    last_of_day = {each.at[:10]: each for each in old}
    return [each for each in old if each != last_of_day[each.at[:10]]]


async def borne_out(connection: Connection, checkpoints: Collection[Checkpoint]) -> set[Checkpoint]:
    """Those that the trail passes through. Any other is evidence, however old it is."""
    rows = await every(
        connection, "SELECT seq, hash FROM audit_seals WHERE seq = ANY(%s)", ([each.seq for each in checkpoints],)
    )
    sealed = {row["seq"]: row["hash"].hex() for row in rows}
    return {each for each in checkpoints if sealed.get(each.seq) == each.hash}


def remove(file: Path, checkpoints: set[Checkpoint]) -> None:
    with _locked(file):
        if left := [each for each in read_checkpoints(file) if each not in checkpoints]:
            with written_whole(file, like=file) as out:
                out.write(_lines(left))
        else:
            file.unlink()


def set_aside(file: Path, checkpoints: Collection[Checkpoint]) -> Path:
    """Move them to a file beside `file`, and give that."""
    aside = file.with_suffix(".lost" + file.suffix)
    with aside.open("ab") as out:
        out.write(_lines(checkpoints))
        out.flush()
        os.fsync(out.fileno())
    remove(file, set(checkpoints))
    return aside


def _locked(file: Path) -> AbstractContextManager[None]:
    return exclusive(make_folder(file.parent))


def _lines(checkpoints: Iterable[Checkpoint]) -> bytes:
    return "".join(json.dumps(each.to_json()) + "\n" for each in checkpoints).encode()
