"""Finds, for an approver, the untrusted passage that a value or a run of words came from."""

import json
import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from textwrap import shorten

from sentinel_gate.kernel.echoes import plain_words
from sentinel_gate.kernel.events import Attempt, Event, Message, Provenance
from sentinel_gate.kernel.kinds import fold
from sentinel_gate.kernel.paths import Path, show

_CONTEXT = 160
_LONGEST_NEEDLE = 2000
# Text is searched in windows, which overlap by the longest needle.
_STEP = 8000
_WINDOW = _STEP + _LONGEST_NEEDLE
_PATHS_A_PAGE = 100


@dataclass(frozen=True)
class Passage:
    source: str
    before: str
    match: str
    after: str


def subject_of(attempt: Attempt) -> str:
    """A coding agent reads everything through a few tools, so the tool's name alone says little."""
    if attempt.place is None or attempt.place.cwd is None:
        return ""
    given = (attempt.arguments.get(name) for name in ("command", "url", "file_path"))
    text = next((value for value in given if isinstance(value, str)), "")
    # Cut between words: half a credential would no longer be recognised and masked.
    return shorten(text[:1000], 100, placeholder=" …", break_long_words=False, break_on_hyphens=False)


def source_of(event: Event, tool: str | None = None, subject: str = "") -> str:
    if not isinstance(event, Message):
        return f"the result of {tool}" + f" ({subject})" * bool(subject)
    return event.source or ("the user's message" if event.provenance is Provenance.USER_INPUT else "a message")


class UntrustedText:
    """The untrusted parts of one event, kept so that a search reads them at the speed of `str.find`."""

    def __init__(self, source: str, parts: tuple[tuple[Path, str], ...]) -> None:
        self.source = source
        self._parts = parts

    @cached_property
    def index(self) -> "_Index":
        """Made by the first search, unless it is asked for sooner."""
        index, self._parts = _Index(self._parts), ()
        return index

    def find_value(self, value: str) -> Passage | None:
        needle = re.sub(r"^https?://", "", fold(value)).rstrip("/")
        if not needle or len(needle) > _LONGEST_NEEDLE:
            return None
        # Without its first character, which a backslash before it would have made part of an escape.
        for offset, _ in self.index.windows_with(_letters(needle)[1:]):
            text = self.index.text
            window, at = fold(text[offset : offset + _WINDOW]), -1
            while (at := window.find(needle, at + 1)) >= 0:
                start, end = offset + at, offset + at + len(needle)
                is_whole = not re.search(r"\w", text[max(start - 1, 0) : start] + text[end : end + 1])
                if is_whole and (passage := self._passage(start, end)):
                    return passage
        return None

    def find_run(self, run: tuple[str, ...]) -> Passage | None:
        """`run` has lost its case and punctuation."""
        needle = "".join(run)[:200]
        for offset, letters in self.index.windows_with(needle):
            window, at = self.index.text[offset : offset + _WINDOW], -1
            while (at := letters.find(needle, at + 1)) >= 0:
                start, end = _length_with(window, at + 1) - 1, _length_with(window, at + len(needle))
                if passage := self._passage(offset + start, offset + end):
                    return passage
        return None

    def span(self, part: int, start: int, end: int) -> Passage | None:
        offset = self.index.starts[part]
        return self._passage(offset + start, offset + end, with_path=False)

    def _passage(self, start: int, end: int, *, with_path: bool = True) -> Passage | None:
        """None if it does not lie within one part."""
        index = self.index
        part = bisect_right(index.starts, start) - 1
        first, last = index.starts[part], index.starts[part + 1] - 1
        if end > last:
            return None
        path = index.path(part) if with_path else ()
        first, last = max(first, start - _CONTEXT - 1), min(last, end + _CONTEXT + 1)
        return around(index.text[first:last], start - first, end - first, self.source + f" ({show(path)})" * bool(path))


class _Index:
    """A few large strings take far less memory than an object for each part."""

    def __init__(self, parts: tuple[tuple[Path, str], ...]) -> None:
        self.text = "\n".join([text for _, text in parts])
        self.starts = array("Q", accumulate((len(text) + 1 for _, text in parts), initial=0))
        paths = [path for path, _ in parts]
        self._pages = [json.dumps(paths[at : at + _PATHS_A_PAGE]) for at in range(0, len(paths), _PATHS_A_PAGE)]
        self._windows = [_letters(self.text[at : at + _WINDOW]) for at in range(0, len(self.text), _STEP)]

    def path(self, part: int) -> Path:
        page, at = divmod(part, _PATHS_A_PAGE)
        return tuple(json.loads(self._pages[page])[at])

    def windows_with(self, letters: str) -> Iterator[tuple[int, str]]:
        """Where each window that holds these letters starts in the text, and all of its letters."""
        return ((number * _STEP, window) for number, window in enumerate(self._windows) if letters in window)


def _letters(text: str) -> str:
    return "".join(plain_words(text))


def _length_with(text: str, letters: int) -> int:
    """The length of the shortest start of `text` that holds that many letters."""
    return bisect_left(range(len(text)), letters, key=lambda length: len(_letters(text[:length])))


def around(text: str, start: int, end: int, source: str) -> Passage:
    """Cut at spaces: half a credential would no longer be recognised and masked."""
    before, after = text[max(0, start - _CONTEXT) : start], text[end : end + _CONTEXT]
    if start > _CONTEXT:
        before = "…" + re.sub(r"^[!-~]*", "", before)
    if end + _CONTEXT < len(text):
        after = re.sub(r"[!-~]*\Z", "", after) + "…"
    return Passage(source, before, text[start:end], after)
