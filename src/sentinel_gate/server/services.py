"""The services that a server, a worker and some commands start with. Each class is handed the few that it uses."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import cached_property

from psycopg.conninfo import conninfo_to_dict

from sentinel_gate.audit.log import AuditLog
from sentinel_gate.audit.redaction import Redactor
from sentinel_gate.config.load import Configuration
from sentinel_gate.config.urls import Urls
from sentinel_gate.enforce.observer import Observer
from sentinel_gate.registry.context import RegistryContext
from sentinel_gate.store.database import Database, Location, connect
from sentinel_gate.store.fairness import FairDatabase
from sentinel_gate.store.keyring import Keyring, open_keyring
from sentinel_gate.store.migrate import migrate


@dataclass(frozen=True)
class Services:
    config: Configuration
    database: Database
    keyring: Keyring
    redactor: Redactor
    observer: Observer
    # The URL that this server listens on.
    listening_on: str

    @cached_property
    def urls(self) -> Urls:
        return Urls.of(self.config.settings, self.listening_on)

    @cached_property
    def audit(self) -> AuditLog:
        return AuditLog(self.database, self.redactor, self.config.tools, self.observer.recorded)

    @cached_property
    def registry(self) -> RegistryContext:
        return RegistryContext(self.config, self.database, self.keyring, self.audit, self.observer.worked)

    def reconfigured(self, config: Configuration) -> "Services":
        """The same, under another configuration. The old secrets stay masked, as a tool may still echo one."""
        for secret in config.secrets:
            self.redactor.learn(secret, secret)
        return replace(self, config=config)


@asynccontextmanager
async def open_services(
    config: Configuration, location: Location, url: str = "", observer: Observer | None = None
) -> AsyncIterator[Services]:
    """Migrates the database, and refuses a secret key that does not fit it."""
    async with await connect(location.url) as connection:
        await migrate(connection)
        keyring = await open_keyring(connection)
    password = str(conninfo_to_dict(location.url).get("password") or "")
    redactor = Redactor(keyring.derive("masks"), {*config.secrets, keyring.secret, password})
    async with FairDatabase(replace(location, admission=keyring.admission)) as database:
        yield Services(config, database, keyring, redactor, observer or Observer(), url)
