"""Schemathesis over our own OpenAPI document, for each role. For the long form, set API_EXAMPLES=100."""

import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from random import Random
from urllib.parse import quote

import httpx2
import hypothesis
import hypothesis.strategies
import pytest
import schemathesis
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

from tests.faults.access import ALLOWED, ANYBODY, BESIDES, FOR_TEAMS, ROLES
from tests.faults.world import World
from tests.fuzz.mutation import ODD_VALUES
from tests.support.witness import Witness

LONG = "API_EXAMPLES" in os.environ
EXAMPLES = int(os.environ.get("API_EXAMPLES", 3))
CHECKS = [not_a_server_error, content_type_conformance, response_schema_conformance]
CSRF = "Sentinel-CSRF"
# Each success starts a process, so the short form has none, and the long form one.
COSTLY = ("POST /v1/playground/scenarios", "POST /v1/playground/probes", "POST /v1/audit/verification")
# What a sound request gets, where that is no success.
EXCEPTIONS = {
    **{(f"GET /v1/session/oidc{end}", role): 404 for end in ("", "/callback") for role in ANYBODY},
    **{("POST /v1/slack/interactions", role): 404 for role in ANYBODY},
    ("POST /v1/disputes", "admin"): 403,
    # No tool of this world returns an image.
    **{("GET /v1/conversations/{id}/events/{seq}/attachments/{index}", role): 404 for role in ANYBODY},
}


schemathesis.openapi.media_type("application/gzip", hypothesis.strategies.binary())


@dataclass(frozen=True)
class Caller:
    name: str
    role: str | None
    headers: dict


@pytest.fixture(scope="module")
def world(shared_deployment, verifier_home):
    with Witness() as witness, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SENTINEL_HOME", str(verifier_home))
        yield World(shared_deployment, witness)


@pytest.fixture(scope="module")
def document(world):
    schema = schemathesis.openapi.from_dict(world.by["admin"].ok("GET", "/openapi.json"))
    schema.config.generation.update(with_security_parameters=False, codec=None)
    return schema


@pytest.fixture(scope="module")
def http(world):
    with httpx2.Client(base_url=world.server.url, timeout=200, verify=False, trust_env=False) as client:
        yield client


def signed_in(world, http, role, key=None):
    reply = http.post("/v1/session", json={"key": key or world.by[role].key}, headers={CSRF: "any"})
    http.cookies.clear()
    cookie = reply.headers["set-cookie"].partition(";")[0]
    return Caller(f"{role}'s session", role, {"Cookie": cookie, CSRF: reply.json()["session"]["csrf_token"]})


def with_key(world, role):
    return Caller(f"{role}'s key", role, {"Authorization": f"Bearer {world.by[role].key}"})


@pytest.fixture(scope="module")
def callers(world, http):
    created = world.by["admin"].ok("POST", "/v1/keys", {"name": "former", "role": "admin"})
    world.by["admin"].ok("POST", "/v1/keys/former/revoke")
    return [
        Caller("no key", None, {}),
        Caller("a revoked key", None, {"Authorization": f"Bearer {created['secret']}"}),
        *(with_key(world, role) for role in ROLES),
        *(signed_in(world, http, role) for role in ROLES if role != "agent"),
    ]


def send(world, http, label, caller, request):
    method, template = label.split()
    path = template.format_map({name: _in_url(value) for name, value in request["path"].items()})
    query = "&".join(f"{_in_url(name)}={_in_url(value)}" for name, value in request.get("query", {}).items())
    body = request.get("body")
    if isinstance(body, dict) and isinstance(body.get("url"), str) and body["url"] != world.webhook_url:
        body = body | {"url": f"{world.webhook_url}/{body['url']}"}
    content = body if isinstance(body, bytes) or "body" not in request else json.dumps(body).encode()
    headers = request.get("headers", {}) | ({CSRF: "any"} if label == "POST /v1/session" else {}) | caller.headers
    if label == "POST /v1/session":
        headers.pop("Cookie", None)  # Signing in would end that session.
    with http.stream(method, f"{path}?{query}", content=content, headers=headers) as reply:
        if reply.headers.get("content-type", "").startswith("text/event-stream"):
            assert next(reply.iter_lines())
        else:
            reply.read()
    http.cookies.clear()
    return reply


def _in_url(value):
    return quote(str(value), safe="", errors="surrogatepass").replace(".", "%2E")


def generated(operation):
    """Requests that fit the operation's schemas, and ones that do not."""
    cases = []
    # A path's parameters are any text, so the search for one that does not fit would be long and vain.
    for mode in GenerationMode if operation.body or operation.query else [GenerationMode.POSITIVE]:

        @hypothesis.settings(max_examples=EXAMPLES, phases=["generate"], suppress_health_check=hypothesis.HealthCheck)
        @hypothesis.given(operation.as_strategy(mode))
        def draw(case):
            cases.append(case)

        with suppress(hypothesis.errors.Unsatisfiable, schemathesis.core.control.SkipTest):
            draw()
    for case in cases:
        body = {} if case.body is schemathesis.core.NOT_SET else {"body": case.body}
        headers = {name: str(value).strip() for name, value in (case.headers or {}).items()}
        headers = {name: value for name, value in headers.items() if value.isascii() and value.isprintable()}
        yield {"path": case.path_parameters or {}, "query": case.query or {}, "headers": headers, **body}


def spoilt(operation, sound):
    """The sound request with one odd value in it, which gets further than one that is odd throughout."""
    places = [("path", name) for name in sound["path"]] + [("query", each.name) for each in operation.query]
    places += [("body", name) for name in sound["body"]] if isinstance(sound.get("body"), dict) else []
    odd = [
        sound | {part: sound.get(part, {}) | {name: value}}
        for part, name in places
        for value in (*ODD_VALUES, "0001-01-01T00:00:00+23:59", 2**63 - 1, 2**63)
    ]
    return odd if LONG else Random(operation.label).sample(odd, min(len(odd), 6))


def test_the_table_names_every_route(document):
    assert {each.ok().label for each in document.get_all_operations()} == ALLOWED.keys()


@pytest.mark.timeout(0 if LONG else 240)
@pytest.mark.parametrize("label", ALLOWED)
def test_a_route_is_open_to_its_roles_alone_and_keeps_to_its_schema(world, document, http, callers, label):
    method, path = label.split()
    operation, allowed, sound = document[path][method], ALLOWED[label], world.sound(label)

    def status(caller, request):
        reply = send(world, http, label, caller, request)
        about = f"{caller.name}, {request!a:.1000}"
        assert reply.status_code < 500, about
        # An empty id leads to another route, or to none.
        if "" not in map(str, request["path"].values()) and "event-stream" not in reply.headers.get("content-type", ""):
            operation.Case(path_parameters=sound["path"]).validate_response(reply, checks=CHECKS)
        return reply.status_code

    requests = list(generated(operation))
    for caller in (each for each in callers if each.role not in allowed):
        for request in (sound, *requests[: None if LONG else 1]):
            refused = status(caller, request | {"path": sound["path"]})
            # A NUL in the URL is turned away before any route sees it.
            unrouted = refused == 400 and "\\x00" in ascii(request.get("query"))
            assert unrouted or refused == (403 if caller.role else 401), caller.name
    if method != "GET" and allowed != ANYBODY:
        for forged in ({}, {CSRF: "a guess"}):
            caller = Caller(
                "a session with no CSRF token", "admin", {"Cookie": callers[-1].headers["Cookie"], **forged}
            )
            assert status(caller, sound) == 403

    welcome = [each for each in callers if each.role in allowed]
    if label in COSTLY:
        assert not LONG or status(welcome[0], sound) < 300
        return
    for caller in welcome:
        if label == "DELETE /v1/session" and "Cookie" in caller.headers:
            caller = signed_in(world, http, caller.role)
        answered = status(caller, sound if method == "GET" else world.sound(label))
        assert answered == EXCEPTIONS.get((label, caller.role)) or 200 <= answered < 300, caller.name

    keys, sound = [each for each in welcome if "Cookie" not in each.headers], world.sound(label)
    # With real ids, too, so that they get past the 404.
    requests += [request | {"path": sound["path"]} for request in requests if sound["path"]]
    for number, request in enumerate((*requests, *spoilt(operation, sound))):
        for caller in keys if LONG and number < len(requests) else [keys[number % len(keys)]]:
            status(caller, request)


@pytest.mark.parametrize("label", BESIDES)
def test_a_route_outside_the_document_is_open_to_its_roles_alone(world, http, callers, label):
    for caller in callers:
        status = send(world, http, label, caller, {"path": {}}).status_code
        if caller.role not in BESIDES[label]:
            assert status in (401, 403), caller.name
        elif "Cookie" not in caller.headers:
            assert status < 500 and status not in (401, 403, 404), caller.name


@pytest.fixture(scope="module")
def strangers(world, http):
    """They are limited to the agent `other`, and all that is in the world is `assistant`'s."""
    keys = {role: world.server.client(f"limited-{role}", role, ["other"]).key for role in ("approver", "auditor")}
    return [
        *(Caller(f"a limited {role}", role, {"Authorization": f"Bearer {key}"}) for role, key in keys.items()),
        *(signed_in(world, http, role, key) for role, key in keys.items()),
    ]


@pytest.mark.parametrize("label", [label for label, roles in (ALLOWED | BESIDES).items() if "agent" not in roles])
def test_a_limited_person_gets_nothing_of_another_teams(world, http, strangers, label):
    sound = world.sound(label) if label in ALLOWED else {"path": {}}
    for caller in (each for each in strangers if each.role in (ALLOWED | BESIDES)[label]):
        if "Cookie" in caller.headers and label in ("DELETE /v1/session", "GET /metrics"):
            continue
        reply = send(world, http, label, caller, sound)
        if label not in FOR_TEAMS:
            assert reply.status_code == 403, caller.name
        elif label == "POST /v1/approvals/decide":
            assert reply.json()["items"][0]["refusal"] == "there is no such approval"
        elif sound["path"] or label.startswith("POST"):
            assert reply.status_code == 404, caller.name
        else:
            assert reply.is_success, caller.name
            if label != "GET /v1/events":
                assert not re.search(r"assistant|\b(apr|grant|call|conv|whk)_[0-9a-f]|\"refund\"", reply.text), (
                    caller.name
                )
