"""Runs Kingfisher, with everything that calls out or that a project could steer switched off."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from sentinel_gate.host.home import make_folder, sentinel_home
from sentinel_gate.verify.checks import NotRun

_TIMEOUT_SECONDS = 600
_FINISHED = (0, 200)
_FLAGS = (
    *("--no-validate", "--no-update-check", "--no-ignore", "--no-extract-archives", "--redact", "--no-dedup"),
    *("--git-history", "none", "--format", "jsonl", "--quiet"),
)
# Some rules look at a file's ending. Every other file is given a neutral name, because Kingfisher passes over
# some names, such as lockfiles and images.
_TELLING_ENDINGS = {".tf", ".hcl", ".yaml", ".yml", ".php", ".config"}


@dataclass(frozen=True)
class Match:
    name: str
    rule: str
    line: int
    start: int
    end: int
    """Offsets in the line's UTF-8 bytes; the end is inclusive."""


def scan(texts: Iterable[tuple[str, str]]) -> list[Match]:
    """The matches in each named text."""
    from kingfisher import get_binary_path  # type: ignore[import-untyped]

    with tempfile.TemporaryDirectory(prefix="sentinel-secrets-") as scratch:
        folder = make_folder(Path(scratch).resolve() / "files")
        names = {}
        for number, (name, text) in enumerate(texts):
            copy = f"{number}{ending if (ending := Path(name).suffix.lower()) in _TELLING_ENDINGS else '.txt'}"
            (folder / copy).write_text(text, encoding="utf-8")
            names[copy] = name
        if not names:
            return []
        try:
            command = [get_binary_path(), "scan", str(folder), *_FLAGS, "--rule-cache-dir", str(_rule_cache(scratch))]
            done = subprocess.run(
                command,
                cwd=scratch,
                env={"HOME": scratch},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired as error:
            raise NotRun(f"Kingfisher took more than {_TIMEOUT_SECONDS} s; verify a smaller folder") from error
        except OSError as error:
            raise NotRun(f"Kingfisher could not be run ({type(error).__name__}); reinstall kingfisher-bin") from error
    if done.returncode not in _FINISHED:
        raise NotRun(f"Kingfisher stopped with status {done.returncode}; reinstall kingfisher-bin")
    records = [json.loads(line) for line in done.stdout.splitlines() if line.startswith(b'{"rule"')]
    return [
        Match(names[Path(found["path"]).name], rule["name"], found["line"], found["column_start"], found["column_end"])
        for rule, found in ((record["rule"], record["finding"]) for record in records)
    ]


def _rule_cache(fallback: str) -> Path:
    """Compiling the rules takes ten times as long as a scan. Kingfisher ignores a folder that is a link."""
    try:
        return make_folder(Path(os.path.realpath(sentinel_home() / "kingfisher")))
    except OSError:
        return Path(fallback)
