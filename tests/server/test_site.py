"""The console's files, and the headers that they come with."""

import hashlib
from base64 import b64encode

import httpx2
import pytest

from sentinel_gate.server import site

INLINE = 'self.data = "é <b> &amp;"\nstart()'
PAGE = f'<html><script src="/_next/static/app.js"></script><script>{INLINE}</script></html>'
HTML = {"Accept": "text/html"}


@pytest.fixture(scope="module")
def nobody(shared_deployment, tmp_path_factory):
    static = tmp_path_factory.mktemp("built") / "static"
    files = {
        "audit/index.html": PAGE,
        "404.html": "Lost",
        "_next/static/app.js": "1;" * 999,
        ".hidden.txt": "",
        "../out.txt": "",
    }
    for name, text in files.items():
        (static / name).parent.mkdir(parents=True, exist_ok=True)
        (static / name).write_text(text, newline="\r\n")
    with pytest.MonkeyPatch.context() as patch, httpx2.Client(base_url=shared_deployment.serve("").url) as client:
        patch.setattr(site, "STATIC", static)
        yield client


def test_a_page_allows_its_own_inline_scripts_and_no_others(nobody):
    reply = nobody.get("/audit/?q=1")
    policy = dict(directive.split(" ", 1) for directive in reply.headers["content-security-policy"].split("; "))
    assert policy["script-src"] == f"'self' 'sha256-{b64encode(hashlib.sha256(INLINE.encode()).digest()).decode()}'"
    assert (policy["default-src"], policy["frame-ancestors"], policy["connect-src"]) == ("'none'", "'none'", "'self'")
    assert (reply.headers["cache-control"], reply.headers["x-content-type-options"]) == ("no-cache", "nosniff")
    assert nobody.get("/audit/", headers={"If-None-Match": reply.headers["etag"]}).status_code == 304
    assert nobody.get("/audit?q=1").headers["location"] == "/audit/?q=1"


def test_a_hashed_asset_is_compressed_and_kept(nobody):
    reply = nobody.get("/_next/static/app.js")
    assert (reply.text, reply.headers["content-encoding"]) == ("1;" * 999, "gzip")
    assert "immutable" in reply.headers["cache-control"]
    assert "content-encoding" not in nobody.get("/_next/static/app.js", headers={"Accept-Encoding": "identity"}).headers


@pytest.mark.parametrize(
    "path", ["/none/", "/%2e%2e/out.txt", "/.hidden.txt", "//audit", "/a%00.txt", f"/{'x' * 300}.js"]
)
def test_nothing_else_is_served(nobody, path):
    reply = nobody.get(f"{nobody.base_url}".rstrip("/") + path, headers=HTML)
    assert (reply.status_code, reply.text) == (404, "Lost")


def test_the_api_keeps_its_refusals(nobody):
    replies = [nobody.get(path, headers=HTML) for path in ("/v1/none", "/openapi.json", "/mcp")] + [
        nobody.post("/audit/")
    ]
    assert {(reply.status_code, reply.headers["content-type"]) for reply in replies} == {
        (401, "application/problem+json")
    }
