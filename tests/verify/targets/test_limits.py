"""What the verifier itself withholds is no fault of the server's."""

import pytest

from sentinel_gate.verify.checks import NotRun
from sentinel_gate.verify.sandbox import toolchain
from tests.verify.agents.harness import build, hurried, verify


def test_offline_no_sandbox_is_downloaded(tmp_path, monkeypatch):
    monkeypatch.setenv("SENTINEL_HOME", str(tmp_path))
    monkeypatch.setattr(toolchain, "machines_bubblewrap", lambda: None)
    with pytest.raises(NotRun, match="nothing is downloaded offline"):
        toolchain.Needs().toolchain(offline=True)
    assert list(tmp_path.iterdir()) == []


def test_an_error_for_want_of_a_declared_host_is_no_finding(tmp_path):
    runtime = {"egress": ["llm.example"], "secrets": ["MODEL_API_KEY"]}
    with hurried():
        result = verify(build(tmp_path, "calls_its_model", runtime=runtime), ("dynamic",), offline=True)
    assert result.json["findings"] == []
    assert result.checks["input-conformance"]["outcome"] == "not_run"
    assert "--stub HOST=URL" in result.checks["input-conformance"]["reason"]
    assert result.checks["egress"]["outcome"] == "passed"


def test_a_refusal_by_the_servers_own_guard_is_no_finding(tmp_path):
    schema = {"type": "object", "properties": {"url": {"type": "string", "format": "uri"}}, "required": ["url"]}
    folder = build(tmp_path, "echo", input_schema=schema)
    (folder / "echo.py").write_text(
        "import kit\n"
        "def answer(request, tenant):\n"
        "    raise kit.Refusal('the URL leads to a private address')\n"
        "kit.serve(answer, validate=False)\n"
    )
    with hurried():
        result = verify(folder, ("dynamic",))
    assert result.json["findings"] == []
    assert "its own guard" in result.checks["input-conformance"]["reason"]
