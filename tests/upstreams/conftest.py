import pytest

from tests.upstreams.scripted import Scripted


@pytest.fixture
def server():
    scripted = Scripted()
    scripted.start()
    yield scripted
    scripted.stop()
