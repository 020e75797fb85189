"""Checks of the database and what it holds, on a connection that cannot write."""

import stat
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sentinel_gate.audit import checkpoints as kept
from sentinel_gate.audit import seals
from sentinel_gate.audit.chain import Abandoned, Broken
from sentinel_gate.config.load import Configuration
from sentinel_gate.errors import SentinelError
from sentinel_gate.maintenance import schema
from sentinel_gate.maintenance.doctor.results import Results, not_needed, not_run, ok, problem, some, warning
from sentinel_gate.store import keys, migrate, pins, secret_key
from sentinel_gate.store.database import Connection, Row, every, only
from sentinel_gate.store.keyring import Keyring, WrongKey, fitting
from sentinel_gate.store.keys import KeyRole
from sentinel_gate.store.registry import advisories as stored_advisories

# A few seconds' work.
_MOST_RECORDS_READ = 50_000
_SOON, _STALE = timedelta(days=7), timedelta(days=2)
# Rights that this role lacks. Nothing ever changes or deletes a row of the trail, or of the lists of migrations.
_WITHHELD = """
    SELECT relname AS name, privilege FROM pg_class c,
        unnest(CASE
            WHEN relkind = 'S' THEN '{USAGE}'
            WHEN relname IN ('migrations', 'job_queue_migrations') THEN '{SELECT}'
            WHEN relname IN ('audit_records', 'audit_seals') THEN '{SELECT,INSERT}'
            ELSE '{SELECT,INSERT,UPDATE,DELETE}' END::text[]) privilege
    WHERE relname ~ %s AND relkind IN ('r', 'p', 'S') AND pg_table_is_visible(c.oid) AND NOT CASE
        WHEN relkind <> 'S' THEN has_table_privilege(c.oid, privilege)
        -- An identity column's sequence needs no right of its own.
        ELSE has_sequence_privilege(c.oid, 'USAGE, UPDATE') OR EXISTS (
            SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'i') END
"""
_NOT_OWNED = """
    SELECT relname AS name FROM pg_class c
    WHERE relname ~ %s AND relkind IN ('r', 'p') AND pg_table_is_visible(c.oid) AND NOT pg_has_role(relowner, 'USAGE')
"""


@dataclass(frozen=True)
class Patient:
    connection: Connection
    config: Configuration | None
    # Its row, once a server has used the database.
    deployment: Row | None
    whole_trail: bool

    def keyring(self) -> Keyring | None:
        assert self.deployment is not None
        return fitting(secret_key.current(), self.deployment) or fitting(secret_key.proposed(), self.deployment)


async def server(patient: Patient) -> Results:
    names = ("server_version", "server_encoding", "fsync")
    row = await only(
        patient.connection,
        f"SELECT {', '.join(f'current_setting({name!r}) AS {name}' for name in names)}, pg_is_in_recovery() AS standby,"
        " has_schema_privilege(current_schema(), 'CREATE') AS may_create,"
        # As a new connection has it: this one has been made read-only since.
        " (SELECT reset_val = 'on' FROM pg_settings WHERE name = 'default_transaction_read_only') AS read_only,"
        " pg_size_pretty(pg_database_size(current_database())) AS size",
    )
    version, found = f"PostgreSQL {row['server_version'].split()[0]}", []
    if patient.connection.info.server_version < migrate.OLDEST_SERVER:
        found += problem(f"it is {version}", "Upgrade it to 15 or later.")
    if row["standby"]:
        found += problem("it is a standby, which takes no records", "Point SENTINEL_DATABASE_URL at the primary.")
    elif row["read_only"]:
        remedy = "Turn that off wherever it is set: for the database, the role or the server, or in the URL's options."
        found += problem("default_transaction_read_only is on, so it takes no records", remedy)
    if row["server_encoding"] not in ("UTF8", "SQL_ASCII"):
        found += problem(f"its encoding is {row['server_encoding']}", "Use a database made with ENCODING 'UTF8'.")
    if row["fsync"] != "on":
        found += problem("fsync is off, so a power cut can lose audit records", "Turn it on.")
    if not row["may_create"]:
        found += problem("this role may not create tables, so it cannot migrate", "GRANT it CREATE on the schema.")
    if withheld := await every(patient.connection, _WITHHELD, (schema.ours(),)):
        rights, tables = (some(each[column] for each in withheld) for column in ("privilege", "name"))
        found += problem(f"this role lacks rights ({rights}) on {tables}", "Connect as their owner, or GRANT those.")
    return found or ok(f"{version}, {row['size']}")


async def migrations(patient: Patient) -> Results:
    try:
        lacking = migrate.lacking(applied := await migrate.applied(patient.connection))
        if not applied and (taken := await schema.tables(patient.connection)):
            raise migrate.Clash(min(taken))
    except migrate.Clash as clash:
        return problem(clash.cause, migrate.OWN_PLACE)
    except SentinelError as error:
        return problem(str(error), "Install the release that last used this database, or a later one.")
    if not applied:
        return ok("the database is empty, and the first start makes its tables")
    if lacking:
        said = f"{len(lacking)} of this release's have not been applied"
        if others := [row["name"] for row in await every(patient.connection, _NOT_OWNED, (schema.ours(),))]:
            return problem(f"{said}, and this role does not own {some(others)}", "Start a server once as their owner.")
        return warning(said, "Run 'sentinel backup FILE'. The next server or command that starts then applies them.")
    return ok(f"all {len(applied)} are applied")


async def secret(patient: Patient | None) -> Results:
    file, from_file = secret_key.key_file(), not secret_key.in_environment()
    try:
        present = secret_key.current()
    except SentinelError as error:
        return problem(str(error), "Put the deployment's key there.")
    found: Results = []
    if from_file and present and file.stat().st_mode & stat.S_IRWXO:
        found += problem(f"other users may read or change {file}", f"chmod 600 '{file}', and think of rotating it.")
    source = str(file) if from_file else secret_key.VARIABLE
    if patient is None or patient.deployment is None:
        untried = f"the key in {source} has no deployment to be tried on"
        return found + (not_run(untried) if present else not_run("there is none yet; the first start makes one"))
    if (keyring := patient.keyring()) is None:
        said = f"the key in {source} does not fit this database" if present else f"there is none in {source}"
        return found + problem(said, str(WrongKey()).partition(". ")[2] + ".")
    if keyring.retiring or keyring.secret != present:
        found += warning("a rotation is unfinished, so the old key opens some content", "sentinel keys rotate-secret")
    return found or ok(f"the key in {source} fits")


async def trail(patient: Patient) -> Results:
    connection = patient.connection
    if (keyring := patient.keyring()) is None:
        return not_run("it needs the secret key")
    if (head := await seals.head(connection, keyring.public_key)) is None:
        return not_run("no record has been sealed yet", "sentinel audit verify")
    checkpoints = await seals.kept_here(connection)
    end_holds = head.signed_by(keyring.public_key) and await kept.borne_out(connection, checkpoints) == set(checkpoints)
    if end_holds and head.seq > _MOST_RECORDS_READ and not patient.whole_trail:
        said = f"of {head.seq:,} records, only the signed end and the kept checkpoints were checked, and they hold"
        return not_run(said, "Give --whole-trail, or run: sentinel audit verify")
    try:
        count = await seals.verify(connection, keyring.public_key, checkpoints)
    except Abandoned as lost:
        return problem(str(lost), "sentinel audit set-aside")
    except Broken as broken:
        remedy = "Keep a backup as evidence, and compare it with an earlier export. After a restore with PostgreSQL's "
        return problem(f"it is broken at {broken}", remedy + "own tools, run: sentinel restore --in-place")
    return ok(f"{count:,} records are intact")


async def api_keys(patient: Patient) -> Results:
    if (config := patient.config) is None:
        return not_run("it needs the configuration")
    active = [key for key in await keys.list_all(patient.connection) if key.state == "active"]
    found: Results = []
    if lacking := config.settings.agents.keys() - {key.name for key in active if key.role is KeyRole.AGENT}:
        found += warning(
            f"no active agent key for {some(lacking)}", f"sentinel keys create {min(lacking)} --role agent"
        )
    if unlisted := {key.name for key in active if key.role is KeyRole.AGENT} - config.settings.agents.keys():
        found += warning(f"every call of {some(unlisted)} is denied", "List each under 'agents', or revoke its keys.")
    lasting = {(key.name, key.role) for key in active if not key.expires_at or key.expires_at > _now() + _SOON}
    if ending := [key for key in active if (key.name, key.role) not in lasting]:
        first = ending[0]
        # A name that has keys of several roles does not say which to rotate.
        which = first.id if any(key.name == first.name and key.role != first.role for key in active) else first.name
        said = f"the last key of {some(key.name for key in ending)} expires within a week"
        found += warning(said, f"sentinel keys rotate {which}")
    return found or ok(f"{len(active)} active")


async def approvers(patient: Patient) -> Results:
    if (config := patient.config) is None:
        return not_run("it needs the configuration")
    if not config.tools:
        return not_needed("no tool is declared")
    oidc = config.settings.console.oidc
    if config.settings.console.enabled and oidc and (oidc.roles.get("approver") or oidc.roles.get("admin")):
        return ok(f"they sign in through {oidc.issuer}, which was not asked how many there are")
    active = [key for key in await keys.list_all(patient.connection) if key.state == "active"]
    people = {key.name for key in active if key.role in (KeyRole.APPROVER, KeyRole.ADMIN)}
    if short := [name for name, tool in config.tools.items() if tool.approvers > len(people)]:
        said = f"too few people have a key ({len(people)}) to approve a held call of {some(short)}"
        return warning(said, "sentinel keys create NAME --role approver")
    return ok(some(people))


async def definitions(patient: Patient) -> Results:
    """As a server last saw them."""
    if (config := patient.config) is None:
        return not_run("it needs the configuration")
    sources = {name: (tool.run.mcp, tool.run.name or name) for name, tool in config.settings.tools.items()}
    if not any(upstream for upstream, _ in sources.values()):
        return not_needed("no tool runs on an MCP server")
    changed = {(pin.upstream, pin.name) for pin in await pins.list_all(patient.connection) if pin.offered_digest}
    if suspended := [name for name, source in sources.items() if source in changed]:
        said = f"calls to {some(suspended)} are denied, as an MCP server has changed the definition"
        return problem(said, f"Read the change, and accept it if it is harmless: sentinel tools show {min(suspended)}")
    return ok("no server has seen one change")


async def advisories(patient: Patient) -> Results:
    query = (
        "SELECT DISTINCT ecosystem FROM registry_packages WHERE id IN (SELECT unnest(packages) FROM registry_watched)"
    )
    if not (used := [row["ecosystem"] for row in await every(patient.connection, query)]):
        return not_needed("no published agent has dependencies; 'sentinel verify' keeps advisories of its own")
    found: Results = []
    for name, source in (await stored_advisories.sources(patient.connection)).items():
        cause = f" ({source.problem})" if source.problem else ""
        if name not in used:
            continue
        if source.synced_at is None:
            found += problem(f"{name} was never synced{cause}, so its users get no badge", "sentinel advisories sync")
        elif source.problem or source.synced_at < _now() - _STALE:
            found += warning(f"{name} was last synced on {source.synced_at:%F}{cause}", "sentinel advisories sync")
        else:
            found += ok(f"{name}: {source.records:,} records, synced on {source.synced_at:%F}")
    return found


async def jobs(patient: Patient) -> Results:
    row = await only(
        patient.connection,
        """
        SELECT (SELECT count(*) FROM procrastinate_jobs WHERE status IN ('todo', 'doing')) AS jobs,
            EXISTS (SELECT FROM procrastinate_workers WHERE last_heartbeat > now() - interval '5 minutes') AS worked
        """,
    )
    if row["jobs"] and not row["worked"]:
        return warning(f"{row['jobs']:,} wait, and no worker is running", "sentinel worker, or: sentinel serve")
    return ok(f"{row['jobs']:,} to do, and a worker is running" if row["worked"] else "none waits")


def _now() -> datetime:
    return datetime.now(UTC)
