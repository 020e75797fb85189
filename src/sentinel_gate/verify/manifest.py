"""`manifest.json`: what an agent's author declares, and what verification holds them to."""

import json
import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from sentinel_gate.errors import SentinelError
from sentinel_gate.verify.project import Project, Unreadable, decode

MANIFEST_NAME = "manifest.json"
MAX_MANIFEST_BYTES = 2**20

_MAX_PROBLEMS = 100
_AGENT_ID = r"^[a-z0-9][a-z0-9._-]{0,99}$"
_VERSION = r"^[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?$"
_HOST = r"^(\*\.)?[A-Za-z0-9_]([A-Za-z0-9_.-]{0,251}[A-Za-z0-9])?(:[0-9]{1,5})?$"
_VARIABLE = r"^[A-Za-z_][A-Za-z0-9_]*$"
_HEADER = r"^[A-Za-z0-9_-]+$"
_NOT_BLANK = r"\S"
_NO_NUL = r"^[^\x00]*$"
_EXPECTED = {
    _AGENT_ID: "up to 100 lower-case letters, digits, dots, hyphens and underscores, such as pdf-summariser",
    _VERSION: "a semantic version, such as 1.2.0",
    _HOST: "a host name with no scheme or path, such as api.example.com, *.example.com or db.example.com:5432",
    _VARIABLE: "the name of an environment variable, such as MODEL_API_KEY",
    _HEADER: "the name of an HTTP header, such as X-Tenant-Id",
    _NOT_BLANK: "text that is not blank",
    _NO_NUL: "text without a NUL character",
}


def _web_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.username or parts.port == 0:
        raise ValueError("should be an http or https URL without a user name or password")
    return url


Text = Annotated[str, StringConstraints(pattern=_NOT_BLANK, max_length=4000)]
Host = Annotated[str, StringConstraints(pattern=_HOST, to_lower=True)]
Variable = Annotated[str, StringConstraints(pattern=_VARIABLE)]
Argument = Annotated[str, StringConstraints(pattern=_NO_NUL)]
Command = Annotated[list[Argument], Field(min_length=1)]
WebAddress = Annotated[str, AfterValidator(_web_address)]
Schema = dict[str, Any] | bool


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", allow_inf_nan=False)


class Endpoint(_Section):
    url: WebAddress | None = Field(
        default=None, description="Where the agent is hosted. Called only when the operator asks."
    )
    timeout_ms: int = Field(
        default=30_000, gt=0, le=600_000, description="The time within which 95% of replies arrive."
    )
    max_payload_bytes: int = Field(default=2**20, gt=0, description="The largest request that the agent accepts.")


class DataHandling(_Section):
    pii_processed: bool = Field(description="Whether the agent handles personal data.")
    data_retention_days: int = Field(ge=0, description="How long it keeps what it is sent; 0 if it stores nothing.")
    residency: Text = Field(description="Where the data is processed, such as eu.")
    subprocessors: list[Text] = Field(
        default=[], description="The outside services that receive data, by name or host."
    )


class Capabilities(_Section):
    model_config = ConfigDict(extra="allow")

    idempotent: bool = Field(default=False, description="Whether the same input always gives the same reply.")


class Runtime(_Section):
    protocol: Literal["http", "mcp"] = Field(
        default="http", description="An HTTP agent on $PORT, or an MCP server on stdio."
    )
    command: Command = Field(description="The program that starts the agent, and its arguments.")
    build: Command | Argument | None = Field(
        default=None, description="A command, as a list or a shell line, run after dependencies are installed."
    )
    cpu: float = Field(default=1, gt=0, le=64, description="The cores that it may use.")
    memory_mb: int = Field(default=512, gt=0, le=262_144, description="The memory that it may use.")
    egress: list[Host] = Field(default=[], description="The hosts that it may reach.")
    secrets: list[Variable] = Field(default=[], description="The environment variables that hold its credentials.")
    env: dict[Variable, Argument] = Field(default={}, description="Plain settings, given as environment variables.")
    tenant_header: str = Field(default="X-Tenant-Id", pattern=_HEADER, description="The header that names the tenant.")
    rule_env: Variable | None = Field(
        default=None, description="A variable whose value the agent adds to its system prompt."
    )


class Manifest(_Section):
    """What an agent declares about itself to Sentinel."""

    editor_schema: str | None = Field(
        default=None, alias="$schema", description="For editors. Sentinel never fetches it."
    )
    schema_version: Literal["1.0"] = Field(description="The version of this format.")
    agent_id: str = Field(pattern=_AGENT_ID, description="The agent's name in the registry and in policy.")
    display_name: Text = Field(description="Its name for people.")
    description: Text = Field(description="What it does.")
    version: str = Field(pattern=_VERSION, max_length=100, description="Its semantic version.")
    author: Text = Field(description="Who publishes it.")
    commercial: bool = Field(
        default=True, description="Whether it is sold or used commercially, for the licence check."
    )
    endpoint: Endpoint = Endpoint()
    input_schema: Schema | None = Field(
        default=None, description="JSON Schema of a request. Optional for an MCP server."
    )
    output_schema: Schema | None = Field(
        default=None, description="JSON Schema of a reply. Optional for an MCP server."
    )
    data_handling: DataHandling
    capabilities: Capabilities = Capabilities()
    runtime: Runtime | None = Field(default=None, description="How to run it. Optional when endpoint.url is given.")
    category: Text | None = Field(default=None, description="For a marketplace.")
    tags: list[Text] = Field(default=[], description="For a marketplace.")
    homepage: WebAddress | None = Field(default=None, description="For a marketplace.")
    pricing: Any = Field(default=None, description="For a marketplace, in any form.")


@dataclass(frozen=True)
class Problem:
    field: str
    """A dotted path, or empty for the file as a whole."""
    message: str
    line: int | None = None


@dataclass(frozen=True)
class ManifestFile:
    path: str | None
    """From the project's root; None for a manifest that the operator supplied."""
    manifest: Manifest | None
    problems: tuple[Problem, ...] = ()
    document: dict[str, Any] | None = None
    """The JSON object, valid or not."""
    text: str = ""
    absent: bool = False
    """The project has no manifest in Sentinel's format."""
    inferred: bool = False
    """Sentinel made it up, so the author is not held to it."""
    cannot_run: str | None = None
    """Why no manifest could be inferred."""


def read_manifest(project: Project, supplied: Path | None = None) -> ManifestFile:
    path = None if supplied else MANIFEST_NAME
    if supplied and not supplied.is_file():
        raise SentinelError(f"the manifest {supplied} is not a file")
    if not supplied and MANIFEST_NAME not in project and MANIFEST_NAME not in project.left_out:
        missing = f"The project has no {MANIFEST_NAME}; `sentinel manifest init` writes one."
        return ManifestFile(path, None, (Problem("", missing),), absent=True)
    try:
        if supplied:
            text = decode(supplied.read_bytes(), supplied.name)
        else:
            text = project.read_text(MANIFEST_NAME, MAX_MANIFEST_BYTES)
    except Unreadable as error:
        return ManifestFile(path, None, (Problem("", f"{error}."),))
    return parse_manifest(text, path)


def parse_manifest(text: str, path: str | None = MANIFEST_NAME) -> ManifestFile:
    try:
        document = json.loads(text, object_pairs_hook=_once_each, parse_float=_number, parse_constant=_refuse_constant)
        json.dumps(document, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        return ManifestFile(path, None, (Problem("", "The manifest has a \\u escape for half of a character."),))
    except json.JSONDecodeError as error:
        problem = Problem("", f"The manifest is not valid JSON: {error.msg} at line {error.lineno}.", error.lineno)
        return ManifestFile(path, None, (problem,))
    except (ValueError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        return ManifestFile(path, None, (Problem("", f"The manifest cannot be read: {cause}."),))
    if not isinstance(document, dict):
        return ManifestFile(path, None, (Problem("", "The manifest should be a JSON object.", 1),))
    if "manifest_version" in document or "dxt_version" in document:
        foreign = "This manifest.json is in another product's format; give Sentinel's with --manifest FILE."
        return ManifestFile(path, None, (Problem("", foreign, 1),), absent=path is not None)

    manifest, faults = None, _missing_for_protocol(document)
    try:
        manifest = Manifest.model_validate(document)
    except ValidationError as error:
        for detail in error.errors():
            faults.setdefault(_field_path(detail["loc"]), _explain(detail))
    first = islice(faults.items(), _MAX_PROBLEMS)
    problems = tuple(Problem(name, f"`{name[:200]}` {fault}.", line_of(text, name)) for name, fault in first)
    return ManifestFile(path, None if problems else manifest, problems, document, text)


def line_of(text: str, field: str) -> int:
    """The line of a dotted field in the manifest's text, or of the nearest parent that is there."""
    position = 0
    for key in field.split("."):
        if found := re.compile(re.escape(json.dumps(key)) + r"\s*:").search(text, position):
            position = found.start()
    return text.count("\n", 0, position) + 1


def _missing_for_protocol(document: dict[str, Any]) -> dict[str, str]:
    runtime, endpoint = document.get("runtime"), document.get("endpoint")
    faults = {}
    if runtime is None and not (isinstance(endpoint, dict) and endpoint.get("url")):
        faults["runtime"] = "is missing, and there is no `endpoint.url` to stand in for it"
    if not (isinstance(runtime, dict) and runtime.get("protocol", "http") != "http"):
        for name in ("input_schema", "output_schema"):
            if document.get(name) is None:
                faults[name] = "is missing; only an MCP server may leave it out"
    return faults


def _field_path(location: tuple[int | str, ...]) -> str:
    # Pydantic adds a step for each member of a union, which means nothing to the author.
    for union in (("input_schema",), ("output_schema",), ("runtime", "build")):
        if location[: len(union)] == union:
            return ".".join(union)
    return ".".join(str(part) for part in location if part != "[key]")


def _explain(detail: Any) -> str:
    match detail["type"]:
        case "missing":
            return "is missing"
        case "extra_forbidden":
            return "is not a field of the manifest; check its spelling"
        case "string_pattern_mismatch":
            return f"should be {_EXPECTED[detail['ctx']['pattern']]}"
        case "model_type" | "dict_type":
            return "should be a JSON object"
        case "too_short":
            return "should not be empty"
    return re.sub(r"^(Input|String|Value error,) ", "", str(detail["msg"]))


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # Readers disagree on which of two values counts, so a reviewer could be shown one and the sandbox given the other.
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"the key `{key}` appears twice in one object")
        members[key] = value
    return members


def _number(text: str) -> float:
    # In JSON Schema, and so in the published schema, 256.0 is an integer.
    return int(number) if (number := float(text)).is_integer() else number


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a JSON number")


def json_schema() -> dict[str, Any]:
    """The manifest's published JSON Schema."""
    is_mcp = {
        "properties": {
            "runtime": {"type": "object", "properties": {"protocol": {"const": "mcp"}}, "required": ["protocol"]}
        },
        "required": ["runtime"],
    }
    has_runtime = {"properties": {"runtime": {"type": "object"}}, "required": ["runtime"]}
    has_url = {
        "properties": {"endpoint": {"properties": {"url": {"type": "string"}}, "required": ["url"]}},
        "required": ["endpoint"],
    }
    schemas = ("input_schema", "output_schema")
    has_schemas = {"properties": {name: {"type": ["object", "boolean"]} for name in schemas}, "required": list(schemas)}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **Manifest.model_json_schema(),
        "allOf": [{"anyOf": [has_runtime, has_url]}, {"anyOf": [is_mcp, has_schemas]}],
    }
