"""SQL whose parameters are written `$name::type`, in the form that libpq takes."""

import re
from collections.abc import Mapping
from datetime import timedelta
from typing import NamedTuple

from psycopg import AsyncRawCursor
from psycopg.pq import Format

from sentinel_gate.store.database import Connection

_PARAMETER = re.compile(r"\$(\w+)::(\w+)")


class Statement:
    def __init__(self, text: str) -> None:
        types = dict(_PARAMETER.findall(text))
        self.names, self.types = list(types), list(types.values())
        self.text = _PARAMETER.sub(lambda found: f"${self.names.index(found[1]) + 1}::{found[2]}", text).encode()
        # Text as it is, too: in the other format a NUL would end it unnoticed.
        self.formats = [Format.BINARY if type in ("bytea", "text") else Format.TEXT for type in self.types]

    def bind(self, values: Mapping[str, object]) -> "Bound":
        given = map(values.__getitem__, self.names)
        return Bound(self, [value if value is None or type(value) is bytes else _written(value) for value in given])


class Bound(NamedTuple):
    statement: Statement
    parameters: list[bytes | None]

    @property
    def size(self) -> int:
        return sum(map(len, filter(None, self.parameters)))

    async def run(self, connection: Connection) -> bool:
        """In the caller's transaction. True if it gave a row."""
        typed = zip(self.parameters, self.statement.types, strict=True)
        values = [value if value is None or type == "bytea" else value.decode() for value, type in typed]
        return (await AsyncRawCursor(connection).execute(self.statement.text, values)).rowcount > 0


def _written(value: object) -> bytes:
    return (f"{value.total_seconds():f} seconds" if type(value) is timedelta else str(value)).encode()
