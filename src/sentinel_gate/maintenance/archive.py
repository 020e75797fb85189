"""The backup file, format 1: a ZIP archive of each table in PostgreSQL's COPY text, and a signed manifest.

It holds data and no SQL, so it needs no PostgreSQL programs, and moves between major versions.
"""

import hashlib
import json
import shutil
import sys
import tempfile
import zlib
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO, Literal
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from pydantic import BaseModel

from sentinel_gate.errors import SentinelError
from sentinel_gate.store.keyring import Keyring

_MANIFEST, _SIGNATURE, _KEY = "manifest.json", "manifest.sig", "secret.key"
_SIGNED_AS = b"sentinel-backup\n"
_CHUNK = 1 << 20
_LARGEST_MANIFEST = 10_000_000


class Table(BaseModel):
    columns: list[str]
    rows: int
    sha256: str


class Manifest(BaseModel):
    format: Literal[1] = 1
    sentinel_version: str
    made_at: str
    deployment: str
    public_key: str
    migrations: list[int]
    # Whether any server or worker was connected at that moment.
    in_use: bool
    tables: dict[str, Table] = {}
    sequences: dict[str, int] = {}


class Writer:
    def __init__(self, out: BinaryIO) -> None:
        self._zip = ZipFile(out, "w", ZIP_DEFLATED, compresslevel=1)

    def __enter__(self) -> "Writer":
        return self

    def __exit__(self, *_: object) -> None:
        self._zip.close()

    async def add_table(self, name: str, columns: list[str], rows: AsyncIterator[bytes | memoryview]) -> Table:
        digest, count, waiting = hashlib.sha256(), 0, bytearray()
        with self._zip.open(_entry(name), "w", force_zip64=True) as entry:

            def flush() -> None:
                digest.update(waiting)
                entry.write(waiting)
                waiting.clear()

            async for row in rows:
                count += 1
                waiting += row
                if len(waiting) >= _CHUNK:
                    flush()
            flush()
        return Table(columns=columns, rows=count, sha256=digest.hexdigest())

    def finish(self, manifest: Manifest, keyring: Keyring, *, with_secret_key: bool) -> None:
        text = manifest.model_dump_json(indent=1).encode()
        self._zip.writestr(_MANIFEST, text)
        self._zip.writestr(_SIGNATURE, keyring.signing.sign(_SIGNED_AS + text).hex())
        if with_secret_key:
            self._zip.writestr(_KEY, keyring.secret + "\n")


class Reader:
    """`manifest` is signed by the key that it names. Whose key that is, is for the caller to check.

    The file `-` is standard input.
    """

    def __init__(self, file: Path) -> None:
        piped = str(file) == "-"
        self._file = "standard input" if piped else str(file)
        with self._reading(), ExitStack() as opened:
            source = sys.stdin.buffer if piped else opened.enter_context(file.open("rb"))
            if source.isatty():
                raise SentinelError("a backup is not typed in: name a file, or send one to standard input")
            if piped or not source.seekable():
                source = self._spool(source, opened)
            self._zip = opened.enter_context(ZipFile(source))
            text = self._small(_MANIFEST)
            if (found := json.loads(text)["format"]) != 1:
                raise SentinelError(f"{self._file} is a backup of format {found}, which needs a newer Sentinel")
            self.manifest = Manifest.model_validate_json(text)
            signer = Ed25519PublicKey.from_public_bytes(bytes.fromhex(self.manifest.public_key))
            signer.verify(bytes.fromhex(self._small(_SIGNATURE).decode()), _SIGNED_AS + text)
            self.secret_key = self._small(_KEY).decode().strip() if _KEY in self._zip.namelist() else None
            self._opened = opened.pop_all()

    def __enter__(self) -> "Reader":
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def check(self) -> None:
        for name in self.manifest.tables:
            for _ in self.chunks(name):
                pass

    def chunks(self, table: str) -> Iterator[bytes]:
        """Raises at the end if they are not what was signed."""
        digest = hashlib.sha256()
        with self._reading(), self._zip.open(_entry(table)) as entry:
            while chunk := entry.read(_CHUNK):
                digest.update(chunk)
                yield chunk
        if digest.hexdigest() != self.manifest.tables[table].sha256:
            raise SentinelError(f"{self._file} was altered: its table {table} is not what was signed")

    def _spool(self, source: BinaryIO, opened: ExitStack) -> BinaryIO:
        """A ZIP archive is read from its end. The copy has no name, so nobody else can open it, and none is left."""
        try:
            with ExitStack() as filling:
                copy = filling.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(source, copy, _CHUNK)
                copy.flush()
                opened.push(filling.pop_all())
        except OSError as error:
            raise SentinelError(
                f"cannot copy {self._file} to a temporary file: {error.strerror}. Name a file, or set TMPDIR"
            ) from None
        return copy

    def _small(self, name: str) -> bytes:
        with self._zip.open(name) as entry:
            return entry.read(_LARGEST_MANIFEST)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except InvalidSignature:
            raise SentinelError(f"{self._file} was altered: its manifest is not what was signed") from None
        except OSError as error:
            raise SentinelError(f"cannot read {self._file}: {error.strerror}") from None
        except (BadZipFile, KeyError, TypeError, ValueError, EOFError, RuntimeError, zlib.error):
            raise SentinelError(
                f"{self._file} is damaged, cut short, or was not made by 'sentinel backup'. After restoring with "
                "PostgreSQL's own tools, run: sentinel restore --in-place"
            ) from None


def _entry(table: str) -> str:
    return f"tables/{table}.copy"
