"""Files of checkpoints that are kept outside the database."""

import json
import logging
import os
from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import BinaryIO

from sentinel_gate.audit.chain import Checkpoint
from sentinel_gate.errors import SentinelError
from sentinel_gate.host.files import written_whole
from sentinel_gate.host.home import make_folder
from sentinel_gate.host.locks import exclusive
from sentinel_gate.kernel.canonical import NotStrict, parse
from sentinel_gate.store.audit import timestamp
from sentinel_gate.store.database import Connection, every

log = logging.getLogger(__name__)

_ALL_KEPT_FOR = timedelta(days=1)
_BLOCK = 4096
# About 10,000 checkpoints: more than a file holds once it has been thinned.
_NEWEST_BYTES = 4_000_000


def keep(file: Path, checkpoint: Checkpoint) -> None:
    with _locked(file):
        _append(file, [checkpoint])


def read(file: Path, *, quietly: bool = False) -> list[Checkpoint]:
    """This machine's own. A full disk or a power cut may have left the file empty, or its last line torn."""
    found = []
    try:
        if not file.is_file():
            return []
        with file.open("rb") as source:
            for number, line in enumerate(source, 1):
                if checkpoint := _checkpoint(line):
                    found.append(checkpoint)
                elif line.strip() and line.endswith(b"\n"):
                    raise SentinelError(
                        f"{file}: line {number} is not a checkpoint that this Sentinel can read. If it is damaged, "
                        "keep a copy of the file, and delete that line"
                    )
                elif line.strip() and not quietly:
                    log.warning("The last line of %s was cut short as it was written, and is passed over.", file)
    except OSError as error:
        raise SentinelError(f"cannot read {file}: {error.strerror}") from None
    return found


def newest(file: Path) -> list[Checkpoint]:
    """Those near the end that can be read, in a time that does not grow with the file."""
    if not file.is_file():
        return []
    with file.open("rb") as source:
        source.seek(max(0, file.stat().st_size - _NEWEST_BYTES))
        return list(filter(None, map(_checkpoint, source)))


def thinnable(file: Path) -> list[Checkpoint]:
    """Those over a day old, but for the last of each day."""
    before = timestamp(datetime.now(UTC) - _ALL_KEPT_FOR)
    old = [each for each in read(file, quietly=True) if each.at < before]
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
        if left := [each for each in read(file, quietly=True) if each not in checkpoints]:
            with written_whole(file, like=file) as out:
                out.write(_lines(left))
        else:
            file.unlink()


def set_aside(file: Path, checkpoints: Collection[Checkpoint]) -> Path:
    """Move them to a file beside `file`, and give that."""
    aside = file.with_suffix(".lost" + file.suffix)
    with _locked(file):
        _append(aside, checkpoints, durably=True)
    remove(file, set(checkpoints))
    return aside


def _append(file: Path, checkpoints: Iterable[Checkpoint], *, durably: bool = False) -> None:
    with file.open("a+b") as out:
        if tail := _unterminated(out):
            if _checkpoint(tail):
                out.write(b"\n")
            else:
                out.truncate(out.seek(-len(tail), os.SEEK_END))
                log.warning("The last line of %s was cut short as it was written, and has been dropped.", file)
        out.write(_lines(checkpoints))
        if durably:
            out.flush()
            os.fsync(out.fileno())


def _unterminated(source: BinaryIO) -> bytes:
    """What follows the last line end."""
    tail, end = b"", source.seek(0, os.SEEK_END)
    while end and b"\n" not in tail:
        start = source.seek(max(0, end - _BLOCK))
        tail, end = source.read(end - start) + tail, start
    return tail.rpartition(b"\n")[2]


def _checkpoint(line: bytes) -> Checkpoint | None:
    try:
        return Checkpoint.from_json(parse(line))
    except (NotStrict, ValueError):
        return None


def _locked(file: Path) -> AbstractContextManager[None]:
    return exclusive(make_folder(file.parent))


def _lines(checkpoints: Iterable[Checkpoint]) -> bytes:
    return "".join(json.dumps(each.to_json()) + "\n" for each in checkpoints).encode()
