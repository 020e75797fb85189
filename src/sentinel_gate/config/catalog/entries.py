"""Reads the catalogue's files."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from pathlib import Path

import yaml

from sentinel_gate.kernel.canonical import Json

_FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Entry:
    name: str
    title: str
    # The version of the package whose tool listing the declarations were written from.
    version: str
    # By the server's own name for each tool: what `sentinel.yaml` would say under `tools`, less `run`.
    tools: Mapping[str, Mapping[str, Json]]
    # Those of `tools` that the server does not list, as only its dispatcher runs them.
    dispatched: tuple[str, ...] = ()
    # The ways in which the server is started or reached.
    npm: str = ""
    pypi: str = ""
    programs: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()
    images: tuple[str, ...] = ()
    urls: tuple[str, ...] = ()
    # The options whose value is a folder that the server works in. "" stands for every argument that is no option.
    folders: tuple[str, ...] = ()

    @property
    def package(self) -> str:
        return self.npm or self.pypi

    def check_tools(self, tools: Iterable[str]) -> None:
        """Raises `ValueError`, with the nearest name, for a tool that this entry lacks."""
        for tool in tools:
            if tool not in self.tools:
                (near,) = get_close_matches(tool, self.tools, 1, 0)
                raise ValueError(f"the catalogue's {self.name} has no tool '{tool}'; did you mean '{near}'?")


@cache
def names() -> tuple[str, ...]:
    return tuple(sorted(file.stem for file in _FOLDER.glob("*.yaml")))


def checked_name(name: str) -> str:
    """Raises `ValueError`, with the nearest name, for one that the catalogue lacks."""
    if name not in names():
        # A typing slip, or else a package's name such as mcp-server-git.
        near = get_close_matches(name, names(), 1, 0.75) or [known for known in names() if known in name]
        near = near or get_close_matches(name, names(), 1)
        hint = f"did you mean '{max(near, key=len)}'?" if near else f"use one of {', '.join(names())}"
        raise ValueError(f"'{name}' is not in the catalogue; {hint}")
    return name


@cache
def entry(name: str) -> Entry:
    written = yaml.load((_FOLDER / f"{checked_name(name)}.yaml").read_bytes(), yaml.CSafeLoader)
    dispatched = written.get("dispatched", {})
    written |= {"tools": written["tools"] | dispatched, "dispatched": list(dispatched)}
    lists: Json = {key: tuple(value) for key, value in written.items() if isinstance(value, list)}
    return Entry(name, **written | lists)


def entries() -> list[Entry]:
    return [entry(name) for name in names()]
