"""Runs a tool on an MCP server."""

from functools import partial

from pydantic_core import from_json, to_json

from sentinel_gate.config.settings import Limits
from sentinel_gate.host.tasks import compute
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.events import Result
from sentinel_gate.kernel.results import from_mcp
from sentinel_gate.refusals import TooLarge
from sentinel_gate.upstreams.errors import Unanswered
from sentinel_gate.upstreams.link import Link, Progress, Unreachable


async def run(
    link: Link,
    call: str,
    name: str,
    arguments: Json,
    limits: Limits,
    progress: Progress | None,
    meta: Json = None,
) -> Result:
    """Sends the call once. Raises `Unanswered` unless what comes back shows what became of it."""
    # The SDK takes a second to import, which a gate with no MCP upstream need not spend.
    from mcp.shared.exceptions import MCPError
    from mcp_types import INTERNAL_ERROR, PARSE_ERROR

    try:
        async with link.session() as session:
            answer = await session.call_tool(name, arguments, progress, meta)
    except Unreachable as error:
        return Result(call, error=f"The call did not run: {error}.", unsent=True)
    except MCPError as error:
        # Over HTTP, a proxy's 502 or 504 is an internal error too, and behind it the tool may have run.
        if error.code == PARSE_ERROR or (error.code == INTERNAL_ERROR and link.over_http):
            raise Unanswered("the MCP server reported an internal error, or its answer could not be read") from None
        return Result(call, error=error.message, code=error.code)
    if answer is None:
        return Result(call, error="The tool asked for further input, which the gate does not pass on.")
    blocks, structured = answer["content"], answer["structuredContent"]
    written = to_json([blocks, structured])
    if b"NaN" in written or b"Infinity" in written:
        # Python's own encoder writes these, although JSON has no such numbers.
        structured = from_json(to_json(structured, inf_nan_mode="null"))
    size = len(written)
    if size > limits.max_bytes:
        raise Unanswered(str(TooLarge("the tool's answer", limits.max_bytes)))
    failed = answer["isError"]
    return await compute(size, partial(from_mcp, call, blocks, structured, failed=failed, max_depth=limits.max_depth))
