"""Real servers on a real database, and clients for them."""

import asyncio
import json
import os
import re
import secrets
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from contextlib import ExitStack
from textwrap import dedent
from typing import ClassVar

import httpx2
import psycopg
import uvloop
from psycopg.rows import dict_row

from sentinel_gate.config.load import load
from sentinel_gate.server.serve import listen, running
from sentinel_gate.store import keys
from sentinel_gate.store.database import Location, connect
from sentinel_gate.store.migrate import migrate
from sentinel_gate.store.teams import Team
from tests.support import forks

# A new interpreter, which spends seconds on imports. `forked_sentinel()` is much quicker.
SENTINEL = (sys.executable, "-m", "sentinel_gate")
_TEMPLATE = "migrated"


def forked_sentinel():
    """The command line of `sentinel`, to be run as a fork."""
    return (*forks.python(), "-m", "sentinel_gate")


def start_sentinel(*arguments, **options):
    """`sentinel` as a process of its own, which is still running. The options are `subprocess.Popen`'s."""
    return forks.Fork(["-m", "sentinel_gate", *map(str, arguments)], **options)


def eventually(check, seconds=60):
    """What `check` gives, once that is true."""
    until = time.monotonic() + seconds
    while not (found := check()):
        assert time.monotonic() < until, "it never happened"
        time.sleep(0.02)
    return found


def sentinel(*arguments, env=None, check=None, **options):
    done = subprocess.run(
        [*forked_sentinel(), *map(str, arguments)],
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        timeout=200,
        **({"stdin": subprocess.DEVNULL} if "input" not in options else {}),
        **options,
    )
    assert check is None or done.returncode == check, done.stdout + done.stderr
    return done


class Client(httpx2.Client):
    """One key's view of a server."""

    def __init__(self, url, key):
        super().__init__(base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=120, verify=False)
        self.key = key

    def ok(self, method, path, body=None, **options):
        reply = self.request(method, path, json=body, **options)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def open(self, *user_messages, untrusted=None, **more):
        messages = [{"provenance": "USER_INPUT", "text": text} for text in user_messages]
        messages += [{"provenance": "UNTRUSTED_CONTEXT", "text": untrusted}] if untrusted else []
        return self.ok("POST", "/v1/conversations", {"messages": messages, **more})["id"]

    def call(self, conversation, tool, arguments=None, token=None, key=None):
        body = {"tool": tool, "arguments": arguments or {}} | ({"approval_token": token} if token else {})
        headers = {"Idempotency-Key": key} if key else {}
        return self.ok("POST", f"/v1/conversations/{conversation}/calls", body, headers=headers)

    def approve(self, held):
        return self.post(f"/v1/approvals/{held['approval']['id']}/approve", json={"digest": held["digest"]})


def rules_of(call):
    return [reason["rule"] for reason in call["reasons"]]


class Server:
    def __init__(self, deployment, url, stop, process=None, log=None):
        self.url, self.stop, self.process, self.log = url, stop, process, log
        self._deployment = deployment
        self._clients = {}

    def client(self, name, role, agents=None):
        if (name, role) not in self._clients:
            client = Client(self.url, self._deployment.key(name, role, agents))
            self._clients[name, role] = self._deployment.cleanup.enter_context(client)
        return self._clients[name, role]

    @property
    def agent(self):
        return self.client("assistant", "agent")

    @property
    def approver(self):
        return self.client("approver", "approver")

    @property
    def admin(self):
        return self.client("admin", "admin")


def spawn_server(config_file, log, env=None, worker=True, forked=True):
    """`sentinel serve` as a process of its own. Gives the process and its URL.

    A fork starts sooner, but holds all that the tests import, so it is no good for measuring memory.
    """
    with log.open("w") as out:
        command = ["serve", "--config", config_file, "--port", 0, *["--no-worker"] * (not worker)]
        options = {"env": os.environ | (env or {}), "stdout": out, "stderr": out}
        if forked:
            process = start_sentinel(*command, **options)
        else:
            process = subprocess.Popen([*SENTINEL, *map(str, command)], **options)

    def announced():
        assert process.poll() is None, log.read_text()
        return re.search(r"serving on (\S+)\n", log.read_text())

    try:
        return process, eventually(announced, 120)[1]
    except BaseException:
        process.kill()
        process.wait()
        raise


class Deployment:
    """A database of its own, which has Sentinel's tables and no rows."""

    in_use: ClassVar = set()

    def __init__(self, postgres, folder):
        self.folder = folder
        self._empty = False
        self.cleanup = ExitStack()
        self._postgres = postgres
        self.name = f"test_{secrets.token_hex(6)}"
        self.url = postgres.url.replace("/postgres?", f"/{self.name}?")
        self.environment = {
            "SENTINEL_DATABASE_URL": self.url,
            "SENTINEL_SECRET_KEY": secrets.token_hex(32),
            "SENTINEL_HOME": str(folder / "home"),
        }
        self._keys = {}

    def __enter__(self):
        self.as_superuser(f"CREATE DATABASE {self.name} TEMPLATE {self._template()}")
        self.cleanup.callback(self.as_superuser, f"DROP DATABASE {self.name} WITH (FORCE)")
        self.in_use.add(self.folder)
        self.cleanup.callback(self.in_use.discard, self.folder)
        return self

    def __exit__(self, *_):
        self.cleanup.close()

    def make_empty(self):
        """Replaces the database with one that has no tables."""
        self._empty = True
        self.as_superuser(f"DROP DATABASE {self.name} WITH (FORCE)")
        self.as_superuser(f"CREATE DATABASE {self.name}")

    def _template(self):
        """The name of a migrated database, made once for each cluster. Copying it is quicker than migrating."""

        async def fill():
            async with await connect(self.url.replace(self.name, "draft")) as connection:
                await migrate(connection)

        with psycopg.connect(self._postgres.url, autocommit=True) as connection:
            if not connection.execute("SELECT 1 FROM pg_database WHERE datname = %s", (_TEMPLATE,)).fetchone():
                connection.execute("DROP DATABASE IF EXISTS draft")
                connection.execute("CREATE DATABASE draft")
                _in_thread(lambda: asyncio.run(fill())).result()
                connection.execute(f"ALTER DATABASE draft RENAME TO {_TEMPLATE}")
        return _TEMPLATE

    def as_superuser(self, statement):
        with psycopg.connect(self._postgres.url, autocommit=True) as connection:
            connection.execute(statement)

    def sql(self, statement, parameters=None):
        with psycopg.connect(self.url, autocommit=True, row_factory=dict_row) as connection:
            cursor = connection.execute(statement, parameters)
            return cursor.fetchall() if cursor.description else None

    def records(self, kind=None):
        """The audit trail, oldest first."""
        rows = self.sql("SELECT * FROM audit_records WHERE kind = coalesce(%s, kind) ORDER BY id", (kind,))
        return [{**row, "detail": json.loads(row["detail"])} for row in rows]

    def key(self, name, role, agents=None):
        async def create():
            async with await connect(self.url) as connection:
                if self._empty:
                    await migrate(connection)
                return (
                    await keys.create(connection, name, keys.KeyRole(role), None, actor=None, team=Team.of(agents))
                )[1]

        if (name, role) not in self._keys:
            made = _in_thread(lambda: asyncio.run(create()))
            self._keys[name, role] = made.result()
        return self._keys[name, role]

    def write_config(self, text, **files):
        """Detection is off unless `text` says otherwise. Each keyword is a rule file: pay= is pay.cedar."""
        for name, rules in files.items():
            (self.folder / f"{name}.cedar").write_text(dedent(rules))
        text = dedent(text)
        file = self.folder / "sentinel.yaml"
        file.write_text(text if "detection:" in text else text + "\ndetection: {enabled: false}\n")
        return file

    def serve(self, config, detector=None, worker=False, **files):
        """A server in a thread of this process: quick to start. `detector` stands in for the configured one."""
        configuration = load(self.write_config(config, **files))
        started, stopping = Future(), Future()

        async def run():
            with listen("127.0.0.1", 0) as listener:
                async with running(
                    configuration, Location(self.url), listener, detector=detector, worker=worker
                ) as server:
                    started.set_result(server.url)
                    await asyncio.wrap_future(stopping)

        ended = _in_thread(lambda: uvloop.run(run()))
        ended.add_done_callback(lambda done: started.done() or started.set_exception(done.exception()))

        def stop():
            if not stopping.done():
                stopping.set_result(None)
                ended.result()

        server = Server(self, started.result(), stop)
        self.cleanup.callback(stop)
        return server

    def spawn(self, config, env=None, worker=False, **files):
        """A server in a process of its own, for races, crashes and logs."""
        log = self.folder / f"server-{secrets.token_hex(3)}.log"
        process, url = spawn_server(self.write_config(config, **files), log, env, worker)

        def stop():
            process.terminate()
            process.wait(60)

        self.cleanup.callback(stop)
        return Server(self, url, stop, process, log)


def _in_thread(work):
    future = Future()

    def run():
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
