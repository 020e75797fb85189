"""End users' own accounts at upstreams, by the MCP authorization specification.

The SDK does the protocol: discovery, registration, the code flow with PKCE, refreshing and revoking. This module gives
it a store, and says whose tokens are whose: an account belongs to one end user of one agent.
"""

import json
import secrets
from collections import deque
from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from ssl import SSLContext
from typing import Literal

import httpx2
from mcp.client.oauth import (
    AuthContext,
    AuthorizationRequiredError,
    Challenge,
    OAuthApp,
    OAuthError,
    OAuthStore,
    RegisteredClient,
    ServerSettings,
    StoredTokens,
    StoreKey,
    UserAuth,
)

from sentinel_gate.audit.log import AuditLog
from sentinel_gate.audit.redaction import Redactor
from sentinel_gate.config.settings import Settings
from sentinel_gate.config.urls import Urls
from sentinel_gate.host.http import LOOPBACK_DIRECT
from sentinel_gate.refusals import Gone, NotFound, Unavailable
from sentinel_gate.store.audit import Record
from sentinel_gate.store.oauth import OAuthValues
from sentinel_gate.upstreams.errors import Refused, SignInRequired
from sentinel_gate.upstreams.links import Account
from sentinel_gate.upstreams.remote import MaskingAuth, RequestFailed

CLIENT_NAME = "Sentinel"
LINK_SECONDS = 600
_CHALLENGE_SECONDS = 7 * 86_400
_MOST_AT_ONCE = 1000


@dataclass(frozen=True)
class Connected:
    id: str
    account: Account
    # `expired`: its tokens can no longer be used or refreshed.
    state: Literal["connected", "expired"]
    scopes: tuple[str, ...]
    # The upstream's URL when the user signed in. The tokens are for no other.
    url: str


class Accounts:
    def __init__(self, settings: Settings, urls: Urls, values: OAuthValues, audit: AuditLog) -> None:
        self._settings = settings
        self._urls = urls
        self._values = values
        self._audit = audit
        self._app = oauth_app(settings, urls, _Store(values))

    def auth(self, account: Account) -> MaskingAuth:
        return _AccountAuth(self._user_auth(account), self._values, _name("challenge", account), self._audit.redactor)

    async def needs_sign_in(self, account: Account) -> bool:
        if (await self._user_auth(account).status()).state != "authorized":
            return True
        return await self._values.get(_name("challenge", account)) is not None

    async def link(self, account: Account, actor: str) -> str:
        """The URL of a page on which whoever opens it connects `account`. It starts one sign-in."""
        self._user_auth(account)
        code = secrets.token_urlsafe(18)
        await self._values.compare_and_set(f"link/{code}", None, json.dumps(account), LINK_SECONDS)
        await self._record("account.link_created", actor, account)
        return self._urls.connect_page(code)

    async def linked(self, code: str, *, spend: bool = False) -> Account:
        name = f"link/{code}"
        found = await self._values.get(name)
        if found is None or (spend and not await self._values.compare_and_set(name, found, None)):
            raise Gone("This link has been used, or has expired.")
        return Account(*json.loads(found))

    async def begin(self, account: Account, browser: str) -> str:
        """Gives the URL to send the browser to. Only that browser can finish. Raises the SDK's `OAuthError`."""
        kept = await self._values.get(_name("challenge", account))
        challenge = Challenge.model_validate_json(kept) if kept else None
        auth = self._user_auth(account)
        if challenge and challenge.server_url != auth.server_url:
            challenge = None
        return (await auth.start_authorization(challenge, session_id=browser)).url

    async def finish(self, callback_url: str, owner: str, browser: str) -> Account:
        """`owner` is `owner_of` the account that this browser began with. Raises the SDK's `OAuthError`."""
        done = await self._app.finish_authorization(callback_url, user_id=owner, session_id=browser)
        account = _account_of(done)
        if not done.repeated:
            await self._forget_challenge(account)
            await self._record("account.connected", None, account)
        return account

    async def find(self, agent: str | None, user: str | None, after: str, limit: int) -> list[Connected]:
        found = []
        for id, value in await self._values.owned(agent, user, after, limit):
            stored = StoredTokens.model_validate_json(value)
            account, url, status = _account_of(stored.context), stored.context.server_url, stored.status
            upstream = self._settings.upstreams.get(account.upstream)
            works = status.state == "authorized" and upstream and upstream.sign_in and upstream.url == url
            found.append(Connected(id, account, "connected" if works else "expired", status.scopes, url))
        return found

    async def disconnect(self, agent: str | None, user: str, upstream: str | None, actor: str) -> list[Connected]:
        """Deletes the user's tokens, and asks their issuer to revoke them. None stands for all."""
        found = await self.find(agent, user, "", _MOST_AT_ONCE)
        ended = [each for each in found if upstream in (None, each.account.upstream)]
        for each in ended:
            account = each.account
            auth = self._app.auth(each.url, user_id=owner_of(account), account=account.upstream)
            revoked = await auth.delete_tokens()
            await self._forget_challenge(account)
            await self._record("account.disconnected", actor, account, revoked=revoked)
        return ended

    def _user_auth(self, account: Account) -> UserAuth:
        upstream = self._settings.upstreams.get(account.upstream)
        if upstream is None or upstream.sign_in is None or upstream.url is None:
            raise NotFound("there is no upstream of that name with 'sign_in'")
        return self._app.auth(upstream.url, user_id=owner_of(account), account=account.upstream)

    async def _forget_challenge(self, account: Account) -> None:
        if kept := await self._values.get(name := _name("challenge", account)):
            await self._values.compare_and_set(name, kept, None)

    async def _record(self, kind: str, actor: str | None, account: Account, **more: object) -> None:
        detail = {"upstream": account.upstream, "user": account.user, **more}
        await self._audit.record_alone(Record(kind, actor, account.agent, detail=detail))


def oauth_app(settings: Settings, urls: Urls, store: OAuthStore) -> OAuthApp:
    """The SDK's `account` is the upstream's name, since two upstreams may share a URL."""

    async def server_settings(context: AuthContext) -> ServerSettings | None:
        upstream = settings.upstreams.get(context.account or "")
        if upstream is None or (given := upstream.sign_in) is None or upstream.url != context.server_url:
            return None
        client = None
        if given.client_id and given.issuer:
            client = RegisteredClient(issuer=given.issuer, client_id=given.client_id, client_secret=given.client_secret)
        return ServerSettings(
            client=client,
            client_registration="auto" if client else given.registration,
            issuer=given.issuer,
            scopes=given.scopes,
            resource=given.resource,
            authorization_params=given.parameters,
        )

    return OAuthApp(
        CLIENT_NAME,
        store=store,
        redirect_uri=urls.connect_callback("{issuer_hash}"),
        client_metadata_url=urls.client_metadata if urls.base.startswith("https://") else None,
        server_settings=server_settings,
        http_client_factory=lambda: httpx2.AsyncClient(verify=_tls_context(), mounts=LOOPBACK_DIRECT),
    )


@cache
def _tls_context() -> SSLContext:
    """Made once: the SDK makes a client for each request, and loading the CA certificates stalls the event loop."""
    return httpx2.create_ssl_context()


def owner_of(account: Account) -> str:
    """The SDK's `user_id`."""
    return json.dumps([account.agent, account.user])


def _account_of(context: AuthContext) -> Account:
    return Account(context.account or "", *json.loads(context.user_id))


def _name(kind: str, account: Account) -> str:
    return f"{kind}/{json.dumps(account)}"


@dataclass(frozen=True)
class _Store:
    _values: OAuthValues

    async def get(self, key: StoreKey, /) -> str | None:
        return await self._values.get(f"sdk/{key}")

    async def compare_and_set(self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /) -> bool:
        account = _account_of(key.context) if key.kind == "tokens" and key.context else None
        owner = (account.agent, account.user) if account else None
        return await self._values.compare_and_set(f"sdk/{key}", expected, value, ttl, owner)


class _AccountAuth(MaskingAuth):
    """Reads the token for every request, so that a disconnection counts at once on every server.

    Unlike the SDK's own `Auth`, it never sends a request without one.
    """

    def __init__(self, auth: UserAuth, values: OAuthValues, challenge_name: str, redactor: Redactor) -> None:
        self._auth = auth
        self._values = values
        self._challenge_name = challenge_name
        self._redactor = redactor
        # A session may still echo the token before the present one.
        self._tokens: deque[str] = deque(maxlen=2)

    def mask(self, text: str) -> str:
        return self._redactor.scrub(text, only=self._tokens)  # type: ignore[no-any-return]

    async def async_auth_flow(self, request: httpx2.Request) -> AsyncGenerator[httpx2.Request, httpx2.Response]:
        token = await self._token()
        request.headers["Authorization"] = f"Bearer {token}"
        # A challenge means that the server did not take the request, so sending it again runs nothing twice.
        if challenge := Challenge.from_response((yield request), self._auth.server_url):
            request.headers["Authorization"] = f"Bearer {await self._token(token, challenge)}"
            if challenge := Challenge.from_response((yield request), self._auth.server_url):
                raise await self._sign_in_required(challenge)

    async def _token(self, rejected: str | None = None, challenge: Challenge | None = None) -> str:
        try:
            token = await self._auth.get_access_token(rejected_token=rejected, challenge=challenge)
        except AuthorizationRequiredError:
            raise await self._sign_in_required(challenge) from None
        except OAuthError as error:
            # Only `reason` is surely in the SDK's words. The rest may be the server's.
            raise RequestFailed(Refused(f"the end user's token could not be renewed ({error.reason})")) from None
        if token not in self._tokens:
            self._tokens.append(token)
        return token

    async def _sign_in_required(self, challenge: Challenge | None) -> RequestFailed:
        """A challenge is kept for the next sign-in, which then asks for the scopes that it names."""
        if challenge is None:
            return RequestFailed(SignInRequired("the end user has no account connected to it"))
        with suppress(Unavailable):
            kept = await self._values.get(self._challenge_name)
            await self._values.compare_and_set(
                self._challenge_name, kept, challenge.model_dump_json(), _CHALLENGE_SECONDS
            )
        why = "needs more permissions for this" if challenge.insufficient_scope else "is no longer accepted"
        return RequestFailed(SignInRequired(f"the end user's account {why}, so they must connect it again"))
