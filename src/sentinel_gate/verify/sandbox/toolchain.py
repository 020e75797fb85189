"""The machine's programs that a sandbox may see: bubblewrap's system folders, Python, uv and Node."""

import functools
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from sentinel_gate.errors import SentinelError
from sentinel_gate.host.conda import conda_prefix, is_installed
from sentinel_gate.verify.checks import NotRun

BIN = "/sandbox/bin"
_NODE_RELEASES = (22, 24, 26, 20)


@dataclass(frozen=True)
class Toolchain:
    folders: tuple[Path, ...] = ()
    """Files and folders shown read-only, each at its own path, as their programs expect."""
    links: Mapping[str, Path] = field(default_factory=dict)
    """Names on the sandbox's PATH, and their targets within `folders`."""
    programs: Mapping[str, Path] = field(default_factory=dict)
    """Names on the sandbox's PATH for programs that are one file and can move."""

    def __or__(self, other: "Toolchain") -> "Toolchain":
        return Toolchain(
            self.folders + other.folders, {**self.links, **other.links}, {**self.programs, **other.programs}
        )


@dataclass(frozen=True)
class Needs:
    """The interpreters that an agent needs besides Sentinel's own Python."""

    node: str | None = None
    """A range of versions, empty for any. None if it needs no Node."""
    python: str | None = None
    """Another version, such as `3.12`."""

    def toolchain(self, *, offline: bool = False) -> Toolchain:
        """Downloads what the machine lacks, bubblewrap included. Offline, raises `NotRun` for it."""
        bubblewrap(offline=offline)
        tools = Toolchain() if self.node is None else node(self.node, offline=offline)
        return tools | _other_python(self.python, offline) if self.python else tools


def bubblewrap(*, offline: bool = False) -> tuple[Path, Path]:
    """The program, and the path that holds all that it needs."""
    if sys.platform != "linux":
        raise NotRun("The sandbox needs Linux. Run Sentinel in a Linux virtual machine, or in WSL 2.")
    if found := machines_bubblewrap():
        return found, found
    try:
        prefix = _prefix("bubblewrap", offline)
    except (SentinelError, OSError) as error:
        raise NotRun(f"The sandbox needs bubblewrap 0.7 or later; install that package ({error}).") from error
    return prefix / "bin/bwrap", prefix


def machines_bubblewrap() -> Path | None:
    return Path(found).resolve() if (found := shutil.which("bwrap")) and _can_bound_disk(found) else None


@functools.cache
def _can_bound_disk(program: str) -> bool:
    return b"--size" in subprocess.run([program, "--help"], capture_output=True, check=False).stdout


def own_interpreter() -> Path:
    """The Python that Sentinel runs on, outside its virtual environment."""
    versioned = Path(sys.base_prefix, "bin", f"python{sysconfig.get_python_version()}")
    return (versioned if versioned.exists() else Path(sys.executable)).resolve()


def own_python() -> Toolchain:
    import uv

    interpreter = own_interpreter()
    prefix = interpreter.parent.parent
    # Not the whole prefix: it can be ~/.local, or a conda installation with its settings and tokens.
    stdlib = Path(sysconfig.get_path("stdlib")).resolve()
    parts = [interpreter, stdlib, prefix / "include", *(prefix / "lib").glob("*.so*")]
    if (prefix / "conda-meta").is_dir() or prefix == Path("/usr"):
        parts = [interpreter, stdlib, prefix / "include", prefix / "lib"]
    links = dict.fromkeys(("python", "python3", interpreter.name), interpreter)
    return Toolchain(tuple(part for part in parts if part.exists()), links, {"uv": Path(uv.find_uv_bin()).resolve()})


def _other_python(version: str, offline: bool) -> Toolchain:
    prefix = _from_conda(f"python={version}", offline)
    return Toolchain((prefix,), dict.fromkeys(("python", "python3", f"python{version}"), prefix / "bin/python3"))


def node(versions: str = "", *, offline: bool = False) -> Toolchain:
    """The machine's Node, unless `versions` rules it out and allows a long-term release."""
    program, version = _machines_node()
    fitting = next((f"nodejs={major}" for major in _NODE_RELEASES if _allows(versions, f"{major}.99.0")), None)
    if not program or (fitting and not _allows(versions, version)):
        program = _from_conda(fitting if versions and fitting else "nodejs", offline) / "bin/node"
    prefix = program.parent.parent
    links = {name: (program.parent / name).resolve() for name in ("node", "npm", "npx")}
    parts = [program, links["npm"].parent.parent, prefix / "include/node"]
    if (prefix / "conda-meta").is_dir():
        parts.append(prefix / "lib")
    return Toolchain(tuple(part for part in parts if part.exists()), links)


def _allows(versions: str, version: str) -> bool:
    import nodesemver

    try:
        return bool(nodesemver.satisfies(version, versions[:200] or "*"))
    except (ValueError, TypeError):
        return True


@functools.cache
def _machines_node() -> tuple[Path | None, str]:
    """The program and its version."""
    if not (found := shutil.which("node")):
        return None, ""
    # Version managers put a shim on the PATH, so Node is asked where it really is.
    question = "process.versions.node + ' ' + process.execPath"
    asked = subprocess.run([found, "-p", question], capture_output=True, text=True, cwd="/", check=False)
    version, _, path = asked.stdout.strip().partition(" ")
    has_npm = asked.returncode == 0 and (Path(path).parent / "npm").resolve().name == "npm-cli.js"
    return Path(path) if has_npm else None, version


def _prefix(spec: str, offline: bool) -> Path:
    if offline and not is_installed(spec):
        raise SentinelError("nothing is downloaded offline")
    return conda_prefix(spec).resolve()


def _from_conda(spec: str, offline: bool) -> Path:
    try:
        return _prefix(spec, offline)
    except (SentinelError, OSError) as error:
        raise NotRun(f"The agent needs {spec}, which this machine lacks: {error}.") from error
