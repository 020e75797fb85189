"""The whole of `sentinel.yaml`."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from sentinel_gate.config.budgets import BudgetSettings
from sentinel_gate.config.catalog.declaring import with_catalog
from sentinel_gate.config.coding import Coding, Hooks, Programs
from sentinel_gate.config.console import Console
from sentinel_gate.config.document import Section
from sentinel_gate.config.providers import Provider
from sentinel_gate.config.registry import Registry, Webhooks
from sentinel_gate.config.retention import Retention
from sentinel_gate.config.slack import Slack
from sentinel_gate.config.tools import Kind, Tied, ToolSettings, Upstream
from sentinel_gate.config.values import AnyCase, HttpUrl, Name, Seconds
from sentinel_gate.config.workspace import WorkspaceSettings
from sentinel_gate.kernel.tools import Tool

ALL_TOOLS = "*"


class Detection(Section):
    enabled: bool = True
    model: str | None = None
    threshold: float | None = Field(default=None, gt=0, le=1)
    exempt: tuple[Name, ...] = ()
    withhold: bool = False
    wait_seconds: Seconds = 20


class Approvals(Section):
    ttl_seconds: Seconds = 3600
    allow_end_user: bool = False


class Agent(Tied):
    permissions = ("tools", "resources", "confirm_tools")

    tools: tuple[str, ...] = (ALL_TOOLS,)
    trust_user: bool = True
    # The upstreams whose MCP resources and prompts it may read. Left out: all, if it has "*" and trusts its user.
    resources: tuple[Name, ...] | None = None
    # Who decides its holds. With "user", the end user may as well as an approver.
    confirm: Annotated[Literal["approver", "user"], AnyCase] = "approver"
    # The only tools whose holds its end user may decide. Left out: all.
    confirm_tools: tuple[Name, ...] | None = None
    # How an MCP client's user is asked. "form" takes the client's word that a person answered.
    elicitation: Annotated[Literal["page", "form", "off"], AnyCase] = "page"
    # It is a coding agent: its built-in tools are declared for it.
    coding: Coding | None = None

    @model_validator(mode="before")
    @classmethod
    def _developer_confirms(cls, given: Any) -> Any:
        if isinstance(given, dict) and "coding" in given:
            return given | {"coding": given["coding"] or {}, "confirm": given.get("confirm") or "user"}
        return given

    @model_validator(mode="after")
    def _who_confirms(self) -> Self:
        if self.confirm == "user" and not self.trust_user and self.confirm_tools is None:
            raise ValueError(
                "with 'trust_user: false', 'confirm: user' would let any stranger release a held call; "
                "list the tools that they may confirm under 'confirm_tools'"
            )
        if self.confirm != "user" and (self.confirm_tools or self.elicitation == "form"):
            raise ValueError("'confirm_tools' and 'elicitation' need 'confirm: user'")
        return self

    def lets_user_confirm(self, tool: Tool) -> bool:
        listed = self.confirm_tools is None or tool.name in self.confirm_tools
        return self.confirm == "user" and listed and tool.approvers == 1 and not tool.always_approve


class Limits(Section):
    max_bytes: int = Field(default=10_000_000, ge=256)
    max_depth: int = Field(default=64, ge=4, le=200)
    max_pending_approvals: int = Field(default=100, ge=1)
    requests_per_second: float | None = Field(default=None, gt=0)
    max_in_flight: int = Field(default=1024, ge=8)
    max_bytes_in_flight: int = Field(default=100_000_000, ge=256)


class Gateway(Section):
    """The MCP gateway."""

    hold_seconds: float = Field(default=3, ge=0, le=3600)
    wait_seconds: float = Field(default=30, gt=0, le=3600)
    # How long one request waits while the client's user is asked. Many clients give up after 60 s.
    confirm_seconds: float = Field(default=50, gt=0, le=3600)
    repeat_seconds: float = Field(default=60, ge=0, le=86_400)
    idle_minutes: float = Field(default=30, gt=0, le=525_600)
    listing_max_age_seconds: float = Field(default=1, ge=0, le=3600)


class Settings(Section):
    policy: Annotated[Literal["balanced", "default", "strict"], AnyCase] = "default"
    rules: tuple[str, ...] = ()
    mode: Annotated[Literal["enforce", "observe"], AnyCase] = "enforce"
    public_url: HttpUrl | None = None
    detection: Detection = Detection()
    approvals: Approvals = Approvals()
    limits: Limits = Limits()
    retention: Retention = Retention()
    gateway: Gateway = Gateway()
    hooks: Hooks = Hooks()
    console: Console = Console()
    slack: Slack | None = None
    registry: Registry = Registry()
    webhooks: Webhooks = Webhooks()
    agents: dict[Name, Agent] = Field({})
    allowlists: dict[Kind, tuple[str, ...]] = Field({})
    workspace: WorkspaceSettings = WorkspaceSettings()
    programs: Programs = Field({})
    budgets: dict[Name, BudgetSettings] = Field({})
    upstreams: dict[Name, Upstream] = Field({})
    providers: dict[Name, Provider] = Field({})
    tools: dict[Name, ToolSettings] = Field({}, validate_default=True)

    @field_validator("tools", mode="before")
    @classmethod
    def _add_the_catalog(cls, own: Any, info: ValidationInfo) -> Any:
        if "upstreams" not in info.data:
            return {}  # They have a fault, which is reported. Without them, a tool's changes would seem incomplete.
        return with_catalog(own, info.data["upstreams"]) if isinstance(own, dict) else own
