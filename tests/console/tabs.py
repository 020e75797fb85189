"""People's browsers, each with cookies of its own, watched for what no page may do."""

from contextlib import ExitStack
from functools import cache
from pathlib import Path

from tests.support.sessions import link_for

PATIENCE_MS = 60_000
PHONE = {"width": 390, "height": 844}

_AXE = Path(__file__).parents[2] / "console/node_modules/axe-core/axe.min.js"
_WATCH = "addEventListener('securitypolicyviolation', e => noteFault(`${e.violatedDirective} blocked ${e.blockedURI}`))"
_RUN_AXE = """async options => (await axe.run({resultTypes: ['violations'], preload: false, ...options})).violations
    .filter(found => ['serious', 'critical'].includes(found.impact))
    .map(found => `${found.id}: ${found.nodes[0].html.slice(0, 200)} ${found.nodes[0].failureSummary}`)"""
# For the second theme, which changes nothing else.
_COLOURS_ONLY = {"runOnly": ["color-contrast", "link-in-text-block"]}


class Tabs(ExitStack):
    def __init__(self, browser, deployment, url):
        super().__init__()
        self.faults = []
        self.origins = [url]
        self._browser, self._deployment, self._url = browser, deployment, url

    def stranger(self, **options):
        options = {"viewport": {"width": 1400, "height": 900}, "reduced_motion": "reduce", **options}
        context = self.enter_context(self._browser.new_context(base_url=self._url, **options))
        context.set_default_timeout(PATIENCE_MS)
        context.expose_function("noteFault", lambda fault: self.faults.append(fault))
        context.add_init_script(_WATCH)
        context.on("request", self._check_origin)
        context.on("weberror", lambda thrown: self.faults.append(f"{thrown.page.url} threw {thrown.error}"))
        return context.new_page()

    def of(self, name, *roles, at=None, **options):
        """Signed in, and at the page `at`."""
        page = self.stranger(**options)
        code = link_for(self._deployment, "", name, *roles).partition("=")[2]
        assert page.request.post("/v1/session", data={"code": code}, headers={"Sentinel-CSRF": "1"}).ok
        if at:
            page.goto(at)
        return page

    def _check_origin(self, request):
        if not request.url.startswith((*(f"{origin}/" for origin in self.origins), "data:", "blob:")):
            self.faults.append(f"a request to {request.url}")


def button(page, name):
    """A button's name may end with its shortcut."""
    return page.get_by_role("button", name=name).first


def shows(page, text):
    # Here and below not `expect`, which looks ever less often, and so waits for up to a second too long.
    page.get_by_text(text).filter(visible=True).first.wait_for()


def loaded(page):
    page.locator("h1").wait_for(state="attached")
    page.locator("[role=status][aria-label=Loading]").first.wait_for(state="detached")


def inaccessible(page):
    """axe's serious and critical findings, in both themes."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(_axe())
    found = []
    themes = (
        ("dark", "light") if page.evaluate("matchMedia('(prefers-color-scheme: dark)').matches") else ("light", "dark")
    )
    for theme, options in zip(themes, ({}, _COLOURS_ONLY), strict=True):
        page.emulate_media(color_scheme=theme)
        page.locator(f"html[data-mantine-color-scheme={theme}]").wait_for(state="attached")
        page.evaluate("document.getAnimations().filter(a => a instanceof CSSTransition).forEach(a => a.finish())")
        found += (f"{page.url} ({theme}) {finding}" for finding in page.evaluate(_RUN_AXE, options))
    return found


@cache
def _axe():
    assert _AXE.exists(), "axe-core is missing; run: npm ci --prefix console"
    return _AXE.read_text()
