"""Signing in through OpenID Connect, and who one then is."""

import pytest

from sentinel_gate.config.document import ConfigError
from sentinel_gate.config.load import load
from tests.support.identity import new_key, person
from tests.support.sessions import Visitor


def to_callback(visitor, next="/audit/"):
    at_provider = visitor.get("/v1/session/oidc", params={"next": next}).headers["location"]
    return visitor.get(at_provider).headers["location"]


def come(world, visitor, claims, next="/audit/"):
    """Where the browser ends up."""
    world.provider.person = claims
    return visitor.get(to_callback(visitor, next)).headers["location"]


def arrived(world, claims):
    visitor = world.deployment.cleanup.enter_context(Visitor(world.server.url))
    assert come(world, visitor, claims) == "/audit/"
    visitor.session()
    return visitor


def test_groups_give_roles_and_the_browser_goes_on_to_its_page(world, visitor):
    assert visitor.ok("GET", "/v1/session")["oidc"] == {"label": "Acme"}
    wanted = "/approvals/?id=apr_1"
    assert come(world, visitor, person("o'hara", "finance", "audit", "canteen"), wanted) == wanted
    session = visitor.session()
    assert (session["name"], session["roles"]) == ("o'hara@example.com", ["approver", "auditor"])
    assert [visitor.get(path).status_code for path in ("/v1/approvals", "/v1/audit", "/v1/keys")] == [200, 200, 403]
    assert world.deployment.records("session.started")[-1]["detail"]["subject"] == "id-o'hara"


def test_claims_may_come_from_userinfo_and_the_secret_may_go_in_the_form(world, visitor):
    world.provider.userinfo = {"groups": "platform", "email": "not-the-tokens@example.com"}
    world.provider.metadata = {"token_endpoint_auth_methods_supported": ["client_secret_post"]}
    come(world, visitor, {"sub": "id-sparse", "email": "sparse@example.com"})
    assert (visitor.session()["name"], visitor.session()["roles"]) == ("sparse@example.com", ["admin"])


@pytest.mark.parametrize("next", ["//other.example/", "/\\other.example", "https://other.example/", "/v1/", "/a/\n"])
def test_it_ends_on_no_page_but_the_consoles(world, visitor, next):
    assert come(world, visitor, person("ada", "audit"), next) == "/"


@pytest.mark.parametrize(
    ("claims", "cause", "recorded"),
    [
        (person("ada", "canteen"), "no-role", "holds canteen"),
        (person("ada", "Platform", "platform-guests"), "no-role", "console.oidc.roles"),
        (person("ada", "audit", email_verified=False), "no-name", "not verified"),
        (person("ada", "audit", xms_edov=False), "no-name", "not verified"),
        (person("ada", _claim_names={"groups": "src1"}), "too-many-groups", "over 200 groups"),
        (person("ada", hasgroups=True), "too-many-groups", "groups_claim: roles"),
        (person("ada", "audit", email="\u202eada"), "no-name", "is no name"),
        ({"sub": "x", "groups": ["audit"]}, "no-name", "name_claim"),
        (None, "denied", "access_denied"),
        (person("ada", "audit", nonce="another"), "provider", "nonce"),
        (person("ada", "audit", nonce="another", nonce_supported=False), "provider", "nonce"),
        (person("ada", "audit", aud="another", azp="sentinel"), "provider", "aud"),
        (person("ada", "audit", iss="https://other.example"), "provider", "iss"),
        (person("ada", "audit", exp=1_000_000), "provider", "expired"),
    ],
)
def test_a_refusal_has_a_cause_for_the_page_and_a_reason_in_the_trail(world, visitor, claims, cause, recorded):
    before = len(world.deployment.records("session.refused"))
    assert (come(world, visitor, claims), visitor.session()) == (f"/sign-in/#error={cause}", None)
    (refusal,) = world.deployment.records("session.refused")[before:]
    assert recorded in refusal["detail"]["cause"]


def test_a_token_signed_by_another_key_is_refused(world, visitor):
    world.provider.signing_key = new_key()
    assert (come(world, visitor, person("ada", "audit")), visitor.session()) == ("/sign-in/#error=provider", None)


def test_userinfo_about_somebody_else_gives_no_role(world, visitor):
    world.provider.userinfo = {"sub": "another", "groups": ["platform"]}
    assert come(world, visitor, {"sub": "x", "email": "x@example.com"}) == "/sign-in/#error=provider"


@pytest.mark.parametrize("metadata", [{"issuer": "https://other.example"}, {"authorization_endpoint": None}])
def test_a_provider_that_is_not_the_configured_one_is_not_visited(world, visitor, metadata):
    world.provider.metadata = metadata
    assert visitor.get("/v1/session/oidc").headers["location"] == "/sign-in/#error=provider"


def test_an_answer_counts_only_in_the_browser_that_asked_and_only_once(world, visitor):
    world.provider.person = person("ada", "audit")
    callback = to_callback(visitor)
    with Visitor(world.server.url) as other:
        assert other.get(callback).headers["location"] == "/sign-in/#error=expired"
        to_callback(other)
        assert other.get(callback).headers["location"] == "/sign-in/#error=expired"
        cookie = {"Cookie": f"sentinel_sign_in={visitor.cookies['sentinel_sign_in']}"}
        assert visitor.get(callback).headers["location"] == "/audit/"
        assert other.get(callback, headers=cookie).headers["location"] == "/sign-in/#error=provider"
        assert other.session() is None


@pytest.mark.parametrize("user", ["Bea@Example.com", "id-bea", "bea.b"])
def test_nobody_approves_in_their_own_conversation_by_any_of_their_names(world, visitor, user):
    bea, agent = arrived(world, person("bea", "security", preferred_username="Bea.B")), world.server.agent
    held = agent.call(agent.open(user={"id": user}), "wire")
    assert "your own conversation" in bea.ok("GET", f"/v1/approvals/{held['approval']['id']}")["cannot_approve"]
    assert bea.approve(held).status_code == 403
    assert arrived(world, person("cy", "security")).approve(held).json()["state"] == "approved"


def test_one_person_is_one_approver_after_a_change_of_name_and_with_their_key(world, visitor):
    agent, key = world.server.agent, world.server.client("dee", "approver")
    held, other = (agent.call(agent.open(), "pair") for _ in range(2))
    dee = arrived(world, person("dee", "security", preferred_username="dee"))
    renamed = arrived(world, person("dee", "security", email="dee.married@example.com"))
    assert [one.approve(held).status_code for one in (dee, renamed, key)] == [200, 409, 409]
    assert [one.approve(other).status_code for one in (key, renamed)] == [200, 409]
    approved = arrived(world, person("eli", "security")).approve(held).json()
    assert (approved["state"], approved["approved_by"]) == ("approved", ["dee@example.com", "eli@example.com"])


def test_the_client_secret_is_masked_like_any_other(world):
    agent = world.server.agent
    agent.call(agent.open(), "note", {"text": f"see {world.provider.secret}"})
    assert world.provider.secret not in str(world.deployment.records())


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("issuer: 'http://id.example', client_id: a, roles: {admin: x}", "must be https"),
        ("issuer: 'https://id.example', client_id: a, roles: {admin: }", "nobody can sign in"),
        ("issuer: 'https://id.example', client_id: a, roles: {agent: x}", "'approver'"),
    ],
)
def test_settings_that_could_not_work_are_refused(tmp_path, settings, cause):
    (tmp_path / "sentinel.yaml").write_text(f"console:\n  oidc: {{{settings}}}")
    with pytest.raises(ConfigError, match=f"sentinel.yaml:2: .*{cause}"):
        load(tmp_path / "sentinel.yaml")
