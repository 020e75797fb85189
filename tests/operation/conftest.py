import pytest

from tests.support.witness import Witness


@pytest.fixture(scope="module")
def shared_witness():
    with Witness() as started:
        started.replies["/slow"] = started.hang
        yield started


@pytest.fixture
def tools(shared_witness):
    """The module's witness, with nothing recorded. Calls to /slow wait until it is `released`."""
    shared_witness.requests.clear()
    shared_witness.released.clear()
    yield shared_witness
    shared_witness.released.set()
