"""Gives every leaf of a call's arguments its role."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.paths import ANY_ITEM, Path, Pattern, is_leaf, matches, walk
from sentinel_gate.kernel.prose import trim_link
from sentinel_gate.kernel.tools import ArgumentRole, Role, Tool

_FIELD_NAME = re.compile(r"(?=.{1,40}$)[_$@]{0,2}[A-Za-z0-9]+(?:[_-][A-Za-z0-9]+){0,3}_?")
_SCHEME = r"[a-z][a-z0-9+.-]{0,30}://|(?:mailto|javascript|data|tel|sms):(?=\S)|www\."
_WHOLE_URL = re.compile(rf"(?:{_SCHEME})\S*", re.IGNORECASE)
# Wider than what parses as an address, on purpose: a near miss is a target of unknown origin, not content.
_ADDRESS_LIKE = re.compile(r"[^\s@/]+@[^\s/]+\.[^\W\d][^\s./]*\.?")
_NAMED_ADDRESS = re.compile(r"[^<>@\n]{0,100}<[^\s<>]{1,100}@[^\s<>]{1,260}>")
_LONGEST_ADDRESS = 500
# Chat and mail programs turn a bare domain into a link too. File names look the same, so one counts only with a path
# or under a common top-level domain.
_COMMON_DOMAINS = "com|net|org|io|co|info|biz|xyz|top|site|online|link|click|shop|app|dev|me|tv|ly|us|uk|de|eu|ru|cn"
_BARE_DOMAIN = (
    r"(?:(?<![\w@./-])|(?<=\.\.))(?:[\w-]{1,63}\.){1,8}"
    rf"(?:[a-z]{{2,24}}(?=[/?]\w)|(?:{_COMMON_DOMAINS})(?![\w@-]|\.\w))"
)
_LINK = re.compile(
    rf"(?:https?:/|(?<![a-z0-9])(?:{_SCHEME})|(?<=[(\"'=])//(?=\w)|{_BARE_DOMAIN})[^\s<>\"\]]*", re.IGNORECASE
)
_INNER_LINK = re.compile(r"(?=https?:/)|(?<!/)(?=www\.)", re.IGNORECASE)
_MAY_HOLD_LINK = re.compile(r"[.:/]\S")


class Named(NamedTuple):
    """A target or a ref: a value that says who or what is acted on."""

    path: Path
    role: Role
    kind: str
    value: Json
    declared: bool = True


class Content(NamedTuple):
    path: Path
    value: Json


def leaves(tool: Tool, arguments: Json, fields: Collection[str] = ()) -> Iterator[Named | Content]:
    """Every leaf but the `plain` ones. A key can carry anything too, so one that nothing declares is a leaf.

    `fields` are the keys that the tool's schemas name. If they name none, ordinary top-level keys are taken for fields.
    """
    for path, value in walk(arguments):
        if path and isinstance(key := path[-1], str):
            is_field = key in fields if fields else len(path) == 1 and is_field_name(key)
            if not is_field and not _declares_key(tool, path):
                yield from _undeclared(path, key)
        if not is_leaf(value):
            continue
        declared = _role_at(tool, path)
        if declared is None:
            yield from _undeclared(path, value)
        elif declared.role is not Role.PLAIN:
            yield Named(path, declared.role, declared.kind, value)


def links(text: str) -> list[str]:
    return [trim_link(found) for found in _LINK.findall(text)] if _MAY_HOLD_LINK.search(text) else []


def links_within(link: str) -> list[str]:
    return [trim_link(inner) for inner in filter(None, _INNER_LINK.split(link))][1:]


def is_field_name(key: str) -> bool:
    return _FIELD_NAME.fullmatch(key) is not None


def _role_at(tool: Tool, path: Path) -> ArgumentRole | None:
    """The role declared for exactly this path; else that of a target or ref which arrived in another shape.

    So a string sent where a list of recipients was declared, or the other way round, is still a recipient.
    """
    near = None
    for declared in tool.roles:
        if declared.pattern[0] in (path[0], ANY_ITEM):
            if matches(declared.pattern, path):
                return declared
            if near is None and declared.role is not Role.PLAIN and _reshaped(declared.pattern, path):
                near = declared
    return near


def _reshaped(pattern: Pattern, path: Path) -> bool:
    def in_place() -> bool:
        return all(wanted in (ANY_ITEM, step) for wanted, step in zip(pattern, path, strict=False))

    def lists_aside() -> bool:
        return [wanted for wanted in pattern if wanted != ANY_ITEM] == [key for key in path if isinstance(key, str)]

    return in_place() or lists_aside()


def _declares_key(tool: Tool, path: Path) -> bool:
    return any(matches(declared.pattern[: len(path)], path) for declared in tool.roles)


def _undeclared(path: Path, value: Json) -> Iterator[Named | Content]:
    text = value.strip() if isinstance(value, str) else ""
    if _WHOLE_URL.fullmatch(text):
        yield Named(path, Role.TARGET, "url", text, declared=False)
    elif addresses := _addresses(text):
        yield from (Named(path, Role.TARGET, "email", address, declared=False) for address in addresses)
    else:
        yield Content(path, value)


def _addresses(text: str) -> list[str]:
    """The addresses in `text`, if it holds nothing else."""
    if "@" not in text:
        return []
    found = []
    for part in filter(None, map(str.strip, re.split(r"[,;\n]", text))):
        if _NAMED_ADDRESS.fullmatch(part):
            found.append(part)
            continue
        words = part.split()
        if not all(len(word) <= _LONGEST_ADDRESS and _ADDRESS_LIKE.fullmatch(word) for word in words):
            return []
        found += words
    return found
