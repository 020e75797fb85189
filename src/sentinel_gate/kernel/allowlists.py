"""The operator's lists of trusted values, by kind. `*` stands for any run of characters within one part."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.kinds import has_own_form, normal_form, parse_url

# Stands in for "*" while an entry goes through its kind's parser.
_WILD = "x0wild0x"
_KEY_LENGTH = 5


class Allowlists:
    def __init__(self, entries: Mapping[str, Iterable[str]]) -> None:
        self._kinds = frozenset(entries)
        self._exact: set[tuple[str, str]] = set()
        self._patterns: dict[str, _Patterns] = {}
        for kind, values in entries.items():
            self._patterns[kind] = _Patterns(of_urls=kind == "url")
            for entry in values:
                form = entry_form(kind, entry)
                if _WILD in form:
                    self._patterns[kind].add(form)
                else:
                    self._exact.add((kind, form))

    def allows(self, kind: str, value: Json) -> bool:
        if kind not in self._kinds or (form := normal_form(kind, value)) is None:
            return False
        if not has_own_form(kind) and isinstance(value, str):
            form = value
        return (kind, form) in self._exact or self._patterns[kind].match(form)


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


class _Patterns:
    """Each is filed under a few characters that any match must hold, so a value is tried against only a few of them."""

    def __init__(self, *, of_urls: bool) -> None:
        self._of_urls = of_urls
        # The empty key is for those with too few characters of their own.
        self._by_key: defaultdict[str, list[tuple[tuple[str, ...], ...]]] = defaultdict(list)
        self._has_all = False

    def add(self, form: str) -> None:
        if form == _WILD:
            self._has_all = True
            return
        keys = (key for literal in form.split(_WILD) for key in _keys(literal))
        emptiest = min(keys, key=lambda key: len(self._by_key.get(key, ())), default="")
        self._by_key[emptiest].append(tuple(tuple(part.split(_WILD)) for part in self._parts(form)))

    def match(self, form: str) -> bool:
        if self._has_all or not self._by_key:
            return self._has_all
        parts, keys = self._parts(form), self._by_key.keys() & {"", *_keys(form)}
        return any(all(map(_fits, pattern, parts)) for key in keys for pattern in self._by_key[key])

    def _parts(self, form: str) -> tuple[str, ...]:
        """A URL's are matched apart, so that a `*` in the host cannot reach into the path."""
        if not self._of_urls:
            return (form,)
        url = parse_url(form)
        assert url is not None
        return url.host, url.path + url.rest, url.scheme.replace(_WILD, "*"), url.port


def _keys(text: str) -> list[str]:
    return [text[start : start + _KEY_LENGTH] for start in range(len(text) - _KEY_LENGTH + 1)]


def _fits(literals: tuple[str, ...], text: str) -> bool:
    """Whether `text` is the `literals` in order, with anything between them."""
    if len(literals) == 1:
        return text == literals[0]
    first, *middle, last = literals
    at, end = len(first), len(text) - len(last)
    if at > end or not (text.startswith(first) and text.endswith(last)):
        return False
    for literal in middle:
        if (at := text.find(literal, at, end)) < 0:
            return False
        at += len(literal)
    return True
