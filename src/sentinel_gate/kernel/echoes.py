"""Notices text coming back: untrusted words in a call, and the model's own words in a result.

Only 64-bit hashes are kept, and only once somebody asks, so a conversation of reads pays nothing for this.
A collision can only tighten a verdict.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, pairwise

import numpy as np
from numpy.typing import NDArray

RUN_OF_WORDS = 5
# Scripts written without spaces have no words to count.
_RUN_OF_CHARACTERS = 10
_UNSPACED = re.compile(f"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]{{{_RUN_OF_CHARACTERS},}}")
_NOT_WORD = re.compile(r"[^\w\s]|_")
_ASCII_NOT_WORD = bytes(code for code in range(128) if _NOT_WORD.match(chr(code)))
_ESCAPED_SPACE = re.compile(r"\\[nrt]")
_SEPARATORS = re.compile(r"[\s,;<>()\[\]\"']+|(?<=\w)[=:](?=[\w+])")
_URL_PREFIX = re.compile(r"^\W*(?:https?://)?(?:www\.)?")
_SHORTEST_EMBEDDED_NUMBER = 5
_MOST_LATEST = 256


def plain_words(text: str) -> list[str]:
    """Words with case, punctuation and invisible characters taken out."""
    text = _ESCAPED_SPACE.sub(" ", text) if "\\" in text else text
    if text.isascii():
        return text.encode().lower().translate(None, _ASCII_NOT_WORD).decode().split()
    return _NOT_WORD.sub("", unicodedata.normalize("NFKC", text).casefold()).split()


def runs(text: str) -> Iterator[tuple[str, ...]]:
    """Each run of words long enough to count as copied."""
    words = plain_words(text)
    spaced = zip(*[words[offset:] for offset in range(RUN_OF_WORDS)], strict=False)
    return spaced if text.isascii() else chain(spaced, _unspaced_runs("".join(words)))


def _unspaced_runs(text: str) -> Iterator[tuple[str, ...]]:
    for stretch in _UNSPACED.findall(text):
        for start in range(len(stretch) - _RUN_OF_CHARACTERS + 1):
            yield (stretch[start : start + _RUN_OF_CHARACTERS],)


def skeleton(value: str) -> str:
    """What is left of a value however a tool tidies it before giving it back."""
    return "".join(plain_words(_URL_PREFIX.sub("", value.casefold())))


def skeletons(text: str) -> Iterator[str]:
    """Every value that a tool could lift out of `text`: the whole, a word, or a pair of words."""
    yield skeleton(text)
    words = [skeleton(word) for word in {*text.split(), *_SEPARATORS.split(text)}]
    # A small figure in a sentence is not the id that a later listing gives.
    yield from (word for word in words if not word.isdigit() or len(word) >= _SHORTEST_EMBEDDED_NUMBER)
    yield from ("".join(pair) for pair in pairwise(plain_words(text)))


class Echoes:
    """A growing set of the pieces that `split` cuts texts into. A look-up costs the logarithm of its size."""

    def __init__(self, split: Callable[[str], Iterable[object]]) -> None:
        self._split = split
        self._waiting: list[str] = []
        self.unindexed = 0
        # A set is far quicker to fill and to ask than an array, but ten times as large, so it has only the latest.
        self._latest: set[int] = set()
        self._sorted: list[NDArray[np.int64]] = []

    def add(self, texts: list[str]) -> None:
        self._waiting += texts
        self.unindexed += sum(map(len, texts))

    def positions(self, pieces: list[str] | list[tuple[str, ...]]) -> set[int]:
        """Of those among `pieces` that it holds."""
        if pieces and self._waiting:
            self._index_waiting()
        hashed, latest = list(map(hash, pieces)), self._latest
        found = set() if latest.isdisjoint(hashed) else {at for at, piece in enumerate(hashed) if piece in latest}
        if hashed and self._sorted:
            wanted = np.array(hashed, np.int64)
            for hashes in self._sorted:
                found.update((hashes.take(hashes.searchsorted(wanted), mode="clip") == wanted).nonzero()[0].tolist())
        return found

    def _index_waiting(self) -> None:
        hashed = map(hash, chain.from_iterable(map(self._split, self._waiting)))
        first = list(islice(hashed, _MOST_LATEST))
        if len(self._latest) + len(first) < _MOST_LATEST:
            self._latest.update(first)
        else:
            hashes = np.fromiter(chain(self._latest, first, hashed), np.int64)
            # Merging only neighbours of like size keeps the arrays few and the total work n log n.
            while self._sorted and len(self._sorted[-1]) <= 2 * len(hashes):
                hashes = np.concatenate([self._sorted.pop(), hashes])
            hashes.sort()
            self._sorted.append(hashes)
            self._latest = set()
        self._waiting, self.unindexed = [], 0
