"""Text from others, made safe to show: nothing in it can hide, move the cursor or reorder the line."""

import re

# Characters that render as nothing, or as a blank, although `str.isprintable` accepts them.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U0001d159\U000e0100-\U000e01ef]"
)


def visible(text: str, *, keep_lines: bool = False) -> str:
    """`text` with every control, invisible and bidirectional character written as an escape."""
    if text.isprintable() and not _BLANK.search(text):
        return text
    return "".join(
        char if (char.isprintable() and not _BLANK.match(char)) or (keep_lines and char == "\n") else _escape(char)
        for char in text
    )


def _escape(char: str) -> str:
    return {"\n": "\\n", "\r": "\\r", "\t": "\\t"}.get(char) or f"\\u{{{ord(char):04X}}}"
