"""Finds, for an approver, the untrusted passage that a value or a run of words came from."""

import re
from dataclasses import dataclass

from sentinel_gate.kernel.kinds import fold

_CONTEXT = 160
_LONGEST_NEEDLE = 2000


@dataclass(frozen=True)
class Passage:
    source: str
    before: str
    match: str
    after: str


def find_value(value: str, text: str, source: str) -> Passage | None:
    needle = re.sub(r"^https?://", "", fold(value)).rstrip("/")
    if not needle or len(needle) > _LONGEST_NEEDLE or needle not in (folded := fold(text)):
        return None
    found = re.search(rf"(?<!\w){re.escape(needle)}(?!\w)", folded)
    return around(text, *found.span(), source) if found else None


def find_run(run: tuple[str, ...], text: str, source: str) -> Passage | None:
    """`run` has lost its punctuation, so a little of it may stand between any two characters."""
    characters = "".join(run)[:200]
    found = re.search(r"(?:\\[nrt]|[\W_]){0,8}?".join(map(re.escape, characters)), text, re.IGNORECASE)
    return around(text, *found.span(), source) if found else None


def around(text: str, start: int, end: int, source: str) -> Passage:
    """Cut at spaces: half a credential would no longer be recognised and masked."""
    before, after = text[max(0, start - _CONTEXT) : start], text[end : end + _CONTEXT]
    if start > _CONTEXT:
        before = "…" + re.sub(r"^[!-~]*", "", before)
    if end + _CONTEXT < len(text):
        after = re.sub(r"[!-~]*\Z", "", after) + "…"
    return Passage(source, before, text[start:end], after)
