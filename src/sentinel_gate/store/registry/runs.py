"""Runs of verification, and the snapshot of dependencies that each one leaves."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Literal

from sentinel_gate.store.database import Connection, Row, every, new_id, one, only


class Trigger(StrEnum):
    PUBLISH = "publish"
    MANUAL = "manual"
    SCHEDULE = "schedule"
    ADVISORY = "advisory"
    DISPUTE = "dispute"
    APPROVAL = "approval"

    @property
    def is_full(self) -> bool:
        """The others judge the evidence that is there, and collect only what a halt left out."""
        return self not in (Trigger.ADVISORY, Trigger.DISPUTE, Trigger.APPROVAL)


@dataclass(frozen=True)
class Run:
    id: str
    number: int
    agent_id: str
    version: str
    version_number: int
    trigger: Trigger
    state: Literal["queued", "running", "finished", "failed"]
    step: int
    attempts: int
    stage: str | None
    progress: str | None
    score: int | None
    badge: str | None
    halted_at: str | None
    error: str | None
    created_at: datetime
    finished_at: datetime | None
    # Of its version, if that had to wait for an admin.
    review: Literal["waiting", "approved", "rejected"] | None


@dataclass(frozen=True)
class Gathered:
    """Evidence, as JSON, and the ended run that it was taken from, if any."""

    evidence: str | None
    basis: str | None = None


@dataclass(frozen=True)
class Ending:
    score: int | None = None
    badge: str = "none"
    halted_at: str | None = None
    report: str | None = None
    envelope: str | None = None
    error: str | None = None


@dataclass(frozen=True, order=True)
class Dependency:
    ecosystem: str
    name: str
    version: str


_RUNS = """
    SELECT r.id, r.number, r.agent AS agent_id, v.version, r.version AS version_number, r.trigger, r.state, r.step,
        r.attempts, r.stage, r.progress, r.score, r.badge, r.halted_at, r.error, r.created_at, r.finished_at,
        (SELECT state FROM version_reviews WHERE version = r.version) AS review
    FROM registry_runs r JOIN registry_versions v ON v.number = r.version
"""
_ACTIVE = "state IN ('queued', 'running')"


async def create(connection: Connection, versions: Sequence[int], trigger: Trigger, stage: str | None) -> list[Run]:
    """A version gets none if it has a run waiting that will do the same work."""
    made = await every(
        connection,
        """
        INSERT INTO registry_runs (id, agent, version, trigger, stage)
        SELECT wanted.id, v.agent, v.number, %s, %s
        FROM unnest(%s::text[], %s::bigint[]) AS wanted (id, version)
            JOIN registry_versions v ON v.number = wanted.version
        ORDER BY v.number
        ON CONFLICT DO NOTHING RETURNING id
        """,
        (trigger.value, stage, [new_id("run") for _ in versions], list(versions)),
    )
    rows = await every(connection, f"{_RUNS} WHERE r.id = ANY(%s) ORDER BY r.number", ([row["id"] for row in made],))
    return [_run(row) for row in rows]


async def find(connection: Connection, id: str) -> Run | None:
    row = await one(connection, f"{_RUNS} WHERE r.id = %s", (id,))
    return _run(row) if row else None


async def history(connection: Connection, agent: str, before: int | None, limit: int) -> list[Run]:
    query = f"{_RUNS} WHERE r.agent = %s AND coalesce(r.number < %s, true) ORDER BY r.number DESC LIMIT %s"
    return [_run(row) for row in await every(connection, query, (agent, before, limit))]


async def under_way(connection: Connection, agent: str) -> list[Run]:
    return [
        _run(row)
        for row in await every(connection, f"{_RUNS} WHERE r.agent = %s AND {_ACTIVE} ORDER BY r.number", (agent,))
    ]


async def begin_attempt(connection: Connection, id: str, step: int) -> Run | None:
    """None if that step has been done."""
    query = (
        f"UPDATE registry_runs SET state = 'running', attempts = attempts + 1 WHERE id = %s AND step = %s AND {_ACTIVE}"
    )
    return await find(connection, id) if (await connection.execute(query, (id, step))).rowcount else None


async def forget_attempt(connection: Connection, run: Run) -> None:
    query = "UPDATE registry_runs SET attempts = attempts - 1, progress = NULL WHERE id = %s AND step = %s"
    await connection.execute(query, (run.id, run.step))


async def note_progress(connection: Connection, run: Run, doing: str) -> None:
    query = "UPDATE registry_runs SET progress = %s WHERE id = %s AND step = %s"
    await connection.execute(query, (doing, run.id, run.step))


async def gathered(connection: Connection, id: str) -> Gathered:
    return Gathered(**await only(connection, "SELECT evidence, basis FROM registry_runs WHERE id = %s", (id,)))


async def latest(connection: Connection, version: int) -> str | None:
    """The id of the version's last run to have ended."""
    row = await one(connection, "SELECT id FROM registry_runs WHERE version = %s AND latest", (version,))
    return row["id"] if row else None


async def last_report_before(connection: Connection, agent: str, version: int) -> str | None:
    """The id of the last run with a report, of the latest earlier version that has one."""
    query = """
        SELECT id FROM registry_runs WHERE agent = %s AND version < %s AND state = 'finished'
        ORDER BY version DESC, number DESC LIMIT 1
    """
    row = await one(connection, query, (agent, version))
    return row["id"] if row else None


async def default_rubric(connection: Connection) -> int:
    return int((await only(connection, "SELECT rubric FROM registry_defaults", ()))["rubric"])


async def complete_step(
    connection: Connection, run: Run, gathered: Gathered, packages: Sequence[int] | None, next_stage: str | None
) -> bool:
    """False, and nothing is changed, if another worker has completed it. Without `packages`, the snapshot stays."""
    done = await connection.execute(
        """
        UPDATE registry_runs
        SET step = step + 1, attempts = 0, progress = NULL, stage = %s, evidence = %s, basis = %s,
            packages = coalesce(%s::bigint[], packages)
        WHERE id = %s AND step = %s
        """,
        (next_stage, gathered.evidence, gathered.basis, packages, run.id, run.step),
    )
    return bool(done.rowcount)


async def end(connection: Connection, run: Run, ending: Ending) -> None:
    await connection.execute(
        "UPDATE registry_runs SET latest = false, evidence = NULL WHERE version = %s AND latest", (run.version_number,)
    )
    await connection.execute(
        """
        UPDATE registry_runs
        SET state = %(state)s, latest = true, finished_at = clock_timestamp(), score = %(score)s, badge = %(badge)s,
            halted_at = %(halted_at)s, report = %(report)s, envelope = %(envelope)s, error = %(error)s
        WHERE id = %(id)s
        """,
        {**vars(ending), "id": run.id, "state": "failed" if ending.error else "finished"},
    )


async def document(connection: Connection, id: str, which: Literal["report", "envelope"]) -> str | None:
    row = await only(connection, f"SELECT {which} AS text FROM registry_runs WHERE id = %s", (id,))
    return row["text"] and str(row["text"])


async def package_ids(connection: Connection, dependencies: Sequence[Dependency]) -> list[int]:
    wanted = "unnest(%s::text[], %s::text[], %s::text[]) AS wanted (ecosystem, name, version)"
    columns = [[getattr(each, field) for each in dependencies] for field in ("ecosystem", "name", "version")]
    # In order, so that two runs that share new packages do not deadlock.
    await connection.execute(
        f"""
        INSERT INTO registry_packages (ecosystem, name, version)
        SELECT * FROM {wanted} ORDER BY ecosystem, name, version ON CONFLICT DO NOTHING
        """,
        columns,
    )
    return [
        row["id"]
        for row in await every(
            connection, f"SELECT id FROM {wanted} NATURAL JOIN registry_packages ORDER BY id", columns
        )
    ]


async def snapshot(connection: Connection, id: str) -> list[Dependency]:
    query = """
        SELECT p.ecosystem, p.name, p.version FROM registry_runs r JOIN registry_packages p ON p.id = ANY(r.packages)
        WHERE r.id = %s ORDER BY 1, 2, 3
    """
    return [Dependency(**row) for row in await every(connection, query, (id,))]


def _run(row: Row) -> Run:
    return Run(**{**row, "trigger": Trigger(row["trigger"])})
