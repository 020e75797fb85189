"""The machine's own Chromium, driven by Playwright."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome")
# Left alone, it calls its makers.
_FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
    # The first four start processes for each window that cost as much as its page does. This takes the place of
    # Playwright's own list, from which the rest are.
    "--disable-features=InitialWebUI,WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess,"
    "AimEnabled,DestroyProfileOnBrowserClose,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,LensOverlay,MediaRouter,"
    "NetworkTimeServiceQuerying,OptimizationHints,PaintHolding,PreconnectToSearch,"
    "AvoidUnnecessaryBeforeUnloadCheckSync",
)


@contextmanager
def chromium():
    """While it is open, this thread has a running event loop, and so cannot call `asyncio.run`."""
    program = next(filter(None, map(shutil.which, _PROGRAMS)), None)
    assert program, f"the console's tests need a browser on PATH ({', '.join(_PROGRAMS)}): apt-get install chromium"
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=_FLAGS) as browser:
        yield browser
