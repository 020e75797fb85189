import os
from pathlib import Path

import pytest

from sentinel_gate.registry import worker
from tests.registry.support import CONFIG


@pytest.fixture(scope="module", autouse=True)
def _hurried():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(worker, "_POLL_SECONDS", 0.1)
        patch.setenv("PYTHONPATH", str(Path(__file__).with_name("hurried")), prepend=os.pathsep)
        yield


@pytest.fixture
def deployment(deployment, verifier_home, monkeypatch):
    monkeypatch.setenv("SENTINEL_HOME", str(verifier_home))
    return deployment


@pytest.fixture(scope="module")
def shared_deployment(shared_deployment, verifier_home):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SENTINEL_HOME", str(verifier_home))
        yield shared_deployment


@pytest.fixture(scope="module")
def registry(shared_deployment):
    """A server with a worker, for a whole module."""
    return shared_deployment.serve(CONFIG, worker=True)
