"""Reads tar and zip archives whose author may be hostile. Each entry is checked before it is handed on."""

import bz2
import gzip
import lzma
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, cast

from sentinel_gate.refusals import Refusal

Entry = tuple[str, tarfile.TarInfo, IO[bytes] | None]
"""A safe relative path, what is there, and a regular file's content."""

_LONGEST_PATH, _LONGEST_NAME = 1024, 255
# What an entry's headers may take, with the reader's buffer. tarfile reads a header whole, whatever size it claims.
_HEADER_BYTES = 32 * 1024
_DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}


class PastLimit(Refusal):
    status = 413


class Damaged(Refusal):
    def __init__(self) -> None:
        super().__init__("it is not a whole tar or zip archive")


@dataclass(frozen=True)
class Limits:
    files: int
    unpacked_bytes: int
    files_setting: str = ""
    """For a message: where the limit can be changed."""
    bytes_setting: str = ""


def extract(file: IO[bytes], folder: Path, limits: Limits) -> None:
    """Unpacks a zip, or a tar with any usual compression. As for npm and pip, a repeated file's last copy counts."""
    start = file.read(8)
    file.seek(0)
    if start.startswith(b"PK"):
        write(_zip_entries(file, limits), folder)
    else:
        opener = next((each for magic, each in _DECOMPRESSORS.items() if start.startswith(magic)), None)
        write(tar_entries(opener(file) if opener else file, limits, repeats=True), folder)


def write(entries: Iterable[Entry], folder: Path) -> None:
    for path, entry, content in entries:
        target = folder / path
        target.parent.mkdir(parents=True, exist_ok=True)
        if content:
            with target.open("wb") as file:
                try:
                    shutil.copyfileobj(content, file)
                except (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error):
                    raise Damaged from None
            target.chmod(file_mode(entry.mode))
        elif entry.issym():
            target.symlink_to(entry.linkname)
        else:
            target.mkdir(exist_ok=True)


def file_mode(mode: int) -> int:
    return 0o755 if mode & 0o100 else 0o644


def tar_entries(decompressed: IO[bytes], limits: Limits | None, *, repeats: bool = False) -> Iterator[Entry]:
    stream, tree = _Rationed(decompressed), _Tree(limits, repeats=repeats)
    try:
        with tarfile.open(fileobj=cast(IO[bytes], stream), mode="r|") as reader:
            for entry in reader:
                path = tree.add(entry)
                stream.allowed = entry.offset_data + entry.size + _HEADER_BYTES
                yield path, entry, reader.extractfile(entry) if entry.isreg() else None
        # To the end, where gzip keeps its checksum.
        while stream.read(tarfile.RECORDSIZE):
            pass
    except (tarfile.TarError, ValueError, RecursionError):
        raise Damaged from None


def _zip_entries(file: IO[bytes], limits: Limits) -> Iterator[Entry]:
    """A zip lists its entries first, so all are checked before any is read. None gives more bytes than it declares."""
    tree = _Tree(limits, repeats=True)
    try:
        with zipfile.ZipFile(file) as reader:
            members = [(_as_tar_entry(reader, member), member) for member in reader.infolist()]
            for path, entry, member in [(tree.add(entry), entry, member) for entry, member in members]:
                with reader.open(member) as content:
                    yield path, entry, content if entry.isreg() else None
    except (zipfile.BadZipFile, ValueError, EOFError, OSError, NotImplementedError, zlib.error):
        raise Damaged from None


def _as_tar_entry(reader: zipfile.ZipFile, member: zipfile.ZipInfo) -> tarfile.TarInfo:
    # Some Windows tools write backslashes.
    entry = tarfile.TarInfo(member.filename.replace("\\", "/"))
    entry.size, entry.mode = member.file_size, member.external_attr >> 16
    # The library expands the other methods without a bound on memory.
    if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise _refusal(entry, "is encrypted, or compressed by a method other than Deflate")
    if entry.name.endswith("/"):
        entry.type = tarfile.DIRTYPE
    elif stat.S_ISLNK(entry.mode):
        with reader.open(member) as link:
            entry.type, entry.linkname = tarfile.SYMTYPE, link.read(_LONGEST_PATH + 1).decode()
    return entry


class _Rationed:
    """Decompresses no more than the entries so far have declared."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.allowed = _HEADER_BYTES

    def read(self, size: int) -> bytes:
        if self._stream.tell() > self.allowed:
            raise Refusal("the archive holds more data than its entries declare")
        try:
            return self._stream.read(size)
        except (OSError, EOFError, zlib.error, lzma.LZMAError):
            raise Damaged from None


class _Tree:
    """The paths so far. Nothing lies under a link, so a path's own text says where it leads."""

    def __init__(self, limits: Limits | None, *, repeats: bool) -> None:
        self._limits, self._repeats = limits, repeats
        self._is_folder: dict[str, bool] = {}
        self._files: set[str] = set()
        self._entries = self._bytes = 0

    def add(self, entry: tarfile.TarInfo) -> str:
        """The entry's path, once it is known to be safe and within the limits."""
        path = self._place(entry)
        self._entries, self._bytes = self._entries + 1, self._bytes + entry.size
        if (limits := self._limits) and max(self._entries, len(self._is_folder)) > limits.files:
            raise PastLimit(f"the archive has more than {limits.files:,} files and folders{limits.files_setting}")
        if limits and self._bytes > limits.unpacked_bytes:
            most = f"{limits.unpacked_bytes:,} bytes{limits.bytes_setting}"
            raise PastLimit(f"unpacked, the archive is larger than the limit of {most}")
        return path

    def _place(self, entry: tarfile.TarInfo) -> str:
        steps = _steps(entry.name, entry)
        if entry.name.startswith("/") or ".." in steps:
            raise _refusal(entry, "leads outside the archive")
        if entry.issym():
            _check_link(entry, len(steps) - 1)
        elif entry.islnk():
            raise _refusal(entry, "is a hard link; make the archive with tar's --hard-dereference")
        elif not (entry.isreg() or entry.isdir()) or entry.issparse() or entry.size < 0:
            raise _refusal(entry, "is not a plain file, a folder or a symbolic link")
        path = "/".join(steps)
        parent = path.rpartition("/")[0]
        while parent and parent not in self._is_folder:
            self._is_folder[parent] = True
            parent = parent.rpartition("/")[0]
        if parent and not self._is_folder[parent]:
            raise _refusal(entry, "lies under a file or a link")
        if entry.isdir() and (not path or self._is_folder.setdefault(path, True)):
            return path
        is_repeat = self._repeats and entry.isreg() and path in self._files
        if not path or (path in self._is_folder and not is_repeat):
            raise _refusal(entry, "is in the archive twice")
        if entry.isreg():
            self._files.add(path)
        self._is_folder[path] = False
        return path


def _check_link(entry: tarfile.TarInfo, depth: int) -> None:
    steps = _steps(entry.linkname, entry)
    climbs = steps.count("..")
    # A `..` after a name could climb out of wherever that name, being a link itself, leads.
    if not entry.linkname or entry.linkname.startswith("/") or climbs > depth or ".." in steps[climbs:]:
        raise _refusal(entry, "is a link that may lead outside the archive")


def _steps(path: str, entry: tarfile.TarInfo) -> list[str]:
    raw = path.encode(errors="surrogateescape")
    if b"\0" in raw or len(raw) > _LONGEST_PATH or max(map(len, raw.split(b"/"))) > _LONGEST_NAME:
        raise _refusal(entry, "has a name that is too long, or holds a NUL")
    return [step for step in path.split("/") if step not in ("", ".")]


def _refusal(entry: tarfile.TarInfo, fault: str) -> Refusal:
    return Refusal(f"the entry {entry.name[:200]!a} {fault}")
