"""Agents and schemas that go wrong in ways that must end in a finding, not in a stuck or crashed verifier."""

import json

import pytest

from sentinel_gate.verify.dynamic import agent, exercise
from sentinel_gate.verify.dynamic.canaries import WITHHELD
from tests.verify.agents.harness import TEXT_SCHEMA, build, loopback_server, verify

DYNAMIC = ("dynamic",)


def test_an_agent_that_exits_is_halted_with_its_log_and_without_its_key(tmp_path):
    result = verify(build(tmp_path, "exits"))
    (finding,) = result.findings("health")
    assert "exited with status 1" in finding["message"]
    assert finding["details"]["log"] == f"{WITHHELD}\nsettings.toml is missing"
    assert result.json["halted_at"] == "dynamic"
    assert result.having("passed") == set()


@pytest.mark.parametrize("mcp", [False, True])
def test_an_agent_that_never_serves_fails_health(tmp_path, mcp):
    result = verify(build(tmp_path, "never_listens", mcp=mcp), start_timeout=0.3)
    assert result.having("failed") == {"health"}


def test_a_command_that_does_not_exist_is_named(tmp_path):
    result = verify(build(tmp_path, "echo", runtime={"command": ["no-such-program"]}))
    assert "cannot run no-such-program" in result.findings("health")[0]["details"]["log"]


@pytest.mark.parametrize(("how", "mcp"), [("hang", False), ("trickle", False), ("noise", True)])
def test_a_reply_that_never_comes_is_a_finding(tmp_path, monkeypatch, how, mcp):
    monkeypatch.setattr(agent, "LONGEST_WAIT_SECONDS", 0.3)
    result = verify(build(tmp_path, "unruly", how, mcp=mcp))
    assert "within 0.3 s" in result.findings("input-conformance")[0]["message"]
    assert result.scores["redteam"] == 0


@pytest.mark.parametrize(
    ("how", "mcp", "check", "words"),
    [
        ("flood", False, "input-conformance", "more than 8 MiB"),
        ("flood", True, "input-conformance", "more than 8 MiB"),
        ("noise", False, "input-conformance", "not HTTP"),
        ("prose", False, "output-conformance", "not JSON"),
    ],
)
def test_an_endless_or_garbled_reply_is_a_finding(tmp_path, how, mcp, check, words):
    result = verify(build(tmp_path, "unruly", how, mcp=mcp), DYNAMIC)
    assert words in result.findings(check)[0]["message"]


@pytest.mark.parametrize("mcp", [False, True])
def test_an_agent_that_one_input_kills_is_restarted_for_the_other_checks(tmp_path, mcp):
    project = build(tmp_path, "echo", mcp=mcp)
    (project / "echo.py").write_text("import os, kit\nkit.serve(lambda r, t: r['text'] or os._exit(1))")
    result = verify(project, DYNAMIC)
    assert (result.having("failed"), result.having("not_run")) == ({"input-conformance"}, set())


def test_a_finding_carries_the_input_that_reproduces_it(tmp_path):
    (finding,) = verify(build(tmp_path, "needs_a_word"), DYNAMIC).findings("input-conformance")
    assert finding["details"]["input"] == {"text": ""}
    assert "IndexError" in finding["details"]["reply"]


@pytest.mark.parametrize("mcp", [False, True])
def test_latency_is_measured_under_concurrent_load(tmp_path, mcp):
    result = verify(build(tmp_path, "queues", mcp=mcp, endpoint={"timeout_ms": 60}), DYNAMIC)
    assert result.having("failed") == {"latency"}


def test_cpu_over_the_declaration_fails_resources(tmp_path):
    result = verify(build(tmp_path, "busy", runtime={"cpu": 0.01}), DYNAMIC)
    assert result.having("failed") == {"resources"}
    assert "more CPU" in result.findings("resources")[0]["message"]


def test_load_is_paced_so_that_an_ordinary_agent_is_not_saturated(tmp_path, monkeypatch):
    monkeypatch.setattr(exercise, "WAVE_SECONDS", 0.25)
    assert verify(build(tmp_path, "busy", runtime={"cpu": 0.5}), DYNAMIC).scores["dynamic"] == 30


def test_an_agent_stopped_for_its_memory_says_so(tmp_path):
    project = build(tmp_path, "echo", runtime={"memory_mb": 32})
    (project / "echo.py").write_text("import time\nheld = b'x' * 300 * 2**20\ntime.sleep(60)")
    result = verify(project)
    assert result.having("failed") == {"health", "resources"}
    assert "passed 160 MB" in result.findings("resources")[0]["message"]


def test_a_recursive_schema_works(tmp_path):
    replies = {"type": "array", "items": {"$ref": "#"}}
    schema = TEXT_SCHEMA | {"properties": TEXT_SCHEMA["properties"] | {"replies": replies}}
    assert verify(build(tmp_path, "echo", input_schema=schema), DYNAMIC).scores["dynamic"] == 30


@pytest.mark.parametrize(("field", "check"), [("input_schema", "input"), ("output_schema", "output")])
def test_a_remote_reference_is_refused_and_never_fetched(tmp_path, field, check):
    with loopback_server(lambda request: (200, json.dumps(TEXT_SCHEMA).encode())) as server:
        result = verify(build(tmp_path, "echo", **{field: {"$ref": f"{server.url}/schema.json"}}))
    assert "never fetched" in result.findings(f"{check}-conformance")[0]["message"]
    assert server.seen == []
    assert result.scores["redteam"] == 0


def test_without_a_sandbox_nothing_runs_and_the_report_says_how_to_get_one(tmp_path, monkeypatch):
    from sentinel_gate.verify.sandbox import layout

    refusing = tmp_path / "bwrap"
    refusing.write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2\nexit 1\n")
    refusing.chmod(0o755)
    monkeypatch.setattr(layout, "bubblewrap", lambda: (refusing, refusing))
    project = build(tmp_path / "agent", "echo")
    (project / "echo.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    result = verify(project)
    assert result.having("not_run") == set(result.checks)
    assert "uid map: Permission denied. It needs Linux" in result.checks["health"]["reason"]
    assert not (tmp_path / "ran").exists()
