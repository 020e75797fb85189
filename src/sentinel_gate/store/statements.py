"""SQL that is put together from pieces, and bound in the form that libpq takes. A parameter is written `%s::type`."""

import itertools
import json
import re
from collections.abc import Iterable
from datetime import timedelta
from functools import lru_cache
from typing import NamedTuple

from psycopg import AsyncRawCursor
from psycopg.pq import Format
from psycopg.rows import TupleRow, tuple_row

from sentinel_gate.store.database import Connection

_PARAMETER = re.compile(r"%s::(\w+(?:\[\])?)")


class Sql(NamedTuple):
    """A statement or a piece of one, with a value for each of its parameters. No value is ever part of `text`."""

    text: str
    values: tuple[object, ...] = ()

    @classmethod
    def join(cls, pieces: Iterable["Sql"]) -> "Sql":
        texts, values = zip(*pieces, strict=True)
        return cls(" ".join(texts), tuple(itertools.chain.from_iterable(values)))

    def bind(self) -> "Bound":
        parameters = [value if value is None or type(value) is bytes else _as_text(value) for value in self.values]
        return Bound(_statement(self.text), parameters)

    async def evaluate(self, connection: Connection) -> str | None:
        """The value of this expression, as text."""
        rows = await Sql(f"SELECT ({self.text})::text", self.values).bind().run(connection)
        value: str | None = rows[0][0]
        return value


class Statement:
    def __init__(self, text: str) -> None:
        numbers = itertools.count(1)
        self.types = _PARAMETER.findall(text)
        self.text = _PARAMETER.sub(lambda found: f"${next(numbers)}::{found[1]}", text).encode()
        # Text goes in the binary format too: in the other, a NUL would end it unnoticed.
        self.formats = [Format.BINARY if type in ("bytea", "text") else Format.TEXT for type in self.types]


_statement = lru_cache(maxsize=None)(Statement)


class Bound(NamedTuple):
    statement: Statement
    parameters: list[bytes | None]

    @property
    def size(self) -> int:
        return sum(map(len, filter(None, self.parameters)))

    async def run(self, connection: Connection) -> list[TupleRow]:
        """Runs it in the caller's transaction, and gives its rows."""
        typed = zip(self.parameters, self.statement.types, strict=True)
        values = [value if value is None or type == "bytea" else value.decode() for value, type in typed]
        cursor = await AsyncRawCursor(connection, row_factory=tuple_row).execute(self.statement.text, values)
        return await cursor.fetchall()


def _as_text(value: object) -> bytes:
    if type(value) is timedelta:
        return f"{value.total_seconds():f} seconds".encode()
    if type(value) is list:
        # A list of the gate's own ids, or of numbers. For those, an array is written as JSON is, but in braces.
        return f"{{{json.dumps(value)[1:-1]}}}".encode()
    return str(value).encode()
