"""Reads the JSON Schemas that servers really publish: older drafts, OpenAPI's dialect, and plain mistakes.

`repair` rewrites one as a valid schema of draft 2020-12. `meaning` tells whether two say the same.
"""

import json
import re
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote

import jsonschema_rs

from sentinel_gate.kernel.canonical import Json

# The keywords whose value is a schema, a list of schemas, and a mapping of names to schemas.
_ONE = frozenset({
    "additionalItems", "additionalProperties", "contains", "contentSchema", "else", "if", "items", "not",
    "propertyNames", "then", "unevaluatedItems", "unevaluatedProperties",
})  # fmt: skip
_LIST = frozenset({"allOf", "anyOf", "oneOf", "prefixItems"})
_NAMED = frozenset({"$defs", "definitions", "dependentSchemas", "patternProperties", "properties"})
# Lists whose order says nothing.
_SETS = frozenset({"allOf", "anyOf", "enum", "oneOf", "required", "type"})
# A repaired schema is one document, and holds only the definitions that it refers to.
_REPLACED = frozenset({"$anchor", "$defs", "$dynamicAnchor", "$id", "$schema", "definitions", "id", "nullable"})
_TYPES = {
    **{name: name for name in ("array", "boolean", "integer", "null", "number", "object", "string")},
    "bool": "boolean",
    "dict": "object",
    "double": "number",
    "float": "number",
    "int": "integer",
    "list": "array",
    "none": "null",
    "str": "string",
}
_BOUND = re.compile(r"(?:min|max)(?:imum|Items|Length|Properties)|exclusiveM(?:in|ax)imum|multipleOf")
_CHARACTER_CLASS = re.compile(r"\\.|\[(?:\\.|[^\]\\])*+\]", re.DOTALL)
# Within a class: a hyphen beside a shorthand such as \w, which JavaScript takes literally.
_STRAY_HYPHEN = re.compile(r"(\\[dswDSW])-|-(?=\\[dswDSW])|\\.", re.DOTALL)


class Repaired(NamedTuple):
    schema: Json
    # The places, as JSON pointers, of what could not be understood and was left out.
    ignored: tuple[str, ...]


def repair(schema: Json) -> Repaired:
    """Leaving something out only ever lets more through. Raises `ValueError` for a `$ref` to another document."""
    rewriter = _Rewriter(schema)
    try:
        repaired = rewriter.schema(schema, "")
    except RecursionError:
        raise ValueError("the schema is nested too deeply") from None
    if rewriter.definitions:
        repaired["$defs"] = rewriter.definitions
    return Repaired(repaired, tuple(dict.fromkeys(rewriter.ignored)))


def is_valid(schema: Json) -> bool:
    try:
        jsonschema_rs.validator_for(schema, offline=True)
    except (ValueError, jsonschema_rs.ReferencingError):
        return False
    return True


def meaning(schema: Json) -> Json:
    """`schema` with its unordered lists in order, and with no `required` that is empty. Every word of it is kept."""
    if isinstance(schema, list):
        return [meaning(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    form: dict[str, Json] = {}
    for keyword, value in schema.items():
        if keyword in _NAMED and isinstance(value, dict):
            form[keyword] = {name: meaning(item) for name, item in value.items()}
        elif keyword != "required" or value not in (None, []):
            form[keyword] = meaning(value) if keyword in _ONE | _LIST else value
        if keyword in _SETS and isinstance(form.get(keyword), list):
            form[keyword] = sorted(form[keyword], key=lambda item: json.dumps(item, sort_keys=True))
    return form


class _Rewriter:
    def __init__(self, root: Json) -> None:
        self._root = root
        self.ignored: list[str] = []
        self.definitions: dict[str, Json] = {}
        # By reference: the name of its definition, and what was left out of that.
        self._names: dict[str, str] = {}
        self._losses: dict[str, list[str]] = {}

    def schema(self, given: Json, place: str) -> Json:
        if isinstance(given, bool) or given in (None, []):
            return {"not": {}} if given is False else {}
        if isinstance(given, str):
            given = {"type": given}
        if not isinstance(given, dict):
            self.ignored.append(place)
            return {}
        written: dict[str, Json] = {}
        for keyword, value in _modernised(given).items():
            known = len(self.ignored)
            rewritten = self._keyword(keyword, value, f"{place}/{keyword}")
            is_whole = len(self.ignored) == known
            if keyword == "oneOf" and not is_whole:
                # Branches that have lost a constraint may now overlap.
                written["allOf"] = [*written.get("allOf", ()), {"anyOf": rewritten.get("oneOf", [{}])}]
            elif keyword == "allOf":
                written["allOf"] = [*written.get("allOf", ()), *rewritten.get("allOf", [{}])]
            elif is_whole or keyword not in ("not", "if"):
                written |= rewritten
        if len(written.get("patternProperties", ())) < _count(given.get("patternProperties")):
            written.pop("additionalProperties", None)
        return {"anyOf": [written, {"type": "null"}]} if given.get("nullable") is True and place else written

    def _keyword(self, keyword: str, value: Json, place: str) -> dict[str, Json]:
        if keyword == "$ref" and isinstance(value, str):
            return self._reference(value, place)
        if keyword in _ONE:
            return {keyword: value if isinstance(value, bool) else self.schema(value, place)}
        if keyword in _LIST and isinstance(value, list) and value:
            return {keyword: [self.schema(item, f"{place}/{index}") for index, item in enumerate(value)]}
        if keyword in _NAMED and isinstance(value, dict):
            named = {name: self.schema(item, f"{place}/{name}") for name, item in value.items()}
            return {keyword: self._by_pattern(named, place) if keyword == "patternProperties" else named}
        if is_valid({keyword: value}):
            return {keyword: value}
        with suppress(ValueError, TypeError, KeyError, AttributeError):
            if is_valid(mended := {keyword: _mended(keyword, value)}):
                return mended
        self.ignored.append(place)
        return {}

    def _by_pattern(self, named: dict[str, Json], place: str) -> dict[str, Json]:
        patterns = ((self._keyword("pattern", name, place), item) for name, item in named.items())
        return {found["pattern"]: item for found, item in patterns if found}

    def _reference(self, reference: str, place: str) -> dict[str, Json]:
        if not reference.startswith("#"):
            raise ValueError("the schema refers to another document")
        if reference in self._names:
            self.ignored += self._losses.get(reference, ())
        else:
            steps = [step.replace("~1", "/").replace("~0", "~") for step in unquote(reference).split("/")]
            try:
                target = _follow({"#": self._root}, steps)
            except (LookupError, TypeError, ValueError):
                self.ignored.append(place)
                return {}
            known = len(self.ignored)
            name = self._names[reference] = f"{re.sub(r'[^A-Za-z0-9]', '', steps[-1])}_{len(self._names)}"
            self.definitions[name] = self.schema(target, reference[1:])
            self._losses[reference] = list(dict.fromkeys(self.ignored[known:]))
        return {"$ref": f"#/$defs/{self._names[reference]}"}


def _follow(value: Json, steps: list[str]) -> Json:
    for step in steps:
        value = value[int(step)] if isinstance(value, list) else value[step]
    return value


def _count(members: Json) -> int:
    return len(members) if isinstance(members, dict) else 0


def _modernised(given: dict[str, Json]) -> dict[str, Json]:
    """One schema's own keywords, as draft 2020-12 spells them. Null stands for an absent keyword."""
    schema = {
        keyword: value
        for keyword, value in given.items()
        if keyword not in _REPLACED and (value is not None or keyword in ("const", "default"))
    }
    if schema.get("properties") == []:  # How PHP writes an empty mapping.
        schema["properties"] = {}
    rest = schema.pop("additionalItems", True)
    if isinstance(schema.get("items"), list):
        schema |= {"prefixItems": schema["items"] or [True], "items": rest}
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(schema.get(exclusive), bool) and schema.pop(exclusive) and bound in schema:
            schema[exclusive] = schema.pop(bound)
    if isinstance(schema.get("dependencies"), dict):
        for name, needed in schema.pop("dependencies").items():
            keyword = "dependentRequired" if isinstance(needed, list) else "dependentSchemas"
            schema[keyword] = {**(schema[keyword] if _count(schema.get(keyword)) else {}), name: needed}
    # Draft 3 marks each property as required or not.
    if isinstance(schema.get("required"), bool):
        del schema["required"]
    properties = schema["properties"].items() if _count(schema.get("properties")) else ()
    marked = [name for name, item in properties if isinstance(item, dict) and item.get("required") is True]
    if marked and isinstance(listed := schema.get("required", []), list):
        schema["required"] = [*listed, *marked]
    return schema


def _mended(keyword: str, value: Json) -> Json:
    """What an invalid value was probably meant to be. It may raise if the value is of quite another type."""
    if keyword == "type":
        return list(dict.fromkeys(_TYPES[name.lower()] for name in _as_list(value)))
    if keyword == "required":
        return list(dict.fromkeys(_as_list(value)))
    if keyword == "pattern":
        return _CHARACTER_CLASS.sub(lambda found: _STRAY_HYPHEN.sub(_escaped, found[0]), value)
    if keyword == "examples":
        return _as_list(value)
    return json.loads(value) if _BOUND.fullmatch(keyword) else value


def _as_list(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [value]


def _escaped(found: re.Match[str]) -> str:
    return f"{found[1] or ''}\\-" if found[1] or found[0] == "-" else found[0]
