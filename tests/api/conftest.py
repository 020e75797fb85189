from types import SimpleNamespace

import pytest

from tests.support.configs import office
from tests.support.identity import IdentityProvider
from tests.support.sessions import Visitor
from tests.support.witness import Witness

PAIR = "pair: {effect: critical, run: client, approval: always, approvers: 2}"


@pytest.fixture(scope="module")
def world(shared_deployment):
    with Witness() as witness, IdentityProvider() as provider:
        server = shared_deployment.serve(office(witness, f"console: {{oidc: {provider.settings()}}}", PAIR))
        yield SimpleNamespace(server=server, witness=witness, provider=provider, deployment=shared_deployment)


@pytest.fixture
def visitor(world):
    world.provider.reset()
    with Visitor(world.server.url) as made:
        yield made
