"""An index of system and user text. It tells whether the text names a value, and whether content repeats its words."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.kinds import ADDRESS_KINDS, has_own_form, normal_form, parse_url

_QUOTES = "\"'`*‘’“”„«»"
OPENERS = _QUOTES + "([{<¿¡「（"
CLOSERS = _QUOTES + ")]}>.,;:!?…」）。，、；：！？"
_EDGES = OPENERS + CLOSERS

_WORD = re.compile(r"\S+")
_SPACING = re.compile(r"\s+")
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
_NUMBER = re.compile(r"-?[0-9]+(?:[.,][0-9]+)?")
_ADDRESS_SEPARATORS = re.compile(r"[,;:<>()\[\]\"“”，、；：]")
_URL_START = re.compile(rf"(?:^|(?<=[{re.escape(OPENERS)}:：]))(?:[a-z][a-z0-9+.-]{{0,30}}://|www\.)", re.IGNORECASE)
_ODD_SPACING = re.compile(r"\s{5}|[^\S \r\n]")
# More added punctuation than this could spell out data.
_FREE_PUNCTUATION = 4
# Bounds on the work for one value. A value that is not found within them is not the user's, which can only tighten.
_MOST_PLACES = 100
_MOST_EDGE = 32

# Stretches of one line that are a single value although they hold spaces. A part of one is not a value.
_QUOTED = "|".join(
    rf"{left}(?=[^\s{left}])(?:[^{left}{right}\n]|(?<=\w)[{left}{right}](?=\w))++{right}"
    for left, right in ('""', "''", "``", "“”", "‘’", "„“", "«»", "「」")
)
_EXTENSION = r"\.[^\W\d]\w{0,7}"
_PATH_START = r"(?<![\w/\\.:~-])(?:~|\.{1,2}|[A-Za-z]:|[\w.-]{1,60})?[/\\]"
# In "/home/ann/My Documents/notes.txt" the second word continues the path: it has a capital, a slash or an extension.
_PATH_GOES_ON = rf"(?<=\w) (?=[A-Z0-9]|\w[\w.-]{{0,60}}(?:[/\\]\w|{_EXTENSION}\b))(?!\S{{0,60}}(?:@|://)|www\.|I\b)"
_PATH_WORD = rf"(?!\S{{0,255}}{_EXTENSION} )[^\s\"`]{{1,255}}+"
_PHRASES = [
    re.compile(pattern)
    for pattern in (
        rf"(?<![A-Za-z0-9])(?:{_QUOTED})",
        r"\\ ",
        rf"{_PATH_START}(?:{_PATH_WORD}{_PATH_GOES_ON})+",
        # An IBAN, and a telephone or card number, written in groups.
        r"\b[A-Z]{2}[0-9]{2}(?: [A-Z0-9]{4}\b)+(?: [A-Z0-9]{1,3}\b)?",
        r"(?<![\w:./-])[0-9][0-9)-]{0,20}(?: \(?[0-9][0-9)-]{0,20}+(?![\w:]|\.[0-9]))+",
    )
]
# Punctuation that is part of its word, as in `*.log`, `build/*` and `docs/..`. Without it the meaning changes.
_MEANINGFUL_MARKS = re.compile(r"(?<=[/\\])(?:\*+|\.{2,}|…)|\*(?=[./@]\w)|(?<=\w\.)\*(?!\*)")
_JOINED, _KEPT = "\xa0", "\0"
_PATH_SEPARATOR = re.compile(r"(?<![:/])/(?!/)|\\")
_FILE_PATH = re.compile(rf"~?/\S*{_EXTENSION}")


class _Text(NamedTuple):
    written: str
    # With one space between its words.
    spaced: str
    # Like `spaced`, but with a space only where one value can end and the next begin.
    phrased: str


class Prose:
    def __init__(self) -> None:
        self._texts: list[_Text] = []
        # For each word without its punctuation, three numbers a place: which text, and the offsets in `written` and
        # in `spaced`.
        self._places: defaultdict[str, array[int]] = defaultdict(partial(array, "I"))
        # The kind and normal form of each address, URL, host and path.
        self._values: set[tuple[str, str]] = set()
        self._sites: set[str] = set()

    def add(self, text: str) -> None:
        for bare, written_at, spaced_at in _words(text):
            self._places[bare].extend((len(self._texts), written_at, spaced_at))
        spaced, phrased = " ".join(text.split()), _join_phrases(text)
        for phrase in set(phrased.split(" ")):
            for kind, form in _values_in_phrase(phrase) if _JOINED in phrase else _values_in(phrase):
                self._values.add((kind, form))
                if kind == "url" and (url := parse_url(form)):
                    self._sites.add(url.site)
        self._texts.append(_Text(text, spaced, spaced if phrased == spaced else phrased))

    def names(self, kind: str, value: Json) -> bool:
        """Whether the text names `value`, whole. An id or a number could be any figure in a sentence, so never."""
        if not isinstance(value, str) or kind.endswith("_id") or _NUMBER.fullmatch(value):
            return False
        if (form := normal_form(kind, value)) is None:
            return False
        if kind in ADDRESS_KINDS:
            return (kind, form) in self._values
        # The slash in "pros / cons" is punctuation, and not the root folder or the start of a path.
        words = value.split()
        if not (words and _LETTER_OR_DIGIT.search(words[0]) and _LETTER_OR_DIGIT.search(words[-1])):
            return False
        if has_own_form(kind) and (kind, form) in self._values:
            return True
        return any(
            _stands_at(text.spaced, at, value) and _stands_alone(text.phrased, at, value, OPENERS, CLOSERS)
            for text, _, at in self._candidates(value)
        )

    def names_site(self, site: str) -> bool:
        """Whether the text names this host, or a URL on it."""
        is_host = "." in site and any(("host", host) in self._values for host in (site, f"www.{site}"))
        return is_host or site in self._sites

    def mentions(self, words: str) -> bool:
        """Whether `words` stand in the text, even as a part of a longer quotation."""
        return any(
            _stands_at(text.spaced, at, words) and _stands_alone(text.spaced, at, words, OPENERS, CLOSERS)
            for text, _, at in self._candidates(words)
        )

    def says(self, content: str) -> bool:
        """Whether `content` is a run of whole words of the text, punctuation at its two ends aside."""
        places = list(self._candidates(content))
        if not places and content.strip():
            return False
        whole = " ".join(content.split())
        run = whole.strip(_EDGES).strip()
        lead = whole.find(run)
        found = [
            (text, written_at)
            for text, written_at, at in places
            if _stands_at(text.spaced, at + lead, run) and _stands_alone(text.spaced, at + lead, run, _EDGES, _EDGES)
        ]
        if whole and not found:
            return False
        # Odd spacing or much punctuation could carry data, so it must be exactly as the user wrote it.
        tidy = len(whole) - len(run) <= _FREE_PUNCTUATION and not _ODD_SPACING.search(content)
        return tidy or any(_stands_at(text.written, at, content) for text, at in found)

    def _candidates(self, run: str) -> Iterator[tuple[_Text, int, int]]:
        """Where `run` could start, in `written` and in `spaced`, going by the latest places of its rarest word."""
        words = []
        for word in _words(run):
            if word[0] not in self._places:
                return
            words.append(word)
        if words:
            bare, written_at, spaced_at = min(words, key=lambda word: len(self._places[word[0]]))
            places = self._places[bare][-3 * _MOST_PLACES :]
            for text, in_written, in_spaced in zip(places[::3], places[1::3], places[2::3], strict=True):
                yield self._texts[text], in_written - written_at, in_spaced - spaced_at


def _words(text: str) -> Iterator[tuple[str, int, int]]:
    """Each word without its punctuation, and its offsets in `text` as written and with single spaces."""
    spaced_at = 0
    for found in _WORD.finditer(text):
        word = found[0]
        if bare := word.strip(_EDGES):
            lead = len(word) - len(word.lstrip(_EDGES))
            yield bare, found.start() + lead, spaced_at + lead
        spaced_at += len(word) + 1


def _stands_at(text: str, start: int, run: str) -> bool:
    return start >= 0 and text.startswith(run, start)


def _stands_alone(text: str, start: int, run: str, before: str, after: str) -> bool:
    """Whether only punctuation lies between the run at `start` and the spaces around it."""
    end = start + len(run)
    left = (" " * (start <= _MOST_EDGE) + text[max(start - _MOST_EDGE, 0) : start]).rstrip(before)
    right = (text[end : end + _MOST_EDGE] + " " * (end + _MOST_EDGE >= len(text))).lstrip(after)
    return left.endswith(" ") and right.startswith(" ")


def _join_phrases(text: str) -> str:
    """`text` with single spaces, and with a marker in place of each character at which a value must not be cut."""
    lines = original = _SPACING.sub(lambda gap: "\n" if "\n" in gap[0] else " ", text.strip())
    for phrase in _PHRASES:
        if inside := [at for found in phrase.finditer(original) for at in range(*found.span()) if original[at] == " "]:
            characters = list(lines)
            for at in inside:
                characters[at] = _JOINED
            lines = "".join(characters)
    return _MEANINGFUL_MARKS.sub(lambda marks: _KEPT * len(marks[0]), lines).replace("\n", " ")


def _values_in_phrase(phrase: str) -> Iterator[tuple[str, str]]:
    """A quoted sentence still names the values that show by themselves where they end. A path with spaces does not."""
    words = phrase.split(_JOINED)
    if not _PATH_SEPARATOR.search(words[0]):
        for kind, form in (value for word in words for value in _values_in(word)):
            if kind in ("email", "url") or (kind == "path" and _FILE_PATH.fullmatch(form)):
                yield kind, form


def _values_in(word: str) -> Iterator[tuple[str, str]]:
    if _KEPT in word:
        return
    bare = word.lstrip(OPENERS).rstrip(CLOSERS)
    for kind in ("host", "path"):
        # A path without a slash is found by its place. Keeping a normal form of every word would triple the memory.
        if (kind == "host" or "/" in bare) and _LETTER_OR_DIGIT.search(bare) and (form := normal_form(kind, bare)):
            yield kind, form
    if link := _URL_START.search(word):
        for url in _url_variants(word[link.start() :]):
            yield "url", url
    elif "@" in word:
        for part in _ADDRESS_SEPARATORS.split(word):
            if form := normal_form("email", part.lstrip(OPENERS).rstrip(CLOSERS).removesuffix("'s")):
                yield "email", form


def trim_link(text: str) -> str:
    """A link without the punctuation of the sentence around it. A bracket that the link itself opened stays."""
    link = text.rstrip(CLOSERS)
    return link + ")" if link.count("(") > link.count(")") and text[len(link) :].startswith(")") else link


def _url_variants(text: str) -> Iterator[str]:
    """The URL as written, without its fragment, and over http too unless the writer asked for https."""
    link = trim_link(text.partition("](")[0])
    url = parse_url(link)
    if url is None:
        return
    either = url.scheme == "http" or link[:4].lower() == "www."
    for scheme in ("http", "https") if either else (url.scheme,):
        for rest in {url.rest, url.rest.partition("#")[0]}:
            yield str(replace(url, scheme=scheme, rest=rest))
