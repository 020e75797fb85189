"""The locked installs that were verified, kept under `SENTINEL_HOME` so that exactly those can be run."""

import hashlib
import json
import logging
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from sentinel_gate.errors import SentinelError
from sentinel_gate.host.home import make_folder, sentinel_home
from sentinel_gate.host.locks import exclusive
from sentinel_gate.verify.manifest import MANIFEST_NAME, Manifest
from sentinel_gate.verify.report import Report
from sentinel_gate.verify.reports.json_report import to_json
from sentinel_gate.verify.run import Run
from sentinel_gate.verify.sandbox.install import install
from sentinel_gate.verify.sandbox.toolchain import Needs
from sentinel_gate.verify.supply.graph import Ecosystem
from sentinel_gate.verify.targets.locking import locked
from sentinel_gate.verify.targets.packages import parse_name
from sentinel_gate.verify.targets.target import Release

log = logging.getLogger(__name__)

_RECORD, _REPORT, _IMAGE = "install.json", "report.json", "image.tar"


@dataclass(frozen=True, kw_only=True)
class VerifiedInstall:
    package: str
    digest: str
    """Of the package's own archive, as its lock states it."""
    program: tuple[str, ...]
    """The command that starts it, without the arguments that the operator gave."""
    manifest: Manifest
    """The one that it was run with. An inferred one lists only the hosts that the operator allowed."""
    report: Mapping[str, Any]
    """The JSON report."""
    lock: Path
    """Every package's version and hashes."""
    image: Path
    """The sandbox's files as they stood after the install, and before any call."""
    needs: Needs


def verified_install(package: str) -> VerifiedInstall:
    """What `sentinel verify` last installed and ran for `npm:NAME@VERSION` or `pypi:NAME==VERSION`.

    Raises `SentinelError` if there is none, or if a file of it has changed. The report may still hold findings.
    """
    if not (wanted := parse_name(package)) or not wanted.versions:
        raise SentinelError(f"{package} names no exact version; write npm:NAME@VERSION or pypi:NAME==VERSION")
    version = wanted.versions.removeprefix("==") if wanted.ecosystem is Ecosystem.PYPI else wanted.versions
    label = Release(
        ecosystem=wanted.ecosystem, name=wanted.name, version=version, extras=wanted.extras, digest=""
    ).label
    folder, again = _folder(label), f"run: sentinel verify {label}"
    if not folder.is_dir():
        raise SentinelError(f"{label} has no verified install here; {again}")
    try:
        with exclusive(folder.parent / ".lock"):
            record = json.loads((folder / _RECORD).read_text())
            if changed := [name for name, digest in record["files"].items() if _digest(folder / name) != digest]:
                raise SentinelError(f"{changed[0]} of the verified install of {label} has changed; {again}")
            return VerifiedInstall(
                package=label,
                digest=record["digest"],
                program=tuple(record["program"]),
                manifest=Manifest.model_validate_json((folder / MANIFEST_NAME).read_text()),
                report=json.loads((folder / _REPORT).read_text()),
                lock=folder / record["lock"],
                image=folder / _IMAGE,
                needs=Needs(**record["needs"]),
            )
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise SentinelError(f"the verified install of {label} cannot be read; {again}") from error


def keep(run: Run, report: Report) -> None:
    """Replaces what was kept for this package, if it ran in all four stages. A critical finding removes it."""
    package = run.target.package
    assert package
    folder = _folder(package.label)
    has_run = any(check.id == "health" and check.outcome == "passed" for each in report.stages for check in each.checks)
    is_whole = has_run and all(each.requested for each in report.stages)
    if not (folder.exists() if report.halted_at else is_whole):
        return
    try:
        with exclusive(make_folder(folder.parent) / ".lock"), tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            fresh = Path(scratch, "fresh")
            if not report.halted_at:
                _write(run, report, package, fresh)
            if folder.exists():
                folder.rename(Path(scratch, "old"))
            if not report.halted_at:
                fresh.rename(folder)
    except OSError as error:
        # The report is still worth having, as on a CI machine whose home is read-only.
        log.warning("the verified install cannot be changed in %s: %s", folder.parent, error.strerror)


def _write(run: Run, report: Report, package: Release, folder: Path) -> None:
    installed, ((lock, pins),) = run.shared(install), run.shared(locked).lockfiles.items()
    assert installed.image and run.manifest and run.manifest.runtime
    folder.mkdir(mode=0o700)
    (folder / lock).write_text(pins)
    (folder / MANIFEST_NAME).write_text(run.manifest.model_dump_json(indent=2, by_alias=True, exclude_unset=True))
    (folder / _REPORT).write_text(json.dumps(to_json(report), indent=2))
    with installed.image.reopened() as source, (folder / _IMAGE).open("wb") as copy:
        shutil.copyfileobj(source, copy)
    files = {path.name: _digest(path) for path in sorted(folder.iterdir())}
    command = run.manifest.runtime.command
    record = {
        "format": 1,
        "package": package.label,
        "digest": package.digest,
        "program": command[: len(command) - len(run.target.launch.arguments)],
        "needs": vars(installed.needs),
        "lock": lock,
        "files": files,
    }
    (folder / _RECORD).write_text(json.dumps(record, indent=2))


def _folder(label: str) -> Path:
    return sentinel_home() / "verified" / quote(label.replace(":", "-", 1), safe="@=")


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()
