"""Brings the deployment's advisories up to date, and acts on the agents that the changes touch."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sentinel_gate.kernel.visible import visible
from sentinel_gate.registry.context import RegistryContext
from sentinel_gate.registry.scores import ScoreChange
from sentinel_gate.registry.triggers import queue_runs
from sentinel_gate.store.audit import Record
from sentinel_gate.store.database import Connection
from sentinel_gate.store.registry import advisories, agents, outbox, trail
from sentinel_gate.store.registry.advisories import Incoming, Package, Source
from sentinel_gate.store.registry.outbox import Event
from sentinel_gate.store.registry.runs import Trigger
from sentinel_gate.store.registry.standing import NO_BADGE
from sentinel_gate.verify.options import Options
from sentinel_gate.verify.supply.graph import Ecosystem
from sentinel_gate.verify.supply.network import host_of, is_offline
from sentinel_gate.verify.supply.osv.export import Export, Folder, Unavailable, Update
from sentinel_gate.verify.supply.osv.match import match_version
from sentinel_gate.verify.supply.osv.records import Advisory, moment

# Longer than the overlap with which the export's list of changes is read.
_RECENT = timedelta(days=7)
_LONGEST_NAME = 256


@dataclass(frozen=True)
class Synced:
    source: Source
    failed: bool = False
    changed: int = 0
    touched: int = 0
    withdrawn: int = 0


@dataclass(frozen=True)
class _Impact:
    """The ids of the packages whose findings change; and of those newly known to be malicious, by advisory."""

    touched: list[int]
    condemned: dict[str, list[int]]


async def ecosystems_to_sync(registry: RegistryContext, folder: Path | None) -> list[Ecosystem]:
    """Those that `folder` has, else those that the deployment knows."""
    async with registry.database.connection() as connection:
        known = await advisories.sources(connection)
    # With none, each known one is tried, so that the failure is recorded and says what was expected.
    return _ecosystems_in(folder) or [ecosystem for ecosystem in Ecosystem if ecosystem in known]


def _ecosystems_in(folder: Path | None) -> list[Ecosystem]:
    try:
        names = {entry.name.lower() for entry in folder.iterdir()} if folder else set()
    except OSError:
        names = set()
    return [ecosystem for ecosystem in Ecosystem if ecosystem.lower() in names]


async def sync(registry: RegistryContext, ecosystem: Ecosystem, folder: Path | None) -> Synced:
    """From `folder`, or else from OSV's export. All of it is applied or none. Reading blocks the event loop.

    A record that the source lacks is kept: only a withdrawal may give a badge back.
    """
    began = datetime.now(UTC)
    source = visible(str(folder) if folder else host_of(Export().url))
    async with registry.database.connection() as connection:
        await advisories.add_sources(connection, [ecosystem])
    try:
        async with registry.database.transaction() as connection:
            update = Folder(folder).read(ecosystem) if folder else await _pull(connection, ecosystem)
            if not await advisories.receive(connection, _rows(update)) and update.replaces_all:
                raise Unavailable(f"{source} holds no {ecosystem} records that can be read")
            synced = await _apply(registry, connection, ecosystem, began)
            skipped = update.skipped
            problem = f"{len(skipped):,} files are not OSV records, such as {visible(skipped[0])}" if skipped else None
            noted = await advisories.note_sync(
                connection,
                ecosystem,
                source,
                changed=bool(synced.changed),
                pulled_at=None if folder else began,
                problem=problem,
            )
            counts = {"changed": synced.changed, "agents_touched": synced.touched, "badges_withdrawn": synced.withdrawn}
            detail = {"ecosystem": ecosystem, "source": source, "skipped": len(skipped), **counts}
            await registry.audit.record(connection, Record("advisories.synced", detail=detail))
            return replace(synced, source=noted)
    except Unavailable as error:
        return Synced(await note_failure(registry, ecosystem, str(error)), failed=True)


async def note_failure(registry: RegistryContext, ecosystem: str, cause: str) -> Source:
    cause = visible(registry.audit.redactor.text(cause))
    async with registry.database.transaction() as connection:
        await registry.audit.record(
            connection, Record("advisories.sync_failed", detail={"ecosystem": ecosystem, "cause": cause})
        )
        return await advisories.note_failure(connection, ecosystem, cause)


async def _pull(connection: Connection, ecosystem: Ecosystem) -> Update:
    if is_offline(Options()):
        raise Unavailable("SENTINEL_OFFLINE is set, so nothing is downloaded; give a folder with --from")
    known = (await advisories.sources(connection))[ecosystem]
    if not (known.pulled_at and known.newest):
        return Export().pull(ecosystem, None, lambda id: None)
    since = min(datetime.fromisoformat(known.newest), known.pulled_at)
    recent = await advisories.modified_since(connection, ecosystem, moment((since - _RECENT).isoformat()))
    return Export().pull(ecosystem, moment(since.isoformat()), recent.get)


def _rows(update: Update) -> Iterator[Incoming]:
    for record in update.records:
        names = [advisory.package for advisory in record.advisories]
        if all(text.isprintable() and len(text) <= _LONGEST_NAME for text in (record.id, *names)):
            yield record.id, record.modified, names, [advisory.to_json() for advisory in record.advisories]
        else:
            update.skipped.append(record.id[:_LONGEST_NAME])


async def _apply(registry: RegistryContext, connection: Connection, ecosystem: Ecosystem, now: datetime) -> Synced:
    source = (await advisories.lock_for_sync(connection))[ecosystem]
    await advisories.keep_only_news(connection, ecosystem, moment(now.isoformat()))
    packages = await advisories.packages_in_question(connection, ecosystem)
    names = {package.name for package in packages}
    before = await advisories.look_up(connection, ecosystem, names)
    changed = await advisories.apply(connection, ecosystem)
    impact = _impact(ecosystem, packages, before, await advisories.look_up(connection, ecosystem, names))

    withdrawn = 0
    for advisory, condemned in sorted(impact.condemned.items()):
        withdrawn += await _withdraw_badges(registry, connection, advisory, condemned)
    # Until an ecosystem's first sync, the checks on all of its packages had not run.
    touched = impact.touched if source.synced_at else await advisories.all_packages(connection, ecosystem)
    versions = [agent.version_number for agent in await agents.using(connection, touched) if agent.version_number]
    await queue_runs(registry, connection, versions, Trigger.ADVISORY)
    return Synced(source, changed=changed, touched=len(versions), withdrawn=withdrawn)


def _impact(
    ecosystem: Ecosystem, packages: Sequence[Package], before: Mapping[str, list[str]], after: Mapping[str, list[str]]
) -> _Impact:
    old, new = _parsed(before), _parsed(after)
    impact = _Impact([], {})
    for package in packages:
        was, now = (match_version(ecosystem, package.version, side.get(package.name, ())) for side in (old, new))
        if was != now:
            impact.touched.append(package.id)
        known = {id for match in was if match.malicious for id in match.ids}
        for match in now:
            if match.malicious and known.isdisjoint(match.ids):
                impact.condemned.setdefault(match.ids[0], []).append(package.id)
    return impact


def _parsed(bodies: Mapping[str, Iterable[str]]) -> dict[str, list[Advisory]]:
    return {name: [Advisory.from_json(body) for body in each] for name, each in bodies.items()}


async def _withdraw_badges(
    registry: RegistryContext, connection: Connection, advisory: str, packages: list[int]
) -> int:
    """Here and not in a job, so that the gate denies their calls even if no worker is running."""
    holders = [agent for agent in await agents.using(connection, packages) if agent.badge != NO_BADGE]
    if not holders:
        return 0
    ids, reason = [agent.agent_id for agent in holders], f"it depends on a package that {advisory} says is malicious"
    await agents.withdraw_badges(connection, ids, reason)
    await registry.audit.record(connection, Record("badge.withdrawn", None, ids[0], detail={"advisory": advisory}))
    await trail.repeat_last_record(connection, ids[1:])
    changes = (ScoreChange(one, one.version, one.score, NO_BADGE, reason, Trigger.ADVISORY, None) for one in holders)
    await outbox.queue_many(connection, Event.TRUST_SCORE_UPDATED, [(one.before.agent_id, one.data) for one in changes])
    return len(holders)
