"""From what the operator typed to a `Target`."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from urllib.parse import urlsplit

from sentinel_gate.discovery.secrecy import holds_a_secret
from sentinel_gate.errors import SentinelError
from sentinel_gate.refusals import Refusal
from sentinel_gate.verify import archive
from sentinel_gate.verify.options import Options
from sentinel_gate.verify.project import MAX_FILES, Project
from sentinel_gate.verify.supply.network import is_offline
from sentinel_gate.verify.targets.target import Launch, Target

LIMITS = archive.Limits(files=MAX_FILES, unpacked_bytes=2**30)

_ARCHIVES = (".tgz", ".tar", ".tar.gz", ".tar.bz2", ".tar.xz", ".zip", ".whl", ".mcpb", ".dxt", ".skill", ".plugin")
_DOCUMENTS = re.compile(r".+\.(?:md|mdc|mdx|markdown|txt)|\.\w*rules|\.goosehints|hooks\.json")
_FORMS = (
    "a folder, an archive, npm:NAME, pypi:NAME, an MCP server's URL, a client's configuration, or an instruction file"
)


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def is_configuration(text: str) -> bool:
    """Whether `text` names a file that can only be an MCP client's list of servers."""
    name = Path(text).name.lower()
    return (
        name.endswith((".json", ".jsonc", ".code-workspace"))
        and not _DOCUMENTS.fullmatch(name)
        and Path(text).is_file()
    )


@contextmanager
def open_target(text: str, options: Options, launch: Launch | None = None) -> Iterator[Target]:
    """Whatever was downloaded or unpacked is removed on leaving."""
    launch, path = launch or Launch(), Path(text)
    if is_url(text):
        yield Target(project=Project.empty(), name=_shown(text), url=text)
    elif text.lower().startswith(("npm:", "pypi:")):
        from sentinel_gate.verify.targets.packages import download, parse_name

        wanted = parse_name(text)
        assert wanted
        if is_offline(options):
            raise SentinelError(f"{text} cannot be fetched offline; give its archive or its folder")
        release, file = download(wanted)
        with _unpacked(file, release.label) as project:
            yield Target(project=project, package=release, launch=launch)
    elif path.is_dir():
        yield Target(project=Project.open(path), launch=launch)
    elif not path.is_file():
        raise SentinelError(f"{text} is not a folder or a file; give {_FORMS}")
    elif path.name.lower().endswith(_ARCHIVES):
        try:
            with path.open("rb") as file, _unpacked(file, text) as project:
                yield Target(project=project, name=path.name, launch=launch)
        except PermissionError as error:
            raise SentinelError(f"{text} cannot be read: {error.strerror}") from error
    elif _DOCUMENTS.fullmatch(path.name.lower()):
        yield Target(project=Project.of_file(path), name=path.name, is_document=True)
    else:
        raise SentinelError(f"{text} is not a folder, nor a kind of file that Sentinel verifies; give {_FORMS}")


@contextmanager
def _unpacked(file: IO[bytes], name: str) -> Iterator[Project]:
    with tempfile.TemporaryDirectory(prefix="sentinel-target-") as scratch:
        root = Path(scratch, "source")
        root.mkdir()
        try:
            archive.extract(file, root, LIMITS)
        except Refusal as error:
            raise SentinelError(f"{name} is refused: {error}") from None
        except OSError as error:
            raise SentinelError(f"{name} cannot be unpacked: {error.strerror}") from error
        # Most archives hold one folder, which holds the project.
        match [each for each in root.iterdir() if each.name != "__MACOSX"]:
            case [only] if only.is_dir() and not only.is_symlink() and not only.name.startswith("."):
                root = only
        yield Project.open(root)


def _shown(url: str) -> str:
    """The address, without any part that may be a credential."""
    try:
        parts = urlsplit(url)
        is_valid = parts.hostname and parts.hostname.encode("idna") and parts.port != 0 and not parts.username
    except ValueError:
        is_valid = False
    if not is_valid:
        raise SentinelError("a remote server's URL needs a host, and no user name or password; see --secret")
    return f"{parts.scheme}://{parts.netloc}{'/…' if holds_a_secret(parts.path[1:]) else parts.path}"
