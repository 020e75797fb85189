"""The web console, and how people sign in to it."""

from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, field_validator, model_validator

from sentinel_gate.config.document import Section
from sentinel_gate.config.values import AnyCase, HttpUrl, Name, is_protected

Word = Annotated[str, Field(min_length=1)]
PersonRole = Annotated[Literal["approver", "auditor", "publisher", "admin"], AnyCase]

_ENTRA_ID = (".microsoftonline.com", ".microsoftonline.us", ".microsoftonline.cn", ".ciamlogin.com", ".windows.net")


def _one_or_several(given: Any) -> Any:
    return (given,) if isinstance(given, str) else given or ()


class Oidc(Section):
    """An OpenID Connect provider."""

    issuer: HttpUrl
    client_id: Word
    # Empty for a public client, which PKCE alone protects.
    client_secret: str = Field("", repr=False)
    label: Word = "single sign-on"
    scopes: Annotated[tuple[Word, ...], BeforeValidator(_one_or_several)] = ("openid", "email", "profile")
    name_claim: Word = "email"
    # More claims by which an application may know the same person as its end user.
    alias_claims: Annotated[tuple[Word, ...], BeforeValidator(_one_or_several)] = ()
    groups_claim: Word = "groups"
    roles: dict[PersonRole, Annotated[tuple[Word, ...], BeforeValidator(_one_or_several)]]
    # The groups whose roles hold only for some agents, and those agents.
    teams: dict[Word, Annotated[tuple[Name, ...], BeforeValidator(_one_or_several)]] = Field({})

    @property
    def names_by_unverified_email(self) -> bool:
        """Microsoft says that its `email` can be anyone's, and can change."""
        host = f".{urlsplit(self.issuer).hostname}"
        return self.name_claim == "email" and host.endswith(_ENTRA_ID)

    @field_validator("issuer")
    @classmethod
    def _protected(cls, issuer: str) -> str:
        if not is_protected(issuer):
            raise ValueError("the issuer must be https, unless it is on this machine")
        return issuer.removesuffix("/.well-known/openid-configuration")

    @field_validator("client_secret")
    @classmethod
    def _without_line_end(cls, secret: str) -> str:
        return secret.strip()

    @field_validator("roles")
    @classmethod
    def _somebody(cls, roles: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
        if not any(roles.values()):
            raise ValueError("give at least one role its groups, as in 'approver: [security]', or nobody can sign in")
        return roles

    @model_validator(mode="after")
    def _teams_limit_something(self) -> Self:
        """A misspelt group would leave the real one without a limit."""
        for group, agents in self.teams.items():
            roles = {role for role, groups in self.roles.items() if group in groups}
            if not roles:
                raise ValueError(f"the group '{group}' is under 'teams', but has no role under 'roles'")
            if others := roles - {"approver", "auditor"}:
                raise ValueError(f"the group '{group}' has the role {min(others)}, which cannot be limited to agents")
            if not agents:
                raise ValueError(f"list the agents of the group '{group}' under 'teams'")
        return self


class Console(Section):
    enabled: bool = True
    session_hours: float = Field(default=12, gt=0, le=24 * 90)
    oidc: Oidc | None = None
