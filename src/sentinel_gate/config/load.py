"""Turns `sentinel.yaml` and its rule files into everything that a decision needs."""

import io
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path as FilePath

from sentinel_gate.config.coding import BuiltInTool, with_built_in_tools
from sentinel_gate.config.document import Document, read_file
from sentinel_gate.config.references import check_references
from sentinel_gate.config.settings import ALL_TOOLS, Settings
from sentinel_gate.config.tools import ToolSettings
from sentinel_gate.config.variables import Variables
from sentinel_gate.config.warnings import warnings_for
from sentinel_gate.kernel.allowlists import Allowlists
from sentinel_gate.kernel.decide import Rules
from sentinel_gate.kernel.paths import Path
from sentinel_gate.kernel.policy.decision import Policy, built_in
from sentinel_gate.kernel.policy.rules import Rule, read_rules
from sentinel_gate.kernel.schemas import ArgumentSchema
from sentinel_gate.kernel.shell.expansion import CommandReader
from sentinel_gate.kernel.tools import Tool
from sentinel_gate.store.teams import Team


@dataclass(frozen=True)
class Configuration:
    settings: Settings
    # Relative paths in the file start here.
    folder: FilePath
    rules: Rules
    # The schemas that the operator declared, by tool.
    schemas: Mapping[str, ArgumentSchema]
    warnings: tuple[str, ...]
    secrets: frozenset[str] = field(repr=False)
    file: FilePath
    # What each file held: with these, another process can load the same configuration after the files have changed.
    sources: Mapping[FilePath, bytes] = field(repr=False)
    needs_variables: bool

    @property
    def tools(self) -> Mapping[str, Tool]:
        return self.rules.tools

    def tools_of(self, team: Team) -> Mapping[str, ToolSettings]:
        """The declared tools that a team may see: those that one of its agents is given."""
        if team.agents is None:
            return self.settings.tools
        given = {tool for agent in team.agents for tool in self.rules.given.get(agent, ())}
        return {name: tool for name, tool in self.settings.tools.items() if name in given}


def load(file: FilePath, *, need_variables: bool = True) -> Configuration:
    """Without `need_variables`, an unset `${VARIABLE}` gets a stand-in: enough to check or test, not to serve."""
    return assemble(file, Variables(os.environ, required=need_variables), read_file)


def load_kept(file: FilePath, sources: Mapping[FilePath, bytes]) -> Configuration:
    """From the `sources` of a configuration that was loaded before."""
    return assemble(file, Variables(os.environ, required=True), sources.__getitem__)


def assemble(file: FilePath, variables: Variables, read: Callable[[FilePath], bytes]) -> Configuration:
    sources: dict[FilePath, bytes] = {}
    document = Document(file, _is_schema, variables.expand, content_of=lambda one: sources.setdefault(one, read(one)))
    settings = document.read(Settings)
    if any(agent.coding for agent in settings.agents.values()):
        settings = settings.model_copy(update={"tools": with_built_in_tools(settings.tools)})
    check_references(document, settings)
    tools = {name: declared.declare(name) for name, declared in settings.tools.items()}
    schemas = {name: declared.arguments_schema for name, declared in settings.tools.items()}
    own_rules = [rule for index in range(len(settings.rules)) for rule in _read_rule_file(document, settings, index)]
    upstreams = {name: settings.upstreams.get(tool.run.mcp or "") for name, tool in settings.tools.items()}
    declared_schemas = {name: ArgumentSchema(schema) for name, schema in schemas.items() if schema is not None}
    rules = Rules(
        tools=tools,
        given={name: _given(settings, name) for name in settings.agents},
        run_by_client={name for name, tool in settings.tools.items() if tool.run.by_client},
        allowlists=Allowlists(settings.allowlists),
        policy=Policy([*built_in(settings.policy), *own_rules], schemas, settings.agents),
        agent_badges={name: badge for name, agent in settings.agents.items() if (badge := agent.required_badge)},
        upstream_badges={name: badge for name, tied in upstreams.items() if tied and (badge := tied.required_badge)},
        max_pending_approvals=settings.limits.max_pending_approvals,
        schemas=declared_schemas,
        aliases={name: _aliases(settings, name) for name, tool in tools.items() if tool.dispatches},
        workspace=settings.workspace.declare(file.parent) if settings.policy == "balanced" else None,
        confined={name: agent.coding.confined for name, agent in settings.agents.items() if agent.coding},
        commands=CommandReader(settings.programs),
        budgets=tuple(budget.declare(name) for name, budget in settings.budgets.items()),
        observe=settings.mode == "observe",
        confirmable_tools={
            name: frozenset(tool.name for tool in tools.values() if agent.lets_user_confirm(tool))
            for name, agent in settings.agents.items()
        },
    )
    return Configuration(
        settings=settings,
        folder=file.parent.absolute(),
        rules=rules,
        schemas=declared_schemas,
        warnings=tuple(warnings_for(document, settings, tools, own_rules)),
        secrets=frozenset(variables.secrets),
        file=file,
        sources=sources,
        needs_variables=variables.required,
    )


def _is_schema(path: Path) -> bool:
    return len(path) == 3 and (path[0], path[2]) == ("tools", "schema")


def _given(settings: Settings, name: str) -> frozenset[str]:
    """An agent that serves strangers gets a private tool only by name."""
    agent = settings.agents[name]
    return frozenset(
        tool
        for tool, declared in settings.tools.items()
        if tool in agent.tools or (ALL_TOOLS in agent.tools and (agent.trust_user or not declared.private))
        if tool in agent.tools or agent.coding or not isinstance(declared, BuiltInTool)
    )


def _aliases(settings: Settings, dispatcher: str) -> dict[str, str | None]:
    """A dispatcher names tools as its own server does, so the name that the operator gave one means nothing there."""
    upstream = settings.tools[dispatcher].run.mcp
    own = {name: tool.run.name or name for name, tool in settings.tools.items() if tool.run.mcp == upstream}
    renamed = {theirs: name for name, theirs in own.items() if own.get(theirs) != theirs}
    return {name: None for name, theirs in own.items() if theirs != name} | renamed


def _read_rule_file(document: Document, settings: Settings, index: int) -> list[Rule]:
    file = document.file.parent / settings.rules[index]
    try:
        text = io.TextIOWrapper(io.BytesIO(document.content_of(file)), "utf-8-sig").read()
        return read_rules(str(file), text)
    except OSError as error:
        raise document.error(("rules", index), f"{file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise document.error(("rules", index), f"{file} is not UTF-8; save it as UTF-8") from None
