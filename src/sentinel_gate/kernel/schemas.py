"""Checks arguments against a tool's JSON Schema."""

from itertools import islice

import jsonschema_rs

from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.loose_schemas import Repaired, is_valid, repair
from sentinel_gate.kernel.paths import walk

_MOST_FAULTS = 3
_LONGEST_FAULT = 300


class ArgumentSchema:
    def __init__(self, schema: Json, *, formats: bool | None = None) -> None:
        """Raises `ValueError` if the schema is invalid or has a `$ref` that is not local.

        Left to itself, `format` is enforced only in a schema that declares draft 7 or an earlier one.
        """
        if not isinstance(schema, dict | bool):
            raise ValueError("a JSON Schema is a mapping")
        try:
            # The mask keeps values, which may be credentials, out of the messages.
            self._validator = jsonschema_rs.validator_for(
                schema, offline=True, mask="the value", validate_formats=formats
            )
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            cause = str(error).partition("\n")[0]
            raise ValueError(f"not a valid JSON Schema with only local references: {cause}") from None
        named = (node for path, node in walk(schema) if path[-1:] == ("properties",) and isinstance(node, dict))
        # The keys that it names, at any depth.
        self.fields = frozenset(key for properties in named for key in properties)

    def faults(self, arguments: Json) -> list[str]:
        if self._validator.is_valid(arguments):
            return []
        faults = (
            ": ".join(filter(None, (".".join(map(str, error.instance_path)), error.message)))
            for error in islice(self._validator.iter_errors(arguments), _MOST_FAULTS)
        )
        return [fault if len(fault) <= _LONGEST_FAULT else "a value or key is not allowed" for fault in faults]


class OfferedSchema(ArgumentSchema):
    """A server's schema, which the operator cannot correct. What can be understood is enforced, but no `format`."""

    def __init__(self, schema: Json) -> None:
        """Raises `ValueError` if it has a `$ref` that is not local."""
        # Validators pass over OpenAPI's `nullable`, and so would refuse the null that the server takes.
        is_openapi = any(path[-1:] == ("nullable",) and node is True for path, node in walk(schema))
        repaired = Repaired(schema, ()) if is_valid(schema) and not is_openapi else repair(schema)
        self.valid_form = repaired.schema
        self.ignored = repaired.ignored
        super().__init__(self.valid_form, formats=False)
