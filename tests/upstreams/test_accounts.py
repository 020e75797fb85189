"""End users sign in to an upstream with their own accounts."""

import asyncio
import json
import secrets
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from mcp.client.oauth import issuer_hash
from mcp.shared.auth import OAuthClientInformationFull

from sentinel_gate.config.load import load
from sentinel_gate.errors import SentinelError
from sentinel_gate.maintenance.doctor import network
from tests.support.browser import chromium
from tests.support.deployment import rules_of, sentinel
from tests.upstreams.protected import protected_server


@pytest.fixture(scope="module")
def running():
    with protected_server() as issuer:
        yield issuer


@pytest.fixture
def issuer(running):
    running.reset()
    return running


@pytest.fixture
def serve(deployment, issuer):
    return lambda sign_in="true": deployment.serve(f"""
        gateway: {{listing_max_age_seconds: 600}}
        agents: {{assistant: {{}}, other: {{}}, unrelated: {{tools: []}}}}
        upstreams: {{notes: {{url: "{issuer.url}/mcp", sign_in: {sign_in}}}}}
        tools: {{whoami: {{effect: read, run: {{mcp: notes}}}}}}
    """)


def browser():
    return httpx2.Client(follow_redirects=True, verify=False)


def link(agent, user):
    return agent.ok("POST", "/v1/accounts/link", {"upstream": "notes", "user": user})["url"]


def sign_in(issuer, url, person):
    issuer.person = person
    with browser() as visitor:
        return visitor.post(url)


def whoami(agent, user):
    call = agent.call(agent.open(**({"user": {"id": user}} if user else {})), "whoami")
    return call["result"].split()[0] if call["status"] == "executed" else call.get("error") or rules_of(call)


def over_mcp(agent, user, method, **params):
    headers = {"Accept": "application/json, text/event-stream"} | ({"Sentinel-User": user} if user else {})
    reply = agent.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": method, "params": params}, headers=headers)
    return reply.json().get("result") or reply.json()["error"]["message"]


def test_each_user_of_each_agent_has_their_own_account_and_no_token_is_shown_or_stored(serve, issuer, deployment):
    server = serve()
    agent, other = server.agent, server.client("other", "agent")
    for user in ("ada", "ben"):
        assert "Connected notes" in sign_in(issuer, link(agent, user), f"{user}@notes").text
    assert {(asked.resource, *asked.scopes) for asked in issuer.asked} == {(f"{issuer.url}/mcp", "read")}
    with ThreadPoolExecutor(6) as pool:
        users = ["ada", "ben"] * 6
        assert list(pool.map(lambda user: whoami(agent, user), users)) == [f"{user}@notes" for user in users]
    strangers = [whoami(agent, "cy"), whoami(agent, "Ada"), whoami(agent, None), whoami(other, "ada")]
    assert (strangers, len(issuer.ran)) == ([["sign-in-required"]] * 4, 12)

    assert agent.call(agent.open(user={"id": "ada"}), "whoami")["result"].startswith("ada@notes [redacted:")
    stored = repr(deployment.sql("SELECT * FROM oauth_values")) + repr(deployment.records())
    assert not any(token in stored for token in (*issuer.access, *issuer.refresh))

    assert sorted(each["user"] for each in server.admin.ok("GET", "/v1/accounts")["items"]) == ["ada", "ben"]
    assert other.ok("GET", "/v1/accounts")["items"] == []
    assert other.ok("POST", "/v1/accounts/disconnect", {"user": "ada"})["items"] == []
    assert other.post("/v1/accounts/disconnect", json={"user": "ada", "agent": "assistant"}).status_code == 403
    unrelated = server.client("unrelated", "agent")
    assert unrelated.post("/v1/accounts/link", json={"upstream": "notes", "user": "ada"}).status_code == 404


def test_two_servers_share_one_refresh_and_a_disconnection_counts_on_both_at_once(serve, issuer, deployment):
    one, two = serve(), serve()
    sign_in(issuer, link(one.agent, "ada"), "ada@notes")
    assert [whoami(one.agent, "ada"), whoami(two.agent, "ada")] == ["ada@notes"] * 2
    issuer.access.clear()
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(lambda agent: whoami(agent, "ada"), [one.agent, two.agent] * 3)) == {"ada@notes"}
    assert (issuer.refreshes, len(issuer.ran)) == (1, 8)

    env = {"SENTINEL_URL": one.url, "SENTINEL_API_KEY": one.admin.key}
    assert "connected" in sentinel("accounts", "list", env=env, check=0).stdout
    assert "Disconnected ada from notes" in sentinel("accounts", "disconnect", "--user", "ada", env=env, check=0).stdout
    assert (issuer.refresh, deployment.records("account.disconnected")[0]["detail"]["revoked"]) == ({}, True)
    assert whoami(two.agent, "ada") != "ada@notes"
    assert (whoami(two.agent, "ada"), len(issuer.ran)) == (["sign-in-required"], 8)
    sign_in(issuer, link(one.agent, "ada"), "ada@elsewhere")
    assert whoami(two.agent, "ada") == "ada@elsewhere"


def test_an_mcp_client_gets_a_link_at_first_for_more_scopes_and_when_access_is_withdrawn(serve, issuer, deployment):
    agent = serve().agent

    def call(user="ada"):
        return over_mcp(agent, user, "tools/call", name="whoami")["content"][-1]["text"]

    assert "must sign in" in over_mcp(agent, "ada", "tools/list")["tools"][0]["description"]
    assert "Sentinel-User" in call(None)
    assert "/connect?code=" in over_mcp(agent, "ada", "resources/read", uri="notes://me")
    sign_in(issuer, url := call().split()[-1], "ada@notes")
    assert call().startswith("ada@notes")
    assert over_mcp(agent, "ada", "resources/read", uri="notes://me")["contents"][0]["text"] == "ada@notes"
    assert over_mcp(agent, "ben", "tools/list")["tools"][0] == {"name": "whoami", "inputSchema": {"type": "object"}}
    assert url.partition("=")[2] not in repr(deployment.records())

    issuer.needed = "write"
    sign_in(issuer, call().split()[-1], "ada@notes")
    assert (sorted(issuer.asked[-1].scopes), call()[:9]) == (["read", "write"], "ada@notes")

    issuer.reset()
    url = call().split()[-1]
    assert [each["state"] for each in agent.ok("GET", "/v1/accounts")["items"]] == ["expired"]
    sign_in(issuer, url, "ada@notes")
    assert call().startswith("ada@notes")


def test_a_link_starts_one_sign_in_which_only_that_browser_can_finish(serve, issuer, deployment):
    agent, issuer.person = serve().agent, "ada@notes"
    url = link(agent, "<i>ada")
    with browser() as first, browser() as second:
        assert "&lt;i&gt;ada" in second.get(url).text
        assert second.post(url, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
        to_issuer = first.post(url, follow_redirects=False).headers["location"]
        assert [second.get(url).status_code, second.post(url).status_code] == [410, 410]
        callback = first.get(to_issuer, follow_redirects=False).headers["location"]
        assert second.get(callback).status_code == 410
        second.post(link(agent, "<i>ada"), follow_redirects=False)
        assert second.get(callback).status_code == 400
        assert whoami(agent, "<i>ada") == ["sign-in-required"]
        assert [first.get(callback).status_code for _ in range(2)] == [200, 200]
    assert len(deployment.records("account.connected")) == 1
    assert "declined" in sign_in(issuer, link(agent, "ben"), None).text
    url = link(agent, "ben")
    deployment.sql("UPDATE oauth_values SET expires_at = now() WHERE agent IS NULL")
    assert sign_in(issuer, url, "ben@notes").status_code == 410


def test_a_person_connects_in_a_real_browser_through_a_registered_client(serve, issuer):
    secret, issuer.person = secrets.token_hex(16), "ada@notes"
    server = serve(
        json.dumps({"issuer": issuer.url, "client_id": "ours", "client_secret": secret, "scopes": "read write"})
    )
    issuer.clients["ours"] = OAuthClientInformationFull(
        client_id="ours",
        client_secret=secret,
        scope="read write",
        token_endpoint_auth_method="client_secret_post",
        redirect_uris=[f"{server.url}/connect/callback/{issuer_hash(issuer.url)}"],
    )
    with chromium() as program:
        page = program.new_page()
        page.goto(link(server.agent, "ada"))
        page.get_by_role("button", name="Continue to sign in").click()
        page.get_by_role("heading", name="Connected notes").wait_for()
    assert whoami(server.agent, "ada") == "ada@notes"
    assert [(token.client_id, token.scopes) for token in issuer.access.values()] == [("ours", ["read", "write"])]


@pytest.mark.parametrize(
    ("upstream", "more", "cause"),
    [
        ("{url: 'http://notes.example', sign_in: true}", "", "https"),
        ("{url: 'https://notes.example', sign_in: true}", "public_url: http://gate.example", "public_url"),
        ("{url: 'https://notes.example', sign_in: true, headers: {authorization: x}}", "", "does not go with"),
        ("{command: [x], sign_in: true}", "", "does not go with"),
        ("{url: 'https://notes.example', sign_in: {client_id: x}}", "", "needs 'issuer'"),
        ("{url: 'https://notes.example', sign_in: {registration: metadata_document}}", "", "public_url"),
        ("{url: 'https://notes.example', sign_in: perhaps}", "", "true or false"),
    ],
)
def test_a_setting_that_could_not_work_is_refused_with_its_cause(tmp_path, upstream, more, cause):
    (tmp_path / "sentinel.yaml").write_text(f"upstreams: {{notes: {upstream}}}\n{more}")
    with pytest.raises(SentinelError, match=cause):
        load(tmp_path / "sentinel.yaml")


def test_an_idle_users_connection_makes_room_and_opens_again(serve, issuer, monkeypatch):
    monkeypatch.setattr("sentinel_gate.upstreams.links._MOST_SIGNED_IN", 1)
    agent, users = serve().agent, ["ada", "ben"]
    for user in users:
        sign_in(issuer, link(agent, user), user)
    assert [whoami(agent, user) for user in users * 2] == users * 2


def test_the_doctor_names_the_issuer_and_the_redirect_uri_to_register(issuer, tmp_path):
    upstreams = {"notes": {"url": f"{issuer.url}/mcp", "sign_in": True}}
    (tmp_path / "sentinel.yaml").write_text(json.dumps({"public_url": "https://gate.example", "upstreams": upstreams}))
    said = repr(asyncio.run(network.upstreams(load(tmp_path / "sentinel.yaml"))))
    assert (
        f"{issuer.url}, with the redirect URI https://gate.example/connect/callback/{issuer_hash(issuer.url)}" in said
    )
