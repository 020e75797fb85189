"""What a sandbox's file system holds, as a command line for bubblewrap."""

import os
import ssl
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import sentinel_gate
from sentinel_gate.host.home import sentinel_home
from sentinel_gate.verify.sandbox.toolchain import BIN, Toolchain, bubblewrap, own_interpreter

ROOT = "/agent"
APP, VENV, HOME = f"{ROOT}/app", f"{ROOT}/venv", f"{ROOT}/home"
WRITABLE = (ROOT, "/tmp", "/dev/shm")
RESOLVER = "127.0.0.53"
_TRUSTED = "/etc/ssl/certs/ca-certificates.crt"
UNPRIVILEGED = 64991  # on the host, when Sentinel is root; never the embedded database's user

# Programs and libraries. Not /usr/local, /usr/src or the rest of /etc, where operators keep their own things.
_SYSTEM = (
    *("/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/share", "/usr/include"),
    *("/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache", "/etc/mime.types"),
    *("/etc/protocols", "/etc/services"),
)
_SETTINGS = {
    "/etc/passwd": f"agent:x:1000:1000::{HOME}:/bin/sh\n",
    "/etc/group": "agent:x:1000:\n",
    "/etc/hosts": "127.0.0.1 localhost sandbox\n",
    "/etc/resolv.conf": f"nameserver {RESOLVER}\n",
    "/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
}
ENVIRONMENT = {
    "PATH": f"{VENV}/bin:{APP}/node_modules/.bin:{BIN}:/usr/bin:/bin",
    "HOME": HOME,
    "USER": "agent",
    "LANG": "C.UTF-8",
    "PYTHONUNBUFFERED": "1",
    "VIRTUAL_ENV": VENV,
    "UV_PROJECT_ENVIRONMENT": VENV,
    "UV_PYTHON_DOWNLOADS": "never",
    "UV_NO_SYNC": "1",
    "npm_config_update_notifier": "false",
    **dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"), _TRUSTED),
}


@dataclass(frozen=True)
class Folder:
    """One of the machine's own, shown inside the sandbox."""

    source: Path
    shown_at: Path
    writable: bool


def command_line(
    tools: Toolchain, folders: Sequence[Folder], disk_bytes: int, authorities: bytes, share: Callable[[bytes], int]
) -> list[str]:
    """Everything up to the sandbox's Python. `share` gives a descriptor, open in bubblewrap, that holds the bytes."""
    program, needed = bubblewrap()
    line = [str(program), "--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000", "--hostname", "sandbox"]
    line += ["--as-pid-1", "--new-session", "--die-with-parent", "--clearenv", "--chdir", "/"]
    # For the init alone, and only within the sandbox: to answer at any address and port, and to read addresses.
    for capability in ("CAP_NET_ADMIN", "CAP_NET_BIND_SERVICE", "CAP_SYS_PTRACE"):
        line += ["--cap-add", capability]
    line += ["--proc", "/proc"]
    # Not `--dev`: for its terminals bubblewrap nests a second user namespace, where those rights would be void.
    for device in ("null", "zero", "full", "random", "urandom"):
        line += ["--dev-bind", f"/dev/{device}", f"/dev/{device}"]
    for name, target in {"fd": "", "stdin": "/0", "stdout": "/1", "stderr": "/2"}.items():
        line += ["--symlink", f"/proc/self/fd{target}", f"/dev/{name}"]
    for folder in WRITABLE:
        line += ["--size", str(disk_bytes), "--tmpfs", folder]
    # Outer folders first, or they would cover the inner ones.
    for given in sorted(folders, key=lambda each: each.shown_at):
        line += ["--bind" if given.writable else "--ro-bind", str(given.source), str(given.shown_at)]
    line += _programs(tools)
    files = {path: text.encode() for path, text in _SETTINGS.items()} | {
        _TRUSTED: _trusted_certificates() + authorities
    }
    for path, content in files.items():
        line += ["--file", str(share(content)), path]
    line += ["--remount-ro", "/", str(own_interpreter()), "-I", "-S"]
    if os.geteuid() != 0:
        return line
    within_reach = {needed, *tools.programs.values(), *(folder.resolve() for folder in tools.folders), *tools.folders}
    within_reach |= {given.source for given in folders}
    script = Path(__file__).with_name("drop_root.py")
    return [sys.executable, "-I", "-S", str(script), str(UNPRIVILEGED), *map(str, within_reach), "--", *line]


def _programs(tools: Toolchain) -> Iterator[str]:
    shown: list[Path] = []
    for path in [*map(Path, _SYSTEM), *sorted(tools.folders)]:
        if not path.exists() or any(path.is_relative_to(folder) for folder in shown):
            continue
        shown.append(path)
        if str(path) in _SYSTEM and path.is_symlink():
            yield from ("--symlink", str(path.readlink()), str(path))
        else:
            yield from ("--ro-bind", str(path), str(path))
    hidden: list[Path] = []
    for path in sorted(_operators_own(shown)):
        inside = any(folder in path.parents for folder in shown)
        if inside and path.is_dir() and not any(path.is_relative_to(folder) for folder in hidden):
            hidden.append(path)
            yield from ("--tmpfs", str(path))
            for kept in (folder for folder in tools.folders if path in folder.parents):
                yield from ("--ro-bind", str(kept), str(kept))
            yield from ("--remount-ro", str(path))
    for name, target in tools.links.items():
        yield from ("--symlink", str(target), f"{BIN}/{name}")
    for name, source in tools.programs.items():
        yield from ("--ro-bind", str(source), f"{BIN}/{name}")


def _operators_own(shown: list[Path]) -> set[Path]:
    """Folders to blank out wherever they lie within a folder that is shown."""
    own = {sentinel_home(), Path(sentinel_gate.__file__).parent, Path(sys.prefix)}
    for folder in shown:
        for pattern in ("site-packages", "python3*/site-packages", "python3*/dist-packages"):
            own.update(folder.glob(pattern))
    return {path.resolve() for path in own}


def _trusted_certificates() -> bytes:
    for name in (ssl.get_default_verify_paths().cafile, _TRUSTED, "/etc/pki/tls/certs/ca-bundle.crt"):
        if name and Path(name).is_file():
            return Path(name).read_bytes() + b"\n"
    return b""
