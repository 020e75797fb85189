"""Drafts a declaration for each tool. Names, descriptions and schemas are a server's words, and may be hostile."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from sentinel_gate.audit.redaction import Redactor
from sentinel_gate.discovery.effects import guess_effect
from sentinel_gate.discovery.parameters import draft_roles, parameters_of
from sentinel_gate.draft.servers import Server, unique_name
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.tools import Effect

_LONGEST_NAME = 128
_LONGEST_DESCRIPTION = 100


@dataclass(frozen=True)
class DraftedTool:
    name: str
    server: str
    # Its name on the server.
    offered_as: str
    effect: Effect
    why: str
    description: str
    args: Mapping[str, str]


def draft_tools(servers: Sequence[Server], secrets: Collection[str], mask_key: bytes) -> Iterator[DraftedTool]:
    """A tool whose name is overlong, unprintable or holds a secret is left out, which denies it."""
    redactor = Redactor(mask_key, secrets)

    def is_fit(name: str) -> bool:
        return 0 < len(name) <= _LONGEST_NAME and name.isprintable() and redactor.scrub(name) == name

    offers = [(server.name, tool) for server in servers for tool in server.tools if is_fit(tool["name"])]
    counts = Counter(tool["name"] for _, tool in offers)
    taken: set[str] = set()
    for server, tool in offers:
        name = unique_name(tool["name"] if counts[tool["name"]] == 1 else f"{server}_{tool['name']}", taken)
        parameters = parameters_of(tool.get("inputSchema"))
        guess = guess_effect(tool, parameters)
        # A read's arguments are not checked.
        safe = [] if guess.effect is Effect.READ else [p for p in parameters if is_fit(".".join(p.path))]
        roles = draft_roles(tool["name"], safe, with_targets=guess.understood)
        yield DraftedTool(name, server, tool["name"], guess.effect, guess.why, _summary(tool, redactor), roles)


def _summary(tool: Json, redactor: Redactor) -> str:
    # Masked first: half a secret would not be recognised.
    text = " ".join(redactor.text(tool.get("description", "")).split())
    return text if len(text) <= _LONGEST_DESCRIPTION else text[:_LONGEST_DESCRIPTION] + "…"
