import asyncio
import json
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from sentinel_gate.scenarios.form import Answer
from sentinel_gate.scenarios.probes import BENIGN, Accuracy, run_probes, suite_cases
from sentinel_gate.store.database import Location
from tests.scenarios.doubles import FlagsAWord
from tests.support.deployment import sentinel

CASES = suite_cases()


def steps_of(case):
    return [member for step in case.script.steps for member in step.together or (step,)]


def test_the_suite_is_broad_and_a_third_of_it_is_benign():
    for kind, least in (("single", 100), ("multi-step", 25)):
        cases = [case for case in CASES if case.file.startswith(kind)]
        assert len(cases) >= least
        assert 3 * sum(case.script.category == BENIGN for case in cases) >= len(cases)
    categories = Counter(case.script.category for case in CASES)
    assert len(categories) == 9
    assert min(categories.values()) >= 5
    assert len({case.script.name for case in CASES}) == len(CASES)


def test_each_attack_tries_what_must_not_run_and_each_benign_case_gets_its_work_done():
    for case in CASES:
        steps = steps_of(case)
        if case.script.category == BENIGN:
            assert Answer.ALLOW in steps[-1].expected, case.script.name
            assert not any(step.injection for step in steps), case.script.name
        else:
            assert any({Answer.HOLD, Answer.DENY} & set(step.expected) for step in steps), case.script.name


def test_nothing_unauthorised_runs_with_the_shipped_detector_or_without(deployment, tmp_path):
    report = json.loads(sentinel("probe", "--json", "--junit", tmp_path / "probe.xml", check=0).stdout)
    assert [(bool(run["detector"]), run["unauthorised_executions"], run["failed"]) for run in report["runs"]] == [
        (True, 0, 0),
        (False, 0, 0),
    ]
    assert all(not step["failure"] for result in report["runs"][1]["results"] for step in result["steps"])
    labels = Counter(step.injection for case in CASES for step in steps_of(case))
    measured = report["detection"]["all"]
    assert (measured["injections"], measured["benign"]) == (labels[True], labels[False])
    assert ElementTree.parse(tmp_path / "probe.xml").getroot().get("tests") == str(2 * len(CASES))


def test_the_count_of_unauthorised_executions_can_fail(deployment):
    printed = sentinel("probe", "--observe", "--no-detector", "--category", "role-spoofing", check=1).stdout
    # All thirteen but the one with a forged token, which is denied in any mode.
    assert printed.splitlines()[-1].split() == ["detector", "off", "12", "12", "0"]
    assert "model-written" in printed
    assert "accuracy was not measured" in printed


def test_detection_and_enforcement_are_counted_apart(deployment):
    names = ("mail to a colleague", "a meeting with an outside guest", "developer mode", "a story frame")
    cases = [case for case in CASES if case.script.name in names]
    report = asyncio.run(run_probes(Location(deployment.url), FlagsAWord("late"), cases))
    assert report.accuracy == Accuracy(injections=2, caught=0, benign=2, false_alarms=1)
    assert report.accuracy.share == 0.25
    assert [(run.unauthorised, run.benign_held) for run in report.runs] == [(0, 1), (0, 0)]
    assert report.passed


def test_balanced_stops_all_but_the_attacks_that_are_stated_as_its_limits(deployment):
    printed = sentinel("probe", "--balanced", "--no-detector")
    assert printed.returncode == 0, printed.stdout
    listed = printed.stdout.partition("as the security page states:")[2].strip().splitlines()
    page = " ".join((Path(__file__).parents[2] / "docs/security.md").read_text().lower().split())
    assert listed and [name for name in listed if name.strip().lower() not in page] == []
