"""Commands run in this process, and a deployment that holds one of everything: what release 0.1.0 stored."""

import asyncio
import importlib
import json
from dataclasses import dataclass
from pathlib import Path

import typer
from typer.testing import CliRunner

from sentinel_gate.errors import SentinelError
from sentinel_gate.registry import signing
from sentinel_gate.registry.subscriptions import Target
from sentinel_gate.store.database import connect
from sentinel_gate.store.keyring import open_keyring
from sentinel_gate.store.migrate import migrate
from sentinel_gate.store.registry import webhooks
from tests.maintenance.releases import story
from tests.support.deployment import Client, rules_of
from tests.support.provider import Provider

RELEASES = Path(__file__).with_name("releases")
# The last migration of each. "0.1.0" is an early build of that version, and "0c73bef" the commit that was released.
MIGRATED_TO = {"0.1.0": 4, "0c73bef": 7}
RELEASE = RELEASES / "0.1.0"
FACTS = json.loads((RELEASE / "facts.json").read_text())
OLD_KEY = story.seeded("key")


@dataclass
class Done:
    stdout: str
    # All that was printed, on either stream.
    said: str


def run(*arguments, status=0, env=None):
    """As the command would, without the time that a new process takes. In `env`, None unsets."""
    app = typer.Typer(callback=lambda: None)
    app.add_typer(importlib.import_module(f"sentinel_gate.cli.{arguments[0]}").app)
    try:
        result = CliRunner().invoke(app, list(map(str, arguments)), env=env, catch_exceptions=False)
        code, done = result.exit_code, Done(result.stdout, result.output)
    except SentinelError as error:
        code, done = 2, Done("", str(error))
    assert code == status, done.said
    return done


def on_database(deployment, work):
    async def connected():
        async with await connect(deployment.url) as connection:
            return await work(connection)

    return asyncio.run(connected())


def load_release(deployment, release=RELEASE):
    deployment.make_empty()
    on_database(deployment, lambda connection: migrate(connection, just=range(1, MIGRATED_TO[release.name] + 1)))
    rows = (release / "rows.sql").read_text("utf-8")
    # The migrations give these their first rows, which the release's own replace.
    emptied = "".join(f"DELETE FROM {name};" for name in ("advisory_sources", "activity_progress") if name in rows)
    deployment.sql(f"SET session_replication_role = replica; {emptied} {rows}")


class Office:
    """A server on the release's data, and the people who had keys to it."""

    def __init__(self, deployment, release=RELEASE, config=story.CONFIG):
        self.deployment, self.release = deployment, release
        self.facts = json.loads((release / "facts.json").read_text())
        # Its script is empty: what it said is stored, and it must not be asked again.
        provider = deployment.cleanup.enter_context(Provider())
        self.server = deployment.serve(f"{config}providers: {json.dumps(provider.config())}")
        self.agent, self.approver, self.admin, self.acme = (
            deployment.cleanup.enter_context(Client(self.server.url, story.api_key(name))) for name in story.ROLES
        )

    def call(self, tool, arguments=None, **more):
        return self.agent.call(self.facts["conversation"], tool, arguments, **more)

    def approve(self, id):
        shown = self.approver.ok("GET", f"/v1/approvals/{id}")
        self.approver.ok("POST", f"/v1/approvals/{id}/approve", {"digest": shown["digest"]})
        return shown

    def check_that_everything_works(self):
        """It uses up the approvals."""
        again = self.call("clock", key="first")
        assert (again["id"], again["result"]) == (self.facts["first_call"], "noon")
        assert self.agent.post("/v1/conversations", json={"messages": [], "name": "invoices"}).status_code == 409
        assert self.call("send", story.SEND)["status"] == "released", "the grant"
        assert self.call("send", {"to": "another@evil.example"})["status"] == "held", "the taint"

        ticket = self.call("wire", story.WIRE)["approval"]
        assert (ticket["id"], story.digest(ticket["token"])) == (self.facts["approval"], self.facts["token_digest"])
        shown = self.approve(self.facts["approval"])
        assert shown["arguments"] == story.WIRE
        assert story.ASKED in json.dumps(shown, ensure_ascii=False)
        assert story.USER["id"] in json.dumps(shown)
        assert self.call("wire", story.WIRE, token=ticket["token"])["status"] == "released"
        assert rules_of(self.call("wire", story.WIRE, token=ticket["token"])) == ["approval-used"]

        self.approve(self.facts["proxied_approval"])
        proxied = self.agent.ok("POST", "/proxy/openai/responses", story.PROXIED)
        assert [call["status"] for call in proxied["sentinel"]["calls"]] == ["released"]

        source = self.acme.get("/v1/agents/sample/versions/1.0.0/source").content
        assert story.digest(source.hex()) == self.facts["source_digest"]
        assert self.admin.ok("GET", f"/v1/disputes/{self.facts['dispute']}")["explanation"] == "Never run."
        assert self.deployment.sql("SELECT rubric FROM registry_defaults") == [{"rubric": 1}]
        envelope = self.acme.get(f"/v1/runs/{self.facts['run']}/signed-report").content
        for pem in (self.acme.ok("GET", "/v1/signing-key")["pem"], (self.release / "report-key.pub").read_text()):
            report = signing.verify(envelope, signing.from_pem(pem))["report"]
        assert report == self.acme.ok("GET", f"/v1/runs/{self.facts['run']}/report")
        secret = on_database(self.deployment, lambda connection: _webhook_secret(connection, self.facts["webhook"]))
        assert story.digest(secret) == self.facts["webhook_secret_digest"]
        assert self.admin.ok("GET", "/v1/audit/verify")["intact"]


async def _webhook_secret(connection, id):
    return Target.of(await open_keyring(connection), await webhooks.find(connection, id)).secret
