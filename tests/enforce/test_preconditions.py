"""Each kind of fact is changed between a call's load and its commit. It must not run, unless that check is gone."""

import asyncio
import re
import secrets
import threading
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
from anyio.from_thread import start_blocking_portal

from sentinel_gate.config.load import load
from sentinel_gate.enforce import preconditions
from sentinel_gate.enforce.conversations import Conversations
from sentinel_gate.enforce.requests import CallRequest
from sentinel_gate.enforce.snapshot import SnapshotLoader
from sentinel_gate.enforce.unit_of_work import Stale, UnitOfWork
from sentinel_gate.kernel.events import Message, Provenance
from sentinel_gate.kernel.verdicts import Status
from sentinel_gate.refusals import Refusal
from sentinel_gate.server.assembly import open_runtime
from sentinel_gate.store import keys
from sentinel_gate.store.database import Location
from tests.support.mcp_clients import Upstream

RULES = '@id("low-score") forbid(principal, action, resource) when { context.agent.score < 50 };'
EARLIER_CALL = """
    INSERT INTO calls (id, conversation, attempt_seq, payload, idempotency_key, status, finished_at)
    SELECT 'call_' || id, id, 2, %(payload)s, %(once)s, 'executed', now() FROM conversations WHERE id = %(conversation)s
"""
REJECTION = """
    INSERT INTO approvals (id, conversation, agent, tool, payload, definition, state, required, created_at, expires_at)
    VALUES ('apr_' || %(conversation)s, %(conversation)s, 'assistant', 'send', %(payload)s, '', 'rejected', 1, now(),
            now() + interval '1 hour')
"""
SCAN = "UPDATE events SET scan = '{}' WHERE conversation = %(conversation)s AND seq = 1"


@dataclass(frozen=True)
class Case:
    change: str
    # The rule, the refusal or `repeated`: what the call gets in place of running.
    expected: str
    request: tuple = ()
    # What a person did about the same call when it was held. Such a call is decided under the lock alone.
    person: str | None = None
    # It needs the gate that has the rule set `balanced` and a budget.
    balanced: bool = False


CASES = {
    "key": Case("UPDATE api_keys SET revoked_at = now() WHERE id = %(key)s", "this key is revoked"),
    "pin": Case("UPDATE tool_pins SET offered_digest = 'another'", "tool-suspended"),
    "verified": Case("UPDATE registry_agents SET tools = '{}' WHERE id = 'mail'", "tool-suspended"),
    "badge of bot": Case("UPDATE registry_agents SET score = 10 WHERE id = 'bot'", "low-score"),
    "flag": Case(SCAN.format("flagged"), "injection-flagged"),
    "failed scan": Case(SCAN.format("incomplete"), "content-unscanned"),
    # The detector flags this content, once the second attempt has started the scan.
    "waiting scan": Case(SCAN.format("unscanned"), "injection-flagged"),
    # The first message names the recipient. A later one is flagged from the start.
    "flagged events": Case(SCAN.format("flagged"), "injection-flagged", balanced=True),
    # Written without the account's lock, which no server does.
    "budget": Case(
        "INSERT INTO budget_charges SELECT account, now(), 'another', 100, total + 100, false, now() "
        "FROM budget_charges ORDER BY at DESC LIMIT 1",
        "budget-exceeded",
        balanced=True,
    ),
    "idempotency key": Case(EARLIER_CALL, "repeated", (("idempotency_key", "once"),)),
    "recent run": Case(EARLIER_CALL.replace("executed", "unknown"), "repeated", (("repeat_seconds", 60),)),
    "latest approval": Case(REJECTION, "approval-rejected", (("redeem_by_retry", True),)),
    "approval": Case(
        "UPDATE approvals SET expires_at = now() WHERE conversation = %(conversation)s",
        "approval-expired",
        (),
        "approve",
    ),
    "grant": Case(
        "UPDATE grants SET expires_at = now() WHERE conversation = %(conversation)s",
        "tainted-unknown-origin",
        (),
        "grant",
    ),
}


class Detector:
    name = "stand-in"

    def __init__(self):
        self.flagging = threading.Event()

    def scan(self, text, provenance):
        return SimpleNamespace(score=0.5, flagged=self.flagging.is_set(), spans=[], complete=True)


class Meddling(SnapshotLoader):
    """Makes the change that `meddle` holds, once, just after a snapshot was loaded."""

    meddle = None
    _again = None

    async def prepare(self, reread):
        if self._again:
            self._again()
            self._again = None
        await super().prepare(reread)

    async def load(self, unit):
        snapshot = await super().load(unit)
        if Meddling.meddle and (unit._connection or not Meddling.meddle[1].person):
            (world, case), Meddling.meddle = Meddling.meddle, None
            call = self._call
            values = {"conversation": unit.id, "key": call.request.key, "payload": call.payload}
            values["once"] = call.idempotency_key
            world.detector.flagging.set()
            if case.person:
                # Its row is locked, so only time can change it. That is acted out inside the transaction, and again
                # after the rollback.
                await unit.connection.execute(case.change, values)
                self._again = lambda: world.sql(case.change, values)
            else:
                world.sql(case.change, values)
        return snapshot


@pytest.fixture(scope="module")
def world(shared_deployment):
    mail = Upstream(shared_deployment.folder, "mail")
    text = f"""
        agents: {{assistant: {{registry: bot, min_badge: none}}}}
        rules: [own.cedar]
        allowlists: {{email: ["*@example.com"]}}
        upstreams: {{mail: {mail.stdio(registry="mail", min_badge="none")}}}
        tools:
          send: {{effect: write, run: {{mcp: mail}}, args: {{to: "to:email"}}, trusted: ["**"], private: false}}
        detection: {{}}
    """
    balanced = """
        policy: balanced
        budgets: {mails: {tools: [send], window: 1h, max: 100}}
    """
    detector = Detector()
    with start_blocking_portal() as portal, ExitStack() as stack:
        runtimes = {}
        for key, settings in ((False, text), (True, text.rstrip() + balanced)):
            config = load(shared_deployment.write_config(settings, own=RULES))
            opened = open_runtime(config, Location(shared_deployment.url), detector, Meddling)
            runtimes[key] = stack.enter_context(portal.wrap_async_context_manager(opened))
        sql = shared_deployment.sql
        sql("INSERT INTO registry_agents (id, publisher) VALUES ('bot', 'p'), ('mail', 'p')")
        yield SimpleNamespace(runtimes=runtimes, run=portal.call, sql=sql, detector=detector, mail=mail)


async def meddled_call(world, case):
    """What becomes of a call that would run, if `case.change` is made between its load and its commit."""
    runtime = world.runtimes[case.balanced]
    gate, to = runtime.gate, f"{secrets.token_hex(4)}@{'evil.example' if case.person else 'example.com'}"
    world.detector.flagging.clear()
    async with runtime.database.connection() as connection:
        await connection.execute(
            "UPDATE tool_pins SET offered_digest = NULL; UPDATE registry_agents SET score = 90, tools = NULL"
        )
        key, _ = await keys.create(connection, "assistant", keys.KeyRole.AGENT, None, actor=None)
        await connection.execute("DELETE FROM budget_charges")
    conversation = await gate.intake.open("assistant", [Message(Provenance.UNTRUSTED_CONTEXT, f"Write to {to}.")])
    request = CallRequest("assistant", conversation, "send", {"to": "ann@example.com"}, key=key.id)
    assert (await gate.enforcement.call(request)).status is Status.EXECUTED
    if case.balanced:
        await gate.intake.add("assistant", conversation, [Message(Provenance.UNTRUSTED_CONTEXT, "Another page.")])
        flag = "UPDATE events SET scan = 'flagged' WHERE conversation = %s AND scan IS NOT NULL AND seq > 1"
        await asyncio.to_thread(world.sql, flag, (conversation,))
    request = replace(request, arguments={"to": to}, **dict(case.request))
    if case.person:
        held = await gate.enforcement.call(request)
        if case.person == "approve":
            await runtime.review.approve(held.approval.id, held.digest, "boss")
            request = replace(request, approval_token=held.approval.token)
        else:
            await runtime.review.grant(held.approval.id, "boss", 1, timedelta(hours=1), everywhere=False)
    Meddling.meddle = world, case
    try:
        outcome = await asyncio.wait_for(gate.enforcement.call(request), 100)
    except Refusal as refusal:
        answer = str(refusal)
    else:
        answer = "repeated" if outcome.repeated else outcome.verdict.reasons[0].rule
    assert Meddling.meddle is None
    return answer, any(call["arguments"] == {"to": to} for call in world.mail.calls("send"))


@pytest.fixture(params=["cached", "locked"])
def either_snapshot(request, monkeypatch):
    async def miss(*_):
        raise Stale

    if request.param == "locked":
        monkeypatch.setattr(Conversations, "_from_cache", miss)


@pytest.mark.parametrize("fact", CASES)
def test_a_fact_that_changes_before_the_commit_stops_the_call(world, either_snapshot, fact):
    assert world.run(meddled_call, world, CASES[fact]) == (CASES[fact].expected, False)


@pytest.mark.parametrize("fact", CASES)
def test_without_that_one_check_the_call_runs(world, monkeypatch, fact):
    require = UnitOfWork.require
    monkeypatch.setattr(UnitOfWork, "require", lambda unit, name, *rest: name == fact or require(unit, name, *rest))
    assert world.run(meddled_call, world, CASES[fact])[1]


def test_every_kind_of_fact_has_a_case():
    source = Path(preconditions.__file__).read_text()
    checked = re.findall(r'unit\.(?:read|require)\(\s*f?"([^"]+)"', source)
    assert {name.replace("{entry}", "bot") for name in checked} == set(CASES)
