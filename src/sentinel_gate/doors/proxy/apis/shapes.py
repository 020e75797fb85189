"""Reads JSON whose shape is somebody else's promise."""

import json
import re

from sentinel_gate.errors import SentinelError
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.paths import walk

Object = dict[str, Json]

_NOT_WORDS = frozenset({"type", "media_type", "id", "call_id", "tool_use_id", "cache_control"})
_LONGEST_WORD = 2000
# Members that the APIs define as text, which the model reads whatever it looks like.
_TEXT = ("text", "title", "context", "content")
_NAME = re.compile(r"[\w./:+-]{0,200}", re.ASCII)


class Malformed(SentinelError):
    """A request or a reply does not have the shape that its API documents. The message never quotes a value."""


def object_of(value: Json, what: str) -> Object:
    """Here and below, null is as good as absent, and absent is empty."""
    if value is not None and not isinstance(value, dict):
        raise Malformed(f"{what} must be an object")
    return {} if value is None else value


def objects_of(value: Json, what: str) -> list[Object]:
    if value is not None and not (isinstance(value, list) and all(isinstance(item, dict) for item in value)):
        raise Malformed(f"{what} must be a list of objects")
    return [] if value is None else value


def text_of(holder: Object, key: str) -> str:
    value = holder.get(key)
    if value is not None and not isinstance(value, str):
        raise Malformed(f"'{key}' must be a string")
    return value or ""


def index_of(holder: Object, key: str) -> int:
    value = holder.get(key)
    if type(value) is not int or value < 0:
        raise Malformed(f"'{key}' must be a whole number")
    return value


def parts_of(content: Json) -> list[Object]:
    """Every one of these APIs takes a bare string for a list of one text part."""
    return [{"type": "text", "text": content}] if isinstance(content, str) else objects_of(content, "content")


def read_out(part: Object) -> tuple[str, bool]:
    """The text in a part of any type, and whether something was left out for looking like encoded data."""
    texts, dropped = [], False
    for path, leaf in walk(part):
        if not isinstance(leaf, str) or (not _NOT_WORDS.isdisjoint(path) and _NAME.fullmatch(leaf)):
            continue
        if path[-1] in _TEXT or not _looks_encoded(leaf):
            texts.append(leaf)
        else:
            dropped = True
    return "\n".join(texts), dropped


def words_in(value: Json) -> str:
    """Only for fingerprints, which are stored, so it must not change. It loses text that `read_out` keeps."""
    return "\n".join(
        leaf
        for path, leaf in walk(value)
        if isinstance(leaf, str) and _NOT_WORDS.isdisjoint(path) and not _looks_encoded(leaf)
    )


def _looks_encoded(text: str) -> bool:
    return text.startswith("data:") or (len(text) > _LONGEST_WORD and " " not in text)


def identity_of(part: Object) -> str:
    """Applications move their cache markers from request to request, which changes nothing that the model reads."""
    return json.dumps({key: value for key, value in part.items() if key != "cache_control"}, sort_keys=True)


def dumps(value: Json) -> str:
    return json.dumps(value, separators=(",", ":"))


def loads(data: str) -> Object:
    """For a provider's reply. It may be lenient, because the application is sent only what this gives."""
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        raise Malformed("it is not valid JSON") from None
    return object_of(value, "it")


class _Number(str):
    pass


class _Members(list[tuple[str, Json]]):
    def get(self, key: str) -> Json:
        return dict(self).get(key)


def loads_verbatim(data: str) -> Json:
    """Like `loads`, but duplicate keys and the digits of numbers survive, for `write_verbatim`."""
    return json.loads(data, object_pairs_hook=_Members, parse_int=_Number, parse_float=_Number)


def write_verbatim(value: Json) -> str:
    if isinstance(value, _Members):
        return "{" + ",".join(f"{dumps(key)}:{write_verbatim(member)}" for key, member in value) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(write_verbatim, value)) + "]"
    return value if isinstance(value, _Number) else dumps(value)
