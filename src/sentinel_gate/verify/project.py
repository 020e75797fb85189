"""The files of the project under test. Its author may be hostile, so every read goes through here."""

import hashlib
import io
import json
import os
import re
import stat
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from sentinel_gate.errors import SentinelError

MAX_FILES = 100_000
MAX_PROJECT_BYTES = 2 * 2**30
MAX_FILE_BYTES = 64 * 2**20

# Made by tools, not by the author. What is left out here is left out of the sandbox too, so it never runs.
_TOOL_FOLDERS = {".git", ".hg", ".svn", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis"}
_NOT_TEXT = re.compile("[\ud800-\udfff]")


class Unreadable(SentinelError):
    """A file that cannot be read. The message names it and the cause."""


@dataclass(frozen=True)
class Project:
    root: Path
    files: tuple[str, ...]
    """Sorted, relative, with forward slashes: regular files, and links to files inside the project."""
    folder_links: Mapping[str, str]
    """Links to folders inside the project, and their targets from the root. They are not walked twice."""
    left_out: Mapping[str, str]
    """What was not listed, and why."""
    added: Mapping[str, bytes] = field(default_factory=dict)
    """The content of files that Sentinel supplies, such as a lockfile. They are listed, and are not on disk."""

    @classmethod
    def empty(cls) -> "Project":
        return cls(Path(os.devnull), (), {}, {})

    @classmethod
    def of_file(cls, path: Path) -> "Project":
        """One file, without what lies beside it. It keeps the name that it was given by, even if that is a link."""
        try:
            with path.open("rb") as file:
                content = file.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            raise Unreadable(f"{path} cannot be read: {error.strerror}") from error
        return cls(path.absolute().parent, (path.name,), {}, {}, {path.name: content})

    def with_files(self, texts: Mapping[str, str]) -> "Project":
        added = {name: text.encode() for name, text in texts.items()}
        return replace(self, files=tuple(sorted({*self.files, *added})), added={**self.added, **added})

    @classmethod
    def open(cls, path: Path) -> "Project":
        root = path.resolve()
        if not root.is_dir():
            raise SentinelError(f"{path} is not a folder; give the folder that holds the agent's source")
        files: list[str] = []
        folder_links: dict[str, str] = {}
        left_out: dict[str, str] = {}
        total, pending = 0, [""]
        while pending:
            for entry in _entries(root, prefix := pending.pop()):
                name = prefix + entry.name
                if entry.name in _TOOL_FOLDERS:
                    continue
                if _NOT_TEXT.search(entry.name):
                    raise SentinelError(f"the name {name!r} is not UTF-8 text; rename it")
                target = Path(os.path.realpath(entry)) if entry.is_symlink() else Path(entry)
                if not target.is_relative_to(root):
                    left_out[name] = "a link out of the project"
                elif target.is_file():
                    files.append(name)
                    total += target.stat().st_size
                elif not target.is_dir():
                    left_out[name] = "not a regular file"
                elif entry.is_symlink():
                    folder_links[name] = target.relative_to(root).as_posix()
                elif _holds_installed_packages(target):
                    left_out[name] = "installed packages"
                else:
                    pending.append(f"{name}/")
                if len(files) + len(pending) > MAX_FILES or total > MAX_PROJECT_BYTES:
                    raise SentinelError(
                        f"{path} holds more than {MAX_FILES:,} files or {MAX_PROJECT_BYTES >> 30} GiB; "
                        "give the folder of one agent, without its data"
                    )
        return cls(root, tuple(sorted(files)), dict(sorted(folder_links.items())), dict(sorted(left_out.items())))

    def __contains__(self, name: str) -> bool:
        return name in self._listed

    def read_bytes(self, name: str, limit: int = MAX_FILE_BYTES) -> bytes:
        with self._open(name) as file:
            if file.seek(0, os.SEEK_END) > limit:
                raise Unreadable(f"{name} is larger than {limit / 2**20:g} MiB")
            file.seek(0)
            return file.read()

    def is_executable(self, name: str) -> bool:
        return name not in self.added and bool((self.root / name).stat().st_mode & 0o100)

    def read_text(self, name: str, limit: int = MAX_FILE_BYTES) -> str:
        return decode(self.read_bytes(name, limit), name)

    @cached_property
    def digest(self) -> str:
        """`sha256:` and a hash of every listed name and its content."""
        contents = dict(self.folder_links)
        for name in self.files:
            with self._open(name) as file:
                contents[name] = hashlib.file_digest(file, "sha256").hexdigest()
        return "sha256:" + hashlib.sha256(json.dumps(contents, sort_keys=True).encode()).hexdigest()

    @cached_property
    def _listed(self) -> frozenset[str]:
        return frozenset(self.files)

    def _open(self, name: str) -> io.BufferedReader | io.BytesIO:
        if name in self.added:
            return io.BytesIO(self.added[name])
        try:
            target = Path(os.path.realpath(self.root / name))
            if not target.is_relative_to(self.root):
                raise Unreadable(f"{name} leads out of the project")
            if not stat.S_ISREG(target.stat().st_mode):
                raise Unreadable(f"{name} is not a regular file")
            return target.open("rb")
        except OSError as error:
            raise Unreadable(f"{name} cannot be read: {error.strerror}") from error
        except ValueError as error:
            raise Unreadable(f"{name} is not a valid file name") from error


def decode(data: bytes, name: str) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a BOM, as text with `\\n` line ends."""
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding=json.detect_encoding(data)).read()
    except UnicodeError as error:
        raise Unreadable(f"{name} is not UTF-8 or UTF-16 text; save it as UTF-8") from error


def _entries(root: Path, folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(root / folder) as entries:
            return list(entries)
    except OSError as error:
        raise Unreadable(f"the folder {folder or root} cannot be read: {error.strerror}") from error


def _holds_installed_packages(folder: Path) -> bool:
    if folder.name == "node_modules":
        return True
    # A marker file alone would let an author hide any folder.
    return (folder / "pyvenv.cfg").is_file() and any(
        next(folder.glob(pattern), None) for pattern in ("lib/*/site-packages", "Lib/site-packages")
    )
