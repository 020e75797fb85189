"""Keys, roles, bad input and limits, on every route."""

import re
from types import SimpleNamespace

import httpx2
import pytest

from tests.support.configs import office
from tests.support.deployment import Client
from tests.support.witness import Witness

ROLES = ("agent", "approver", "auditor", "publisher", "admin")


@pytest.fixture(scope="module")
def world(shared_deployment):
    with Witness() as witness:
        server = shared_deployment.serve(office(witness, "limits: {max_bytes: 300000}"))
        paths = server.agent.ok("GET", "/openapi.json")["paths"]
        routes = [
            (method.upper(), re.sub(r"\{\w+\}", "x", path), operation)
            for path, operations in paths.items()
            for method, operation in operations.items()
            if operation["security"]
        ]
        yield SimpleNamespace(server=server, witness=witness, routes=routes, deployment=shared_deployment)


def assert_problem(reply, status):
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json"), reply.text
    assert reply.json()["status"] == status
    return reply.json()["detail"]


def test_only_the_health_check_and_signing_in_are_open_without_a_key(world):
    paths = world.server.agent.ok("GET", "/openapi.json")["paths"]
    assert {(method, path) for path in paths for method in paths[path] if not paths[path][method]["security"]} == {
        ("get", "/health"),
        ("get", "/v1/session"),
        ("post", "/v1/session"),
        ("get", "/v1/session/oidc"),
        ("get", "/v1/session/oidc/callback"),
        ("get", "/v1/identity/keys"),
        ("post", "/v1/confirmation/question"),
        ("post", "/v1/confirmation/answer"),
        ("post", "/v1/slack/interactions"),
    }
    others = [
        ("GET", "/openapi.json", {}),
        ("POST", "/mcp", {}),
        ("GET", "/docs", {}),
    ]
    with httpx2.Client(base_url=world.server.url) as nobody:
        assert nobody.get("/health").json() == {"status": "ok"}
        assert "Bearer" in nobody.post("/proxy/main/messages").json()["error"]["message"]
        for method, path, _ in [*world.routes, *others]:
            for headers in ({}, {"Authorization": "Bearer wrong"}):
                assert_problem(nobody.request(method, path, headers=headers), 401)


@pytest.mark.parametrize("role", ROLES)
def test_each_route_is_open_to_the_roles_that_it_documents_and_no_others(world, role):
    client = world.server.client(f"a-{role}", role)
    for method, path, operation in world.routes:
        with client.stream(method, path) as reply:
            status = reply.status_code
        assert status < 500
        assert (status == 403) is (role not in operation.get("x-roles", ROLES)), (method, path)


def test_an_agents_key_opens_only_the_agents_own_routes(world):
    open_to_agents = {path for _, path, operation in world.routes if "agent" in operation.get("x-roles", ())}
    assert not [path for path in open_to_agents if re.search("approv|grant|audit|keys|tools|flags|renew|resolve", path)]


def test_a_key_ends_when_revoked_or_expired_and_its_name_lives_on(world):
    admin = world.server.admin
    first, second, third = (
        admin.ok("POST", "/v1/keys", {"name": "assistant", "role": "agent", "ttl_seconds": 600}) for _ in range(3)
    )
    clients = [Client(world.server.url, made["secret"]) for made in (first, second, third)]
    conversation = clients[0].open()
    admin.ok("POST", f"/v1/keys/{first['key']['id']}/revoke")
    world.deployment.sql("UPDATE api_keys SET expires_at = now() WHERE id = %s", (second["key"]["id"],))
    assert [assert_problem(client.get("/openapi.json"), 401) for client in clients[:2]] == [
        "this key is revoked",
        "this key is expired",
    ]
    assert clients[2].call(conversation, "lookup")["status"] == "released"
    assert first["secret"] not in admin.get("/v1/keys").text


def call(arguments):
    return b'{"tool": "send", "arguments": %s}' % arguments


@pytest.mark.parametrize(
    ("route", "body", "status", "cause"),
    [
        ("calls", b"{", 400, "not valid JSON"),
        ("calls", b"", 400, "body.tool"),
        ("calls", b"null", 400, "body"),
        ("calls", b"[]", 400, "body"),
        ("calls", b'{"tool": "inbox", "tool": "send"}', 400, "duplicate key"),
        ("calls", b'{"tool": "send", "argument": {}}', 400, "body.argument"),
        ("calls", b'{"tool": 5}', 400, "body.tool"),
        ("calls", b'{"tool": "se\\u0000nd"}', 400, "NUL"),
        ("calls", call(b'"{}"'), 400, "body.arguments"),
        ("calls", call(b'{"a": "\xff"}'), 400, "UTF-8"),
        ("calls", call(b'{"a": "\\udc00"}'), 400, "surrogate"),
        ("calls", call(b'{"a": 1234567890123456789012}'), 400, "as a string"),
        ("calls", call(b'{"a": %s}' % (b"[" * 100_000 + b"]" * 100_000)), 400, "limits.max_depth"),
        ("calls", call(b'{"a": "%s"}' % (b"x" * 300_000)), 413, "limits.max_bytes"),
        ("messages", b'{"messages": [{"provenance": "TRUSTED", "text": "x"}]}', 400, "'UNTRUSTED_CONTEXT'"),
        ("messages", b'{"messages": [{"text": "x"}]}', 400, "provenance"),
        ("messages", b'{"messages": [{"provenance": "SYSTEM", "text": "\\u0000"}]}', 400, "NUL"),
    ],
    ids=range(17),
)
def test_bad_input_gets_a_clear_refusal_and_a_record_and_runs_nothing(world, route, body, status, cause):
    agent, refusals = world.server.agent, len(world.deployment.records("request.refused"))
    assert cause in assert_problem(agent.post(f"/v1/conversations/{agent.open()}/{route}", content=body), status)
    assert (world.witness.requests, len(world.deployment.records("request.refused"))) == ([], refusals + 1)


def test_a_body_with_no_stated_length_is_bounded_too(world):
    reply = world.server.agent.post("/v1/conversations", content=(b" " * 1000 for _ in range(301)))
    assert "limits.max_bytes" in assert_problem(reply, 413)


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/v1/approvals/%00", 400),
        ("/v1/audit?agent=%00", 400),
        ("/v1/audit?cursor=" + "9" * 30, 400),
        ("/v1/audit?since=soon", 400),
        ("/v1/approvals/%ff", 404),
        ("/v1/none", 404),
    ],
)
def test_a_bad_url_is_no_server_error(world, path, status):
    assert_problem(world.server.admin.get(path), status)


def test_a_result_keeps_numbers_that_an_argument_could_not(world):
    agent = world.server.agent
    path = f"/v1/calls/{agent.call(agent.open(), 'lookup')['id']}/result"
    for body in ({}, {"result": 1, "error": "both"}):
        assert "either 'result' or 'error'" in assert_problem(agent.post(path, json=body), 400)
    assert agent.ok("POST", path, {"result": {"id": 2**63}})["result"] == {"id": 2**63}


def test_the_rate_limit_is_per_key_and_names_itself(deployment, witness):
    server = deployment.serve(office(witness, "limits: {requests_per_second: 0.001}"))
    server.agent.open()
    refused = server.agent.post("/v1/conversations")
    assert "limits.requests_per_second" in assert_problem(refused, 429)
    assert int(refused.headers["retry-after"]) > 0
    assert server.approver.get("/v1/approvals").is_success
