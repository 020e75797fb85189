"""The operator's lists of trusted values, by kind. `*` stands for any run of characters within one part."""

import fnmatch
import re
from collections.abc import Callable, Iterable, Mapping

from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.kinds import has_own_form, normal_form, parse_url

# Stands in for "*" while an entry goes through its kind's parser.
_WILD = "x0wild0x"


class Allowlists:
    def __init__(self, entries: Mapping[str, Iterable[str]]) -> None:
        self._kinds = frozenset(entries)
        self._exact: set[tuple[str, str]] = set()
        self._patterns: dict[str, list[Callable[[str], object]]] = {}
        for kind, values in entries.items():
            for entry in values:
                form = entry_form(kind, entry)
                if _WILD in form:
                    self._patterns.setdefault(kind, []).append(_url_glob(form) if kind == "url" else _glob(form))
                else:
                    self._exact.add((kind, form))

    def allows(self, kind: str, value: Json) -> bool:
        if kind not in self._kinds or (form := normal_form(kind, value)) is None:
            return False
        if not has_own_form(kind) and isinstance(value, str):
            form = value
        return (kind, form) in self._exact or any(match(form) for match in self._patterns.get(kind, ()))


def entry_form(kind: str, entry: str) -> str:
    """Raises `ValueError` for an entry that could never match."""
    marked = entry.replace("*", _WILD)
    if entry == "*" or (entry and not has_own_form(kind)):
        return marked
    form = normal_form(kind, marked)
    if form is None:
        example = {"email": "*@example.com", "url": "https://example.com/docs/*", "host": "*.example.com"}
        hint = f", such as '{example[kind]}'" if kind in example else ""
        raise ValueError(f"'{entry}' is not one {kind} or a pattern for one{hint}")
    return form


def _glob(form: str) -> Callable[[str], object]:
    literal = re.sub(r"([?\[])", r"[\1]", form)
    return re.compile(fnmatch.translate(literal.replace(_WILD, "*"))).match


def _url_glob(form: str) -> Callable[[str], object]:
    """Host and path are matched apart, so that a `*` in the host cannot reach into the path."""
    if form == _WILD:
        return bool
    entry = parse_url(form)
    assert entry is not None
    host, tail = _glob(entry.host), _glob(entry.path + entry.rest)

    def match(value: str) -> object:
        url = parse_url(value)
        same_service = url and (url.scheme, url.port) == (entry.scheme, entry.port)
        return url and same_service and host(url.host) and tail(url.path + url.rest)

    return match
