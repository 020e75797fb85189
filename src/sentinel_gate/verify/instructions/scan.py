"""Scans texts, in a process of its own: they may be hostile, and the parsers are native code."""

import json
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from sentinel_gate.errors import SentinelError
from sentinel_gate.verify.capabilities import Kind
from sentinel_gate.verify.findings import Severity
from sentinel_gate.verify.instructions.passages import Passage, Text

_TIMEOUT_SECONDS = 600


@dataclass(frozen=True)
class Scanned:
    passages: list[Passage]
    uses: list[tuple[Kind, str]]


def scan_all(texts: Sequence[Text]) -> list[Scanned | None]:
    """None for a text that is nested too deeply to be read."""
    if not texts:
        return []
    request = json.dumps([asdict(text) for text in texts]).encode()
    try:
        # -P: the working folder may be the project, whose files must not be imported.
        command = [sys.executable, "-P", "-m", __name__]
        done = subprocess.run(command, input=request, capture_output=True, timeout=_TIMEOUT_SECONDS, cwd="/")
    except subprocess.TimeoutExpired as error:
        raise SentinelError(f"reading the instructions and scripts took over {_TIMEOUT_SECONDS} s") from error
    if done.returncode:
        raise SentinelError(f"reading the instructions stopped with status {done.returncode}; please report this")
    return [
        found
        and Scanned(
            [Passage(**each | {"severity": Severity(each["severity"])}) for each in found["passages"]],
            [(kind, name) for kind, name in found["uses"]],
        )
        for found in json.loads(done.stdout)
    ]


def scan(text: Text) -> list[Passage]:
    """One passage for each line that has any: the gravest, and of those a hidden one."""
    from sentinel_gate.verify.instructions.programs import scan_program
    from sentinel_gate.verify.instructions.prose import scan_prose
    from sentinel_gate.verify.instructions.shell import Shell

    content, in_hook = text.content.encode(errors="replace").decode(), text.role == "hook"
    if text.language == "prose":
        found = scan_prose(content, text.role == "description")
    elif text.language == "shell":
        found = Shell(in_hook).scan(content)
    else:
        found = scan_program(content, text.language, in_hook, Shell(in_hook, has_input=False).scan)
    ranked = sorted(found, key=lambda each: (each.severity.rank, each.kind == "hidden", each.kind != "concealment"))
    return sorted({each.line: each for each in ranked}.values(), key=lambda each: each.line)


def _scanned(text: Text) -> dict[str, object] | None:
    from sentinel_gate.verify.instructions.inventory import uses_of

    try:
        return asdict(Scanned(scan(text), uses_of(text)))
    except RecursionError:
        return None


if __name__ == "__main__":
    json.dump([_scanned(Text(**each)) for each in json.load(sys.stdin)], sys.stdout)
