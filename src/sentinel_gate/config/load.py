"""Turns `sentinel.yaml` and its rule files into everything that a decision needs."""

import io
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path as FilePath

from sentinel_gate.config.coding import BuiltInTool, with_built_in_tools
from sentinel_gate.config.document import Document, read_file
from sentinel_gate.config.settings import ALL_TOOLS, Settings
from sentinel_gate.config.tools import ToolSettings
from sentinel_gate.config.values import is_protected
from sentinel_gate.config.variables import Variables
from sentinel_gate.kernel.allowlists import Allowlists, entry_form
from sentinel_gate.kernel.decide import Rules
from sentinel_gate.kernel.kinds import has_own_form
from sentinel_gate.kernel.paths import Path
from sentinel_gate.kernel.policy.decision import Policy, built_in
from sentinel_gate.kernel.policy.rules import Rule, read_rules
from sentinel_gate.kernel.schemas import ArgumentSchema
from sentinel_gate.kernel.shell.expansion import CommandReader
from sentinel_gate.kernel.tools import Effect, Role, Tool
from sentinel_gate.kernel.verdicts import Outcome
from sentinel_gate.store.teams import Team

_SQL_START = re.compile(r"\s*(?:select|insert|update|delete|with|explain|show)\b", re.IGNORECASE)
_SHELL_WORDS = {"command", "commands", "cmd", "cmdline", "shell", "bash", "script", "exec"}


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
    _check_references(document, settings)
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
        warnings=tuple(_warnings(document, settings, tools, own_rules)),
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


def _check_references(document: Document, settings: Settings) -> None:
    def require(path: Path, name: str, known: Collection[str], section: str) -> None:
        if name not in known:
            near = get_close_matches(name, known, 1)
            raise document.error(
                path, f"'{name}' is not in '{section}'" + (f"; did you mean '{near[0]}'?" if near else "")
            )

    for name, tool in settings.tools.items():
        if tool.run.mcp:
            require(("tools", name, "run", "mcp"), tool.run.mcp, settings.upstreams, "upstreams")
    for name, sign_in in ((name, upstream.sign_in) for name, upstream in settings.upstreams.items()):
        if sign_in is None:
            continue
        if not is_protected(base := settings.public_url or "http://localhost"):
            raise document.error(("upstreams", name, "sign_in"), "it needs a 'public_url' that is https")
        if sign_in.registration == "metadata_document" and not base.startswith("https://"):
            cause = "it needs a 'public_url' that is https, and that the authorization server can reach"
            raise document.error(("upstreams", name, "sign_in", "registration"), cause)
    for name, agent in settings.agents.items():
        for index, given in enumerate(agent.tools):
            require(("agents", name, "tools", index), given, {ALL_TOOLS, *settings.tools}, "tools")
        for index, given in enumerate(agent.confirm_tools or ()):
            require(("agents", name, "confirm_tools", index), given, settings.tools, "tools")
        for index, upstream in enumerate(agent.resources or ()):
            require(("agents", name, "resources", index), upstream, settings.upstreams, "upstreams")
    for group, agents in (settings.console.oidc.teams if settings.console.oidc else {}).items():
        for member in agents:
            require(("console", "oidc", "teams", group), member, settings.agents, "agents")
    for name, budget in settings.budgets.items():
        for index, counted in enumerate(budget.tools):
            require(("budgets", name, "tools", index), counted, settings.tools, "tools")
            tool = settings.tools[counted]
            if budget.sum and tool.arguments_schema and (fields := ArgumentSchema(tool.arguments_schema).fields):
                require(("budgets", name, "sum"), budget.sum.split(".")[0], fields, f"tools.{counted}.schema")
            if "target" in budget.per and not (
                tool.declare(counted).declares_target or tool.declare(counted).has_steps
            ):
                cause = f"'{counted}' declares no target; give one of its arguments the role 'to:KIND'"
                raise document.error(("budgets", name, "per"), cause)
    for name in settings.slack.channels if settings.slack else ():
        require(("slack", "channels", name), name, settings.agents, "agents")
    for index, exempt in enumerate(settings.detection.exempt):
        require(("detection", "exempt", index), exempt, settings.tools, "tools")
    for kind, entries in settings.allowlists.items():
        for index, entry in enumerate(entries):
            try:
                entry_form(kind, entry)
            except ValueError as error:
                raise document.error(("allowlists", kind, index), str(error)) from None


def _read_rule_file(document: Document, settings: Settings, index: int) -> list[Rule]:
    file = document.file.parent / settings.rules[index]
    try:
        text = io.TextIOWrapper(io.BytesIO(document.content_of(file)), "utf-8-sig").read()
        return read_rules(str(file), text)
    except OSError as error:
        raise document.error(("rules", index), f"{file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise document.error(("rules", index), f"{file} is not UTF-8; save it as UTF-8") from None


def _warnings(document: Document, settings: Settings, tools: Mapping[str, Tool], own_rules: list[Rule]) -> list[str]:
    found: list[tuple[Path, str]] = []
    if settings.mode == "observe":
        found.append((("mode",), "holds and denials are recorded but not enforced, rule 1 aside"))
    for index, name in enumerate(settings.rules):
        if not any(rule.place.rpartition(":")[0] == str(document.file.parent / name) for rule in own_rules):
            found.append((("rules", index), f"{name} holds no rule"))
    if settings.workspace.model_fields_set and settings.policy != "balanced":
        found.append((("workspace",), f"only 'policy: balanced' has a workspace, so '{settings.policy}' ignores this"))
    for name, agent in settings.agents.items():
        if agent.coding and settings.policy != "balanced":
            found.append(
                (("agents", name, "coding"), "without 'policy: balanced' there is no workspace, so edits are held")
            )
    found += _wildcards_over_programs(settings, tools)
    if settings.slack and not settings.public_url:
        found.append((("slack",), "without 'public_url', the links in Slack's messages lead to this machine's address"))
    if settings.console.oidc and settings.console.oidc.names_by_unverified_email:
        found.append((("console", "oidc"), "Entra ID does not verify 'email'; set 'name_claim: oid'"))
    if not settings.agents:
        found.append((("agents",), "no agent is listed, so every call is denied"))
    for name, tool in tools.items():
        if ("tools", name) not in document.lines:
            continue  # It is built in, or from the catalogue.
        if tool.effect is Effect.READ and any(r.role is Role.TARGET and r.kind in ("url", "host") for r in tool.roles):
            found.append((("tools", name), "a read's targets are not checked; use 'fetch' if its arguments leave"))
        fields = ArgumentSchema(schema).fields if (schema := settings.tools[name].arguments_schema) else ()
        for key in sorted({role.pattern[0] for role in tool.roles if fields and role.pattern[0] not in fields}):
            found.append((("tools", name, "args"), f"'{key}' is not in the tool's schema; is it misspelt?"))
        if tool.effect is Effect.CRITICAL and not (tool.declares_target or tool.always_approve or tool.has_steps):
            found.append((("tools", name), "it is critical and declares no 'to:' argument, so every call is held"))
    return [str(document.error(path, cause)) for path, cause in found] + [
        f"{rule.place}: a permit changes nothing, as the built-in permits cover every call and no permit lifts a "
        "forbid; to restrict a tool, write 'forbid ... unless'"
        for rule in own_rules
        if rule.outcome is Outcome.ALLOW
    ]


def _wildcards_over_programs(settings: Settings, tools: Mapping[str, Tool]) -> Iterator[tuple[Path, str]]:
    """Unless its argument has the role `sql` or `shell`, the entry `npm test*` covers `npm test; anything`."""
    for name, tool in tools.items():
        for declared in tool.roles:
            words = {*re.findall("[a-z]+", f"{declared.kind} {declared.pattern[-1]}".lower())}
            for index, entry in enumerate(settings.allowlists.get(declared.kind, ())):
                is_sql = "sql" in words or _SQL_START.match(entry)
                if "*" in entry and not has_own_form(declared.kind) and (is_sql or words & _SHELL_WORDS):
                    role, second = ("sql", "statement") if is_sql else ("shell", "command")
                    advice = f"give {name}'s '{'.'.join(declared.pattern)}' the role '{role}'"
                    cause = f"the '*' in '{entry}' also covers a second {second} after a ';'; {advice}"
                    yield ("allowlists", declared.kind, index), f"{cause}, and list the entry under '{role}'"
