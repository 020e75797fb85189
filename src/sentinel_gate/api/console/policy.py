"""The policy in force, for people to read."""

from typing import Literal

from pydantic import BaseModel, Field

from sentinel_gate.api.console.example import example_scenario
from sentinel_gate.api.dependencies import TheAudit, TheConfig, TheDetector
from sentinel_gate.config.tools import ToolSettings
from sentinel_gate.doors.http.routing import OVERSEER, TheGate, TheTeam, router
from sentinel_gate.kernel.policy.decision import built_in
from sentinel_gate.kernel.tools import Effect
from sentinel_gate.kernel.verdicts import Outcome

routes = router("policy")


class PolicyRule(BaseModel):
    id: str
    outcome: Outcome
    message: str
    place: str = Field(description="Its file and line.")
    text: str
    tools: list[str] | None = Field(description="Those that it applies to; null for all.")
    built_in: bool


class PolicyAgent(BaseModel):
    name: str
    tools: list[str]
    trust_user: bool


class PolicyTool(BaseModel):
    name: str
    effect: Effect
    runs: Literal["mcp", "http", "client"]
    upstream: str | None
    always_approve: bool
    approvers: int
    private: bool
    args: dict[str, str]
    trusted: list[str]


class PolicyInForce(BaseModel):
    rule_set: Literal["balanced", "default", "strict"]
    mode: Literal["enforce", "observe"]
    detection: bool
    rules: list[PolicyRule]
    agents: list[PolicyAgent]
    allowlists: dict[str, list[str]]
    tools: list[PolicyTool]
    example_scenario: str = Field(description="YAML to start the playground with, made from these tools.")


@routes.get("/policy", openapi_extra=OVERSEER)
async def read_policy(
    gate: TheGate, audit: TheAudit, config: TheConfig, detector: TheDetector, team: TheTeam
) -> PolicyInForce:
    """As this server has loaded it. It holds no address or credential of a tool.

    Whoever is limited to some agents gets those, their tools, and the rules that name no other agent or tool.
    """
    mask = audit.redactor.scrub
    settings = config.settings
    tools = config.tools_of(team)
    others = [f'Agent::"{name}"' for name in settings.agents if name not in team]
    others += [f'Action::"{name}"' for name in settings.tools if name not in tools]
    shipped = {rule.id for rule in built_in(settings.policy)}
    rules = [
        PolicyRule(
            id=rule.id,
            outcome=rule.outcome,
            message=mask(rule.message),
            place=rule.place.removeprefix(f"{config.folder}/"),
            text=mask(rule.text),
            tools=None if rule.tools is None else sorted(rule.tools),
            built_in=rule.id in shipped,
        )
        for rule in config.rules.policy.rules
        if not any(other in rule.text for other in others)
    ]
    return PolicyInForce(
        rule_set=settings.policy,
        mode=settings.mode,
        detection=detector is not None,
        rules=rules,
        agents=[
            PolicyAgent(name=name, tools=sorted(config.rules.given[name]), trust_user=agent.trust_user)
            for name, agent in settings.agents.items()
            if name in team
        ],
        allowlists={kind: audit.redactor.mask(list(entries)) for kind, entries in settings.allowlists.items()},
        tools=[_tool(name, tool) for name, tool in tools.items()],
        example_scenario="" if team.limited else example_scenario(config, await gate.catalog.pins()),
    )


def _tool(name: str, tool: ToolSettings) -> PolicyTool:
    return PolicyTool(
        name=name,
        effect=tool.effect,
        runs="mcp" if tool.run.mcp else "http" if tool.run.http else "client",
        upstream=tool.run.mcp,
        always_approve=tool.approval == "always",
        approvers=tool.approvers,
        private=tool.private,
        args=tool.args,
        trusted=[*tool.trusted, *tool.vouches],
    )
