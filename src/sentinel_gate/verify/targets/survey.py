"""What a project says about itself, and a first manifest from that. Nothing in the project is run."""

import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from email.parser import HeaderParser
from functools import cached_property
from typing import Any

from sentinel_gate.kernel.credentials import is_secret_name
from sentinel_gate.verify.project import Project, Unreadable
from sentinel_gate.verify.static.tests_folder import is_test
from sentinel_gate.verify.supply.graph import Ecosystem
from sentinel_gate.verify.targets.target import Release

_PYTHON_MAINS = ("agent.py", "server.py", "main.py", "app.py")
_NODE_MAINS = ("agent.js", "server.js", "index.js", "agent.mjs", "server.mjs", "index.mjs", "dist/index.js")
_SOURCE = (".py", ".js", ".mjs", ".cjs", ".ts", ".mts")
_OTHER_CODE = (".go", ".rs", ".java", ".kt", ".cs", ".rb", ".php", ".swift", ".c", ".cpp", ".jar", ".wasm", ".so")
_PROJECT_FILES = ("package.json", "pyproject.toml", "setup.py", "go.mod", "Cargo.toml")
_ENV_EXAMPLES = (".env.example", ".env.sample", ".env.template", "env.example", "example.env")
_NOT_A_MEMBER = re.compile(r"(?:^|/)(?:examples?|samples?|demos?|docs?|templates?|fixtures|vendor)/")
_USES_MCP = re.compile(
    r"@modelcontextprotocol/|^[ \t]*(from|import) (fast)?mcp\b|[\"']fastmcp[\"']|[\"']tools/call[\"']", re.MULTILINE
)
_NAMES_MCP = re.compile(r"(?:^|[^a-z])(?:fast)?mcp(?:$|[^a-z])|modelcontextprotocol")
_VARIABLE = re.compile(
    r"""(?:environ(?:\.get)?[\[(]|getenv\(|\benv(?:\.get\(|[.\[]))\s*["']?([A-Z][A-Z0-9_]{2,80})\b"""
)
_ASSIGNMENT = re.compile(r"(?m)^[ \t]*(#?)[ \t]*(?:export[ \t]+)?([A-Z_][A-Z0-9_]*)[ \t]*=[ \t]*(.*)")
_PLACEHOLDER = re.compile(r"(?i)your|<.*>|x{3}|change.?me|path/to|\$\{|example\.")
_ENTRY_POINT = re.compile(r"([\w.]+)\s*:\s*([\w.]+)")


class Survey:
    """`package` is given when the project's files are those of a published package that will be installed."""

    def __init__(self, project: Project, package: Release | None = None) -> None:
        self._project, self._package = project, package

    def draft(self, protocol: str | None = None) -> dict[str, Any]:
        """A manifest that declares no host. Raises `Unreadable` for a broken package.json or pyproject.toml."""
        about, protocol = self._about, protocol or self.protocol or "http"
        agent_id = re.sub(r"[^a-z0-9._]+", "-", self._name.lower().rpartition("/")[2]).strip("-._")[:100] or "agent"
        authors = about.get("authors")
        author = about.get("author") or (authors[0] if authors and isinstance(authors, list) else authors)
        runtime: dict[str, Any] = {"protocol": protocol, "command": self.command or ["python", "agent.py"]}
        is_built = self._package or runtime["command"][-1] in self._project
        if "build" in _member(self._node, "scripts") and not is_built:
            runtime["build"] = ["npm", "run", "build"]
        return {
            "schema_version": "1.0",
            "agent_id": agent_id,
            "display_name": agent_id.replace("-", " ").replace("_", " ").title(),
            "description": _text(about.get("description")) or "Say here what the agent does.",
            "version": _semantic(self._package.version if self._package else _text(about.get("version"))),
            "author": _text(author.get("name") if isinstance(author, dict) else author) or "unknown",
            "commercial": True,
            **({} if protocol == "mcp" else {"input_schema": {"type": "object"}, "output_schema": {"type": "object"}}),
            "data_handling": {
                "pii_processed": False,
                "data_retention_days": 0,
                "residency": "unspecified",
                "subprocessors": [],
            },
            "runtime": {**runtime, "cpu": 1, "memory_mb": 512, "egress": [], "secrets": self.secrets},
        }

    @cached_property
    def protocol(self) -> str | None:
        """None if nothing shows that it speaks either."""
        needs = [*_member(self._node, "dependencies"), *map(str, self._about.get("requires", ()))]
        published = [self._name, *needs] if self._package or self._wheel else []
        if any(map(_USES_MCP.search, self._sources)) or any(_NAMES_MCP.search(each.lower()) for each in published):
            return "mcp"
        return "http" if any("/invoke" in text for text in self._sources) else None

    @cached_property
    def programs(self) -> dict[str, list[str]]:
        """The commands that the project offers, by name, the likeliest first."""
        installed = self._package is not None
        scripts = _member(self._about, "scripts") if self._about is not self._node else {}
        programs = {name: [name] for name in scripts}
        if self._wheel and not installed:  # nothing makes an unpacked wheel's scripts
            calls = {name: _ENTRY_POINT.match(target) for name, target in scripts.items()}
            programs = {name: ["python", "-c", _calling(*call.groups())] for name, call in calls.items() if call}
        short = self._name.rpartition("/")[2]
        given = self._node.get("bin")
        for name, path in (given if isinstance(given, dict) else {short: given}).items():
            if script := _text(path):
                programs[name] = [posixpath.basename(name)] if installed else ["node", posixpath.normpath(script)]
        own = Ecosystem.PYPI.normalise(short)
        ranked = sorted(programs, key=lambda name: (Ecosystem.PYPI.normalise(name) != own, "mcp" not in name.lower()))
        return {name: programs[name] for name in ranked}

    @cached_property
    def command(self) -> list[str] | None:
        if self.programs:
            return next(iter(self.programs.values()))
        if self._package and self._package.ecosystem is Ecosystem.NPM:
            # A package starts in the sandbox's home folder, which lies beside its install.
            has_main = self._node.get("main") or "index.js" in self._project
            return ["node", f"../app/node_modules/{self._package.name}"] if has_main else None
        if script := _text(self._node.get("main")):
            return ["node", posixpath.normpath(script)]
        mains = [["python", name] for name in _PYTHON_MAINS] + [["node", name] for name in _NODE_MAINS]
        if not self._package and (main := next((each for each in mains if each[1] in self._project), None)):
            return main
        modules = [
            posixpath.dirname(path).removeprefix("src/").replace("/", ".")
            for path in self._project.files
            if path.endswith("/__main__.py") and not is_test(path)
            if not any(path.startswith(f"{member}/") for member in self.members)
        ]
        return ["python", "-m", min(modules, key=len)] if modules else None

    @cached_property
    def members(self) -> list[str]:
        """The folders below the root that are projects of their own."""
        paths = (path for path in self._project.files if "/" in path and posixpath.basename(path) in _PROJECT_FILES)
        return sorted({posixpath.dirname(path) for path in paths if not (is_test(path) or _NOT_A_MEMBER.search(path))})

    @property
    def listed_members(self) -> str:
        return ", ".join(self.members[:8]) + (f" and {len(self.members) - 8} more" if len(self.members) > 8 else "")

    @property
    def has_code(self) -> bool:
        """Outside the folders in which coding agents keep their hooks."""
        return any(path.endswith(_SOURCE + _OTHER_CODE) and not path.startswith(".") for path in self._project.files)

    @property
    def is_application(self) -> bool:
        """Whether it is a program in its own right, whatever skills it also carries."""
        return bool(self.programs) or any(name in self._project for name in ("go.mod", "Cargo.toml"))

    @cached_property
    def secrets(self) -> list[str]:
        """The environment variables that seem to hold its credentials."""
        names = {found for text in self._sources for found in _VARIABLE.findall(text)}
        names |= {name for _, name, _ in self._example_env}
        return sorted(filter(holds_a_credential, names))

    @property
    def settings(self) -> dict[str, str]:
        """The plain values in its `.env.example`, without placeholders."""
        given = {
            name: re.split(r"\s+#", value)[0].strip().strip("\"'") for off, name, value in self._example_env if not off
        }
        return {
            name: value
            for name, value in given.items()
            if value and name != "PORT" and not holds_a_credential(name) and not _PLACEHOLDER.search(value)
            if not re.search(r"://[^/]*@", value)
        }

    @cached_property
    def _example_env(self) -> list[tuple[str, str, str]]:
        return [found for name in _ENV_EXAMPLES for found in _ASSIGNMENT.findall(self._text_of(name))]

    @cached_property
    def _sources(self) -> list[str]:
        paths = [path for path in self._project.files if path.endswith(_SOURCE) and not is_test(path)]
        return [self._text_of(path) for path in paths]

    @property
    def _name(self) -> str:
        return self._package.name if self._package else _text(self._about.get("name")) or self._project.root.name

    @cached_property
    def _node(self) -> dict[str, Any]:
        is_python = self._package and self._package.ecosystem is Ecosystem.PYPI
        return {} if is_python else self._table("package.json", json.loads)

    @cached_property
    def _about(self) -> dict[str, Any]:
        if self._package and self._package.ecosystem is Ecosystem.NPM:
            return self._node
        python = self._table("pyproject.toml", tomllib.loads)
        return self._wheel or _member(python, "project") or _member(_member(python, "tool"), "poetry") or self._node

    @cached_property
    def _wheel(self) -> dict[str, Any]:
        """An unpacked wheel's metadata, in the form of pyproject.toml's."""
        path = next((path for path in self._project.files if re.fullmatch(r"[^/]+\.dist-info/METADATA", path)), None)
        if not path:
            return {}
        headers = HeaderParser().parsestr(self._text_of(path))
        points = configparser.RawConfigParser(delimiters=("=",), strict=False)
        points.optionxform = str  # type: ignore[assignment,method-assign]
        with suppress(configparser.Error):
            points.read_string(self._text_of(path.replace("/METADATA", "/entry_points.txt")))
        return {
            "name": headers.get("Name"),
            "version": headers.get("Version"),
            "description": headers.get("Summary"),
            "author": headers.get("Author") or str(headers.get("Author-email", "")).partition("<")[0].strip(' "'),
            "scripts": dict(points["console_scripts"]) if "console_scripts" in points else {},
            "requires": headers.get_all("Requires-Dist", []),
        }

    def _table(self, name: str, parse: Callable[[str], Any]) -> dict[str, Any]:
        try:
            table = parse(self._project.read_text(name)) if name in self._project else {}
        except ValueError as error:
            raise Unreadable(f"{name} cannot be read: {error}") from error
        except RecursionError as error:
            raise Unreadable(f"{name} cannot be read: it is nested too deeply") from error
        return table if isinstance(table, dict) else {}

    def _text_of(self, path: str) -> str:
        try:
            return self._project.read_text(path) if path in self._project else ""
        except Unreadable:
            return ""


def holds_a_credential(name: str) -> bool:
    """By the name of an environment variable."""
    return is_secret_name(name) or bool(re.search(r"(?<!PUBLIC)(?<!SORT)(?<!CACHE)_KEY$", name))


def _calling(module: str, function: str) -> str:
    return f"import sys, {module} as module; sys.exit(module.{function}())"


def _semantic(version: str) -> str:
    """`1.0` gives `1.0.0`, and `0.3.1a8` gives `0.3.1-a8`."""
    if not (
        found := re.fullmatch(
            r"v?(\d+)(?:\.(\d+))?(?:\.(\d+))?[.-]?([0-9A-Za-z.-]*)(\+[0-9A-Za-z.-]+)?", version, re.ASCII
        )
    ):
        return "0.1.0"
    major, minor, patch, rest, build = found.groups("")
    return f"{major}.{minor or 0}.{patch or 0}{rest and '-'}{rest}{build}"[:100]


def _member(table: dict[str, Any], key: str) -> dict[str, Any]:
    found = table.get(key)
    return found if isinstance(found, dict) else {}


def _text(value: object) -> str:
    return value.encode(errors="replace").decode().strip()[:4000] if isinstance(value, str) else ""
