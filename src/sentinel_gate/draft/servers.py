"""Turns each of a client's servers into an upstream of the gate."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from pathlib import Path

from pydantic import ValidationError

from sentinel_gate.config.catalog.recognition import Recognised
from sentinel_gate.config.tools import Upstream
from sentinel_gate.discovery.clients import (
    ClientFile,
    Entry,
    Unusable,
    at_home,
    command_words,
    entry_of,
    first_fault,
    is_the_gate,
    read_env_file,
)
from sentinel_gate.discovery.secrecy import holds_a_secret, is_plain_argument, is_plain_setting
from sentinel_gate.draft.variables import Place, Value, Variable, Variables, literal
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.credentials import is_secret_name
from sentinel_gate.kernel.paths import map_strings

_UNWRITABLE = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True)
class Server:
    name: str
    # Its entry under `upstreams`, with no secret in it.
    drafted: Mapping[str, Json] = field(default_factory=dict)
    variables: tuple[Variable, ...] = ()
    # With the real values. None if it cannot be started.
    upstream: Upstream | None = field(default=None, repr=False)
    tools: tuple[Json, ...] = field(default=(), repr=False)
    # Why its tools were not listed.
    problem: str | None = None
    # It was left out because there is nothing to guard, so the draft is complete without it.
    unneeded: bool = False
    # What the catalogue has for it, if that is in use.
    known: Recognised | None = None
    # Whether the client lets its model use a tool of this server.
    uses: Callable[[str], bool] = field(default=lambda _: True, repr=False, compare=False)


def translate(file: ClientFile, environment: Mapping[str, str], folder: Path) -> tuple[list[Server], set[str]]:
    """The servers, and every secret among their values. `folder` is where the draft will be."""

    around = [project for owners in file.projects.values() for project in owners if Path.cwd().is_relative_to(project)]
    current = max(around, default=None)

    def servers(variables: Variables) -> Iterator[Server]:
        taken: set[str] = set()
        for label, given in file.servers.items():
            name, projects = unique_name(label, taken), file.projects.get(label, [])
            if current and projects and current not in projects:
                yield Server(name, problem="it belongs to another project than the current folder", unneeded=True)
                continue
            workspace = current or next(filter(os.path.isdir, projects), file.workspace)
            try:
                yield _translate(name, given, variables, workspace, folder)
            except Unusable as error:
                yield Server(name, problem=str(error))

    first = Variables(file, environment)
    list(servers(first))
    return list(servers(Variables(file, environment, first.secrets))), first.secrets


def unique_name(wanted: str, taken: set[str]) -> str:
    """A name that the configuration and every model API accept. It is added to `taken`."""
    first = re.sub(r"[^A-Za-z0-9_-]+", "_", wanted).lstrip("-")[:64] or "unnamed"
    name, number = first, 1
    while name in taken:
        number += 1
        name = f"{first[:58]}_{number}"
    taken.add(name)
    return name


def _translate(name: str, given: Json, variables: Variables, workspace: Path, folder: Path) -> Server:
    map_strings(given, _writable)
    entry = entry_of(given)
    if entry.disabled:
        return Server(name, problem="it is disabled", unneeded=True)
    if is_the_gate(entry):
        return Server(name, problem="it is the gate itself", unneeded=True)
    if bool(entry.command) == bool(entry.url):
        raise Unusable("it needs either 'command' or 'url'")
    values = _stdio(name, entry, variables, workspace, folder) if entry.command else _http(name, entry, variables)
    used = {variable.name: variable for value in _leaves(values) for variable in value.variables}
    server = Server(name, _form(values, "drafted"), tuple(used.values()), uses=entry.uses)
    try:
        return replace(server, upstream=Upstream.model_validate(_form(values, "actual")))
    except ValidationError as error:
        # The URL parser's own messages quote parts of the URL.
        is_url = error.errors()[0]["loc"] == ("url",)
        return replace(server, problem="its url is not an http:// or https:// URL" if is_url else first_fault(error))


def _stdio(name: str, entry: Entry, variables: Variables, workspace: Path, folder: Path) -> dict[str, Json]:
    def path_of(text: str, key: str) -> Value:
        return variables.rewrite(text, Place(name, key, key), lambda _: True)

    env = entry.env
    if entry.env_file:
        env = read_env_file(workspace / at_home(path_of(entry.env_file, "envFile").actual)) | env
    # Bridges such as mcp-remote are given "${NAME}" as an argument, and expand it from their own environment.
    own = [key for key, value in env.items() if f"${{{key}" not in value]
    words = [*command_words(entry), *entry.args]
    command = []
    for index, (before, word) in enumerate(pairwise(["", *words])):
        flag = before.lstrip("-") if before.startswith("--") and is_secret_name(before) else "SECRET_ARGUMENT"
        place = Place(name, f"argument {index}" if index else "the command", flag)
        command.append(variables.rewrite(word, place, partial(is_plain_argument, before), own))
    values: dict[str, Json] = {"command": command, "env": _settings(name, "env", env, variables)}

    cwd = path_of(entry.cwd, "cwd")
    start = str(workspace / at_home(cwd.actual))
    if cwd.variables:
        values["cwd"] = cwd
    else:
        values["cwd"] = Value("" if Path(start) == folder else literal(start), start)
    return values


def _http(name: str, entry: Entry, variables: Variables) -> dict[str, Json]:
    url = variables.rewrite(entry.url.strip(), Place(name, "url", "SECRET_URL"), lambda text: not holds_a_secret(text))
    return {"url": url, "headers": _settings(name, "headers", entry.headers, variables)}


def _settings(server: str, section: str, given: Mapping[str, str], variables: Variables) -> dict[str, Value]:
    return {
        key: variables.rewrite(value, Place(server, f"{section}.{key}", key), partial(is_plain_setting, key))
        for key, value in given.items()
    }


def _writable(text: str) -> str:
    if _UNWRITABLE.search(text):
        raise Unusable("a value holds a NUL character or half of a surrogate pair")
    return text


def _leaves(values: Json) -> Iterator[Value]:
    if isinstance(values, Value):
        yield values
    else:
        for item in values.values() if isinstance(values, dict) else values:
            yield from _leaves(item)


def _form(values: Json, form: str) -> Json:
    if isinstance(values, Value):
        return getattr(values, form)
    if isinstance(values, dict):
        return {key: _form(item, form) for key, item in values.items()}
    return [_form(item, form) for item in values]
