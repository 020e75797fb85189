"""A real `sentinel serve` on its own embedded PostgreSQL, for the benchmarks."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.deployment import sentinel, spawn_server


@dataclass(frozen=True)
class Served:
    url: str
    pid: int
    agent_key: str
    approver_key: str
    # Makes another key, from a name and a role.
    key: Callable[[str, str], str]


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="sentinel-benchmark-") as name:
        Path(name).chmod(0o755)
        yield Path(name)


@contextmanager
def served(config: Path) -> Iterator[Served]:
    """The agent is called `assistant`."""
    with scratch_folder() as folder:
        env = {"SENTINEL_HOME": str(folder), "SENTINEL_DATABASE_URL": "", "SENTINEL_OFFLINE": "1"}
        process, url = spawn_server(config, folder / "server.log", env, forked=False)

        def key(name: str, role: str) -> str:
            return sentinel("keys", "create", name, "--role", role, env=env, check=0).stdout.strip()

        try:
            yield Served(url, process.pid, key("assistant", "agent"), key("approver", "approver"), key)
        finally:
            process.terminate()
            process.wait()
