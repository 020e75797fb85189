"""Rewrites a client's values for `sentinel.yaml`: its references, and its secrets, both become `${VARIABLES}`."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from sentinel_gate.discovery.clients import ClientFile, Unusable
from sentinel_gate.discovery.secrecy import holds_a_secret, is_local_path, names_a_secret, only_joins, pieces_of
from sentinel_gate.kernel.credentials import SHORTEST_SECRET, is_secret_name

_REFERENCE = re.compile(r"\$\{([^${}]*)\}")
_SHELL_FORM = re.compile(r"([A-Za-z_][A-Za-z0-9_]*)(?::-(.*))?")
_SCHEME = re.compile(r"(?:bearer|basic|token)(?: +|$)", re.IGNORECASE)


@dataclass(frozen=True)
class Variable:
    name: str
    # Where its value is to be found, for a person.
    source: str
    value: str | None = field(repr=False)


@dataclass(frozen=True)
class Value:
    """A text in two forms: for the draft, and for starting the server now."""

    drafted: str
    actual: str = field(repr=False)
    variables: tuple[Variable, ...] = ()


@dataclass(frozen=True)
class Place:
    server: str
    # Such as "env.API_KEY", and the end of a name for a variable that holds it.
    path: str
    name: str


def literal(text: str) -> str:
    """`text`, written so that the gate expands nothing in it."""
    return text.replace("${", "$${")


class Variables:
    def __init__(self, file: ClientFile, environment: Mapping[str, str], known: Collection[str] = ()) -> None:
        """`known` are secrets from an earlier pass over the file, which may stand bare in some other place."""
        self._file = file
        self._environment = environment
        self._known = known
        self._made: dict[str, str] = {}
        # Every name that the file refers to is taken, wherever it stands.
        self._referred = {_upper(name.removeprefix("input:").removeprefix("env:")) for name in _names_in(file)}
        self.secrets: set[str] = set()
        self._folders = {
            "workspaceFolder": str(file.workspace),
            "workspaceRoot": str(file.workspace),
            "workspaceFolderBasename": file.workspace.name,
            "userHome": str(Path.home()),
            "cwd": str(Path.cwd()),
            "pathSeparator": os.sep,
            "/": os.sep,
        }

    def rewrite(self, text: str, place: Place, is_plain: Callable[[str], bool], own: Collection[str] = ()) -> Value:
        """`own` are variables that the server expands by itself, from its `env`."""
        parts = list(self._parts(text, own))
        variables = tuple(part for part in parts if isinstance(part, Variable))
        actual = "".join(part if isinstance(part, str) else part.value or "" for part in parts)
        for variable in variables:
            self._note(variable.value or "", variable.name, place.name)

        typed = "".join(self._typed(text, own))
        # The gate would read "$" and then "${NAME}" as an escape.
        collides = "$${" in text and bool(variables)
        if not collides and not any(secret in typed for secret in self._known):
            bare = _SCHEME.sub("", typed, count=1) if variables else typed
            if is_plain(bare) or (variables and not names_a_secret(place.name) and only_joins(typed)):
                drafted = (literal(part) if isinstance(part, str) else f"${{{part.name}}}" for part in parts)
                return Value("".join(drafted), actual, variables)

        scheme = found[0] if (found := _SCHEME.match(actual)) else ""
        hidden = actual.removeprefix(scheme)
        self._note(hidden, place.name)
        source = f"{place.path} of '{place.server}'" + (f", after '{scheme.strip()}'" if scheme else "")
        variable = Variable(self._name_for(place, hidden), source, hidden)
        return Value(f"{scheme}${{{variable.name}}}", actual, (variable,))

    def _note(self, value: str, *names: str) -> None:
        if (any(map(names_a_secret, names)) and not is_local_path(value)) or holds_a_secret(value):
            self.secrets |= {piece for piece in pieces_of(value) if len(piece) >= SHORTEST_SECRET}

    def _typed(self, text: str, own: Collection[str]) -> Iterator[str]:
        """What the person typed as a value: not the references, and not the folders that they stand for."""
        for index, piece in enumerate(_REFERENCE.split(text)):
            if index % 2 == 0:
                yield piece
            elif piece in self._folders:
                yield "/folder/"
            elif piece not in own and isinstance(default := self._resolve(piece), str):
                yield default

    def _parts(self, text: str, own: Collection[str]) -> Iterator[str | Variable]:
        for index, piece in enumerate(_REFERENCE.split(text)):
            if index % 2 == 0:
                yield piece
            else:
                yield f"${{{piece}}}" if piece in own else self._resolve(piece)

    def _resolve(self, reference: str) -> str | Variable:
        kind, _, rest = reference.partition(":")
        if reference in self._folders:
            return self._folders[reference]
        if kind == "input":
            name, default, source = _upper(rest), self._file.input_defaults.get(rest), f"the input '{rest}'"
        elif kind in ("command", "config", "workspaceFolder"):
            raise Unusable(f"only its editor can resolve ${{{kind}:...}}")
        elif shell := _SHELL_FORM.fullmatch(rest if kind == "env" else reference):
            name, default, source = shell[1], shell[2], "the client's environment"
        else:
            return f"${{{reference}}}"
        if default is not None and name not in self._environment:
            return default
        return Variable(name, source, self._environment.get(name))

    def _name_for(self, place: Place, value: str) -> str:
        own, server = _upper(place.name), _upper(place.server)
        # A name such as GITHUB_TOKEN is kept, but not one that the gate reads for itself, such as HTTPS_PROXY.
        is_specific = place.path.startswith("env.") and is_secret_name(own) and not own.startswith("SENTINEL_")
        first = own if is_specific else f"{'MCP_' if server.startswith('SENTINEL') else ''}{server}_{own}"
        name, number = first, 1
        while name in self._referred or self._made.setdefault(name, value) != value:
            number += 1
            name = f"{server}_{own}" if is_specific and number == 2 else f"{first}_{number}"
        return name


def _names_in(file: ClientFile) -> list[str]:
    return [name.partition(":-")[0] for name in _REFERENCE.findall(repr(file.servers))]


def _upper(text: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[^A-Za-z0-9_]+", "_", text).strip("_").upper()
    return words if words[:1].isalpha() else f"MCP_{words}".rstrip("_")
