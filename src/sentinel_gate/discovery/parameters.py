"""Reads a tool's schema, and drafts the roles of its arguments where a wrong guess cannot loosen a rule."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from sentinel_gate.kernel.canonical import Json

_DEEPEST = 4
_MOST_PARAMETERS = 200
_KEY = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,39}")

_RECIPIENTS = ("to", "recipient", "recipients")
_KINDS = (
    ("email", r"b?cc|(?:\w+_)?emails?(?:_address(?:es)?)?"),
    ("url", r"(?:\w+_)?ur[li]s?"),
    ("host", r"host|hostname|domain"),
    ("path", r"(?:\w+_)?paths?|filepath|file_?name|directory|(?:source|src|destination|dest)_(?:file|dir)"),
)
_NAMES_A_THING = re.compile(r"\w+_id|channel|owner|repo|repository|branch|username|phone(?:_number)?|iban|account")
# Where something comes from, not the place that it goes to.
_NAMES_A_SOURCE = re.compile(r"(?:source|src|from)(?:_\w+)?")
_NAMES_AN_ATTACHMENT = re.compile(r"attachments?(?:_\w+)?")
# The folder at which a call's relative paths start.
_NAMES_A_BASE = re.compile(r"cwd|repo(?:sitory)?_(?:path|dir)|work(?:ing)?_?dir(?:ectory)?")
_NAMES_OLD_TEXT = re.compile(r"old_(?:text|str|string|content)")
_FILE_WORDS = frozenset({"file", "files", "directory", "dir", "folder"})
# Beside one of these, `to` is the far end of an edge or of a range.
_NO_RECIPIENT = frozenset({"edge", "edges", "relation", "relations", "relationship", "relationships", "graph", "range"})
_DISPATCH_WORDS = frozenset({"call", "dispatch", "exec", "execute", "invoke", "run", "tool", "use"})
_NAMES_A_TOOL = re.compile(r"name|(?:tool|function|operation|action|method)(?:_name|_id|_slug)?")
_NAMES_ARGUMENTS = re.compile(r"(?:tool_)?(?:arg(?:ument)?s|param(?:eter)?s|inputs?)")
# A flag or a choice that can widen who is reached or how much is touched.
_WIDENS = re.compile(r"public|private|visib|audience|scope|role|permission|access|share|admin|force|recurs|overwrite")
_COUNTS = re.compile(r"limit|offset|page|count|depth|timeout|per_page|page_size|max_\w+")


@dataclass(frozen=True)
class Parameter:
    """A leaf of the arguments."""

    path: tuple[str, ...]
    type: str
    format: str
    # The schema lists its values.
    closed: bool
    # No valid call is without it, except through an empty list.
    required: bool
    description: str = ""

    @property
    def name(self) -> str:
        return "_".join(words_of(next(step for step in reversed(self.path) if step != "*")))

    @property
    def is_text(self) -> bool:
        return self.type not in ("boolean", "integer", "number") and not self.closed

    @property
    def is_sql(self) -> bool:
        says_so = self.name in ("query", "statement") and "SQL" in self.description
        return self.type == "string" and (says_so or self.name in ("sql", "sql_query"))

    @property
    def leads_outside(self) -> bool:
        return self.is_text and (_kind(self, "") in ("url", "host") or self.name in ("endpoint", "link", "address"))


def words_of(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+", name[:200])]


def parameters_of(schema: Json) -> list[Parameter]:
    return list(filter(None, islice(_walk(schema, schema, (), required=True), 10 * _MOST_PARAMETERS)))[
        :_MOST_PARAMETERS
    ]


def dispatch_of(tool: Json) -> dict[str, str] | None:
    """For a tool that seems to run other tools, the arguments that hold the inner tool's name and arguments."""
    schema = tool.get("inputSchema")
    properties = schema.get("properties") if isinstance(schema, dict) else None
    if not isinstance(properties, dict) or not _DISPATCH_WORDS.intersection(words_of(tool["name"])):
        return None
    keys = {"_".join(words_of(key)): key for key in properties if _KEY.fullmatch(key)}
    name = next(filter(_NAMES_A_TOOL.fullmatch, keys), None)
    arguments = next(filter(_NAMES_ARGUMENTS.fullmatch, keys), None)
    return {"tool": keys[name], "arguments": keys[arguments]} if name and arguments else None


def read_roles(tool: str, parameters: list[Parameter]) -> dict[str, str]:
    """Of a read, only the files that it opens and the SQL that it runs are checked."""
    roles = {".".join(p.path): (_role(p, tool) or "").replace("to:", "ref:") for p in parameters}
    return {path: role for path, role in roles.items() if role in ("ref:path", "dir", "sql")}


def draft_roles(tool: str, parameters: list[Parameter], *, with_targets: bool) -> dict[str, str]:
    roles = {parameter: role for parameter in parameters if (role := _role(parameter, tool))}
    # A call whose declared targets are all absent counts as going to nobody, so one of them must always be there.
    anchored = with_targets and any(
        role.startswith("to:") and p.required and ("*" not in p.path or p.name in _RECIPIENTS)
        for p, role in roles.items()
    )
    return {".".join(p.path): role for p, role in roles.items() if anchored or not role.startswith("to:")}


def _role(parameter: Parameter, tool: str) -> str | None:
    name = parameter.name
    kind = _kind(parameter, tool)
    # Only what the schema itself confines. A format, such as a date's, is not enforced, and a number may be an id.
    if _WIDENS.search(name) and not parameter.is_text and kind is None:
        return None
    if parameter.type == "boolean" or (parameter.type in ("integer", "number") and _COUNTS.fullmatch(name)):
        return "plain"
    if parameter.closed and kind is None:
        return "plain"
    if parameter.type not in ("string", "integer"):
        return None
    if parameter.is_sql:
        return "sql"
    if _NAMES_A_BASE.fullmatch(name):
        return "dir"
    if _NAMES_OLD_TEXT.fullmatch(name):
        return "quote"
    if _NAMES_AN_ATTACHMENT.fullmatch(name):
        return f"ref:{kind or 'file'}" if kind in ("path", None) else None
    if _NAMES_A_SOURCE.fullmatch(name):
        # A move changes its source too.
        role = "to" if {"move", "rename"}.intersection(words_of(tool)) else "ref"
        return f"{role}:path" if kind == "path" else f"ref:{kind}" if kind and kind.endswith("_id") else None
    return kind and f"to:{kind}"


def _kind(parameter: Parameter, tool: str) -> str | None:
    name = parameter.name
    if by_format := {"email": "email", "uri": "url", "url": "url", "hostname": "host"}.get(parameter.format):
        return by_format
    around = {word for text in (tool, *parameter.path) for word in words_of(text)}
    if name in ("source", "src", "destination", "dest", "dst", "from", "to") and _is_about_files(tool):
        return "path"
    if name == "to" and (around & _NO_RECIPIENT or parameter.format in ("date", "date-time")):
        return None
    if name in _RECIPIENTS:
        return "email" if "mail" in tool.lower() else "recipient"
    by_name = next((kind for kind, pattern in _KINDS if re.fullmatch(pattern, name)), None)
    single = re.sub(r"_ids$", "_id", name)
    return by_name or (single if _NAMES_A_THING.fullmatch(single) else None)


def _is_about_files(tool: str) -> bool:
    words = words_of(tool)
    return bool(_FILE_WORDS.intersection(words) and {"copy", "move", "rename"}.intersection(words))


def _walk(root: Json, node: Json, path: tuple[str, ...], *, required: bool) -> Iterator[Parameter | None]:
    """None for each other node, so that the caller can bound the work on a schema that refers to itself."""
    yield None
    node, nullable = _resolved(root, node)
    if not isinstance(node, dict) or len(path) > _DEEPEST:
        return
    required = required and not nullable
    if isinstance(properties := node.get("properties"), dict):
        needed = node.get("required")
        for key, inner in properties.items():
            if _KEY.fullmatch(key):
                yield from _walk(
                    root, inner, (*path, key), required=required and isinstance(needed, list) and key in needed
                )
            else:
                yield None
    elif path and node.get("type") == "array":
        yield from _walk(root, node.get("items", {}), (*path, "*"), required=required)
    elif path:
        closed, description = "enum" in node or "const" in node, str(node.get("description", ""))
        yield Parameter(path, str(node.get("type")), str(node.get("format")), closed, required, description)


def _resolved(root: Json, node: Json) -> tuple[Json, bool]:
    """Sees through "or null" and a local reference, the two forms that schema generators use."""
    nullable = False
    if isinstance(node, dict) and isinstance(options := node.get("anyOf"), list):
        others = [option for option in options[:3] if option != {"type": "null"}]
        node, nullable = others[0] if len(others) == 1 and len(options) <= 2 else {}, True
    if isinstance(node, dict) and isinstance(reference := node.get("$ref"), str):
        node = root if reference.startswith("#/") else None
        for step in reference.split("/")[1:]:
            node = node.get(step) if isinstance(node, dict) else None
    if isinstance(node, dict) and isinstance(types := node.get("type"), list):
        others = [kind for kind in types if kind != "null"]
        node, nullable = node | {"type": others[0] if len(others) == 1 else None}, nullable or "null" in types
    return node, nullable
