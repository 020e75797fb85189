"""An MCP server behind the official SDK's own authorization server, in a thread. It rotates refresh tokens."""

import secrets
import socket
import threading
import time
from contextlib import contextmanager

import mcp_types as types
import uvicorn
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizeError,
    ProviderTokenVerifier,
    RefreshToken,
    construct_redirect_uri,
)
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.lowlevel import Server
from mcp.shared.auth import OAuthToken
from starlette.responses import Response

from tests.support.deployment import eventually


class Issuer:
    def __init__(self, url):
        self.url, self.clients = url, {}
        self.reset()

    def reset(self):
        # Who signs in next, or None to decline; and a scope that every request needs from now on.
        self.person = self.needed = None
        self.codes, self.access, self.refresh, self.asked, self.ran, self.refreshes = {}, {}, {}, [], [], 0

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info.model_copy(update={"scope": "read write"})

    async def authorize(self, client, params):
        self.asked.append(params)
        if self.person is None:
            raise AuthorizeError("access_denied")
        given = params.model_dump(exclude={"state"}) | {"code": secrets.token_hex(8), "subject": self.person}
        code = AuthorizationCode(**given, client_id=client.client_id, expires_at=time.time() + 60)
        self.codes[code.code] = code
        return construct_redirect_uri(str(params.redirect_uri), code=code.code, state=params.state)

    async def load_authorization_code(self, _, code):
        return self.codes.pop(code, None)

    async def exchange_authorization_code(self, _, code):
        return self._issue(code)

    async def load_refresh_token(self, _, token):
        return self.refresh.get(token)

    async def exchange_refresh_token(self, _, token, scopes):
        self.refreshes += 1
        return self._issue(self.refresh.pop(token.token))

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        self.access.pop(token.token, None)
        self.refresh.pop(token.token, None)

    def _issue(self, old):
        access, refresh = secrets.token_urlsafe(), secrets.token_urlsafe()
        same = {"client_id": old.client_id, "scopes": old.scopes, "subject": old.subject}
        self.access[access] = AccessToken(token=access, resource=f"{self.url}/mcp", **same)
        self.refresh[refresh] = RefreshToken(token=refresh, **same)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600, scope=" ".join(old.scopes))


@contextmanager
def protected_server():
    listener = socket.create_server(("127.0.0.1", 0))
    # By another name than the gate's, so that a browser takes it for another site.
    issuer = Issuer(f"http://localhost:{listener.getsockname()[1]}")

    async def list_tools(*_):
        return types.ListToolsResult(tools=[types.Tool(name="whoami", input_schema={"type": "object"})])

    async def call_tool(*_):
        issuer.ran.append((token := get_access_token()).subject)
        return types.CallToolResult(content=[types.TextContent(text=f"{token.subject} {token.token}")])

    async def read_resource(_, params):
        contents = types.TextResourceContents(uri=params.uri, text=get_access_token().subject)
        return types.ReadResourceResult(contents=[contents])

    settings = AuthSettings(
        issuer_url=issuer.url,
        resource_server_url=f"{issuer.url}/mcp",
        validate_token_resource=True,
        required_scopes=["read"],
        client_registration_options=ClientRegistrationOptions(enabled=True),
        revocation_options=RevocationOptions(enabled=True),
    )
    mcp = Server("protected", on_list_tools=list_tools, on_call_tool=call_tool, on_read_resource=read_resource)
    verifier = ProviderTokenVerifier(issuer)
    app = mcp.streamable_http_app(auth=settings, token_verifier=verifier, auth_server_provider=issuer)

    async def stepping_up(scope, receive, send):
        headers = dict(scope.get("headers", ()))
        token = issuer.access.get(headers.get(b"authorization", b"").decode().removeprefix("Bearer "))
        if token and issuer.needed not in (None, *token.scopes) and headers.get(b"mcp-method") == b"tools/call":
            challenge = f'Bearer error="insufficient_scope", scope="{issuer.needed}"'
            await Response(status_code=403, headers={"WWW-Authenticate": challenge})(scope, receive, send)
        else:
            await app(scope, receive, send)

    server = uvicorn.Server(uvicorn.Config(stepping_up, log_config=None, access_log=False, interface="asgi3"))
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    eventually(lambda: server.started)
    try:
        yield issuer
    finally:
        server.should_exit = True
        thread.join(10)
