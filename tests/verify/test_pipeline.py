"""The pipeline and the rubric, on stages whose evidence the tests dictate."""

import json
from dataclasses import dataclass, replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentinel_gate.errors import SentinelError
from sentinel_gate.verify import pipeline, score
from sentinel_gate.verify.checks import Check, Collector, NotRun, Verdict
from sentinel_gate.verify.evidence import Evidence, dump, load
from sentinel_gate.verify.findings import Flag, Ruling, Severity
from sentinel_gate.verify.judge import judge
from sentinel_gate.verify.options import STAGE_IDS, Options
from sentinel_gate.verify.project import Project
from sentinel_gate.verify.run import Run
from sentinel_gate.verify.stages import STAGES, Stage

LOW, MEDIUM, HIGH, CRITICAL = Severity


@dataclass(frozen=True)
class Said:
    found: tuple[Severity, ...] = ()
    not_run: str | None = None
    not_applicable: str | None = None
    subject: str = ""


def collector(name, said, worst=HIGH, ran=None, **more):
    def collect(run):
        if ran is not None:
            ran.append(run.stage)
        if isinstance(said, Exception):
            raise said
        return said

    def verdict(said):
        flags = [Flag(message="m", key="k", severity=each, subject=said.subject) for each in said.found]
        return Verdict(flags, said.not_run, said.not_applicable)

    check = Check(id=name, title=name, severities=(worst,), fails_on="f", remediation="mend it", judge=verdict)
    return Collector(id=name, evidence=Said, collect=collect, checks=(check,), **more)


def stages(ran=None, **extra):
    return [
        Stage(each.id, each.title, (collector(each.id, Said(), ran=ran), *extra.get(each.id, ())), each.runs_the_agent)
        for each in STAGES
    ]


@pytest.mark.parametrize(
    ("said", "worst", "points", "badge", "outcome", "exit_code"),
    [
        (Said(), HIGH, 100, "premium", "passed", 0),
        (Said(not_applicable="none here"), HIGH, 100, "premium", "not_applicable", 0),
        (Said((LOW,)), HIGH, 99, "premium", "failed", 0),
        (Said((MEDIUM, MEDIUM, LOW)), HIGH, 96, "premium", "failed", 0),
        (Said((HIGH,)), HIGH, 90, "basic", "failed", 1),
        (Said((CRITICAL,)), CRITICAL, 80, "none", "failed", 1),
        (Said(not_run="why"), MEDIUM, 96, "premium", "not_run", 0),
        (Said(not_run="why"), HIGH, 90, "none", "not_run", 3),
        (Said(not_run="why"), CRITICAL, 80, "none", "not_run", 3),
        (Said((LOW,), not_run="half was unreadable"), HIGH, 90, "none", "failed", 3),
        (NotRun("no sandbox"), HIGH, 90, "none", "not_run", 3),
    ],
)
def test_rubric(tmp_path, said, worst, points, badge, outcome, exit_code):
    report = pipeline.verify(tmp_path, stages=stages(redteam=[collector("x", said, worst)]))
    assert (report.score, report.badge, report.check("x").outcome) == (points, badge, outcome)
    assert report.exit_code(HIGH) == exit_code


@pytest.mark.parametrize(("rubric", "points", "collected"), [(1, 100, []), (2, 90, ["static"])])
def test_a_check_counts_only_from_its_rubric_on(tmp_path, rubric, points, collected):
    ran = []
    newer = collector("newer", Said((HIGH,)), ran=ran)
    newer = replace(newer, checks=(replace(newer.checks[0], since_rubric=2),))
    report = pipeline.verify(tmp_path, Options(rubric=rubric), stages=stages(static=[newer]))
    assert (report.rubric, report.score, ran) == (rubric, points, collected)


@pytest.mark.parametrize(
    ("points", "badge"),
    [(90, "premium"), (89, "standard"), (75, "standard"), (74, "basic"), (50, "basic"), (49, "none")],
)
def test_badge_thresholds(points, badge):
    assert score.badge(points, [])[0] == badge


@given(st.lists(st.builds(score.Standing, st.just("x"), *[st.none() | st.sampled_from(Severity)] * 2), max_size=8))
def test_another_fault_never_raises_the_score(standings):
    scores = [score.stage_score("static", standings[:count]) for count in range(len(standings) + 1)]
    assert scores == sorted(scores, reverse=True)
    assert scores[-1] >= 0


@pytest.mark.parametrize(("keep_going", "expected"), [(False, ["static"]), (True, ["static", "supply"])])
def test_the_agent_is_never_run_after_a_critical_finding(tmp_path, keep_going, expected):
    ran = []
    chosen = stages(ran, static=[collector("x", Said((CRITICAL,)), CRITICAL)])
    report = pipeline.verify(tmp_path, Options(keep_going=keep_going), stages=chosen)
    assert (ran, report.halted_at, report.score) == (expected, "static", 25 * keep_going)
    assert "halted" in report.check("dynamic").reason


def test_a_stage_that_was_not_requested_earns_nothing_and_does_not_fail_the_run(tmp_path):
    report = pipeline.verify(tmp_path, Options(stages=("static",)), stages=stages())
    assert (report.score, report.badge, report.exit_code(LOW)) == (25, "none", 0)


def test_a_crash_is_not_a_pass_and_its_text_stays_out_of_the_report(tmp_path):
    report = pipeline.verify(tmp_path, stages=stages(supply=[collector("x", KeyError("private words"))]))
    assert report.check("x").outcome == "not_run"
    assert "private words" not in report.check("x").reason


def test_a_ruling_lifts_the_halt_only_while_the_code_is_unchanged(tmp_path):
    def verified(subject, *rulings):
        chosen = stages(static=[collector("x", Said((CRITICAL,), subject=subject), CRITICAL)])
        return pipeline.verify(tmp_path, Options(rulings=rulings), stages=chosen)

    (finding,) = verified("old").findings
    ruling = Ruling(finding.id, "a decoy", finding.fingerprint)
    assert (verified("old", ruling).score, verified("old", ruling).findings[0].accepted) == (100, "a decoy")
    changed = verified("new", ruling)
    assert (changed.halted_at, changed.unused_rulings) == ("static", (finding.id,))


def test_stages_run_as_separate_jobs_and_are_scored_from_json(tmp_path):
    chosen, options = stages(supply=[collector("x", Said(found=(HIGH,)))]), Options()
    with Run(Project.open(tmp_path)) as run:
        stored = json.dumps(dump(Evidence, pipeline.begin(run)))
    for name in STAGE_IDS:
        evidence = load(Evidence, json.loads(stored))
        stage = pipeline.next_stage(evidence, options, chosen)
        assert stage.id == name
        with Run(Project.open(tmp_path)) as run:
            stored = json.dumps(dump(Evidence, pipeline.collect(run, stage, evidence)))
    evidence = load(Evidence, json.loads(stored))
    assert judge(evidence, stages=chosen).badge == "basic"

    (tmp_path / "later.py").write_text("")
    with Run(Project.open(tmp_path)) as run, pytest.raises(SentinelError, match="not the one"):
        pipeline.collect(run, chosen[0], evidence)


def test_evidence_from_before_a_check_existed_does_not_pass_it(tmp_path):
    with Run(Project.open(tmp_path)) as run:
        evidence = pipeline.collect(run, stages()[0], pipeline.begin(run))
    assert judge(evidence, stages=stages(static=[collector("new", Said())])).check("new").outcome == "not_run"


def test_a_shared_resource_is_made_once_and_released(tmp_path):
    events = []

    def make(run):
        events.append("made")
        run.cleanup.callback(events.append, "released")

    with Run(Project.open(tmp_path)) as run:
        run.shared(make)
        run.shared(make)
    assert events == ["made", "released"]
