import asyncio
import gc
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from sentinel_gate.errors import SentinelError
from sentinel_gate.store.cluster import Cluster
from sentinel_gate.verify.sandbox.toolchain import bubblewrap
from tests.support import forks
from tests.support.deployment import Deployment
from tests.support.homes import with_rules
from tests.support.witness import Witness

# No test may reach a real advisory service or package index, or the developer's own deployment.
os.environ["SENTINEL_OFFLINE"] = "1"
for name in ("SENTINEL_DATABASE_URL", "SENTINEL_SECRET_KEY", "SENTINEL_URL", "SENTINEL_API_KEY", "SENTINEL_CONFIG"):
    os.environ.pop(name, None)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

# The tests import and keep millions of objects, which the garbage collector would search again and again.
gc.set_threshold(50_000)


def pytest_collection_finish():
    gc.freeze()


def _open_folder():
    """Unlike pytest's own, a folder that the database's user may enter when the tests run as root.

    It is in memory where there is room, since a cluster on a disk spends much of a test waiting for `fsync`.
    """
    memory = Path("/dev/shm")
    roomy = memory.is_dir() and shutil.disk_usage(memory).free > 2**31
    # Containers often forbid running programs from there, and a home may come to hold PostgreSQL's.
    usable = roomy and not os.statvfs(memory).f_flag & os.ST_NOEXEC
    folder = Path(tempfile.mkdtemp(prefix="sentinel test ", dir=memory if usable else None))
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)


open_folder = pytest.fixture(_open_folder, name="open_folder")
_cluster_folder = pytest.fixture(_open_folder, scope="session", name="_cluster_folder")


@pytest.fixture(scope="session", autouse=True)
def _bubblewrap_on_the_path():
    """The tests run offline, where Sentinel fetches no sandbox. On a machine that has none, it is fetched once here."""
    with suppress(SentinelError):
        os.environ["PATH"] += f"{os.pathsep}{bubblewrap()[0].parent}"


@pytest.fixture(scope="session")
def postgres(_cluster_folder):
    with Cluster(_cluster_folder) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def verifier_home(tmp_path_factory):
    """One state folder for the deployments that verify, so that the secret scanner compiles its rules once."""
    return with_rules(tmp_path_factory.mktemp("verifier home"))


@pytest.fixture(scope="session", autouse=True)
def _fork_the_playground():
    """A server starts a process for each run in the playground, which imports all that the server did."""
    start = asyncio.create_subprocess_exec

    async def start_quickly(*command, **options):
        if command[1:] == ("-P", "-m", "sentinel_gate.scenarios.playground"):
            command = (*await asyncio.to_thread(forks.python), *command[2:])
        return await start(*command, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(asyncio, "create_subprocess_exec", start_quickly)
        yield


@pytest.fixture(scope="module", autouse=True)
def _no_deployment_outlives_its_module():
    """Its servers are threads, and would go on working under the environment, patches and logs of later tests."""
    yield
    assert not Deployment.in_use


def _deployment(postgres, folder, patch):
    with Deployment(postgres, folder) as made:
        for name, value in made.environment.items():
            patch.setenv(name, value)
        yield made


@pytest.fixture
def deployment(postgres, tmp_path, monkeypatch):
    """A migrated database of its own, on which a test starts servers and runs commands."""
    # The test's own monkeypatch: two would be undone out of order, and leave this environment to later tests.
    yield from _deployment(postgres, tmp_path, monkeypatch)


@pytest.fixture(scope="module")
def shared_deployment(postgres, tmp_path_factory):
    """One for a whole module, where its tests do not disturb each other."""
    with pytest.MonkeyPatch.context() as patch:
        yield from _deployment(postgres, tmp_path_factory.mktemp("deployment"), patch)


@pytest.fixture
def witness():
    with Witness() as started:
        yield started
