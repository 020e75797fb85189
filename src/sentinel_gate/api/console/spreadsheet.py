"""Audit records as CSV in which no spreadsheet finds a formula."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping

from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.visible import visible

_NUMBERS = ("id", "seq")
_TEXTS = ("kind", "actor", "agent", "conversation", "tool", "verdict")
# The mark tells Excel that the file is UTF-8.
HEADER = "\ufeff" + ",".join((*_NUMBERS, "at", *_TEXTS, "detail")) + "\r\n"

# A cell that starts with anything but a letter could be read as a formula, a number or a date. And where the list
# separator is a semicolon, a spreadsheet takes no notice of our quotes, and starts a cell after each one.
_RISKY_START = re.compile(r"^(?=[^A-Za-z{])|(?<=;)")


def rows(records: Iterable[Mapping[str, Json]]) -> str:
    out = io.StringIO()
    csv.writer(out, quoting=csv.QUOTE_NONNUMERIC).writerows(
        [*(record[name] for name in _NUMBERS), record["at"], *(_text(record[name]) for name in _TEXTS), _json(record)]
        for record in records
    )
    return out.getvalue()


def _text(value: str | None) -> str:
    return _RISKY_START.sub("'", visible(value or ""))


def _json(record: Mapping[str, Json]) -> str:
    """An escape keeps it the same JSON, where an apostrophe would not."""
    return _text(json.dumps(record["detail"]).replace(";", "\\u003b"))
