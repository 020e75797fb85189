"""A version's source, as a gzipped tar. Its author may be hostile, so all of it is checked before any is unpacked."""

import gzip
import io
import posixpath
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

from sentinel_gate.refusals import Refusal
from sentinel_gate.verify import archive as checked

if TYPE_CHECKING:
    from sentinel_gate.verify.project import Project

_MANIFEST = "manifest.json"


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
            entry.size, entry.mode = len(content), checked.file_mode((project.root / name).stat().st_mode)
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
    settings = " (registry.max_files)", " (registry.max_unpacked_bytes)"
    try:
        for path, entry, content in _entries(archive, checked.Limits(limits.files, limits.unpacked_bytes, *settings)):
            if path == _MANIFEST and content:
                if entry.size > limits.manifest_bytes:
                    raise Refusal(f"{_MANIFEST} is larger than {limits.manifest_bytes:,} bytes")
                manifest = content.read()
    except (checked.Damaged, tarfile.TarError):
        raise Refusal("the upload is not a whole gzipped tar archive; 'sentinel publish' makes one") from None
    if manifest is None:
        raise Refusal(f"the archive has no file {_MANIFEST} at its top; make it with: tar -C FOLDER -czf FILE .")
    return manifest


def unpack(archive: bytes, folder: Path) -> None:
    """For an archive that `inspect` has passed, under whatever limits held then."""
    checked.write(_entries(archive, None), folder)


def _entries(archive: bytes, limits: checked.Limits | None) -> Iterator[checked.Entry]:
    return checked.tar_entries(cast(IO[bytes], gzip.GzipFile(fileobj=io.BytesIO(archive))), limits)
