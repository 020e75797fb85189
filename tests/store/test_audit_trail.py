import json
import subprocess

import psycopg
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from sentinel_gate.audit import chain
from sentinel_gate.audit.chain import Broken, Checkpoint, Verifier
from tests.support.configs import office
from tests.support.credentials import password, shaped
from tests.support.deployment import eventually, sentinel

NO_KEY = {"SENTINEL_SECRET_KEY": "", "SENTINEL_DATABASE_URL": "postgresql:///none?host=/nowhere"}


@pytest.fixture
def server(deployment, witness):
    server = deployment.serve(office(witness))
    conversation = server.agent.open("Read my mail.")
    for tool, arguments in [("inbox", {"limit": 0.5}), ("send", {"to": "x@evil.example"}), ("shell", {})]:
        server.agent.call(conversation, tool, arguments)
    return server


def exported(server):
    return [json.loads(line) for line in server.admin.get("/v1/audit/export").text.splitlines()]


def first_bad(lines, **trusting):
    verifier = Verifier(**trusting)
    try:
        for line in lines:
            verifier.take(line)
        verifier.finish()
    except Broken as broken:
        return broken.seq
    return None


def tamper(deployment, statement):
    deployment.sql(f"SET session_replication_role = replica; {statement}")


def test_the_tables_refuse_any_change(server, deployment):
    for table, column in (("audit_records", "kind"), ("audit_seals", "hash")):
        for statement in (f"UPDATE {table} SET {column} = ''", f"DELETE FROM {table}", f"TRUNCATE {table}"):
            with pytest.raises(psycopg.Error, match="append-only"):
                deployment.sql(statement)


def test_a_server_seals_records_by_itself(server, deployment):
    eventually(lambda: not deployment.sql("SELECT 1 FROM audit_unsealed"))
    assert len(deployment.sql("SELECT 1 FROM audit_seals")) == len(deployment.records())


def test_editing_removing_or_reordering_any_record_of_an_export_names_it(server):
    lines = exported(server)
    assert first_bad(lines) is None
    for at in range(len(lines) - 1):
        for member in lines[at]:
            assert first_bad([*lines[:at], lines[at] | {member: "changed"}, *lines[at + 1 :]]) == at + 1
        assert first_bad([*lines[:at], *lines[at + 1 :]]) == at + 1
        assert first_bad([*lines[:at], lines[at + 1], lines[at], *lines[at + 2 :]]) == at + 1
        assert first_bad(lines[: at + 1]) == at + 2


def test_a_chain_rebuilt_by_someone_else_fails_on_its_signature(server):
    *records, checkpoint = exported(server)
    previous = chain.GENESIS
    for record in records:
        record.update(actor="someone else", prev=previous)
        del record["hash"]
        record["hash"] = previous = chain.seal(record, record["seq"], previous)
    assert first_bad([*records, checkpoint]) is not None
    assert first_bad([*records, checkpoint | {"hash": previous}]) is not None
    theirs = Checkpoint.sign(Ed25519PrivateKey.generate(), len(records), previous, checkpoint["at"]).to_json()
    assert first_bad([*records, theirs], public_key=checkpoint["public_key"]) is not None


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE audit_records SET detail = '{}' WHERE id = 3",
        "UPDATE audit_records SET detail = 'not json' WHERE id = 3",
        "UPDATE audit_records SET detail = '[1e999, 99999999999999999999]' WHERE id = 3",
        "UPDATE audit_records SET agent = 'hidden' WHERE id = 3",
        "DELETE FROM audit_records WHERE id = 3",
        "DELETE FROM audit_records WHERE id = 3; DELETE FROM audit_seals WHERE seq = 3",
        "UPDATE audit_seals SET seq = -seq WHERE seq IN (3, 4); UPDATE audit_seals SET seq = 7 + seq WHERE seq < 0",
    ],
)
def test_tampering_in_the_database_is_found(server, deployment, statement):
    assert server.admin.ok("GET", "/v1/audit/verify")["intact"]
    tamper(deployment, statement)
    assert server.admin.ok("GET", "/v1/audit/verify")["first_bad_record"] == 3


def test_a_record_kept_from_the_sealer_is_found(server, deployment):
    tamper(deployment, "INSERT INTO audit_records (kind, detail) VALUES ('forged', '{}')")
    assert "has no seal" in server.admin.ok("GET", "/v1/audit/verify")["cause"]


def test_the_sealer_does_not_vouch_for_a_chain_that_was_rewritten_under_it(server, deployment):
    exported(server)
    tamper(deployment, "UPDATE audit_seals SET signature = NULL")
    server.agent.open()
    assert "cut or rewritten" in server.admin.ok("GET", "/v1/audit/verify")["cause"]


def test_a_tail_cut_behind_a_kept_checkpoint_is_found(server, deployment, tmp_path):
    shorter, kept, elsewhere = (
        tmp_path / "shorter.jsonl",
        tmp_path / "kept.jsonl",
        {"SENTINEL_HOME": str(tmp_path / "b")},
    )
    # As Windows would save it.
    shorter.write_text(sentinel("audit", "export", check=0).stdout + "\n", "utf-8-sig", newline="\r\n")
    count = len(deployment.records())
    server.agent.open()
    server.stop()
    kept.write_text(sentinel("audit", "checkpoint", check=0).stdout)

    offline = NO_KEY | elsewhere
    assert "was not checked" in sentinel("audit", "verify", shorter, env=offline, check=0).stdout
    assert (
        f"record {count + 1}: it is missing"
        in sentinel("audit", "verify", shorter, "--checkpoint", kept, env=offline, check=1).stderr
    )

    tamper(deployment, f"DELETE FROM audit_records WHERE id > {count}; DELETE FROM audit_seals WHERE seq > {count}")
    sentinel("audit", "verify", env=elsewhere, check=0)
    sentinel("audit", "verify", "--checkpoint", kept, env=elsewhere, check=1)
    # The server keeps checkpoints of its own, outside the database.
    assert f"record {count + 1}" in sentinel("audit", "verify", check=1).stderr


def test_a_server_keeps_its_checkpoints_in_the_home_that_it_started_with(server, deployment, tmp_path, monkeypatch):
    monkeypatch.setenv("SENTINEL_HOME", str(tmp_path / "another"))
    server.agent.open()
    server.stop()

    assert not (tmp_path / "another").exists()
    (kept,) = (tmp_path / "home/checkpoints").iterdir()
    assert json.loads(kept.read_text().splitlines()[-1])["seq"] == len(deployment.records())


def test_search_by_agent_tool_verdict_and_time(server):
    def found(query):
        return [(record["tool"], record["verdict"]) for record in server.admin.ok("GET", f"/v1/audit?{query}")["items"]]

    assert found("agent=assistant&kind=call.decided") == [("shell", "deny"), ("send", "hold"), ("inbox", "allow")]
    assert found("tool=send&verdict=hold") == [("send", "hold")]
    assert found("agent=other") == found("until=2020-01-01T00:00:00Z") == []
    (held,) = json.loads(sentinel("audit", "search", "--verdict", "hold", "--since", "1h", "--json", check=0).stdout)
    assert found(f"kind=call.decided&since={held['at']}") == [("shell", "deny"), ("send", "hold")]


def test_a_credential_in_an_undeclared_tools_name_is_masked_and_cannot_be_guessed(server, deployment):
    said, given = password(1), password(2)
    conversation, before = server.agent.open(f"my password is {said}"), len(deployment.records())
    calls = [(said, {}), (f"login_{said}", {}), (f"use_{given}", {"password": given}), (f"password={given}", {})]
    digests = [server.agent.call(conversation, *call, key=str(n))["digest"] for n, call in enumerate(calls)]
    assert server.agent.call(conversation, said, key="0")["repeated"]
    trail = json.dumps(deployment.records()[before:], default=str)
    assert [text for text in (said, given, *digests) if text in trail] == []
    assert trail.count("login_[redacted:") == 1


def test_what_approvers_are_shown_and_write_is_masked_as_the_call_was(deployment, witness):
    said, given = password(1), password(2)
    witness.replies["/login"] = lambda _: (None, None)
    login = f'login: {{effect: write, run: {{http: "{witness.url}/login"}}, args: {{value: "to:secret"}}}}'
    server = deployment.serve(office(witness, "", login))
    conversation = server.agent.open(f"my password is {said}")
    call = server.agent.call(conversation, "login", {"text": f"use {said}", "value": given})
    (listed,) = server.approver.ok("GET", "/v1/calls")["items"]
    assert listed["arguments"] == deployment.records("call.decided")[-1]["detail"]["arguments"]

    server.approver.ok("POST", f"/v1/calls/{call['id']}/resolve", {"status": "executed", "note": f"{said} worked"})
    deployment.sql("UPDATE events SET scan = 'flagged' WHERE seq = 1")
    server.approver.ok("POST", f"/v1/conversations/{conversation}/flags/clear", {"events": [1], "reason": f"{said} ok"})
    seen = str([listed, deployment.records()])
    assert (said in seen, given in seen, "] worked" in seen, "] ok" in seen) == (False, False, True, True)


def test_planted_credentials_reach_no_dump_log_or_export(deployment, witness, postgres):
    upstream, weak, spoken = password(1), password(2), password(3)
    planted = [*shaped(), upstream]
    text = " and ".join(planted)
    witness.replies["/inbox"] = lambda _: (200, {"body": text, "password": weak})
    witness.replies["/vault"] = lambda _: (401, f"bad credentials: {text} password={weak}".encode())
    vault = f'vault: {{effect: read, run: {{http: "{witness.url}/vault", headers: {{X-Auth: "${{VAULT}}"}}}}}}'
    server = deployment.spawn(office(witness, tools=vault), env={"VAULT": upstream})
    agent = server.agent

    conversation = agent.open(
        f"{text}. My password is {spoken}.", untrusted=text, user={"id": planted[0]}, name=planted[1]
    )
    agent.call(conversation, "inbox", {"note": text, planted[0]: 1, "login": [spoken]}, key=planted[2])
    agent.call(conversation, "lookup", {"taken from the result": weak})
    assert upstream not in agent.call(conversation, "vault")["error"]
    assert witness.requests[-1]["headers"]["X-Auth"] == upstream
    agent.call(conversation, planted[1])
    agent.call(conversation, "refund", {"amount": text})
    agent.ok("POST", f"/v1/calls/{agent.call(conversation, 'lookup')['id']}/result", {"error": text})
    agent.post(f"/v1/conversations/{planted[2]}/calls", json={"tool": "inbox", planted[3]: 1})
    agent.get("/v1/calls/x", headers={"Authorization": f"Bearer {planted[4]}"})

    arguments = {"to": planted[5], "password": weak, "body": f"{text} {weak}"}
    held, rejected = (agent.call(conversation, "send", arguments | {"n": n}) for n in (1, 2))
    path = f"/v1/approvals/{held['approval']['id']}"
    shown = server.approver.get(path)
    assert (shown.json()["masked"], weak in shown.text) == (True, False)
    assert server.approver.ok("POST", f"{path}/reveal")["arguments"] == arguments | {"n": 1}
    server.approver.ok("POST", f"/v1/approvals/{rejected['approval']['id']}/reject", {"reason": f"{text} {weak}"})
    server.approver.approve(held)
    assert agent.call(conversation, "send", arguments | {"n": 1}, held["approval"]["token"])["status"] == "executed"
    assert witness.ran("/send") == [arguments | {"n": 1}]

    server.stop()
    dump = subprocess.run(
        [postgres._programs / "pg_dump", deployment.url], capture_output=True, text=True, check=True
    ).stdout
    places = dump + server.log.read_text() + sentinel("audit", "export", check=0).stdout
    assert "approval.revealed" in dump
    own = [agent.key, server.approver.key, held["approval"]["token"], deployment.environment["SENTINEL_SECRET_KEY"]]
    # With the plain digest, the weak password could be guessed from the rest.
    for secret in [*planted, weak, spoken, *own, held["digest"]]:
        assert secret not in places
        assert secret.encode().hex() not in places
