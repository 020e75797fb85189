"""What is known about programs. The built-in knowledge is in `programs.yaml`, and operators add to it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from itertools import product
from typing import NamedTuple

import yaml

from sentinel_gate.kernel.canonical import Json

# What a program or an option does, whatever its arguments are. Some are followed by the reason, for a person to read.
EFFECTS = ("local", "project", "unknown", "lookup", "install", "post", "critical", "forbidden")
# What an operand, or the value of an option, is.
ROLES = (
    *("text", "read", "search", "write", "delete", "link", "move", "destination", "folder", "mention"),
    *("url", "content", "data", "upload", "header", "method", "remote", "repository", "issue", "package", "manifest"),
    *("command", "tool", "script", "code", "variable", "setting"),
)
_KEYS = ("does", "operands", "options", "leading", "alone", "reader")
_OPTION_KEYS = ("takes", "does", "operands", "without")
MANY = "..."


class Does(NamedTuple):
    effect: str
    why: str = ""


@dataclass(frozen=True)
class Option:
    # The role of its value. Empty if it takes none.
    takes: str = ""
    does: tuple[Does, ...] = ()
    # With this option, the operands have these roles instead.
    operands: tuple[str, ...] = ()
    # An effect of the program that this option turns off.
    without: str = ""


@dataclass(frozen=True)
class Program:
    """A program, or a subcommand of one."""

    does: tuple[Does, ...] = ()
    # Their roles, in order. The one that ends in "...", or else the last, stands for any number.
    operands: tuple[str, ...] = ("text",)
    # Subcommands have these too.
    options: Mapping[str, Option] = field(default_factory=dict)
    # Options that count only before a subcommand.
    leading: Mapping[str, Option] = field(default_factory=dict)
    # What it does instead when it has no operand.
    alone: tuple[Does, ...] | None = None
    # The function in `readers.py` that reads what this table cannot describe.
    reader: str = ""
    subcommands: Mapping[str, "Program"] = field(default_factory=dict)


UNKNOWN_PROGRAM = Program((Does("unknown", "is not a program that the gate knows"),), ("mention",))


def extended(programs: Mapping[str, Program], entries: Mapping[str, Json]) -> dict[str, Program]:
    """An entry replaces what was known of its program, but for the subcommands. Raises `ValueError` for a bad one.

    A key is a program and its subcommands, with `|` between alternatives: "git add|rm".
    """
    known = dict(programs)
    for key, entry in entries.items():
        described = _program(entry)
        if not key.split():
            raise ValueError("name a program")
        for first, *subcommands in product(*(level.split("|") for level in key.split())):
            known[first] = _placed(known.get(first), subcommands, described)
    return known


@cache
def built_in_programs() -> Mapping[str, Program]:
    return extended({}, yaml.load(files(__package__).joinpath("programs.yaml").read_bytes(), yaml.CBaseLoader))


def _placed(parent: Program | None, names: list[str], described: Program) -> Program:
    if not names:
        return replace(described, subcommands=parent.subcommands) if parent else described
    parent = parent or UNKNOWN_PROGRAM
    child = _placed(parent.subcommands.get(names[0]), names[1:], described)
    return replace(parent, subcommands={**parent.subcommands, names[0]: child})


def _program(entry: Json) -> Program:
    entry = _mapping(entry, _KEYS) if isinstance(entry, dict) else {"does": entry}
    return Program(
        does=_effects(entry.get("does", [])),
        operands=_roles(entry.get("operands", "text")),
        options=_options(entry.get("options", {})),
        leading=_options(entry.get("leading", {})),
        alone=_effects(entry["alone"]) if "alone" in entry else None,
        reader=str(entry.get("reader", "")),
    )


def _options(entries: Json) -> dict[str, Option]:
    if not isinstance(entries, dict):
        raise ValueError("options are a mapping, such as {-o|--output: write}")
    return {name: option for key, entry in entries.items() for option in [_option(entry)] for name in key.split("|")}


def _option(entry: Json) -> Option:
    if not isinstance(entry, dict):
        word = _one_of(str(entry).partition(" ")[0].lower(), ("flag", *ROLES, *EFFECTS))
        return Option() if word == "flag" else Option(word) if word in ROLES else Option(does=_effects(entry))
    entry = _mapping(entry, _OPTION_KEYS)
    return Option(
        takes=_one_of(entry["takes"], ROLES) if "takes" in entry else "",
        does=_effects(entry.get("does", [])),
        operands=_roles(entry["operands"]) if "operands" in entry else (),
        without=_one_of(entry["without"], EFFECTS) if "without" in entry else "",
    )


def _effects(entry: Json) -> tuple[Does, ...]:
    phrases = [str(phrase).partition(" ") for phrase in (entry if isinstance(entry, list) else [entry])]
    return tuple(Does(_one_of(effect.lower(), EFFECTS), why) for effect, _, why in phrases)


def _roles(entry: Json) -> tuple[str, ...]:
    roles = tuple(str(role).lower() for role in (entry if isinstance(entry, list) else [entry]))
    for role in roles or [""]:
        _one_of(role.removesuffix(MANY), ROLES)
    return roles


def _mapping(entry: dict[str, Json], keys: Collection[str]) -> dict[str, Json]:
    return {_one_of(key, keys): value for key, value in entry.items()}


def _one_of(word: Json, words: Collection[str]) -> str:
    if word not in words:
        near = get_close_matches(str(word), words, 1)
        raise ValueError(f"'{word}' is not known; " + (f"did you mean '{near[0]}'?" if near else f"use one of {words}"))
    return str(word)
