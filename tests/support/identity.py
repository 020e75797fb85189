"""An OpenID Connect provider on loopback. It insists on all that a real one would, and can be told to misbehave."""

import hashlib
import json
import secrets
import time
from base64 import b64decode, urlsafe_b64encode
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import ECKey

from tests.support.loopback import Loopback

CLIENT = "sentinel"


def new_key():
    return ECKey.generate_key("P-256", {"kid": "one"})


class IdentityProvider:
    def __init__(self):
        self.secret = secrets.token_hex(16)
        self.key = new_key()
        self._codes = {}
        self.reset()
        provider = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                url = urlsplit(self.path)
                if url.path == "/authorize":
                    self.reply(302, {}, provider._authorize(dict(parse_qsl(url.query))))
                else:
                    self.reply(200, provider._documents()[url.path])

            def do_POST(self):
                form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
                token = provider._token(form, self.headers.get("Authorization", ""))
                self.reply(*(200, token) if token else (400, {"error": "invalid_grant"}))

            def reply(self, status, document, location=None):
                body = json.dumps(document).encode()
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(body)))
                if location:
                    self.send_header("Location", location)
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._server = Loopback(Handler)
        # By another name than the gate's, so that a browser takes it for another site.
        self.url = self._server.url.replace("127.0.0.1", "localhost")

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop()

    def reset(self):
        # The claims of whoever comes next; None to refuse them. They override the ID token's own.
        self.person = None
        self.userinfo = {}
        self.metadata = {}
        self.signing_key = self.key

    def settings(self, more=""):
        return f"""{{issuer: "{self.url}", client_id: {CLIENT}, client_secret: {self.secret}, label: Acme, {more}
            roles: {{approver: [security, finance], auditor: audit, publisher: [builders], admin: [platform]}}}}"""

    def _documents(self):
        endpoints = {"authorization_endpoint": "authorize", "token_endpoint": "token", "userinfo_endpoint": "userinfo"}
        return {
            "/.well-known/openid-configuration": {
                "issuer": self.url,
                "jwks_uri": f"{self.url}/keys",
                "id_token_signing_alg_values_supported": ["ES256"],
                **{name: f"{self.url}/{path}" for name, path in endpoints.items()},
                **self.metadata,
            },
            "/keys": {"keys": [self.key.as_dict(private=False)]},
            "/userinfo": {"sub": (self.person or {}).get("sub"), **self.userinfo},
        }

    def _authorize(self, asked):
        assert (asked["client_id"], asked["response_type"], asked["code_challenge_method"]) == (CLIENT, "code", "S256")
        assert "openid" in asked["scope"].split()
        self._codes[code := secrets.token_hex(8)] = asked
        answer = {"code": code} if self.person else {"error": "access_denied"}
        return f"{asked['redirect_uri']}?{urlencode({**answer, 'state': asked['state']})}"

    def _token(self, form, authorization):
        asked = self._codes.pop(form["code"], None)
        challenge = urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).decode().rstrip("=")
        if "client_secret_post" in self.metadata.get("token_endpoint_auth_methods_supported", ()):
            client = f"{form.get('client_id')}:{form.get('client_secret')}"
        else:
            client = b64decode(authorization.removeprefix("Basic ")).decode()
        expected = asked and (asked["code_challenge"], asked["redirect_uri"], f"{CLIENT}:{self.secret}")
        if (challenge, form["redirect_uri"], client) != expected:
            return None
        now = int(time.time())
        claims = {"iss": self.url, "aud": CLIENT, "iat": now, "exp": now + 300, "nonce": asked["nonce"], **self.person}
        signed = jwt.encode({"alg": "ES256", "kid": "one"}, claims, self.signing_key)
        return {"access_token": secrets.token_hex(8), "token_type": "Bearer", "expires_in": 300, "id_token": signed}


def person(name, *groups, **claims):
    return {"sub": f"id-{name}", "email": f"{name}@example.com", "groups": list(groups), **claims}
