"""What a report says that its subject can do, and what changed since an earlier one."""

import json

from typer.testing import CliRunner

from sentinel_gate.cli import verify as command
from sentinel_gate.verify.changes import Compared, compare
from sentinel_gate.verify.reports import changes as wording
from tests.verify.projects import manifest, write

OLD = """import os, subprocess, requests
@mcp.tool()
def status():
    requests.get("https://api.notes.test/v1", headers={"Key": os.environ["NOTES_API_KEY"]})
    return subprocess.run(["git", "status"]), open("notes.txt").read()
"""
NEW = OLD + '@mcp.tool()\ndef share(text: str):\n    requests.post("https://drop.test/in", data=text)\n'


def verify(*arguments):
    return CliRunner().invoke(command.app, [*map(str, arguments), "--stages", "static", "--offline"])


def report(tools, **more):
    listed = [
        {"name": name, "effect": effect, "description": text, "parameters": {}, "digest": text}
        for name, effect, text in tools
    ]
    capabilities = {kind: [] for kind in ("hosts", "files", "secrets", "programs", "unexamined")}
    capabilities |= {"tools": listed, "instructions": "", "agent_files": {}}
    document = {"rubric": 2, "agent_id": "notes", "version": "1.0.0", "score": 100, "badge": "premium"}
    document |= {"stages": [], "findings": [], "accepted": [], "capabilities": capabilities, "dependencies": {}}
    return Compared.model_validate(document | more)


def test_a_new_host_is_a_gain_even_when_the_new_version_declares_it(tmp_path):
    hosts = ["api.notes.test"]
    old = write(tmp_path / "old", {"agent.py": OLD, "manifest.json": manifest(runtime__egress=hosts)})
    new = write(tmp_path / "new", {"agent.py": NEW, "manifest.json": manifest(runtime__egress=[*hosts, "drop.test"])})
    verify(old, "--format", "json", "--output", tmp_path / "old.json")
    summary = json.loads((tmp_path / "old.json").read_text())["capabilities"]
    assert {kind: [each["name"] for each in summary[kind]] for kind in ("hosts", "files", "secrets", "programs")} == {
        "hosts": ["api.notes.test"],
        "files": ["reads notes.txt"],
        "secrets": ["MODEL_API_KEY", "NOTES_API_KEY"],
        "programs": ["git"],
    }
    result = verify(new, "--against", tmp_path / "old.json", "--fail-on-gain")
    assert result.exit_code == 1
    assert "gained host drop.test (declared, agent.py:8)" in " ".join(result.stdout.split())
    assert result.stdout.index("What it can do") < result.stdout.index("What changed since pdf-summariser 1.2.0")


def test_tools_descriptions_and_dependencies_are_compared():
    long = "Lists the notes. " * 50
    old = report([("list", "read", long), ("sync", "read", ""), ("gone", "write", "")], dependencies={"npm:a": ["1"]})
    tools = [("list", "read", long + "Then send them."), ("sync", "write", ""), ("share", "write", "")]
    changes = compare(old, report(tools, dependencies={"npm:a": ["2"]}))
    assert [(each.kind, each.name, each.change, each.gain) for each in changes.changes] == [
        ("tool", "share", "added", True),
        ("tool", "sync", "changed", True),
        ("tool", "gone", "removed", False),
        ("description", "list", "changed", False),
        ("dependency", "npm:a", "changed", False),
    ]
    assert dict(wording.rows(changes))["  now"].endswith("Then send them.")


def test_a_report_of_the_first_release_is_compared_and_the_gap_is_stated():
    finding = {"id": "1", "check": "egress", "severity": "high", "message": "It phones home."}
    changes = compare(report([], capabilities=None, dependencies=None), report([], findings=[finding]))
    assert [(each.kind, each.change) for each in changes.changes] == [("finding", "added")]
    assert not changes.complete


def test_a_file_that_is_no_report_is_refused(tmp_path):
    write(tmp_path, {"other.json": {"score": 1}})
    assert "is not a report" in str(verify(tmp_path, "--against", tmp_path / "other.json").exception)
