"""What a stage is made of: collectors that gather evidence, and checks that are pure functions of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Generic, TypeVar

from sentinel_gate.errors import SentinelError
from sentinel_gate.verify.findings import Flag, Severity
from sentinel_gate.verify.run import Run

E = TypeVar("E")


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    NOT_RUN = "not_run"
    NOT_APPLICABLE = "not_applicable"


class NotRun(SentinelError):
    """Raised by a collector that can gather nothing. Its checks have not run, and the message says why."""


@dataclass(frozen=True)
class Verdict:
    """A check's answer. `Verdict()` is a pass."""

    flags: Sequence[Flag] = ()
    not_run: str | None = None
    """What the check could not examine. With flags too, it has failed and is also charged as not run."""
    not_applicable: str | None = None
    note: str | None = None
    """What was examined or measured, for the reader of the report."""


@dataclass(frozen=True, kw_only=True)
class Check(Generic[E]):
    id: str
    title: str
    severities: tuple[Severity, ...]
    """Every severity that it can give."""
    fails_on: str
    """One sentence."""
    description: str = ""
    """Markdown paragraphs for the checks' manual: how it decides, and what it cannot see."""
    remediation: str
    judge: Callable[[E], Verdict]
    since_rubric: int = 1
    """The first rubric that counts it. Under an earlier one it is neither run nor listed."""
    until_rubric: int | None = None
    """The last rubric that counts it, where a check of the same id takes its place."""

    def counts_under(self, rubric: int) -> bool:
        return self.since_rubric <= rubric <= (self.until_rubric or rubric)

    @property
    def severity(self) -> Severity:
        return max(self.severities, key=lambda severity: severity.rank)


@dataclass(frozen=True, kw_only=True)
class Collector(Generic[E]):
    id: str
    """The key of its evidence in the stored record."""
    evidence: type[E]
    """A frozen dataclass that pydantic can write as JSON and read back. It never holds a secret."""
    collect: Callable[[Run], E]
    checks: tuple[Check[E], ...]
    facts: Callable[[E], Mapping[str, str]] | None = None
    """What the verdicts rest on besides the source, such as `advisories_date`, for the report's `inputs`."""
