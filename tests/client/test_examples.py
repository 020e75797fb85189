import runpy
import threading
from pathlib import Path

from tests.support.deployment import eventually

EXAMPLES = Path(__file__).parents[2] / "examples" / "sdk"


def test_each_example_sends_the_clean_mail_and_not_the_injected_one(deployment, monkeypatch, capsys):
    server = deployment.serve((EXAMPLES / "sentinel.yaml").read_text())
    monkeypatch.setenv("SENTINEL_URL", server.url)
    monkeypatch.setenv("SENTINEL_API_KEY", server.agent.key)
    monkeypatch.syspath_prepend(EXAMPLES)
    approver = server.approver

    def reject():
        (pending,) = eventually(lambda: approver.ok("GET", "/v1/approvals?state=pending")["items"])
        approver.ok("POST", f"/v1/approvals/{pending['id']}/reject", {"reason": "Not ours"})

    threading.Thread(target=reject, daemon=True).start()
    printed = {}
    for example in sorted(EXAMPLES.glob("with_*.py")):
        runpy.run_path(str(example), run_name="__main__")
        printed[example.stem] = capsys.readouterr().out
    assert len(printed) == 4
    assert "Not ours" in printed["with_decorator"]
    for text in printed.values():
        assert text.startswith("SENT to ann@example.com: I am in today\nNot executed: this call is waiting"), text
        assert text.count("SENT") == 1

    monkeypatch.setattr("builtins.input", lambda prompt: print(prompt + "n") or "n")
    runpy.run_path(str(EXAMPLES / "asking_the_user.py"), run_name="__main__")
    assert f"```text\n{capsys.readouterr().out}```" in (EXAMPLES.parents[1] / "docs/guides/confirming.md").read_text(
        "utf-8"
    )
