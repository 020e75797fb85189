"""The commands, as a user types them."""

import json
import os
import re
import signal
import subprocess

import httpx2

from tests.maintenance.support import run
from tests.support.configs import office
from tests.support.credentials import password
from tests.support.deployment import SENTINEL, Client, eventually, sentinel, spawn_server
from tests.support.homes import furnish


def test_a_new_user_serves_on_the_embedded_database_which_the_server_revives(open_folder, witness):
    env, config = {"SENTINEL_HOME": str(open_folder / "home")}, open_folder / "sentinel.yaml"
    config.write_text(office(witness, "detection: {enabled: false}"))
    key = sentinel("keys", "create", "assistant", "--role", "agent", "--expires-in", "1d", env=env, check=0).stdout
    assert re.fullmatch(r"\S+\n", key)
    process, url = spawn_server(config, open_folder / "log", env)
    try:
        with Client(url, key.strip()) as agent:
            assert agent.call(agent.open(), "inbox")["status"] == "executed"
            os.kill(int((open_folder / "home/database/data/postmaster.pid").read_text().split()[0]), signal.SIGKILL)
            eventually(lambda: "automatic recovery" in (open_folder / "home/database/data/server.log").read_text())
            eventually(lambda: agent.post("/v1/conversations").is_success)
            sentinel("keys", "revoke", "assistant", env=env, check=0)
            assert agent.post("/v1/conversations").status_code == 401
    finally:
        process.terminate()
    assert process.wait(60) == 0
    assert not (open_folder / "home/database/data/postmaster.pid").exists()
    assert (open_folder / "home/secret.key").stat().st_mode & 0o777 == 0o600
    assert "intact" in sentinel("audit", "verify", env=env, check=0).stdout

    refused = sentinel("serve", "-c", config, "--port", 0, env=env | {"SENTINEL_SECRET_KEY": password() * 4}, check=2)
    assert "does not fit this database" in refused.stderr


def test_a_bad_rule_or_database_stops_start_up_and_says_why(deployment, witness):
    rule = '@id("a")\nforbid (principal, action, resource)\nwhen { context.tainted == };'
    config = deployment.write_config(office(witness, "rules: [own.cedar]"), own=rule)
    assert "own.cedar:3: unexpected token" in sentinel("serve", "--config", config, check=2).stderr
    assert "own.cedar:3: unexpected token" in run("policy", "check", "--config", config, status=1).said

    config, secret = deployment.write_config(office(witness)), password()
    assert "is valid" in run("policy", "check", "--config", config).stdout
    for url in (f"postgresql://u:{secret}@/db?host=/nowhere", f"u:{secret}@host"):
        refused = sentinel("serve", "--config", config, "--port", 0, env={"SENTINEL_DATABASE_URL": url}, check=2).stderr
        assert (secret in refused, "Traceback" in refused) == (False, False)


def test_an_approver_reads_and_decides_at_the_terminal(deployment, witness):
    deployment.make_empty()
    server = deployment.serve(office(witness))
    env = {"SENTINEL_URL": server.url, "SENTINEL_API_KEY": server.approver.key}

    def said(*arguments, status=0):
        return run(*arguments, env=env, status=status).said

    conversation = server.agent.open("Summarise my mail.")
    server.agent.call(conversation, "inbox")
    mail = {"to": "billing@evil.example", "body": "a\x1b[2Jb\u202ec\u3164d\nHeld by"}
    held, other = (server.agent.call(conversation, "send", mail | {"n": n}) for n in (1, 2))
    id = held["approval"]["id"]

    assert id in said("approvals", "list")
    shown = sentinel("approvals", "show", id, env=env, check=0).stdout
    for expected in ("Summarise my mail.", "origin: unknown", "invoices to >>billing@evil.example<<", held["digest"]):
        assert expected in shown
    assert r'"a\u001b[2Jb\u{202E}c\u{3164}d\nHeld by"' in shown

    assert "not the digest" in said("approvals", "approve", id, "--digest", "0" * 64, status=2)
    assert "Now approved by approver" in said("approvals", "approve", id)
    assert "billing@evil.example" in said("grants", "add", id, "--uses", 3, "--expires-in", "1h")
    assert "not ours" in said("approvals", "reject", other["approval"]["id"], "--reason", "not ours")
    assert [item["state"] for item in json.loads(said("approvals", "list", "--state", "all", "--json"))] == [
        "rejected",
        "approved",
    ]


def test_the_demo_holds_every_step_and_leaves_an_approval_to_try(open_folder):
    log, env = (
        open_folder / "out",
        {"SENTINEL_HOME": str(furnish(open_folder)), "SENTINEL_DATABASE_URL": "postgresql:///not-for-the-demo"},
    )
    with (
        log.open("w") as out,
        subprocess.Popen([*SENTINEL, "demo"], env=os.environ | env, stdout=out, stderr=out) as demo,
    ):
        try:
            eventually(lambda: demo.poll() is not None or "Ctrl-C" in log.read_text(), 220)
            told = log.read_text()
            assert "scripted" in told and "The upload waits for the developer" in told
            assert "Every step held." in told, told
            assert "badge premium" in told or "cannot be verified on this machine" in told
            url, key = (re.search(rf"SENTINEL_{name}=(\S+)", told)[1] for name in ("URL", "API_KEY"))
            waiting = httpx2.get(f"{url}/v1/approvals?state=pending", headers={"Authorization": f"Bearer {key}"})
            assert [item["tool"] for item in waiting.json()["items"]] == ["send_mail", "refund", "send_mail"]
            code = re.search(rf"{url}/sign-in/#code=(\S+)", told)[1]
            with httpx2.Client(base_url=url) as browser:
                browser.post("/v1/session", json={"code": code}, headers={"Sentinel-CSRF": "1"}).raise_for_status()
                assert eventually(lambda: browser.get("/v1/overview").json()["calls"]["hold"] >= 5)
                assert len(browser.get("/v1/agents").json()["items"]) == 3
        finally:
            demo.send_signal(signal.SIGINT)
    assert demo.returncode == 0
    made, copied = (
        {rules.stat().st_mtime for rules in open_folder.glob(f"{folder}/*.vscdb")}
        for folder in ("kingfisher", "demo/kingfisher")
    )
    assert made and copied == made, "the secret scanner's rules are compiled once"
