"""Fixes the dependencies of what comes with no lockfile. The resolvers run in the sandbox that installs."""

import json
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from sentinel_gate.verify.checks import NotRun
from sentinel_gate.verify.project import Project
from sentinel_gate.verify.run import Run
from sentinel_gate.verify.supply.graph import Ecosystem, Graph
from sentinel_gate.verify.supply.network import is_offline
from sentinel_gate.verify.supply.resolve import read_graph
from sentinel_gate.verify.targets.target import Release

_MOST_LOCKS = 8
_LOCKFILES = {Ecosystem.NPM: "package-lock.json", Ecosystem.PYPI: "requirements.lock"}
_NPM_LOCK = "npm install --package-lock-only --ignore-scripts --omit-lockfile-registry-resolved --no-audit --no-fund"
_UV_LOCK = "uv pip compile --quiet --no-header --generate-hashes --no-sources --python python"


@dataclass(frozen=True)
class Locked:
    project: Project
    """What is installed. For a published package, a project that depends on it and on nothing else."""
    graph: Graph
    lockfiles: Mapping[str, str] = field(default_factory=dict)
    """Those that Sentinel made, by path."""
    failure: str | None = None


def locked(run: Run) -> Locked:
    """For `run.shared`. A project with a manifest of its own is held to its own lockfiles."""
    package = run.target.package
    project = _depending_on(package) if package else run.project
    graph = read_graph(project)
    is_ours = package or (run.options.rubric >= 2 and (run.manifest_file.absent or run.options.manifest))
    if not is_ours or is_offline(run.options):
        return Locked(project, graph)
    made: dict[str, str] = {}
    failures: list[str] = []
    tried: set[tuple[Ecosystem, str]] = set()
    # One at a time and from the top down, as a workspace's lockfile covers its members.
    while len(tried) < _MOST_LOCKS and (waiting := [each for each in _unlocked(graph) if each not in tried]):
        tried.add(waiting[0])
        ecosystem, folder = waiting[0]
        sources = _unlocked(graph)[ecosystem, folder]
        run.progress(f"resolving the dependencies of {package.name if package else sources[0]}")
        try:
            files = _lock(project, graph, ecosystem, folder, sources)
            if package:
                files = {path: _held_to(package, text) for path, text in files.items()}
        except NotRun as error:
            failures.append(f"Sentinel could not lock {package.label if package else sources[0]}: {error}")
            continue
        made |= files
        graph = read_graph(project := project.with_files(files))
    if failures:
        graph = replace(graph, unread=(*graph.unread, *failures), unlocked=() if package else graph.unlocked)
    return Locked(project, graph, made, failures[0] if failures else None)


def _depending_on(package: Release) -> Project:
    """Installed in this way, a package gets what `npx` or `uvx` would give it, and is matched against advisories."""
    if package.ecosystem is Ecosystem.NPM:
        engines = {"engines": {"node": package.needs}} if package.needs else {}
        document = {"name": "install", "private": True, **engines, "dependencies": {package.name: package.version}}
        return Project.empty().with_files({"package.json": json.dumps(document, indent=2)})
    lines = ["[project]", 'name = "sentinel-install"', 'version = "0"']
    lines += [f"requires-python = {json.dumps(package.needs)}"] if package.needs else []
    lines += [f"dependencies = [{json.dumps(package.requirement)}]"]
    return Project.empty().with_files({"pyproject.toml": "\n".join(lines) + "\n"})


def _unlocked(graph: Graph) -> dict[tuple[Ecosystem, str], list[str]]:
    """The files that declare production dependencies and have no lockfile, by place, the shallowest first."""
    stale = {each.path for each in graph.floating if each.stale_lockfile}
    places: dict[tuple[Ecosystem, str], list[str]] = {}
    for path in sorted(set(graph.unlocked) - stale, key=lambda path: (path.count("/"), path)):
        folder, name = posixpath.split(path)
        if name == "package.json":
            places.setdefault((Ecosystem.NPM, folder), []).append(path)
        elif name in ("pyproject.toml", "setup.py", "setup.cfg", "METADATA") or name.endswith((".txt", ".in")):
            is_inside = name == "METADATA" or posixpath.basename(folder) == "requirements"
            places.setdefault((Ecosystem.PYPI, posixpath.dirname(folder) if is_inside else folder), []).append(path)
    return places


def _lock(project: Project, graph: Graph, ecosystem: Ecosystem, folder: str, sources: list[str]) -> dict[str, str]:
    from sentinel_gate.verify.sandbox.install import resolve
    from sentinel_gate.verify.sandbox.recipes import wheel_requirements

    lockfile = posixpath.join(folder, _LOCKFILES[ecosystem])
    if ecosystem is Ecosystem.PYPI:
        if any(path.endswith("/METADATA") for path in sources):
            project, sources = project.with_files({"wheel.in": wheel_requirements(project)}), ["wheel.in"]
        command = [*_UV_LOCK.split(), "--output-file", f"./{lockfile}", "--", *sources]
        return {lockfile: resolve(project, graph, ecosystem, command, lockfile)}
    command = [*_NPM_LOCK.split(), "--prefix", f"./{folder}"]
    try:
        return {lockfile: resolve(project, graph, ecosystem, command, lockfile)}
    except NotRun:
        # An archive from a monorepo names development tools that only the monorepo has. Its users never install them.
        document = json.loads(project.read_text(sources[0]))
        if not document.pop("devDependencies", None):
            raise
    lean = {sources[0]: json.dumps(document, indent=2)}
    return lean | {lockfile: resolve(project.with_files(lean), graph, ecosystem, command, lockfile)}


def _held_to(package: Release, lock: str) -> str:
    """The lock, made to accept only the file that was examined: a release can have several, with different code."""
    if package.ecosystem is Ecosystem.NPM:
        entry = json.loads(lock).get("packages", {}).get(f"node_modules/{package.name}", {})
        if package.digest in entry.get("integrity", "").split():
            return lock
    else:
        pin = rf"(?m)^({re.escape(package.name)}==\S+)((?: \\\n +--hash=\S+)+)"
        if (found := re.search(pin, lock)) and package.digest in found[2]:
            return f"{lock[: found.end(1)]} \\\n    --hash={package.digest}{lock[found.end() :]}"
    raise NotRun("the installer was offered another file than the one that was examined")
