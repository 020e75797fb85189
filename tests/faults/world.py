"""A deployment with one of everything in it, and for each route a request that succeeds there."""

import json
from itertools import count

from tests.faults.access import ROLES
from tests.faults.ledger import Ledger
from tests.faults.recorder import Recorder
from tests.registry.support import leaky_file, settled, tar_of
from tests.scenarios.doubles import FlagsAWord
from tests.support.configs import office
from tests.verify.projects import manifest

_SCENARIO = "scenarios: [{name: a, agent: assistant, steps: [{call: inbox}]}]"


class World:
    """Its only outside addresses are the test's own. Once it is built it has no worker, so no job ever runs."""

    def __init__(self, deployment, witness):
        self._deployment, self._numbers = deployment, count(1)
        self.webhook_url = f"{witness.url}/hook"
        upstream = Recorder(Ledger(), deployment.url)
        deployment.cleanup.callback(upstream.close)
        witness.replies["/refund"] = lambda _: (504, {})
        more = (
            "registry: {sync_minutes: 0, verification: {niceness: 0}}\nwebhooks: {allow_private: true}\n"
            f'upstreams: {{files: {{url: "{upstream.url}/mcp"}}, notes: {{url: "{witness.url}", sign_in: true}}}}\n'
            "detection: {enabled: false}\n"
            f'providers: {{main: {{api: openai, url: "{witness.url}"}}}}'
        )
        config = office(witness, more, tools="file: {effect: write, run: {mcp: files}}")
        config = config.replace('assistant: {tools: ["*"]}', "assistant: {confirm: user, resources: [files, notes]}")

        self._connect(first := deployment.serve(config, worker=True))
        self._hook = self._new_webhook()
        files = [(f"settings{n}.py", leaky_file().encode()) for n in range(40)]
        self.by["publisher"].post("/v1/agents", content=self._archive("leaky", *files)).raise_for_status()
        self._run = settled(self.by["publisher"], "leaky")["run"]
        findings = self.by["publisher"].ok("GET", f"/v1/runs/{self._run}/report")["findings"]
        self._findings = [each["id"] for each in findings if each["check"] == "secrets"]
        first.stop()
        # Only an agent with a badge is shown to every role.
        deployment.sql("UPDATE registry_agents SET badge = 'basic'")

        self._connect(deployment.serve(config, FlagsAWord("flagged")))
        self._conversation = self.by["agent"].open(untrusted="A page")
        self._call = self.by["agent"].call(self._conversation, "inbox")["id"]
        self._held = self._hold(self._conversation)
        self._dispute = self._new_dispute()

    def _connect(self, server):
        self.server = server
        # Under names that no generated request will revoke by chance.
        self.by = {role: server.client("assistant" if role == "agent" else f"{role}-7f3a9c", role) for role in ROLES}

    def sound(self, label):
        """The `path` parameters, `query` and `body`. What such a request uses up is made afresh each time."""
        method, path = label.split()
        kind, _, rest = path.removeprefix("/v1/").partition("/")
        ids = {"conversations": self._conversation, "calls": self._call, "approvals": self._held["approval"]["id"]}
        ids |= {"runs": self._run, "disputes": self._dispute, "webhooks": self._hook, "audit": 1}
        known = {"id": ids.get(kind), "agent_id": "leaky", "version": "1.0.0", "seq": 1, "index": 0}
        known["delivery"] = self._deployment.sql("SELECT min(id) FROM webhook_deliveries")[0]["min"]
        given = {} if method == "GET" else self._change(kind, rest.rpartition("/")[2].strip("{}"))
        if rest == "{id}/question":
            given = {"id": self._hold(self._conversation)["id"]}
        known |= {"id": given.pop("id")} if "id" in given else {}
        return {"path": {name: value for name, value in known.items() if f"{{{name}}}" in path}, **given}

    def _change(self, kind, action):
        agent, admin = self.by["agent"], self.by["admin"]
        messages = {"messages": [{"provenance": "USER_INPUT", "text": "Hello"}]}
        match kind, action:
            case "conversations", "" | "messages":
                return {"body": messages}
            case "conversations", "calls":
                return {"body": {"tool": "send", "arguments": {"to": "kim@example.com"}}}
            case "conversations", "clear":
                id = agent.open(untrusted="This is flagged")
                self._hold(id)
                return {"id": id, "body": {"events": [1], "reason": "Read"}}
            case "conversations", "renew":
                return {"body": {"agent": "assistant", "user": "kim"}}
            case "calls", "result":
                return {"id": agent.call(self._conversation, "lookup")["id"], "body": {"result": "Found"}}
            case "calls", "confirm" | "decline":
                held = self._hold(agent.open(untrusted="A page", user={"id": "kim"}))
                return {"id": held["id"], "body": {"digest": held["digest"], "user": "kim"}}
            case "calls", "resolve":
                unknown = agent.call(agent.open("Refund A-1"), "refund", {"order": "A-1", "amount": 1})
                return {"id": unknown["id"], "body": {"status": "failed", "note": "Checked"}}
            case "approvals", "approve" | "reject":
                held = self._hold(agent.open(untrusted="A page"))
                body = {"digest": held["digest"]} if action == "approve" else {"reason": "No"}
                return {"id": held["approval"]["id"], "body": body}
            case "approvals", "decide":
                held = self._hold(agent.open(untrusted="A page"))
                seen = {"id": held["approval"]["id"], "digest": held["digest"]}
                return {"body": {"decision": "approve", "approvals": [seen]}}
            case "confirmation", _:
                held = self._hold(agent.open(untrusted="A page"))
                code = agent.ok("GET", f"/v1/calls/{held['id']}/question")["url"].partition("#")[2]
                answer = {"digest": held["digest"], "confirmed": True} if action == "answer" else {}
                return {"body": {"code": code, **answer}}
            case "grants", _:
                body = {"approval": self._held["approval"]["id"], "uses": 1, "ttl_seconds": 60, "scope": "agent"}
                return {"id": admin.ok("POST", "/v1/grants", body)["items"][0]["id"]} if action else {"body": body}
            case "keys", _:
                body = {"name": f"spare-{next(self._numbers)}", "role": "auditor", "ttl_seconds": 60}
                more = {"body": {"overlap_seconds": 1}} if action == "rotate" else {}
                return {"id": admin.ok("POST", "/v1/keys", body)["key"]["id"], **more} if action else {"body": body}
            case "accounts", _:
                return {"body": {"upstream": "notes", "agent": "assistant", "user": "kim"}}
            case "tools", _:
                (tool,) = [each for each in admin.ok("GET", "/v1/tools")["items"] if each["upstream"]]
                return {"body": {"tool": tool["name"], "digest": tool["digest"]}}
            case "agents", "":
                return {"body": self._archive(f"agent-{next(self._numbers)}")}
            case "agents", "runs":
                return {"body": {"version": "1.0.0"}}
            case "agents", "approve" | "reject":
                self._deployment.sql("DELETE FROM version_reviews")
                held = (
                    "INSERT INTO version_reviews (version, against) SELECT version, id FROM registry_runs WHERE id = %s"
                )
                self._deployment.sql(held, (self._run,))
                return {"body": {"reason": "Checked"}}
            case "disputes", "":
                return {"body": self._appeal()}
            case "disputes", _:
                return {"id": self._new_dispute(), "body": {"reason": "Checked"}}
            case "webhooks", "":
                return {"body": {"url": self.webhook_url, "events": ["dispute.resolved"], "format": "standard"}}
            case "webhooks", "id":
                return {"id": self._new_webhook()}
            case "webhooks", "rotate":
                return {"body": {"overlap_seconds": 1}}
            case "playground", _:
                return {"body": {"detector": False} | ({"yaml": _SCENARIO} if action == "scenarios" else {})}
            case "session", _:
                return {"body": {"key": self.by["auditor"].key}}
        return {}

    def _hold(self, conversation):
        return self.by["agent"].call(conversation, "send", {"to": f"n{next(self._numbers)}@elsewhere.example"})

    def _archive(self, agent_id, *files):
        return tar_of(("manifest.json", json.dumps(manifest(agent_id=agent_id, version="1.0.0")).encode()), *files)

    def _appeal(self):
        return {"agent_id": "leaky", "finding": self._findings.pop(), "explanation": "Revoked", "evidence": ["A note"]}

    def _new_dispute(self):
        return self.by["publisher"].ok("POST", "/v1/disputes", self._appeal())["id"]

    def _new_webhook(self):
        # A publisher may have only so many, and the generated requests make more.
        self._deployment.sql("DELETE FROM webhooks WHERE id <> %s", (getattr(self, "_hook", ""),))
        return self.by["publisher"].ok("POST", "/v1/webhooks", {"url": self.webhook_url})["id"]
