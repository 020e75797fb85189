"""The shape of a verification's JSON report, for the OpenAPI document. Reports are sent as they were signed."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from sentinel_gate.verify.changes import ReportCapabilities


def _is_empty(value: object) -> bool:
    return not value


class TraceStep(BaseModel):
    path: str
    line: int
    note: str


class Finding(BaseModel):
    """The members after `remediation` are there only where they apply."""

    model_config = ConfigDict(extra="allow")

    id: str
    fingerprint: str
    check: str
    severity: Literal["low", "medium", "high", "critical"]
    message: str
    remediation: str
    path: str | None = Field(None, exclude_if=_is_empty)
    line: int | None = Field(None, exclude_if=_is_empty)
    package: str | None = Field(None, exclude_if=_is_empty)
    version: str | None = Field(None, exclude_if=_is_empty)
    advisories: list[str] = Field(default_factory=list, exclude_if=_is_empty)
    trace: list[TraceStep] = Field(default_factory=list, exclude_if=_is_empty)
    details: dict[str, Any] = Field(default_factory=dict, exclude_if=_is_empty)
    reason: str | None = Field(None, exclude_if=_is_empty, description="Of the ruling that accepted it.")


class ReportCheck(BaseModel):
    id: str
    outcome: Literal["passed", "failed", "not_run", "not_applicable"]
    reason: str | None
    complete: bool = Field(description="False if it did not run, or failed without examining everything.")
    cost: int


class ReportStage(BaseModel):
    id: Literal["static", "supply", "dynamic", "redteam"]
    score: int
    max: int
    checks: list[ReportCheck]


class ReportInputs(BaseModel):
    model_config = ConfigDict(extra="allow")

    source_digest: str
    files: int
    left_out: dict[str, str]
    seed: int
    advisories_date: str | None


class VerificationReport(BaseModel):
    format: int
    sentinel_version: str
    rubric: int
    agent_id: str | None
    version: str | None
    score: int
    badge: str
    badge_reason: str | None
    halted_at: str | None
    target: str | None = Field(None, description="What was verified, if it was no folder. Not in older reports.")
    capabilities: ReportCapabilities | None = Field(None, exclude_if=_is_empty, description="Not in older reports.")
    inputs: ReportInputs
    stages: list[ReportStage]
    findings: list[Finding] = Field(description="The open ones, the gravest first.")
    accepted: list[Finding]
    dependencies: dict[str, list[str]] | None = Field(None, description="Versions, by package. Not in older reports.")
    unused_rulings: list[str]
    timings: dict[str, float]
