"""Masks audit records and writes them. Those of a conversation's unit of work are written by its commit instead."""

from collections.abc import Callable, Collection
from dataclasses import replace

from sentinel_gate.audit.redaction import Redactor
from sentinel_gate.store import audit
from sentinel_gate.store.audit import Record
from sentinel_gate.store.database import Connection, Database

_LONGEST_TOOL_NAME = 128


class AuditLog:
    def __init__(
        self, database: Database, redactor: Redactor, declared_tools: Collection[str], count: Callable[[str], None]
    ) -> None:
        """`count` is told the kind of each record, for the metrics."""
        self.redactor = redactor
        self._database = database
        self._declared_tools = declared_tools
        self._count = count

    async def record(self, connection: Connection, record: Record) -> None:
        """In the caller's transaction, so that a change and its record commit together."""
        tool = record.tool and self.tool_name(record.tool)
        await audit.append(connection, replace(record, tool=tool, detail=self.redactor.mask(record.detail)))
        self._count(record.kind)

    async def record_alone(self, record: Record) -> None:
        async with self._database.connection() as connection:
            await self.record(connection, record)

    def tool_name(self, tool: str, redactor: Redactor | None = None) -> str:
        """An undeclared tool's name is whatever the agent wrote. `redactor` knows its conversation's credentials."""
        if tool in self._declared_tools:
            return tool
        return (redactor or self.redactor).text(tool) if len(tool) <= _LONGEST_TOOL_NAME else "[a long name]"
