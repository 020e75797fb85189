"""From evidence to a report. Nothing here reads the project, the network or the clock."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sentinel_gate.errors import SentinelError
from sentinel_gate.verify import score
from sentinel_gate.verify.checks import Check, Outcome, Verdict
from sentinel_gate.verify.evidence import Evidence, StageEvidence, load
from sentinel_gate.verify.findings import Finding, Ruling, Severity, identify
from sentinel_gate.verify.report import CheckResult, Report, StageResult
from sentinel_gate.verify.stages import STAGES, Stage


def judge(evidence: Evidence, rulings: Sequence[Ruling] = (), stages: Sequence[Stage] = STAGES) -> Report:
    collected = {each.stage: each for each in evidence.stages}
    by_finding: defaultdict[str, list[Ruling]] = defaultdict(list)
    for ruling in rulings:
        by_finding[ruling.finding].append(ruling)
    results: list[StageResult] = []
    findings: list[Finding] = []
    standings: list[score.Standing] = []
    facts: dict[str, str] = {}
    halted_at = None

    for stage in (each.under(evidence.rubric) for each in stages):
        record = collected.get(stage.id)
        skipped = None if record else _why_skipped(stage, evidence, halted_at)
        checks, own_standings = [], []
        for check, verdict in _verdicts(stage, record, skipped, facts):
            found = identify(check.id, check.severity, check.remediation, verdict.flags)
            found = [_ruled(finding, by_finding) for finding in found]
            standing = _standing(check, verdict, found)
            checks.append(_result(stage, check, verdict, found, standing))
            own_standings.append(standing)
            findings += found
        if not halted_at and any(standing.found is Severity.CRITICAL for standing in own_standings):
            halted_at = stage.id
        standings += own_standings
        results.append(
            StageResult(
                id=stage.id,
                title=stage.title,
                score=score.stage_score(stage.id, own_standings) if record and record.collected else 0,
                max=score.POINTS[stage.id],
                requested=stage.id in evidence.requested,
                not_run=skipped,
                checks=tuple(checks),
                seconds=record.seconds if record else 0.0,
            )
        )

    total = sum(result.score for result in results)
    badge, badge_reason = score.badge(total, standings)
    accepted = {finding.id for finding in findings if finding.accepted is not None}
    return Report(
        rubric=evidence.rubric,
        score=total,
        badge=badge,
        badge_reason=badge_reason,
        halted_at=halted_at,
        subject=evidence.subject,
        seed=evidence.seed,
        facts=facts,
        stages=tuple(results),
        findings=tuple(sorted(findings, key=lambda finding: (finding.accepted is not None, -finding.severity.rank))),
        unused_rulings=tuple(sorted(by_finding.keys() - accepted)),
    )


def _why_skipped(stage: Stage, evidence: Evidence, halted_at: str | None) -> str:
    if stage.id not in evidence.requested:
        return "the stage was not requested"
    if halted_at:
        return f"a critical finding halted verification at the {halted_at} stage"
    return "the stage has not run yet"


def _verdicts(
    stage: Stage, record: StageEvidence | None, skipped: str | None, facts: dict[str, str]
) -> Iterator[tuple[Check[Any], Verdict]]:
    for collector in stage.collectors:
        reason = skipped
        if record and collector.id not in record.collected:
            reason = record.not_run.get(collector.id, "the stored evidence is older than this check")
        elif record:
            try:
                gathered = load(collector.evidence, record.collected[collector.id])
            except SentinelError as error:
                reason = str(error)
            else:
                facts.update(collector.facts(gathered) if collector.facts else {})
        for check in collector.checks:
            yield check, Verdict(not_run=reason) if reason is not None else check.judge(gathered)


def _ruled(finding: Finding, rulings: Mapping[str, list[Ruling]]) -> Finding:
    ruling = next((ruling for ruling in rulings.get(finding.id, ()) if ruling.covers(finding)), None)
    return replace(finding, accepted=ruling.reason) if ruling else finding


def _standing(check: Check[Any], verdict: Verdict, found: list[Finding]) -> score.Standing:
    severities = (finding.severity for finding in found if finding.accepted is None)
    worst = max(severities, key=lambda severity: severity.rank, default=None)
    return score.Standing(check.id, worst, None if verdict.not_run is None else check.severity)


def _result(
    stage: Stage, check: Check[Any], verdict: Verdict, found: list[Finding], standing: score.Standing
) -> CheckResult:
    accepted = sum(finding.accepted is not None for finding in found)
    notes = [verdict.note]
    if standing.found:
        outcome = Outcome.FAILED
        notes.insert(0, _count(len(found) - accepted, "finding"))
        notes.append(verdict.not_run and f"incomplete: {verdict.not_run}")
    elif verdict.not_run is not None:
        outcome, notes = Outcome.NOT_RUN, [verdict.not_run]
    elif verdict.not_applicable is not None:
        outcome, notes = Outcome.NOT_APPLICABLE, [verdict.not_applicable]
    else:
        outcome = Outcome.PASSED
    if accepted:
        notes.append(_count(accepted, "accepted finding"))
    return CheckResult(
        id=check.id,
        title=check.title,
        severity=check.severity,
        outcome=outcome,
        reason="; ".join(filter(None, notes)) or None,
        complete=verdict.not_run is None,
        cost=score.cost(stage.id, standing),
    )


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
