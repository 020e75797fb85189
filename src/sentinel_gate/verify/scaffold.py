"""A first manifest, from what the project says about itself. Nothing in the project is run."""

import json
import re
import tomllib
from collections.abc import Callable
from typing import Any

from sentinel_gate.verify.project import Project, Unreadable
from sentinel_gate.verify.static.analysis import analyse

_PYTHON_MAINS = ("agent.py", "server.py", "main.py", "app.py")
_NODE_MAINS = ("agent.js", "server.js", "index.js", "agent.mjs", "server.mjs", "index.mjs", "dist/index.js")
_USES_MCP = re.compile(r"@modelcontextprotocol/|^\s*(from|import) (fast)?mcp\b|[\"']fastmcp[\"']", re.MULTILINE)
_SECRET = re.compile(
    r"""(?:environ(?:\.get)?[\[(]|getenv\(|process\.env[.\[])["']?([A-Z0-9_]*(?:KEY|TOKEN|SECRET|PASSWORD))\b"""
)
_SOURCE = (".py", ".js", ".mjs", ".cjs", ".ts")


def draft(project: Project, protocol: str | None = None) -> dict[str, Any]:
    package = _table(project, "package.json", json.loads)
    python = _table(project, "pyproject.toml", tomllib.loads)
    about = _member(python, "project") or _member(_member(python, "tool"), "poetry") or package
    name = _text(about.get("name")) or project.root.name
    agent_id = re.sub(r"[^a-z0-9._]+", "-", name.lower().rpartition("/")[2]).strip("-._")[:100] or "agent"
    version = _text(about.get("version")) or ""
    authors = about.get("authors")
    author = about.get("author") or (authors[0] if authors and isinstance(authors, list) else authors)
    texts = [_source(project, path) for path in project.files if path.endswith(_SOURCE)]
    protocol = protocol or ("mcp" if any(map(_USES_MCP.search, texts)) else "http")
    hosts = [each.name for each in analyse(project).hosts if re.search(r"\.[a-z]+$", each.name)]
    runtime: dict[str, Any] = {"protocol": protocol, "command": _command(project, about, package)}
    if "build" in _member(package, "scripts") and runtime["command"][-1] not in project:
        runtime["build"] = ["npm", "run", "build"]
    secrets = sorted({found for text in texts for found in _SECRET.findall(text)})
    return {
        "schema_version": "1.0",
        "agent_id": agent_id,
        "display_name": agent_id.replace("-", " ").replace("_", " ").title(),
        "description": _text(about.get("description")) or "Say here what the agent does.",
        "version": version if re.fullmatch(r"\d+\.\d+\.\d+(-[\w.-]+)?", version, re.ASCII) else "0.1.0",
        "author": _text(author.get("name") if isinstance(author, dict) else author) or "unknown",
        "commercial": True,
        **({} if protocol == "mcp" else {"input_schema": {"type": "object"}, "output_schema": {"type": "object"}}),
        "data_handling": {
            "pii_processed": False,
            "data_retention_days": 0,
            "residency": "unspecified",
            "subprocessors": [],
        },
        "runtime": {**runtime, "cpu": 1, "memory_mb": 512, "egress": hosts, "secrets": secrets},
    }


def _command(project: Project, about: dict[str, Any], package: dict[str, Any]) -> list[str]:
    if about is not package and (scripts := _member(about, "scripts")):
        return [next(iter(scripts))]
    program = package.get("bin") or package.get("main")
    if script := _text(next(iter(program.values()), None) if isinstance(program, dict) else program):
        return ["node", script.removeprefix("./")]
    found = [["python", name] for name in _PYTHON_MAINS] + [["node", name] for name in _NODE_MAINS]
    modules = [path.removesuffix("/__main__.py") for path in project.files if path.endswith("/__main__.py")]
    as_module = ["python", "-m", modules[0].removeprefix("src/").replace("/", ".")] if modules else found[0]
    return next((command for command in found if command[1] in project), as_module)


def _table(project: Project, name: str, parse: Callable[[str], Any]) -> dict[str, Any]:
    try:
        table = parse(project.read_text(name)) if name in project else {}
    except ValueError as error:
        raise Unreadable(f"{name} cannot be read: {error}") from error
    except RecursionError as error:
        raise Unreadable(f"{name} cannot be read: it is nested too deeply") from error
    return table if isinstance(table, dict) else {}


def _member(table: dict[str, Any], key: str) -> dict[str, Any]:
    found = table.get(key)
    return found if isinstance(found, dict) else {}


def _source(project: Project, path: str) -> str:
    try:
        return project.read_text(path)
    except Unreadable:
        return ""


def _text(value: object) -> str | None:
    return value.strip() if isinstance(value, str) else None
