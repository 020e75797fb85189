"""Takes flagged spans out of a result before the model reads it."""

import json
from collections import defaultdict
from dataclasses import replace

from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.events import Result
from sentinel_gate.kernel.paths import map_strings
from sentinel_gate.kernel.results import other_blocks

WITHHELD = "[withheld by Sentinel: a possible injection]"
UNREAD = "[withheld by Sentinel: this result could not be fully scanned]"


def withhold_spans(result: Result, texts: list[str], spans: list[Json]) -> Result:
    """`spans` index `texts`, the result's untrusted parts. Without any, all of those parts go."""
    ranges: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
    for span in spans:
        ranges[texts[span["part"]]].append((span["start"], span["end"]))
    cut = {text: _cut(text, found) for text, found in ranges.items()} or dict.fromkeys(texts, WITHHELD)

    def change(value: Json) -> Json:
        return map_strings(value, lambda text: cut.get(text, text))

    value, blocks = change(result.value), result.blocks
    if blocks is not None:
        # Blocks that repeat the JSON result hold the same words, escaped: write them afresh.
        others = [change(block) for _, block in other_blocks(result) if block.get("text", "") != result.error]
        repeat = result.error and change(result.error)
        repeat = repeat or (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
        blocks = others if len(others) == len(blocks) else [{"type": "text", "text": repeat}, *others]
    return replace(result, value=value, error=change(result.error), blocks=blocks)


def withhold_all(result: Result) -> Result:
    blocks = None if result.blocks is None else [{"type": "text", "text": UNREAD}]
    return Result(result.call, None if result.error else UNREAD, result.error and UNREAD, blocks)


def _cut(text: str, ranges: list[tuple[int, int]]) -> str:
    pieces: list[str] = []
    done = 0
    for start, end in sorted(ranges):
        if start >= done:
            pieces += (text[done:start], WITHHELD)
        done = max(done, end)
    return "".join(pieces) + text[done:]
