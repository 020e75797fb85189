"""What starts a run."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sentinel_gate.registry.access import Caller, own_version
from sentinel_gate.registry.context import RegistryContext
from sentinel_gate.store.audit import Record
from sentinel_gate.store.database import Connection
from sentinel_gate.store.registry import agents, jobs, runs, trail
from sentinel_gate.store.registry.jobs import Job, Queue, Task
from sentinel_gate.store.registry.runs import Run, Trigger
from sentinel_gate.verify.options import STAGE_IDS

RETRY_AFTER = timedelta(days=1)

_BATCH = 500
# These can come by the thousand, so they go after the runs that a person is waiting for.
_PRIORITIES = {Trigger.ADVISORY: -10, Trigger.SCHEDULE: -20}


async def queue_runs(
    registry: RegistryContext,
    connection: Connection,
    versions: Sequence[int],
    trigger: Trigger,
    actor: str | None = None,
) -> list[Run]:
    """In the caller's transaction. A version that has such a run waiting gets no second one."""
    queued = await runs.create(connection, versions, trigger, STAGE_IDS[0] if trigger.is_full else None)
    await jobs.defer(connection, [job_for(run, run.step, run.stage) for run in queued])
    if queued:
        first, *others = queued
        detail = {"trigger": trigger} | ({} if others else {"run": first.id, "version": first.version})
        await registry.audit.record(connection, Record("verification.queued", actor, first.agent_id, detail=detail))
        await trail.repeat_last_record(connection, [run.agent_id for run in others])
    return queued


def job_for(run: Run, step: int, stage: str | None) -> Job:
    # A run under way goes before new ones, so that a backlog ends runs steadily.
    priority = _PRIORITIES.get(run.trigger, 0) + min(step, len(STAGE_IDS))
    return Job(Queue.STAGES if stage else Queue.SCORES, Task.ADVANCE, {"run": run.id, "step": step}, priority)


async def request_run(registry: RegistryContext, caller: Caller, agent_id: str, version: str | None) -> Run:
    """A new full run, or the one that is under way."""
    async with registry.database.transaction() as connection:
        number = (await own_version(connection, caller, agent_id, version)).number
        # No run ends while this is held, so one that stands in the way is still there to be returned.
        await agents.lock(connection, agent_id)
        await queue_runs(registry, connection, [number], Trigger.MANUAL, caller.name)
        active = await runs.under_way(connection, agent_id)
    return next(run for run in active if run.version_number == number and run.trigger.is_full)


async def queue_overdue(registry: RegistryContext, now: datetime) -> list[Run]:
    """A full run for each agent that was verified `registry.reverify_days` before `now`, or failed a day before."""
    moment = now - timedelta(days=registry.config.settings.registry.reverify_days)
    queued: list[Run] = []
    while True:
        async with registry.database.transaction() as connection:
            overdue = await agents.due(connection, moment, now - RETRY_AFTER, _BATCH)
            versions = [agent.version_number for agent in overdue if agent.version_number]
            queued += await queue_runs(registry, connection, versions, Trigger.SCHEDULE)
        if len(overdue) < _BATCH:
            return queued
