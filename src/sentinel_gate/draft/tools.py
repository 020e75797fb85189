"""Guesses a declaration for each tool that the catalogue lacks. A server's names and schemas may be hostile."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from sentinel_gate.audit.redaction import Redactor
from sentinel_gate.config.catalog.declaring import catalog_tools
from sentinel_gate.discovery.effects import guess_effect
from sentinel_gate.discovery.parameters import dispatch_of, draft_roles, parameters_of, read_roles
from sentinel_gate.draft.servers import Server, unique_name
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.tools import Effect

_LONGEST_NAME = 128


@dataclass(frozen=True)
class DraftedTool:
    name: str
    server: str
    # Its name on the server.
    offered_as: str
    effect: Effect
    why: str
    args: Mapping[str, str]
    # The `dispatches` that it would need, if it seems to run other tools.
    dispatches: Mapping[str, str] | None
    # Its server is in the catalogue and this tool is not, so the guess is written as a comment.
    stays_denied: bool


def draft_tools(servers: Sequence[Server], secrets: Collection[str], mask_key: bytes) -> Iterator[DraftedTool]:
    """A tool whose name is overlong, unprintable or holds a secret is left out, which denies it."""
    redactor = Redactor(mask_key, secrets)

    def is_fit(name: str) -> bool:
        return 0 < len(name) <= _LONGEST_NAME and name.isprintable() and redactor.scrub(name) == name

    offers = [(server, tool) for server in servers for tool in unknown_tools(server) if is_fit(tool["name"])]
    taken = set(catalog_tools({server.name: server.upstream for server in servers if server.upstream}))
    counts = Counter([*taken, *(tool["name"] for _, tool in offers)])
    for server, tool in offers:
        offered_as = tool["name"]
        name = unique_name(offered_as if counts[offered_as] == 1 else f"{server.name}_{offered_as}", taken)
        parameters = parameters_of(tool.get("inputSchema"))
        guess = guess_effect(tool, parameters)
        fit = [parameter for parameter in parameters if is_fit(".".join(parameter.path))]
        if guess.effect is Effect.READ:
            roles = read_roles(offered_as, fit)
        else:
            roles = draft_roles(offered_as, fit, with_targets=guess.understood)
        yield DraftedTool(
            name, server.name, offered_as, guess.effect, guess.why, roles, dispatch_of(tool), server.known is not None
        )


def unknown_tools(server: Server) -> list[Json]:
    return [tool for tool in server.tools if not (server.known and tool["name"] in server.known.entry.tools)]
