"""Sessions from keys and links, and what a cookie does and does not open."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.deployment import sentinel
from tests.support.sessions import CSRF, Visitor, link_for, signed_in


def new_key(world, name, role="approver"):
    return world.server.admin.ok("POST", "/v1/keys", {"name": name, "role": role})


def test_a_key_becomes_a_cookie_that_is_stored_hashed_and_ends_on_signing_out(world, visitor):
    assert visitor.session() is None
    reply = visitor.sign_in(key=f" {world.server.approver.key}\n")
    assert {"HttpOnly", "SameSite=strict", "Path=/"} <= set(reply.headers["set-cookie"].split("; "))
    secret = visitor.cookies["sentinel_session"]
    assert (visitor.session()["name"], visitor.session()["roles"]) == ("approver", ["approver"])
    assert visitor.get("/v1/approvals").headers["cache-control"] == "no-store"
    stored = str([world.deployment.sql("SELECT s::text FROM console_sessions s"), world.deployment.records()])
    assert not [part for part in (secret[4:], secret.encode().hex(), visitor.headers[CSRF]) if part in stored]

    visitor.ok("DELETE", "/v1/session")
    assert visitor.get("/v1/approvals", headers={"Cookie": f"sentinel_session={secret}"}).status_code == 401
    started, ended = (world.deployment.records(f"session.{step}")[-1] for step in ("started", "ended"))
    assert (started["actor"], started["detail"]["session"]) == ("approver", ended["detail"]["session"])


@pytest.mark.parametrize(
    "ending",
    [
        "UPDATE api_keys SET revoked_at = now() WHERE id = %s",
        "UPDATE api_keys SET expires_at = now() WHERE id = %s",
        "UPDATE console_sessions SET expires_at = now() WHERE key = %s",
    ],
)
def test_a_session_ends_with_its_time_or_its_key(world, visitor, ending):
    made = new_key(world, "leaver")
    assert visitor.sign_in(key=made["secret"]).is_success
    world.deployment.sql(ending, (made["key"]["id"],))
    assert (visitor.get("/v1/approvals").status_code, visitor.session()) == (401, None)


def test_revoking_a_name_ends_its_other_sessions_and_links_too(world, visitor):
    new_key(world, "gone")
    by_link = signed_in(world.deployment, world.server, "gone", "admin")
    unused = link_for(world.deployment, "", "gone", "admin").partition("=")[2]
    world.server.admin.ok("POST", "/v1/keys/gone/revoke")
    assert (by_link.session(), visitor.sign_in(code=unused).status_code) == (None, 401)


def test_a_refused_sign_in_says_why_and_is_recorded(world, visitor):
    revoked = new_key(world, "former")
    world.server.admin.ok("POST", "/v1/keys/former/revoke")
    for credentials, status, cause in (
        ({"key": world.server.agent.key}, 403, "agents do not sign in"),
        ({"key": revoked["secret"]}, 401, "revoked"),
        ({"key": "é"}, 401, "not known"),
        ({"code": world.server.admin.key}, 401, "link"),
    ):
        reply = visitor.sign_in(**credentials)
        assert (reply.status_code, "set-cookie" in reply.headers) == (status, False)
        assert cause in reply.json()["detail"] == world.deployment.records("session.refused")[-1]["detail"]["cause"]
    assert [visitor.sign_in(**body).status_code for body in ({}, {"key": "x" * 5000})] == [400, 413]


@pytest.mark.parametrize(
    "headers",
    [
        {CSRF: ""},
        {CSRF: "0" * 64},
        {CSRF: b"\xe9"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_another_page_cannot_use_the_cookie_to_approve(world, visitor, headers):
    held = world.server.agent.call(world.server.agent.open(), "wire")
    visitor.sign_in(key=world.server.approver.key)
    path, body = f"/v1/approvals/{held['approval']['id']}/approve", {"digest": held["digest"]}
    assert visitor.post(path, json=body, headers=headers).status_code == 403
    assert visitor.ok("POST", path, body, headers={"Origin": world.server.url})["approved_by"] == ["approver"]


def test_every_change_needs_the_sessions_own_token_and_a_cookie_opens_nothing_of_an_agents(world):
    admin, other = (signed_in(world.deployment, world.server, name, "admin") for name in ("root", "other root"))
    for path, operations in admin.ok("GET", "/openapi.json")["paths"].items():
        for method, operation in operations.items():
            url = re.sub(r"\{\w+\}", "x", path)
            if operation.get("x-roles") == ["agent"]:
                assert (admin.request(method, url).status_code, operation["security"]) == (403, [{"key": []}])
            elif method != "get" and operation["security"]:
                assert CSRF in admin.request(method, url, headers={CSRF: other.headers[CSRF]}).json()["detail"], path
    assert [admin.post(path, json={}).status_code for path in ("/mcp", "/proxy/main/messages")] == [401, 401]
    assert admin.get("/v1/keys", headers={"Authorization": "Bearer wrong"}).status_code == 401


def test_another_page_cannot_sign_a_browser_in_or_read_its_token(world, visitor):
    body = {"key": world.server.approver.key}
    for headers in ({}, {CSRF: "1", "Sec-Fetch-Site": "same-site"}, {CSRF: "1", "Origin": "http://127.0.0.1:1"}):
        assert visitor.post("/v1/session", json=body, headers=headers).status_code == 403
    visitor.sign_in(**body)
    assert visitor.ok("GET", "/v1/session", headers={"Sec-Fetch-Site": "same-site"})["session"] is None


def test_a_link_from_the_command_works_once_however_many_race_for_it(world):
    env = {"SENTINEL_URL": world.server.url}
    link = sentinel("console", "link", "Ada L", "--role", "Auditor", "--role", "approver", env=env, check=0).stdout
    page, _, code = link.partition("#code=")
    assert page == f"{world.server.url}/sign-in/"
    visitors = [world.deployment.cleanup.enter_context(Visitor(world.server.url)) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        (winner,) = [one for one in pool.map(lambda one: one.sign_in(code=code).is_success and one, visitors) if one]
    assert winner.session()["roles"] == ["approver", "auditor"]
    assert "Ada L" in sentinel("console", "sessions", check=0).stdout
    sentinel("console", "sign-out", "Ada L", check=0)
    assert winner.session() is None


def test_a_link_expires(world, visitor):
    code = link_for(world.deployment, "", "late", "admin").partition("=")[2]
    world.deployment.sql("UPDATE console_links SET expires_at = now()")
    assert visitor.sign_in(code=code).status_code == 401


def test_what_one_role_may_see_does_not_widen_what_another_may_change(world):
    world.deployment.sql(
        "INSERT INTO webhooks (id, publisher, origin, sealed, events, format)"
        " VALUES ('theirs', 'acme', 'https://acme.example', '', '{}', 'standard')"
    )
    both = signed_in(world.deployment, world.server, "both", "auditor", "publisher")
    assert [each["id"] for each in both.ok("GET", "/v1/webhooks")["items"]] == ["theirs"]
    assert both.delete("/v1/webhooks/theirs").status_code == 404
    assert "you are auditor and publisher" in both.get("/v1/approvals").json()["detail"]
    assert both.ok("GET", "/v1/waiting") == {
        "approvals": None,
        "unknown_calls": None,
        "disputes": 0,
        "overdue_disputes": 0,
    }


def test_a_publisher_with_no_key_is_told_that_a_webhook_would_never_fire(world):
    server = world.deployment.serve("webhooks: {allow_private: true}")
    keyless, hook = signed_in(world.deployment, server, "keyless", "publisher"), {"url": f"{world.witness.url}/hook"}
    assert "publisher key of that name" in keyless.post("/v1/webhooks", json=hook).json()["detail"]
    new_key(world, "keyless", "publisher")
    assert keyless.post("/v1/webhooks", json=hook).status_code == 201


def test_behind_https_the_cookie_is_secure_and_bound_to_its_host(world):
    server = world.deployment.serve("public_url: https://gate.example\nregistry: {public_badges: true}")
    with Visitor(server.url) as visitor:
        cookie = visitor.sign_in(key=server.admin.key).headers["set-cookie"]
        assert cookie.startswith("__Host-sentinel_session=") and "Secure" in cookie.split("; ")
        sent = cookie.partition(";")[0]
        assert visitor.get("/v1/keys", headers={"Cookie": sent, "Origin": "https://gate.example"}).status_code == 200
        assert visitor.get("/v1/keys", headers={"Cookie": sent.removeprefix("__Host-")}).status_code == 401
    assert server.admin.ok("GET", "/openapi.json")["paths"]["/v1/agents/{agent_id}/badge.svg"]["get"]["security"] == []


def test_with_the_console_off_there_is_no_page_and_no_session(world, visitor):
    visitor.sign_in(key=world.server.admin.key)
    url = world.deployment.serve("console: {enabled: false}").url
    assert [visitor.get(url + path).status_code for path in ("/", "/v1/session", "/v1/keys")] == [401] * 3


def test_nobody_without_a_key_can_fill_the_trail(world, visitor):
    before = len(world.deployment.records())
    for _ in range(120):
        visitor.sign_in(key="wrong")
        visitor.sign_in()
    records = world.deployment.records()[before:]
    assert 0 < len(records) <= 101 + 10 * (records[-1]["at"] - records[0]["at"]).total_seconds()
