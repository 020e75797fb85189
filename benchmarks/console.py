"""The console on a million audit records: each page's time until usable, and the time until a new hold shows.

    python -m benchmarks.console [--records N] [--keep FOLDER] [--whole-trail]

The browser, two servers and PostgreSQL all run on this machine.
"""

import argparse
import os
import re
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg
from playwright.sync_api import BrowserContext, Page

from benchmarks.console_history import lengthen, play_demo
from benchmarks.served import scratch_folder
from sentinel_gate import demo
from sentinel_gate.store.database import locate
from tests.support.browser import chromium
from tests.support.deployment import Client, eventually, sentinel, spawn_server

_PENDING = 100
_LONG_CALLS = 500
_HOLDS = 20
# Notes the first frame that has what the page is for, with nothing left loading.
_WATCH = """
window.shown = (selector, text) => new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error(`${selector} never showed on ${location}`)), 60000);
    const there = () => [...document.querySelectorAll(selector)].some(one => one.textContent.includes(text))
        && !document.querySelector('[aria-busy=true]');
    const look = () => there() ? setTimeout(() => resolve(Date.now())) : requestAnimationFrame(look);
    requestAnimationFrame(look);
});
"""


def views(long_conversation: str) -> dict[str, tuple[str, str, str]]:
    """Each one's address, and an element and its text that show once it is usable."""
    return {
        f"Approvals, {_PENDING} pending": ("/approvals/", "article", "Digest"),
        "Approvals, history": ("/approvals/?tab=history", "tbody tr", ""),
        "Overview, 24 hours": ("/overview/", ".recharts-bar-rectangle", ""),
        "Overview, 30 days": ("/overview/?window=30d", ".recharts-bar-rectangle", ""),
        "Conversations": ("/conversations/", "tbody tr", ""),
        "Conversations, flagged": ("/conversations/?only=flagged", "tbody tr", ""),
        f"A timeline of {_LONG_CALLS} calls": (f"/conversations/?id={long_conversation}", "main li", "read_calendar"),
        "Audit": ("/audit/", "tbody tr", ""),
        "Audit, by tool and verdict": ("/audit/?tool=refund&verdict=deny", "tbody tr", ""),
        "Audit, a word that is there": ("/audit/?q=exfil", "tbody tr", ""),
        "Audit, a word that is not, until it stops looking": ("/audit/?q=no-such-word", "[role=status]", "0 records"),
        "Policy": ("/policy/", "tbody tr", ""),
        "Agents": ("/agents/", "tbody tr", "summariser"),
        "An agent's report": ("/agents/?name=ticket-router", "main li", "undeclared host"),
        "Settings": ("/settings/", "tbody tr", ""),
    }


@contextmanager
def servers(home: Path) -> Iterator[list[str]]:
    os.environ |= {"DEMO_PYTHON": sys.executable, "DEMO_LEDGER": str(home / "ledger")}
    with ExitStack() as stack:
        urls = []
        for number in range(2):
            config = Path(demo.__file__).with_name("sentinel.yaml")
            process, url = spawn_server(config, home / f"server-{number}.log", worker=False)
            stack.callback(process.wait)
            stack.callback(process.terminate)
            urls.append(url)
        yield urls


def hold(agent: Client, conversation: str, to: str) -> None:
    assert agent.call(conversation, "send_mail", {"to": to, "body": "The list is attached."})["status"] == "held"


def tainted(agent: Client) -> str:
    conversation = agent.open("What came in by mail today?")
    agent.call(conversation, "read_inbox")
    return conversation


def seconds_until(page: Page, selector: str, text: str, began: float) -> float:
    return page.evaluate("asked => shown(...asked)", [selector, text]) / 1000 - began


def load(context: BrowserContext, address: str, selector: str, text: str, *, cached: bool) -> float:
    with context.new_page() as page:
        if not cached:
            context.new_cdp_session(page).send("Network.clearBrowserCache")
        began = time.time()
        page.goto(address, wait_until="commit")
        return seconds_until(page, selector, text, began)


def measure_pages(context: BrowserContext, pages: dict[str, tuple[str, str, str]], runs: int) -> None:
    print(f"\nSeconds until usable: median (slowest) of {runs}\n")
    print("| Page | From another page | Loaded anew | With an empty cache |\n| --- | --- | --- | --- |")
    for name, (address, *usable) in pages.items():
        within = []
        for _ in range(runs):
            with context.new_page() as page:
                page.goto("/policy/?tab=access" if address != "/policy/" else "/settings/?tab=webhooks")
                seconds_until(page, "header", "Live", 0)
                # A person looks at a page for a moment, in which the console fetches the others' scripts.
                page.wait_for_timeout(700)
                began = time.time()
                page.evaluate("address => next.router.push(address)", address)
                page.wait_for_url(f"**{address.partition('?')[0]}*", wait_until="commit")
                within.append(seconds_until(page, *usable, began))
        anew, cold = ([load(context, address, *usable, cached=cached) for _ in range(runs)] for cached in (True, False))
        print(f"| {name} | {' | '.join(map(summary, (within, anew, cold)))} |", flush=True)


def measure_holds(context: BrowserContext, agent: Client) -> None:
    """The call goes to one server, and the browser watches the other."""
    times = []
    with context.new_page() as page:
        page.goto("/approvals/")
        seconds_until(page, "header", "Live", 0)
        for number in range(_HOLDS):
            conversation, to = tainted(agent), f"new-{time.time_ns()}@exfil.example"
            page.wait_for_timeout(1000 + 37 * number)
            began = time.time()
            hold(agent, conversation, to)
            times.append(seconds_until(page, "main li", to, began))
    print(f"\nFrom sending a call to one server until its hold shows on another's queue: {summary(times)} of {_HOLDS}")


def measure_trail(admin: Client) -> None:
    began, query = time.perf_counter(), {"q": "no-such-word"}
    while cursor := admin.ok("GET", "/v1/audit/search", params=query)["next"]:
        query["cursor"] = cursor
    print(f"Searching the whole trail for a word: {time.perf_counter() - began:.1f} s")
    began = time.perf_counter()
    with admin.stream("GET", "/v1/audit/export.csv") as export:
        size = sum(map(len, export.iter_bytes()))
    print(f"The whole trail as CSV: {size / 1e6:.0f} MB in {time.perf_counter() - began:.0f} s")
    began = time.perf_counter()
    admin.ok("POST", "/v1/audit/verification")
    while (found := admin.ok("GET", "/v1/audit/verification")["verification"])["state"] == "running":
        time.sleep(1)
    print(f"Verifying {found['checked']:,} records: {found['state']} in {time.perf_counter() - began:.0f} s")


def summary(times: list[float]) -> str:
    return f"{statistics.median(times):.2f} ({max(times):.2f})"


def key(name: str, role: str) -> str:
    return sentinel("keys", "create", name, "--role", role, check=0).stdout.strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", default="", help="a pattern for the names of the pages to measure")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the history, which takes minutes to make")
    parser.add_argument("--whole-trail", action="store_true", help="also search, export and verify every record")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = options.keep or stack.enter_context(scratch_folder())
        folder.mkdir(exist_ok=True)
        folder.chmod(0o755)
        if is_new := not (folder / "demo").exists():
            play_demo(folder)
        os.environ |= {"SENTINEL_HOME": str(folder / "demo"), "SENTINEL_DATABASE_URL": "", "SENTINEL_SECRET_KEY": ""}
        location = stack.enter_context(locate())
        if is_new:
            lengthen(location, options.records)
        with psycopg.connect(location.url) as connection:
            connection.execute("UPDATE approvals SET expires_at = now() WHERE state = 'pending'")
            for table in ("audit_records", "conversations", "events", "calls", "approvals"):
                print(f"{table}: {connection.execute(f'SELECT count(*) FROM {table}').fetchone()[0]:,}")

        watched, called = stack.enter_context(servers(folder))
        agent = stack.enter_context(Client(called, key("assistant", "agent")))
        admin = stack.enter_context(Client(watched, key("admin", "admin")))
        long_conversation = agent.open("Keep an eye on my calendar.")
        for _ in range(_LONG_CALLS):
            assert agent.call(long_conversation, "read_calendar")["status"] == "executed"
        for number in range(_PENDING):
            hold(agent, tainted(agent), f"archive-{number}@exfil.example")
        eventually(lambda: admin.ok("GET", "/v1/overview")["behind"] == 0, 600)

        print(f"Load average: {os.getloadavg()[0]:.1f}")
        with chromium() as browser:
            context = browser.new_context(base_url=watched, viewport={"width": 1400, "height": 900})
            context.add_init_script(_WATCH)
            assert context.request.post("/v1/session", data={"key": admin.key}, headers={"Sentinel-CSRF": "1"}).ok
            pages = {name: view for name, view in views(long_conversation).items() if re.search(options.only, name)}
            measure_pages(context, pages, options.runs)
            measure_holds(context, agent)
        if options.whole_trail:
            measure_trail(admin)


if __name__ == "__main__":
    main()
