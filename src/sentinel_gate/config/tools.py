"""The `tools` and `upstreams` sections."""

import logging
import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    TypeAdapter,
    ValidationInfo,
    field_validator,
    model_validator,
)

from sentinel_gate.config.catalog import entries
from sentinel_gate.config.document import Section
from sentinel_gate.config.values import AnyCase, Headers, HttpUrl, Name, Seconds, checked_host, is_protected
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.decide import RequiredBadge
from sentinel_gate.kernel.paths import parse_pattern
from sentinel_gate.kernel.schemas import ArgumentSchema
from sentinel_gate.kernel.tools import ArgumentRole, Dispatch, Effect, ResultTrust, Role, Tool

# The parser of the role `sql` would log each statement that it only half understands, with whatever data is in it.
logging.getLogger("sqlglot").setLevel(logging.ERROR)

_KIND = r"[a-z][a-z0-9_-]*"


def _path(text: str) -> str:
    parse_pattern(text)
    return text


def _kind(text: str) -> str:
    if not re.fullmatch(_KIND, text):
        raise ValueError(f"'{text}' is not a kind; use one word, such as email or file_id")
    return text


def _role(text: str) -> str:
    role = re.sub(r"\s*:\s*", ":", text.strip())
    if not re.fullmatch(rf"plain|quote|dir|sql|shell|patch|(?:to|ref):{_KIND}", role):
        raise ValueError(f"'{text}' is not a role; use to:KIND, ref:KIND, plain, quote, dir, sql, shell or patch")
    return role


def _words(given: Any) -> Any:
    items = [given] if isinstance(given, str) else given
    is_text = isinstance(items, list | tuple) and all(isinstance(item, str) for item in items)
    return " ".join(items).split() if is_text else given


PathText = Annotated[str, AfterValidator(_path)]
Kind = Annotated[str, AfterValidator(_kind), AnyCase]


class OAuth(Section):
    """The client-credentials grant."""

    client_id: str
    client_secret: str = Field(repr=False)
    token_url: HttpUrl
    scope: str | None = None
    # Left out, it is the upstream's URL. Empty, none is sent.
    resource: str | None = None
    audience: str | None = None


class SignIn(Section):
    """Each end user signs in to the upstream with their own account."""

    # The authorization server. Left out, it is the one that the upstream names.
    issuer: HttpUrl | None = None
    client_id: str | None = None
    client_secret: str | None = Field(None, repr=False)
    # How the gate gets a client id if it is given none.
    registration: Annotated[Literal["dynamic", "metadata_document"], AnyCase] = "dynamic"
    scopes: Annotated[tuple[str, ...], BeforeValidator(_words)] | None = None
    resource: HttpUrl | None = None
    # Added to the authorization URL.
    parameters: dict[str, str] = Field({})

    @model_validator(mode="after")
    def _whole_client(self) -> Self:
        if self.client_secret and not self.client_id:
            raise ValueError("'client_secret' needs 'client_id'")
        if self.client_id and not self.issuer:
            raise ValueError("'client_id' needs 'issuer': the authorization server that it is registered with")
        if "resource" in self.parameters:
            raise ValueError("give 'resource' beside 'parameters', not in it")
        return self


class Tied(Section):
    """An agent or an upstream, which may be tied to an entry of the registry."""

    registry: str | None = None
    min_badge: Annotated[Literal["none", "basic", "standard", "premium"], AnyCase] = "basic"

    @model_validator(mode="after")
    def _badge_of_something(self) -> Self:
        if self.registry is None and not getattr(self, "package", None) and "min_badge" in self.model_fields_set:
            raise ValueError("'min_badge' needs 'registry': the agent_id that was published")
        return self

    @property
    def required_badge(self) -> RequiredBadge | None:
        return None if self.registry is None else RequiredBadge(self.registry, self.min_badge)


def _package(text: str) -> str:
    if not re.fullmatch(r"(?i)npm:\S+@\d+\.\d+\.\d+[\w.+-]*|pypi:\S+(==|@)\d[\w.+!-]*", text):
        raise ValueError("expected one exact version: npm:NAME@VERSION or pypi:NAME==VERSION")
    return text


# Each way to reach an upstream, and the settings that only some of those take.
_TRANSPORTS = {
    "command": {"env", "cwd"},
    "url": {"headers", "oauth", "sign_in"},
    "package": {"env", "args", "hosts", "allow_private", "folders", "memory_mb"},
}


class Upstream(Tied):
    command: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    env: dict[str, str] = Field({}, repr=False)
    cwd: str = "."
    url: HttpUrl | None = None
    headers: Headers = Field({}, repr=False)
    oauth: OAuth | None = None
    sign_in: SignIn | None = None
    package: Annotated[str, AfterValidator(_package)] | None = None
    args: tuple[str, ...] = Field((), repr=False)
    hosts: tuple[Annotated[str, AfterValidator(checked_host)], ...] = ()
    allow_private: bool = False
    folders: dict[str, Annotated[Literal["read", "write"], AnyCase]] = Field({})
    memory_mb: int = Field(1024, ge=16, le=2**20)
    # What it is told when it asks for the client's roots: folders, or URIs.
    roots: tuple[Annotated[str, Field(min_length=1)], ...] = ()
    send_identity: bool = False
    per_conversation: bool = False
    connect_timeout_seconds: Seconds = 30
    # The entry of the catalogue that declares its tools, and those of the entry's tools that stay undeclared.
    catalog: Annotated[str, AfterValidator(entries.checked_name), AnyCase] | None = None
    catalog_except: tuple[str, ...] = ()

    @field_validator("sign_in", mode="before")
    @classmethod
    def _yes_or_no(cls, given: Any) -> Any:
        if not isinstance(given, str | bool):
            return given
        try:
            return {} if TypeAdapter(bool).validate_python(given) else None
        except ValueError:
            raise ValueError("use true or false, or a mapping of its settings") from None

    @model_validator(mode="after")
    def _one_credential(self) -> Self:
        if self.sign_in is not None and self.url:
            has_header = "authorization" in map(str.lower, self.headers) or urlsplit(self.url).username is not None
            if self.oauth or has_header:
                raise ValueError("'sign_in' does not go with 'oauth', an Authorization header or a user in the 'url'")
            if not is_protected(self.url):
                raise ValueError("'sign_in' needs a 'url' that is https, or on this machine")
        return self

    @field_validator("catalog_except")
    @classmethod
    def _in_the_catalog(cls, tools: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        if name := info.data.get("catalog"):
            entries.entry(name).check_tools(tools)
        elif tools and "catalog" in info.data:
            raise ValueError("it needs 'catalog'")
        return tools

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        given = [name for name in _TRANSPORTS if getattr(self, name) is not None]
        if len(given) != 1:
            raise ValueError("give either 'command' (stdio), 'url' (Streamable HTTP) or 'package' (sandboxed)")
        stray = self.model_fields_set & (set().union(*_TRANSPORTS.values()) - _TRANSPORTS[given[0]])
        if stray:
            raise ValueError(f"'{min(stray)}' does not go with '{given[0]}'")
        return self

    @property
    def started_by(self) -> tuple[str, ...] | None:
        return (self.package, *self.args) if self.package else self.command


class Run(Section):
    """Where a tool runs. With neither `mcp` nor `http`, the application runs it."""

    mcp: Name | None = None
    name: str | None = None
    http: HttpUrl | None = None
    headers: Headers = Field({}, repr=False)
    send_identity: bool = False

    @model_validator(mode="after")
    def _one_executor(self) -> Self:
        if self.send_identity and not self.http:
            raise ValueError("'send_identity' goes with 'http'; for an MCP tool, set it on the upstream")
        if self.mcp and (self.http or self.headers):
            raise ValueError("'http' and 'headers' do not go with 'mcp'")
        if not self.mcp and self.name:
            raise ValueError("'name' goes with 'mcp'")
        if not self.http and self.headers:
            raise ValueError("'headers' goes with 'http'")
        return self

    @property
    def by_client(self) -> bool:
        return self.mcp is None and self.http is None


class Dispatches(Section):
    """The arguments in which a dispatcher takes another tool's name and arguments."""

    tool: str = Field(min_length=1)
    arguments: str = Field(min_length=1)


class ToolSettings(Section):
    effect: Annotated[Effect, AnyCase]
    run: Run
    description: str = ""
    args: dict[PathText, Annotated[str, AfterValidator(_role), AnyCase]] = Field({})
    trusted: tuple[PathText, ...] = ()
    vouches: dict[PathText, Kind] = Field({})
    private: bool = True
    audience: Annotated[Literal["self"], AnyCase] | None = None
    approval: Annotated[Literal["always", "auto"], AnyCase] = "auto"
    approvers: int = Field(1, ge=1, le=5)
    arguments_schema: Any = Field(None, alias="schema")
    timeout_seconds: Seconds = 30
    repeatable: bool = False
    dispatches: Dispatches | None = None

    @model_validator(mode="before")
    @classmethod
    def _effect_of_dispatcher(cls, given: Any) -> Any:
        """A dispatcher has the effect of the tool that it names, so it need not declare one."""
        return {"effect": Effect.CRITICAL} | given if isinstance(given, dict) and given.get("dispatches") else given

    @field_validator("run", mode="before")
    @classmethod
    def _client(cls, run: Any) -> Any:
        if isinstance(run, str) and run.lower() == "client":
            return {}
        if not isinstance(run, dict) or not any(run.values()):
            raise ValueError("use client, {mcp: UPSTREAM} or {http: URL}")
        return run

    @field_validator("args")
    @classmethod
    def _leaves_only(cls, args: dict[str, str]) -> dict[str, str]:
        if any(path.endswith("**") for path in args):
            raise ValueError("'**' is for result paths; name each argument")
        return args

    @field_validator("arguments_schema")
    @classmethod
    def _usable_schema(cls, schema: Json) -> Json:
        ArgumentSchema(schema)
        return schema

    def declare(self, name: str) -> Tool:
        roles = ((parse_pattern(path), *role.partition(":")[::2]) for path, role in self.args.items())
        return Tool(
            name=name,
            effect=self.effect,
            roles=tuple(
                ArgumentRole(pattern, Role(role), "path" if role == Role.DIR else kind) for pattern, role, kind in roles
            ),
            result=ResultTrust(
                trusted=tuple(map(parse_pattern, self.trusted)),
                vouches=tuple((parse_pattern(path), kind) for path, kind in self.vouches.items()),
                private=self.private,
            ),
            self_audience=self.audience == "self",
            always_approve=self.approval == "always",
            approvers=self.approvers,
            dispatches=Dispatch(self.dispatches.tool, self.dispatches.arguments) if self.dispatches else None,
        )
