"""The web console, and how people sign in to it."""

from ipaddress import ip_address
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, field_validator

from sentinel_gate.config.document import Section
from sentinel_gate.config.values import AnyCase, HttpUrl

Word = Annotated[str, Field(min_length=1)]
PersonRole = Annotated[Literal["approver", "auditor", "publisher", "admin"], AnyCase]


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

    @field_validator("issuer")
    @classmethod
    def _protected(cls, issuer: str) -> str:
        parts = urlsplit(issuer)
        if parts.scheme != "https" and not _is_loopback(parts.hostname or ""):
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


class Console(Section):
    enabled: bool = True
    session_hours: float = Field(default=12, gt=0, le=24 * 90)
    oidc: Oidc | None = None


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
