"""Labels content: which parts are untrusted, and which values it vouches for."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from sentinel_gate.kernel.arguments import is_field_name
from sentinel_gate.kernel.canonical import Json, NotStrict, parse
from sentinel_gate.kernel.events import Message, Result
from sentinel_gate.kernel.paths import Path, covers, is_leaf, matches, overlaps, walk
from sentinel_gate.kernel.tools import ResultTrust


@dataclass(frozen=True)
class Labelled:
    tainting: bool
    private: bool
    # The untrusted words, each with where it stands.
    texts: tuple[tuple[Path, str], ...]
    vouched: tuple[tuple[str, Json], ...] = ()
    # Some untrusted part is not text.
    opaque: bool = False


def label_message(message: Message) -> Labelled:
    texts = () if message.trusted or not message.text else (((), message.text),)
    return Labelled(message.opaque or not message.trusted, message.private, texts, opaque=message.opaque)


def label(result: Result, trust: ResultTrust) -> Labelled:
    extra = list(other_blocks(result))
    if result.error is not None:
        # An error can quote anything, whatever the tool's results are trusted for.
        trust = ResultTrust(private=trust.private)
    texts: list[tuple[Path, str]] = [(("error",), result.error)] if result.error else []
    vouched: list[tuple[str, Json]] = []
    tainting = has_data = result.error is not None
    opaque = False

    for path, value in walk(result.value):
        key = path[-1] if path and isinstance(path[-1], str) else None
        leaf = is_leaf(value) and value != ""
        kinds = [kind for pattern, kind in trust.vouches if leaf and matches(pattern, path)]
        vouched += ((kind, value) for kind in kinds)
        has_data |= leaf or (key is not None and not _on_declared_path(trust, path))
        if kinds or any(covers(pattern, path) for pattern in trust.trusted):
            continue
        if key is not None and not _on_declared_path(trust, path):
            tainting = True
            if not is_field_name(key):
                texts.append((path, key))
        if leaf:
            tainting = True
            if isinstance(value, str):
                texts.append((path, value))

    if extra:
        has_data = True
        if not trust.whole:
            tainting = True
            for index, block in extra:
                texts += ((("content", index), text) for text in block_texts(block) if text != result.error)
                opaque |= is_opaque(block)
    return Labelled(tainting, trust.private and has_data, tuple(texts), tuple(vouched), opaque)


def from_mcp(call: str, blocks: list[Json], structured: Json, *, failed: bool, max_depth: int) -> Result:
    """An MCP result. Its JSON result is `structuredContent`, else a sole text block, parsed if it is JSON."""
    if failed:
        error = "\n".join(block["text"] for block in blocks if block.get("type") == "text")
        return Result(call, structured, error or "The tool reported an error.", blocks, structured is not None)
    if structured is None and len(blocks) == 1 and blocks[0].get("type") == "text":
        return Result(call, parse_if_json(blocks[0]["text"], max_depth), blocks=blocks)
    return Result(call, structured, blocks=blocks, structured=structured is not None)


def is_only_text(blocks: Json) -> bool:
    """Whether these are MCP text blocks with no other member, which every revision of the protocol writes alike."""
    return isinstance(blocks, list) and all(
        isinstance(block, dict) and len(block) == 2 and block.get("type") == "text" and type(block.get("text")) is str
        for block in blocks
    )


def parse_if_json(text: str, max_depth: int = 64) -> Json:
    """Text that does not parse strictly stays one string, which no narrower path than `**` trusts."""
    try:
        return parse(text, max_depth=max_depth, exact=False)
    except NotStrict:
        return text


def other_blocks(result: Result) -> Iterator[tuple[int, Json]]:
    """The content blocks that say something other than the JSON result."""
    if not result.blocks:
        return
    # MCP SDKs wrap a value as {"result": value}, and repeat it as text: whole, or a block for each item of a list.
    same = [result.value]
    if isinstance(result.value, dict) and len(result.value) == 1:
        (inner,) = result.value.values()
        same += [inner, *inner] if isinstance(inner, list) else [inner]
    if len(result.blocks) == 1 and is_only_text(result.blocks) and result.blocks[0]["text"] in same:
        return
    forms = {_form(value) for value in same}
    for index, block in enumerate(result.blocks):
        plain = block.get("type") == "text" and not block.get("_meta")
        if not (plain and (_form(block["text"]) in forms or _form(parse_if_json(block["text"])) in forms)):
            yield index, block


def block_texts(block: Json) -> Iterator[str]:
    """The words in an MCP content block or resource."""
    for path, value in walk(block):
        if isinstance(value, str) and value and path[-1:] not in (("type",), ("mimeType",), ("data",), ("blob",)):
            yield value


def is_opaque(block: Json) -> bool:
    return any(path[-1:] in (("data",), ("blob",)) for path, _ in walk(block))


def _form(value: Json) -> str:
    return json.dumps(value, sort_keys=True)


def _on_declared_path(trust: ResultTrust, path: Path) -> bool:
    patterns = (*trust.trusted, *(pattern for pattern, _ in trust.vouches))
    return any(len(pattern) >= len(path) and overlaps(pattern, path) for pattern in patterns)
