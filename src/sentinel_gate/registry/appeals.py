"""A publisher disputes a finding, and an admin rules on it."""

import json
from datetime import datetime, timedelta

from sentinel_gate.kernel.approvals import same_person
from sentinel_gate.refusals import Conflict, Forbidden, NotFound
from sentinel_gate.registry.access import Caller, own_agent, own_version
from sentinel_gate.registry.context import RegistryContext
from sentinel_gate.registry.triggers import queue_runs
from sentinel_gate.store import people
from sentinel_gate.store.audit import Record, timestamp
from sentinel_gate.store.database import Connection, new_id
from sentinel_gate.store.registry import agents, disputes, outbox, runs
from sentinel_gate.store.registry.disputes import Dispute, State
from sentinel_gate.store.registry.outbox import Event
from sentinel_gate.store.registry.runs import Trigger

_BUSINESS_DAYS = 3
_SATURDAY = 5


def due(opened: datetime) -> datetime:
    """The same time of day, on the third weekday after."""
    later = (opened + timedelta(days=days) for days in range(1, 8))
    return [day for day in later if day.weekday() < _SATURDAY][_BUSINESS_DAYS - 1]


async def open_dispute(
    registry: RegistryContext,
    caller: Caller,
    *,
    agent_id: str,
    version: str | None,
    finding_id: str,
    explanation: str,
    evidence: list[str],
    now: datetime,
) -> Dispute:
    async with registry.database.transaction() as connection:
        if (await own_agent(connection, caller, agent_id)).publisher != caller.name:
            raise Forbidden("only an agent's publisher disputes its findings")
        disputed = await own_version(connection, caller, agent_id, version)
        report = disputed.run and await runs.document(connection, disputed.run, "report")
        findings = json.loads(report)["findings"] if report else []
        finding = next((each for each in findings if each["id"] == finding_id), None)
        if finding is None:
            raise NotFound(f"the latest report on {agent_id} {disputed.version} has no open finding with that id")
        await agents.lock(connection, agent_id)
        for other in await disputes.about(connection, agent_id, finding_id, finding["fingerprint"]):
            # An open one on a later version too, or that one could be rejected after this one has been upheld.
            if other.state == "open" and (other.carries_over or other.covers(disputed.number)):
                raise Conflict(f"that finding has an open dispute already, on version {other.version}: {other.id}")
            if other.state == "upheld" and other.covers(disputed.number):
                raise Conflict(
                    f"a dispute of that finding has been upheld already, on version {other.version}: {other.id}"
                )
        id = new_id("dsp")
        dispute = await disputes.insert(
            connection,
            id=id,
            agent=agent_id,
            version=disputed.number,
            finding=finding_id,
            fingerprint=finding["fingerprint"],
            # What the agent did when it ran points at no code, so no later version can be shown to be the same.
            carries_over="path" in finding,
            sealed=registry.keyring.encrypt({"finding": finding, "explanation": explanation, "evidence": evidence}, id),
            opened_by=caller.name,
            opened_at=now,
            due_at=due(now),
        )
        if dispute is None:
            raise Conflict("that finding has an open dispute already; see: sentinel disputes list")
        detail = {**_about(dispute), "check": finding["check"], "due_at": timestamp(dispute.due_at)}
        await registry.audit.record(connection, Record("dispute.opened", caller.name, agent_id, detail=detail))
    return dispute


async def own_dispute(connection: Connection, caller: Caller, id: str) -> Dispute:
    dispute = await disputes.find(connection, id)
    if dispute is None or not caller.may_see(dispute.publisher):
        raise NotFound("you have no dispute with that id; see: sentinel disputes list")
    return dispute


async def resolve(registry: RegistryContext, caller: Caller, id: str, state: State, reason: str) -> Dispute:
    """Upholding queues the runs that score the agent again, and that go on from a halt."""
    async with registry.database.transaction() as connection:
        opened = await own_dispute(connection, caller, id)
        names = await people.names_of(connection, caller.name) if caller.name else []
        if caller.name is None or any(same_person(name, opened.opened_by) for name in names):
            raise Forbidden("a dispute is decided by an admin other than the one who opened it")
        agent = await agents.lock(connection, opened.agent_id)
        for other in await disputes.about(connection, opened.agent_id, opened.finding, opened.fingerprint):
            if (opened.state, state, other.state) == ("open", "rejected", "upheld") and other.covers(
                opened.version_number
            ):
                raise Conflict(
                    f"rejecting this would change nothing: {other.id}, on version {other.version}, was upheld and "
                    "covers the same finding. Uphold this one to close it"
                )
        # The reason goes into reports and webhooks.
        dispute = await disputes.resolve(connection, id, state, caller.name, registry.audit.redactor.text(reason))
        if dispute is None:
            raise Conflict("this dispute has been decided already")
        data = {"agent_id": agent.agent_id, **_about(dispute), "state": state, "reason": dispute.reason}
        await registry.audit.record(
            connection, Record(Event.DISPUTE_RESOLVED, caller.name, agent.agent_id, detail=data)
        )
        await outbox.queue(connection, Event.DISPUTE_RESOLVED, {**data, "resolved_by": caller.name}, agent.agent_id)
        if state == "upheld":
            versions = {dispute.version_number, agent.version_number or dispute.version_number}
            await queue_runs(registry, connection, sorted(versions), Trigger.DISPUTE, caller.name)
    return dispute


async def open_findings(connection: Connection, agent_id: str) -> tuple[int, set[tuple[str, str]]]:
    """The number of an agent's current version, and the id and fingerprint of each finding that counts against it."""
    agent = await agents.find(connection, agent_id)
    report = agent and agent.run and await runs.document(connection, agent.run, "report")
    findings = json.loads(report)["findings"] if isinstance(report, str) else []
    return (agent.version_number or 0) if agent else 0, {(each["id"], each["fingerprint"]) for each in findings}


def _about(dispute: Dispute) -> dict[str, str]:
    return {"dispute": dispute.id, "version": dispute.version, "finding": dispute.finding}
