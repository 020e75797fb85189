"""Finds what is valid in `sentinel.yaml`, but is probably not what its author meant."""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches

from sentinel_gate.config.document import Document
from sentinel_gate.config.settings import Settings
from sentinel_gate.kernel.kinds import has_own_form
from sentinel_gate.kernel.paths import Path
from sentinel_gate.kernel.policy.rules import Rule
from sentinel_gate.kernel.schemas import ArgumentSchema
from sentinel_gate.kernel.tools import Effect, Role, Tool
from sentinel_gate.kernel.verdicts import Outcome

_SQL_START = re.compile(r"\s*(?:select|insert|update|delete|with|explain|show)\b", re.IGNORECASE)
_SHELL_WORDS = {"command", "commands", "cmd", "cmdline", "shell", "bash", "script", "exec"}


def warnings_for(document: Document, settings: Settings, tools: Mapping[str, Tool], own_rules: list[Rule]) -> list[str]:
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
    for index, listed in settings.workspace.uncovered_roots(document.file.parent):
        root = settings.workspace.roots[index]
        cause = f"'{root}' is a {listed} folder or lies in one, but patterns are matched only below a root"
        found.append((("workspace", "roots", index), f"{cause}, so its files are not held as {listed}"))
    found += _misspelt_sums(settings, tools)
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


def _misspelt_sums(settings: Settings, tools: Mapping[str, Tool]) -> Iterator[tuple[Path, str]]:
    """Where no schema says which arguments a tool has, those with a role are the only clue."""
    for name, budget in settings.budgets.items():
        for tool in budget.tools if budget.sum else ():
            known = [".".join(role.pattern) for role in tools[tool].roles]
            near = get_close_matches(budget.sum or "", known, 1, 0.8)
            if near and budget.sum not in known and settings.tools[tool].arguments_schema is None:
                yield ("budgets", name, "sum"), f"'{budget.sum}' is not in {tool}'s 'args'; did you mean '{near[0]}'?"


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
