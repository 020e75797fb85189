"""Tells from a server's command or URL which entry of the catalogue it is.

Only the program that would run counts. A package's name among the arguments of another program does not, nor does a
launcher with an option that is not known here, since that could make it run something else.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath

from sentinel_gate.config.catalog.entries import Entry, entries

_NPM_LAUNCHERS = (("npx",), ("bunx",), ("pnpx",), ("npm", "exec"), ("bun", "x"), ("pnpm", "dlx"), ("yarn", "dlx"))
_PYPI_LAUNCHERS = (("uvx",), ("uv", "tool", "run"), ("pipx", "run"))
# Options that do not change which package runs: those that stand alone, and those that take a value.
_LAUNCHER_FLAGS = ("-y", "--yes", "-q", "--quiet", "--silent", "--offline", "--prefer-offline", "--no-install", "--")
_LAUNCHER_OPTIONS = ("--python", "--with")
_CONTAINER_FLAGS = ("-i", "-t", "-it", "--interactive", "--rm", "--init", "--read-only")
_CONTAINER_OPTIONS = ("-e", "--env", "--env-file", "-v", "--volume", "--mount", "--name", "--network", "--pull", "-u")
_VERSION = r"[\w.^~*-]+"


@dataclass(frozen=True)
class Recognised:
    entry: Entry
    # The folders that the server's arguments tell it to work in, as they were written.
    folders: tuple[str, ...] = ()


def recognise(command: Sequence[str] | None = None, url: str | None = None) -> Recognised | None:
    """`command` is the program with its arguments."""
    if command:
        return _by_command(command)
    address = re.split(r"[?#]", url or "")[0].rstrip("/").lower()
    return next((Recognised(entry) for entry in entries() if address in entry.urls), None)


def _by_command(command: Sequence[str]) -> Recognised | None:
    program = re.sub(r"\.(?:exe|cmd|bat)$", "", PureWindowsPath(command[0]).name.lower())
    words = (program, *command[1:])
    if program == "cmd" and len(words) > 2 and words[1].lower() == "/c":
        return _by_command(words[2:])
    if launched := _after_launcher(words, _NPM_LAUNCHERS):
        package, *arguments = _after_options(launched, _LAUNCHER_FLAGS, ())
        package = re.sub(rf"(?<=.)@{_VERSION}$", "", package)
        if package == "mcp-remote" and arguments:
            return recognise(url=arguments[0])
        return _first(lambda entry: entry.npm == package != "", arguments)
    if launched := _after_launcher(words, _PYPI_LAUNCHERS):
        package, *arguments = _after_options(launched, _LAUNCHER_FLAGS, _LAUNCHER_OPTIONS)
        if package == "--from" and arguments:
            # The program's own name follows the package.
            package, arguments = (
                arguments[0],
                list(_after_options(arguments[1:], _LAUNCHER_FLAGS, _LAUNCHER_OPTIONS)[1:]),
            )
        package = re.sub(rf"(?:@|==){_VERSION}$", "", package).lower().replace("_", "-")
        return _first(lambda entry: entry.pypi == package != "", arguments)
    if words[:2] in (("docker", "run"), ("podman", "run")):
        image = _after_options(words[2:], _CONTAINER_FLAGS, _CONTAINER_OPTIONS)[0]
        # The server's arguments name the container's folders, not this machine's.
        return _first(lambda entry: re.split(r"[:@]", image)[0].removeprefix("docker.io/") in entry.images, ())
    if re.fullmatch(r"py|python[\d.]*", program) and len(words) > 2 and words[1] == "-m":
        return _first(lambda entry: words[2] in entry.modules, words[3:])
    if program == "node" and len(words) > 1:
        script = words[1].replace("\\", "/")
        if "/node_modules/.bin/" in f"/{script}":
            return _by_command(words[1:])
        inside = f"/{script}".partition("/node_modules/")[2].rpartition("/node_modules/")[2]
        return _first(lambda entry: inside.startswith(f"{entry.npm}/") and ".." not in inside, words[2:])
    return _first(lambda entry: program in entry.programs, words[1:])


def _after_launcher(words: tuple[str, ...], launchers: Sequence[tuple[str, ...]]) -> tuple[str, ...]:
    return next((words[len(start) :] for start in launchers if words[: len(start)] == start), ())


def _after_options(words: Sequence[str], flags: Sequence[str], options: Sequence[str]) -> Sequence[str]:
    """From the first word that is none of these options. That word is empty if there is none."""
    index = 0
    while index < len(words) and (words[index] in flags or words[index].partition("=")[0] in options):
        index += 2 if words[index] in options else 1
    return words[index:] or [""]


def _first(fits: Callable[[Entry], bool], arguments: Sequence[str]) -> Recognised | None:
    return next((Recognised(entry, _folders(entry, arguments)) for entry in entries() if fits(entry)), None)


def _folders(entry: Entry, arguments: Sequence[str]) -> tuple[str, ...]:
    found = []
    for before, word in zip(["", *arguments], arguments, strict=False):
        option, _, value = word.partition("=")
        if word.startswith("-"):
            found += [value] if option in entry.folders else []
        elif (before if before.startswith("-") and before != "--" else "") in entry.folders:
            found.append(word)
    return tuple(filter(None, found))
