"""Signs a person in at the OpenID Connect provider, and maps their claims to a name and roles.

Authlib does the protocol: discovery, the code flow with PKCE, validating the ID token, and userinfo.
"""

import hmac
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.starlette_client import OAuth
from joserfc.errors import JoseError

from sentinel_gate.config.console import Oidc
from sentinel_gate.config.values import checked_name
from sentinel_gate.errors import SentinelError
from sentinel_gate.host.http import LOOPBACK_DIRECT
from sentinel_gate.store.keys import KeyRole
from sentinel_gate.store.sessions import Access
from sentinel_gate.store.teams import Team

# Why a sign-in failed. The page gets only this code and has its own text for it, so a link cannot put text on the page.
Cause = Literal["no-role", "too-many-groups", "no-name", "denied", "expired", "provider"]

_ALIAS_CLAIMS = ("email", "preferred_username", "upn", "oid")
# The standard's claim, and Entra ID's.
_EMAIL_IS_VERIFIED = ("email_verified", "xms_edov")
_TIMEOUT_SECONDS = 10
# Made once: Authlib makes a client for each request, and loading the CA certificates would stall the event loop.
_TLS_CONTEXT = httpx2.create_ssl_context()
_LONGEST_ALIAS = 256
# Authlib only checks that a reply is JSON, so a reply of the wrong shape raises one of the built-in errors.
_PROVIDER_ERRORS = (AuthlibBaseError, JoseError, httpx2.HTTPError, RuntimeError, ValueError, LookupError, TypeError)


class SignInRefused(SentinelError):
    def __init__(self, cause: Cause, why: str, name: str | None = None) -> None:
        super().__init__(why)
        self.cause = cause
        self.name = name


@dataclass(frozen=True)
class Person:
    issuer: str
    subject: str
    name: str
    aliases: tuple[str, ...]
    access: Access


class Provider:
    """Made anew for each request, so that it never caches a signing key that the provider has withdrawn."""

    def __init__(self, settings: Oidc, callback: str) -> None:
        self._settings = settings
        self._callback = callback
        self._client: Any = OAuth().register(
            "provider",
            client_id=settings.client_id,
            client_secret=settings.client_secret or None,
            server_metadata_url=f"{settings.issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={
                "scope": " ".join(dict.fromkeys(("openid", *settings.scopes))),
                "code_challenge_method": "S256",
                "timeout": _TIMEOUT_SECONDS,
                "mounts": LOOPBACK_DIRECT,
                "verify": _TLS_CONTEXT,
            },
        )

    async def begin(self) -> tuple[str, dict[str, str]]:
        """Returns the URL to send the browser to, and the values that `finish` needs when it comes back."""
        try:
            await self._discover()
            made = await self._client.create_authorization_url(self._callback)
        except _PROVIDER_ERRORS as error:
            raise _provider_error(error) from None
        return made["url"], {name: made[name] for name in ("state", "nonce", "code_verifier")}

    async def finish(self, answer: Mapping[str, str], flow: Mapping[str, str]) -> Person:
        if not hmac.compare_digest(answer.get("state", "").encode(), flow["state"].encode()):
            raise SignInRefused("expired", "the state is not that of the sign-in that this browser began")
        if "code" not in answer:
            raise SignInRefused("denied", f"the provider answered {answer.get('error', 'without a code')[:100]}")
        try:
            claims = await self._claims(answer["code"], flow)
        except _PROVIDER_ERRORS as error:
            raise _provider_error(error) from None
        return person_of(self._settings, claims)

    async def _discover(self) -> dict[str, Any]:
        metadata: dict[str, Any] = await self._client.load_server_metadata()
        if str(metadata["issuer"]).rstrip("/") != self._settings.issuer.rstrip("/"):
            raise SignInRefused(
                "provider", f"the provider calls itself {metadata['issuer']}, unlike console.oidc.issuer"
            )
        methods = metadata.get("token_endpoint_auth_methods_supported") or ["client_secret_basic"]
        if self._settings.client_secret and "client_secret_basic" not in methods:
            self._client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
        return metadata

    async def _claims(self, code: str, flow: Mapping[str, str]) -> dict[str, Any]:
        metadata = await self._discover()
        token = await self._client.fetch_access_token(self._callback, code=code, code_verifier=flow["code_verifier"])
        # The library skips the nonce for a token that claims not to support it, and lets `azp` stand in for `aud`.
        required = {
            "aud": {"essential": True, "value": self._settings.client_id},
            "nonce": {"essential": True, "value": flow["nonce"]},
        }
        claims = await self._client.parse_id_token(token, flow["nonce"], required)
        if claims is None:
            raise SignInRefused("provider", "the provider gave no ID token")
        wanted = (self._settings.name_claim, self._settings.groups_claim, *self._settings.alias_claims)
        if "userinfo_endpoint" in metadata and any(_claim(claims, name) is None for name in wanted):
            return {**await self._client.userinfo(token={**token, "userinfo": claims}), **claims}
        return dict(claims)


def person_of(settings: Oidc, claims: Mapping[str, Any]) -> Person:
    name = _claim(claims, settings.name_claim)
    if not isinstance(name, str):
        raise SignInRefused("no-name", f"the provider gave no claim '{settings.name_claim}' (console.oidc.name_claim)")
    try:
        # An e-mail address may contain an apostrophe, although a key's name may not.
        checked_name(name.replace("'", "_"))
    except ValueError as error:
        raise SignInRefused("no-name", f"the claim '{settings.name_claim}' is no name: {error}") from None
    verified = {str(claims.get(claim)).lower() for claim in _EMAIL_IS_VERIFIED}
    if settings.name_claim == "email" and verified & {"false", "0"}:
        raise SignInRefused("no-name", f"the provider has not verified the address {name}")
    groups = _texts(_claim(claims, settings.groups_claim))
    if not groups and _was_left_out(claims, settings.groups_claim):
        why = (
            f"the provider left the claim '{settings.groups_claim}' out of the token, as Entra ID does for a person in "
            "over 200 groups. Have it send only the groups assigned to the application, or use app roles with "
            "'groups_claim: roles'"
        )
        raise SignInRefused("too-many-groups", why, name)
    access: dict[KeyRole, Team] = {}
    for role, granted in settings.roles.items():
        for group in set(granted) & set(groups):
            team = Team.of(settings.teams.get(group))
            access[KeyRole(role)] = access.get(KeyRole(role), team) | team
    if not access:
        found = f"holds {', '.join(groups[:20])}" if groups else "is missing or empty"
        why = f"no group of theirs is in console.oidc.roles: the claim '{settings.groups_claim}' {found}"
        raise SignInRefused("no-role", why, name)
    aliases = (text for claim in (*_ALIAS_CLAIMS, *settings.alias_claims) for text in _texts(_claim(claims, claim)))
    return Person(claims["iss"], str(claims["sub"]), name, tuple(aliases), access)


def _was_left_out(claims: Mapping[str, Any], name: str) -> bool:
    """`_claim_names` points to where a claim can be fetched instead (OpenID Connect Core, section 5.6.2)."""
    elsewhere = claims.get("_claim_names")
    return (isinstance(elsewhere, dict) and name in elsewhere) or (name == "groups" and bool(claims.get("hasgroups")))


def _claim(claims: Mapping[str, Any], name: str) -> Any:
    """A name with dots is a claim of its own, such as a URL, or else a path, such as `realm_access.roles`."""
    if name in claims:
        return claims[name]
    first, _, rest = name.partition(".")
    return _claim(claims[first], rest) if isinstance(claims.get(first), dict) else None


def _texts(value: Any) -> list[str]:
    found = (str(item) for item in (value if isinstance(value, list) else [value]) if isinstance(item, str | int))
    return [text for text in found if 0 < len(text) <= _LONGEST_ALIAS and text.isprintable()]


def _provider_error(error: Exception) -> SignInRefused:
    return SignInRefused(
        "provider", f"the provider failed, or its answer is not valid ({type(error).__name__}: {error})"
    )
