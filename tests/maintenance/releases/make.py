"""Has a release make the data that every later one must open.

git archive RELEASE | tar -x -C /tmp/release
cd /tmp/release && PYTHONPATH=src:. python CHECKOUT/tests/maintenance/releases/make.py OUTPUT_FOLDER
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import story

import sentinel_gate
from sentinel_gate.store.cluster import Cluster
from tests.registry.support import agent_in, report_of, verified
from tests.support.deployment import Deployment, sentinel
from tests.support.provider import Call, Provider, Turn
from tests.support.sessions import Visitor, link_for

FLAWED = 'import os\n\n\ndef tidy(name):\n    os.system("rm " + name)\n'
EXPIRING = ("approvals", "grants", "proxy_holds", "console_sessions", "console_links")
FAR_OFF = "; ".join(f"UPDATE {table} SET expires_at = '2126-01-01'" for table in EXPIRING)


def play(deployment, provider):
    for name, role in story.ROLES.items():
        with patch("secrets.token_hex", lambda size, name=name: story.seeded(name)[: 2 * size]):
            assert deployment.key(name, role) == story.api_key(name)
    server = deployment.serve(
        f"{story.with_upstream(deployment.folder)}providers: {json.dumps(provider.config())}", worker=True
    )
    agent, acme = server.agent, server.client("acme", "publisher")

    conversation = agent.open(story.ASKED, untrusted=story.POISON, user=story.USER, name="invoices")
    first = agent.call(conversation, "clock", key="first")
    agent.ok("POST", f"/v1/calls/{first['id']}/result", {"result": "noon"})
    pending, granted = agent.call(conversation, "wire", story.WIRE), agent.call(conversation, "send", story.SEND)
    grant = {"approval": granted["approval"]["id"], "uses": 2, "ttl_seconds": 60}
    server.approver.ok("POST", "/v1/grants", grant)
    provider.script.append(Turn(calls=[Call("wire", {"amount": 900})]))
    (proxied,) = agent.ok("POST", "/proxy/openai/responses", story.PROXIED)["sentinel"]["calls"]

    assert agent.call(agent.open(), "find")["verdict"] == "allow"
    with patch("sentinel_gate.store.sessions._secret", lambda: story.console_secret("link")):
        link_for(deployment, server.url, "lee", "auditor")
    with (
        patch("sentinel_gate.store.sessions._secret", lambda: story.console_secret("session")),
        Visitor(server.url) as visitor,
    ):
        visitor.sign_in(key=server.approver.key).raise_for_status()
        (cookie,) = visitor.cookies

    source = agent_in(deployment.folder, "sample", files={"tidy.py": FLAWED})
    published = verified(acme, source)
    finding = next(each["id"] for each in report_of(acme, published)["findings"] if each["check"] == "unsafe-code")
    dispute = acme.ok("POST", "/v1/disputes", {"agent_id": "sample", "finding": finding, "explanation": "Never run."})
    hook = acme.ok("POST", "/v1/webhooks", {"url": "http://127.0.0.1:9/hook", "events": ["dispute.resolved"]})
    files = {
        "signed-report.json": acme.get(f"/v1/runs/{published['run']}/signed-report").text,
        "report-key.pub": acme.ok("GET", "/v1/signing-key")["pem"],
    }
    facts = {
        "conversation": conversation,
        "cookie_name": cookie,
        "first_call": first["id"],
        "approval": pending["approval"]["id"],
        "token_digest": story.digest(pending["approval"]["token"]),
        "proxied_approval": proxied["approval"]["id"],
        "run": published["run"],
        "source_digest": story.digest(acme.get("/v1/agents/sample/versions/1.0.0/source").content.hex()),
        "dispute": dispute["id"],
        "webhook": hook["id"],
        "webhook_secret_digest": story.digest(hook["secret"]),
    }
    server.stop()
    deployment.sql(FAR_OFF)
    return files | {"facts.json": json.dumps(facts, indent=1) + "\n"}


def dump(postgres, url):
    """The rows alone: the tables are made by the migrations, which never change."""
    leave = ("--exclude-table=procrastinate_*", "--exclude-table=*migrations")
    command = [postgres._programs / "pg_dump", "--data-only", "--column-inserts", *leave, url]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines(keepends=True)
    return "".join(
        line
        for line in lines
        if line.strip() and not line.startswith(("--", "SET ", "\\", "SELECT pg_catalog.set_config"))
    )


def main(output):
    assert Path(sentinel_gate.__file__).is_relative_to(Path.cwd()), "this is not the release's code"
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o755)
        with Cluster(folder) as postgres, Deployment(postgres, folder) as deployment, Provider() as provider:
            os.environ |= deployment.environment | {"SENTINEL_SECRET_KEY": story.seeded("key"), "SENTINEL_OFFLINE": "1"}
            files = play(deployment, provider)
            files["export.jsonl"] = sentinel("audit", "export", check=0).stdout
            sentinel("backup", output / "backup.zip", check=0)
            files["rows.sql"] = dump(postgres, deployment.url)
    for name, text in files.items():
        (output / name).write_text(text)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
