"""Puts a backup into a database, in one transaction: a restore that fails or is cut short changes nothing."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import psycopg
from psycopg import sql

from sentinel_gate.audit import chain, seals
from sentinel_gate.audit import checkpoints as kept
from sentinel_gate.errors import SentinelError
from sentinel_gate.maintenance import rewind, rotation, schema
from sentinel_gate.maintenance.archive import Manifest, Reader
from sentinel_gate.maintenance.backup import PORTABLE_AND_PATIENT
from sentinel_gate.maintenance.reencryption import reencrypt
from sentinel_gate.maintenance.rewind import Rewound
from sentinel_gate.store import keys, migrate, presence, secret_key
from sentinel_gate.store.audit import timestamp
from sentinel_gate.store.database import Connection, Row, every, one, only
from sentinel_gate.store.keyring import Keyring, fitting

BACKUP_KEY = "SENTINEL_BACKUP_SECRET_KEY"


@dataclass(frozen=True)
class Options:
    replace: bool = False
    # Nothing has happened since the backup, so there is nothing to end.
    moving: bool = False
    revoke_keys: bool = False
    accept_broken_trail: bool = False


@dataclass
class Restored:
    records: int = 0
    broken: str | None = None
    rewound: Rewound = field(default_factory=Rewound)
    keys_revoked: int = 0
    # Active keys that may have been revoked in the lost time: there was no later database to ask.
    keys_in_doubt: list[keys.Key] = field(default_factory=list)
    webhooks: int = 0
    # The backup's key has handed over to this machine's.
    rotated: bool = False
    key_file: Path | None = None
    public_key: str = ""
    lost_checkpoints: list[chain.Checkpoint] = field(default_factory=list)
    set_aside_in: Path | None = None
    # What failed after the commit.
    warnings: list[str] = field(default_factory=list)


def secret_of(public_key: str, included: str | None) -> str:
    """The secret key that a backup was made with.

    Anyone can make a backup that holds its own key, so that one counts only where the operator has named none.
    """
    given = os.environ.get(BACKUP_KEY)
    named = [secret for secret in (secret_key.current(), given and secret_key.checked(given, BACKUP_KEY)) if secret]
    for secret in named or [included or ""]:
        if secret and Keyring(secret).public_key == public_key:
            return secret
    raise SentinelError(
        f"the backup needs the secret key that was in force when it was made, whose public key is {public_key}. Give "
        f"it in {BACKUP_KEY}. After a rotation, look in the files secret.key.until-* of the old SENTINEL_HOME"
        + (". The key inside the backup does not count on a machine that has one of its own" if included else "")
    )


async def restore(
    connection: Connection, backup: Reader | None, options: Options, say: Callable[[str], None]
) -> Restored:
    """Without `backup`, the database has been restored by other means, and gets the same safeguards.

    `say` is told of the commit, before anything else can fail.
    """
    manifest, included = (backup.manifest, backup.secret_key) if backup else (None, None)
    await connection.execute(PORTABLE_AND_PATIENT)
    async with connection.transaction():
        if not await presence.exclude_others(connection):
            raise SentinelError("a server, worker or command is using this database: stop them all first")
        later_keys = await _load(connection, backup, options) if backup else None
        if not await migrate.applied(connection) or await one(connection, "SELECT FROM deployment") is None:
            raise SentinelError("no server has used this database, so it is not a restored one")
        await migrate.migrate(connection)
        deployment = await only(connection, "UPDATE deployment SET era = gen_random_uuid() RETURNING *")
        keyring = fitting(secret_of(deployment["public_key"], included), deployment)
        assert keyring is not None
        restored = await _settle(connection, keyring, manifest, later_keys, options)
        if (own := secret_key.current()) is None:
            secret_key.propose(keyring.secret)
        elif own != keyring.secret:
            # Or going back in time would bring back a key that was retired, perhaps because it had leaked.
            keyring, restored.rotated = await rotation.hand_over(connection, keyring, own), True
        await presence.join(connection)
    say(f"Restored the backup of {manifest.made_at}." if manifest else "The safeguards of a restore are in force.")
    restored.public_key = keyring.public_key
    if own is None:
        try:
            rotation.put_key_in_place()
            restored.key_file = secret_key.key_file()
        except SentinelError as error:
            restored.warnings.append(str(error))
    try:
        await _renew_checkpoints(connection, keyring, restored)
        await reencrypt(connection, keyring)
        await connection.execute(sql.SQL("ANALYZE {}").format(schema.listed(await schema.tables(connection))))
    except psycopg.Error as error:
        cause = error.diag.message_primary or type(error).__name__
        restored.warnings.append(f"the database failed afterwards ({cause}). To see what is left: sentinel doctor")
    return restored


async def _renew_checkpoints(connection: Connection, keyring: Keyring, restored: Restored) -> None:
    file = await seals.kept_file(connection)
    try:
        if restored.lost_checkpoints:
            restored.set_aside_in = kept.set_aside(file, restored.lost_checkpoints)
    except OSError as error:
        restored.warnings.append(
            f"the checkpoints that are ahead of the trail could not be moved out of {file} ({error.strerror}). Mend "
            "that, and run: sentinel audit set-aside"
        )
    if failure := await rotation.keep_checkpoint(connection, keyring):
        restored.warnings.append(failure)


async def _load(connection: Connection, backup: Reader, options: Options) -> list[Row] | None:
    """Gives the API keys of the database that it replaces, if that is the same deployment."""
    manifest = backup.manifest
    secret_of(manifest.public_key, backup.secret_key)
    try:
        migrate.lacking(manifest.migrations)
    except SentinelError:
        raise SentinelError(f"the backup was made by a newer Sentinel ({manifest.sentinel_version}): upgrade") from None
    later_keys = await _clear(connection, manifest, options)
    await migrate.migrate(connection, just=manifest.migrations)
    tables = await schema.tables(connection)
    if missing := manifest.tables.keys() - tables.keys():
        raise SentinelError(f"the backup has a table that this Sentinel does not know ({min(missing)}): upgrade")
    await _set_triggers(connection, tables, "DISABLE")
    await connection.execute(sql.SQL("TRUNCATE {}").format(schema.listed(tables)))
    for name in (name for name in tables if name in manifest.tables):
        columns = schema.listed(manifest.tables[name].columns)
        query = sql.SQL("COPY {} ({}) FROM STDIN").format(sql.Identifier(name), columns)
        async with connection.cursor() as cursor, cursor.copy(query) as copy:
            for chunk in backup.chunks(name):
                await copy.write(chunk)
    await _set_triggers(connection, tables, "ENABLE")
    for name, value in manifest.sequences.items():
        await connection.execute("SELECT setval(quote_ident(%s), %s)", (name, value))
    return later_keys


async def _clear(connection: Connection, manifest: Manifest, options: Options) -> list[Row] | None:
    if not (applied := await migrate.applied(connection)):
        return None
    migrate.lacking(applied)
    records = (await only(connection, "SELECT count(*) FROM audit_records"))["count"]
    if records and not options.replace:
        raise SentinelError(
            f"this database is a deployment's, with {records:,} audit records. Restore into an empty one, or give "
            "--replace to delete all that it holds: make a backup of it first"
        )
    same = await one(connection, "SELECT FROM deployment WHERE id::text = %s", (manifest.deployment,)) is not None
    ahead = same and records >= manifest.tables["audit_records"].rows
    if options.moving and ahead and records > manifest.tables["audit_records"].rows:
        raise _not_a_move("this database has records from after it")
    later_keys = await every(connection, "SELECT id, revoked_at, expires_at FROM api_keys") if ahead else None
    await schema.drop(connection)
    return later_keys


async def _set_triggers(connection: Connection, tables: dict[str, list[str]], action: str) -> None:
    for name in tables:
        await connection.execute(
            sql.SQL("ALTER TABLE {} {} TRIGGER USER").format(sql.Identifier(name), sql.SQL(action))
        )


async def _settle(
    connection: Connection, keyring: Keyring, manifest: Manifest | None, later_keys: list[Row] | None, options: Options
) -> Restored:
    restored = Restored(webhooks=await rewind.count_webhooks(connection))
    sealed = await seals.head(connection, keyring.public_key)
    checkpoints = await seals.kept_here(connection)
    await seals.seal_waiting(connection, keyring)
    try:
        reached = [each for each in checkpoints if sealed and each.seq <= sealed.seq]
        restored.records = await seals.verify(connection, keyring.public_key, reached)
    except chain.Broken as broken:
        if not options.accept_broken_trail:
            raise SentinelError(
                f"nothing was changed, as the restored audit trail is broken at {broken}. Use an earlier backup, or "
                "give --accept-broken-trail"
            ) from None
        restored.broken = str(broken)
    borne_out = await kept.borne_out(connection, checkpoints)
    restored.lost_checkpoints = [each for each in checkpoints if each not in borne_out]
    if options.moving and restored.lost_checkpoints:
        raise _not_a_move("this machine has kept checkpoints from after it")
    if options.moving and manifest and manifest.in_use:
        raise _not_a_move("a server or worker was running when it was made")
    if not options.moving:
        restored.rewound = await rewind.rewind(connection, keyring)
    restored.keys_revoked = await rewind.end_keys(connection, later_keys or [], every_key=options.revoke_keys)
    if later_keys is None and not options.moving:
        restored.keys_in_doubt = [key for key in await keys.list_all(connection) if key.state == "active"]
    detail = {
        "at": timestamp(datetime.now(UTC)),
        "backup_made_at": manifest and manifest.made_at,
        "intact_to": min([sealed.seq if sealed else 0, *(each.seq - 1 for each in restored.lost_checkpoints)]),
        "moving": options.moving,
        "broken": restored.broken,
        "ended": {**vars(restored.rewound), "keys": restored.keys_revoked},
    }
    await seals.append_signed(connection, keyring, chain.RESTORED, detail)
    return restored


def _not_a_move(why: str) -> SentinelError:
    return SentinelError(f"--moving needs a backup after which nothing happened, and {why}. Nothing was changed")
