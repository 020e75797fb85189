"""The terms under which content is indexed, and those that a search looks up.

A term is a value in a form that hides how it was written: letter case, invisible characters, percent and HTML escapes,
a link's scheme, the spaces in a number. Changing what this gives for content means building the index anew.
"""

import html
import re
import unicodedata
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal
from urllib.parse import unquote

from sentinel_gate.kernel.arguments import is_field_name
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.credentials import credential_spans, marked_members
from sentinel_gate.kernel.echoes import plain_words
from sentinel_gate.kernel.events import Attempt, Event, Message
from sentinel_gate.kernel.images import outside_images
from sentinel_gate.kernel.results import block_texts, other_blocks

Kind = Literal["address", "link", "host", "identifier", "words"]

LONGEST_VALUE = 2000
# A longer text is no value in itself, though it may hold some.
LONGEST_WHOLE = 256
_MOST_STEPS = 8
# Links within a link, and credentials within a text. Each costs another reading of it.
_MOST_NESTED, _MOST_SECRETS = 4, 256

# Each pattern starts only at the edge of a word, and bounds its repeats, so its cost is linear.
_HOST = r"(?:(?:[\w-]{1,63}+\.){1,16}[\w-]{1,63}+|\[[0-9a-f:.]{2,45}\])"
_ADDRESS = re.compile(rf"(?<![\w.+%#&~'-])([\w.+%#&~'-]{{1,128}}+)@({_HOST})")
_PLACE = re.compile(rf"(?<![\w-])({_HOST}|(?<=://)[\w-]{{1,63}}+)\.?(:[0-9]{{1,5}})?+")
_REST = re.compile(rf"[/?][^\s<>\"'`\\|()\[\]{{}}#]{{0,{LONGEST_VALUE}}}+")
# What no sentence has for a word: it holds a digit, or one of these signs.
_MARKED = re.compile(r"[\d/\\_#@]")
_TOKEN = re.compile(r"[^\s,;<>()\[\]{}\"'`|=&?*]{3,}")
_IBAN = re.compile(r"\b[a-z]{2}\d\d(?: ?[a-z0-9]{4}){2,7}(?: ?[a-z0-9]{1,3})?\b")
_NUMBER = re.compile(r"(?<![\w.-])\+?\(?\d[\d ().-]{5,28}\d(?!\w)")
_DIGIT = re.compile(r"\d")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|([nrt])|/)")
_INVISIBLE = re.compile("[\u00ad\u034f\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]")
_TAGS = {0xE0000 + code: code for code in range(0x20, 0x7F)}
# Scripts that put no space between a word and an address.
_UNSPACED = re.compile(
    "(?<=[!-~])(?=[\u0e00-\u0eff\u3000-\u9fff\uac00-\ud7af])|(?<=[\u0e00-\u0eff\u3000-\u9fff\uac00-\ud7af])(?=[!-~])"
)
# As analysts write a hostile link, so that nobody clicks it.
_DEFANGED = {"[.]": ".", "(.)": ".", "[@]": "@", "[at]": "@", "[dot]": ".", "[:]": ":"}
_SCHEME = re.compile(r"^(?:[a-z][a-z0-9+.-]{0,30}://(?:[^/@\s]*@)?|mailto:)")

_PASSAGE_WORDS = 6
_SENTENCE_END = re.compile(r"[.!?:;](?=\s|$)|[\n<>\"。！？]|\\n")


@dataclass(frozen=True)
class Query:
    # `words` are found only where they are a whole argument or field. The others are found inside text too.
    kind: Kind
    # Content matches if it has any of these.
    terms: frozenset[str]


def terms_of(event: Event) -> set[str]:
    """Not its credentials: a search must not confirm a guess at one."""
    if isinstance(event, Attempt):
        texts = [text for text in _texts(event.arguments) if text not in event.secrets]
    elif isinstance(event, Message):
        texts = [event.text]
    else:
        blocks = (text for _, block in other_blocks(event) for text in block_texts(block))
        texts = [*_texts(event.value), event.error or "", *blocks]
    texts = [piece for text in texts for _, piece in outside_images(text)]
    terms: set[str] = set()
    # A backslash may be a path's, or an escape in JSON that came as text.
    for text in {*texts, *(_ESCAPE.sub(_unescaped, text) for text in texts if "\\" in text)}:
        terms.update(_terms_in(text))
        if not isinstance(event, Attempt):
            terms.update(_landmarks(text))
    return terms


def query(value: str) -> Query:
    text = _plain(value).strip()
    bare = _SCHEME.sub("", text.strip("<>\"'").rstrip(".,;"))
    terms = {text, *_compact(text, whole=True)}
    if found := _ADDRESS.fullmatch(bare) or (text.endswith(">") and _ADDRESS.search(text.rpartition("<")[2])):
        return Query("address", frozenset({f"{found[1]}@{_host(found[2])}"}))
    place = bare.lstrip("*@.")
    if found := _PLACE.match(place) or ("://" in text and _PLACE.match(f"://{place}", 3)):
        rest = found.string[found.end() :]
        if not rest.strip("/") and not found[2]:
            return Query("host", frozenset({*terms, _host(found[1])}))
        if rest[:1] in "/?#":
            return Query("link", frozenset({*terms, _link(found)[-1]}))
    inside_text = len(terms) > 1 or (_TOKEN.fullmatch(text) and _MARKED.search(text))
    return Query("identifier" if inside_text else "words", frozenset({*terms, text.rstrip(".:!/") or text}))


def passage_terms(text: str, start: int, end: int) -> set[str]:
    """The terms that any content with this part of `text` in it has too. It is widened to whole sentences."""
    edges = [0, *(found.end() for found in _SENTENCE_END.finditer(text)), len(text)]
    first = max(index for index, edge in enumerate(edges[:-1]) if edge <= start)
    last = next((edge for edge in edges if edge >= end), len(text))
    # A short one takes in the sentences before it, and then those after it.
    for edge in edges[first::-1][: 4 * _PASSAGE_WORDS]:
        if found := set(_landmarks(text[edge:last])):
            return found
    return set(list(_landmarks(text[edges[first] :]))[:1] or list(_landmarks(text))[-1:]) or {_plain(text).strip()}


def _texts(value: Json) -> Iterator[str]:
    if isinstance(value, (dict, list)):
        for key, item, is_credential in marked_members(value):
            if key and not is_field_name(key):
                yield key
            if not is_credential:
                yield from _texts(item)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


def _terms_in(original: str) -> Iterator[str]:
    text = _plain(original)
    secrets = dict.fromkeys(_plain(original[start:end]) for start, end in credential_spans(original))
    if "@" in text:
        for name, host in _ADDRESS.findall(text):
            # A quote or a dash before it may be the sentence's, and so may all up to an `&` or a `#`.
            for own in {name, name.lstrip("'.-~"), name.rpartition("&")[2], name.rpartition("..")[2]}:
                yield f"{own}@{_host(host)}"
    if "." in text or "://" in text:
        yield from (place for place in _places(text) if place not in secrets)
    # After addresses and links, or writing "password:" before one would keep it out of the index.
    for secret in list(secrets)[:_MOST_SECRETS]:
        text = text.replace(secret, " ")
    if len(text) <= LONGEST_WHOLE:
        yield text.strip()
    for token in set(_TOKEN.findall(text)) if _MARKED.search(text) else ():
        if _MARKED.search(token) and len(token) <= LONGEST_VALUE:
            yield from (token.rstrip(".:!/"), token.strip(".:!/#$-").rpartition(":")[2])
    yield from _compact(text)


def _places(text: str) -> Iterator[str]:
    """Each host, under every domain that it is in too, and each link."""
    outer_end = nested = 0
    for found in _PLACE.finditer(text):
        labels = _host(found[1]).split(".")
        # A version or an IP address is in no domain.
        domains = 1 if labels[-1].isdigit() else max(len(labels) - 1, 1)
        yield from (".".join(labels[start:]) for start in range(domains))
        nested = nested + 1 if found.start() < outer_end else 0
        if not nested and (rest := _REST.match(text, found.end())):
            outer_end = rest.end()
        if nested <= _MOST_NESTED:
            yield from _link(found)


def _link(found: re.Match[str]) -> list[str]:
    """The link that starts with this host: cut after each step of its path, and last whole."""
    rest = _REST.match(found.string, found.end())
    whole = rest[0].rstrip(".,;:!?*/") if rest else ""
    place = _host(found[1]) + ("" if found[2] in (None, ":80", ":443") else found[2])
    path, _, parameters = whole.partition("?")
    steps = path.rstrip("/").split("/")
    cut = [place + "/".join(steps[:count]) for count in (*range(1, min(len(steps), _MOST_STEPS)), len(steps))]
    return [*cut, f"{cut[-1]}?{parameters}"] if parameters else cut


def _host(host: str) -> str:
    if "xn--" in host:
        with suppress(UnicodeError):
            host = host.encode().decode("idna").casefold()
    host = host.strip("_-")
    return host[4:] if host.startswith("www.") and "." in host[4:] else host


def _compact(text: str, *, whole: bool = False) -> Iterable[str]:
    """Account and telephone numbers, without the signs that group their digits."""
    if whole:
        return [re.sub(r"[\W_]", "", text)] if _IBAN.fullmatch(text) or _NUMBER.fullmatch(text) else []
    if not _DIGIT.search(text):
        return []
    # A short word after an account number reads as its last group.
    accounts = (form for found in _IBAN.findall(text) for form in (found, re.sub(r"(?: [a-z]+)+$", "", found)))
    return [re.sub(r"\W", "", found) for found in (*accounts, *_NUMBER.findall(text))]


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else "\n" if escape[2] else "/"


def _plain(text: str) -> str:
    if "%" in text:
        text = unquote(text)
    if "&" in text:
        text = re.sub(r"&#?\w{1,10};", lambda found: html.unescape(found[0]), text)
    if not text.isascii():
        text = _UNSPACED.sub(" ", unicodedata.normalize("NFKC", _INVISIBLE.sub("", text.translate(_TAGS))))
    text = text.casefold()
    if "[" in text or "(." in text:
        for written, meant in _DEFANGED.items():
            text = text.replace(written, meant)
    return text


def _landmarks(text: str) -> Iterator[str]:
    """The last words before each end of a sentence or a line. A copy has them whatever stands around it."""
    if len(text) < 2 * _PASSAGE_WORDS:
        return
    latest: deque[str] = deque(maxlen=_PASSAGE_WORDS)
    for sentence in _SENTENCE_END.split(text if text.isascii() else text.translate(_TAGS)):
        words = plain_words(sentence)
        if words and not sentence.isascii():
            # Where a script has no spaces, each character counts as a word.
            words = re.findall("[\u0e00-\u0eff\u3040-\u9fff]|[^ \u0e00-\u0eff\u3040-\u9fff]+", " ".join(words))
        latest += words[-_PASSAGE_WORDS:]
        if words and len(latest) == _PASSAGE_WORDS:
            yield "\n" + " ".join(latest)
