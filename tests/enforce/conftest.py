import json
from contextlib import asynccontextmanager

import pytest

from sentinel_gate.audit.redaction import Redactor
from sentinel_gate.config.load import load
from sentinel_gate.enforce.parts import Parts
from sentinel_gate.upstreams import mcp_tools as mcp
from sentinel_gate.upstreams.errors import Unanswered
from sentinel_gate.upstreams.links import Links


@pytest.fixture
def linked(tmp_path):
    @asynccontextmanager
    async def open_link(**upstream):
        file = tmp_path / "sentinel.yaml"
        file.write_text(json.dumps({"upstreams": {"up": upstream}, "limits": {"max_bytes": 100_000}}))
        config = load(file)
        links = Links(Parts(config, None, None, Redactor(b"key"), None))

        async def call(arguments=None, *, by_sdk=False, name="tool"):
            """The result, or `unknown`."""
            link = links.to("up")
            await link.tools(10)
            try:
                return await mcp.run(link, "c", name, arguments or {}, config.settings.limits, None, traced=by_sdk)
            except (Unanswered, ValueError):
                return "unknown"

        try:
            yield call
        finally:
            await links.close()

    return open_link
