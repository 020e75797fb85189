"""The JSON report. Its members are a public interface: add to them, never change them."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from sentinel_gate import __version__
from sentinel_gate.verify.capabilities import KINDS, Capabilities
from sentinel_gate.verify.findings import Finding
from sentinel_gate.verify.report import Report, StageResult


def to_json(report: Report) -> dict[str, Any]:
    return {
        "format": 1,
        "sentinel_version": __version__,
        "rubric": report.rubric,
        "agent_id": report.subject.agent_id,
        "version": report.subject.version,
        "target": report.subject.name,
        "score": report.score,
        "badge": report.badge,
        "badge_reason": report.badge_reason,
        "halted_at": report.halted_at,
        "capabilities": _capabilities(report.capabilities),
        **({"changes": report.changes.model_dump()} if report.changes else {}),
        "inputs": {
            "source_digest": report.subject.source_digest,
            "files": report.subject.files,
            "left_out": dict(report.subject.left_out),
            "manifest_inferred": report.subject.inferred,
            "seed": report.seed,
            "advisories_date": None,
            **report.facts,
        },
        "stages": [_stage(stage) for stage in report.stages],
        "findings": [_finding(finding) for finding in report.open_findings],
        "accepted": [_finding(finding) for finding in report.findings if finding.accepted is not None],
        "dependencies": report.dependencies and {name: list(each) for name, each in report.dependencies.items()},
        "unused_rulings": list(report.unused_rulings),
        "timings": {stage.id: stage.seconds for stage in report.stages if not stage.not_run},
    }


def servers_to_json(rows: Sequence[tuple[str, str, Report | str]]) -> dict[str, Any]:
    """For a client's configuration: each server's name, what it is, and its report or why it has none."""
    servers = [
        {
            "name": name,
            "target": label or None,
            "report": None if isinstance(result, str) else to_json(result),
            "not_verified": result if isinstance(result, str) else None,
        }
        for name, label, result in rows
    ]
    return {"format": 1, "sentinel_version": __version__, "servers": servers}


def _capabilities(found: Capabilities) -> dict[str, Any]:
    return {
        "tools": None if found.tools is None else [asdict(tool) for tool in found.tools],
        **{
            f"{kind}s": [{"name": each.name, "seen": list(each.seen)} for each in found.uses.get(kind, ())]
            for kind in KINDS
        },
        "instructions": found.instructions,
        "agent_files": dict(found.agent_files),
        "unexamined": list(found.unexamined),
    }


def _stage(stage: StageResult) -> dict[str, Any]:
    checks = [
        {
            "id": check.id,
            "outcome": check.outcome.value,
            "reason": check.reason,
            "complete": check.complete,
            "cost": check.cost,
        }
        for check in stage.checks
    ]
    return {"id": stage.id, "score": stage.score, "max": stage.max, "checks": checks}


def _finding(finding: Finding) -> dict[str, Any]:
    where_they_apply = {
        "path": finding.path,
        "line": finding.line,
        "package": finding.package,
        "version": finding.version,
        "advisories": list(finding.advisories),
        "trace": [asdict(step) for step in finding.trace],
        "details": dict(finding.details),
        "reason": finding.accepted,
    }
    return {
        "id": finding.id,
        "fingerprint": finding.fingerprint,
        "check": finding.check,
        "severity": finding.severity.value,
        "message": finding.message,
        "remediation": finding.remediation,
        **{name: value for name, value in where_they_apply.items() if value},
    }
