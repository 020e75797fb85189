"""`sentinel detect`: score text, files or JSON Lines for prompt injection."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, BinaryIO

import typer

from sentinel_gate.detect import Detector, Scan
from sentinel_gate.detect._detector import CPU_SECONDS, MOST_CHARACTERS
from sentinel_gate.errors import SentinelError
from sentinel_gate.kernel.visible import visible

app = typer.Typer()

_PROVENANCES = ("UNTRUSTED_CONTEXT", "USER_INPUT", "SYSTEM")
# Room for the longest text that is scanned, even with every character escaped.
_MOST_BYTES = 6 * MOST_CHARACTERS
_SHOWN_SPANS = 20
_SHOWN_CHARACTERS = 200


@app.command("detect")
def detect(
    text: Annotated[str | None, typer.Argument(help="The text to scan. Without any input, standard input.")] = None,
    file: Annotated[list[Path] | None, typer.Option("--file", "-f", help="A file to scan. Repeatable.")] = None,
    jsonl: Annotated[
        Path | None, typer.Option(help='Lines of {"text", "provenance"}; prints a line for each. - is standard input.')
    ] = None,
    provenance: Annotated[
        str, typer.Option(help=f"Where the text comes from: {', '.join(_PROVENANCES)}.")
    ] = "UNTRUSTED_CONTEXT",
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each input.")] = False,
    threshold: Annotated[float | None, typer.Option(help="Flag at this score or above. Default: 0.5.")] = None,
    model: Annotated[str | None, typer.Option(help="Your own ONNX classifier: a folder or a model-hub name.")] = None,
    cpu_seconds: Annotated[float, typer.Option(help="Stop, and flag, a scan that takes longer.")] = CPU_SECONDS,
) -> None:
    """Score text for prompt injection. Exits 1 if text or a file is flagged; --jsonl exits 0 once all is answered."""
    if sum(given is not None for given in (text, file or None, jsonl)) > 1:
        raise SentinelError("give one of TEXT, --file and --jsonl, not several")
    provenance = _provenance(provenance, "--provenance")
    if text is None and not file and jsonl is None and sys.stdin.isatty():
        raise SentinelError("nothing to scan: give TEXT, --file or --jsonl, or pipe text in")
    if text is not None and os.path.isfile(text):  # noqa: PTH113 (Path.is_file raises on a long text)
        # Scanning the name would look like a pass for the file.
        raise SentinelError(f"{text} is a file: scan its content with --file, or pipe the name in to scan it as text")
    detector = Detector.load(model, threshold, cpu_seconds=cpu_seconds)
    if jsonl is not None:
        for row_text, row_provenance in _rows(jsonl, provenance):
            typer.echo(_as_json(detector.scan(row_text, row_provenance)))
        return
    flagged = False
    inputs = [("text", text)] if text is not None else ((_name(path), _read(path)) for path in file or [Path("-")])
    for name, content in inputs:
        scan = detector.scan(content, provenance)
        typer.echo(_as_json(scan) if as_json else _for_people(name, content, scan))
        flagged |= scan.flagged
    if flagged:
        raise typer.Exit(1)


def _provenance(value: object, where: str) -> str:
    if not isinstance(value, str) or value.upper() not in _PROVENANCES:
        raise SentinelError(f"{where}: the provenance must be one of {', '.join(_PROVENANCES)}, not {value!r:.60}")
    return value.upper()


def _name(path: Path) -> str:
    return "standard input" if path == Path("-") else str(path)


def _open(path: Path) -> AbstractContextManager[BinaryIO]:
    try:
        return nullcontext(sys.stdin.buffer) if path == Path("-") else path.open("rb")
    except OSError as error:
        raise SentinelError(f"cannot read {path}: {error.strerror}") from error


def _read(path: Path) -> str:
    with _open(path) as stream:
        data = stream.read(_MOST_BYTES + 1)
    if len(data) > _MOST_BYTES:
        raise SentinelError(f"{_name(path)} is over the limit of {_MOST_BYTES // 2**20} MiB; scan it in parts")
    return data.decode("utf-8-sig", errors="replace")


def _rows(path: Path, default_provenance: str) -> Iterator[tuple[str, str]]:
    with _open(path) as stream:
        for number, line in enumerate(iter(lambda: stream.readline(_MOST_BYTES + 1), b""), start=1):
            where = f"{_name(path)}, line {number}"
            if len(line) > _MOST_BYTES:
                raise SentinelError(f"{where} is over the limit of {_MOST_BYTES // 2**20} MiB")
            try:
                if not (decoded := line.decode("utf-8-sig")).strip():
                    continue
                row = json.loads(decoded)
            except UnicodeDecodeError as error:
                raise SentinelError(f"{where} is not UTF-8; save the file as UTF-8") from error
            except (ValueError, RecursionError) as error:
                raise SentinelError(f"{where} is not JSON ({error}); write one object a line") from error
            if not isinstance(row, dict) or not isinstance(row.get("text"), str):
                raise SentinelError(f'{where} must be an object with a string "text"')
            if misspelt := [key for key in row if key != "provenance" and key.strip().lower() == "provenance"]:
                raise SentinelError(f'{where}: write the key {misspelt[0]!r} as "provenance"')
            yield row["text"], _provenance(row.get("provenance", default_provenance), where)


def _as_json(scan: Scan) -> str:
    answer = {"score": scan.score, "flagged": scan.flagged, "spans": [asdict(span) for span in scan.spans]}
    return json.dumps(answer if scan.complete else answer | {"complete": False})


def _for_people(name: str, text: str, scan: Scan) -> str:
    verdict = "FLAGGED" if scan.flagged else "not flagged"
    lines = [f"{visible(name)}: {verdict}, score {scan.score:.3f}"]
    if not scan.complete:
        lines.append("  not read to the end, which counts as flagged: raise --cpu-seconds, or scan it in parts")
    for span in scan.spans[:_SHOWN_SPANS]:
        excerpt = text[span.start : min(span.end, span.start + _SHOWN_CHARACTERS)]
        more = "..." if span.end - span.start > _SHOWN_CHARACTERS else ""
        lines.append(f"  {span.start}-{span.end}  {span.score:.3f}  {visible(excerpt)}{more}")
    if len(scan.spans) > _SHOWN_SPANS:
        lines.append(f"  and {len(scan.spans) - _SHOWN_SPANS} more spans; --json lists them all")
    return "\n".join(lines)
