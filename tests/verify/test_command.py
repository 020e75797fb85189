"""`sentinel verify` and its reports, with the real stages."""

import io
import json
import re
import subprocess
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import jsonschema_rs
import pytest
from rich.console import Console
from typer.testing import CliRunner

from sentinel_gate.cli.verify import app
from sentinel_gate.errors import SentinelError
from sentinel_gate.verify import pipeline
from sentinel_gate.verify.baseline import read_baseline
from sentinel_gate.verify.findings import Ruling
from sentinel_gate.verify.options import Options
from sentinel_gate.verify.reports import html, json_report, manual, sarif, terminal
from tests.support.deployment import forked_sentinel
from tests.verify.projects import SHELL_TOOL, github_token, manifest, write

ROOT = Path(__file__).parents[2]
SARIF_SCHEMA = ROOT.parent / "shared/data/schemas/sarif-schema-2.1.0.json"
HOSTILE = "<img src=x onerror=a()> [link=x]b[red] \x1b[2J\u202e.py"


def sentinel(*arguments):
    return subprocess.run([*forked_sentinel(), *map(str, arguments)], capture_output=True, text=True)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    files = {HOSTILE: SHELL_TOOL, "key.py": f"x = '{github_token()}'", "manifest.json": manifest(**{HOSTILE: 1})}
    return pipeline.verify(write(tmp_path_factory.mktemp("hostile"), files), Options(offline=True))


def test_a_credential_halts_verification_and_is_in_no_report(report):
    assert (report.halted_at, report.score, report.badge) == ("static", 0, "none")
    terminal.print_report(report, console := Console(file=io.StringIO()))
    for text in (console.file.getvalue(), html.to_html(report), json_report.to_json(report), sarif.to_sarif(report)):
        assert "key.py" in str(text)
        assert github_token()[4:12] not in str(text)


def test_text_from_the_project_stays_text_in_the_terminal(report):
    terminal.print_report(report, console := Console(file=io.StringIO(), width=200))
    shown = console.file.getvalue()
    assert "[link=x]b[red] \\u{001B}[2J\\u{202E}.py:5" in shown
    assert not {"\x1b", "\u202e"} & set(shown)


def test_the_page_is_self_contained_and_text_stays_text(report):
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(page := html.to_html(report))
    assert not {"img", "script", "link"} & {tag for tag, _ in tags}
    assert all(attributes["href"].startswith("#") for tag, attributes in tags if tag == "a")
    assert "&lt;img src=x" in page
    assert "\u202e" not in page


@pytest.mark.skipif(not SARIF_SCHEMA.exists(), reason="the SARIF schema is in ../shared/data, which is absent")
def test_sarif_is_valid_and_shows_paths_and_what_did_not_run(report):
    document = sarif.to_sarif(report)
    jsonschema_rs.validate(json.loads(SARIF_SCHEMA.read_text()), document, validate_formats=True)
    (run,) = document["runs"]
    assert len(run["results"]) == len(report.findings)
    assert all(run["tool"]["driver"]["rules"][each["ruleIndex"]]["id"] == each["ruleId"] for each in run["results"])
    assert any("codeFlows" in result for result in run["results"])
    assert not run["invocations"][0]["executionSuccessful"]


def test_sarif_paths_start_at_the_repository_and_an_accepted_finding_opens_no_alert(report, tmp_path):
    write(tmp_path, {".git/HEAD": "", "agents/notes/package.json": {}})
    first, *others = report.findings
    ruled = replace(report, findings=(replace(first, accepted="A test key."), *others))
    (run,) = sarif.to_sarif(ruled, *sarif.place_of(tmp_path / "agents/notes"))["runs"]
    assert [each["id"] for each in run["properties"]["accepted"]] == [first.id]
    assert len(run["results"]) == len(others) > 0
    paths = re.findall(r'"uri": "([^"]*)"', json.dumps(run["results"]))
    assert paths and all(path.startswith("agents/notes/") for path in paths)


def test_the_checks_manual_is_current():
    made = manual.manual()
    assert made == (ROOT / "docs/reference/checks.md").read_text(), "run: python -m sentinel_gate.verify.reports.manual"


def test_findings_fail_the_run_until_a_baseline_accepts_them(tmp_path):
    project = write(tmp_path / "agent", {"agent.py": SHELL_TOOL, "manifest.json": manifest()})
    command = ("verify", project, "--stages", "Static, supply", "--offline", "--format", "json")
    first = sentinel(*command)
    document = json.loads(first.stdout)
    assert (first.returncode, document["score"], document["rubric"], document["halted_at"]) == (1, 40, 2, None)
    assert [(each["check"], each["path"], each["line"]) for each in document["findings"]] == [
        ("unsanitised-input", "agent.py", 5)
    ]
    released = pipeline.verify(project, Options(stages=("static", "supply"), offline=True, rubric=1))
    assert (released.score, [each.check for each in released.findings]) == (30, ["unsafe-code", "unsanitised-input"])
    again = json_report.to_json(pipeline.verify(project, Options(stages=("static", "supply"), offline=True)))
    assert again | {"timings": 0} == document | {"timings": 0}

    write(tmp_path, {"accepted.json": {"findings": [each | {"reason": "ours"} for each in document["findings"]]}})
    accepted = sentinel(*command, "--baseline", tmp_path / "accepted.json", "--output", tmp_path / "report.json")
    assert accepted.returncode == 0
    assert "Score 50/100" in accepted.stdout
    assert [each["reason"] for each in json.loads((tmp_path / "report.json").read_text())["accepted"]] == ["ours"]


def test_a_usage_error_exits_2(tmp_path):
    result = sentinel("verify", tmp_path / "missing")
    assert (result.returncode, result.stdout) == (2, "")
    assert "is not a folder" in result.stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--stages", "static,suply"], "--stages takes"),
        (["--stub", "llm.example"], "HOST=URL"),
        (["--secret", "KEY=hidden"], "only a variable's name"),
        (["--secret", "SENTINEL_TEST_UNSET"], "not set"),
        (["--manifest", "missing.json"], "not a file"),
        (["--baseline", "missing.json"], "cannot be read"),
        (["--output", "missing/report.json"], "does not exist"),
    ],
)
def test_bad_flags_are_refused_before_any_stage_runs(tmp_path, flags, cause):
    error = CliRunner().invoke(app, [str(tmp_path), *flags]).exception
    assert isinstance(error, SentinelError)
    assert cause in str(error)
    assert "hidden" not in str(error)


def test_a_baseline_is_read_as_typed_and_needs_reasons(tmp_path):
    write(tmp_path, {"a": '{"findings": [\r\n{"id": " AB12 ", "reason": "ours"}]}'.encode("utf-16")})
    assert read_baseline(tmp_path / "a") == (Ruling("ab12", "ours"),)
    write(tmp_path, {"a": {"findings": [{"id": "ab12", "reason": " "}]}})
    with pytest.raises(SentinelError, match=r"findings\.0\.reason"):
        read_baseline(tmp_path / "a")
