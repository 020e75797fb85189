"""JSON with comments and trailing commas, as editors and Bun write it."""

import re

_STRING = r'("(?:[^"\\\n]|\\.)*+"?)'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)")
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*+[}\]])")


def as_plain_json(text: str) -> str:
    """Every line keeps its number."""
    bare = _COMMENT.sub(lambda found: found[1] or " " + "\n" * found[0].count("\n"), text)
    return _TRAILING_COMMA.sub(r"\1", bare)
