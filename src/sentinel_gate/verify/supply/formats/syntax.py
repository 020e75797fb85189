"""Text into data, and data into the expected shapes. No message quotes the file, which may hold a credential."""

import json
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from sentinel_gate.errors import SentinelError
from sentinel_gate.kernel.jsonc import as_plain_json

_DEEPEST_YAML = 32
_LONGEST_TEXT = 4096
_DOTTED_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+)++""")
_MOST_DOTS = 200


class Malformed(SentinelError):
    """Why a file is not what its name says. The caller adds the name."""


def load_json(source: str) -> dict[str, Any]:
    try:
        return table(json.loads(source) if source.strip() else {}, "the top level")
    except json.JSONDecodeError as error:
        raise Malformed(f"invalid JSON at line {error.lineno}: {error.msg}") from error


def load_jsonc(source: str) -> dict[str, Any]:
    """JSON with comments and trailing commas."""
    return load_json(as_plain_json(source))


def load_toml(source: str) -> dict[str, Any]:
    # The library's work grows with the square of a dotted key's length.
    if any(found[0].count(".") > _MOST_DOTS for found in _DOTTED_KEY.finditer(source)):
        raise Malformed("it is nested too deeply")
    try:
        return tomllib.loads(source)
    except tomllib.TOMLDecodeError as error:
        raise Malformed(f"invalid TOML: {error}") from error


def load_yaml(source: str) -> list[dict[str, Any]]:
    """The documents that are not empty, with every scalar as text, so that version 1.10 stays 1.10.

    Built from the parser's events: libyaml's own builder overflows the C stack on deep nesting.
    """
    import yaml

    def build(event: yaml.Event, events: Iterator[yaml.Event], depth: int) -> Any:
        if isinstance(event, yaml.ScalarEvent):
            return None if not event.style and event.value in ("", "~", "null") else event.value
        if isinstance(event, yaml.AliasEvent):
            raise Malformed("it uses a YAML alias, which no package manager writes")
        if depth > _DEEPEST_YAML:
            raise Malformed("it is nested too deeply")
        parts = []
        while not isinstance(inner := next(events), yaml.CollectionEndEvent):
            parts.append(build(inner, events, depth + 1))
        if isinstance(event, yaml.SequenceStartEvent):
            return parts
        return dict(zip(map(str, parts[::2]), parts[1::2], strict=True))

    stream = yaml.parse(source, Loader=yaml.CBaseLoader)
    try:
        documents = [build(event, stream, 0) for event in stream if isinstance(event, yaml.NodeEvent)]
    except yaml.MarkedYAMLError as error:
        place = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise Malformed(f"invalid YAML{place}: {error.problem}") from error
    except yaml.YAMLError as error:
        raise Malformed("invalid YAML: it holds control characters") from error
    return [table(document, "the top level") for document in documents if document is not None]


def table(value: object, what: str) -> dict[str, Any]:
    if value is None or value == []:
        return {}
    if not isinstance(value, dict):
        raise Malformed(f"{what} is not a table of names and values")
    return value


def items(value: object, what: str) -> list[Any]:
    if value is None:
        return []
    if not isinstance(value, list):
        raise Malformed(f"{what} is not a list")
    return value


def text(value: object, what: str) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        raise Malformed(f"{what} is not text")
    if len(value) > _LONGEST_TEXT:
        raise Malformed(f"{what[:100]} is longer than {_LONGEST_TEXT:,} characters")
    return value.strip()


def expect_one_of(data: dict[str, Any], *keys: str) -> None:
    """Some other file under a lockfile's name must not read as a lockfile with no packages."""
    if data and not any(key in data for key in keys):
        raise Malformed(f"it has no `{keys[0]}`, so it is not this kind of file")


def matches_by_line(source: str, pattern: str) -> Iterator[tuple[re.Match[str], int]]:
    line, counted = 1, 0
    for found in re.finditer(pattern, source, re.MULTILINE):
        line += source.count("\n", counted, found.start())
        counted = found.start()
        yield found, line


def first_lines(source: str, pattern: str) -> dict[str, int]:
    """The line on which each value of the pattern's group first appears. The parsers keep no positions."""
    lines: dict[str, int] = {}
    for found, line in matches_by_line(source, pattern):
        lines.setdefault(found[1], line)
    return lines
