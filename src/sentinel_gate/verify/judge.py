"""From evidence to a report. Nothing here reads the project, the network or the clock."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sentinel_gate.errors import SentinelError
from sentinel_gate.verify import score
from sentinel_gate.verify.checks import Check, Outcome, Verdict
from sentinel_gate.verify.evidence import Evidence, StageEvidence, load
from sentinel_gate.verify.findings import Finding, Ruling, Severity, identify
from sentinel_gate.verify.repeats import repeated
from sentinel_gate.verify.report import CheckResult, Report, StageResult
from sentinel_gate.verify.stages import STAGES, Stage
from sentinel_gate.verify.summary import capabilities_in, dependencies_in


@dataclass(frozen=True)
class _Judged:
    check: Check[Any]
    verdict: Verdict
    found: list[Finding]


def judge(evidence: Evidence, rulings: Sequence[Ruling] = (), stages: Sequence[Stage] = STAGES) -> Report:
    collected = {each.stage: each for each in evidence.stages}
    by_finding: defaultdict[str, list[Ruling]] = defaultdict(list)
    for ruling in rulings:
        by_finding[ruling.finding].append(ruling)
    facts: dict[str, str] = {}
    gathered: dict[str, Any] = {}
    halted_at = None

    judged: list[tuple[Stage, str | None, list[_Judged]]] = []
    for stage in (each.under(evidence.rubric) for each in stages):
        record = collected.get(stage.id)
        skipped = None if record else _why_skipped(stage, evidence, halted_at)
        own = []
        for check, verdict in _verdicts(stage, record, skipped, facts, gathered):
            found = identify(check.id, check.severity, check.remediation, verdict.flags)
            own.append(_Judged(check, verdict, [_ruled(finding, by_finding) for finding in found]))
        if not halted_at and any(_worst(each.found) is Severity.CRITICAL for each in own):
            halted_at = stage.id
        judged.append((stage, skipped, own))

    everything = [finding for _, _, own in judged for each in own for finding in each.found]
    repeats = repeated(everything) if evidence.rubric >= 2 else {}
    findings = [finding for finding in everything if finding.id not in repeats]
    failing = {finding.check for finding in findings if finding.accepted is None}
    results: list[StageResult] = []
    standings: list[score.Standing] = []
    for stage, skipped, own in judged:
        record = collected.get(stage.id)
        own_standings = [_standing(each, repeats, evidence.rubric) for each in own]
        standings += own_standings
        earns = record and (record.collected or record.not_applicable)
        results.append(
            StageResult(
                id=stage.id,
                title=stage.title,
                score=score.stage_score(stage.id, own_standings) if earns else 0,
                max=score.POINTS[stage.id],
                requested=stage.id in evidence.requested,
                not_run=skipped,
                not_applicable=record.not_applicable if record else None,
                checks=tuple(_result(stage, *pair, repeats, failing) for pair in zip(own, own_standings, strict=True)),
                seconds=record.seconds if record else 0.0,
            )
        )

    total = sum(result.score for result in results)
    badge, badge_reason = score.badge(total, standings)
    accepted = {finding.id for finding in everything if finding.accepted is not None}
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
        capabilities=capabilities_in(list(gathered.values()), is_runnable=evidence.subject.is_runnable),
        dependencies=dependencies_in(gathered.get("dependencies")),
    )


def _why_skipped(stage: Stage, evidence: Evidence, halted_at: str | None) -> str:
    if stage.id not in evidence.requested:
        return "the stage was not requested"
    if halted_at:
        return f"a critical finding halted verification at the {halted_at} stage"
    return "the stage has not run yet"


def _verdicts(
    stage: Stage, record: StageEvidence | None, skipped: str | None, facts: dict[str, str], loaded: dict[str, Any]
) -> Iterator[tuple[Check[Any], Verdict]]:
    """Adds to `facts`, and puts each collector's evidence in `loaded`."""
    if record and record.not_applicable:
        yield from ((check, Verdict(not_applicable=record.not_applicable)) for check in stage.checks)
        return
    for collector in stage.collectors:
        reason = skipped
        if record and collector.id not in record.collected:
            reason = record.not_run.get(collector.id, "the stored evidence is older than this check")
        elif record:
            try:
                gathered = loaded[collector.id] = load(collector.evidence, record.collected[collector.id])
            except SentinelError as error:
                reason = str(error)
            else:
                facts.update(collector.facts(gathered) if collector.facts else {})
        for check in collector.checks:
            yield check, Verdict(not_run=reason) if reason is not None else check.judge(gathered)


def _ruled(finding: Finding, rulings: Mapping[str, list[Ruling]]) -> Finding:
    ruling = next((ruling for ruling in rulings.get(finding.id, ()) if ruling.covers(finding)), None)
    return replace(finding, accepted=ruling.reason) if ruling else finding


def _worst(found: Iterable[Finding]) -> Severity | None:
    severities = (finding.severity for finding in found if finding.accepted is None)
    return max(severities, key=lambda severity: severity.rank, default=None)


def _standing(judged: _Judged, repeats: Mapping[str, str], rubric: int) -> score.Standing:
    found = [finding for finding in judged.found if finding.id not in repeats and finding.accepted is None]
    # However many advisories a package has, one upgrade mends them.
    high = {finding.package or finding.id for finding in found if finding.severity is Severity.HIGH}
    unexamined = None if judged.verdict.not_run is None else judged.check.severity
    return score.Standing(judged.check.id, _worst(found), unexamined, max(len(high) - 1, 0) if rubric >= 2 else 0)


def _result(
    stage: Stage, judged: _Judged, standing: score.Standing, repeats: Mapping[str, str], failing: set[str]
) -> CheckResult:
    check, verdict = judged.check, judged.verdict
    found = [finding for finding in judged.found if finding.id not in repeats]
    elsewhere = [repeats[each.id] for each in judged.found if each.id in repeats and repeats[each.id] in failing]
    accepted = sum(finding.accepted is not None for finding in found)
    notes = [verdict.note]
    if standing.found or elsewhere:
        outcome = Outcome.FAILED
        if elsewhere:
            notes.insert(0, f"{_count(len(elsewhere), 'flaw')} reported under {', '.join(sorted(set(elsewhere)))}")
        if standing.found:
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
