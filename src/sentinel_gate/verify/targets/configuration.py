"""The servers in an MCP client's configuration, each as something to verify.

No credential in the file is used, and no variable is read from the environment: the file may be a stranger's.
"""

import re
import shutil
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path, PureWindowsPath

from sentinel_gate.discovery import clients
from sentinel_gate.discovery.clients import ClientFile, Entry, Unusable
from sentinel_gate.discovery.secrecy import holds_a_secret, is_plain_argument, is_plain_setting, names_a_secret
from sentinel_gate.verify.targets.opening import is_url
from sentinel_gate.verify.targets.target import Launch

_PLACEHOLDER = "placeholder"
_NPM_RUNNERS = (["npx"], ["bunx"], ["pnpx"], ["pnpm", "dlx"], ["yarn", "dlx"], ["bun", "x"], ["npm", "exec"])
_PYPI_RUNNERS = (["uvx"], ["uv", "tool", "run"], ["pipx", "run"])
_NAMES_THE_PACKAGE = {"npm": ("--package", "-p"), "pypi": ("--from", "--spec")}
_HARMLESS_OPTIONS = {"-y", "--yes", "-q", "--quiet", "--silent", "--", "--bun", "--refresh", "--no-cache", "--isolated"}
_PROJECT_FILES = ("manifest.json", "package.json", "pyproject.toml", "requirements.txt")
_FOLDER_VARIABLES = r"\$\{(?:workspaceFolder|workspaceRoot|CLAUDE_PROJECT_DIR)\}"


@dataclass(frozen=True)
class Configured:
    name: str
    target: str = field(default="", repr=False)
    """As the operator would type it. A URL may hold a credential."""
    launch: Launch = field(default_factory=Launch)
    problem: str | None = None
    """Why it cannot be verified."""
    unneeded: bool = False
    """There is nothing to verify, so the result is complete without it."""


def servers_in(path: Path) -> list[Configured]:
    file, servers = clients.read(path), []
    for name, given in file.servers.items():
        try:
            servers.append(_configured(name, clients.entry_of(given), file))
        except Unusable as error:
            servers.append(Configured(name, problem=str(error)))
    return servers


def _configured(name: str, entry: Entry, file: ClientFile) -> Configured:
    if entry.disabled:
        return Configured(name, problem="it is disabled", unneeded=True)
    if bool(entry.command) == bool(entry.url):
        raise Unusable("it needs either 'command' or 'url'")
    if entry.url:
        return _remote(name, entry.url.strip())
    if clients.is_the_gate(entry):
        return Configured(name, problem="it is the gate itself", unneeded=True)
    words = [_with_folders(word, file) for word in (*clients.command_words(entry), *entry.args)]
    if [PureWindowsPath(word).stem.lower() for word in words[:1]] == ["cmd"] and words[1:2] == ["/c"] and words[2:]:
        words = words[2:]
    program, *rest = words
    runner = [PureWindowsPath(program).stem.lower(), *rest]
    for scheme, runners in (("npm", _NPM_RUNNERS), ("pypi", _PYPI_RUNNERS)):
        if prefix := next((each for each in runners if runner[: len(each)] == each), None):
            package, named, arguments = _package(scheme, runner[len(prefix) :])
            if re.fullmatch(r"mcp-remote(@.*)?", package) and (url := next(filter(is_url, arguments), None)):
                return _remote(name, url)
            return Configured(name, f"{scheme}:{package}", _launch(entry, named, arguments))
    folder, command, arguments = _local(program, rest, file.workspace / _with_folders(entry.cwd, file))
    return Configured(name, str(folder), _launch(entry, command, arguments))


def _remote(name: str, url: str) -> Configured:
    if "${" in url or not is_url(url):
        raise Unusable("its url is not a plain http:// or https:// URL; give the real one to `sentinel verify`")
    return Configured(name, url)


def _package(scheme: str, words: list[str]) -> tuple[str, list[str], list[str]]:
    """The package, the program in it if one is named, and the server's own arguments."""
    package, words = "", list(words)
    while words and words[0].startswith("-"):
        option, assigned, value = words.pop(0).partition("=")
        if option not in _HARMLESS_OPTIONS:
            if not assigned and words:
                value = words.pop(0)
            if option in _NAMES_THE_PACKAGE[scheme] and not package:
                package = value
            elif option not in ("--python", "-p") or scheme == "npm":
                # Another index or an added package: what the client runs would not be what was verified.
                raise Unusable(f"its option {option[:40]} changes what is installed")
    if not words:
        raise Unusable("its command names no package")
    first, *arguments = words
    if re.search(r"://|^(?:github|git|file):|^[./~]", package or first):
        raise Unusable("its package comes from a repository or a file, not from the index; verify a copy of its folder")
    return package or first, [first] if package else [], arguments[1:] if arguments[:1] == ["--"] else arguments


def _local(program: str, words: list[str], start: Path) -> tuple[Path, list[str], list[str]]:
    """For a server on this machine: its project's folder, the command within it, and the arguments."""
    runner = PureWindowsPath(program).stem.lower()
    if runner == "uv" and "run" in words:
        folder = next((after for before, after in pairwise(words) if before in ("--directory", "--project")), ".")
        after = words[words.index("run") + 1 :]
        while after[:1] in (["--directory"], ["--project"]):
            after = after[2:]
        if after and not after[0].startswith("-"):
            if after[0] == "python" or after[0].endswith(".py"):
                return _local("python", after[after[0] == "python" :], start / folder)
            return _project_of(start / folder), after[:1], after[1:]
    if re.fullmatch(r"node|python[\d.]*", runner) and words and not words[0].startswith("-"):
        if not (script := (start / words[0]).resolve()).is_file():
            raise Unusable("the script that it starts is not on this machine")
        folder_of_script = _project_of(script.parent)
        return folder_of_script, [runner, script.relative_to(folder_of_script).as_posix()], words[1:]
    if runner in ("docker", "podman"):
        raise Unusable("it runs a container image, which Sentinel does not examine; verify the image's source")
    where = "an installed program" if shutil.which(program) else "a program that is not on this machine"
    raise Unusable(f"it runs {where} ({runner[:40]}); verify its package, as npm:NAME or pypi:NAME")


def _project_of(folder: Path) -> Path:
    """Never a home folder or one above it, which would be copied whole into the sandbox."""
    folder = folder.resolve()
    candidates = [each for each in (folder, *folder.parents[:2]) if not Path.home().is_relative_to(each)]
    if not folder.is_dir() or not candidates:
        raise Unusable("it has no project folder of its own on this machine")
    return next((each for each in candidates if any((each / name).is_file() for name in _PROJECT_FILES)), folder)


def _launch(entry: Entry, program: list[str], arguments: list[str]) -> Launch:
    env = {name: value for name, value in entry.env.items() if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)}
    plain = {name: value for name, value in env.items() if "${" not in value and is_plain_setting(name, value)}
    secrets = {name for name in env.keys() - plain.keys() if names_a_secret(name) or holds_a_secret(env[name])}
    # The sandbox has search paths of its own.
    settings = env.keys() - secrets - {"PATH", "PYTHONPATH", "NODE_PATH", "HOME"}
    return Launch(
        program=tuple(program),
        secrets=tuple(sorted(secrets)),
        arguments=tuple(_stand_in(before, word) for before, word in pairwise(["", *arguments])),
        env={name: _in_sandbox(plain.get(name, _PLACEHOLDER)) for name in sorted(settings)},
    )


def _stand_in(before: str, word: str) -> str:
    option, assigned, value = word.partition("=") if word.startswith("--") and "=" in word else ("", "", word)
    is_plain = "${" not in word and is_plain_argument(before, word)
    return option + assigned + (_in_sandbox(value) if is_plain else _PLACEHOLDER)


def _in_sandbox(value: str) -> str:
    """None of the operator's files is shown to a server, so a path of theirs becomes one in its working folder."""
    if not re.match(r"/|~/|[A-Za-z]:[\\/]", value):
        return value
    path = PureWindowsPath(value)
    return f"./{path.name}" if path.suffix and not Path(value).is_dir() else "."


def _with_folders(word: str, file: ClientFile) -> str:
    word = re.sub(_FOLDER_VARIABLES, lambda _: str(file.workspace), word)
    word = word.replace("${CLAUDE_PLUGIN_ROOT}", str(file.path.absolute().parent)).replace("${userHome}", "~")
    return clients.at_home(word)
