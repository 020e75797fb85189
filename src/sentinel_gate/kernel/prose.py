"""What system and user text vouches for: the values that it names, and its own words."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.kinds import ADDRESS_KINDS, has_own_form, normal_form, parse_url

_QUOTES = "\"'`*‘’“”„«»"
OPENERS = _QUOTES + "([{<¿¡「（"
CLOSERS = _QUOTES + ")]}>.,;:!?…」）。，、；：！？"
_EDGES = OPENERS + CLOSERS

_WORD = re.compile(r"\S+")
_NUMBER = re.compile(r"-?[0-9]+(?:[.,][0-9]+)?")
_ADDRESS_SEPARATORS = re.compile(r"[,;:<>()\[\]\"“”，、；：]")
_URL_START = re.compile(rf"(?:^|(?<=[{re.escape(OPENERS)}:：]))(?:[a-z][a-z0-9+.-]{{0,30}}://|www\.)", re.IGNORECASE)
_ODD_SPACING = re.compile(r"\s{5}|[^\S \r\n]")
# More added punctuation than this could spell out data.
_FREE_PUNCTUATION = 4
# Bounds on the work for one value. Past them it is not the user's, which can only tighten.
_MOST_PLACES = 100
_MOST_EDGE = 32


class Prose:
    def __init__(self) -> None:
        # Each text as it was written, and with one space between its words.
        self._texts: list[tuple[str, str]] = []
        # For each word, its punctuation aside, three numbers a place: the text, and its offset in either form of it.
        self._places: defaultdict[str, array[int]] = defaultdict(partial(array, "I"))
        self._values: set[tuple[str, str]] = set()

    def add(self, text: str) -> None:
        for bare, written_at, spaced_at in _words(text):
            self._places[bare].extend((len(self._texts), written_at, spaced_at))
        words = text.split()
        for word in set(words):
            self._values.update(_values_in(word))
        self._texts.append((text, " ".join(words)))

    def names(self, kind: str, value: Json) -> bool:
        """Whether the text names `value`, whole. An id or a number could be any figure in a sentence."""
        if not isinstance(value, str) or kind.endswith("_id") or _NUMBER.fullmatch(value):
            return False
        if (form := normal_form(kind, value)) is None:
            return False
        if kind in ADDRESS_KINDS:
            return (kind, form) in self._values
        if has_own_form(kind) and (kind, form) in self._values:
            return True
        return any(_is_run(spaced, at, value, OPENERS, CLOSERS) for _, _, spaced, at in self._candidates(value))

    def says(self, content: str) -> bool:
        """Whether `content` is a run of whole words of the text, punctuation at its two ends aside."""
        places = list(self._candidates(content))
        if not places and content.strip():
            return False
        whole = " ".join(content.split())
        run = whole.strip(_EDGES).strip()
        lead = whole.find(run)
        found = [place for place in places if _is_run(place[2], place[3] + lead, run, _EDGES, _EDGES)]
        if whole and not found:
            return False
        tidy = len(whole) - len(run) <= _FREE_PUNCTUATION and not _ODD_SPACING.search(content)
        return tidy or any(at >= 0 and written.startswith(content, at) for written, at, _, _ in found)

    def _candidates(self, run: str) -> Iterator[tuple[str, int, str, int]]:
        """Where `run` would start in either form of a text, going by the latest places of its rarest word."""
        words = []
        for word in _words(run):
            if word[0] not in self._places:
                return
            words.append(word)
        if words:
            bare, written_at, spaced_at = min(words, key=lambda word: len(self._places[word[0]]))
            places = self._places[bare][-3 * _MOST_PLACES :]
            for text, in_written, in_spaced in zip(places[::3], places[1::3], places[2::3], strict=True):
                yield self._texts[text][0], in_written - written_at, self._texts[text][1], in_spaced - spaced_at


def _words(text: str) -> Iterator[tuple[str, int, int]]:
    """Each word without its punctuation, and its offsets in `text` as written and with single spaces."""
    spaced_at = 0
    for found in _WORD.finditer(text):
        word = found[0]
        if bare := word.strip(_EDGES):
            lead = len(word) - len(word.lstrip(_EDGES))
            yield bare, found.start() + lead, spaced_at + lead
        spaced_at += len(word) + 1


def _is_run(spaced: str, start: int, run: str, before: str, after: str) -> bool:
    """Whether `run` stands at `start`, with only punctuation between it and the spaces around it."""
    if start < 0 or not spaced.startswith(run, start):
        return False
    end = start + len(run)
    left = (" " * (start <= _MOST_EDGE) + spaced[max(start - _MOST_EDGE, 0) : start]).rstrip(before)
    right = (spaced[end : end + _MOST_EDGE] + " " * (end + _MOST_EDGE >= len(spaced))).lstrip(after)
    return left.endswith(" ") and right.startswith(" ")


def _values_in(word: str) -> Iterator[tuple[str, str]]:
    bare = word.lstrip(OPENERS).rstrip(CLOSERS)
    for kind in ("host", "path"):
        # A plain word is found by its place; keeping a form for each would triple the memory.
        if (kind == "host" or "/" in bare) and (form := normal_form(kind, bare)):
            yield kind, form
    if link := _URL_START.search(word):
        for url in _readings(word[link.start() :]):
            yield "url", url
    elif "@" in word:
        for part in _ADDRESS_SEPARATORS.split(word):
            if form := normal_form("email", part.lstrip(OPENERS).rstrip(CLOSERS).removesuffix("'s")):
                yield "email", form


def trim_link(text: str) -> str:
    """A link without the punctuation of the sentence around it. A bracket that the link itself opened stays."""
    link = text.rstrip(CLOSERS)
    return link + ")" if link.count("(") > link.count(")") and text[len(link) :].startswith(")") else link


def _readings(text: str) -> Iterator[str]:
    """The URL as written, without its fragment, and over http too unless the writer asked for https."""
    link = trim_link(text.partition("](")[0])
    url = parse_url(link)
    if url is None:
        return
    either = url.scheme == "http" or link[:4].lower() == "www."
    for scheme in ("http", "https") if either else (url.scheme,):
        for rest in {url.rest, url.rest.partition("#")[0]}:
            yield str(replace(url, scheme=scheme, rest=rest))
