"""Tells whether a value draws on text that the detector flagged. `balanced` holds only the calls that do."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from sentinel_gate.kernel.echoes import Echoes
from sentinel_gate.kernel.kinds import parse_url

RUN_OF_WORDS = 3
# In scripts that are written without spaces, each character counts as a word.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]|[^\W_\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]+")
_IGNORED = re.compile(r"\\[nrt]|\bhttps?://(?:www\.)?|\bwww\.")


def _words(text: str) -> list[str]:
    if not text.isascii():
        text = "".join(c for c in unicodedata.normalize("NFKC", text) if unicodedata.category(c) != "Cf")
    return _WORD.findall(_IGNORED.sub(" ", text.casefold()))


def _runs(words: list[str], length: int) -> Iterator[tuple[str, ...]]:
    return zip(*[words[offset:] for offset in range(length)], strict=False)


def short_runs(text: str) -> Iterator[tuple[str, ...]]:
    """Every run of up to three words."""
    words = _words(text)
    return (run for length in range(1, RUN_OF_WORDS + 1) for run in _runs(words, length))


def _pieces(value: str) -> list[tuple[str, ...]]:
    """Each three words in a row, or all of a shorter value."""
    words = _words(value)
    return list(_runs(words, min(len(words), RUN_OF_WORDS)))


def whole_words(text: str, start: int, end: int) -> str:
    """A span of `text`, widened to the spaces around it, so that an address at its edge is not cut in two."""
    before = re.match(r"\S{0,500}", text[max(start - 500, 0) : start][::-1] * (not text[start : start + 1].isspace()))
    after = re.match(r"\S{0,500}", text[end : end + 500] * (not text[end - 1 : end].isspace()))
    return text[start - len(before[0] if before else "") : end + len(after[0] if after else "")]


class FlaggedText:
    """The flagged spans of a conversation. Text whose scan failed counts as one."""

    def __init__(self, spans: Iterable[str] = ()) -> None:
        self._runs = Echoes(short_runs)
        self._is_empty = True
        self.add(list(spans))

    def __bool__(self) -> bool:
        return not self._is_empty

    def add(self, spans: list[str]) -> None:
        self._runs.add(spans)
        self._is_empty &= not spans

    def holds_whole(self, value: str) -> bool:
        """For a target or a ref."""
        pieces = _pieces(value) if self else []
        return bool(pieces) and len(self._runs.positions(pieces)) == len(pieces)

    def holds_link(self, link: str) -> bool:
        """A page may write a link without its host, so its path is enough."""
        url = parse_url(link) if self else None
        return url is not None and (self.holds_whole(link) or self.holds_whole(url.path + url.rest.partition("#")[0]))

    def holds_part(self, content: str, users_words: Echoes) -> bool:
        """Whether some piece of `content` stands in a flagged span, and not in the user's words."""
        pieces = _pieces(content) if self else []
        flagged = [pieces[position] for position in self._runs.positions(pieces)]
        return len(users_words.positions(flagged)) < len(flagged)
