"""What changed between versions, and the wait for an admin when a version can do more."""

from tests.console.tabs import Tabs, button, inaccessible, shows
from tests.registry.support import VERIFICATION, agent_in, environment_of, leaky_file, report_of, settled, verified
from tests.support.browser import chromium
from tests.support.deployment import sentinel

RUNS_GIT = {"extra.py": 'import subprocess\n\ndef status():\n    subprocess.run(["git", "status"])\n'}


def test_a_version_that_gains_a_capability_waits_for_another_admin(deployment, tmp_path):
    server = deployment.serve(f"registry: {{review_gains: true, {VERIFICATION}}}", worker=True)
    acme, admin = server.client("acme", "publisher"), server.admin
    first = verified(acme, agent_in(tmp_path, "notes"))
    assert (first["listed"], report_of(acme, first)["rubric"]) == (True, 2)
    assert acme.ok("GET", f"/v1/runs/{first['run']}/changes") is None

    folder = agent_in(tmp_path, "notes", "2.0.0", files=RUNS_GIT)
    sentinel("publish", folder, "--wait", env=environment_of(server, acme), check=3)
    assert settled(acme, "notes") == first
    (review,) = admin.ok("GET", "/v1/reviews?state=waiting")["items"]
    assert server.client("rival", "publisher").ok("GET", "/v1/reviews")["items"] == []
    shown = sentinel("agents", "changes", "notes", env=environment_of(server, admin), check=0).stdout
    assert "gained program  git (extra.py:4)" in shown

    path = f"/v1/agents/notes/versions/{review['version']}"
    assert acme.post(f"{path}/approve", json={}).status_code == 403
    assert server.client("ACME", "admin").post(f"{path}/approve", json={}).status_code == 403
    sentinel("agents", "approve", "notes", "2.0.0", env=environment_of(server, admin), check=0)
    assert [settled(acme, "notes")[name] for name in ("version", "listed")] == ["2.0.0", True]
    assert admin.post(f"{path}/reject", json={}).status_code == 409
    assert deployment.records("version.held")[0]["detail"]["gains"] == ["program git"]

    # A gain does not slip in by way of a version that earned no badge.
    files = {"extra.py": RUNS_GIT["extra.py"].replace("git", "hg"), "settings.py": leaky_file()}
    halted = verified(acme, agent_in(tmp_path, "notes", "3.0.0", files=files))
    finding = next(each["id"] for each in report_of(acme, halted)["findings"] if each["check"] == "secrets")
    case = acme.ok("POST", "/v1/disputes", {"agent_id": "notes", "finding": finding, "explanation": "Revoked."})
    admin.ok("POST", f"/v1/disputes/{case['id']}/uphold", {"reason": "It is."})
    held = settled(acme, "notes")
    assert (held["listed"], held["badge_reason"].endswith("waits for an admin")) == (False, True)
    with chromium() as browser, Tabs(browser, deployment, server.url) as tabs:
        page = tabs.of("root", "admin", at="/agents/")
        page.get_by_role("link", name="See what changed").click()
        page.get_by_role("row").filter(has_text="Gained").filter(has_text="hg").wait_for()
        assert not inaccessible(page)
        button(page, "Reject").click()
        button(page, "Reject version").click()
        shows(page, "Version rejected")
    assert tabs.faults == []
    assert "rejected" in settled(acme, "notes")["badge_reason"]


def test_the_operator_chooses_the_rubric(deployment, tmp_path):
    server = deployment.serve(f"registry: {{rubric: 1, {VERIFICATION}}}", worker=True)
    acme = server.client("acme", "publisher")
    halted = verified(acme, agent_in(tmp_path, "notes", files={"settings.py": leaky_file()}))
    assert report_of(acme, halted)["rubric"] == 1
