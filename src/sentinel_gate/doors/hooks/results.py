"""A tool's result, in whatever shape its agent reports it."""

import json
import math
import re

from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.events import Result
from sentinel_gate.kernel.paths import walk
from sentinel_gate.kernel.results import from_mcp, parse_if_json

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
# Stands for an image, whose bytes are of no use to the rules or the detector.
_IMAGE = {"type": "image", "data": ""}


def storable(value: Json, depth: int) -> Json:
    """A command can print anything. What strict JSON refuses is replaced, and what nests too deeply becomes text."""
    if isinstance(value, str):
        return _UNSTORABLE.sub("\ufffd", value)
    if isinstance(value, dict | list) and depth == 0:
        return json.dumps(value)
    if isinstance(value, dict):
        return {storable(key, 0): storable(item, depth - 1) for key, item in value.items()}
    if isinstance(value, list):
        return [storable(item, depth - 1) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def result_of(call: str, value: Json, error: str | None, *, mcp: bool, max_depth: int) -> Result:
    if mcp and error is None:
        value = parse_if_json(value, max_depth) if isinstance(value, str) else value
        whole = value if isinstance(value, dict) else {"content": value}
        if _are_blocks(blocks := whole.get("content", [])):
            failed = whole.get("isError") is True
            return from_mcp(call, blocks, whole.get("structuredContent"), failed=failed, max_depth=max_depth)
    if isinstance(value, dict) and value.get("type") == "image":
        return Result(call, None, error, [_IMAGE])
    return Result(call, value, error)


def words_of(value: Json, error: str | None) -> str:
    return "\n".join([*(leaf for _, leaf in walk(value) if isinstance(leaf, str)), *filter(None, [error])])


def _are_blocks(blocks: Json) -> bool:
    def is_block(block: Json) -> bool:
        kind = block.get("type") if isinstance(block, dict) else None
        return isinstance(block.get("text"), str) if kind == "text" else kind in ("image", "audio", "resource")

    return isinstance(blocks, list) and bool(blocks) and all(map(is_block, blocks))
