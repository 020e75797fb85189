"""Notices that the configuration's files have changed, and reads them only once their writer is done."""

import errno
import fcntl
import os
import signal
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from sentinel_gate.config.document import read_file
from sentinel_gate.config.load import Configuration, assemble
from sentinel_gate.config.variables import Variables
from sentinel_gate.errors import SentinelError

_NEEDS_RESTART = ". A running process cannot see a variable that is set later, so this change takes a restart"


@dataclass
class Reading:
    """One attempt to read a newer configuration than the one `in_force`. It ends in a `config`, or a `fault`."""

    in_force: Configuration
    config: Configuration | None = None
    fault: str = ""
    # Those of the files as far as they were read: a fault can quote a value.
    secrets: set[str] = field(default_factory=set, repr=False)
    # What each file held, or why it could not be used. By content, so it is all one how a file is replaced:
    # in place, by renaming, or by turning a link to its folder.
    seen: dict[Path, bytes | str] = field(default_factory=dict, repr=False)

    @classmethod
    def of_start(cls, config: Configuration) -> "Reading":
        return cls(config, config, seen=dict(config.sources))

    @classmethod
    def attempt(cls, in_force: Configuration) -> "Reading":
        variables = Variables(os.environ, required=in_force.needs_variables)
        reading = cls(in_force, secrets=variables.secrets)
        try:
            config = assemble(in_force.file, variables, reading._read)
        except SentinelError as error:
            reading.fault = f"{error}{_NEEDS_RESTART * variables.missing}"
        except Exception as error:  # Whatever a library makes of a file, the process goes on with the old one.
            reading.fault = f"{in_force.file}: it could not be read ({type(error).__name__})"
        else:
            if in_force.settings.model_fields_set and not config.settings.model_fields_set:
                reading.fault = f"{config.file}: it holds no setting, so it may be half-written"
            else:
                reading.config = config
        return reading

    def outdated(self) -> bool:
        return any(self._look(file) != held for file, held in self.seen.items())

    def _read(self, file: Path) -> bytes:
        found = self.seen[file] = self._look(file)
        if isinstance(found, str):
            raise OSError(errno.EIO, found)
        return found

    def _look(self, file: Path) -> bytes | str:
        known = self.in_force.sources.get(file)
        try:
            if file.exists() and not file.is_file():
                return "it is not a regular file, so it cannot be read again"
            content = read_file(file)
        except OSError as error:
            return str(error.strerror)
        if content == known:
            return content
        if _open_for_writing(file):
            return "another program still has it open for writing"
        if is_blank(content):
            return "it is empty, so it may be half-written; if that is meant, put a comment in it"
        return content


def is_blank(content: bytes) -> bool:
    return not content.decode("utf-8-sig", errors="replace").strip()


def _open_for_writing(file: Path) -> bool:
    """Half a file can be valid, and allow what the other half forbids.

    Linux refuses a read lease on a file that is open for writing. It tells only the file's owner, and root.
    """
    if sys.platform == "linux":
        with suppress(OSError), file.open("rb") as opened:
            # A writer that comes during the lease has us sent a signal. The default one would end the process.
            fcntl.fcntl(opened, fcntl.F_SETSIG, signal.SIGURG)
            try:
                fcntl.fcntl(opened, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except BlockingIOError:
                return True
    return False
