import pytest
from playwright.sync_api import expect

from tests.console.tabs import PATIENCE_MS, Tabs
from tests.support.browser import chromium

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def tabs(browser, world):
    """Whatever else a test checks, no page may break its policy, reach for another origin, or throw."""
    with Tabs(browser, world.deployment, world.server.url) as made:
        yield made
    assert made.faults == []
