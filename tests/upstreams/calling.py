"""For tests that call an upstream through its connection alone, with no gate around it."""

import asyncio
import json

import uvloop

from sentinel_gate.audit.redaction import Redactor
from sentinel_gate.config.load import load
from sentinel_gate.upstreams import mcp_tools
from sentinel_gate.upstreams.errors import Unanswered
from sentinel_gate.upstreams.links import Links


class Caller:
    """Calling it lists the tools as the gate would, calls one, and gives the result or `unknown`."""

    def __init__(self, link, limits):
        self.link, self._limits = link, limits

    async def __call__(self, arguments=None, *, name="tool", progress=None):
        await self.link.tools(30)
        try:
            return await mcp_tools.run(self.link, "c", name, arguments or {}, self._limits, progress)
        except Unanswered:
            return "unknown"


def run(folder, work=lambda call: call(), *, max_age=3600, **upstream):
    settings = {"limits": {"max_bytes": 100_000}, "gateway": {"listing_max_age_seconds": max_age}}
    (folder / "sentinel.yaml").write_text(json.dumps({"upstreams": {"up": upstream}, **settings}))
    config = load(folder / "sentinel.yaml")

    async def main():
        links = Links(config, Redactor(b"key"))
        try:
            async with asyncio.timeout(60):
                return await work(Caller(links.to("up"), config.settings.limits))
        finally:
            await links.close()

    return uvloop.run(main())


async def until(condition):
    while not condition():  # noqa: ASYNC110
        await asyncio.sleep(0.01)


def in_brief(outcome):
    if outcome == "unknown":
        return outcome
    return outcome.code or ("unsent" if outcome.unsent else "failed" if outcome.error else outcome.value)
