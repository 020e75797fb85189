"""Runs the checks in order. One that needs what an earlier one found missing has not run, and says so."""

import asyncio
import os
import re
import secrets
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import psycopg

from sentinel_gate.audit.redaction import Redactor
from sentinel_gate.config.load import Configuration, load
from sentinel_gate.errors import SentinelError
from sentinel_gate.maintenance.doctor import database, machine, network
from sentinel_gate.maintenance.doctor.database import Patient
from sentinel_gate.maintenance.doctor.results import Result, Results, attempt, not_run, ok, problem, stopped_by, warning
from sentinel_gate.store import migrate
from sentinel_gate.store.cluster import database_is_there
from sentinel_gate.store.database import connect, locate, one
from sentinel_gate.store.postgres import is_installed

Check = Callable[[Patient], Awaitable[Results]]

_OF_ANY_DATABASE: dict[str, Check] = {"database": database.server, "migrations": database.migrations}
_OF_ITS_TABLES: dict[str, Check] = {
    "api-keys": database.api_keys,
    "approvers": database.approvers,
    "definitions": database.definitions,
    "advisories": database.advisories,
    "jobs": database.jobs,
}
_IN_DATABASE = (*_OF_ANY_DATABASE, "secret-key", "audit-trail", *_OF_ITS_TABLES)
# "sentinel.yaml:7: tools.pay.run.headers.Authorization: ". What follows is a cause, and not that key's value.
_PLACE_OF_A_FAULT = re.compile(r"^(.+?:\d+: [^:\n]+: )", re.MULTILINE)


def examine(file: Path, url: str, *, server_expected: bool, whole_trail: bool) -> Iterator[tuple[str, Result]]:
    config, found = _configuration(file)
    redactor = Redactor(secrets.token_bytes(32), config.secrets if config else ())

    def configured(check: Callable[[Configuration], Results]) -> Results:
        return attempt(partial(check, config)) if config else not_run("it needs the configuration")

    def served(check: Callable[[Configuration], Coroutine[None, None, Results]]) -> Results:
        if config and not config.needs_variables:
            return not_run("it needs the variables that the configuration names")
        return configured(lambda loaded: asyncio.run(check(loaded)))

    def checks() -> Iterator[tuple[str, Results]]:
        yield "configuration", found
        yield "home", attempt(machine.home)
        yield "disk", attempt(machine.disk)
        yield from _of_database(config, whole_trail).items()
        yield "detector", configured(machine.detector)
        yield "console", configured(machine.console)
        yield "upstreams", served(network.upstreams)
        yield "endpoints", served(network.endpoints)
        yield "sandbox", attempt(machine.sandbox)
        yield "server", attempt(partial(network.server, url, expected=server_expected))

    for name, results in checks():
        for result in results:
            message = redactor.scrub(result.message)
            pieces = _PLACE_OF_A_FAULT.split(message) if name == "configuration" else [message]
            yield name, replace(result, message="".join(map(redactor.text, pieces)))


def _configuration(file: Path) -> tuple[Configuration | None, Results]:
    if not os.path.lexists(file):
        return None, problem(f"cannot find {file}", "Draft one with 'sentinel init', or name yours with --config.")
    try:
        config = load(file, need_variables=False)
    except SentinelError as error:
        return None, problem(str(error), "Mend the file.")
    found = [result for said in config.warnings for result in warning(said, "Mend the file, unless that is meant.")]
    try:
        config = load(file)
    except SentinelError as error:
        return config, problem(str(error), "Set it in the environment that the server has.") + found
    return config, found or ok(f"{file} (agents: {len(config.settings.agents)}, tools: {len(config.tools)})")


def _of_database(config: Configuration | None, whole_trail: bool) -> dict[str, Results]:
    found = dict.fromkeys(_IN_DATABASE, not_run("it needs the database"))
    found["secret-key"] = attempt(lambda: asyncio.run(database.secret(None)))
    try:
        if not database_is_there():
            how = "this machine's PostgreSQL" if is_installed() else "PostgreSQL, which it fetches from conda-forge"
            remedy = f"The first 'sentinel serve' makes one with {how}. Or set SENTINEL_DATABASE_URL."
            return found | {"database": warning("there is none yet", remedy)}
        with locate() as location:
            return found | asyncio.run(_in_database(location.url, config, whole_trail))
    except (SentinelError, OSError, psycopg.Error) as error:
        remedy = "Start it, or mend SENTINEL_DATABASE_URL. For the embedded one, run as the user who made it."
        return found | {"database": problem(stopped_by(error)[0].message, remedy)}


async def _in_database(url: str, config: Configuration | None, whole_trail: bool) -> dict[str, Results]:
    async with await connect(url) as connection:
        await connection.execute("SET default_transaction_read_only = on")
        unchecked = not_run("no server has used this database yet")
        try:
            migrated = bool(await migrate.applied(connection))
            deployment = await one(connection, "SELECT * FROM deployment") if migrated else None
        except (psycopg.errors.InsufficientPrivilege, migrate.Clash):
            # The checks of any database say why.
            migrated, deployment, unchecked = False, None, not_run("it needs to read Sentinel's tables")
        patient = Patient(connection, config, deployment, whole_trail)
        checks = _OF_ANY_DATABASE | {"secret-key": database.secret} | (_OF_ITS_TABLES if migrated else {})
        checks |= {"audit-trail": database.trail} if deployment else {}
        found = dict.fromkeys(_IN_DATABASE, unchecked)
        for name, check in checks.items():
            try:
                found[name] = await check(patient)
            except Exception as error:
                found[name] = stopped_by(error)
        return found
