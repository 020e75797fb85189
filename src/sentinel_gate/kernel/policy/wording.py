"""Fills the {names} in a rule's message with the arguments concerned."""

import json
import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from sentinel_gate.kernel.conversation import Origin
from sentinel_gate.kernel.credentials import is_secret_name
from sentinel_gate.kernel.facts import Facts, Traced
from sentinel_gate.kernel.paths import show

T = TypeVar("T")

_PLACEHOLDER = re.compile(r"\{(unknown|listed|links|composed|copied|flagged|protected|secret|chosen|why)\}")
_MOST_NAMED = 3
_LONGEST_VALUE = 200


def fill(message: str, facts: Facts) -> str:
    return _PLACEHOLDER.sub(lambda found: _concerned(found[1], facts), message) if "{" in message else message


def _concerned(name: str, facts: Facts) -> str:
    if name == "why":
        return facts.call.note.why
    if name == "composed":
        return _list(facts.composed, show)
    if name == "flagged":
        return _list(facts.from_flagged, show)
    if name in ("protected", "secret"):
        return _list(facts.protected if name == "protected" else facts.secret, _value)
    if name == "chosen":
        return _list([target for target in facts.targets if target.origin in (Origin.APPROVED, Origin.LINKED)], _value)
    if name == "copied":
        return _list([path for path, _ in facts.copied], show)
    among, origin = (facts.links, Origin.UNKNOWN) if name == "links" else ((*facts.targets, *facts.refs), Origin(name))
    return _list([traced for traced in among if traced.origin is origin], _value)


def _value(traced: Traced) -> str:
    path, value = show(traced.path), json.dumps(traced.value, ensure_ascii=False)
    hidden = is_secret_name(traced.kind) or is_secret_name(path) or len(value) > _LONGEST_VALUE
    return f"the value of {path}" if hidden else f"{value} ({path})"


def _list(items: Sequence[T], name: Callable[[T], str]) -> str:
    more = f" and {len(items) - _MOST_NAMED} more" if len(items) > _MOST_NAMED else ""
    return ", ".join(map(name, items[:_MOST_NAMED])) + more
