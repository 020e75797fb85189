"""Serves the built console. Its files hold no data, so they need no key."""

import asyncio
import gzip
import hashlib
from base64 import b64encode
from dataclasses import dataclass
from functools import lru_cache
from html.parser import HTMLParser
from pathlib import Path

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from sentinel_gate.config.settings import Settings
from sentinel_gate.config.urls import CONFIRMATION_PAGE, CONNECT_PAGE
from sentinel_gate.server.doors import DOORS

STATIC = Path(__file__).with_name("static")

# What starts with one of these is never the console's.
_NOT_THE_CONSOLE = (
    "/v1",
    "/health",
    "/metrics",
    "/openapi.json",
    CONNECT_PAGE,
    CONFIRMATION_PAGE,
    *(door.path for door in DOORS),
)
# Their names change with their content.
_HASHED = "/_next/static/"
_MEDIA_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".txt": "text/plain",
    ".json": "application/json",
    ".webmanifest": "application/manifest+json",
    ".svg": "image/svg+xml",
    ".png": "image/png",
    ".ico": "image/x-icon",
    ".woff2": "font/woff2",
}
_COMPRESSED_ALREADY = (".png", ".woff2")
_POLICY = (
    "default-src 'none'; script-src {scripts}; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "font-src 'self'; connect-src 'self'; manifest-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'"
)
_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Permissions-Policy": "camera=(), microphone=(), geolocation=(), payment=(), usb=()",
    "Vary": "Accept-Encoding",
}


@dataclass(frozen=True)
class _Asset:
    plain: bytes
    gzipped: bytes | None
    media_type: str
    tag: str
    policy: str


class Site:
    """Answers for the console's files, and hands every other request to `app`."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = None
        if scope["method"] in ("GET", "HEAD") and not scope["path"].startswith(_NOT_THE_CONSOLE):
            settings = self._settings
            if settings.console.enabled:
                response = await asyncio.to_thread(_answer, Request(scope))
            if response and (settings.public_url or "").lower().startswith("https"):
                response.headers["Strict-Transport-Security"] = "max-age=31536000"
        await (response or self._app)(scope, receive, send)


def _answer(request: Request) -> Response | None:
    path = request.scope["path"]
    if asset := _find(f"{path}index.html" if path.endswith("/") else path):
        return _send(request, asset, 200, "public, max-age=31536000, immutable" if _HASHED in path else "no-cache")
    if _find(f"{path}/index.html"):
        query = request.scope["query_string"].decode("latin-1")
        return RedirectResponse(f"{path}/" + f"?{query}" * bool(query), 308)
    if "text/html" in request.headers.get("accept", "") and (asset := _find("/404.html")):
        return _send(request, asset, 404, "no-cache")
    return None


def _find(path: str) -> _Asset | None:
    steps = path.split("/")[1:]
    if not steps or any(not step or step.startswith(".") or "\\" in step for step in steps):
        return None
    file = STATIC.joinpath(*steps)
    try:
        return _load(file, file.stat().st_mtime_ns) if file.suffix in _MEDIA_TYPES else None
    except (OSError, ValueError):
        return None


@lru_cache(512)
def _load(file: Path, _modified: int) -> _Asset:
    content = file.read_bytes()
    scripts = _InlineScripts()
    if file.suffix == ".html":
        scripts.feed(content.decode())
    return _Asset(
        plain=content,
        gzipped=None if file.suffix in _COMPRESSED_ALREADY else gzip.compress(content, 5, mtime=0),
        media_type=_MEDIA_TYPES[file.suffix],
        tag=f'W/"{hashlib.sha256(content).hexdigest()[:32]}"',
        policy=_POLICY.format(scripts=" ".join(["'self'", *dict.fromkeys(scripts.hashes)])),
    )


def _send(request: Request, asset: _Asset, status: int, caching: str) -> Response:
    headers = {**_HEADERS, "Content-Security-Policy": asset.policy, "Cache-Control": caching, "ETag": asset.tag}
    if status == 200 and asset.tag in request.headers.get("if-none-match", ""):
        return Response(None, 304, headers)
    if asset.gzipped and "gzip" in request.headers.get("accept-encoding", ""):
        return Response(asset.gzipped, status, headers | {"Content-Encoding": "gzip"}, asset.media_type)
    return Response(asset.plain, status, headers, asset.media_type)


class _InlineScripts(HTMLParser):
    """The policy names each by its hash, so that no other inline script can run."""

    def __init__(self) -> None:
        super().__init__()
        self.hashes: list[str] = []
        self._script: list[str] | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "script":
            self._script = []

    def handle_data(self, data: str) -> None:
        if self._script is not None:
            self._script.append(data)

    def handle_endtag(self, tag: str) -> None:
        if self._script:
            # As a browser reads it, whatever line ends the checkout gave the file.
            text = "".join(self._script).replace("\r\n", "\n")
            self.hashes.append(f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'")
        self._script = None
