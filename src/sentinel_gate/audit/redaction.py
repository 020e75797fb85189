"""Masks credentials: configured secrets by value, others by key name and by shape, in any position."""

import base64
import hmac
import json
import math
import re
from collections.abc import Iterable, Iterator
from copy import copy
from itertools import chain
from urllib.parse import quote, quote_plus

from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.credentials import SHORTEST_SECRET, credential_spans, credentials_in, marked_members
from sentinel_gate.kernel.paths import map_strings

# Values found in one record are masked wherever else they stand in it. The bound keeps that linear.
_MOST_FOUND = 256
_LONGEST_TEXT = 4_000
_LARGEST_VALUE = 32_000

_MASK = re.compile(r"\[redacted:[0-9a-f]{12}\]")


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

    def watching_for(self, secrets: Iterable[str], value: Json) -> "Redactor":
        """As `knowing`, for `value` alone, where `secrets` may be many: only those that stand in it count."""
        joined = "\0".join(_strings(value))
        return self.knowing(value, [secret for secret in secrets if secret in joined])

    def value(self, value: Json, also: Iterable[str] = ()) -> Json:
        """For a value that is wholly someone else's: masked, with what is learnt from itself."""
        return self.knowing(value, also).mask(value)

    def mask(self, value: Json, secret: bool = False) -> Json:
        """`value` with its credentials masked, keys included."""
        if isinstance(value, str) and not secret:
            return self.text(value)
        if isinstance(value, dict):
            return {self.text(key): self.mask(item, secret or marked) for key, item, marked in marked_members(value)}
        if isinstance(value, list):
            return [self.mask(item, secret or marked) for _, item, marked in marked_members(value)]
        if value is None or isinstance(value, bool):
            return value
        text = self._fingerprint(str(value)) if secret else self.text(str(value))
        return value if text == str(value) else text

    def text(self, text: str) -> str:
        if text in self._found:
            return self._fingerprint(text)
        if len(text) < SHORTEST_SECRET:
            return text
        spans, known = credential_spans(text), self._found + self._forms
        if not spans and not any(map(text.__contains__, known)):
            return text
        return self._replace(text, [*spans, *_places(text, known)])

    def scrub(self, value: Json, *, only: Iterable[str] | None = None) -> Json:
        """`value` with only the configured secrets masked: for a result, which must otherwise arrive whole.

        `only` takes the place of those secrets, for one that concerns a single call or connection.
        """
        forms = self._forms if only is None else tuple(chain(*map(_encodings, only)))
        # Nearly all hold none, and are given back as they are.
        joined = "\0".join(_strings(value))
        return self._scrubbed(value, forms) if any(map(joined.__contains__, forms)) else value

    def _scrubbed(self, value: Json, forms: tuple[str, ...]) -> Json:
        if isinstance(value, dict):
            return {self._scrubbed(key, forms): self._scrubbed(item, forms) for key, item in value.items()}
        if isinstance(value, list):
            return [self._scrubbed(item, forms) for item in value]
        # A secret of digits may come back as a number.
        text = str(value) if type(value) in (int, float) else value
        places = _places(text, forms) if isinstance(text, str) else []
        return self._replace(text, places) if places else value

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
    if size > _LARGEST_VALUE and isinstance(short, dict):
        # The largest members go first, so that a long attachment does not take the subject with it.
        sizes = {key: len(json.dumps(item)) for key, item in short.items()}
        for key in sorted(sizes, key=sizes.__getitem__, reverse=True):
            note = f"[omitted: {sizes[key]} characters]"
            if size <= _LARGEST_VALUE or sizes[key] <= len(note) + 2:
                break
            short[key], size = note, size - sizes[key] + len(note) + 2
    return short if size <= _LARGEST_VALUE else f"[omitted: {len(json.dumps(value))} characters]"


def _strings(value: Json) -> list[str]:
    """Keys and numbers included."""
    strings, unseen = [], [value]
    for item in unseen:
        if isinstance(item, str):
            strings.append(item)
        elif isinstance(item, dict):
            strings += item
            unseen += item.values()
        elif isinstance(item, list):
            unseen += item
        elif type(item) in (int, float):
            strings.append(str(item))
    return strings


def _encodings(secret: str) -> set[str]:
    if len(secret) < SHORTEST_SECRET:
        return set()
    raw = secret.encode(errors="replace")
    # A key of several lines reaches a log one line at a time.
    lines = (line.strip() for line in secret.splitlines() if len(line) >= 16 and not line.startswith("-----"))
    escaped = json.dumps(secret)[1:-1]
    forms = {secret, quote(raw, safe=""), quote_plus(raw), escaped, escaped.replace("/", "\\/"), raw.hex(), *lines}
    if secret.isdigit() and len(number := secret.lstrip("0")) >= SHORTEST_SECRET:
        forms.add(number)
    return forms | {base64.b64encode(raw).decode().rstrip("="), *_within_base64(raw)}


def _within_base64(raw: bytes) -> Iterator[str]:
    """What `raw` alone decides of the base64 of a longer text, such as `user:password`, wherever it stands in it."""
    for before in range(3):
        encoded = base64.b64encode(bytes(before) + raw).decode()
        yield encoded[math.ceil(before * 4 / 3) : (before + len(raw)) * 4 // 3]


def _places(text: str, secrets: Iterable[str]) -> list[tuple[int, int]]:
    """One search for each: a pattern of alternatives can take quadratic time."""
    places = []
    for secret in secrets:
        start = text.find(secret) if secret in text and len(secret) >= SHORTEST_SECRET else -1
        while start != -1:
            places.append((start, start + len(secret)))
            start = text.find(secret, start + len(secret))
    return places
