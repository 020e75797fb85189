"""Every receiver here is a server that the test started on loopback."""

import json
import socket
import ssl
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest
import standardwebhooks
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from sentinel_gate.registry import delivery, slack
from sentinel_gate.store.registry import outbox
from tests.registry.support import environment_of, on_registry, received
from tests.support.configs import office
from tests.support.deployment import eventually, sentinel
from tests.support.witness import Witness

QUICK = "webhooks: {allow_private: true, retry_seconds: [0.1, 0.1], timeout_seconds: 5}"
EVENT = "trust_score.updated"


def subscribe(client, witness, path="/hook", **more):
    return client.ok("POST", "/v1/webhooks", {"url": witness.url + path, **more})


def emit(deployment, agent_id=None, *, then_fail=False):
    async def work(registry):
        async with registry.database.transaction() as connection, connection.transaction(force_rollback=then_fail):
            await outbox.queue(connection, EVENT, {"agent_id": agent_id, "note": "é\0"}, agent_id)

    on_registry(deployment, work)


def log_of(client, hook):
    """Its deliveries, once none is pending."""
    path = f"/v1/webhooks/{hook['id']}/deliveries"
    eventually(lambda: all(one["state"] != "pending" for one in client.ok("GET", path)["items"]))
    return client.ok("GET", path)["items"]


@pytest.fixture
def admin(deployment):
    return deployment.serve(QUICK, worker=True).admin


def test_an_event_is_sent_if_and_only_if_its_transaction_commits(deployment, admin, witness):
    hook = subscribe(admin, witness, "/hook?code=private-part")
    emit(deployment, "rolled-back", then_fail=True)
    emit(deployment, "kept")
    assert len(log_of(admin, hook)) == 1
    (event,) = received(witness, hook["secret"], "/hook?code=private-part")
    assert (list(event), event["data"]) == (["type", "timestamp", "data"], {"agent_id": "kept", "note": "é\0"})
    everything = str([admin.ok("GET", "/v1/webhooks"), deployment.records(), deployment.sql("TABLE webhooks")])
    assert "private-part" not in everything
    assert hook["secret"] not in everything


def test_retries_and_redelivery_keep_the_id(deployment, admin, witness):
    tries = count(1)
    witness.replies["/hook"] = lambda _: (500 if next(tries) <= 4 else 204, b"")
    hook = subscribe(admin, witness)
    emit(deployment)
    (given_up,) = log_of(admin, hook)
    assert (given_up["state"], [attempt["status"] for attempt in given_up["attempts"]]) == ("failed", [500] * 3)
    assert len(deployment.records("webhook.failed")) == 1

    admin.ok("POST", f"/v1/webhooks/{hook['id']}/deliveries/{given_up['id']}/redeliver")
    (sent,) = log_of(admin, hook)
    assert (sent["state"], [attempt["status"] for attempt in sent["attempts"]]) == ("delivered", [500] * 4 + [204])
    assert {(one["headers"]["webhook-id"], one["raw"]) for one in witness.requests} == {
        (sent["id"], witness.requests[0]["raw"])
    }
    assert len(received(witness, hook["secret"])) == 5


def test_a_retry_waits_its_turn_and_holds_up_no_later_event(deployment, witness):
    admin = deployment.serve("webhooks: {allow_private: true, retry_seconds: [600]}", worker=True).admin
    witness.replies["/hook"] = lambda event: (500 if event["data"]["agent_id"] == "first" else 200, b"")
    hook = subscribe(admin, witness)
    emit(deployment, "first")
    emit(deployment, "second")
    eventually(lambda: deployment.records("webhook.delivered"))
    (waiting,) = deployment.sql("SELECT scheduled_at - now() AS wait FROM procrastinate_jobs WHERE status = 'todo'")
    assert 500 < waiting["wait"].total_seconds() <= 720
    assert [event["data"]["agent_id"] for event in received(witness, hook["secret"])] == ["first", "second"]


def test_a_redirect_a_dropped_connection_and_a_hang_are_failures(deployment, witness):
    admin = deployment.serve(
        "webhooks: {allow_private: true, retry_seconds: [], timeout_seconds: 2}", worker=True
    ).admin
    witness.replies |= {"/moved": lambda _: (307, b""), "/drop": lambda _: (None, b""), "/hang": witness.hang}
    hooks = [subscribe(admin, witness, path) for path in ("/moved", "/drop", "/hang")]
    emit(deployment)
    errors = [log_of(admin, hook)[0]["attempts"][0]["error"] for hook in hooks]
    assert all(cause in error for cause, error in zip(("no redirect", "failed", "no answer"), errors, strict=True))
    assert witness.ran("/elsewhere") == []


def test_the_old_secret_signs_too_until_the_overlap_ends(deployment, admin, witness):
    hook = subscribe(admin, witness)
    second = admin.ok("POST", f"/v1/webhooks/{hook['id']}/rotate")["secret"]
    emit(deployment)
    log_of(admin, hook)
    assert received(witness, hook["secret"]) == received(witness, second) != []

    witness.requests.clear()
    third = admin.ok("POST", f"/v1/webhooks/{hook['id']}/rotate", {"overlap_seconds": 0})["secret"]
    emit(deployment)
    log_of(admin, hook)
    assert received(witness, third)
    with pytest.raises(standardwebhooks.WebhookVerificationError):
        received(witness, second)
    admin.ok("DELETE", f"/v1/webhooks/{hook['id']}")
    emit(deployment)
    assert deployment.sql("TABLE webhook_deliveries") == []


def test_a_publisher_gets_only_its_own_agents_events_and_only_while_it_has_a_key(deployment, witness):
    server = deployment.serve(QUICK, worker=False)
    acme = server.client("acme", "publisher")
    deployment.sql("INSERT INTO registry_agents (id, publisher) VALUES ('mine', 'acme'), ('theirs', 'rival')")
    own, operators = subscribe(acme, witness), subscribe(server.admin, witness)
    for refused in ({"events": ["approval.requested"]}, {"format": "slack"}):
        assert acme.post("/v1/webhooks", json={"url": witness.url, **refused}).status_code == 403
    for agent_id in ("mine", "theirs", None):
        emit(deployment, agent_id)
    server.admin.ok("POST", "/v1/keys/acme/revoke")
    emit(deployment, "mine")

    def about(hook):
        queued = server.admin.ok("GET", f"/v1/webhooks/{hook['id']}/deliveries")["items"]
        return [one["event"]["data"]["agent_id"] for one in reversed(queued)]

    assert (about(own), about(operators)) == (["mine"], ["mine", "theirs", None, "mine"])


def test_a_private_address_is_refused_when_added_and_again_when_connecting(deployment, witness, monkeypatch):
    server = deployment.serve("webhooks: {retry_seconds: []}", worker=True)
    port = witness.url.rpartition(":")[2]
    for host in ("127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"):
        reply = server.admin.post("/v1/webhooks", json={"url": f"http://{host}:{port}/hook"})
        assert (reply.status_code, "allow_private" in reply.text) == (400, True), host
    for url in ("file:///x", "", f"http://user:word@127.0.0.1:{port}", "http://127.0.0.1:99999", "http://"):
        assert server.admin.post("/v1/webhooks", json={"url": url}).status_code == 400, url

    answers = []

    def resolve(host, *more, real=socket.getaddrinfo, **options):
        if host == "hooks.test" and not answers:
            raise socket.gaierror
        return real(answers[0] if host == "hooks.test" else host, *more, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    hook = server.admin.ok("POST", "/v1/webhooks", {"url": f"http://hooks.test:{port}/hook"})
    answers.append("127.0.0.1")
    emit(deployment)
    assert "private address" in log_of(server.admin, hook)[0]["attempts"][0]["error"]
    assert witness.requests == []


def self_signed(host, file):
    key, now = Ed25519PrivateKey.generate(), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string(f"CN={host}")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    certificate = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), False).sign(key, None)
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    file.write_bytes(private + certificate.public_bytes(Encoding.PEM))
    return file


def test_https_goes_to_the_address_that_was_checked_and_verifies_the_name(deployment, admin, tmp_path, monkeypatch):
    certificate = self_signed("hooks.test", tmp_path / "certificate.pem")
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain(certificate)
    receiver = Witness()
    receiver._server.socket = serving.wrap_socket(receiver._server.socket, server_side=True)
    looked_up = []

    def resolve(host, *more, real=socket.getaddrinfo, **options):
        if str(host).endswith(".test"):
            looked_up.append(host)
            host = "127.0.0.1"
        return real(host, *more, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(delivery, "_trust", lambda: ssl.create_default_context(cafile=certificate))
    with receiver:
        port = receiver.url.rpartition(":")[2]
        right, wrong = (
            admin.ok("POST", "/v1/webhooks", {"url": f"https://{name}.test:{port}/hook"}) for name in ("hooks", "other")
        )
        emit(deployment)
        assert log_of(admin, right)[0]["state"] == "delivered"
        assert "certificate" in log_of(admin, wrong)[0]["attempts"][0]["error"]
    assert [one["headers"]["host"] for one in receiver.requests] == [f"hooks.test:{port}"]
    assert looked_up.count("hooks.test") == 1


def test_approvals_reach_a_webhook_and_slack_without_their_arguments(deployment, witness):
    server = deployment.serve(office(witness, f"{QUICK}\npublic_url: https://sentinel.example"), worker=True)
    config = deployment.folder / "sentinel.yaml"
    secret = sentinel("webhooks", "add", f"{witness.url}/hook", "--config", config, check=0).stdout.strip()
    sentinel("webhooks", "add", f"{witness.url}/slack", "--slack", env=environment_of(server, server.admin), check=0)
    held = server.agent.call(server.agent.open("Pay."), "wire", {"memo": "<!channel> the-payload"})
    server.approver.approve(held)

    eventually(lambda: len(witness.requests) == 3)
    assert [event["type"] for event in received(witness, secret)] == ["approval.requested", "approval.decided"]
    (message,) = witness.ran("/slack")
    assert "<https://sentinel.example/" in message["text"]
    assert held["approval"]["id"] in message["text"]
    for request in witness.requests:
        assert b"the-payload" not in request["raw"]
        assert held["approval"]["token"].encode() not in request["raw"]


def test_no_name_becomes_markup_in_slack():
    names = {
        "agent": "<!channel> @here *now*",
        "tool": "[x](https://evil.example)\u202e",
        "decided_by": "ann@example.com",
    }
    message = slack.message({"type": "approval.requested", "data": {**names, "url": "https://s.example/a|b>?c&d"}})
    assert message["text"] == "A call is waiting for approval. <https://s.example/a%7Cb%3E?c&amp;d|Open the approval>"
    fields = message["blocks"][0]["fields"]
    assert {field["type"] for field in fields} == {"plain_text"}
    shown = json.dumps([field["text"] for field in fields], ensure_ascii=False)[1:-1]
    assert not any(markup in shown for markup in ("<", "@here", "*", "://", "[", "\u202e"))
    assert "ann@example.com" in shown


def test_a_webhook_stops_with_its_admins_keys_and_the_list_says_how_each_is_doing(deployment, witness):
    server = deployment.serve("webhooks: {allow_private: true, retry_seconds: []}", worker=True)
    admin, leaver = server.admin, server.client("leaver", "admin")
    witness.replies["/down"] = lambda _: (500, b"")
    theirs, down = subscribe(leaver, witness, "/hooks/T0AB12/token/abcdef?code=x"), subscribe(admin, witness, "/down")

    def listed():
        hooks = admin.ok("GET", "/v1/webhooks")["items"]
        return [(hook["created_by"], hook["path"], hook["health"]["state"]) for hook in hooks]

    assert listed() == [("leaver", "/hooks/…/token/…?…", "unused"), ("admin", "/down", "unused")]
    rotated = admin.ok("POST", "/v1/keys/leaver/rotate", {"overlap_seconds": 0})
    assert (leaver.get("/v1/keys").status_code, rotated["key"]["name"]) == (401, "leaver")
    emit(deployment)
    (sent,), _ = log_of(admin, theirs), log_of(admin, down)
    assert [state for *_, state in listed()] == ["healthy", "failing"]

    admin.ok("POST", "/v1/keys/leaver/revoke")
    emit(deployment)
    admin.ok("POST", f"/v1/webhooks/{theirs['id']}/deliveries/{sent['id']}/redeliver")
    assert [(one["id"], one["state"]) for one in log_of(admin, theirs)] == [(sent["id"], "failed")]
    assert (listed()[0][2], sum("hooks" in one["path"] for one in witness.requests)) == ("paused", 1)
