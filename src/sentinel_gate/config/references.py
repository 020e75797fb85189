"""Checks that each name in `sentinel.yaml` stands for something that the file declares."""

from collections.abc import Collection
from difflib import get_close_matches

from sentinel_gate.config.document import Document
from sentinel_gate.config.settings import ALL_TOOLS, Settings
from sentinel_gate.config.values import is_protected
from sentinel_gate.kernel.allowlists import entry_form
from sentinel_gate.kernel.paths import Path
from sentinel_gate.kernel.schemas import ArgumentSchema


def check_references(document: Document, settings: Settings) -> None:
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
            if "target" in budget.per and tool.dispatches:
                cause = f"'{counted}' only calls other tools, and has no target; list those tools instead"
                raise document.error(("budgets", name, "per"), cause)
            declared = tool.declare(counted)
            if "target" in budget.per and not (declared.declares_target or declared.has_steps):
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
