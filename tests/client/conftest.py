import os

import pytest

from sentinel_gate import Message, Sentinel
from tests.client.office import CONFIG, Detector, Office
from tests.support.deployment import Deployment
from tests.support.witness import Witness

# The frameworks must not report to their makers.
os.environ |= {"OPENAI_AGENTS_DISABLE_TRACING": "1", "LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "false"}


@pytest.fixture(scope="module")
def gate(postgres, tmp_path_factory):
    with Deployment(postgres, tmp_path_factory.mktemp("sdk")) as deployment, Witness() as witness:
        with pytest.MonkeyPatch.context() as patch:
            for name, value in deployment.environment.items():
                patch.setenv(name, value)
            server = deployment.serve(CONFIG.format(witness=witness.url), Detector())
        server.approver  # noqa: B018 (makes the key before any thread needs it)
        yield server, deployment, witness


@pytest.fixture
def office(gate):
    return Office(*gate[:2])


@pytest.fixture
def sentinel(office):
    with Sentinel(office.server.url, office.server.agent.key) as client:
        yield client


@pytest.fixture
def conversation(sentinel):
    with sentinel.open(Message.user("Deal with my mail.")) as opened:
        yield opened


@pytest.fixture
def no_pauses(monkeypatch):
    monkeypatch.setattr("sentinel_gate.client._protocol._RETRY_PAUSES", (0, 0, 0))
