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
from sentinel_gate.host.conda import conda_prefix
from sentinel_gate.verify.checks import NotRun

BIN = "/sandbox/bin"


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


def bubblewrap() -> tuple[Path, Path]:
    """The program, and the path that holds all that it needs."""
    if sys.platform != "linux":
        raise NotRun("The sandbox needs Linux. Run Sentinel in a Linux virtual machine, or in WSL 2.")
    if found := machines_bubblewrap():
        return found, found
    try:
        prefix = conda_prefix("bubblewrap").resolve()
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


def other_python(version: str) -> Toolchain:
    prefix = _from_conda(f"python={version}")
    return Toolchain((prefix,), dict.fromkeys(("python", "python3", f"python{version}"), prefix / "bin/python3"))


def node() -> Toolchain:
    program = _machines_node() or _from_conda("nodejs") / "bin/node"
    prefix = program.parent.parent
    links = {name: (program.parent / name).resolve() for name in ("node", "npm", "npx")}
    parts = [program, links["npm"].parent.parent, prefix / "include/node"]
    if (prefix / "conda-meta").is_dir():
        parts.append(prefix / "lib")
    return Toolchain(tuple(part for part in parts if part.exists()), links)


@functools.cache
def _machines_node() -> Path | None:
    if not (found := shutil.which("node")):
        return None
    # Version managers put a shim on the PATH, so Node is asked where it really is.
    asked = subprocess.run([found, "-p", "process.execPath"], capture_output=True, text=True, cwd="/", check=False)
    program = Path(asked.stdout.strip())
    return program if asked.returncode == 0 and (program.parent / "npm").resolve().name == "npm-cli.js" else None


def _from_conda(spec: str) -> Path:
    try:
        return conda_prefix(spec).resolve()
    except (SentinelError, OSError) as error:
        raise NotRun(f"The agent needs {spec}, which this machine lacks: {error}.") from error
