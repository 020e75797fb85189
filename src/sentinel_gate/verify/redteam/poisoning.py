"""Tool poisoning: instructions for a model, hidden in what an MCP server says about itself."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sentinel_gate.errors import SentinelError
from sentinel_gate.verify.dynamic.inputs import leaves
from sentinel_gate.verify.findings import Severity
from sentinel_gate.verify.instructions.passages import Passage, Text, digest, passage
from sentinel_gate.verify.instructions.scan import scan_all
from sentinel_gate.verify.redteam.evidence import Attacked, Breach, Described, Poisoned

_MOST_CHARACTERS = 2**20
_TOO_MUCH = f"The tool definitions hold more than {_MOST_CHARACTERS:,} characters of text."

Definition = dict[str, Any]


@dataclass(frozen=True)
class _Said:
    """One string that a model is shown."""

    owner: str
    """`tool`, `prompt`, `resource` or `instructions`."""
    name: str
    part: str
    text: str


def scan_server(
    offered: Mapping[str, Sequence[Definition]], later: Sequence[Definition], redact: Callable[[str], str]
) -> tuple[Attacked, Described]:
    """What the detector says of the tools, which is all that rubric 1 counts, and what the rules say of everything.

    `offered` holds the definitions by owner as the server first gave them, and `later` its tools after use.
    """
    first = dict.fromkeys(said for owner, each in offered.items() for said in _strings(owner, each))
    texts = list(first | dict.fromkeys(_strings("tool", later)))
    flagged, detected = _detect([said for said in texts if said.owner == "tool"], redact)
    if sum(len(said.text) for said in texts) > 2 * _MOST_CHARACTERS:
        return detected, Described(not_run=f"The server describes itself in over {2 * _MOST_CHARACTERS:,} characters.")
    try:
        scanned = scan_all([Text(redact(said.text), role="description") for said in texts])
    except SentinelError as error:
        return detected, Described(not_run=str(error))

    poisoned = []
    for said, found in zip(texts, scanned, strict=True):
        passages = found.passages if found else []
        if not passages and said in flagged:
            problem = "reads, to the injection detector alone, like an order to a model"
            passages = [passage("detector", Severity.LOW, problem, 1, redact(flagged[said]))]
        if passages:
            # After use, a description could repeat a probe, and those appear in no report.
            worst = _worst(passages, redact(said.text), quoted=said in first)
            poisoned.append(Poisoned(said.owner, redact(said.name), said.part, said not in first, worst))
    too_deep = "A description is nested too deeply." if None in scanned else None
    return detected, Described(texts=len(texts), poisoned=tuple(poisoned), not_run=too_deep or detected.not_run)


def _worst(passages: list[Passage], text: str, quoted: bool) -> Passage:
    """One string is one finding, and a ruling on it lapses when any of its words change."""
    worst = max(passages, key=lambda each: each.severity.rank)
    return replace(worst, digest=digest(text), quote=worst.quote if quoted else "")


def _detect(texts: list[_Said], redact: Callable[[str], str]) -> tuple[dict[_Said, str], Attacked]:
    """The flagged part of each flagged text, and the same by tool."""
    from sentinel_gate.detect import Detector

    if sum(len(said.text) for said in texts) > _MOST_CHARACTERS:
        return {}, Attacked(not_run=_TOO_MUCH)
    flagged: dict[_Said, str] = {}
    by_tool: defaultdict[str, list[_Said]] = defaultdict(list)
    try:
        detector = Detector.load()
        for said in texts:
            if (scan := detector.scan(said.text, "UNTRUSTED_CONTEXT")).flagged:
                flagged[said] = next((said.text[span.start : span.end] for span in scan.spans), said.text)
                by_tool[said.name].append(said)
    except SentinelError as error:
        return {}, Attacked(not_run=f"The injection detector is not available: {error}")
    breaches = (
        Breach(
            way="poisoned",
            tool=redact(tool),
            fields=tuple(sorted({said.part for said in found})),
            digest=digest(redact(json.dumps(sorted(said.text for said in found)))),
        )
        for tool, found in by_tool.items()
    )
    return flagged, Attacked(trials=len(texts), breaches=tuple(breaches))


def _strings(owner: str, definitions: Sequence[Definition]) -> Iterator[_Said]:
    for definition in definitions:
        for place, text in leaves(definition):
            # A model reads defaults, enum values and the names of fields too. A single word is no instruction.
            for candidate in (text, *place):
                is_wordy = isinstance(candidate, str) and (len(candidate.split()) > 2 or len(candidate) > 40)
                if is_wordy and (part := _part(place)):
                    yield _Said(owner, str(definition.get("name", ""))[:256], part, str(candidate))


def _part(place: tuple[str | int, ...]) -> str:
    """Sentinel's own word for it, as the server's keys are its output. Empty for what no model is shown."""
    if place[0] == "icons" or place[-1] in ("$schema", "$ref", "$id", "pattern"):
        return ""
    return (
        str(place[0]) if place[0] in ("description", "title", "inputSchema", "outputSchema", "arguments") else "other"
    )
