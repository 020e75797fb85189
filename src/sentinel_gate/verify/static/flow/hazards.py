"""The ways in which a value can do harm, as bits. A value is safe for a use when it is safe for all of its bits."""

import re
import string
import warnings
from collections.abc import Iterable
from functools import lru_cache

# A shell is split by character because programs often rule them out one at a time.
(
    SEMICOLON,
    PIPE,
    AMPERSAND,
    DOLLAR,
    BACKTICK,
    SINGLE_QUOTE,
    DOUBLE_QUOTE,
    SQL,
    PARENT,
    ABSOLUTE,
    HOST,
    CODE,
    PROGRAM,
    PROMPT,
    DATA,
    FAR,
    OPTION,
) = (1 << bit for bit in range(17))
ALL = (1 << 17) - 1
SEPARATORS = SEMICOLON | PIPE | AMPERSAND
SHELL = SEPARATORS | DOLLAR | BACKTICK
PATH = PARENT | ABSOLUTE
"""A path that is safe for FAR, but not for these, can reach only the folders whose names start like the allowed one."""

# Marks on a fact, not hazards.
SCREENED = 1 << 17
"""Tested for a private address. Such tests fork on too much to prove, so this survives where branches meet."""
INCIDENTAL = 1 << 18
"""Safe only because the value is empty or equals something here, not because the program set out to check it."""

MAX_PATTERN = 2000
"""How much of a regular expression is read."""

_BY_TEXT = {
    ";": SEMICOLON,
    "|": PIPE,
    "&": AMPERSAND,
    "$": DOLLAR,
    "$(": DOLLAR,
    "`": BACKTICK,
    "'": SINGLE_QUOTE,
    '"': DOUBLE_QUOTE,
    "-": OPTION,
    "/": PATH,
    "..": PARENT,
    "../": PARENT,
    ".": PARENT,
}
_ATOM = re.compile(r"\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?(?:P?<\w+>|<?[=!]|[a-z]*[:)])|\{[\d,]*\}|\\.|.", re.DOTALL)
_FIXED_HOST = re.compile(r"(?:https?\??|\(\??:?[https|?]+\)):(?:\\?/){2}(?:\(.{1,40}?\)\??)?[\w-]+(?:\\?\.[\w-]+)+")
_STARTS, _ENDS = ("^", r"\A"), ("$", r"\Z", r"\z")
_CHARACTERS = frozenset(string.printable)


def without(texts: Iterable[str]) -> int:
    """What a value is safe for when it holds none of `texts`."""
    safe = 0
    for text in texts:
        safe |= _BY_TEXT.get(text, 0)
    return safe


def made_of(characters: Iterable[str]) -> int:
    """What a value is safe for when it holds only `characters`."""
    allowed = set(characters)
    has_letters = not allowed.isdisjoint("abcdghijklmnopqrstuvwyz")
    safe = without(_CHARACTERS - allowed)
    for hazard, needs in ((SQL, "'\";("), (HOST, "./:@"), (CODE | DATA, "(\n`"), (PROMPT, " \n")):
        if allowed.isdisjoint(needs):
            safe |= hazard
    return safe if has_letters else safe | CODE | DATA | PROMPT | PROGRAM


@lru_cache(maxsize=4096)
def matching(pattern: str, from_start: bool = False, to_end: bool = False) -> int:
    """What a value that matches is safe for. The pattern is read, never run: it could be made to take for ever."""
    safe = ALL
    for atoms in _alternatives(pattern):
        if not atoms or not (from_start or atoms[0] in _STARTS):
            return 0
        here = HOST if _fixes_host("".join(atoms).removeprefix("^"), to_end) else 0
        here |= 0 if _may_start_with_a_dash(atoms) else OPTION
        if to_end or atoms[-1] in _ENDS:
            sets = [_characters(atom) for atom in _consuming(atoms)]
            repeats = any(atom in "*+" or atom.startswith("{") for atom in atoms)
            listed = not repeats and all(len(each) <= 1 for each in sets)
            here |= ALL if listed else made_of(frozenset().union(*sets))
            here |= PARENT if re.search(r"\(\?!\.\*\\\.\\\.", pattern) else 0
            here |= ABSOLUTE if sets and "/" not in sets[0] else 0
        safe &= here
    return safe


@lru_cache(maxsize=4096)
def not_matching(pattern: str) -> int:
    """What a value is safe for when the pattern is found nowhere in it, or was taken out of it."""
    absent: set[str] = set()
    safe = PARENT if re.search(r"\\\.\\\.|\\\.\{2", pattern) else 0
    for atoms in _alternatives(pattern):
        consuming = _consuming(atoms)
        if len(consuming) == 1 and not set(atoms).intersection(_STARTS + _ENDS):
            absent |= _characters(consuming[0])
        elif consuming == [r"\$", r"\("]:
            safe |= DOLLAR
        elif len(consuming) == 1 and atoms[0] in _STARTS:
            first = _characters(consuming[0])
            safe |= ABSOLUTE * ("/" in first) | OPTION * ("-" in first)
    return safe | made_of(_CHARACTERS - absent)


def _may_start_with_a_dash(atoms: list[str]) -> bool:
    """For a pattern that is matched from the start."""
    rest = [atom for atom in atoms if atom not in _STARTS]
    if rest[:1] == ["(?!"] and rest[2:3] == [")"]:
        return "-" not in _characters(rest[1])
    if not rest or rest[0].startswith("(") or "".join(rest[1:2]).startswith(("*", "?", "{0", "{,")):
        return not rest or any("-" in _characters(atom) for atom in _consuming(rest))
    return "-" in _characters(rest[0])


def _fixes_host(pattern: str, to_end: bool) -> bool:
    """A host with nothing to close it is only a prefix: `example.com.evil.test` matches too."""
    host = _FIXED_HOST.match(pattern)
    return (
        host is not None
        and pattern[host.end() :].removesuffix("$") not in (".*", ".+")
        and (to_end or host.end() < len(pattern))
    )


def _alternatives(pattern: str) -> list[list[str]]:
    atoms = _ATOM.findall(pattern[:MAX_PATTERN])
    while atoms and re.fullmatch(r"\(\?[a-z]+\)", atoms[0]):
        del atoms[0]
    if atoms[:1] in (["("], ["(?:"]) and atoms[-1] == ")" and sum(atom.startswith("(") for atom in atoms) == 1:
        atoms = atoms[1:-1]
    alternatives: list[list[str]] = [[]]
    depth = 0
    for atom in atoms:
        depth += atom.startswith("(") - (atom == ")")
        if atom == "|" and not depth:
            alternatives.append([])
        else:
            alternatives[-1].append(atom)
    return alternatives


def _consuming(atoms: list[str]) -> list[str]:
    """The atoms that take a character: not anchors, groups, repeats or what a lookaround only peeks at."""
    consuming, peeking = [], 0
    for atom in atoms:
        if peeking or atom in ("(?=", "(?!", "(?<=", "(?<!"):
            peeking += atom.startswith("(") - (atom == ")")
        elif atom[0] not in "(){*+?|" and atom not in (*_STARTS, *_ENDS, r"\b"):
            consuming.append(atom)
    return consuming


@lru_cache(maxsize=4096)
def _characters(atom: str) -> frozenset[str]:
    # JavaScript has Unicode classes, and reads the hyphen in `[\w-.]` as itself.
    atom = re.sub(r"\\p(\{\w+\})?", r"\\w", re.sub(r"(\\[wds])-(?!\])", r"\1\\-", atom))
    try:
        with warnings.catch_warnings(action="ignore"):
            return frozenset(filter(re.compile(atom).fullmatch, _CHARACTERS))
    except re.error:
        return _CHARACTERS if len(atom) > 1 else frozenset(atom)
