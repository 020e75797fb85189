"""Turns an upstream's bytes into text that a strict JSON parser accepts."""

import re

# An escaped backslash, an escaped surrogate pair, or (captured) an escaped surrogate that stands alone.
_ESCAPES = re.compile(r"\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE)


def mend_surrogates(text: str) -> str:
    """Replaces each escaped half of a surrogate pair in JSON text with U+FFFD.

    JavaScript leaves such a half when it cuts a string in the middle of an emoji.
    """
    if "\\ud" not in text and "\\uD" not in text:
        return text
    return _ESCAPES.sub(lambda found: "\\ufffd" if found[1] else found[0], text)


class LineBuffer:
    """Collects chunks of bytes and gives them back as whole lines, so that no character or escape is ever split."""

    def __init__(self, line_ends: bytes) -> None:
        self._line_ends = line_ends
        self._unended = bytearray()

    def __len__(self) -> int:
        return len(self._unended)

    def feed(self, chunk: bytes) -> str:
        """The lines that `chunk` completes."""
        end = max(map(chunk.rfind, self._line_ends)) + 1
        self._unended += chunk[:end]
        lines = self.flush() if end else ""
        self._unended += chunk[end:]
        return lines

    def flush(self) -> str:
        text, self._unended = self._unended.decode("utf-8-sig", errors="replace"), bytearray()
        return mend_surrogates(text)
