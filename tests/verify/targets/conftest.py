import pytest

from tests.verify.targets.indexes import configured_index


@pytest.fixture
def index(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("SENTINEL_HOME", str(tmp_path_factory.mktemp("home")))
    with configured_index() as running:
        yield running
