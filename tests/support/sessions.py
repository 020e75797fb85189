"""A browser's part in the console's API, without a browser."""

import asyncio
from datetime import timedelta

import httpx2

from sentinel_gate.store import sessions
from sentinel_gate.store.database import connect
from sentinel_gate.store.keys import KeyRole
from tests.support.deployment import Client, _in_thread

CSRF = "Sentinel-CSRF"


class Visitor(Client):
    """Keeps cookies, and sends no key."""

    def __init__(self, url):
        httpx2.Client.__init__(self, base_url=url, timeout=200, verify=False)

    def sign_in(self, **credentials):
        reply = self.post("/v1/session", json=credentials, headers={CSRF: "sign-in"})
        if reply.is_success:
            self.headers[CSRF] = reply.json()["session"]["csrf_token"]
        return reply

    def session(self):
        if session := self.ok("GET", "/v1/session")["session"]:
            self.headers[CSRF] = session["csrf_token"]
        return session


def link_for(deployment, url, name, *roles):
    async def make():
        async with await connect(deployment.url) as connection:
            return await sessions.make_link(connection, url, name, list(map(KeyRole, roles)), timedelta(minutes=10))

    return _in_thread(lambda: asyncio.run(make())).result()


def signed_in(deployment, server, name, *roles):
    visitor = deployment.cleanup.enter_context(Visitor(server.url))
    visitor.sign_in(code=link_for(deployment, server.url, name, *roles).partition("#code=")[2]).raise_for_status()
    return visitor
