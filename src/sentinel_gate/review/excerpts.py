"""Cuts a text, with its credentials masked, into the pieces that a detector did and did not mark."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

_MASK = re.compile(r"(\[redacted:[0-9a-f]{12}\])")
# Of a longer text, only what is marked and the two ends of each piece between are shown.
_SHOWN_WHOLE = 20_000
_CONTEXT = 1000
_MOST_SHOWN = 60_000

# Start and end, in code points, and the score.
Span = tuple[int, int, float]


@dataclass(frozen=True)
class Segment:
    text: str
    # The detector's, if it marked this piece.
    score: float | None
    # That many characters are left out here.
    omitted: int


def segments(text: str, masked: str, spans: Sequence[Span], *, whole: bool = False) -> list[Segment]:
    """Every piece is cut from `masked`: cut first, a credential could be missed by halves. `spans` are in `text`."""
    move = _mover(text, masked)
    moved = [(move(start, False), move(end, True), score) for start, end, score in spans]
    pieces: list[Segment] = []
    room = _MOST_SHOWN
    for start, end in pairwise(sorted({0, len(masked), *(edge for span in moved for edge in span[:2])})):
        score = max((score for first, last, score in moved if first <= start and end <= last), default=None)
        kept = end - start
        if len(masked) > _SHOWN_WHOLE and not whole:
            kept = min(kept, _SHOWN_WHOLE if score is not None or not spans else 2 * _CONTEXT, room)
        room -= kept
        if kept == end - start:
            pieces.append(Segment(masked[start:end], score, 0))
            continue
        head, tail = masked[start : start + kept // 2], masked[end - kept // 2 : end]
        cut = [Segment(head, score, 0), Segment("", None, end - start - len(head + tail)), Segment(tail, score, 0)]
        pieces += (piece for piece in cut if piece.text or piece.omitted)
    return pieces


def _mover(text: str, masked: str) -> Callable[[int, bool], int]:
    """From a place in `text` to the same place in `masked`. One inside a credential goes to its mask's start or end."""
    # Where each unmasked stretch starts in the text and in the masked text, and its length.
    stretches: list[tuple[int, int, int]] = []
    here = there = 0
    parts = _MASK.split(masked) if masked != text else [text]
    for index, part in enumerate(parts):
        if index % 2 == 0:
            last = index == len(parts) - 1
            here = len(text) - len(part) if last else max(here, text.find(part, here + bool(index)))
            stretches.append((here, there, len(part)))
            here += len(part)
        there += len(part)

    def move(place: int, is_end: bool) -> int:
        index = max(bisect_right(stretches, place, key=lambda stretch: stretch[0]) - 1, 0)
        start, moved, length = stretches[index]
        if place - start > length and is_end and index + 1 < len(stretches):
            return stretches[index + 1][1]
        return moved + min(max(place - start, 0), length)

    return move
