"""Finds and reads the files in which MCP clients keep their servers. No message quotes a value: it may be a secret."""

import json
import os
import re
import shlex
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from itertools import pairwise
from pathlib import Path, PureWindowsPath

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, model_validator

from sentinel_gate.errors import SentinelError
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.jsonc import as_plain_json
from sentinel_gate.kernel.paths import map_strings

_LARGEST_FILE = 10_000_000
_MOST_SERVERS = 200
_PROJECT_FOLDERS = (".vscode", ".cursor", ".codex", ".gemini")
_ASSIGNMENT = re.compile(r"(?:export\s+)?([A-Za-z_][\w.-]*)\s*=(.*)")


class Client(Enum):
    CLAUDE = "Claude Desktop"
    CURSOR = "Cursor"
    VS_CODE = "VS Code"
    CODEX = "Codex"


class Unusable(SentinelError):
    """Why one server is left out."""


class Entry(BaseModel):
    """One server, as its client has it. Keys that only the client needs are passed over."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, hide_input_in_errors=True)

    type: str = Field("", validation_alias=AliasChoices("type", "transport"))
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    env_file: str = Field("", validation_alias="envFile")
    cwd: str = ""
    url: str = Field("", validation_alias=AliasChoices("httpUrl", "url", "serverUrl"))
    headers: dict[str, str] = {}
    disabled: bool = False
    # The only tools that the client lets its model use, if it names any; and those that it withholds.
    only: list[str] | None = Field(None, validation_alias=AliasChoices("enabled_tools", "includeTools"))
    withheld: list[str] = Field([], validation_alias=AliasChoices("disabled_tools", "excludeTools", "disabledTools"))

    def uses(self, tool: str) -> bool:
        return tool not in self.withheld and (self.only is None or tool in self.only)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, given: Json) -> Json:
        if not isinstance(given, dict):
            raise ValueError("expected an object")
        present = {key: value for key, value in given.items() if value is not None}
        for section in ("env", "headers"):
            if isinstance(named := present.get(section), dict):
                present[section] = {
                    name: json.dumps(value) if isinstance(value, bool) else value
                    for name, value in named.items()
                    if value is not None
                }
        return present


@dataclass(frozen=True)
class ClientFile:
    path: Path
    client: Client
    # What `${workspaceFolder}` means, and where a server starts.
    workspace: Path
    servers: Mapping[str, Json] = field(repr=False)
    # VS Code's inputs that have a default and are no password.
    input_defaults: Mapping[str, str] = field(repr=False)
    # For the servers that Claude Code keeps for some projects only: the folders of those projects.
    projects: Mapping[str, list[Path]] = field(default_factory=dict)


def find() -> list[Path]:
    """The usual places that hold a file, the project's first."""
    home = Path.home()
    settings = [
        home / "Library" / "Application Support",
        Path(os.environ.get("APPDATA") or home / "AppData" / "Roaming"),
        Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config"),
    ]
    places = [
        *(Path.cwd() / name for name in (".vscode/mcp.json", ".cursor/mcp.json", ".mcp.json", ".codex/config.toml")),
        *(folder / ".gemini" / "settings.json" for folder in (Path.cwd(), home)),
        home / ".cursor" / "mcp.json",
        Path(os.environ.get("CLAUDE_CONFIG_DIR") or home) / ".claude.json",
        Path(os.environ.get("CODEX_HOME") or home / ".codex") / "config.toml",
        *(folder / name for folder in settings for name in ("Claude/claude_desktop_config.json", "Code/User/mcp.json")),
    ]
    return [place for place in dict.fromkeys(places) if place.is_file()]


def read(path: Path) -> ClientFile:
    top = _parse(path)
    # VS Code also keeps servers among its other settings, and in a workspace file.
    holders = [top, _member(top, "mcp"), _member(_member(top, "settings"), "mcp")]
    holder = next((holder for holder in holders if _member(holder, "servers")), {})
    editors = _member(holder, "servers") or _member(top, "mcp.servers")
    servers = {**editors, **_member(top, "mcpServers")}
    folder = path.absolute().parent
    if folder.name == ".gemini":
        servers = map_strings(servers, lambda text: re.sub(r"\$([A-Za-z_]\w*)", r"${\1}", text))
    codex = {name: _from_codex(given) for name, given in _member(top, "mcp_servers").items()}
    servers |= codex
    projects = _add_projects(_member(top, "projects"), servers)
    if not servers:
        raise SentinelError(f"{path}: no server is listed under 'mcpServers', 'servers' or 'mcp_servers'")
    if len(servers) > _MOST_SERVERS:
        raise SentinelError(f"{path}: more than the limit of {_MOST_SERVERS} servers")
    client = Client.CURSOR if folder.name == ".cursor" else Client.CLAUDE
    client = Client.CODEX if codex else Client.VS_CODE if editors else client
    inputs = holder.get("inputs")
    defaults = {
        str(given.get("id")): given["default"]
        for given in (inputs if isinstance(inputs, list) else [])
        if isinstance(given, dict) and isinstance(given.get("default"), str) and not given.get("password")
    }
    return ClientFile(path, client, _workspace(path.absolute()), servers, defaults, projects)


def _add_projects(projects: Mapping[str, Json], servers: dict[str, Json]) -> dict[str, list[Path]]:
    """Adds the servers that Claude Code keeps under `projects`, and gives the folders that each belongs to."""
    owners: dict[str, list[Path]] = {}
    for folder, project in projects.items():
        off = project.get("disabledMcpServers") if isinstance(project, dict) else None
        for name, given in _member(project, "mcpServers").items():
            is_off = isinstance(off, list) and name in off and isinstance(given, dict)
            server = given | {"disabled": True} if is_off else given
            labels = (name, f"{name} in {PureWindowsPath(folder).name}", f"{name} in {folder}")
            # Many projects have the very same server, which is then listed once.
            free = (label for label in labels if label not in servers or (label in owners and servers[label] == server))
            label = next(free, labels[-1])
            servers[label] = server
            owners.setdefault(label, []).append(Path(folder))
    return owners


def _from_codex(given: Json) -> Json:
    """Codex names the variables that it passes on under keys of their own. Other clients write `${NAME}`."""
    if not isinstance(given, dict):
        return given
    passed = given["env_vars"] if isinstance(given.get("env_vars"), list) else []
    names = [name.get("name") if isinstance(name, dict) else name for name in passed]
    headers = _member(given, "http_headers")
    headers = headers | {header: f"${{{name}}}" for header, name in _member(given, "env_http_headers").items()}
    if token := given.get("bearer_token_env_var"):
        headers["Authorization"] = f"Bearer ${{{token}}}"
    env = {str(name): f"${{{name}}}" for name in names} | _member(given, "env")
    return given | {"env": env, "headers": headers, "disabled": given.get("enabled") is False}


def entry_of(given: Json) -> Entry:
    try:
        return Entry.model_validate(given)
    except ValidationError as error:
        raise Unusable(first_fault(error)) from None


def command_words(entry: Entry) -> list[str]:
    """Cursor takes a whole command line as the command."""
    first = entry.command.split()[:1]
    if entry.args or not first or re.search(r"[/\\$]", first[0]):
        return [at_home(entry.command)]
    return [word.strip("\"'") for word in re.findall(r"\"[^\"]*\"|'[^']*'|\S+", entry.command)]


def is_the_gate(entry: Entry) -> bool:
    program, *arguments = command_words(entry)
    words = [PureWindowsPath(program).stem, *arguments, *entry.args]
    return any(pair in (("sentinel", "mcp"), ("sentinel_gate", "mcp")) for pair in pairwise(words))


def at_home(path: str) -> str:
    return str(Path.home() / path[2:]) if path == "~" or path.startswith("~/") else path


def first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    return ": ".join(filter(None, (".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, "))))


def read_env_file(path: Path) -> dict[str, str]:
    try:
        lines = _text(path).split("\n")
    except SentinelError as error:
        raise Unusable(f"its envFile cannot be read: {error}") from None
    found = {}
    for number, line in enumerate(lines, 1):
        if line.strip() and not line.lstrip().startswith("#"):
            try:
                name, value = _assignment(line)
            except ValueError:
                raise Unusable(f"line {number} of its envFile is not NAME=VALUE on one line") from None
            found[name] = value
    return found


def _assignment(line: str) -> tuple[str, str]:
    parts = _ASSIGNMENT.fullmatch(line.strip())
    if parts is None:
        raise ValueError("no assignment")
    if parts[2].lstrip().startswith(("'", '"')):
        (value,) = shlex.split(parts[2], comments=True)
        return parts[1], value
    return parts[1], re.split(r"\s#", parts[2], maxsplit=1)[0].strip()


def _workspace(path: Path) -> Path:
    if path.parent.name in _PROJECT_FOLDERS and path.parent.parent != Path.home():
        return path.parent.parent
    return path.parent if path.name == ".mcp.json" or path.suffix == ".code-workspace" else Path.cwd()


def _text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise SentinelError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SentinelError(f"{path} is not UTF-8; save it as UTF-8") from None
    if len(text) > _LARGEST_FILE:
        raise SentinelError(f"{path}: larger than the limit of {_LARGEST_FILE:,} characters")
    return text


def _parse(path: Path) -> Json:
    """TOML, or JSON with comments and trailing commas. Lines keep their numbers."""
    if path.suffix.lower() == ".toml":
        try:
            return tomllib.loads(_text(path), parse_float=str)
        except (ValueError, RecursionError) as error:
            # The parser's own message can quote the file.
            line = re.search(r"at line (\d+)", str(error))
            raise SentinelError(f"{path}{f':{line[1]}' if line else ''}: not valid TOML") from None
    text = as_plain_json(_text(path))
    try:
        # A number stays as it was typed: it becomes an argument or a variable, which is text.
        return json.loads(text if text.strip() else "{}", parse_int=str, parse_float=str)
    except json.JSONDecodeError as error:
        hint = " (in JSON, write each \\ of a path as \\\\)" if "escape" in error.msg else ""
        raise SentinelError(f"{path}:{error.lineno}: not valid JSON: {error.msg}{hint}") from None
    except RecursionError:
        raise SentinelError(f"{path}: nested too deeply") from None


def _member(holder: Json, key: str) -> dict[str, Json]:
    found = holder.get(key) if isinstance(holder, dict) else None
    return found if isinstance(found, dict) else {}
