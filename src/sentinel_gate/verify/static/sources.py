"""Finds and parses the project's source files."""

import json
import posixpath
import re
from dataclasses import dataclass, field
from importlib.util import decode_source

from sentinel_gate.verify.project import Project, Unreadable, decode
from sentinel_gate.verify.static.flow.modules import JAVASCRIPT
from sentinel_gate.verify.static.syntax.javascript import lower_javascript
from sentinel_gate.verify.static.syntax.python import lower_python
from sentinel_gate.verify.static.syntax.tree import Unit

MAX_SOURCE_BYTES = 16 * 2**20

_OTHER_LANGUAGES = (".go", ".rs", ".java", ".kt", ".cs", ".rb", ".php", ".swift", ".c", ".cpp", ".scala", ".ex", ".pyc")
_MINIFIED_LINE = 1000
_IN_A_BROWSER = re.compile(r"\b(?:document|window)\.|\bself\.webpackChunk")
# Any way to load a library, or to be given input.
_ON_A_SERVER = re.compile(
    r"""(?:require|import)\w{0,20} ?\( ?["'`][@\w]|\b(?:from|import) ?["'][@\w][\w@/.:-]{0,200}["']|child_process|"""
    r"createRequire|getBuiltinModule|process\.(?:stdin|binding|mainModule)|\b(?:Bun|Deno)\.(?!version)|"
    r"createServer\(|setRequestHandler|registerTool|addTool|inputSchema"
)
_SHEBANG = re.compile(rb"#![^\n]*\b(?:(python)|node|bun|deno|tsx)")


@dataclass
class Sources:
    units: dict[str, Unit] = field(default_factory=dict)
    paths: list[str] = field(default_factory=list)
    """Every source file, parsed or not."""
    workspaces: dict[str, str] = field(default_factory=dict)
    lines: int = 0
    gaps: list[tuple[str, str]] = field(default_factory=list)
    """A file, and why it was not read."""
    other_languages: list[str] = field(default_factory=list)


def read_sources(project: Project, started: tuple[str, ...]) -> Sources:
    """`started` is the agent's command: a file that it names is source, whatever its name ends in."""
    sources = Sources()
    for path in project.files:
        if posixpath.basename(path) == "package.json":
            _note_workspace(project, path, sources)
        elif path.endswith(_OTHER_LANGUAGES):
            sources.other_languages.append(path)
        elif (is_python := _language(project, path, started)) is not None:
            sources.paths.append(path)
            if fault := _parse(project, path, is_python, sources):
                sources.gaps.append((path, fault))
    sources.gaps += [
        (path, f"{path} is {why}")
        for path, why in project.left_out.items()
        if path.endswith((".py", *JAVASCRIPT)) and "link" in why
    ]
    return sources


def _language(project: Project, path: str, started: tuple[str, ...]) -> bool | None:
    """True for Python, False for JavaScript or TypeScript, None for neither."""
    name = posixpath.basename(path).lower()
    if name.endswith((".py", ".pyw", *JAVASCRIPT)):
        return name.endswith((".py", ".pyw"))
    if len(started) > 1 and posixpath.normpath(started[1]) == path and re.search(r"(python[\d.]*|node)$", started[0]):
        return "python" in started[0]
    if "." in name:
        return None
    try:
        found = _SHEBANG.match(project.read_bytes(path, MAX_SOURCE_BYTES)[:200])
    except Unreadable:
        return None
    return bool(found[1]) if found else None


def _parse(project: Project, path: str, is_python: bool, sources: Sources) -> str | None:
    try:
        data = project.read_bytes(path, MAX_SOURCE_BYTES)
        # Python is read as Python reads it: an encoding declaration can change what the code is.
        text = decode_source(data) if is_python else decode(data, path)
        unit = sources.units[path] = (lower_python if is_python else lower_javascript)(path, text)
    except Unreadable as error:
        return str(error)
    except SyntaxError as error:
        return f"{path} has a syntax error at line {error.lineno}" if error.lineno else f"{path} is not UTF-8 text"
    except (ValueError, LookupError):
        return f"{path} is not UTF-8 text"
    except (RecursionError, MemoryError):
        return f"{path} is nested too deeply"
    unit.is_page_script = not is_python and _is_page_script(text)
    sources.lines += text.count("\n") + 1
    return unit.error and f"{path} has {unit.error}"


def _is_page_script(text: str) -> bool:
    is_minified = len(text) > _MINIFIED_LINE * (text.count("\n") + 1)
    return is_minified and bool(_IN_A_BROWSER.search(text)) and not _ON_A_SERVER.search(text)


def _note_workspace(project: Project, path: str, sources: Sources) -> None:
    try:
        sources.workspaces.setdefault(json.loads(project.read_text(path))["name"], posixpath.dirname(path))
    except (Unreadable, ValueError, LookupError, TypeError, RecursionError):
        # The dependency checks report a package.json that is broken.
        return
