"""Resolves and installs dependencies, and runs the build, in a sandbox of their own that holds no secret."""

import os
from collections.abc import Mapping
from dataclasses import dataclass

from sentinel_gate.verify.checks import NotRun
from sentinel_gate.verify.project import MAX_FILE_BYTES, Project
from sentinel_gate.verify.run import Run
from sentinel_gate.verify.sandbox.box import Job, Limits, Sandbox, half_the_memory_mb
from sentinel_gate.verify.sandbox.image import Image
from sentinel_gate.verify.sandbox.indexes import Indexes
from sentinel_gate.verify.sandbox.recipes import Recipes, needs_of
from sentinel_gate.verify.sandbox.routes import Routes
from sentinel_gate.verify.sandbox.toolchain import Needs, Toolchain
from sentinel_gate.verify.sandbox.traffic import Attempt, Traffic
from sentinel_gate.verify.supply.graph import Ecosystem, Graph, Origin
from sentinel_gate.verify.supply.network import is_offline
from sentinel_gate.verify.targets.locking import locked

_SECONDS = 900
_MOST_MB = 4096
_SETTINGS = {
    "CI": "true",
    "UV_NO_CONFIG": "1",
    "UV_CACHE_DIR": "/tmp/uv",
    "UV_LINK_MODE": "copy",
    "XDG_CACHE_HOME": "/tmp/cache",
    "npm_config_cache": "/tmp/npm",
    "npm_config_store_dir": "/tmp/pnpm",
    "BUN_INSTALL_CACHE_DIR": "/tmp/bun",
    "YARN_GLOBAL_FOLDER": "/tmp/yarn",
    "YARN_NODE_LINKER": "node-modules",
    "YARN_ENABLE_TELEMETRY": "0",
}


@dataclass(frozen=True)
class Installed:
    image: Image | None
    """None when the project's own build failed."""
    needs: Needs
    tools: Toolchain
    attempts: tuple[Attempt, ...] = ()
    log: str = ""


def install(run: Run) -> Installed:
    """For `run.shared`. Raises `NotRun` when the dependencies cannot be had."""
    assert run.manifest and run.manifest.runtime
    runtime, lock = run.manifest.runtime, run.shared(locked)
    if run.target.package and lock.failure:
        raise NotRun(f"{lock.failure}.")
    recipes = Recipes(lock.project, lock.graph, runtime)
    python, node = recipes.python(), recipes.node()
    installs = python.commands + node.commands
    offline = is_offline(run.options)
    if offline and (python.commands[1:] or node.commands):
        raise NotRun("The agent's dependencies cannot be installed offline.")
    needs = needs_of(lock.project, node=recipes.uses_node)
    tools = needs.toolchain(offline=offline)
    source = run.cleanup.enter_context(Image.of(lock.project, python.files))
    build = ["sh", "-c", runtime.build] if isinstance(runtime.build, str) else runtime.build
    if not installs and not build:
        return Installed(source, needs, tools)

    run.progress("installing dependencies" if installs else "building")
    wanted = {Ecosystem.PYPI: bool(python.commands), Ecosystem.NPM: recipes.uses_node}
    indexes = _indexes(lock.graph, [ecosystem for ecosystem, used in wanted.items() if used and not offline])
    image, commands = run.cleanup.enter_context(Image()), [*installs, build] if build else installs
    box, traffic = _run(source, commands, runtime.env, tools, indexes, image)
    assert box.ending
    declared = Routes(tuple(runtime.egress))
    attempts = tuple(each for each in traffic.attempts if not declared.allows(each.host, each.port))
    if box.ending.status == 0:
        return Installed(image, needs, tools, attempts)
    if box.step >= len(installs) and box.ending.status != -1:
        return Installed(None, needs, tools, attempts, box.log)
    raise NotRun(f"The agent's dependencies could not be installed: {_cause(box, traffic)}.")


def resolve(project: Project, graph: Graph, ecosystem: Ecosystem, command: list[str], lockfile: str) -> str:
    """The `lockfile` that a package manager's `command` writes. Raises `NotRun`."""
    tools = needs_of(project, node=ecosystem is Ecosystem.NPM).toolchain()
    with Image.of(project) as source, Image() as result:
        box, traffic = _run(source, [command], {}, tools, _indexes(graph, [ecosystem]), result)
        if box.ending and box.ending.status == 0 and (lock := result.read(lockfile, MAX_FILE_BYTES)) is not None:
            return lock.decode(errors="replace")
    raise NotRun(_cause(box, traffic))


def _run(
    source: Image, commands: list[list[str]], env: Mapping[str, str], tools: Toolchain, indexes: Indexes, result: Image
) -> tuple[Sandbox, Traffic]:
    room = min(_MOST_MB, half_the_memory_mb())
    job = Job(
        image=source,
        commands=commands,
        env={**env, **_SETTINGS, **indexes.env},
        limits=Limits(memory_mb=room, disk_mb=room, cores=min(os.cpu_count() or 1, 4), tasks=1024, seconds=_SECONDS),
        routes=indexes.routes,
        tools=tools,
        certificates=indexes.certificates,
        export=result,
    )
    traffic = Traffic()
    with Sandbox(job, traffic) as box:
        box.wait()
    return box, traffic


def _cause(box: Sandbox, traffic: Traffic) -> str:
    limit = box.ending and box.ending.limit
    lines = (line for line in box.log.splitlines() if "A complete log of this run" not in line)
    cause = f"it passed the limit on {limit}" if limit else " ".join(" ".join(lines).split())[-400:].rstrip(".")
    blocked = ", ".join(sorted({each.host for each in traffic.attempts})[:5])
    return cause + (f". An install reaches only the package index, and this one tried {blocked}" if blocked else "")


def _indexes(graph: Graph, ecosystems: list[Ecosystem]) -> Indexes:
    indexes = Indexes()
    if Ecosystem.PYPI in ecosystems:
        indexes.add_python(_names(graph, Ecosystem.PYPI))
    if Ecosystem.NPM in ecosystems:
        indexes.add_node(_names(graph, Ecosystem.NPM))
    return indexes


def _names(graph: Graph, ecosystem: Ecosystem) -> list[str]:
    names = [each.name for each in graph.packages if each.ecosystem is ecosystem and each.origin is Origin.REGISTRY]
    return names + [each.name for each in graph.floating if each.ecosystem is ecosystem]
