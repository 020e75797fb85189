"""Gives every leaf of a call's arguments its role."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from typing import NamedTuple

from sentinel_gate.kernel.addresses import is_url, only_addresses, possible_recipients
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.paths import ANY_ITEM, Path, Pattern, is_leaf, matches, walk
from sentinel_gate.kernel.tools import PROGRAMS, ArgumentRole, Role, Tool

_FIELD_NAME = re.compile(r"(?=.{1,40}$)[_$@]{0,2}[A-Za-z0-9]+(?:[_-][A-Za-z0-9]+){0,3}_?")
# List indexes as forms write them, separators, accents, and the blank characters that count as letters.
_IGNORED_IN_KEY = re.compile("\\[[0-9]*\\]|[\\W_\u115f\u1160]")
# These roles loosen a verdict, so they hold only exactly where they were declared.
_EXEMPTING = (Role.PLAIN, Role.QUOTE)


class Named(NamedTuple):
    """A target, a ref or a folder: a value that says who or what is acted on."""

    path: Path
    role: Role
    kind: str
    value: Json
    # False where the gate inferred the role. Such a value can tighten a verdict, and never loosen one.
    declared: bool = True


class Content(NamedTuple):
    path: Path
    value: Json


class Quote(NamedTuple):
    path: Path
    value: str


class Program(NamedTuple):
    """Text that the tool runs. `steps.py` parses it."""

    path: Path
    role: Role
    value: Json


Leaf = Named | Content | Quote | Program


def leaves(tool: Tool, arguments: Json, fields: Collection[str] = ()) -> Iterator[Leaf]:
    """Every leaf but the `plain` ones. A key can carry data too, so a key that nothing declares counts as a leaf.

    `fields` are the keys that the tool's schemas name. If they name none, ordinary top-level keys are taken for fields.
    """
    for path, value in walk(arguments):
        if path and isinstance(key := path[-1], str):
            is_field = key in fields if fields else len(path) == 1 and is_field_name(key)
            if not is_field and not _declares_key(tool, path):
                yield from _undeclared(path, key, path[:-1])
        if not is_leaf(value):
            continue
        declared = _role_at(tool, path)
        if declared is None:
            yield from _look_alikes(tool, path, value)
            yield from _undeclared(path, value, path)
        elif declared.role in PROGRAMS:
            yield Program(path, declared.role, value)
        elif declared.role is Role.QUOTE:
            yield Quote(path, value) if isinstance(value, str) else Content(path, value)
        elif declared.role is not Role.PLAIN:
            yield Named(path, declared.role, declared.kind, value)


def as_content(quote: Quote) -> Iterator[Named | Content]:
    return _undeclared(quote.path, quote.value, quote.path)


def values_at(value: Json, pattern: Pattern, fields: Collection[str]) -> list[Json]:
    """The values at `pattern`. Null counts as absent.

    Raises `TypeError` for a container of the wrong sort on the way. Raises `KeyError` for a key such as `Amount` where
    the rule reads `amount`, since the tool may take one for the other, unless its schema has both among its `fields`.
    """
    found = [value]
    for step in pattern:
        if not all(isinstance(item, list if step == ANY_ITEM else dict) for item in found):
            raise TypeError
        others = () if step == ANY_ITEM else (key for item in found for key in item if key != step)
        if any(loose_key(key) == loose_key(step) and not (key in fields and step in fields) for key in others):
            raise KeyError(step)
        below = (child for item in found for child in (item if step == ANY_ITEM else [item.get(step)]))
        found = [child for child in below if child is not None]
    return found


def is_field_name(key: str) -> bool:
    return _FIELD_NAME.fullmatch(key) is not None


def loose_key(key: str) -> str:
    """A key as a forgiving tool reads it: without regard to case, separators or Unicode form.

    Go's JSON decoder, for one, fills the field `channel` from the key `Channel`.
    """
    if key.isascii() and key.isalnum():
        return key.lower()
    return _IGNORED_IN_KEY.sub("", unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", key).upper().casefold()))


def _role_at(tool: Tool, path: Path) -> ArgumentRole | None:
    """The role declared for exactly this path; else that of a target or ref which arrived in another shape.

    So a string sent where a list of recipients was declared, or the other way round, is still a recipient.
    """
    near = None
    for declared in tool.roles:
        if declared.pattern[0] in (path[0], ANY_ITEM):
            if matches(declared.pattern, path):
                return declared
            if near is None and declared.role not in _EXEMPTING and _reshaped(declared.pattern, path):
                near = declared
    return near


def _reshaped(pattern: Pattern, path: Path) -> bool:
    def in_place() -> bool:
        return all(wanted in (ANY_ITEM, step) for wanted, step in zip(pattern, path, strict=False))

    def lists_aside() -> bool:
        return [wanted for wanted in pattern if wanted != ANY_ITEM] == [key for key in path if isinstance(key, str)]

    return in_place() or lists_aside()


def _look_alikes(tool: Tool, path: Path, value: Json) -> Iterator[Named | Program]:
    """The value as a target or ref, if a forgiving tool would take its keys for those of a declared one."""
    loose = tuple([loose_key(step) if isinstance(step, str) else step for step in path])
    joined = "".join([step for step in loose if isinstance(step, str)])
    for declared in tool.roles:
        if declared.role not in _EXEMPTING:
            pattern = tuple([step if step == ANY_ITEM else loose_key(step) for step in declared.pattern])
            if _reshaped(pattern, loose) or "".join(pattern).replace(ANY_ITEM, "") == joined:
                if declared.role in PROGRAMS:
                    yield Program(path, declared.role, value)
                else:
                    yield Named(path, declared.role, declared.kind, value, declared=False)


def _declares_key(tool: Tool, path: Path) -> bool:
    return any(matches(declared.pattern[: len(path)], path) for declared in tool.roles)


def _undeclared(path: Path, value: Json, under: Path) -> Iterator[Named | Content]:
    """A URL or an address is a target even where nobody declared one. `under` holds the keys that lead to the value."""
    text = value.strip() if isinstance(value, str) else ""
    if is_url(text):
        yield Named(path, Role.TARGET, "url", text, declared=False)
        return
    addresses = only_addresses(text)
    if not addresses:
        yield Content(path, value)
        addresses = possible_recipients(text, [key for key in under if isinstance(key, str)])
    yield from (Named(path, Role.TARGET, "email", address, declared=False) for address in addresses)
