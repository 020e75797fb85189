"""Phrases that the reports for people share."""

import json
from collections import Counter

from sentinel_gate.verify.capabilities import KINDS
from sentinel_gate.verify.findings import Finding, Severity
from sentinel_gate.verify.report import Report

_MOST_NAMES = 40
_EFFECTS = {"critical": "may be critical", "write": "write", "fetch": "read or fetch", "read": "only read"}


def heading(report: Report) -> str:
    subject = report.subject
    if subject.name and (subject.inferred or ":" in subject.name):
        return subject.name
    return f"{subject.agent_id} {subject.version}" if subject.agent_id else "A project with no valid manifest"


def capabilities(report: Report) -> list[tuple[str, str]]:
    """What it can do, each line as a label and a text."""
    found = report.capabilities
    lines = [
        (f"Tools that {does}", _listed(names))
        for effect, does in _EFFECTS.items()
        if (names := [tool.name for tool in found.tools or () if tool.effect == effect])
    ]
    for kind in KINDS:
        lines.append(
            (f"{kind.capitalize()}s", _listed([each.name for each in found.uses.get(kind, ())]) or "none seen")
        )
    if found.agent_files:
        lines.append(("Instructs or hooks with", _listed(list(found.agent_files))))
    return lines + ([("Not examined", "; ".join(found.unexamined))] if found.unexamined else [])


def _listed(names: list[str]) -> str:
    more = f", and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more


def place(finding: Finding) -> str:
    in_file = f"{finding.path}:{finding.line}" if finding.path and finding.line else finding.path
    package = " ".join(filter(None, [finding.package, finding.version]))
    return ", ".join(filter(None, [in_file, package]))


def particulars(finding: Finding) -> list[tuple[str, str]]:
    """The finding's further facts, each as a label and a text."""
    facts = [("Advisories", ", ".join(finding.advisories))] if finding.advisories else []
    for name, value in finding.details.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        facts.append((name.replace("_", " ").capitalize(), text))
    return facts


def tally(report: Report) -> str:
    counts = Counter(finding.severity for finding in report.open_findings)
    parts = [f"{counts[severity]} {severity}" for severity in reversed(Severity) if counts[severity]]
    if accepted := len(report.findings) - counts.total():
        parts.append(f"{accepted} accepted")
    return ", ".join(parts) or "none"


def minor_findings(report: Report) -> dict[str, list[Finding]]:
    """The open low findings of each check that has so many that they would bury the rest."""
    by_check: dict[str, list[Finding]] = {}
    for finding in report.open_findings:
        if finding.severity is Severity.LOW:
            by_check.setdefault(finding.check, []).append(finding)
    return {check: findings for check, findings in by_check.items() if len(findings) > 5}


def main_gap(report: Report) -> str:
    """The first reason why a requested check did not run in full, or nothing."""
    checks = (check for stage in report.stages if stage.requested for check in stage.checks)
    return next((check.reason or "" for check in checks if not check.complete), "")


def inputs(report: Report) -> list[tuple[str, str]]:
    """What the result rests on."""
    facts = [("Source", f"{report.subject.source_digest} ({report.subject.files:,} files)")]
    if report.subject.inferred and report.subject.agent_id:
        facts.append(("Manifest", "inferred by Sentinel"))
    facts += [(name.replace("_", " ").capitalize(), value) for name, value in report.facts.items()]
    facts += [("Rubric", str(report.rubric)), ("Seed", str(report.seed))]
    if left_out := [f"{name} ({why})" for name, why in report.subject.left_out.items()]:
        more = f", and {len(left_out) - 10} more" if len(left_out) > 10 else ""
        facts.append(("Left out", ", ".join(left_out[:10]) + more))
    if report.unused_rulings:
        facts.append(("Unused rulings", ", ".join(report.unused_rulings)))
    return facts
