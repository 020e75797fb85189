"""The files that a patch changes, in Codex's format or as a unified diff."""

import re

# Codex ignores the blanks around a header.
_CODEX = re.compile(r"\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.*)")
_UNIFIED = re.compile(r"(?:\+\+\+|---) \"?(?:[ab]/)?([^\t\"]+).*|(?:rename|copy) (?:to|from) (.+)")


def patched_paths(patch: str) -> list[str]:
    lines = patch.split("\n")
    paths = [found[1].strip() for line in lines if (found := _CODEX.fullmatch(line.strip()))]
    if not paths:
        paths = [(found[1] or found[2]).strip() for line in lines if (found := _UNIFIED.fullmatch(line))]
    return [path for path in dict.fromkeys(paths) if path != "/dev/null"]
