"""The result of a verification, before any format is chosen."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sentinel_gate.verify.capabilities import Capabilities
from sentinel_gate.verify.changes import Changes
from sentinel_gate.verify.checks import Outcome
from sentinel_gate.verify.evidence import Subject
from sentinel_gate.verify.findings import Finding, Severity


@dataclass(frozen=True, kw_only=True)
class CheckResult:
    id: str
    title: str
    severity: Severity
    """The worst that it can give."""
    outcome: Outcome
    reason: str | None
    complete: bool
    """False if it did not run, or failed without examining everything."""
    cost: int


@dataclass(frozen=True, kw_only=True)
class StageResult:
    id: str
    title: str
    score: int
    max: int
    requested: bool
    not_run: str | None
    """Why the stage as a whole did not run."""
    not_applicable: str | None = None
    """Why it cannot apply to what was verified. It then keeps its points."""
    checks: tuple[CheckResult, ...]
    seconds: float


@dataclass(frozen=True, kw_only=True)
class Report:
    rubric: int
    score: int
    badge: str
    badge_reason: str | None
    halted_at: str | None
    subject: Subject
    seed: int
    facts: Mapping[str, str]
    stages: tuple[StageResult, ...]
    findings: tuple[Finding, ...]
    """The gravest first. Accepted ones are here too, last."""
    unused_rulings: tuple[str, ...] = ()
    capabilities: Capabilities = field(default_factory=Capabilities)
    dependencies: Mapping[str, tuple[str, ...]] | None = None
    """The versions in production, by `ECOSYSTEM:NAME`."""
    changes: Changes | None = None
    """Since an earlier version, if the operator gave one."""

    @property
    def open_findings(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.accepted is None)

    def check(self, check_id: str) -> CheckResult:
        return {check.id: check for stage in self.stages for check in stage.checks}[check_id]

    def exit_code(self, fail_on: Severity) -> int:
        """1 for an open finding at `fail_on` or above; else 3 if a requested check could have given one; else 0."""
        if any(finding.severity.rank >= fail_on.rank for finding in self.open_findings):
            return 1
        requested = (check for stage in self.stages if stage.requested for check in stage.checks)
        return 3 if any(not check.complete and check.severity.rank >= fail_on.rank for check in requested) else 0
