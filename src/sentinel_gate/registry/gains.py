"""What changed between two versions, and the wait for an admin when a new one can do more."""

from sentinel_gate.host.tasks import compute
from sentinel_gate.kernel.approvals import same_person
from sentinel_gate.refusals import Conflict, Forbidden, NotFound
from sentinel_gate.registry.access import Caller, own_version
from sentinel_gate.registry.context import RegistryContext
from sentinel_gate.registry.triggers import queue_runs
from sentinel_gate.store import people
from sentinel_gate.store.audit import Record
from sentinel_gate.store.database import Connection
from sentinel_gate.store.registry import agents, reviews, runs
from sentinel_gate.store.registry.agents import Agent
from sentinel_gate.store.registry.reviews import Review, State
from sentinel_gate.store.registry.runs import Run, Trigger
from sentinel_gate.verify.changes import Changes, Compared, compare

BADGE_REASONS = {
    "waiting": "it can do more than the last version that had a badge, and waits for an admin",
    "rejected": "it can do more than the last version that had a badge, and an admin rejected that",
}


async def changes_in(connection: Connection, caller: Caller, run: Run, against: str | None) -> Changes | None:
    """Since the version `against`; else the one that its review is about, or the one before. None if there is none."""
    if against:
        earlier = (await own_version(connection, caller, run.agent_id, against)).run
    elif review := await reviews.find(connection, run.version_number):
        earlier = review.against
    else:
        earlier = await runs.last_report_before(connection, run.agent_id, run.version_number)
    changes = await _between(connection, earlier, run.id) if earlier else None
    if changes is None and (against or run.state != "finished"):
        raise Conflict("one of the two versions has no report to compare")
    return changes


async def hold(registry: RegistryContext, connection: Connection, agent: Agent, run: Run) -> State | None:
    """For a run that has just earned a badge: the state of the review that keeps it from counting, if one does."""
    review = await reviews.find(connection, run.version_number)
    if review and review.state != "waiting":
        return None if review.state == "approved" else review.state
    if registry.config.settings.registry.review_gains and agent.badged_run:
        earlier = await runs.find(connection, agent.badged_run)
        if not earlier or earlier.version_number != run.version_number:
            changes = await _between(connection, agent.badged_run, run.id)
            if changes is None or changes.gains or not changes.complete:
                await reviews.open_review(connection, run.version_number, agent.badged_run)
                if not review:
                    gains = [f"{each.kind} {each.name}"[:200] for each in changes.gains[:50]] if changes else []
                    detail = {"version": run.version, "run": run.id, "gains": gains}
                    await registry.audit.record(connection, Record("version.held", None, run.agent_id, detail=detail))
                return "waiting"
    if review:
        await reviews.drop(connection, run.version_number)
    return None


async def decide(
    registry: RegistryContext, caller: Caller, agent_id: str, version: str, state: State, reason: str | None
) -> Review:
    """Approving queues a run that scores the version again, since advisories may have come while it waited."""
    async with registry.database.transaction() as connection:
        number = (await own_version(connection, caller, agent_id, version)).number
        agent = await agents.lock(connection, agent_id)
        names = await people.names_of(connection, caller.name) if caller.name else []
        if caller.name is None or any(same_person(name, agent.publisher) for name in names):
            raise Forbidden("a version is reviewed by an admin other than its publisher")
        if (review := await reviews.find(connection, number)) is None:
            raise NotFound(f"{agent_id} {version} does not wait for an admin; see: sentinel agents waiting")
        if review.state != "waiting":
            raise Conflict(f"{agent_id} {version} has been {review.state} already")
        if review.superseded:
            raise Conflict(f"a later version of {agent_id} has become the current one")
        reason = reason and registry.audit.redactor.text(reason)
        await reviews.decide(connection, number, state, caller.name, reason)
        detail = {"version": version, "run": review.run, "reason": reason}
        await registry.audit.record(connection, Record(f"version.{state}", caller.name, agent_id, detail=detail))
        if state == "approved":
            await queue_runs(registry, connection, [number], Trigger.APPROVAL, caller.name)
        elif agent.version_number == number:
            await agents.withdraw_badges(connection, [agent_id], BADGE_REASONS[state])
        decided = await reviews.find(connection, number)
    assert decided
    return decided


async def _between(connection: Connection, earlier: str, later: str) -> Changes | None:
    """None if either run has no report, or has been deleted."""
    if not await runs.find(connection, earlier):
        return None
    old, new = [await runs.document(connection, run, "report") for run in (earlier, later)]
    if not (old and new):
        return None
    return await compute(
        len(old) + len(new), lambda: compare(Compared.model_validate_json(old), Compared.model_validate_json(new))
    )
