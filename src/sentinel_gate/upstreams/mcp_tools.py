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
    link: Link, call: str, name: str, arguments: Json, limits: Limits, progress: Progress | None, *, traced: bool
) -> Result:
    try:
        async with link.session() as session:
            answer = await session.call_tool(name, arguments, progress, traced=traced)
    except Unreachable as error:
        return Result(call, error=f"The call was not sent: {error}.", unsent=True)
    except Exception as error:
        return _failure(error, link, call, limits)
    if answer is None:
        return Result(call, error="The tool asked for further input, which the gate does not pass on.")
    blocks, structured = answer["content"], answer.get("structuredContent")
    written = to_json([blocks, structured])
    if b"NaN" in written or b"Infinity" in written:
        # Python's own encoder writes these, although JSON has no such numbers.
        structured = from_json(to_json(structured, inf_nan_mode="null"))
    size = len(written)
    if size > limits.max_bytes:
        raise _too_large(limits)
    failed = answer.get("isError", False)
    return await compute(size, partial(from_mcp, call, blocks, structured, failed=failed, max_depth=limits.max_depth))


def _failure(error: Exception, link: Link, call: str, limits: Limits) -> Result:
    """Raises `Unanswered` unless the error shows what became of the call."""
    # The SDK takes a second to import, which a gate with no MCP upstream need not spend.
    from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
    from mcp_types import INTERNAL_ERROR, PARSE_ERROR

    from sentinel_gate.upstreams.session import AnswerTooLarge

    if isinstance(error, AnswerTooLarge):
        raise _too_large(limits) from None
    if isinstance(error, SessionNotFoundError):
        link.drop()
        said = "The server had ended its session, so it did not take the call. Try again."
        return Result(call, error=said, unsent=True)
    if isinstance(error, ConnectionClosedError):
        link.drop()
        raise Unanswered("the connection to the MCP server closed") from None
    if not isinstance(error, MCPError):
        raise error
    # Over HTTP, a proxy's 502 or 504 is an internal error too, and behind it the tool may have run.
    if error.code == PARSE_ERROR or (error.code == INTERNAL_ERROR and link.over_http):
        raise Unanswered("the MCP server reported an internal error, or its answer could not be read") from None
    return Result(call, error=error.message, code=error.code)


def _too_large(limits: Limits) -> Unanswered:
    return Unanswered(str(TooLarge("the tool's answer", limits.max_bytes)))
