"""Adds the tools of the upstreams that say `catalog: NAME` to the operator's own `tools` section."""

from collections import Counter
from collections.abc import Mapping
from difflib import get_close_matches

from pydantic import ValidationError
from pydantic_core import InitErrorDetails

from sentinel_gate.config.catalog.entries import entry
from sentinel_gate.config.tools import ToolSettings, Upstream
from sentinel_gate.kernel.canonical import Json


def declarations(name: str, run: Json = "client") -> dict[str, ToolSettings]:
    """The tools of the entry `name`, by the server's own names for them."""
    return {tool: ToolSettings.model_validate({**declared, "run": run}) for tool, declared in entry(name).tools.items()}


def catalog_tools(upstreams: Mapping[str, Upstream]) -> dict[str, Json]:
    """As they would be written under `tools`. Two upstreams' tools of the same name become `UPSTREAM_TOOL`."""
    offers = [
        (name, tool, declared)
        for name, upstream in upstreams.items()
        if upstream.catalog
        for tool, declared in entry(upstream.catalog).tools.items()
        if tool not in upstream.catalog_except
    ]
    counts = Counter(tool for _, tool, _ in offers)
    tools = {}
    for upstream, tool, declared in offers:
        if counts[tool] == 1:
            tools[tool] = {**declared, "run": {"mcp": upstream}}
        else:
            tools[f"{upstream}_{tool}"] = {**declared, "run": {"mcp": upstream, "name": tool}}
    return tools


def with_catalog(own: Mapping[str, Json], upstreams: Mapping[str, Upstream]) -> dict[str, Json]:
    """`own` is the `tools` section as it was written, and so is the result.

    An entry that has `run` is a whole declaration. It replaces the catalogue's tool of that name, and also the one that
    it runs, which would otherwise be a second, looser way to the same tool. An entry without `run` changes only the
    keys that it gives.
    """
    known = catalog_tools(upstreams)
    whole = {name: given["run"] for name, given in own.items() if isinstance(given, dict) and "run" in given}
    if known and (strays := [name for name in own if name not in whole and name not in known]):
        raise ValidationError.from_exception_data("tools", [_stray(name, known) for name in strays])
    replaced = [(run.get("mcp"), run.get("name") or name) for name, run in whole.items() if isinstance(run, dict)]
    merged = dict(own)
    for name, declared in known.items():
        run = declared["run"]
        changes = own.get(name) or {}
        is_wanted = name in own or (run["mcp"], run.get("name", name)) not in replaced
        if is_wanted and name not in whole and isinstance(changes, dict):
            merged[name] = _changed(declared, changes)
    return merged


def _stray(name: str, known: Mapping[str, Json]) -> InitErrorDetails:
    near = [tool for tool in known if tool.endswith(f"_{name}")] or get_close_matches(name, known, 1)
    cause = "'run' is missing, and no catalogue has this tool" + (f"; did you mean '{near[0]}'?" if near else "")
    return {"type": "value_error", "loc": (name,), "input": name, "ctx": {"error": ValueError(cause)}}


def _changed(declared: Mapping[str, Json], changes: Mapping[str, Json]) -> dict[str, Json]:
    """Roles are changed one by one, so that giving one argument a role cannot drop the check of another."""
    merged = {**declared, **{key: value for key, value in changes.items() if value is not None or key not in declared}}
    if isinstance(changes.get("args"), dict):
        merged["args"] = declared.get("args", {}) | changes["args"]
    return merged
