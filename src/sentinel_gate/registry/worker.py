"""A worker: it runs jobs, takes over those of workers that have died, and starts what is due."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta
from typing import Any

import procrastinate
from procrastinate.exceptions import ConnectorException
from psycopg_pool import AsyncConnectionPool

from sentinel_gate.errors import SentinelError
from sentinel_gate.host.tasks import stop_all
from sentinel_gate.registry import sync_process
from sentinel_gate.registry.advancing import advance
from sentinel_gate.registry.context import RegistryContext
from sentinel_gate.registry.delivery import deliver
from sentinel_gate.registry.examiner import Examiners
from sentinel_gate.registry.triggers import queue_overdue
from sentinel_gate.store.audit import Record
from sentinel_gate.store.registry import jobs, webhooks
from sentinel_gate.store.registry.jobs import Queue, Task

log = logging.getLogger(__name__)

_POLL_SECONDS = 1.0
_RESTART_SECONDS = 2.0
_SCHEDULE_SECONDS = 60.0
_FINISH_SECONDS = 1.0
_DATABASE_SECONDS = 3
_DELIVERIES_AT_ONCE = 16


class _Connector(procrastinate.PsycopgConnector):
    """Notices a lost write. A job whose end was not recorded would stay with its worker for as long as that lived."""

    def __init__(self) -> None:
        super().__init__()
        self.failed = asyncio.Event()

    async def execute_query_async(self, query: Any, **arguments: Any) -> None:
        try:
            await super().execute_query_async(query, **arguments)
        except ConnectorException:
            self.failed.set()
            raise


class Worker:
    def __init__(self, registry: RegistryContext) -> None:
        self._registry = registry
        self._settings = registry.config.settings.registry
        self._examiners = Examiners(registry.config)
        self._scheduled_at: float | None = None

    async def run(self) -> None:
        """Until it is cancelled. Jobs that are then under way go back on their queues."""
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(_keep_doing("running jobs", self._run_jobs, _RESTART_SECONDS))
                group.create_task(
                    _keep_doing("scheduling jobs", self._look_around, self._settings.takeover_seconds / 4)
                )
        finally:
            await self._examiners.close_idle(0)

    async def _run_jobs(self) -> None:
        """Until the database is lost. The next call registers anew, so whatever was left behind is taken over."""
        database = self._registry.database
        # A pool that is refused only times out, and the log should say why.
        await (await database.connect_apart()).close()
        connector = _Connector()
        app = self._app(connector)
        slots = {Queue.STAGES: self._settings.concurrency, Queue.SCORES: 1, Queue.OUTBOUND: _DELIVERIES_AT_ONCE}
        pool = AsyncConnectionPool(
            database.location.url,
            kwargs={"connect_timeout": _DATABASE_SECONDS, "tcp_user_timeout": 15_000, "client_encoding": "UTF8"},
            configure=database.prepare,
            check=AsyncConnectionPool.check_connection,
            min_size=1,
            max_size=2,
            timeout=_DATABASE_SECONDS,
            open=False,
        )
        async with pool, app.open_async(pool):
            tasks: list[asyncio.Task[Any]] = [asyncio.create_task(self._work(app, *each)) for each in slots.items()]
            tasks.append(asyncio.create_task(connector.failed.wait()))
            try:
                done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                done.pop().result()
            finally:
                await stop_all(tasks, _FINISH_SECONDS + _DATABASE_SECONDS)

    async def _work(self, app: procrastinate.App, queue: Queue, slots: int) -> None:
        await app.run_worker_async(
            queues=[queue.value],
            concurrency=slots,
            # Listening costs a connection, and only a webhook is in that much of a hurry.
            listen_notify=queue is Queue.OUTBOUND,
            fetch_job_polling_interval=_POLL_SECONDS,
            update_heartbeat_interval=self._settings.takeover_seconds / 4,
            stalled_worker_timeout=self._settings.takeover_seconds * 10,
            shutdown_graceful_timeout=_FINISH_SECONDS,
            install_signal_handlers=False,
            delete_jobs="always",
        )

    def _app(self, connector: _Connector) -> procrastinate.App:
        app, registry = procrastinate.App(connector=connector), self._registry
        # Without end: a run counts its own attempts, and a delivery schedules its own retries.
        retry = procrastinate.RetryStrategy(wait=1, linear_wait=2)

        @app.task(name=Task.ADVANCE.value, retry=retry)
        async def advance_run(run: str, step: int) -> None:
            await _logged(registry, Task.ADVANCE, advance(registry, self._examiners, run, step))

        @app.task(name=Task.DELIVER.value, retry=retry)
        async def deliver_event(delivery: str, step: int) -> None:
            await _logged(registry, Task.DELIVER, deliver(registry, delivery, step))

        @app.task(name=Task.SYNC.value, retry=retry)
        async def sync_advisories(ecosystem: str) -> None:
            await _logged(registry, Task.SYNC, sync_process.run_sync(registry, ecosystem))

        return app

    async def _look_around(self) -> None:
        registry = self._registry
        await self._examiners.close_idle()
        async with registry.database.transaction() as connection:
            if taken := await jobs.take_over(connection, timedelta(seconds=self._settings.takeover_seconds)):
                await registry.audit.record(connection, Record("jobs.taken_over", detail={"tasks": taken}))
        await sync_process.queue_due(registry)
        if self._scheduled_at is None or time.monotonic() - self._scheduled_at > _SCHEDULE_SECONDS:
            await queue_overdue(registry, datetime.now(UTC))
            async with registry.database.connection() as connection:
                await webhooks.forget_deliveries(
                    connection, timedelta(days=registry.config.settings.webhooks.keep_days)
                )
            self._scheduled_at = time.monotonic()


async def _logged(registry: RegistryContext, task: Task, job: Awaitable[None]) -> None:
    began = time.perf_counter()
    try:
        await job
    except Exception as error:
        registry.on_job_ended(task.value, False, began)
        log.warning("a job (%s) failed, and will be tried again", task, exc_info=error)
        raise
    registry.on_job_ended(task.value, True, began)


async def _keep_doing(what: str, work: Callable[[], Awaitable[None]], pause: float) -> None:
    # Each cause once: a lost connection may be followed by a refusal that says why.
    told: set[str] = set()
    while True:
        try:
            await work()
            told.clear()
        except Exception as error:
            if (cause := str(error) if isinstance(error, SentinelError) else type(error).__name__) not in told:
                log.warning("%s failed (%s); the worker will keep trying", what, cause)
                told.add(cause)
        if (task := asyncio.current_task()) and task.cancelling():
            # The cancellation was replaced, on its way up, by an error from a database that is down.
            raise asyncio.CancelledError
        await asyncio.sleep(pause)
