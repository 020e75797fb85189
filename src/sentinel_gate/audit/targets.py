"""Who and what a call acts on, as people are shown it."""

from sentinel_gate.audit.redaction import Redactor
from sentinel_gate.kernel.arguments import Named, leaves
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.credentials import is_secret_name
from sentinel_gate.kernel.facts import Facts, Traced
from sentinel_gate.kernel.steps import Toolbox, tools_called
from sentinel_gate.kernel.tools import Effect, Tool

_LONGEST_TARGET = 1000
# An address or a link is a target even in a call to a tool that nothing declares.
_UNDECLARED = Tool("", Effect.CRITICAL)


def masked_targets(redactor: Redactor, tool: Tool | None, arguments: Json, facts: Facts | None = None) -> list[str]:
    """Every target and ref, once. Of a long one, such as a link that carries data out, its start.

    `facts` add those that only the decision found, such as in a statement that it parsed.
    """
    found: list[Named | Traced] = [*_named(tool, arguments), *((*facts.targets, *facts.refs) if facts else ())]
    masked = (
        str(redactor.mask(named.value, any(is_secret_name(str(name)) for name in (named.kind, *named.path))))
        for named in found
    )
    return list(dict.fromkeys(text[:_LONGEST_TARGET] + "…" * (len(text) > _LONGEST_TARGET) for text in masked))


def declared_secrets(box: Toolbox, name: str, arguments: Json) -> tuple[str, ...]:
    """The arguments that only their declaration, such as `to:secret`, shows to be credentials."""
    return tuple(
        str(named.value)
        for tool, given in tools_called(box, name, arguments)
        if any(is_secret_name(role.kind) for role in tool.roles)
        for named in _named(tool, given)
        if is_secret_name(named.kind)
    )


def _named(tool: Tool | None, arguments: Json) -> list[Named]:
    if not isinstance(arguments, dict):
        return []
    return [leaf for leaf in leaves(tool or _UNDECLARED, arguments) if isinstance(leaf, Named)]
