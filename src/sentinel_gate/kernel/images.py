"""Finds images that stand in a text as base64. Reading one as words costs seconds, and tells nothing."""

import re

# An icon costs little to read as text.
_LARGE = 65_536
# An image has no mark at its end, and may seem to take in the next word or token. So its last characters are kept.
_OVERLAP = 1000
# A PNG, JPEG, GIF or WebP file, which may be broken into lines or escaped for JSON.
_IMAGE = re.compile(r"(?:iVBORw0KGg|/9j\\?/|R0lGOD[dl]h|UklGR)[A-Za-z0-9+/_\\\r\n-]*+")


def outside_images(text: str) -> list[tuple[int, str]]:
    """The pieces of `text` before and after its large images, each with its offset. Without any, it is one piece."""
    pieces, offset = [], 0
    for image in _IMAGE.finditer(text) if len(text) >= _LARGE else ():
        if image.end() - image.start() >= _LARGE:
            pieces.append((offset, text[offset : image.start()]))
            offset = image.end() - _OVERLAP
    return [*pieces, (offset, text[offset:])]
