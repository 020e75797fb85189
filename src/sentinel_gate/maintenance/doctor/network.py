"""Checks of what the gate talks to, and of a running server. No tool is called."""

import asyncio
import errno
import logging
import os
import re
import secrets
import shlex
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx2

from sentinel_gate.audit.redaction import Redactor
from sentinel_gate.config.catalog.entries import entry
from sentinel_gate.config.load import Configuration
from sentinel_gate.config.urls import Urls
from sentinel_gate.host.http import LOOPBACK_DIRECT
from sentinel_gate.maintenance.doctor.results import Results, not_needed, not_run, ok, problem, some, warning
from sentinel_gate.upstreams.link import Unreachable
from sentinel_gate.upstreams.links import Links
from sentinel_gate.upstreams.packages import run_arguments

_SECONDS = 5
_READY = b'{"status":"ok"}'
_START_ONE = "Run 'sentinel serve', or set SENTINEL_URL."


async def upstreams(config: Configuration) -> Results:
    if not config.settings.upstreams:
        return not_needed("no MCP server is configured")
    links = Links(config, Redactor(secrets.token_bytes(), config.secrets))
    # The MCP SDK logs URLs and what a server printed, and either may hold a secret.
    logging.disable()
    try:
        found = await asyncio.gather(*(_upstream(config, links, name) for name in config.settings.upstreams))
    finally:
        await links.close()
        logging.disable(logging.NOTSET)
    return [result for results in found for result in results]


async def _upstream(config: Configuration, links: Links, name: str) -> Results:
    upstream = config.settings.upstreams[name]
    if upstream.sign_in is not None and upstream.url:
        return await _sign_in(config, name, upstream.url)
    try:
        offered = await links.to(name).tools(upstream.connect_timeout_seconds, fresh=True)
    except Unreachable as error:
        how = "Run its command by hand to see why." if upstream.command else "Check its url and credentials."
        if upstream.package:
            how = f"To see why, run: sentinel {shlex.join(run_arguments(upstream, config.folder))}"
        return problem(str(error), how)
    wanted = {tool.run.name or own for own, tool in config.settings.tools.items() if tool.run.mcp == name}
    # Another version of the server, or its read-only mode, may lack some of the catalogue's tools, but not all.
    optional = entry(upstream.catalog).tools.keys() if upstream.catalog and wanted & offered.keys() else set()
    if missing := wanted - offered.keys() - optional:
        return problem(f"{name} offers no tool named {some(missing)}", f"It has: {some(offered)}. Mend 'run.name'.")
    return ok(f"{name} offers {len(offered)} tools")


async def _sign_in(config: Configuration, name: str, url: str) -> Results:
    """Its tools can be listed only with some user's account, so this finds its authorization server instead."""
    from mcp.client.oauth import InMemoryOAuthStore, OAuthError, issuer_hash

    from sentinel_gate.upstreams.accounts import oauth_app

    urls = Urls.of(config.settings, os.environ.get("SENTINEL_URL") or "http://127.0.0.1:8700")
    auth = oauth_app(config.settings, urls, InMemoryOAuthStore()).auth(url, user_id="doctor", account=name)
    try:
        issuer = (await auth.discover()).authorization_server.issuer
    except OAuthError as error:
        return problem(f"{name} names no usable authorization server ({error.reason})", "Check its url and issuer.")
    return ok(f"{name} signs users in at {issuer}, with the redirect URI {urls.connect_callback(issuer_hash(issuer))}")


async def endpoints(config: Configuration) -> Results:
    """A connection, and no request: any request to a tool would run it."""
    urls = [tool.run.http for tool in config.settings.tools.values() if tool.run.http]
    urls += [provider.url for provider in config.settings.providers.values()]
    places = {(url.scheme, url.hostname or "", url.port) for url in map(urlsplit, urls)}
    found = await asyncio.gather(*(_endpoint(*place) for place in sorted(places, key=str)))
    return [result for results in found for result in results] or not_needed("no HTTP tool or provider is configured")


async def _endpoint(scheme: str, host: str, port: int | None) -> Results:
    port = port or (443 if scheme == "https" else 80)
    if host not in ("localhost", "127.0.0.1", "::1") and {scheme, "all"} & set(getproxies()) and not proxy_bypass(host):
        return not_run(f"{host} is reached through a proxy")
    try:
        async with asyncio.timeout(_SECONDS):
            tls = httpx2.create_ssl_context() if scheme == "https" else None
            (await asyncio.open_connection(host, port, ssl=tls))[1].close()
    except OSError as error:
        return problem(f"cannot connect to {host}:{port}: {_cause(error)}", "Start it, or mend its URL.")
    return ok(f"{host}:{port} takes connections")


def _cause(error: OSError) -> str:
    if isinstance(error, TimeoutError):
        return f"no answer within {_SECONDS} s"
    if isinstance(error, ConnectionError):
        # asyncio's own words for these name the address, and not what happened.
        return os.strerror(error.errno or errno.ECONNRESET)
    return error.strerror or "none of its addresses took the connection"


def server(url: str, *, expected: bool) -> Results:
    shown = re.sub(r"[^/]*@", "", url)
    try:
        with httpx2.Client(timeout=_SECONDS, mounts=LOOPBACK_DIRECT) as http:
            reply = http.get(f"{url}/health")
    except (httpx2.HTTPError, httpx2.InvalidURL):
        return (problem if expected else warning)(f"none answers at {shown}", _START_ONE)
    match reply.status_code:
        case httpx2.codes.OK if reply.content == _READY:
            return ok(f"the one at {shown} is ready")
        case httpx2.codes.SERVICE_UNAVAILABLE:
            remedy = "Its log says why. After a rotation of the secret key, or a restore, restart it."
            return problem(f"the one at {shown} is not ready", remedy)
        case httpx2.codes.BAD_GATEWAY | httpx2.codes.GATEWAY_TIMEOUT:
            return problem(f"a proxy answers at {shown}, and no server behind it does", _START_ONE)
        case httpx2.codes.TOO_MANY_REQUESTS:
            return not_run(f"the one at {shown} is too busy to say", "Try again.")
        case status:
            return problem(f"{shown}/health does not answer as Sentinel does (HTTP {status})", "Set SENTINEL_URL.")
