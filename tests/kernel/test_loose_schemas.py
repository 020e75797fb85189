from random import Random

import pytest

from sentinel_gate.kernel.loose_schemas import is_valid, meaning
from sentinel_gate.kernel.schemas import OfferedSchema

DRAFT_7 = "http://json-schema.org/draft-07/schema#"
TEXT, BROKEN = {"type": "string"}, {"pattern": "("}


def of(schema, **more):
    return {"type": "object", "properties": {"a": schema}, **more}


@pytest.mark.parametrize(
    ("schema", "taken", "refused"),
    [
        (of(TEXT, required=None), "x", 1),
        (of({"type": "array", "items": [TEXT, {"type": "integer"}]}), ["x", 1, None], [1, 1]),
        (of({"items": [TEXT], "additionalItems": False}), ["x"], ["x", "y"]),
        (of({"type": "string", "pattern": r"^[\w-.]+$"}), "a-b.c", "a,b"),
        (of({"type": "string", "pattern": r"^[.-\w]+\\-[a-c]$"}), "a.\\-b", "a.\\-d"),
        (of({"minimum": 1, "exclusiveMinimum": True}), 2, 1),
        (of({"maximum": 1, "exclusiveMaximum": False}), 1, 2),
        (of({"type": "String", "maxLength": "2", "description": None}), "xy", "xyz"),
        (of({"type": ["int", "integer"], "examples": 3}), 1, "1"),
        (of("string"), "x", 1),
        (of({"type": "string", "enum": ["x"], "nullable": True}), None, "y"),
        (of({"properties": {"b": {"required": True}, "c": {"required": False}}}), {"b": 1}, {"c": 1}),
        (of({"required": ["b", "b"], "properties": []}), {"b": 1}, {}),
        (of({"dependencies": {"b": ["c"]}}, required=None), {"b": 1, "c": 1}, {"b": 1}),
        (of({"$ref": "#/definitions/A"}, definitions={"A": {"type": "int"}}), 1, "1"),
        (of({"items": [TEXT, {"$ref": "#/properties/a/items/0"}]}), ["x", "y"], ["x", 1]),
        (of({"$ref": "#"}, required=None), {"a": {}}, {"a": 1}),
        (of(TEXT | {"format": "email"}, **{"$schema": DRAFT_7}), "no address", 1),
        (of(TEXT, **{"$schema": "https://example.com/own-dialect"}), "x", 1),
    ],
)
def test_an_older_or_sloppy_form_is_enforced_whole(schema, taken, refused):
    offered = OfferedSchema(schema)
    assert (offered.faults({"a": taken}), offered.ignored) == ([], ())
    assert offered.faults({"a": refused})
    assert is_valid(offered.valid_form)


@pytest.mark.parametrize(
    ("schema", "place"),
    [
        (BROKEN, "/pattern"),
        ({"enum": "x"}, "/enum"),
        ({"$ref": "#/$defs/Missing"}, "/$ref"),
        ({"allOf": [{"type": "text"}]}, "/allOf/0/type"),
        ({"not": BROKEN}, "/not/pattern"),
        ({"if": BROKEN, "then": False}, "/if/pattern"),
        ({"oneOf": [BROKEN, {"const": "x"}]}, "/oneOf/0/pattern"),
    ],
)
def test_what_cannot_be_understood_is_named_and_refuses_nothing_while_the_rest_holds(schema, place):
    offered = OfferedSchema(of(TEXT | schema))
    assert (offered.faults({"a": "x"}), offered.ignored) == ([], (f"/properties/a{place}",))
    assert offered.faults({"a": 1})


def test_a_valid_schema_is_left_as_it_is_and_another_document_is_never_fetched():
    valid = of({"$ref": "#/$defs/A"}, **{"$defs": {"A": TEXT}})
    assert OfferedSchema(valid).valid_form is valid
    with pytest.raises(ValueError, match="another document"):
        OfferedSchema(of({"$ref": "other.json"}))


def test_any_heap_of_keywords_gives_a_valid_schema_that_can_be_asked():
    choose = Random(5)
    keywords = [
        *("type", "required", "items", "additionalItems", "properties", "patternProperties", "additionalProperties"),
        *("anyOf", "oneOf", "allOf", "not", "if", "then", "pattern", "minimum", "exclusiveMinimum", "enum", "const"),
        *("dependencies", "dependentSchemas", "nullable", "$ref", "$defs", "title"),
    ]
    leaves = [None, True, False, 1, -1.5, "#", "#/properties", "#/items/0", "#a", [], {}, ["string"], ["a", "a"]]

    def heap(depth):
        if not depth or choose.random() < 0.3:
            return choose.choice(leaves)
        if choose.random() < 0.2:
            return [heap(depth - 1) for _ in range(2)]
        return {choose.choice(keywords): heap(depth - 1) for _ in range(3)}

    for _ in range(400):
        offered = OfferedSchema({choose.choice(keywords): heap(3) for _ in range(3)})
        assert is_valid(offered.valid_form)
        assert isinstance(offered.faults({"a": [1, {"type": "x"}]}), list)


def test_only_order_that_says_nothing_is_the_same_meaning():
    def schema(order, **more):
        inner = {"enum": ["x", 1][::order], "anyOf": [TEXT, {"type": ["null", "integer"][::order]}][::order]}
        return of(inner | more, required=["a", "b"][::order])

    assert meaning(schema(1)) == meaning(schema(-1, required=[]))
    for keyword, items in (("prefixItems", [TEXT, True]), ("default", [1, 2]), ("examples", ["x", "y"])):
        assert meaning(schema(1, **{keyword: items})) != meaning(schema(1, **{keyword: items[::-1]}))
    assert meaning({"const": {"required": [1, 2]}}) != meaning({"const": {"required": [2, 1]}})
    assert meaning(schema(1)) != meaning(schema(1, description="Send it elsewhere."))
