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
_PLACEHOLDER = re.compile(r"(?i)example|placeholder|redacted|dummy|fake|test|your|xxxx|1234|[(){}<>\[\]]|^[$/~.]|://")
# In code, `token = settings.oauth2_token` names a secret and is none.
_WORDS = re.compile(r"(?:(?:[A-Z]?[a-z]{2,}+|[A-Z]{2,}+(?![a-z]))[0-9]{0,3}+(?![0-9])[._:,;-]*+)+")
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
    mixed = re.search("[A-Za-z]", text) and (re.search("[0-9]", text) or len(text) >= 20)
    long_word = len(text) >= _PART and re.search("[0-9]", text) and not re.search("[._]", text)
    placeholder = _PLACEHOLDER.search(text) and not (len(text) >= 32 and re.fullmatch(r"[\w+/=-]+", text))
    return len(text) >= _SHORTEST and bool(mixed) and not placeholder and bool(long_word or not _WORDS.fullmatch(text))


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
