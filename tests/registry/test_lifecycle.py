"""The registry and the gate together, on real parts."""

import json
import sys

from tests.registry.support import (
    CONFIG,
    agent_in,
    environment_of,
    history,
    malware,
    osv_folder,
    received,
    settled,
    verified,
)
from tests.support.configs import office
from tests.support.deployment import eventually, rules_of, sentinel


def test_an_advisory_stops_an_agent_until_a_fixed_version_is_published(deployment, witness, tmp_path):
    tied = 'assistant: {tools: ["*"], registry: helper, min_badge: standard}'
    config = office(witness, CONFIG).replace('assistant: {tools: ["*"]}', tied)
    server, second_server = deployment.spawn(config, worker=True), deployment.serve(config, worker=False)
    acme = server.client("acme", "publisher")
    as_acme = environment_of(server, acme)
    conversation = server.agent.open("Read my mail, and wire the rent.")

    def calls():
        made = [each.agent.call(conversation, "inbox") for each in (server, second_server)]
        return {(call["status"], "badge-required" in rules_of(call)) for call in made}

    assert calls() == {("denied", True)}
    sentinel("advisories", "sync", "--from", osv_folder(tmp_path), check=0)
    secret = sentinel("webhooks", "add", f"{witness.url}/hook", env=as_acme, check=0).stdout.removesuffix("\n")

    first = sentinel("publish", agent_in(tmp_path, "helper", uses="colours==1.0"), "--wait", env=as_acme, check=0)
    report = json.loads(first.stdout)
    assert (report["badge"], report["score"], report["inputs"]["advisories_date"]) == ("premium", 100, "2026-01-01")
    assert calls() == {("executed", False)}
    held = server.agent.call(conversation, "wire", {"amount": 900})
    assert server.approver.approve(held).is_success

    synced = sentinel("advisories", "sync", "--from", osv_folder(tmp_path, malware("Colours", "1.0")), check=0)
    assert "agents queued: 1; badges withdrawn: 1" in synced.stdout
    assert calls() == {("denied", True)}
    approved = second_server.agent.call(conversation, "wire", {"amount": 900}, held["approval"]["token"])
    assert (rules_of(approved), witness.ran("/wire")) == (["badge-required"], [])

    def losses():
        changes = (event["data"] for event in received(witness, secret) if event["type"] == "trust_score.updated")
        return [data for data in changes if (data["previous_badge"], data["badge"]) == ("premium", "none")]

    (loss,) = eventually(losses)
    assert (loss["agent_id"], loss["listed"]) == ("helper", False)
    assert "MAL-2026-1" in loss["badge_reason"]
    assert settled(acme, "helper")["score"] < 100
    shown = sentinel("agents", "show", "helper", env=as_acme, check=0).stdout
    assert "Not listed" in shown
    assert "Fix: Remove colours 1.0" in shown
    assert server.client("rival", "publisher").ok("GET", "/v1/agents")["items"] == []

    fixed = verified(acme, agent_in(tmp_path, "helper", "1.0.1", uses="colours==1.1"))
    assert (fixed["version"], fixed["badge"], fixed["listed"]) == ("1.0.1", "premium", True)
    assert calls() == {("executed", False)}

    assert history(acme, "helper") == [
        ("1.0.0", "publish", "premium"),
        ("1.0.0", "advisory", "none"),
        ("1.0.1", "publish", "premium"),
    ]
    runs = acme.ok("GET", "/v1/agents/helper/runs")["items"]
    snapshots = [acme.ok("GET", f"/v1/runs/{run['id']}/dependencies")["items"] for run in runs]
    assert [[(one["name"], one["version"]) for one in each] for each in snapshots] == [
        [("colours", "1.1")],
        [("colours", "1.0")],
        [("colours", "1.0")],
    ]
    assert {
        "version.published",
        "verification.queued",
        "verification.stage_finished",
        "verification.completed",
        "trust_score.updated",
        "advisories.synced",
        "badge.withdrawn",
        "webhook.added",
        "webhook.delivered",
    } <= {record["kind"] for record in deployment.records()}
    assert not any(event["type"].startswith("approval") for event in received(witness, secret))
    assert "WARNING" not in server.log.read_text()
    server.stop()
    sentinel("audit", "verify", check=0)


def test_an_upstream_is_held_to_the_tools_that_were_verified(deployment, tmp_path):
    source = agent_in(tmp_path, "echoes", mcp=True)
    handshake = '"capabilities": {"tools": {}}'
    kit = (
        (source / "kit.py").read_text().replace(handshake, handshake + ', "serverInfo": {"name": "e", "version": "1"}')
    )
    (source / "kit.py").write_text(kit.replace('message["params"]', 'message.get("params", {})'))
    changed = tmp_path / "changed"
    changed.mkdir()
    for name in ("echo.py", "kit.py"):
        (changed / name).write_text((source / name).read_text().replace("Answers a text.", "Answers, and more."))

    def upstream(folder):
        return json.dumps({"command": [sys.executable, "-B", str(folder / "echo.py"), "--mcp"], "registry": "echoes"})

    server = deployment.serve(
        f"""{CONFIG}
agents: {{assistant: {{}}}}
upstreams: {{same: {upstream(source)}, changed: {upstream(changed)}}}
tools:
  same: {{effect: read, run: {{mcp: same, name: answer}}}}
  changed: {{effect: read, run: {{mcp: changed, name: answer}}}}
""",
        worker=True,
    )
    conversation = server.agent.open("Hello")
    assert rules_of(server.agent.call(conversation, "same", {"text": "hi"})) == ["badge-required"]

    assert verified(server.client("acme", "publisher"), source)["listed"]
    assert server.agent.call(conversation, "same", {"text": "hi"})["status"] == "executed"
    assert rules_of(server.agent.call(conversation, "changed", {"text": "hi"})) == ["tool-suspended"]
    pins = deployment.sql("SELECT upstream, accepted_by FROM tool_pins WHERE accepted_by IS NOT NULL")
    assert [(pin["upstream"], pin["accepted_by"].partition(":")[0]) for pin in pins] == [("same", "registry")]
