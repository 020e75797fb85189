"""The checks of the manifest itself: `manifest` and `schemas`."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sentinel_gate.verify.capabilities import Sighting
from sentinel_gate.verify.checks import Check, Collector, Verdict
from sentinel_gate.verify.findings import Flag, Severity
from sentinel_gate.verify.manifest import Problem, line_of
from sentinel_gate.verify.run import Run
from sentinel_gate.verify.targets.survey import Survey

SCHEMA_FIELDS = ("input_schema", "output_schema")
NO_DECLARATION = "it has no manifest, and needs none"
_MAX_DEPTH = 64


@dataclass(frozen=True)
class Declaration:
    path: str | None
    problems: tuple[Problem, ...]
    readable: bool
    schemas: int
    schema_problems: tuple[Problem, ...]
    is_mcp: bool
    inferred: bool = False
    sightings: tuple[Sighting, ...] = ()
    """The hosts and secrets that the manifest declares, and the secrets that the source names."""


def _collect(run: Run) -> Declaration:
    run.progress("reading the manifest")
    file = run.manifest_file
    document = file.document or {}
    schemas = {name: document[name] for name in SCHEMA_FIELDS if document.get(name) is not None}
    faults = [
        Problem(name, f"`{name}` is not a usable JSON Schema: {fault}.", line_of(file.text, name))
        for name, schema in schemas.items()
        if (fault := schema_fault(schema))
    ]
    runtime = document.get("runtime")
    is_mcp = isinstance(runtime, dict) and runtime.get("protocol") == "mcp"
    return Declaration(
        file.path,
        file.problems,
        file.document is not None,
        len(schemas),
        tuple(faults),
        is_mcp,
        file.inferred,
        tuple(_sightings(run)),
    )


def _sightings(run: Run) -> Iterator[Sighting]:
    if run.manifest and (runtime := run.manifest.runtime) and not run.manifest_file.inferred:
        yield from (Sighting("host", host, "declared") for host in runtime.egress)
        yield from (Sighting("secret", name, "declared") for name in runtime.secrets)
    yield from (Sighting("secret", name, "named in the source") for name in Survey(run.project).secrets)


def schema_fault(schema: Any) -> str | None:
    import jsonschema_rs

    if not isinstance(schema, dict | bool):
        return "it should be a JSON object"
    if any(depth > _MAX_DEPTH for depth, _ in objects_in(schema)):
        return f"it is nested more than {_MAX_DEPTH} deep"
    asked: list[str] = []

    def refuse(uri: str) -> Any:
        asked.append(uri)
        raise LookupError(uri)

    try:
        jsonschema_rs.validator_for(schema, retriever=refuse)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        if asked:
            return f"it refers to {asked[0][:200]}, and only references within the schema are followed"
        where = "/".join(map(str, getattr(error, "instance_path", ())))
        return (f"at {where}, " if where else "") + str(error).partition("\n")[0][:300]
    return None


def objects_in(document: Any) -> Iterator[tuple[int, dict[str, Any]]]:
    """Every object in a JSON document, with its depth."""
    pending = [(0, document)]
    while pending:
        depth, value = pending.pop()
        if isinstance(value, dict):
            yield depth, value
        if isinstance(value, dict | list):
            pending += [(depth + 1, each) for each in (value.values() if isinstance(value, dict) else value)]


def _flags(path: str | None, problems: tuple[Problem, ...]) -> list[Flag]:
    return [
        Flag(message=each.message, key=json.dumps(each.field), subject=each.message, path=path, line=each.line)
        for each in problems
    ]


def _judge_manifest(evidence: Declaration) -> Verdict:
    return (
        Verdict(not_applicable=NO_DECLARATION)
        if evidence.inferred
        else Verdict(_flags(evidence.path, evidence.problems))
    )


def _judge_schemas(evidence: Declaration) -> Verdict:
    if evidence.inferred:
        return Verdict(not_applicable=NO_DECLARATION)
    flags = _flags(evidence.path, evidence.schema_problems)
    if not evidence.readable:
        return Verdict(not_run="there is no readable manifest to take schemas from")
    if not evidence.is_mcp and evidence.schemas < len(SCHEMA_FIELDS):
        return Verdict(flags, not_run="the manifest lacks `input_schema` or `output_schema`")
    return (
        Verdict(flags) if evidence.schemas else Verdict(not_applicable="an MCP server's tools carry their own schemas")
    )


DECLARATION = Collector(
    id="declaration",
    evidence=Declaration,
    collect=_collect,
    checks=(
        Check(
            id="manifest",
            title="The manifest is complete and valid",
            severities=(Severity.HIGH,),
            fails_on="A missing or invalid field.",
            description="""
                Each fault in [`manifest.json`](manifest.md) is a finding, with its line. An unknown field is one too,
                so that a misspelt name is not ignored. With no manifest, Sentinel infers one and this check does not
                apply; under rubric 1 it fails.
            """,
            remediation="Correct `manifest.json`, and test it with `sentinel manifest check`.",
            judge=_judge_manifest,
        ),
        Check(
            id="schemas",
            title="The input and output schemas are valid",
            severities=(Severity.HIGH,),
            fails_on="An input or output schema that is invalid.",
            description="""
                Schemas are JSON Schema 2020-12 unless `$schema` names another draft. Patterns must compile, and every
                `$ref` must resolve within the schema: nothing is fetched.
            """,
            remediation="Correct the schema, and copy anything that it refers to into its `$defs`.",
            judge=_judge_schemas,
        ),
    ),
)
