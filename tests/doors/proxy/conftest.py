import json
import secrets
from dataclasses import dataclass
from functools import partial

import pytest

from tests.doors.proxy.driver import Chat, Messages, Responses
from tests.support.deployment import Deployment
from tests.support.provider import Provider
from tests.support.witness import Witness

TOOLS = """
agents:
  assistant: {tools: ["*"]}
  other: {tools: [inbox]}
allowlists:
  email: ["*@example.com"]
tools:
  inbox: {effect: read, run: client, trusted: ["*.date"], vouches: {"*.id": mail_id}}
  contacts: {effect: read, run: client, vouches: {"*.address": email}, private: false}
  clock: {effect: read, run: client, trusted: ["**"], private: false}
  send: {effect: write, run: client, args: {to: "to:email"}, trusted: ["**"], private: false}
  wire: {effect: critical, run: client, approval: always, trusted: ["**"], private: false}
  patch: {effect: write, run: client, audience: self, trusted: ["**"], private: false}
  crm.find: {effect: read, run: {http: "WITNESS/find"}}
  rates: {effect: read, run: {http: "WITNESS/rates"}, trusted: ["**"], private: false}
"""


@dataclass
class Stage:
    deployment: Deployment
    server: object
    provider: Provider
    witness: Witness
    # A configured secret that is not the provider's key.
    header_secret: str

    def state(self, application):
        """Whether the application's conversation is tainted, and whether it has read private data."""
        (row,) = self.deployment.sql("SELECT * FROM conversations WHERE id = %s", (application.conversation,))
        return row["tainted"], row["private"]

    def records(self, application, kind=None):
        query = "SELECT * FROM audit_records WHERE conversation = %s AND kind = coalesce(%s, kind) ORDER BY id"
        rows = self.deployment.sql(query, (application.conversation, kind))
        return [{**row, "detail": json.loads(row["detail"])} for row in rows]

    def latest(self, kind):
        (row,) = self.deployment.sql("SELECT * FROM audit_records WHERE kind = %s ORDER BY id DESC LIMIT 1", (kind,))
        return json.loads(row["detail"])

    def approve(self, got, which=0):
        self.server.approver.approve(got.decided[which]).raise_for_status()


@pytest.fixture(scope="module")
def settings():
    """More of the configuration, and the detector. A module overrides this to have its own."""
    return "limits: {max_bytes: 200000}", None


@pytest.fixture(scope="module")
def _stage(shared_deployment, settings):
    with Provider() as provider, Witness() as witness:
        secret = secrets.token_hex(12)
        providers = {
            **provider.config(),
            **provider.config("-patient", hold_seconds=60),
            **provider.config("-hasty", timeout_seconds=0.2, headers={"api-key": secret}),
            **provider.config("-hosted", provider_tools=["web_search"], mcp_prefixes=["gate_"]),
            **provider.config("-tolerant", harmless_members=["region"]),
            "azure": {"api": "openai", "url": provider.url, "api_key": provider.key},
        }
        config = f"{TOOLS.replace('WITNESS', witness.url)}providers: {json.dumps(providers)}\n{settings[0]}\n"
        yield Stage(shared_deployment, shared_deployment.serve(config, settings[1]), provider, witness, secret)


@pytest.fixture
def stage(_stage):
    _stage.provider.script.clear()
    _stage.provider.requests.clear()
    return _stage


@pytest.fixture
def start(stage):
    """Makes applications. Each test has an end user of its own, so that its conversations are apart from others'."""
    user = secrets.token_hex(4)
    return lambda kind, **options: kind(stage.server, stage.provider, **{"user": user, **options})


@pytest.fixture(params=[Chat, Responses, Messages], ids=lambda kind: kind.__name__.lower())
def each_api(request, start):
    return partial(start, request.param)


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def each_way(request, each_api):
    return partial(each_api, stream=request.param)
