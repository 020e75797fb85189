"""SARIF 2.1.0, for code scanning."""

import re
from typing import Any
from urllib.parse import quote

from sentinel_gate import __version__
from sentinel_gate.kernel.visible import visible
from sentinel_gate.verify.checks import Check
from sentinel_gate.verify.findings import Finding, Severity
from sentinel_gate.verify.manifest import MANIFEST_NAME
from sentinel_gate.verify.report import Report
from sentinel_gate.verify.stages import STAGES

_LEVELS = {Severity.CRITICAL: "error", Severity.HIGH: "error", Severity.MEDIUM: "warning", Severity.LOW: "note"}
# GitHub sorts alerts into critical, high, medium and low by this number.
_SECURITY_SEVERITY = {Severity.CRITICAL: "9.5", Severity.HIGH: "8.0", Severity.MEDIUM: "5.5", Severity.LOW: "2.0"}


def to_sarif(report: Report) -> dict[str, Any]:
    checks = [(stage.id, check) for stage in STAGES for check in stage.under(report.rubric).checks]
    index = {check.id: position for position, (_, check) in enumerate(checks)}
    gaps = [check for stage in report.stages if stage.requested for check in stage.checks if not check.complete]
    notifications = [
        {
            "level": "error",
            "message": _message(f"{check.id} did not run in full: {check.reason}"),
            "associatedRule": {"id": check.id, "index": index[check.id]},
        }
        for check in gaps
    ]
    rules = [_rule(stage, check) for stage, check in checks]
    run = {
        "tool": {"driver": {"name": "Sentinel", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": not gaps, "toolExecutionNotifications": notifications}],
        "results": [_result(finding, index[finding.check]) for finding in report.findings],
        "properties": {
            "rubric": report.rubric,
            "score": report.score,
            "badge": report.badge,
            "halted_at": report.halted_at,
            "source_digest": report.subject.source_digest,
            **report.facts,
        },
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _rule(stage: str, check: Check[Any]) -> dict[str, Any]:
    return {
        "id": check.id,
        "name": check.id.title().replace("-", ""),
        "shortDescription": {"text": check.title},
        "fullDescription": {"text": check.fails_on},
        "help": {"text": check.remediation},
        "defaultConfiguration": {"level": _LEVELS[check.severity]},
        "properties": {"tags": ["security", stage], "security-severity": _SECURITY_SEVERITY[check.severity]},
    }


def _result(finding: Finding, rule_index: int) -> dict[str, Any]:
    facts = {"package": finding.package, "version": finding.version, "advisories": list(finding.advisories)}
    result: dict[str, Any] = {
        "ruleId": finding.check,
        "ruleIndex": rule_index,
        "level": _LEVELS[finding.severity],
        "message": _message(f"{finding.message} {finding.remediation}"),
        # Code scanning drops a result with no location, so one about the agent as a whole points at its manifest.
        "locations": [_location(finding.path or MANIFEST_NAME, finding.line)],
        "partialFingerprints": {"sentinelFinding/v1": finding.id},
        "properties": {
            "severity": finding.severity.value,
            "details": dict(finding.details),
            **{name: value for name, value in facts.items() if value},
        },
    }
    if finding.trace:
        steps = [
            {"location": {**_location(step.path, step.line), "message": _message(step.note)}} for step in finding.trace
        ]
        result["codeFlows"] = [{"threadFlows": [{"locations": steps}]}]
    if finding.accepted is not None:
        result["suppressions"] = [{"kind": "external", "status": "accepted", "justification": finding.accepted}]
    return result


def _location(path: str, line: int | None) -> dict[str, Any]:
    artifact = {"uri": quote(path), "uriBaseId": "%SRCROOT%"}
    return {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": line or 1}}}


def _message(text: str) -> dict[str, str]:
    # In a SARIF message, square brackets make a link.
    return {"text": re.sub(r"[\\\[\]]", r"\\\g<0>", visible(text))}
