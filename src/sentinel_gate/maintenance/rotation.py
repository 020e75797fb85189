"""Replaces the deployment's secret key.

The hand-over is one short transaction. From its commit on only the new key fits the database, and the old one is kept
inside it, encrypted, until `reencryption` has found no more content that needs it. A rotation that is cut short
therefore either did not happen, or leaves a deployment that works, and is finished by running it again.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from sentinel_gate.audit import chain, seals
from sentinel_gate.audit import checkpoints as kept
from sentinel_gate.errors import SentinelError
from sentinel_gate.maintenance.reencryption import reencrypt
from sentinel_gate.store import presence, secret_key
from sentinel_gate.store.database import Connection, one
from sentinel_gate.store.keyring import Keyring, WrongKey, fitting, open_keyring

NEW_KEY = "SENTINEL_NEW_SECRET_KEY"


@dataclass(frozen=True)
class Rotated:
    public_key: str
    # False where this run only finished an earlier one, or found it finished.
    handed_over: bool
    reencrypted: int
    former_key_file: Path | None = None


async def rotate(
    connection: Connection, url: str, *, force: bool, say: Callable[[str], None], warn: Callable[[str], None]
) -> Rotated:
    """With `force`, running servers and workers are cut off. `say` is told when new ones may start."""
    given = os.environ.get(NEW_KEY)
    given = given and secret_key.checked(given, NEW_KEY)
    await presence.join(connection)
    if (deployment := await one(connection, "SELECT * FROM deployment")) is None:
        raise SentinelError("no server has used this database, so it has no secret key yet")
    # Where the key is in a file, opening it also puts a key in place that a crash left beside it.
    keyring = (secret_key.in_environment() and fitting(given, deployment)) or await open_keyring(connection)
    if keyring.secret == given or keyring.retiring:
        finished = await reencrypt(connection, keyring)
        if given in (None, "", keyring.secret):
            return Rotated(keyring.public_key, False, finished)
    if not given and secret_key.in_environment():
        raise SentinelError(
            f"the secret key comes from {secret_key.VARIABLE}, which only you can change. Make a new one "
            f"(openssl rand -hex 32), store it where you keep your secrets, and give it in {NEW_KEY}"
        )
    successor = _succeeding(keyring, given or secret_key.random())
    async with connection.transaction():
        await _keep_others_out(connection, url, force=force)
        if not secret_key.in_environment():
            secret_key.propose(successor.secret)
        await _hand_over(connection, keyring, successor)
    say("The new key is in force, and servers may start with it. Encrypting the stored content anew...")
    try:
        former = None if secret_key.in_environment() else put_key_in_place()
    except SentinelError as error:
        raise SentinelError(f"{error}. Then run this again, to finish") from None
    if failure := await keep_checkpoint(connection, successor):
        warn(failure)
    return Rotated(successor.public_key, True, await reencrypt(connection, successor), former)


def put_key_in_place() -> Path | None:
    """After the commit, as `secret_key.adopt`. Whoever next opens the database tries again."""
    try:
        return secret_key.adopt()
    except (OSError, SentinelError) as error:
        file, cause = secret_key.key_file(), error.strerror if isinstance(error, OSError) else error
        raise SentinelError(
            f"the key in force is in {file}.next, and could not be moved to {file} ({cause}). Keep both files, and "
            "mend that: the next server or command then moves it"
        ) from None


async def keep_checkpoint(connection: Connection, keyring: Keyring) -> str | None:
    """After the commit, a file that cannot be written must not stop the rest. Gives a warning if so."""
    file = await seals.kept_file(connection)
    try:
        if head := await seals.head(connection, keyring.public_key):
            kept.keep(file, head)
    except OSError as error:
        return (
            f"no checkpoint was kept, as {file} cannot be written ({error.strerror}). Mend that, and keep one "
            "elsewhere: sentinel audit checkpoint"
        )
    return None


async def hand_over(connection: Connection, keyring: Keyring, secret: str) -> Keyring:
    """For a caller that keeps all others out, in its transaction, and runs `reencrypt` afterwards."""
    await reencrypt(connection, keyring)
    successor = _succeeding(keyring, secret)
    await _hand_over(connection, keyring, successor)
    return successor


def _succeeding(keyring: Keyring, secret: str) -> Keyring:
    signers = [*keyring.inheritance.signers, keyring.public_key]
    successor = Keyring(secret, replace(keyring.inheritance, signers=signers, retiring=keyring.secret))
    if successor.public_key in signers:
        raise SentinelError("this deployment has retired that secret key, and never goes back to one: use another")
    return successor


async def _hand_over(connection: Connection, keyring: Keyring, successor: Keyring) -> None:
    if await seals.signer(connection) != keyring.public_key:
        raise WrongKey
    await seals.append_signed(connection, keyring, chain.KEY_ROTATED, {}, successor)
    await connection.execute(
        "UPDATE deployment SET public_key = %s, sealed_inheritance = %s",
        (successor.public_key, successor.sealed_inheritance()),
    )


async def _keep_others_out(connection: Connection, url: str, *, force: bool) -> None:
    if force:
        await presence.cut_off_others(connection, url)
    elif not await presence.exclude_others(connection):
        raise SentinelError(
            "a server, worker or command is using the present key, so nothing was changed. Stop them first, or give "
            "--force: they then refuse every request until they are restarted with the new key"
        )
