"""Finds what a coding agent would read or run in a project: instruction files, hooks, and their scripts."""

import json
import posixpath
import re
import shlex
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from sentinel_gate.kernel.jsonc import as_plain_json
from sentinel_gate.verify.instructions.passages import Language, Text
from sentinel_gate.verify.project import Project, Unreadable
from sentinel_gate.verify.static.tests_folder import is_test

MAX_TEXT_BYTES = 4 * 2**20

_AGENT_FOLDER = r"\.(?:claude|codex|cursor|gemini|agents?|windsurf|roo|kiro|continue|opencode|amazonq|junie|clinerules)"
# Paths are compared in lower case, as agents on macOS and Windows find them in any.
_INSTRUCTIONS = re.compile(
    r"(?:^|/)(?:(?:skill|agents?|claude|gemini|qwen|copilot-instructions)(?:\.local|\.override)?\.md"
    r"|\.(?:cursor|windsurf|cline|roo)rules|\.goosehints|\.rules"
    r"|[^/]+\.(?:mdc|(?:instructions|prompt|agent|chatmode)\.md))$"
)
_IN_AGENT_FOLDER = re.compile(rf"(?:^|/)(?:{_AGENT_FOLDER}|\.github/(?:hooks|agents))/")
_PLUGIN_MARKER = re.compile(r"(.*/|)(?:\.\w+-plugin/plugin\.json|gemini-extension\.json|openclaw\.plugin\.json)")
_PLUGIN_PARTS = re.compile(r"(?:commands|agents|skills|hooks|rules|output-styles|scripts|bin)/")
_SETTINGS = re.compile(
    rf"(?:^|/)(?:hooks\.json|\.?mcp\.json|\.\w+-plugin/(?:plugin|marketplace)\.json|gemini-extension\.json"
    rf"|{_AGENT_FOLDER}/(?:settings(?:\.local)?\.json|config\.toml)|(?:\.github/)?hooks/[^/]+\.json)$"
)
_LANGUAGES: dict[str, Language] = {
    **dict.fromkeys((".md", ".mdc", ".mdx", ".markdown", ".txt", ".rst", ".toml"), "prose"),
    **dict.fromkeys((".sh", ".bash", ".zsh", ".command", ".ps1", ".bat", ".cmd"), "shell"),
    **dict.fromkeys((".js", ".mjs", ".cjs"), "javascript"),
    **dict.fromkeys((".ts", ".mts"), "typescript"),
    ".py": "python",
}
_SHEBANGS: dict[str, Language] = {"python": "python", "node": "javascript", "sh": "shell"}
_COMMAND_KEYS = ("command", "bash", "powershell", "apiKeyHelper", "notify")
_INSTALL_SCRIPTS = ("preinstall", "install", "postinstall")
_FILE_NAME = re.compile(r"(?<![\w./-])[\w./-]{3,200}+")
_MOST_VALUES = 100_000


@dataclass(frozen=True)
class Source:
    path: str
    text: Text
    line: int | None = None
    """Where a command stands in a settings file. None for a whole file."""


@dataclass
class Sources:
    found: list[Source] = field(default_factory=list)
    unread_instructions: list[str] = field(default_factory=list)
    unread_scripts: list[str] = field(default_factory=list)


def find_sources(project: Project) -> Sources:
    return _Finder(project).find()


class _Finder:
    def __init__(self, project: Project) -> None:
        self._project, self._sources = project, Sources()
        self._added: dict[str, str] = {}
        self._pending: list[tuple[str, str]] = []
        self._skills = {posixpath.dirname(path) for path in project.files if _name(path) == "skill.md"}
        self._plugins = {
            path[: len(marker[1])].rstrip("/")
            for path in project.files
            if (marker := _PLUGIN_MARKER.fullmatch(path.lower()))
        }

    def find(self) -> Sources:
        for path in self._project.files:
            if _SETTINGS.search(path.lower()) or _name(path) == "package.json":
                self._settings(path)
            elif self._is_for_an_agent(path):
                self._pending.append((path, "hook" if "/hooks/" in f"/{path}" and not is_test(path) else "file"))
        while self._pending:
            self._file(*self._pending.pop())
        for path, why in self._project.left_out.items():
            if "link" in why and (_INSTRUCTIONS.search(path.lower()) or _SETTINGS.search(path.lower())):
                self._sources.unread_instructions.append(f"{path} is {why}")
        return self._sources

    def _is_for_an_agent(self, path: str) -> bool:
        if _INSTRUCTIONS.search(path.lower()) or _IN_AGENT_FOLDER.search(path.lower()):
            return True
        return any(
            folder in self._skills or (folder in self._plugins and _PLUGIN_PARTS.match(path[len(folder) :].lstrip("/")))
            for folder in _folders_above(path)
        )

    def _file(self, path: str, role: str) -> None:
        if self._added.get(path) in (role, "hook") or not (language := self._language(path)):
            return
        if path in self._added:  # a hook turns out to run it
            self._sources.found = [each for each in self._sources.found if each.path != path or each.line]
        self._added[path] = role
        gaps = self._sources.unread_instructions if language == "prose" else self._sources.unread_scripts
        if (content := self._read(path, gaps)) is None:
            return
        self._sources.found.append(Source(path, Text(content, language, "hook" if role == "hook" else "file")))
        if language == "prose":
            self._front_matter(path, content)
            # `@notes.md` pulls another file into the model's context, and an order to run a script is obeyed.
            self._follow(path, content, "file", documents=set(re.findall(r"(?<!\S)@([\w./-]+\w)", content)))
        elif language == "shell":
            self._follow(path, content, role)

    def _language(self, path: str) -> Language | None:
        if _INSTRUCTIONS.search(path.lower()):
            return "prose"
        if extension := posixpath.splitext(path)[1].lower():
            return _LANGUAGES.get(extension)
        try:
            start = self._project.read_bytes(path)[:200]
        except Unreadable:
            return None
        if b"\0" in start:
            return None
        shebang = re.match(rb"#![^\n]*(python|node|sh\b)", start)
        return _SHEBANGS[shebang[1].decode()] if shebang else "shell" if "/hooks/" in f"/{path}" else "prose"

    def _read(self, path: str, gaps: list[str]) -> str | None:
        try:
            data = self._project.read_bytes(path, MAX_TEXT_BYTES)
        except Unreadable as error:
            gaps.append(str(error))
            return None
        # An agent reads past a byte that is not text, so that must hide nothing.
        return re.sub(r"\r\n?", "\n", data.decode(json.detect_encoding(data), "replace"))

    def _follow(self, path: str, content: str, role: str, documents: set[str] | None = None) -> None:
        """Queues the scripts that `content` names, from its own folder or any above it."""
        folders = list(_folders_above(path))
        for name in set(_FILE_NAME.findall(content)):
            name = name.rstrip(".")
            language = _LANGUAGES.get(posixpath.splitext(name)[1].lower())
            is_wanted = name in documents or language == "shell" if documents is not None else language != "prose"
            if is_wanted and (language or "/" in name):
                # What comes before the first slash may be a variable, such as $CLAUDE_PLUGIN_ROOT.
                tried = (posixpath.join(at, end) for at in folders for end in (name, name.partition("/")[2]))
                if target := next((each for each in map(posixpath.normpath, tried) if each in self._project), None):
                    self._pending.append((target, role))

    def _settings(self, path: str) -> None:
        is_package = _name(path) == "package.json"
        # The dependency checks report a package.json that is broken.
        gaps = [] if is_package or is_test(path) else self._sources.unread_scripts
        if (content := self._read(path, gaps)) is None or not content.strip():
            return
        try:
            document = tomllib.loads(content) if path.lower().endswith(".toml") else json.loads(as_plain_json(content))
        except (ValueError, RecursionError):
            gaps.append(f"{path} is not valid {posixpath.splitext(path)[1][1:].upper()}")
            return
        if is_package:
            scripts = document.get("scripts") if isinstance(document, dict) else None
            document = (
                [{"command": scripts.get(name)} for name in _INSTALL_SCRIPTS] if isinstance(scripts, dict) else []
            )
        self._entries(path, content, document)

    def _front_matter(self, path: str, content: str) -> None:
        """A skill or a subagent can bring hooks of its own."""
        if (header := re.match(r"(?s)\s*---\n(.*?)\n---", content)) and re.search(
            r"(?m)^['\"]?hooks['\"]?:", header[1]
        ):
            try:
                self._entries(path, content, yaml.safe_load(header[1])["hooks"])
            except (yaml.YAMLError, ValueError, LookupError, TypeError, RecursionError):
                self._sources.unread_scripts.append(f"{path} declares hooks in front matter that is not valid YAML")

    def _entries(self, path: str, content: str, document: Any) -> None:
        for count, text in enumerate(_texts_in(document)):
            if count == _MOST_VALUES:
                self._sources.unread_scripts.append(f"{path} holds more than {_MOST_VALUES:,} values")
                return
            if text:
                self._sources.found.append(Source(path, text, _line_of(text.content, content)))
                if text.language == "shell":
                    self._follow(path, text.content, "hook")


def _texts_in(document: Any) -> Iterator[Text | None]:
    """Commands, prompts and descriptions, wherever the agent's format nests them; None for any other value."""
    pending = [document]
    while pending:
        value = pending.pop()
        yield None
        if isinstance(value, list):
            pending += value
        elif isinstance(value, dict):
            pending += value.values()
            arguments = value.get("args") if isinstance(value.get("args"), list) else []
            for key in _COMMAND_KEYS:
                if isinstance(command := value.get(key), str | list):
                    program = command if isinstance(command, str) else shlex.join(map(str, command))
                    yield Text(
                        " ".join([program, *(shlex.quote(str(each)) for each in arguments or [])]), "shell", "hook"
                    )
            for key in ("prompt", "description", "instructions"):
                if isinstance(value.get(key), str):
                    yield Text(value[key])


def _line_of(value: str, content: str) -> int:
    """Where a value stands, by the longest piece of it that no format escapes."""
    pieces = sorted(re.findall(r"[ !#-&(-\[\]-~]+", value[:500]), key=len, reverse=True)
    offset = next((at for piece in pieces[:3] if (at := content.find(piece)) >= 0), 0)
    return content.count("\n", 0, offset) + 1


def _folders_above(path: str) -> Iterator[str]:
    while path:
        yield (path := posixpath.dirname(path))


def _name(path: str) -> str:
    return posixpath.basename(path).lower()
