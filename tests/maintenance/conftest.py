import pytest

from tests.maintenance.support import OLD_KEY, load_release
from tests.support.deployment import Deployment


@pytest.fixture
def released(deployment, monkeypatch):
    """The database as release 0.1.0 left it."""
    load_release(deployment)
    monkeypatch.setenv("SENTINEL_SECRET_KEY", OLD_KEY)
    return deployment


@pytest.fixture
def elsewhere(postgres, tmp_path, monkeypatch):
    """Call it to move the test to another machine, with an empty database and the same secret key."""
    (folder := tmp_path / "elsewhere").mkdir()
    with Deployment(postgres, folder) as other:
        other.make_empty()

        def go():
            for name in ("SENTINEL_DATABASE_URL", "SENTINEL_HOME"):
                monkeypatch.setenv(name, other.environment[name])
            return other

        yield go
