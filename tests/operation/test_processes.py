"""Several processes on one port, and how a server stops."""

import os
import pty
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import httpx2
import psutil
import psycopg
import pytest

from tests.operation.support import (
    Unfinished,
    begin_call,
    gone,
    metrics_of,
    open_metrics,
    outcome_of,
    put,
    reload,
    serve,
    settings_for,
    status_of,
)
from tests.support.deployment import SENTINEL, Client, eventually, sentinel
from tests.support.mcp_clients import over_http

# `sentinel`, with less patience for a process that is stuck.
IMPATIENT = (
    *(sys.executable, "-c"),
    "import sentinel_gate.server.options as o, sentinel_gate.cli.main as m; o.SILENT_SECONDS = 2; m.main()",
)


@pytest.fixture(scope="module")
def file(shared_deployment, shared_witness):
    return put(shared_deployment.folder / "sentinel.yaml", settings_for(shared_witness))


@pytest.fixture(scope="module")
def server(shared_deployment, file):
    flags = ("--workers", 2, "--metrics-port", 0, "--no-watch", "--no-worker")
    started = serve(shared_deployment, file, *flags)
    # No connection is kept: the process at its other end may be the next to be killed.
    for client in (started.agent, started.admin, started.approver):
        client.headers["Connection"] = "close"
    return started


def members(server):
    return [psutil.Process(each["process"]) for each in status_of(server)["processes"]]


def through_each(server, work):
    """What `work` gives on each of the two processes, with the other one held still."""
    results = []
    for other in members(server):
        other.suspend()
        try:
            eventually(lambda other=other: other.status() == psutil.STATUS_STOPPED)
            results.append(work())
        finally:
            other.resume()
    return results


def both_are_back(server, without):
    eventually(lambda: gone(without))
    eventually(lambda: len({each["process"] for each in status_of(server)["processes"]} - {without.pid}) == 2)


def test_any_process_takes_any_step_and_the_metrics_add_up(server, tools):
    before, conversation = metrics_of(server), server.agent.open()
    first, second = through_each(server, lambda: server.agent.call(conversation, "wire"))
    assert first["approval"]["id"] == second["approval"]["id"]
    server.approver.approve(first).raise_for_status()
    uses = through_each(server, lambda: server.agent.call(conversation, "wire", {}, first["approval"]["token"]))
    assert [use["status"] for use in uses] == ["executed", "denied"]
    assert tools.ran("/wire") == [{}]
    # Each publishes its numbers when it is scraped, and else twice a second.
    through_each(server, lambda: metrics_of(server))
    for now in (*through_each(server, lambda: metrics_of(server)), open_metrics(server)):
        assert now("decisions_total", tool="wire") - before("decisions_total", tool="wire") == 4
        assert now("processes") == 2


def test_a_client_of_the_older_mcp_needs_no_sticky_session(server, tools):
    with over_http(server.url, server.agent.key, {"Connection": "close"}, mode="legacy") as client:
        # The handshake's last message must have arrived before a process is held still.
        client.list_tools()
        assert [result.is_error for result in through_each(server, lambda: client.call_tool("quick", {}))] == [
            False
        ] * 2


def test_a_killed_process_is_replaced_on_the_last_good_configuration(server, file, tools):
    settings = settings_for(tools)
    put(file, {**settings, "tools": {**settings["tools"], "added": settings["tools"]["quick"]}})
    (digest,) = {each["digest"] for each in reload(server)["processes"]}
    put(file, "tools: [")
    assert all(each["refused"] for each in reload(server)["processes"])
    # Staged, but nobody has asked for it.
    put(file, settings)
    before = through_each(server, lambda: metrics_of(server))[-1]
    for victim in members(server):
        victim.kill()
        both_are_back(server, victim)
    assert {each["digest"] for each in status_of(server)["processes"]} == {digest}
    assert [
        call["status"] for call in through_each(server, lambda: server.agent.call(server.agent.open(), "added"))
    ] == ["executed"] * 2
    eventually(lambda: all(each["refused"] for each in status_of(server)["processes"]))
    now = through_each(server, lambda: metrics_of(server))[-1]
    assert open_metrics(server)("processes") == 2
    assert (now("processes"), now("processes_replaced_total", cause="ended")) == (2, 2)
    assert now("decisions_total") == before("decisions_total") + 2
    assert now("configuration_stale") == 1
    assert not reload(server)["stale"]


def test_a_stuck_process_is_replaced(shared_deployment, tools, tmp_path):
    file = put(tmp_path / "sentinel.yaml", settings_for(tools))
    server = serve(shared_deployment, file, "--workers", 2, "--no-worker", program=IMPATIENT)
    supervisor = psutil.Process(server.process.pid)
    stuck = supervisor.children()[-1]
    stuck.suspend()
    eventually(lambda: len(now := supervisor.children()) == 2 and stuck not in now)
    assert gone(stuck) and f"process {stuck.pid} is being replaced: it did not answer" in server.log.read_text()
    server.stop()


def test_a_server_that_cannot_start_says_why_once(server, tools, tmp_path):
    file = put(tmp_path / "sentinel.yaml", settings_for(tools))
    env = {"SENTINEL_SECRET_KEY": "another key " * 3}
    done = sentinel("serve", "-c", file, "--port", 0, "--workers", 2, env=env, check=2)
    assert done.stderr.count("does not fit this database") == 1 and "Traceback" not in done.stderr


def test_shutdown_gives_notice_ends_waits_and_finishes_calls(deployment, tools):
    file = put(deployment.folder / "sentinel.yaml", settings_for(tools))
    server = serve(deployment, file, "--workers", 2, "--notice-seconds", 2, program=SENTINEL, start_new_session=True)
    conversation, children = server.agent.open(), members(server)
    held = server.agent.call(conversation, "wire")
    poll = Unfinished(server.agent, "GET", f"/v1/calls/{held['id']}?wait=60")
    stream = Unfinished(server.approver, "GET", "/v1/events")
    waiting, abandoned = (begin_call(server.agent, conversation, "slow") for _ in range(2))
    eventually(lambda: len(tools.ran("/slow")) == 2)
    abandoned.socket.close()

    os.killpg(server.process.pid, signal.SIGINT)  # As Ctrl-C does.
    eventually(lambda: httpx2.get(f"{server.url}/health", verify=False).status_code == 503)
    assert Unfinished(server.agent, "GET", "/health/live").finish()[0] == 200
    assert outcome_of(begin_call(server.agent, conversation, "quick"))["status"] == "executed"
    assert outcome_of(poll)["approval"]["state"] == "pending"
    assert stream.finish()[0] == 200
    eventually(lambda: refuses(server))

    tools.released.set()
    assert outcome_of(waiting)["status"] == "executed"
    assert server.process.wait(60) == 0 and all(map(gone, children))
    assert [record["detail"]["status"] for record in deployment.records("call.finished")] == ["executed"] * 3
    assert deployment.sql("SELECT * FROM audit_unsealed") == []
    assert "Traceback" not in server.log.read_text()


def refuses(server):
    try:
        Unfinished(server.agent, "GET", "/health/live").socket.close()
    except ConnectionError:
        return True
    return False


def test_a_call_that_outlasts_the_drain_is_recorded_as_unknown(deployment, tools):
    server = serve(deployment, put(deployment.folder / "sentinel.yaml", settings_for(tools)), "--drain-seconds", 0)
    call = begin_call(server.agent, server.agent.open(), "slow")
    eventually(lambda: tools.ran("/slow"))
    server.process.terminate()
    assert server.process.wait(60) == 0
    assert call.finish()[0] == 504
    assert [record["detail"]["status"] for record in deployment.records("call.finished")] == ["unknown"]
    assert "Traceback" not in server.log.read_text()


@pytest.mark.parametrize("command", [("serve", "--port", "0"), ("worker",)], ids=["server", "worker"])
def test_a_process_that_is_stopped_while_it_starts_ends_cleanly(deployment, command):
    waiting = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
    deployment.key("admin", "admin")
    with psycopg.connect(deployment.url) as holder:
        holder.execute("LOCK TABLE migrations")
        process = subprocess.Popen([*SENTINEL, *command, "-c", deployment.write_config("")], stderr=subprocess.PIPE)
        deployment.cleanup.callback(process.kill)
        eventually(lambda: deployment.sql(waiting))
        process.terminate()
    assert b"Traceback" not in process.communicate(timeout=120)[1]
    assert process.returncode == 0


def test_readiness_does_not_wait_for_a_database_that_has_stopped_answering(deployment, monkeypatch):
    server = deployment.serve("")
    assert server.admin.get("/health").status_code == 200
    others = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    backends = deployment.sql(others)
    (checkpointer,) = deployment.sql("SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'")
    with monkeypatch.context() as patch, ExitStack() as frozen:
        patch.setattr("sentinel_gate.api.app._READY_SECONDS", 0.2)
        for pid in (psutil.Process(checkpointer["pid"]).ppid(), *(row["pid"] for row in backends)):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGSTOP)
                frozen.callback(os.kill, pid, signal.SIGCONT)
        eventually(lambda: server.admin.get("/health", timeout=30).status_code == 503)
    eventually(lambda: server.admin.get("/health").status_code == 200)


def test_metrics_and_status_survive_the_deletion_of_the_temporary_folder(deployment, tools, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    file = put(deployment.folder / "sentinel.yaml", settings_for(tools))
    server = serve(deployment, file, "--workers", 2, "--no-worker", env={"TMPDIR": str(scratch)})
    for client in (server.agent, server.admin):
        client.headers["Connection"] = "close"
    through_each(server, lambda: server.agent.call(server.agent.open(), "quick"))
    through_each(server, lambda: metrics_of(server))
    (ended := members(server)[0]).kill()
    both_are_back(server, ended)

    def whole():
        now = metrics_of(server)
        found = now("decisions_total"), now("processes"), now("processes_replaced_total"), len(members(server))
        return found == (2, 2, 1, 2)

    eventually(whole)
    (folder,) = scratch.glob("sentinel-serve-*")
    folder.rename(tmp_path / "deleted")  # In one step: the server keeps writing there.
    eventually(whole)
    assert f"{folder} was deleted" in server.log.read_text()

    # If something else takes the name, a scrape still answers, and the log says why it is incomplete.
    (foreign := tmp_path / "foreign").mkdir()
    server.process.send_signal(signal.SIGSTOP)
    running = members(server)
    for process in running:
        process.suspend()
    folder.rename(tmp_path / "deleted again")
    folder.symlink_to(foreign)
    for process in running:
        process.resume()
    server.process.send_signal(signal.SIGCONT)
    assert metrics_of(server)("processes") == 1
    assert "no longer the server's own folder" in server.log.read_text()
    folder.unlink()
    eventually(whole)


def test_nothing_is_left_when_the_supervisor_is_killed(deployment, tools, open_folder, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    env = {"SENTINEL_DATABASE_URL": "", "SENTINEL_HOME": str(open_folder), "TMPDIR": str(scratch)}
    server = serve(deployment, put(tmp_path / "sentinel.yaml", settings_for(tools)), "--workers", 2, env=env)
    children = psutil.Process(server.process.pid).children()
    database = psutil.Process(int((open_folder / "database/data/postmaster.pid").read_text().split()[0]))
    assert len(children) == 2 and list(scratch.iterdir())
    key = sentinel("keys", "create", "assistant", "--role", "agent", env=env, check=0).stdout.strip()
    with Client(server.url, key) as agent:
        call = begin_call(agent, agent.open(), "slow")
    eventually(lambda: tools.ran("/slow"))
    server.process.kill()
    eventually(lambda: refuses(SimpleNamespace(agent=agent)))
    tools.released.set()
    assert outcome_of(call)["status"] == "executed"
    eventually(lambda: all(map(gone, [*children, database])))
    assert list(scratch.iterdir()) == []


def test_a_hang_up_stops_a_process_whose_terminal_has_closed(shared_deployment):
    ours, theirs = pty.openpty()
    with subprocess.Popen([*SENTINEL, "worker", "-c", os.devnull], stderr=theirs) as worker:
        try:
            os.close(theirs)
            with os.fdopen(ours) as terminal:
                assert any("worker is running" in line for line in terminal)
            worker.send_signal(signal.SIGHUP)
            assert worker.wait(60) in (0, 120)  # 120: Python could not flush its last words.
        finally:
            worker.kill()
