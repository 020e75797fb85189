"""A version's source, as a gzipped tar. Its author may be hostile, so all of it is checked before any is unpacked."""

import gzip
import io
import posixpath
import shutil
import tarfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

from sentinel_gate.refusals import Refusal

if TYPE_CHECKING:
    from sentinel_gate.verify.project import Project

_MANIFEST = "manifest.json"
_LONGEST_PATH, _LONGEST_NAME = 1024, 255
# What an entry's headers may take, with the reader's buffer. tarfile reads a header whole, whatever size it claims.
_HEADER_BYTES = 32 * 1024


class PastLimit(Refusal):
    status = 413


@dataclass(frozen=True)
class Limits:
    files: int
    unpacked_bytes: int
    manifest_bytes: int


def pack(project: "Project") -> bytes:
    """Just what verification would read, so that the source's digest is the same on both sides."""
    packed = io.BytesIO()
    with gzip.GzipFile("", "wb", 6, packed, mtime=0) as zipped, tarfile.open(fileobj=zipped, mode="w|") as archive:
        for name in project.files:
            content = project.read_bytes(name, limit=2**31)
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(content), _mode((project.root / name).stat().st_mode)
            archive.addfile(entry, io.BytesIO(content))
        for name, target in project.folder_links.items():
            entry = tarfile.TarInfo(name)
            entry.type = tarfile.SYMTYPE
            entry.linkname = posixpath.relpath(f"/{target}", posixpath.dirname(f"/{name}"))
            archive.addfile(entry)
        # A link to an empty folder would otherwise arrive broken.
        for target in sorted(set(project.folder_links.values())):
            entry = tarfile.TarInfo(target)
            entry.type = tarfile.DIRTYPE
            archive.addfile(entry)
    return packed.getvalue()


def inspect(archive: bytes, limits: Limits) -> bytes:
    """Refuses an archive that is unsafe or too large, and writes nothing. Gives its manifest."""
    manifest = None
    for path, entry, content in _entries(archive, limits):
        if path == _MANIFEST and content:
            if entry.size > limits.manifest_bytes:
                raise Refusal(f"{_MANIFEST} is larger than {limits.manifest_bytes:,} bytes")
            try:
                manifest = content.read()
            except tarfile.TarError:
                raise _not_an_archive() from None
    if manifest is None:
        raise Refusal(f"the archive has no file {_MANIFEST} at its top; make it with: tar -C FOLDER -czf FILE .")
    return manifest


def unpack(archive: bytes, folder: Path) -> None:
    """For an archive that `inspect` has passed, under whatever limits held then."""
    for path, entry, content in _entries(archive, None):
        target = folder / path
        target.parent.mkdir(parents=True, exist_ok=True)
        if content:
            with target.open("xb") as file:
                shutil.copyfileobj(content, file)
            target.chmod(_mode(entry.mode))
        elif entry.issym():
            target.symlink_to(entry.linkname)
        else:
            target.mkdir(exist_ok=True)


def _mode(mode: int) -> int:
    return 0o755 if mode & 0o100 else 0o644


class _Rationed:
    """Decompresses no more than the entries so far have declared."""

    def __init__(self, archive: bytes) -> None:
        self._stream = gzip.GzipFile(fileobj=io.BytesIO(archive))
        self.allowed = _HEADER_BYTES

    def read(self, size: int) -> bytes:
        if self._stream.tell() > self.allowed:
            raise Refusal("the archive holds more data than its entries declare")
        try:
            return self._stream.read(size)
        except (OSError, EOFError, zlib.error):
            raise _not_an_archive() from None


def _not_an_archive() -> Refusal:
    return Refusal("the upload is not a whole gzipped tar archive; 'sentinel publish' makes one")


def _entries(archive: bytes, limits: Limits | None) -> Iterator[tuple[str, tarfile.TarInfo, IO[bytes] | None]]:
    stream, tree, count, size = _Rationed(archive), _Tree(), 0, 0
    try:
        with tarfile.open(fileobj=cast(IO[bytes], stream), mode="r|") as reader:
            for entry in reader:
                path = tree.add(entry)
                count, size = count + 1, size + entry.size
                if limits and max(count, len(tree)) > limits.files:
                    raise PastLimit(
                        f"the archive has more than {limits.files:,} files and folders (registry.max_files)"
                    )
                if limits and size > limits.unpacked_bytes:
                    most = f"{limits.unpacked_bytes:,} bytes (registry.max_unpacked_bytes)"
                    raise PastLimit(f"unpacked, the archive is larger than the limit of {most}")
                stream.allowed = entry.offset_data + entry.size + _HEADER_BYTES
                yield path, entry, reader.extractfile(entry) if entry.isreg() else None
        # To the end, where gzip keeps its checksum.
        while stream.read(tarfile.RECORDSIZE):
            pass
    except (tarfile.TarError, ValueError, RecursionError):
        raise _not_an_archive() from None


class _Tree:
    """The paths so far. Nothing lies under a link, so a path's own text says where it leads."""

    def __init__(self) -> None:
        self._is_folder: dict[str, bool] = {}

    def __len__(self) -> int:
        return len(self._is_folder)

    def add(self, entry: tarfile.TarInfo) -> str:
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
        if not path or path in self._is_folder:
            raise _refusal(entry, "is in the archive twice")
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
