"""Every page, filled with markup wherever others can write; and a dispute, from its draft to the new score."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest
from playwright.sync_api import expect

from sentinel_gate.api.console import live
from sentinel_gate.api.reports import VerificationReport
from sentinel_gate.registry import advancing, worker
from sentinel_gate.store.registry import jobs
from tests.console.tabs import button, inaccessible, loaded, shows
from tests.registry.support import CONFIG, agent_in, malware, report_of, sync_records, verified
from tests.scenarios.doubles import FlagsAWord
from tests.support.deployment import eventually
from tests.support.homes import furnish
from tests.support.mcp_clients import Upstream
from tests.support.witness import Witness

FLAW = "import ssl\n\nCONTEXT = ssl._create_unverified_context()\n"
# For another check than that one, since a check costs the same however many findings it has.
CALLS_OUT = "from urllib.request import urlopen\n\n\ndef ping():\n    urlopen('https://status.example/')\n"


def markup(field):
    """If it were taken for HTML, it would leave an element, and try a script and a request."""
    return f"<i data-planted>{field}<img src=x onerror=alert(1)>"


def configuration(witness, mail):
    return f"""
detection: {{}}
rules: [own.cedar]
agents: {{assistant: {{}}}}
upstreams: {{mail: {mail.stdio()}}}
tools:
  inbox: {{effect: read, run: client}}
  send: {{effect: write, run: {{mcp: mail}}, timeout_seconds: 90}}
  post: {{effect: write, run: client, args: {{to: "to:channel"}}}}
  drop: {{effect: write, run: {{http: "{witness.url}/drop"}}}}
{CONFIG}"""


@pytest.fixture(scope="module")
def world(shared_deployment, tmp_path_factory):
    folder = tmp_path_factory.mktemp("world")
    furnish(shared_deployment.folder / "home")
    rule = f"""@id("own") @outcome("hold") @message("{markup("rule")}")
        forbid (principal, action == Action::"post", resource);"""
    with Witness() as witness, pytest.MonkeyPatch.context() as patch:
        patch.setattr(worker, "_POLL_SECONDS", 0.1)
        patch.setattr(live, "_PING_SECONDS", 0.5)
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[1] / "registry/hurried"), prepend=os.pathsep)
        witness.replies["/drop"] = lambda _: (None, None)
        mail = Upstream(folder, "mail")
        server = shared_deployment.serve(configuration(witness, mail), FlagsAWord("flagged"), worker=True, own=rule)
        (folder / "mail/description").write_text(markup("description"))
        acme = server.client("acme", "publisher")
        hook = acme.ok("POST", "/v1/webhooks", {"url": f"{witness.url}/hook", "events": ["dispute.resolved"]})

        source = agent_in(folder, "router", files={f"{markup('path')}.py": CALLS_OUT, "staging.py": FLAW})
        manifest = json.loads((source / "manifest.json").read_text())
        (source / "manifest.json").write_text(
            json.dumps(manifest | {"display_name": markup("name"), "description": markup("about")})
        )
        report = report_of(acme, verified(acme, source))
        # The console's types are generated from this model.
        assert VerificationReport(**report).model_dump() == report
        findings = sorted(report["findings"], key=lambda finding: "planted" not in finding["path"])
        yield SimpleNamespace(
            server=server, deployment=shared_deployment, acme=acme, hook=hook["id"], findings=findings
        )


def plant_in_a_conversation(world):
    agent, approver = world.server.agent, world.server.approver
    agent.call(agent.open(), "drop", {"text": markup("lost")})
    user = {"id": markup("user"), "roles": [markup("role")]}
    conversation = agent.open(markup("asked"), untrusted=f"{markup('passage')} flagged {markup('target')}", user=user)
    for report in ({"result": {markup("member"): markup("result")}}, {"error": markup("error")}):
        agent.ok("POST", f"/v1/calls/{agent.call(conversation, 'inbox')['id']}/result", report)
    agent.call(conversation, markup("tool"))
    rejected, held = (
        agent.call(conversation, "post", {"to": markup("target"), markup("key"): markup(value)})["approval"]["id"]
        for value in ("earlier", "value")
    )
    approver.ok("POST", f"/v1/approvals/{rejected}/reject", {"reason": markup("rejection")})
    approver.ok("POST", "/v1/grants", {"approval": held, "uses": 1, "ttl_seconds": 600})
    return conversation, held, rejected


def plant_in_disputes(world):
    """One is rejected, which its publisher's webhook is told, and one stays open."""
    case = {"agent_id": "router", "finding": world.findings[0]["id"], "explanation": markup("explanation")}
    first = world.acme.ok("POST", "/v1/disputes", case)["id"]
    world.server.admin.ok("POST", f"/v1/disputes/{first}/reject", {"reason": markup("ruling")})
    world.acme.ok("POST", "/v1/disputes", case | {"evidence": [markup("evidence")]})
    return eventually(lambda: world.acme.ok("GET", f"/v1/webhooks/{world.hook}/deliveries")["items"])[0]["id"]


def go(page, address):
    """As a link within the console does: a whole load of each page would take most of the test's time."""
    page.evaluate("address => next.router.push(address)", address)
    page.wait_for_url(f"**{address.partition('?')[0]}*")


@pytest.mark.timeout(600)
def test_on_every_page_markup_stays_text_and_axe_finds_nothing_serious(world, tabs):
    conversation, held, rejected = plant_in_a_conversation(world)
    delivery = plant_in_disputes(world)
    record = world.deployment.records("approval.rejected")[0]["id"]
    views = {
        f"/approvals/?id={held}": ["user", "role", "asked", "passage", "target", "key", "value", "rule"],
        "/overview/": [],
        f"/approvals/?id={rejected}": ["rejection"],
        "/conversations/": ["user"],
        "/approvals/?tab=unknown": ["lost"],
        f"/conversations/?id={conversation}": ["asked", "passage", "result", "error", "tool", "value", "rejection"],
        "/approvals/?tab=grants": ["target"],
        "/audit/": ["tool"],
        "/approvals/?tab=history": [],
        f"/audit/?record={record}": ["rejection"],
        "/policy/": ["description"],
        "/agents/": ["about"],
        "/policy/?tab=rules": ["rule"],
        "/agents/?name=router": ["name", "about", "path"],
        "/policy/?tab=access": [],
        "/agents/?tab=disputes": ["explanation", "evidence", "path"],
        "/settings/": [],
        "/agents/?tab=disputes&state=rejected": ["ruling"],
        f"/settings/?tab=webhooks&webhook={world.hook}&delivery={delivery}": ["ruling"],
    }
    page, findings = tabs.of("root", "admin", at="/settings/"), []
    page.on("dialog", lambda dialog: tabs.faults.append(f"a script ran on {page.url}"))
    loaded(page)
    for address, fields in views.items():
        go(page, address)
        for field in fields:
            shows(page, markup(field))
        loaded(page)
        assert page.locator("[data-planted]").count() == 0, address
        findings += inaccessible(page)

    go(page, "/policy/?tab=playground")
    steps = [{"call": "post", "args": {"to": "x"}, "expect": "allow"}]
    page.get_by_label("Scenario, in YAML").fill(
        json.dumps({"scenarios": [{"name": markup("scenario"), "steps": steps}]})
    )
    page.get_by_label("With the detector").uncheck(force=True)
    button(page, "Run scenario").click()
    shows(page, markup("rule"))
    findings += inaccessible(page)
    assert page.locator("[data-planted]").count() == 0

    for address in ("/sign-in/#error=no-role", "/no-such-page/"):
        page.goto(address)
        loaded(page)
        findings += inaccessible(page)
    assert findings == []


def test_the_watch_on_pages_notices_an_inline_script_and_axe_a_nameless_button(tabs):
    page = tabs.stranger()
    page.goto("/sign-in/")
    loaded(page)
    page.evaluate("document.body.insertAdjacentHTML('beforeend', '<button></button><img alt src=data: onerror=ran=1>')")
    assert [finding for finding in inaccessible(page) if "button-name" in finding]
    assert (tabs.faults, page.evaluate("'ran' in window")) == (["script-src-attr blocked inline"], False)
    tabs.faults.clear()


def test_the_trail_is_searched_verified_and_exported(world, tabs):
    agent = world.server.agent
    agent.call(agent.open(), "=needle()")
    page = tabs.of("aud", "auditor", at="/audit/")
    page.get_by_label("Search the trail").fill("NEEDLE")
    shows(page, "1 record,")
    button(page, "Export").click()
    with page.expect_download() as downloading:
        page.get_by_role("menuitem", name="CSV").click()
    _, row = downloading.value.path().read_text().splitlines()
    assert '"\'=needle()"' in row
    button(page, "Verify now").click()
    shows(page, "The chain is intact")


def test_a_dispute_outlives_a_reload_and_a_session_and_when_upheld_raises_the_score(world, tabs):
    before = world.acme.ok("GET", "/v1/agents/router")["score"]
    publisher = tabs.of("acme", "publisher", at="/agents/?name=router")
    score = publisher.get_by_role("definition").first
    expect(score).to_have_text(str(before))
    finding = publisher.get_by_role("listitem").filter(has_text="staging.py")
    button(finding, "Dispute finding").click()
    publisher.get_by_label("Explanation").fill("Only for the staging server")
    publisher.reload()
    expect(publisher.get_by_label("Explanation")).to_have_value("Only for the staging server")

    world.deployment.sql("UPDATE console_sessions SET expires_at = now()")
    publisher.get_by_label("API key", exact=True).fill(world.acme.key)
    shows(publisher, "Your session has ended")
    publisher.get_by_role("button", name="Sign in", exact=True).click()
    button(publisher, "Send dispute").click()
    shows(finding, "Disputed")

    reviewer = tabs.of("root", "admin", at="/agents/?tab=disputes")
    appeal = reviewer.get_by_role("listitem").filter(has_text="Only for the staging server")
    expect(appeal).to_contain_text("Due ")
    button(appeal, "Uphold").click()
    reviewer.get_by_label("Reason").fill("Confirmed")
    button(reviewer, "Uphold dispute").click()
    expect(score).to_have_text(str(before + 4))
    shows(publisher, "Accepted findings")


def sync(world, *records):
    """In a thread, since the browser has this one's event loop."""
    with ThreadPoolExecutor() as pool:
        pool.submit(sync_records, world.deployment, *records).result()


def test_an_agents_page_follows_a_dispute_a_waiting_advisory_and_a_failed_run(world, tabs, tmp_path, monkeypatch):
    files = {f"{markup('path')}.py": CALLS_OUT}
    world.acme.post(
        "/v1/disputes", json={"agent_id": "router", "finding": world.findings[0]["id"], "explanation": "No"}
    )
    sync(world)
    verified(world.acme, agent_in(tmp_path, "router", "2.0.0", uses="colours==1.0", files=files))
    page = tabs.of("acme", "publisher", at="/agents/?name=router")
    finding = page.get_by_role("list", name="Open findings").get_by_role("listitem").filter(has_text=markup("path"))
    expect(finding.first).to_contain_text("on 1.0.0")
    assert finding.get_by_role("button", name="Dispute finding").count() == 0
    check = page.get_by_role("listitem").filter(has_text="Malicious packages").get_by_role("img").first
    expect(check).to_have_accessible_name("Passed")

    with monkeypatch.context() as no_worker:
        no_worker.setattr(jobs, "defer", AsyncMock())
        sync(world, malware("colours", "1.0"))
    shows(page, "MAL-2026-1 says is malicious")
    expect(check).to_have_accessible_name("Not run")

    world.deployment.sql("DELETE FROM registry_runs WHERE state = 'queued'")
    monkeypatch.setattr(advancing, "MOST_ATTEMPTS", 0)
    button(page, "Verify again").click()
    shows(page, "Its verification failed")
    shows(page, "Next try")
