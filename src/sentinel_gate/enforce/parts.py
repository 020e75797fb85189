"""What every step of the gate works with."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace

from psycopg.conninfo import conninfo_to_dict

from sentinel_gate.audit.redaction import Redactor
from sentinel_gate.config.load import Configuration
from sentinel_gate.enforce.capacity import Bulkheads
from sentinel_gate.enforce.observer import Observer
from sentinel_gate.enforce.waiting import Waiting
from sentinel_gate.store import audit
from sentinel_gate.store.audit import Record
from sentinel_gate.store.database import Connection, Database, Location, connect
from sentinel_gate.store.fairness import FairDatabase
from sentinel_gate.store.keyring import Keyring, open_keyring
from sentinel_gate.store.migrate import migrate

_LONGEST_RECORDED_NAME = 128


@dataclass(frozen=True)
class Parts:
    config: Configuration
    database: Database
    keyring: Keyring
    redactor: Redactor
    waiting: Waiting
    # Where this server listens.
    own_url: str = ""
    observer: Observer = field(default_factory=Observer)
    bulkheads: Bulkheads = field(default_factory=Bulkheads)

    @property
    def url(self) -> str:
        """Where people reach this deployment."""
        return (self.config.settings.public_url or self.own_url).rstrip("/")

    def under(self, config: Configuration) -> "Parts":
        """The same, with another configuration. The old secrets stay masked: a tool may still echo one."""
        for secret in config.secrets:
            self.redactor.learn(secret, secret)
        return replace(self, config=config, waiting=Waiting(self.database))

    def approval_url(self, approval: str) -> str:
        """For programs."""
        return f"{self.url}/v1/approvals/{approval}"

    def approval_page(self, approval: str) -> str:
        """For people."""
        if self.config.settings.console.enabled:
            return f"{self.url}/approvals/?id={approval}"
        return self.approval_url(approval)

    def recorded_name(self, tool: str, redactor: Redactor | None = None) -> str:
        """An undeclared tool's name is whatever the agent wrote. `redactor` is one that knows its conversation."""
        if tool in self.config.tools:
            return tool
        return (redactor or self.redactor).text(tool) if len(tool) <= _LONGEST_RECORDED_NAME else "[a long name]"

    async def record(self, connection: Connection, record: Record) -> None:
        """Every record but those of a turn passes through here on its way to the audit trail."""
        tool = record.tool and self.recorded_name(record.tool)
        await audit.append(connection, replace(record, tool=tool, detail=self.redactor.mask(record.detail)))
        self.observer.recorded(record.kind)

    async def record_alone(self, record: Record) -> None:
        async with self.database.connection() as connection:
            await self.record(connection, record)


@asynccontextmanager
async def open_parts(
    config: Configuration, location: Location, url: str = "", observer: Observer | None = None
) -> AsyncIterator[Parts]:
    """Migrates the database, and refuses a secret key that does not fit it."""
    async with await connect(location.url) as connection:
        await migrate(connection)
        keyring = await open_keyring(connection)
    password = str(conninfo_to_dict(location.url).get("password") or "")
    redactor = Redactor(keyring.derive("masks"), {*config.secrets, keyring.secret, password})
    async with FairDatabase(replace(location, admission=keyring.admission)) as database:
        yield Parts(config, database, keyring, redactor, Waiting(database), url, observer or Observer())
