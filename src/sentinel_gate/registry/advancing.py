"""The job that takes a run one step on: collect one stage's evidence, judge all of it, and store the outcome.

It can be repeated or run twice at once. Only the transaction at its end changes the run, and only for its own step.
"""

import asyncio
import json
import logging
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sentinel_gate.kernel.visible import visible
from sentinel_gate.refusals import Unavailable
from sentinel_gate.registry import gains, signing, sources, sync_process
from sentinel_gate.registry.context import RegistryContext
from sentinel_gate.registry.examiner import CannotExamine, Examiner, Examiners
from sentinel_gate.registry.scores import ScoreChange
from sentinel_gate.registry.triggers import job_for
from sentinel_gate.store.audit import Record
from sentinel_gate.store.database import Connection
from sentinel_gate.store.registry import advisories, agents, disputes, jobs, outbox, runs
from sentinel_gate.store.registry.agents import Agent
from sentinel_gate.store.registry.outbox import Event
from sentinel_gate.store.registry.runs import Dependency, Ending, Gathered, Run
from sentinel_gate.store.registry.standing import NO_BADGE
from sentinel_gate.verify.options import STAGE_IDS

log = logging.getLogger(__name__)

MOST_ATTEMPTS = 4


@dataclass(frozen=True)
class _Grounds:
    """What a score rests on besides the run's own evidence. If any of it changes meanwhile, it is judged again."""

    # By ecosystem: its generation, and the day of its newest record, if it has any.
    advisories: dict[str, tuple[int, str | None]]
    rulings: list[dict[str, str]]
    basis: str | None


@dataclass(frozen=True)
class _Outcome:
    gathered: Gathered
    dependencies: list[Dependency] | None = None
    # One of these two.
    next_stage: str | None = None
    ending: Ending | None = None
    badge_reason: str | None = None
    tools: str | None = None


async def advance(registry: RegistryContext, examiners: Examiners, id: str, step: int) -> None:
    async with registry.database.connection() as connection:
        run = await runs.begin_attempt(connection, id, step)
    if run is None:
        return
    try:
        if run.attempts > MOST_ATTEMPTS:
            raise CannotExamine(f"it was interrupted {MOST_ATTEMPTS} times; the workers' logs say why")
        async with examiners.borrow() as examiner:
            await _take_step(registry, examiner, run)
    except (CannotExamine, sources.Altered, sources.Expired) as error:
        await _fail(registry, run, str(error))
    except (asyncio.CancelledError, Unavailable):
        # A worker that is told to stop, or that loses the database, says nothing of the agent.
        with suppress(Unavailable):
            async with registry.database.connection() as connection:
                await runs.forget_attempt(connection, run)
        raise


async def _take_step(registry: RegistryContext, examiner: Examiner, run: Run) -> None:
    async def progress(doing: str) -> None:
        async with registry.database.connection() as connection:
            await runs.note_progress(connection, run, doing)

    async with registry.database.connection() as connection:
        gathered = await runs.gathered(connection, run.id)
        rubric = registry.config.settings.registry.rubric or await runs.default_rubric(connection)
    if run.stage:
        archive = await sources.fetch(registry, run.version_number, run.agent_id, run.version)
        gathered = Gathered(
            await examiner.collect(archive, run.stage, gathered.evidence, rubric, progress), gathered.basis
        )
    may_sync = run.stage is not None
    while True:
        async with registry.database.connection() as connection:
            grounds = await _grounds(connection, run, await advisories.sources(connection))
            if grounds.basis and grounds.basis != gathered.basis:
                gathered = Gathered((await runs.gathered(connection, grounds.basis)).evidence, grounds.basis)
        dependencies = await examiner.snapshot(gathered.evidence) if gathered.evidence else []
        if new := {each.ecosystem for each in dependencies} - grounds.advisories.keys():
            async with registry.database.connection() as connection:
                await advisories.add_sources(connection, new)
            continue
        never_synced = {each.ecosystem for each in dependencies if not grounds.advisories[each.ecosystem][1]}
        if never_synced and may_sync:
            await sync_process.first_sync(registry, sorted(never_synced), progress)
            may_sync = False
            continue
        outcome = await _judge(registry, examiner, gathered, dependencies, grounds)
        async with registry.database.transaction() as connection:
            synced = await advisories.hold_still(connection)
            agent = await agents.lock(connection, run.agent_id)
            if grounds == await _grounds(connection, run, synced):
                await _store(registry, connection, agent, run, outcome)
                return


async def _grounds(connection: Connection, run: Run, synced: dict[str, advisories.Source]) -> _Grounds:
    return _Grounds(
        {name: (each.generation, each.newest and each.newest[:10]) for name, each in synced.items()},
        await disputes.rulings(connection, run.agent_id, run.version_number),
        None if run.trigger.is_full else await runs.latest(connection, run.version_number),
    )


async def _judge(
    registry: RegistryContext, examiner: Examiner, gathered: Gathered, dependencies: list[Dependency], grounds: _Grounds
) -> _Outcome:
    if gathered.evidence is None:
        return _Outcome(gathered, next_stage=STAGE_IDS[0])
    known: dict[str, Any] = {}
    async with registry.database.connection() as connection:
        for ecosystem, (_, date) in grounds.advisories.items():
            names = [each.name for each in dependencies if each.ecosystem == ecosystem]
            if date and names:
                known[ecosystem] = {"date": date, "packages": await advisories.look_up(connection, ecosystem, names)}
    answer = await examiner.score(gathered.evidence, known, grounds.rulings)
    if "next_stage" in answer:
        return _Outcome(gathered, dependencies, answer["next_stage"])
    report = answer["report"]
    envelope = signing.sign(signing.private_key(registry.keyring), report)
    ending = Ending(report["score"], report["badge"], report["halted_at"], json.dumps(report), json.dumps(envelope))
    return _Outcome(gathered, dependencies, ending=ending, badge_reason=report["badge_reason"], tools=answer["tools"])


async def _fail(registry: RegistryContext, run: Run, cause: str) -> None:
    """A verification that cannot be finished earns no badge, and takes away the one that it was to renew."""
    error = f"{f'the {run.stage} stage' if run.stage else 'scoring'} could not be finished: {cause}"
    error = visible(registry.audit.redactor.text(error))[:1000]
    log.warning("the verification of %s %s failed: %s", run.agent_id, run.version, error)
    async with registry.database.transaction() as connection:
        agent = await agents.lock(connection, run.agent_id)
        outcome = _Outcome(await runs.gathered(connection, run.id), ending=Ending(error=error), badge_reason=error)
        await _store(registry, connection, agent, run, outcome)


async def _store(registry: RegistryContext, connection: Connection, agent: Agent, run: Run, outcome: _Outcome) -> None:
    packages = None if outcome.dependencies is None else await runs.package_ids(connection, outcome.dependencies)
    if not await runs.complete_step(connection, run, outcome.gathered, packages, outcome.next_stage):
        return
    ending = outcome.ending
    if run.stage and not (ending and ending.error):
        detail = {"run": run.id, "version": run.version, "stage": run.stage, "attempts": run.attempts}
        await registry.audit.record(
            connection, Record("verification.stage_finished", None, run.agent_id, detail=detail)
        )
    if ending is None:
        await jobs.defer(connection, [job_for(run, run.step + 1, outcome.next_stage)])
        return

    await runs.end(connection, run, ending)
    is_newest, has_badge = run.version_number >= (agent.version_number or 0), ending.badge != NO_BADGE
    held = await gains.hold(registry, connection, agent, run) if is_newest and has_badge else None
    data = {
        "agent_id": run.agent_id,
        "version": run.version,
        "run": run.id,
        "trigger": run.trigger,
        "state": "failed" if ending.error else "finished",
        "score": ending.score,
        "badge": ending.badge,
        "halted_at": ending.halted_at,
        "error": ending.error,
        **({"review": held} if held else {}),
    }
    await _announce(registry, connection, Event.VERIFICATION_COMPLETED, data)
    # While a new version is held, the one before it stays current.
    if not is_newest or (held and run.version_number != agent.version_number):
        return
    await agents.stand_on(connection, run.id, outcome.badge_reason, outcome.tools)
    badge, reason = (NO_BADGE, gains.BADGE_REASONS[held]) if held else (ending.badge, outcome.badge_reason)
    if held:
        await agents.withdraw_badges(connection, [run.agent_id], gains.BADGE_REASONS[held])
    elif has_badge:
        await agents.note_badged(connection, run.agent_id, run.id)
    change = ScoreChange(agent, run.version, ending.score, badge, reason, run.trigger, run.id)
    if (change.score, change.badge) != (agent.score, agent.badge):
        await _announce(registry, connection, Event.TRUST_SCORE_UPDATED, change.data)


async def _announce(registry: RegistryContext, connection: Connection, event: Event, data: dict[str, Any]) -> None:
    await registry.audit.record(connection, Record(event, None, data["agent_id"], detail=data))
    await outbox.queue(connection, event, data, data["agent_id"])
