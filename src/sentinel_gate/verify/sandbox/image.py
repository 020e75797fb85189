"""The private copy of a project that a sandbox unpacks. It has no name on disk, so no crash can leave it behind."""

import io
import os
import tarfile
import tempfile
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import BinaryIO, Self

from sentinel_gate.verify.project import Project

_MAX_FILE_BYTES = 256 * 2**20
_MODIFIED = 1_700_000_000  # any fixed date after 1980, before which a wheel cannot be built


class Image:
    def __init__(self, kept: Path | None = None) -> None:
        """Empty, or the image that was saved at `kept`."""
        self.file = kept.open("rb", buffering=0) if kept else tempfile.TemporaryFile(buffering=0)  # noqa: SIM115

    @classmethod
    def of(cls, project: Project, extra: Mapping[str, str] | None = None) -> "Image":
        """Only what the static stage was shown, under `app`; and `extra` files beside it."""
        image = cls()
        with tarfile.open(fileobj=image.file, mode="w|") as archive:
            for folder in ("app", "home"):
                archive.addfile(_member(folder, tarfile.DIRTYPE, 0o755))
            for name in project.files:
                content = project.read_bytes(name, _MAX_FILE_BYTES)
                _add(archive, f"app/{name}", content, 0o755 if project.is_executable(name) else 0o644)
            for name, target in project.folder_links.items():
                link = _member(f"app/{name}", tarfile.SYMTYPE, 0o777)
                link.linkname = os.path.relpath(f"/{target}", PurePosixPath("/", name).parent)
                archive.addfile(link)
            for name, text in (extra or {}).items():
                _add(archive, name, text.encode(), 0o644)
        return image

    @property
    def size(self) -> int:
        return os.fstat(self.file.fileno()).st_size

    def reopened(self) -> BinaryIO:
        """Read-only, and with a position of its own."""
        return io.FileIO(f"/proc/self/fd/{self.file.fileno()}")

    def read(self, name: str, limit: int) -> bytes | None:
        """A regular file of the project, from an image that a sandbox exported. None if it is absent or too large."""
        with self.reopened() as file, tarfile.open(fileobj=file, mode="r|") as archive:
            for member in archive:
                if member.name == f"./app/{name}" and member.isreg() and member.size <= limit:
                    return content.read() if (content := archive.extractfile(member)) else None
        return None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.file.close()


def _member(name: str, kind: bytes, mode: int) -> tarfile.TarInfo:
    member = tarfile.TarInfo(name)
    member.type, member.mode, member.mtime = kind, mode, _MODIFIED
    return member


def _add(archive: tarfile.TarFile, name: str, content: bytes, mode: int) -> None:
    member = _member(name, tarfile.REGTYPE, mode)
    member.size = len(content)
    archive.addfile(member, io.BytesIO(content))
