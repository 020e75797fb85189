"""The commands that install a project's dependencies from its lockfile. Nothing is run here."""

import json
import re
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from email.parser import HeaderParser
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from sentinel_gate.verify.checks import NotRun
from sentinel_gate.verify.manifest import Runtime
from sentinel_gate.verify.project import Project, Unreadable
from sentinel_gate.verify.sandbox.layout import ROOT, VENV
from sentinel_gate.verify.sandbox.toolchain import Needs
from sentinel_gate.verify.supply.formats.syntax import Malformed, load_toml
from sentinel_gate.verify.supply.graph import Ecosystem, Graph, Origin

_PINS = f"{ROOT}/pins.txt"
_UV_INSTALL = ("uv", "pip", "install", "--compile-bytecode")
_OTHER_PYTHON_LOCKS = ("pylock.toml", "poetry.lock", "pdm.lock", "pipfile.lock")
# Older Poetry lockfiles do not say which packages are for one platform.
_WINDOWS_OR_MACOS = re.compile(r"py(pi)?win(32|pty).*|win32-.*|windows-curses|pyobjc.*|appnope")
_NEWEST_PYTHON = 15


@dataclass(frozen=True)
class Recipe:
    commands: list[list[str]] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    """To put beside the project."""


def needs_of(project: Project, *, node: bool) -> Needs:
    """The interpreters that the project asks for."""
    python, versions = _wheel_headers(project, "Requires-Python").partition("\n")[0], ""
    with suppress(AttributeError):
        python = python or _document(project, "pyproject.toml").get("project", {}).get("requires-python", "")
    with suppress(AttributeError):
        versions = _document(project, "package.json").get("engines", {}).get("node", "")
    return Needs(node=str(versions) if node else None, python=other_python(python))


def other_python(requires: str) -> str | None:
    """A version such as `3.12`, if `requires` rules out the one that Sentinel runs on."""
    with suppress(InvalidSpecifier, AttributeError, TypeError):
        wanted = SpecifierSet(requires)
        if not wanted.contains(".".join(map(str, sys.version_info[:3]))):
            minors = range(9, _NEWEST_PYTHON + 1)
            return next((f"3.{n}" for n in minors if any(wanted.contains(f"3.{n}.{p}") for p in (0, 99))), None)
    return None


def wheel_requirements(project: Project) -> str:
    """For a wheel that has been unpacked."""
    return _wheel_headers(project, "Requires-Dist")


def _wheel_headers(project: Project, header: str) -> str:
    names = (name for name in project.files if re.fullmatch(r"[^/]+\.dist-info/METADATA", name))
    headers = (HeaderParser().parsestr(project.read_text(name)) for name in names)
    return "\n".join(line for each in headers for line in each.get_all(header, []))


def _document(project: Project, name: str) -> dict[str, Any]:
    """A file at the root, in any letter case. Empty if it is absent or broken."""
    with suppress(StopIteration, Unreadable, Malformed, ValueError, RecursionError):
        text = project.read_text(next(each for each in project.files if each.lower() == name))
        document = json.loads(text) if name in ("pipfile.lock", "package.json") else load_toml(text)
        return document if isinstance(document, dict) else {}
    return {}


class Recipes:
    def __init__(self, project: Project, graph: Graph, runtime: Runtime) -> None:
        self._project, self._graph, self._runtime = project, graph, runtime
        self._at_root = {name.lower(): name for name in project.files if "/" not in name}
        build = runtime.build or []
        self._words = set(
            re.findall(r"[\w.-]+", " ".join([*runtime.command, build if isinstance(build, str) else " ".join(build)]))
        )
        self._pyproject = _document(project, "pyproject.toml")

    @property
    def uses_node(self) -> bool:
        scripts = any(word.endswith((".js", ".mjs", ".cjs", ".ts")) for word in self._words)
        return "package.json" in self._at_root or scripts or bool(self._words & {"node", "npm", "npx"})

    def python(self) -> Recipe:
        root, files = self._at_root, {}
        lockfile = next((root[name] for name in _OTHER_PYTHON_LOCKS if name in root), None)
        requirements = root.get("requirements.lock") or root.get("requirements.txt")
        itself = [[*_UV_INSTALL, "--no-deps", "--editable", "."]] if self._needs_installing() else []
        if not self._has_dependencies(Ecosystem.PYPI):
            commands = itself
        elif "uv.lock" in root:
            # Exported, as `uv sync` would fetch from the lockfile's own addresses.
            export = ["uv", "export", "--quiet", "--frozen", "--no-default-groups", "--no-emit-project", "-o", _PINS]
            commands = [export, [*_UV_INSTALL, "--no-deps", "-r", _PINS], *itself]
        elif lockfile:
            files["pins.txt"] = self._pins(lockfile)
            commands = [[*_UV_INSTALL, "--no-deps", "-r", _PINS], *itself]
        else:
            source = requirements or root.get("pyproject.toml") or root.get("setup.py") or root.get("setup.cfg")
            if not source and (wanted := wheel_requirements(self._project)):
                source, files["pins.txt"] = _PINS, wanted
            commands = [[*_UV_INSTALL, "-r", source], *itself] if source else itself
        if commands or self._words & {"pip", "pip3", "uv"}:
            seed = ["--seed"] if self._words & {"pip", "pip3"} else []
            commands = [["uv", "venv", "--quiet", "--python", "python", *seed, VENV], *commands]
        return Recipe(commands, files)

    def node(self) -> Recipe:
        root = self._at_root
        if "package.json" not in root or not self._has_dependencies(Ecosystem.NPM):
            return Recipe()
        lean = not self._runtime.build  # a build needs its tools
        npm = ["--omit=dev" if lean else "--include=dev", "--no-audit", "--no-fund", "--replace-registry-host=always"]
        # The project's own `prepare` script wants development tools. Its dependencies' scripts are run afterwards.
        npm, afterwards = [*npm, "--ignore-scripts"], [["npm", "rebuild"]]
        if root.keys() & {"package-lock.json", "npm-shrinkwrap.json"}:
            command = ["npm", "ci", *npm]
        elif "pnpm-lock.yaml" in root:
            is_old = re.match(r"lockfileVersion: '?[56]", self._project.read_text(root["pnpm-lock.yaml"]))
            command = [
                "npx",
                "--yes",
                f"pnpm@{8 if is_old else 10}",
                "install",
                "--frozen-lockfile",
                *["--prod"] * lean,
            ]
        elif "bun.lock" in root:
            command = ["npx", "--yes", "bun@1", "install", "--frozen-lockfile", *["--production"] * lean]
        elif "yarn.lock" in root and "__metadata:" in self._project.read_text(root["yarn.lock"]):
            # Not immutable: Yarn rewrites a lockfile of an older format, and keeps its versions.
            command = ["npx", "--yes", "--package=@yarnpkg/cli-dist@4", "yarn", "install", "--no-immutable"]
        else:
            command = ["npm", "install", *npm]  # it keeps to the versions in a classic yarn.lock
        return Recipe([command, *afterwards] if command[0] == "npm" else [command])

    def _has_dependencies(self, ecosystem: Ecosystem) -> bool:
        with_tools = ecosystem is Ecosystem.NPM and bool(self._runtime.build)
        declared = [(each.ecosystem, each.development) for each in self._graph.packages]
        declared += [(each.ecosystem, each.development) for each in self._graph.floating]
        # What could not be read may hold some; the installer then says what is wrong with it.
        return bool(self._graph.unread) or any(kind is ecosystem and (with_tools or not dev) for kind, dev in declared)

    def _needs_installing(self) -> bool:
        """A package is installed unless the command runs one of its files where it lies."""
        described = self._pyproject.get("project")
        has_scripts = isinstance(described, dict) and "scripts" in described
        if not ("build-system" in self._pyproject or has_scripts or "setup.py" in self._at_root):
            return False
        runs_a_file = any(word.removeprefix("./") in self._project for word in self._runtime.command)
        is_in_src = any(name.startswith("src/") and name.endswith("/__init__.py") for name in self._project.files)
        runs_a_module = "-m" in self._runtime.command or any(":" in word for word in self._runtime.command)
        return is_in_src or not (runs_a_file or runs_a_module)

    def _pins(self, lockfile: str) -> str:
        """The versions are the very ones that the supply stage examined."""
        document, markers = _document(self._project, lockfile.lower()), {}
        with suppress(AttributeError, TypeError, KeyError):
            entries = document.get("package") or document.get("packages") or []
            entries = entries or [{"name": name, **entry} for name, entry in document.get("default", {}).items()]
            for entry in entries:
                marker = entry.get("marker") or entry.get("markers") or ""
                key = Ecosystem.PYPI.normalise(entry["name"]), entry.get("version", "").removeprefix("==")
                markers[key] = marker.get("main", "") if isinstance(marker, dict) else marker
        lines = []
        for package in self._graph.packages:
            if package.ecosystem is not Ecosystem.PYPI or package.development:
                continue
            if package.origin in (Origin.GIT, Origin.URL):
                raise NotRun(
                    f"{package.name} does not come from the package index, which is all that an install reaches."
                )
            marker = markers.get((package.name, package.version))
            if (
                package.origin is Origin.REGISTRY
                and marker is not None
                and not _WINDOWS_OR_MACOS.fullmatch(package.name)
            ):
                usable = marker and "dependency_groups" not in marker and "extras" not in marker
                lines.append(f"{package.name}=={package.version}" + (f" ; {marker}" if usable else ""))
        return "\n".join(lines) + "\n"
