"""Finds the tools that a provider runs itself: those that a request switches on, and signs of them in a reply."""

import re
from collections.abc import Iterator

from sentinel_gate.doors.proxy.apis.shapes import Object
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.paths import is_leaf, walk

# Request parameters that give the model more to read than the messages, and the name of each in `provider_tools`.
_PARAMETERS = {
    "web_search_options": "web_search",
    "search_parameters": "web_search",
    "enable_search": "web_search",
    "enable_code_interpreter": "code_interpreter",
    "compound_custom": "compound",
    "data_sources": "data_sources",
    "documents": "documents",
    "plugins": "plugins",
}
# Models that come with tools: OpenRouter's `:online`, OpenAI's search models, Perplexity's Sonar, Groq's Compound.
_MODELS = {
    re.compile(r":online\b|-search-(?:preview|api)\b|(?:^|/)sonar\b"): "web_search",
    re.compile(r"(?:^|/)compound\b"): "compound",
}
# Members of `usage` that count the provider's own tool calls.
_TOOL_COUNTS = ("server_tool_use", "num_sources_used", "num_search_queries", "num_server_side_tools_used", "plugins")
# LiteLLM moves the members that it does not know into this one.
_WRAPPER = "provider_specific_fields"


def switched_on(request: Object) -> set[str]:
    """The provider's tools that a request turns on outside its `tools`. Compatible servers take these in any API."""
    found = {name for key, name in _PARAMETERS.items() if request.get(key) not in (None, False, [])}
    # OpenRouter falls back on the `models`.
    models = [name.lower() for _, name in walk([request.get("model"), request.get("models")]) if isinstance(name, str)]
    return found | {name for pattern, name in _MODELS.items() if any(map(pattern.search, models))}


def unknown_members(holder: Json, known: frozenset[str]) -> Iterator[str]:
    """The members of one object of a reply that are not `known`, and are not empty, zero or false."""
    if not isinstance(holder, dict):
        return
    for key in holder.keys() - known:
        if key == _WRAPPER and isinstance(holder[key], dict):
            yield from unknown_members(holder[key], known)
        elif _says_something(holder[key]):
            yield key
    if isinstance(usage := holder.get("usage"), dict):
        yield from (key for key in _TOOL_COUNTS if _says_something(usage.get(key)))


def _says_something(value: Json) -> bool:
    return any(leaf and is_leaf(leaf) for _, leaf in walk(value))
