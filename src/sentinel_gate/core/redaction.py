"""Masks credentials: configured secrets by value, others by key name and by shape, in any position."""

import base64
import hmac
import json
import re
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from functools import lru_cache
from itertools import chain
from urllib.parse import quote, quote_plus

from sentinel_gate.core.canonical import Json
from sentinel_gate.core.paths import is_leaf

# A shorter value would be masked inside ordinary words.
SHORTEST_SECRET = 6
# Values found in one record are masked wherever else they stand in it. The bound keeps that linear.
_MOST_FOUND = 64
_SHORT_TEXT = 500
_LONGEST_TEXT = 4_000
_LARGEST_VALUE = 32_000

_SECRET_NAME = (
    r"pass(?:word|wd|phrase|code)|secret|token(?!iz|s_|_count)|credential|authori[sz]ation|cookie|bearer|mnemonic"
    r"|(?:api|access|private|signing|secret|account|auth|license|encryption|master|session|ssh)[ _-]?key"
    r"|session[_-]?id|connection[_-]?string|card[_-]?number"
)
_SHORT_NAME = r"pw|pwd|pass|pin|otp|totp|cvv|cvc|auth|jwt|dsn|sig|signature"
_SECRET_KEY = re.compile(rf"{_SECRET_NAME}|(?:^|_)(?:{_SHORT_NAME})(?:_code)?$|[a-z0-9]_key$")
_HARMLESS_KEY = re.compile(
    r"(?:max|min|total|input|output|prompt|completion)_tokens$"
    r"|(?:idempotency|sort|partition|primary|foreign|public|issue|project|object|cache|row|space)_key$"
)
_NAME = re.compile(r"[\w-]{1,64}")
_MASK = re.compile(r"\[redacted:[0-9a-f]{12}\]")
_CAMEL_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[^A-Za-z0-9]+")

_TOKEN_SHAPES = (
    r"(?:AKIA|ASIA|AGPA|AROA)[A-Z0-9]{16}",
    r"(?:gh[pousr]_|github_pat_|glpat-|npm_|hf_|dop_v1_|shp(?:at|ss|ca)_|whsec_|snt_|sat_|gsk_|xai-)[\w-]{16,}",
    r"(?:sk|rk|pk)_(?:live|test)_\w{10,}",
    r"sk-[\w-]{16,}",
    r"pypi-[\w-]{40,}",
    r"x(?:ox[abeoprs]|app)-[\w-]{10,}",
    r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}",
    r"SG\.[\w-]{16,}\.[\w-]{16,}",
)
# Each pattern is tried only on text that holds one of its clues, in any case: a plain search is far quicker.
# Where a pattern has a group, only the group is the credential. No pattern may fail after an unbounded repeat
# from more than one start, or a long input would take quadratic time.
_SHAPES = tuple(
    (clues.split(), re.compile(pattern))
    for clues, pattern in (
        ("-----begin", r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----[\s\S]*?(?:-----END [A-Z ]{1,50}-----|\Z)"),
        (
            "akia asia agpa aroa _ - aiza ya29. sg.",
            rf"(?<![A-Za-z0-9])(?:{'|'.join(_TOKEN_SHAPES)})|(?:AKIA|ASIA)[A-Z0-9]{{16}}|gh[pousr]_[A-Za-z0-9]{{36}}",
        ),
        ("eyj", r"(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{4,}+\.[\w-]*"),
        ("hooks.slack", r"hooks\.slack\.com/\w{1,20}/([\w/]{20,})"),
        ("://", r"://[^\s/:@\[]{0,200}:(?![0-9]{1,5}(?:[/?#]|$))([^\s/]{1,300}|[^\s@]{1,100})@"),
        ("://", r"://([^\s/:@]{12,300})@"),
        ("-u", r"(?:^| )(?:-u|--user) [^\s:]{1,100}:(\S+)"),
        ("<", r"(?i)<(?:password|secret|token|api_?key)>([^<]{1,500})<"),
        ("_key=", r"\b[A-Z][A-Z0-9_]{1,40}_KEY=[\"']?([^\s\"']+)"),
        ("authorization", r"""(?i)authorization\\?["']?[ :=]{1,4}\\?["']?(?:bearer|basic) +([^\s"']+)"""),
        # In prose, only where the next word is not an ordinary one: "basic training".
        (
            "bearer basic",
            r"(?i:\b(?:bearer|basic)) +((?=[A-Za-z][a-z]{0,300}(?:[A-Z0-9=]|[+/_.]\w)|[0-9])[\w.~+/=-]{8,})",
        ),
        ("cookie:", r"(?i:\b(?:set-)?cookie): *([^\r\n]+)"),
        (
            "pass secret token credential authori cookie bearer mnemonic key session connection card"
            " pw pin otp cvv sig= signature= code=",
            rf"(?i)(?:{_SECRET_NAME}|(?<![a-z])(?:pwd?|pass(?==)|pin|otp|cvv|(?<=[?&])(?:sig|signature|key|code)))"
            r"""(?:_\w{1,20})?\\?["'*]{0,2}(?:[ \t]{0,8}(?:=>|:\*{0,2}+(?:\r?\n(?=\S{0,99}[0-9]))?|=)"""
            r"""|(?: (?:for|of|to)(?: \w{1,30}){1,3})? is:? (?=\S{0,99}[^\sa-z.,;:!?)]))[ \t]{0,8}"""
            r"""(?!(?:bearer|basic) |["']?\[redacted:)"""
            r"""(?:token )?(?:\\?"([^"\n]{1,500})"|'([^'\n]{1,500})'|([^\s&"']+))""",
        ),
        ("--", r"(?i)--(?:password|token|secret|api-key) +(\S+)"),
    )
)
_CLUES = tuple((clue, shape) for clues, shape in _SHAPES for clue in clues)


def is_secret_name(name: str) -> bool:
    return _is_secret_name(name[:200])


@lru_cache(4096)
def _is_secret_name(name: str) -> bool:
    words = _CAMEL_HUMP.sub("_", name).lower()
    return _SECRET_KEY.search(words) is not None and _HARMLESS_KEY.search(words) is None


class Redactor:
    """A mask carries a keyed fingerprint: equal secrets can be told equal, and none can be guessed from it."""

    def __init__(self, key: bytes, secrets: Iterable[str] = ()) -> None:
        self._key = key
        self._secrets = {secret: _encodings(secret) for secret in secrets}
        self._forms = tuple(chain(*self._secrets.values()))
        self._found: tuple[str, ...] = ()

    def learn(self, name: str, secret: str) -> None:
        """Treat a credential that was obtained while running as configured, in place of the last of that name."""
        self._secrets = {**self._secrets, name: _encodings(secret)}
        self._forms = tuple(chain(*self._secrets.values()))

    def knowing(self, value: Json, also: Iterable[str] = ()) -> "Redactor":
        """One that masks the credentials in `value`, and those in `also`, wherever else they stand.

        Use it only on what others wrote. They choose those values, and could name a key or a word of the gate's own.
        """
        found = {secret: None for secret in (*also, *credentials_in(value)) if secret and not _MASK.search(secret)}
        if not found and not self._found:
            return self
        informed = copy(self)
        informed._found = tuple(found)[:_MOST_FOUND]
        return informed

    def value(self, value: Json, also: Iterable[str] = ()) -> Json:
        """For a value that is wholly someone else's: masked, with what is learnt from itself."""
        return self.knowing(value, also).mask(value)

    def mask(self, value: Json, secret: bool = False) -> Json:
        """`value` with its credentials masked, keys included."""
        if isinstance(value, str) and not secret:
            return self.text(value)
        if isinstance(value, dict):
            return {self.text(key): self.mask(item, secret or marked) for key, item, marked in _members(value)}
        if isinstance(value, list):
            return [self.mask(item, secret or marked) for _, item, marked in _members(value)]
        if value is None or isinstance(value, bool):
            return value
        text = self._fingerprint(str(value)) if secret else self.text(str(value))
        return value if text == str(value) else text

    def text(self, text: str) -> str:
        if text in self._found:
            return self._fingerprint(text)
        if len(text) < SHORTEST_SECRET:
            return text
        spans, known = _shapes(text), self._found + self._forms
        if not spans and not any(map(text.__contains__, known)):
            return text
        return self._replace(text, [*spans, *_places(text, known)])

    def scrub(self, value: Json) -> Json:
        """`value` with only the configured secrets masked: for a result, which must otherwise arrive whole."""
        # Nearly all hold none, and are given back as they are.
        joined = "\0".join(_strings(value))
        if not any(map(joined.__contains__, self._forms)):
            return value
        return map_strings(value, lambda text: self._replace(text, _places(text, self._forms)))

    def _replace(self, text: str, spans: list[tuple[int, int]]) -> str:
        if not spans:
            return text
        merged: list[list[int]] = []
        for start, end in sorted(spans):
            if merged and start < merged[-1][1]:
                merged[-1][1] = max(merged[-1][1], end)
            else:
                merged.append([start, end])
        pieces: list[str] = []
        done = 0
        for start, end in merged:
            pieces += (text[done:start], self._fingerprint(text[start:end]))
            done = end
        return "".join(pieces) + text[done:]

    def _fingerprint(self, secret: str) -> str:
        if _MASK.fullmatch(secret):
            return secret
        return f"[redacted:{hmac.digest(self._key, secret.encode(errors='replace'), 'sha256').hex()[:12]}]"


def abridge(value: Json, size: int | None = None) -> Json:
    """`value`, short enough to record. What is too long is left out whole: half a credential would not be masked.

    `size` is its length as JSON, if that is known.
    """
    if size is not None and size <= _LONGEST_TEXT:
        return value
    short = map_strings(
        value, lambda text: text if len(text) <= _LONGEST_TEXT else f"[omitted: {len(text)} characters]"
    )
    size = len(json.dumps(short))
    return short if size <= _LARGEST_VALUE else f"[omitted: {size} characters]"


def credentials_in(value: Json) -> list[str]:
    """Without the punctuation that a sentence may have put after one."""
    found: list[str] = []
    _collect(value, False, found)
    return [text for text in found if len(text) >= SHORTEST_SECRET]


def _collect(value: Json, secret: bool, found: list[str]) -> None:
    if isinstance(value, str) and not secret:
        for start, end in _shapes(value):
            found.append(value[start:end].rstrip(".,;:!?)"))
    elif isinstance(value, (dict, list)):
        for _, item, marked in _members(value):
            _collect(item, secret or marked, found)
    elif secret and is_leaf(value) and not isinstance(value, bool):
        found.append(str(value))


def _members(value: dict[str, Json] | list[Json]) -> Iterator[tuple[str, Json, bool]]:
    """Each member's key and value, and whether its place marks it as a credential."""
    if isinstance(value, list):
        # After a flag, as in ["--password", ..], or as the second of a header's pair.
        for before, item in zip(["", *value], value, strict=False):
            named = isinstance(before, str) and (before.startswith("--") or len(value) == 2) and _NAME.fullmatch(before)
            yield "", item, bool(named) and is_secret_name(before)
        return
    # Headers and form fields often come as {"name": "password", "value": ...}.
    labelled = "value" in map(str.lower, value) and any(
        key.lower() in ("name", "key") and isinstance(item, str) and is_secret_name(item) for key, item in value.items()
    )
    for key, item in value.items():
        yield key, item, _is_secret_name(key[:200]) or (labelled and key.lower() == "value")


def map_strings(value: Json, change: Callable[[str], str]) -> Json:
    """`value` with every string in it changed, keys included."""
    if isinstance(value, dict):
        return {change(key): map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_strings(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _strings(value: Json) -> list[str]:
    """Keys included."""
    strings, unseen = [], [value]
    for item in unseen:
        if isinstance(item, str):
            strings.append(item)
        elif isinstance(item, dict):
            strings += item
            unseen += item.values()
        elif isinstance(item, list):
            unseen += item
    return strings


def _shapes(text: str) -> tuple[tuple[int, int], ...]:
    if len(text) < SHORTEST_SECRET:
        return ()
    return _search_short(text) if len(text) <= _SHORT_TEXT else _search(text)


def _search(text: str) -> tuple[tuple[int, int], ...]:
    lowered = text.lower()
    likely = dict.fromkeys([shape for clue, shape in _CLUES if clue in lowered])
    return tuple([found.span(found.lastindex or 0) for shape in likely for found in shape.finditer(text)])


# The same keys and words come in every record, and a call's arguments are searched twice.
_search_short = lru_cache(2048)(_search)


def _encodings(secret: str) -> set[str]:
    if len(secret) < SHORTEST_SECRET:
        return set()
    raw = secret.encode(errors="replace")
    # A key of several lines reaches a log one line at a time.
    lines = (line.strip() for line in secret.splitlines() if len(line) >= 16 and not line.startswith("-----"))
    encoded = base64.b64encode(raw).decode().rstrip("=")
    return {secret, quote(raw, safe=""), quote_plus(raw), json.dumps(secret)[1:-1], encoded, raw.hex(), *lines}


def _places(text: str, secrets: Iterable[str]) -> list[tuple[int, int]]:
    """One search for each: a pattern of alternatives can take quadratic time."""
    places = []
    for secret in secrets:
        start = text.find(secret) if secret in text and len(secret) >= SHORTEST_SECRET else -1
        while start != -1:
            places.append((start, start + len(secret)))
            start = text.find(secret, start + len(secret))
    return places
