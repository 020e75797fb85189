import asyncio
import json
import os
import secrets
import socket
import sys
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from sentinel_gate.config.load import load
from sentinel_gate.errors import SentinelError
from sentinel_gate.maintenance.doctor import database, machine, network, rounds
from sentinel_gate.store import secret_key
from sentinel_gate.store.migrate import migrate, migrations
from sentinel_gate.verify.sandbox.toolchain import bubblewrap
from tests.maintenance.releases import story
from tests.maintenance.support import OLD_KEY, Office, on_database, run
from tests.support.loopback import Loopback

MAIL_SERVER = Path(__file__).parents[2] / "examples/mcp/mail_server.py"


@pytest.fixture(autouse=True)
def closed(monkeypatch):
    """The URL of a port that is ours, and refuses connections."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        monkeypatch.setenv("SENTINEL_URL", url := f"http://127.0.0.1:{reserved.getsockname()[1]}")
        yield url


@pytest.fixture(autouse=True)
def console(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("console")
    (folder / "_next/static").mkdir(parents=True)
    (folder / "_next/static/main.js").touch()
    (folder / "index.html").write_text('<script src="/_next/static/main.js"></script>')
    monkeypatch.setattr(machine, "STATIC", folder)
    return folder


class Found(dict):
    def states(self, *checks):
        return [worst for check in checks for worst in sorted({each["state"] for each in self[check]})]

    def said(self, check):
        return " ".join(f"{each['message']} {each['remedy']}" for each in self[check])


def doctor(config, *options, status=1, **env):
    found = Found()
    for each in json.loads(run("doctor", "-c", config, "--json", *options, status=status, env=env).stdout)["checks"]:
        found.setdefault(each["check"], []).append(each)
    assert all(each["remedy"] for results in found.values() for each in results if each["state"] == "problem")
    return found


def test_on_a_bare_machine_it_makes_nothing_and_passes_nothing_that_it_could_not_check(open_folder):
    found = doctor(open_folder / "sentinel.yaml", SENTINEL_HOME=str(open_folder / "home"))
    assert {check for check in found if "ok" in found.states(check)} - {"disk", "sandbox"} == {"home"}
    assert found.states("configuration", "database", "audit-trail", "detector") == ["problem", "warning"] + 2 * [
        "not_run"
    ]
    assert "sentinel init" in found.said("configuration")
    assert not list(open_folder.iterdir())


def test_a_healthy_deployment(released, monkeypatch):
    running, config = Office(released), released.folder / "sentinel.yaml"
    config.write_text(config.read_text().replace("enabled: false", "enabled: true"))
    monkeypatch.setenv("SENTINEL_URL", running.server.url)
    monkeypatch.setattr(machine, "sandbox", lambda: machine.not_needed("it has a test of its own"))
    monkeypatch.setattr(machine, "_TOO_LITTLE_SPACE", 0)
    found = doctor(config, status=0)
    checks = ("database", "migrations", "secret-key", "audit-trail", "api-keys", "approvers", "detector", "console")
    assert set(found.states(*checks, "home", "endpoints", "jobs", "server")) == {"ok"}

    monkeypatch.setattr(database, "_MOST_RECORDS_READ", 10)
    config.write_text(story.CONFIG)
    assert "not run     audit-trail" in run("doctor", "-c", config, status=3).said
    assert doctor(config, "--whole-trail", status=0).states("audit-trail") == ["ok"]


def test_it_names_each_fault_and_changes_nothing(released, console, closed, monkeypatch):
    monkeypatch.delenv("SENTINEL_SECRET_KEY")
    secret_key.propose(OLD_KEY)
    secret_key.adopt()
    secret_key.key_file().chmod(0o644)
    secret_key.key_file().parent.chmod(0o777)
    (console / "_next/static/main.js").unlink()
    monkeypatch.setattr(machine, "_TOO_LITTLE_SPACE", 2**70)
    monkeypatch.setattr(machine, "_LITTLE_SPACE", 2**70)
    released.sql("""
        SET session_replication_role = replica; UPDATE audit_records SET actor = 'nobody' WHERE id = 3;
        UPDATE api_keys SET expires_at = now() + interval '1 day' WHERE name = 'acme';
        INSERT INTO registry_packages (ecosystem, name, version) VALUES ('npm', 'left-pad', '1.0.0');
        UPDATE registry_watched SET packages = ARRAY(SELECT id FROM registry_packages);
        INSERT INTO tool_pins VALUES ('mail', 'send_mail', 'a', '{}', NULL, 'b', '{}');
        INSERT INTO procrastinate_jobs (queue_name, task_name) VALUES ('stages', 'advance')
    """)
    config = released.write_config(f"""
        detection: {{model: ./no such folder}}
        agents: {{newcomer: {{}}}}
        upstreams:
          mail: {{command: {json.dumps([sys.executable, str(MAIL_SERVER)])}}}
          gone: {{command: [no-such-program]}}
        tools:
          misspelt: {{effect: read, run: {{mcp: mail}}}}
          post: {{effect: write, run: {{mcp: mail, name: send_mail}}}}
          pay: {{effect: write, approvers: 3, run: {{http: "{closed}/pay"}}}}
    """)
    before = released.records(), sorted(released.folder.rglob("*"))
    found = doctor(config)
    for check, state, words in [
        ("home", "problem", "chmod o-w"),
        ("disk", "problem", "Free some space"),
        ("migrations", "warning", "sentinel backup"),
        ("secret-key", "problem", "chmod 600"),
        ("audit-trail", "problem", "record 3"),
        ("api-keys", "warning", "sentinel keys create newcomer --role agent"),
        ("api-keys", "warning", "every call of assistant is denied"),
        ("api-keys", "warning", "sentinel keys rotate acme"),
        ("approvers", "warning", "held call of pay"),
        ("definitions", "problem", "sentinel tools show post"),
        ("advisories", "problem", "npm was never synced"),
        ("jobs", "warning", "no worker"),
        ("detector", "problem", "no such folder"),
        ("console", "problem", "main.js"),
        ("upstreams", "problem", "offers no tool named misspelt"),
        ("upstreams", "problem", "'gone' is not available"),
        ("endpoints", "problem", "Connection refused"),
        ("server", "problem", "none answers"),
    ]:
        assert found.states(check) == [state], found[check]
        assert words in found.said(check)
    assert (released.records(), sorted(released.folder.rglob("*"))) == before
    assert [len(released.sql(f"SELECT 1 FROM {table}")) for table in ("migrations", "tool_pins")] == [4, 1]


def of_database(check):
    results = rounds._of_database(None, whole_trail=False)[check]
    return {each.state for each in results}, " ".join(each.message for each in results)


def test_a_database_that_a_server_could_not_write_to_is_a_problem(released, monkeypatch):
    role = released.name
    released.as_superuser(f"CREATE ROLE {role} LOGIN")
    released.sql(f"GRANT CREATE ON SCHEMA public TO {role}")
    as_role = released.url.replace("//sentinel@", f"//{role}@")
    monkeypatch.setenv("SENTINEL_DATABASE_URL", as_role)
    for grant, lacking in [
        ("TRIGGER ON ALL TABLES", "(DELETE, INSERT, SELECT, UPDATE, USAGE) on"),
        ("SELECT ON ALL TABLES", "(DELETE, INSERT, UPDATE, USAGE) on"),
        ("ALL ON ALL TABLES", "(USAGE) on procrastinate_"),
    ]:
        released.sql(f"GRANT {grant} IN SCHEMA public TO {role}")
        states, said = of_database("database")
        assert (states, lacking in said) == ({"problem"}, True), said
    states, said = of_database("migrations")
    assert (states, "does not own" in said) == ({"problem"}, True)

    on_database(released, migrate)
    released.sql(f"""
        GRANT ALL ON ALL TABLES IN SCHEMA public TO {role}; GRANT USAGE ON ALL SEQUENCES IN SCHEMA public TO {role};
        REVOKE UPDATE, DELETE, TRUNCATE ON audit_records, audit_seals FROM {role}
    """)
    assert of_database("database")[0] == of_database("migrations")[0] == {"ok"}
    with monkeypatch.context() as patch:
        patch.setattr(released, "url", as_role)
        running = Office(released)
        assert running.call("clock")["status"] == "released"
        running.server.stop()

    released.as_superuser(f"ALTER DATABASE {released.name} SET default_transaction_read_only = on")
    assert of_database("database") == ({"problem"}, "default_transaction_read_only is on, so it takes no records")


@pytest.mark.parametrize("table", ["migrations", "events"])
def test_another_applications_table_is_named_and_a_schema_apart_mends_it(deployment, table):
    deployment.make_empty()
    deployment.sql(f"CREATE TABLE {table} (id serial, name text)")
    states, said = of_database("migrations")
    assert (states, f"table '{table}' that is not Sentinel's" in said) == ({"problem"}, True)
    assert of_database("database")[0] == {"ok"}
    with pytest.raises(SentinelError, match=f"{table}.*a schema of its own"):
        deployment.serve("")

    deployment.sql(f"CREATE SCHEMA apart; ALTER DATABASE {deployment.name} SET search_path = apart, public")
    assert of_database("migrations")[0] == {"ok"}
    run("audit", "verify")
    assert of_database("migrations") == ({"ok"}, f"all {len(migrations())} are applied")


def test_the_commands_that_it_gives_for_keys_work_and_end_its_warnings(deployment):
    deployment.make_empty()
    for role, life in (("auditor", "30d"), ("publisher", "1d")):
        run("keys", "create", "ann", "--role", role, "--expires-in", life)
    config = load(
        deployment.write_config("{agents: {bot: {}}, tools: {pay: {effect: write, run: client}}, detection: {}}")
    )

    async def warnings(connection):
        patient = database.Patient(connection, config, None, whole_trail=False)
        return [
            each.remedy for each in await database.api_keys(patient) + await database.approvers(patient) if each.remedy
        ]

    remedies = on_database(deployment, warnings)
    for remedy in remedies:
        run(*remedy.split()[1:], "--expires-in", "30d")
    assert (len(remedies), on_database(deployment, warnings)) == (3, [])


@pytest.mark.parametrize(
    ("status", "state", "words"),
    [(200, "problem", "not answer as Sentinel"), (502, "problem", "no server behind it"), (429, "not_run", "busy")],
)
def test_another_program_at_the_servers_address_is_not_taken_for_it(status, state, words):
    class Other(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(b"<html>")

    other, password = Loopback(Other), secrets.token_hex(8)
    other.start()
    try:
        (found,) = network.server(other.url.replace("//", f"//me:{password}@"), expected=True)
    finally:
        other.stop()
    assert (found.state, words in found.message, password in found.message) == (state, True, False)


def test_a_refusal_by_each_address_of_a_host_is_not_called_a_time_out(closed, deployment, monkeypatch):
    address = (socket.AF_INET, socket.SOCK_STREAM, 0, "", ("127.0.0.1", int(closed.rpartition(":")[2])))
    with socket.socket() as second:
        second.bind(("127.0.0.1", 0))
        config = load(deployment.write_config("tools: {pay: {effect: write, run: {http: 'http://localhost/'}}}"))
        with monkeypatch.context() as patch:
            patch.setattr(socket, "getaddrinfo", lambda *_: [address, (*address[:4], second.getsockname())])
            (found,) = asyncio.run(network.endpoints(config))
    assert "none of its addresses" in found.message


def test_what_a_fault_hides_has_not_run_and_no_secret_is_shown(released, closed):
    config = released.write_config('upstreams: {crm: {url: "${CRM_URL}"}}')
    found = doctor(config, SENTINEL_SECRET_KEY=secrets.token_hex(32))
    assert found.states("secret-key", "audit-trail", "upstreams") == ["problem", "not_run", "not_run"]
    assert "CRM_URL" in found.said("configuration")

    password = secrets.token_hex(8)
    found = doctor(config, SENTINEL_DATABASE_URL=closed.replace("http://", f"postgresql://me:{password}@"))
    assert found.states("database", "migrations", "approvers") == ["problem", "not_run", "not_run"]
    assert password not in json.dumps(found)


@pytest.mark.parametrize(
    ("value", "cause"),
    [('"Bearer ${TOOL_TOKEN}"', "the environment variable TOOL_TOKEN is not set"), ('"${1}"', "write a variable as")],
)
def test_the_cause_of_a_fault_is_not_masked_for_the_name_of_its_key(deployment, closed, value, cause):
    run_by = f"{{http: '{closed}', headers: {{Authorization: {value}}}}}"
    config = deployment.write_config(f"tools: {{pay: {{effect: write, run: {run_by}}}}}")
    _, found = next(rounds.examine(config, closed, server_expected=False, whole_trail=False))
    assert f"headers.Authorization: {cause}" in found.message


def test_it_tries_the_sandbox_without_fetching_one(tmp_path, monkeypatch):
    program, _ = bubblewrap()
    monkeypatch.setenv("SENTINEL_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
    assert [result.state for result in machine.sandbox()] == ["ok"]
    monkeypatch.setenv("PATH", str(tmp_path))
    assert [result.state for result in machine.sandbox()] == ["not_run"]
    assert not list(tmp_path.iterdir())
