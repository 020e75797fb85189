"""Where this machine has the secret key: `SENTINEL_SECRET_KEY`, or else the file secret.key in the state folder."""

import os
import secrets
from datetime import UTC, datetime
from pathlib import Path

from sentinel_gate.errors import SentinelError
from sentinel_gate.host.files import flush_folder, written_whole
from sentinel_gate.host.home import make_folder, sentinel_home
from sentinel_gate.host.locks import exclusive

VARIABLE = "SENTINEL_SECRET_KEY"
_SHORTEST = 16


def key_file() -> Path:
    return sentinel_home() / "secret.key"


def in_environment() -> bool:
    return bool(os.environ.get(VARIABLE))


def current() -> str | None:
    return checked(os.environ[VARIABLE], VARIABLE) if in_environment() else _read(key_file())


def checked(secret: str, source: object) -> str:
    if len(secret.strip()) < _SHORTEST:
        raise SentinelError(
            f"the secret key needs at least {_SHORTEST} characters, and {source} has fewer; try: openssl rand -hex 32"
        )
    return secret.strip()


def random() -> str:
    return secrets.token_hex(32)


def generate() -> str:
    """The key in the file, which is made if no other process has made it meanwhile."""
    file = key_file()
    with exclusive(make_folder(file.parent) / "secret.lock"):
        if (secret := _read(file)) is None:
            _write(file, secret := random())
    return secret


def propose(secret: str) -> None:
    """Put a key on the disk before the database depends on it, so that no crash can lose it."""
    _write(_next_file(), secret)


def proposed() -> str | None:
    return None if in_environment() else _read(_next_file())


def adopt() -> Path | None:
    """Make the proposed key the current one. Gives the file of the key before it, which older backups still need."""
    file, former = key_file(), None
    with exclusive(file.with_name("secret.lock")):
        if _next_file().exists():
            if (secret := _read(file)) is not None:
                former = file.with_name(f"secret.key.until-{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}")
                _write(former, secret)
            _next_file().replace(file)
            flush_folder(file.parent)
    return former


def _next_file() -> Path:
    return sentinel_home() / "secret.key.next"


def _read(file: Path) -> str | None:
    try:
        text = file.read_text("utf-8-sig")
    except FileNotFoundError:
        return None
    except (OSError, UnicodeDecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise SentinelError(f"cannot read the secret key in {file}: {cause}") from None
    return checked(text, file) if text else None


def _write(file: Path, secret: str) -> None:
    try:
        make_folder(file.parent)
        with written_whole(file, like=key_file()) as out:
            out.write(f"{secret}\n".encode())
    except OSError as error:
        raise SentinelError(f"cannot write {file}: {error.strerror}; set SENTINEL_HOME or {VARIABLE}") from None
