"""Findings, and the identity that lets a decision about one outlive the run that found it."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class Severity(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    CRITICAL = "critical"

    @property
    def rank(self) -> int:
        """Compare by this: as strings, severities sort by the alphabet."""
        return list(Severity).index(self)


@dataclass(frozen=True)
class Step:
    """One place on the way from an input to the code that it reaches."""

    path: str
    line: int
    note: str


@dataclass(frozen=True, kw_only=True)
class Flag:
    """What a check objects to. The pipeline makes a `Finding` of it."""

    message: str
    key: str
    """Tells this flag from the check's others in the same file. Never a line number, a timing or a random value."""
    subject: str = ""
    """The flagged code or fact. A ruling on the finding lapses when this changes. It is hashed, never shown."""
    severity: Severity | None = None
    """The check's worst severity unless given."""
    remediation: str | None = None
    """The check's own text unless given."""
    path: str | None = None
    line: int | None = None
    package: str | None = None
    version: str | None = None
    advisories: tuple[str, ...] = ()
    trace: tuple[Step, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    """More facts, as JSON values. Every report shows them."""


@dataclass(frozen=True, kw_only=True)
class Finding:
    id: str
    fingerprint: str
    check: str
    key: str = ""
    """Its flag's key."""
    severity: Severity
    message: str
    remediation: str
    path: str | None = None
    line: int | None = None
    package: str | None = None
    version: str | None = None
    advisories: tuple[str, ...] = ()
    trace: tuple[Step, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    accepted: str | None = None
    """The reason of the ruling that closed this finding; None while it is open."""


@dataclass(frozen=True)
class Ruling:
    """A decision that a finding does not count: an entry in an operator's baseline, or an upheld dispute."""

    finding: str
    reason: str
    fingerprint: str | None = None

    def covers(self, finding: Finding) -> bool:
        return finding.id == self.finding and self.fingerprint in (None, finding.fingerprint)


def identify(check: str, severity: Severity, remediation: str, flags: Iterable[Flag]) -> list[Finding]:
    """The findings for one check's flags. Flags that share a file and a key are numbered from the top down."""
    seen: Counter[tuple[str | None, str]] = Counter()
    findings = []
    for flag in sorted(flags, key=lambda flag: (flag.path or "", flag.line or 0, flag.key, flag.message)):
        seen[flag.path, flag.key] += 1
        graded = flag.severity or severity
        findings.append(
            Finding(
                id=_digest(check, flag.path, flag.key, seen[flag.path, flag.key])[:12],
                # The severity is in the fingerprint so that accepting a small thing never covers a grave one.
                fingerprint=_digest(check, graded, flag.key, flag.subject)[:32],
                check=check,
                key=flag.key,
                severity=graded,
                message=flag.message,
                remediation=flag.remediation or remediation,
                path=flag.path,
                line=flag.line,
                package=flag.package,
                version=flag.version,
                advisories=flag.advisories,
                trace=flag.trace,
                details=flag.details,
            )
        )
    return findings


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
