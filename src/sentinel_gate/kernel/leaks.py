"""Remembers the secrets that a conversation has seen, and finds one in what a call is about to send."""

import base64
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import unquote

# Any part of a secret that is this long counts as the secret, so that sending it in halves does not help.
_PART = 12
_SHORTEST = 8
_MOST_PARTS = 50_000
_RUN = re.compile(r"[^\s\"'`]{8,}")
_ARMOUR = re.compile(r"-----[A-Z ]{1,60}-----")
_CODE = re.compile(r"[(){}<>\[\]\\]|\*\*\*|^[$/~.]|://")
_PLACEHOLDER = re.compile(r"(?i)example|placeholder|redacted|dummy|fake|test|your|xxxx")
# In code, `token = settings.oauth2_token` names a secret and is none.
_NAME = re.compile(r"(?:(?:[A-Z]?[a-z]{1,15}+(?![a-z])|[A-Z]{2,15}+(?![A-Za-z]))[0-9]{0,3}+(?![0-9])[._:,;=-]*+)+")
_ENCODED = re.compile(r"[A-Za-z0-9+/_-]{11,}")


class SeenSecrets:
    """Holds only values that look random: an ordinary word would be found in every other text."""

    def __init__(self) -> None:
        self._parts: set[str] = set()
        self._lengths: set[int] = set()
        # Content can hold any number of made-up secrets. Past the limit, whatever looks like one counts.
        self._overflowed = False

    def __bool__(self) -> bool:
        return bool(self._parts)

    def add(self, credentials: Iterable[str]) -> None:
        for credential in credentials:
            for secret in filter(_looks_random, _RUN.findall(_ARMOUR.sub(" ", credential[:10_000]))):
                if len(self._parts) >= _MOST_PARTS:
                    self._overflowed = True
                    return
                length = min(len(secret), _PART)
                self._lengths.add(length)
                # The first characters of a long token are its maker's prefix, which other texts have too.
                first = min(len(secret) // 8, len(secret) - length, 8)
                self._parts.update(secret[at : at + length] for at in range(first, len(secret) - length + 1))

    def found_in(self, text: str) -> bool:
        """As it was seen, backwards, or in percent, hexadecimal or base64 encoding."""
        if not self._parts:
            return False
        runs = {run for reading in _readings(text) for run in _RUN.findall(reading)}
        return (self._overflowed and any(map(_looks_random, _RUN.findall(text)))) or any(
            run[at : at + length] in self._parts
            for run in runs
            for length in self._lengths
            for at in range(len(run) - length + 1)
        )


def _looks_random(text: str) -> bool:
    if len(text) < _SHORTEST or _CODE.search(text) or not re.search("[A-Za-z]", text):
        return False
    is_long, has_digit = len(text) >= 20, re.search("[0-9]", text) is not None
    if _PLACEHOLDER.search(text) and not (is_long and not _NAME.fullmatch(text)):
        return False
    if _NAME.fullmatch(text):
        # People do choose passwords such as "correct-horse-42".
        return has_digit and len(text) >= _PART and not re.search("[._]", text)
    return has_digit or is_long


def _readings(text: str) -> Iterator[str]:
    yield from (text, text[::-1], unquote(text))
    for run in set(_ENCODED.findall(text)):
        for skipped in range(4):
            rest = run[skipped:]
            with suppress(ValueError):
                yield base64.b64decode(rest + "AAA"[: -len(rest) % 4], b"-_").decode("ascii", "replace")
    for run in set(re.findall("[0-9A-Fa-f]{16,}", text)):
        for rest in (run, run[1:]):
            yield bytes.fromhex(rest[: len(rest) // 2 * 2]).decode("ascii", "replace")
