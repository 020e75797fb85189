import asyncio
import os
import shutil
import signal
import stat
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import psutil
import psycopg
import pytest

from sentinel_gate.errors import SentinelError
from sentinel_gate.store import migrate as migration
from sentinel_gate.store import postgres as programs
from sentinel_gate.store.cluster import Cluster
from sentinel_gate.store.database import connect
from tests.support.deployment import eventually, sentinel


def ask(cluster, query):
    with psycopg.connect(cluster.url, autocommit=True) as connection:
        cursor = connection.execute(query)
        return cursor.fetchone()[0] if cursor.description else None


def postmaster(home):
    return psutil.Process(int((home / "database/data/postmaster.pid").read_text().split()[0]))


def gone(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


def test_it_is_private_durable_shared_survives_a_kill_and_stops_with_its_last_user(open_folder):
    home = open_folder / ('a long $path\'s "name" ' * 6)
    with Cluster(home) as cluster:
        assert (ask(cluster, "SHOW fsync"), ask(cluster, "SHOW listen_addresses")) == ("on", "")
        (sockets,) = parse_qs(urlsplit(cluster.url).query)["host"]
        assert stat.S_IMODE(os.lstat(sockets).st_mode) == 0o700
        assert postmaster(home).uids().effective != 0
        ask(cluster, "CREATE TABLE kept AS SELECT 7 AS n")

        first = postmaster(home)
        sentinel("keys", "create", "a", "--role", "agent", env={"SENTINEL_HOME": str(home)}, check=0)
        assert (postmaster(home), ask(cluster, "SELECT count(*) FROM api_keys")) == (first, 1)

        first.send_signal(signal.SIGKILL)
        eventually(lambda: gone(first))
        cluster.ensure_running()
        assert ask(cluster, "SELECT n FROM kept") == 7
        second = postmaster(home)
    eventually(lambda: gone(second))


@pytest.mark.skipif(not Path("/proc/self").exists(), reason="only Linux gives a process a /tmp of its own")
def test_a_socket_out_of_sight_misleads_nobody_and_a_reboot_is_recovered_from(open_folder):
    note, pid_file = open_folder / "database/socket-folder", open_folder / "database/data/postmaster.pid"
    with Cluster(open_folder) as cluster:
        sockets, first = Path(note.read_text()), postmaster(open_folder)
        hidden = sockets.rename(f"{sockets}.hidden")
        try:
            with pytest.raises(SentinelError, match=f"process {first.pid}.* not visible"), Cluster(open_folder):
                pass
        finally:
            hidden.rename(sockets)
        assert note.read_text() == str(sockets)
        note.write_text(f"{sockets}.mistaken")
        with Cluster(open_folder) as second:
            assert second.url == cluster.url

        processes = [first, *first.children()]
        first.kill()
        eventually(lambda: all(map(gone, processes)))
        shutil.rmtree(sockets)
        # PostgreSQL itself will not start if the number has gone to a process of its own user.
        if psutil.Process(1).uids().real != pid_file.stat().st_uid:
            pid_file.write_text(pid_file.read_text().replace(str(first.pid), "1", 1))
        with Cluster(open_folder) as rebooted:
            assert ask(rebooted, "SELECT 7") == 7
    shutil.rmtree(note.read_text())


def test_a_machine_with_no_postgresql_gets_conda_forges(open_folder, monkeypatch):
    monkeypatch.setenv("SENTINEL_HOME", str(open_folder))
    with monkeypatch.context() as bare:
        bare.setattr(programs, "_USUAL_PLACES", ())
        bare.setattr(programs.shutil, "which", lambda _: None)
        with Cluster(open_folder) as cluster:
            version = ask(cluster, "SHOW server_version_num")
            assert postmaster(open_folder).exe().startswith(str(open_folder))
    # It is opened again by the major version that made it, whatever else the machine has.
    with Cluster(open_folder) as cluster:
        assert ask(cluster, "SHOW server_version_num")[:2] == version[:2]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root hands the cluster to another user")
def test_a_folder_in_the_way_is_named_and_left_as_it_is(open_folder):
    closed = open_folder / "closed"
    closed.mkdir(0o700)
    with pytest.raises(SentinelError, match=f"may not enter {closed}"), Cluster(closed / "home"):
        pass
    assert stat.S_IMODE(closed.stat().st_mode) == 0o700


def migrate(url, times=1):
    async def once():
        async with await connect(url) as connection:
            await migration.migrate(connection)

    async def together():
        await asyncio.gather(*(once() for _ in range(times)))

    asyncio.run(together())


def test_migrations_are_numbered_in_order_and_each_is_applied_once(deployment, monkeypatch):
    deployment.make_empty()
    known = migration.migrations()
    assert [number for number, _ in known] == list(range(1, len(known) + 1))
    migrate(deployment.url, times=3)
    monkeypatch.setattr(migration, "migrations", lambda: [*known, (len(known) + 1, "CREATE TABLE later ()")])
    migrate(deployment.url, times=3)
    assert (len(deployment.sql("SELECT 1 FROM migrations")), deployment.sql("SELECT 1 FROM later")) == (
        len(known) + 1,
        [],
    )


def test_a_newer_job_queue_library_brings_only_its_new_migrations(deployment, monkeypatch, tmp_path):
    deployment.make_empty()
    migrate(deployment.url)
    newer = shutil.copytree(migration._job_queue_sql(), tmp_path / "sql")
    (newer / "migrations/99.00.00_01_pre_more.sql").write_text("ALTER TABLE procrastinate_jobs ADD COLUMN more text")
    monkeypatch.setattr(migration, "_job_queue_sql", lambda: newer)
    migrate(deployment.url, times=2)
    assert deployment.sql("SELECT more FROM procrastinate_jobs") == []


def test_a_database_from_a_later_release_is_left_alone(deployment):
    migrate(deployment.url)
    deployment.sql("INSERT INTO migrations (number) VALUES (9999)")
    with pytest.raises(SentinelError, match="newer than this Sentinel"):
        migrate(deployment.url)
