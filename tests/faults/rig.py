"""Two servers and two workers on one PostgreSQL, with the handles by which a test breaks them."""

import re
import time
from contextlib import contextmanager, suppress
from itertools import count

import psutil
import psycopg

from tests.faults.launcher import Launcher
from tests.faults.ledger import Ledger
from tests.faults.recorder import MCP_TOOLS, Recorder
from tests.faults.relay import Relay
from tests.support.deployment import Client, eventually

CAP = 3
PRINCIPALS = {"assistant": "agent", "ana": "approver", "ben": "approver", "admin": "admin"}
_RULES = f"""
@id("cap") forbid (principal, action == Action::"spend", resource)
when {{ context.total.amount.greaterThan(decimal("{CAP}.0")) }};
"""
_CONFIG = """
rules: [own.cedar]
detection: {enabled: true, wait_seconds: 1}
gateway: {hold_seconds: 0, repeat_seconds: 86400}
registry: {takeover_seconds: 2, sync_minutes: 0}
webhooks: {allow_private: true}
agents:
  assistant: {tools: [clock, inbox, send, slow_send, file, slow_file, refund, spend, wire, transfer, note, repay]}
allowlists: {email: ["*@example.com"]}
budgets: {repayments: {tools: [repay], per: [target], window: 1d, max: 3}}
upstreams: {witness: {url: "URL/mcp"}}
tools:
  clock: {effect: read, TRUSTED, HTTP, args: {mark: plain}}
  inbox: {effect: read, HTTP, private: false, args: {mark: plain}}
  send: {effect: write, TRUSTED, HTTP, MAIL}
  slow_send: {effect: write, TRUSTED, HTTP, MAIL, timeout_seconds: 1}
  file: {effect: write, TRUSTED, run: {mcp: witness}, MAIL}
  slow_file: {effect: write, TRUSTED, run: {mcp: witness}, MAIL, timeout_seconds: 1}
  refund: {effect: critical, TRUSTED, HTTP, MAIL}
  spend:
    {effect: write, TRUSTED, HTTP, audience: self, args: {amount: plain, mark: plain},
     schema: {type: object, properties: {amount: {type: number}, mark: {type: string}}, required: [amount]}}
  repay: {effect: critical, TRUSTED, HTTP, MAIL}
  wire: {effect: critical, TRUSTED, HTTP, MAIL, approval: always}
  transfer: {effect: critical, TRUSTED, HTTP, MAIL, approval: always, approvers: 2}
  note: {effect: write, TRUSTED, run: client, audience: self, args: {mark: plain}}
  erase: {effect: write, TRUSTED, HTTP, MAIL}
"""
_SHORTHAND = {
    "TRUSTED": 'trusted: ["**"], private: false',
    "HTTP": 'run: {http: "URL/tool"}',
    "MAIL": 'args: {to: "to:email", mark: plain}',
}
# Deferred triggers run inside the commit, when the server has said all that it will say. A commit waits there for
# as long as the test holds an advisory lock, and so can be made to land, or not, after its server has died.
_TRIGGERS = """
    CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        PERFORM pg_advisory_xact_lock_shared(7, hashtext(TG_ARGV[0] || NEW.conversation));
        RETURN NULL;
    END $$;
    CREATE CONSTRAINT TRIGGER stall_intent AFTER INSERT ON calls DEFERRABLE INITIALLY DEFERRED
        FOR EACH ROW WHEN (NEW.status = 'running') EXECUTE FUNCTION stall('intent');
    CREATE CONSTRAINT TRIGGER stall_result AFTER UPDATE ON calls DEFERRABLE INITIALLY DEFERRED
        FOR EACH ROW WHEN (NEW.status = 'executed') EXECUTE FUNCTION stall('result');

    CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF NOT pg_try_advisory_xact_lock_shared(8, 0) THEN PERFORM pg_sleep(0.05); END IF;
        RETURN NULL;
    END $$;
    CREATE CONSTRAINT TRIGGER dawdle AFTER INSERT ON audit_records DEFERRABLE INITIALLY DEFERRED
        FOR EACH ROW WHEN (NEW.kind IN ('call.decided', 'approval.approved', 'approval.rejected'))
        EXECUTE FUNCTION dawdle();
"""
_STALLED = "SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND classid = 7 AND NOT granted"


class Process:
    """A server or a worker, through all of its lives."""

    def __init__(self, rig, name, arguments, ready):
        self.name, self.url = name, None
        self.relay = Relay(rig.deployment.url)
        rig.deployment.cleanup.callback(self.relay.close)
        self._rig, self._arguments, self._ready, self._lives = rig, arguments, ready, count(1)
        self.start()

    def start(self):
        self.log = self._rig.deployment.folder / f"{self.name}-{next(self._lives)}.log"
        self.process = self._rig.launcher.start(self._arguments, {"SENTINEL_DATABASE_URL": self.relay.url}, self.log)

    def await_ready(self):
        def announced():
            assert _alive(self.process), self.log.read_text()
            return re.search(self._ready, self.log.read_text())

        self.url = eventually(announced, 120)[1]

    def kill(self):
        # Forgotten first, since anything may take the port next.
        self.url = None
        _kill(self.process)

    def restart(self):
        self.start()
        self.await_ready()


class Rig:
    """`package` is a folder with another `sentinel_gate` in it, for the processes to run instead."""

    def __init__(self, cluster, deployment, package=None, workers=2):
        self.cluster, self.deployment, self.sql = cluster, deployment, deployment.sql
        self.ledger = Ledger()
        self.recorder = Recorder(self.ledger, deployment.url)
        deployment.cleanup.callback(self.recorder.close)
        environment = deployment.environment | {"SENTINEL_OFFLINE": "1"}
        self.launcher = Launcher(deployment.folder, environment | ({"PYTHONPATH": str(package)} if package else {}))
        deployment.cleanup.callback(self.launcher.close)
        # A careless default, under which a crash loses commits unless the servers overrule it.
        deployment.as_superuser(f"ALTER DATABASE {deployment.name} SET synchronous_commit = off")

        text = re.sub("|".join(_SHORTHAND), lambda found: _SHORTHAND[found[0]], _CONFIG)
        config = ("--config", deployment.write_config(text.replace("URL", self.recorder.url), own=_RULES))
        serve = ("serve", *config, "--port", 0, "--no-worker")
        self.servers = [Process(self, f"server{n}", serve, r"serving on (\S+)\n") for n in range(2)]
        self.workers = [Process(self, f"worker{n}", ("worker", *config), "(is running)") for n in range(workers)]
        for each in (*self.servers, *self.workers):
            each.await_ready()
        # Only now, so that it is the servers' own package that has migrated the database.
        self.keys = {name: deployment.key(name, role) for name, role in PRINCIPALS.items()}
        self.sql(_TRIGGERS)
        with Client(self.servers[0].url, self.keys["admin"]) as admin:
            for tool in admin.ok("GET", "/v1/tools")["items"]:
                if tool["name"] in MCP_TOOLS:
                    admin.ok("POST", "/v1/tools/accept", {"tool": tool["name"], "digest": tool["digest"]})
            if workers:
                admin.ok("POST", "/v1/webhooks", {"url": f"{self.recorder.url}/hook", "events": ["approval.decided"]})

    @contextmanager
    def holding(self, statement, *parameters):
        """Keeps the locks that `statement` takes until the block ends."""
        with psycopg.connect(self.deployment.url) as connection:
            connection.execute(statement, parameters)
            yield

    def stalling(self, commit, conversation):
        """`commit` is "intent" or "result"."""
        return self.holding("SELECT pg_advisory_xact_lock(7, hashtext(%s))", commit + conversation)

    def await_stall(self):
        """Gives the backend whose commit is waiting."""
        return eventually(lambda: self.sql(_STALLED))[0]["pid"]

    def slow_commits(self):
        return self.holding("SELECT pg_advisory_xact_lock(8, 0)")

    def skip_to_deadlines(self, conversation=None):
        """Stands in for the minute and a half after which a running call is given up, though its server lives."""
        self.sql(
            """
            UPDATE calls SET deadline = now() WHERE id IN (
                SELECT id FROM calls
                WHERE status = 'running' AND deadline > now() AND conversation = coalesce(%s, conversation)
                FOR NO KEY UPDATE SKIP LOCKED)
            """,
            (conversation,),
        )

    def kill_postgres(self):
        """Every process of it at once, so that none can flush anything."""
        (row,) = self.sql("SELECT split_part(pg_read_file('postmaster.pid'), E'\\n', 1)::integer AS pid")
        postmaster = psutil.Process(row["pid"])
        postmaster.suspend()
        _kill(*postmaster.children(), postmaster)


def _kill(*processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    while any(map(_alive, processes)):
        time.sleep(0.01)


def _alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
