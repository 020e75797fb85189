"""SARIF 2.1.0, for code scanning."""

import posixpath
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from sentinel_gate import __version__
from sentinel_gate.kernel.visible import visible
from sentinel_gate.verify.checks import Check
from sentinel_gate.verify.findings import Finding, Severity
from sentinel_gate.verify.manifest import MANIFEST_NAME
from sentinel_gate.verify.report import Report
from sentinel_gate.verify.stages import STAGES

_ANCHORS = (MANIFEST_NAME, "package.json", "pyproject.toml", "SKILL.md", "README.md")
_LEVELS = {Severity.CRITICAL: "error", Severity.HIGH: "error", Severity.MEDIUM: "warning", Severity.LOW: "note"}
# GitHub sorts alerts into critical, high, medium and low by this number.
_SECURITY_SEVERITY = {Severity.CRITICAL: "9.5", Severity.HIGH: "8.0", Severity.MEDIUM: "5.5", Severity.LOW: "2.0"}


def to_sarif(report: Report, folder: str = "", anchor: str = MANIFEST_NAME) -> dict[str, Any]:
    """`folder` is the project's path in its repository. A finding about no one file is placed at `anchor`.

    GitHub ignores `suppressions` and would open an alert, so an accepted finding is a property and not a result.
    """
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
        "results": [_result(finding, index[finding.check], folder, anchor) for finding in report.open_findings],
        "properties": {
            "rubric": report.rubric,
            "score": report.score,
            "badge": report.badge,
            "halted_at": report.halted_at,
            "source_digest": report.subject.source_digest,
            "accepted": [
                {"id": finding.id, "ruleId": finding.check, "message": finding.message, "reason": finding.accepted}
                for finding in report.findings
                if finding.accepted is not None
            ],
            **report.facts,
        },
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def place_of(target: Path) -> tuple[str, str]:
    """For `to_sarif`: the folder of `target` from the root of its git repository, and a file that stands for it."""
    if not target.exists():
        return "", MANIFEST_NAME
    folder = target.resolve() if target.is_dir() else target.absolute().parent.resolve()
    # Code scanning resolves paths from the checkout's root, which is the working folder when there is no `.git`.
    roots = [each for each in (folder, *folder.parents) if (each / ".git").exists()]
    root = next((each for each in (*roots, Path.cwd().resolve()) if folder.is_relative_to(each)), folder)
    anchor = next((name for name in _ANCHORS if (folder / name).is_file()), MANIFEST_NAME)
    return "/".join(folder.relative_to(root).parts), anchor if target.is_dir() else target.name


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


def _result(finding: Finding, rule_index: int, folder: str, anchor: str) -> dict[str, Any]:
    facts = {"package": finding.package, "version": finding.version, "advisories": list(finding.advisories)}
    result: dict[str, Any] = {
        "ruleId": finding.check,
        "ruleIndex": rule_index,
        "level": _LEVELS[finding.severity],
        "message": _message(f"{finding.message} {finding.remediation}"),
        # Code scanning drops a result with no location.
        "locations": [_location(folder, finding.path or anchor, finding.line)],
        "partialFingerprints": {"sentinelFinding/v1": finding.id},
        "properties": {
            "severity": finding.severity.value,
            "details": dict(finding.details),
            **{name: value for name, value in facts.items() if value},
        },
    }
    if finding.trace:
        steps = [
            {"location": {**_location(folder, step.path, step.line), "message": _message(step.note)}}
            for step in finding.trace
        ]
        result["codeFlows"] = [{"threadFlows": [{"locations": steps}]}]
    return result


def _location(folder: str, path: str, line: int | None) -> dict[str, Any]:
    artifact = {"uri": quote(posixpath.join(folder, path)), "uriBaseId": "%SRCROOT%"}
    return {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": line or 1}}}


def _message(text: str) -> dict[str, str]:
    # In a SARIF message, square brackets make a link.
    return {"text": re.sub(r"[\\\[\]]", r"\\\g<0>", visible(text))}
