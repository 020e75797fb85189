"""Records audit exports, and reads them and files of checkpoints, a line at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from sentinel_gate.audit import selections
from sentinel_gate.audit.chain import Broken, Checkpoint, Verifier
from sentinel_gate.audit.search import Search
from sentinel_gate.audit.selections import Selection
from sentinel_gate.errors import SentinelError
from sentinel_gate.kernel.canonical import Json, NotStrict, parse
from sentinel_gate.store.audit import DEEPEST_DETAIL, Record


def export_record(actor: str | None, format: Literal["csv", "selection", "whole"], wanted: Search) -> Record:
    # Not the text that was searched for: that can be the very credential that somebody is looking for.
    filters = {name: name == "q" or value for name, value in wanted.filters.items()}
    return Record("audit.exported", actor, detail={"format": format, "filters": filters})


def verify_selection(file: Path) -> Selection | None:
    """None if the file is no selection. Raises `Broken`."""
    try:
        first = next(_lines(file), None)
    except NotStrict:
        return None
    try:
        return (
            selections.verify(_lines(file))
            if isinstance(first, dict) and first.get("kind") == selections.KIND
            else None
        )
    except NotStrict as error:
        raise SentinelError(f"{file} cannot be read: {error}") from None


def verify_export(file: Path, verifier: Verifier) -> None:
    """Raises `Broken`."""
    try:
        for line in _lines(file):
            verifier.take(line)
    except NotStrict as error:
        raise Broken(verifier.seq + 1, f"it cannot be read: {error}") from None
    verifier.finish()


def read_checkpoints(file: Path) -> list[Checkpoint]:
    """The checkpoints in a file of them, or in an earlier export."""
    try:
        kept = [Checkpoint.from_json(line) for line in _lines(file) if not _is_record(line)]
    except (NotStrict, ValueError) as error:
        raise SentinelError(f"{file}: {error}") from None
    if not kept:
        raise SentinelError(f"{file} holds no checkpoint; make one with: sentinel audit checkpoint")
    return kept


def holds_records(file: Path) -> bool:
    try:
        return any(map(_is_record, _lines(file)))
    except NotStrict as error:
        raise SentinelError(f"{file}: {error}") from None


def _is_record(line: Json) -> bool:
    return isinstance(line, dict) and "prev" in line


def _lines(file: Path) -> Iterator[Json]:
    with file.open("rb") as source:
        for number, line in enumerate(source, 1):
            try:
                if line.strip():
                    yield parse(line, max_depth=DEEPEST_DETAIL + 1)
            except NotStrict as error:
                raise NotStrict(f"line {number}: {error}") from None
