"""The `data-handling` check: the code against what the manifest declares."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import urlsplit

from pydantic import BaseModel, ValidationError

from sentinel_gate.verify.checks import Check, Collector, NotRun, Verdict
from sentinel_gate.verify.findings import Flag, Severity
from sentinel_gate.verify.manifest import DataHandling, Endpoint, Runtime, line_of
from sentinel_gate.verify.run import Run
from sentinel_gate.verify.static import worker
from sentinel_gate.verify.static.code import Mention, Use
from sentinel_gate.verify.static.code_checks import gaps_in
from sentinel_gate.verify.static.declaration import NO_DECLARATION, objects_in

_PERSONAL = re.compile(
    r"(?:^|_)(e_?mails?(_address)?|(tele)?phone(_number)?|mobile_number|ssn|social_security(_number)?|passport(_number)?"
    r"|date_of_birth|dob|birth_?(date|day)|(first|last|full|given|family)_name|surname|(home|street|postal|billing|shipping)_address"
    r"|credit_card(_number)?|card_number|iban|national_id|tax_id|drivers?_licen[cs]e|medical_record)$"
)
# Verbs that make a name a switch, as in `send_email`, and things that have names but are not people.
_NOT_PERSONAL = re.compile(r"(send|is|has|include|notify|show|use|repo|repository|table)_")
_LOCAL = re.compile(r"localhost|127\.[\d.]+|0\.0\.0\.0")


@dataclass(frozen=True)
class Handling:
    pii_processed: bool
    retention_days: int
    hosts: tuple[str, ...]
    subprocessors: tuple[str, ...]
    fields: tuple[Mention, ...]
    stores: tuple[Use, ...]
    reached: tuple[Mention, ...]
    gaps: str | None
    inferred: bool = False


class _Declared(BaseModel):
    """The parts of the manifest that this check reads, so that a fault elsewhere in it does not stop the check."""

    data_handling: DataHandling
    endpoint: Endpoint = Endpoint()
    runtime: Runtime | None = None
    input_schema: Any = None
    output_schema: Any = None


def _collect(run: Run) -> Handling:
    file = run.manifest_file
    if file.inferred:
        return Handling(False, 0, (), (), (), (), (), None, inferred=True)
    try:
        manifest = _Declared.model_validate(file.document)
    except ValidationError as error:
        raise NotRun("there is no valid `data_handling` and `runtime` to compare the code with") from error
    code = run.shared(worker.result)
    declared = {
        name: Mention(name, file.path or "", line_of(file.text, f"{field}.{name}"))
        for field, schema in (("output_schema", manifest.output_schema), ("input_schema", manifest.input_schema))
        for _, each in objects_in(schema)
        if isinstance(properties := each.get("properties"), dict)
        for name in properties
        if _is_personal(name)
    }
    own = [urlsplit(manifest.endpoint.url).hostname or ""] if manifest.endpoint.url else []
    return Handling(
        pii_processed=manifest.data_handling.pii_processed,
        retention_days=manifest.data_handling.data_retention_days,
        hosts=(*(manifest.runtime.egress if manifest.runtime else ()), *own),
        subprocessors=tuple(manifest.data_handling.subprocessors),
        fields=(*declared.values(), *(f for f in code.input_fields if _is_personal(f.name) and f.name not in declared)),
        stores=tuple(use for use in code.uses if use.category == "storage" and not use.in_test),
        reached=code.hosts,
        gaps=gaps_in(code),
    )


def _is_personal(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[- ]", "_", name[:100]).lower()
    return bool(_PERSONAL.search(words)) and not _NOT_PERSONAL.match(words)


def _judge(evidence: Handling) -> Verdict:
    if evidence.inferred:
        return Verdict(not_applicable=NO_DECLARATION)
    return Verdict(list(_contradictions(evidence)), not_run=evidence.gaps)


def _contradictions(evidence: Handling) -> Iterator[Flag]:
    for field in () if evidence.pii_processed else evidence.fields:
        yield Flag(
            message=f"The agent takes or gives `{field.name}`, which is personal data, but `pii_processed` is false.",
            remediation="Set `data_handling.pii_processed` to true, or stop handling the field.",
            key=f"personal:{field.name}",
            path=field.path or None,
            line=field.line,
        )
    for use in () if evidence.retention_days else evidence.stores:
        yield Flag(
            message=f"`{use.name}` stores {use.source}, but `data_retention_days` is 0.",
            remediation="Declare how long it is kept in `data_handling.data_retention_days`, or stop storing it.",
            key=f"storage:{use.function}:{use.code_hash}",
            subject=use.flow_hash,
            path=use.path,
            line=use.line,
            trace=use.trace,
        )
    for host in evidence.reached:
        if not _LOCAL.fullmatch(host.name) and not _is_declared(host.name, evidence):
            yield Flag(
                message=f"The code calls {host.name}, which the manifest does not declare.",
                remediation="List the service in `data_handling.subprocessors` and its host in `runtime.egress`.",
                key=f"service:{host.name}",
                path=host.path,
                line=host.line,
            )


def _is_declared(host: str, evidence: Handling) -> bool:
    for pattern in (each.partition(":")[0] for each in evidence.hosts):
        # An SDK is known by its vendor's domain, of which the manifest names one host.
        if fnmatchcase(host, pattern) or pattern.endswith(f".{host}"):
            return True
    for name in map(str.lower, evidence.subprocessors):
        if f".{host}".endswith(f".{name}") or f"//{host}" in name:
            return True
        vendor = host.split(".")[-2:][0]
        words = [] if re.fullmatch(r"[\w.-]+\.\w+", name) else re.findall(r"[a-z0-9]{3,}", name)
        if any(vendor.startswith(word) or (word, vendor) == ("aws", "amazonaws") for word in words):
            return True
    return False


DATA_HANDLING = Collector(
    id="data-handling",
    evidence=Handling,
    collect=_collect,
    checks=(
        Check(
            id="data-handling",
            title="The code agrees with the declared data handling",
            severities=(Severity.MEDIUM,),
            fails_on="Code that contradicts the declaration: personal fields, storage or undeclared services.",
            description="""
                With `pii_processed` false, a field such as `email` or `date_of_birth` in a schema or in a handler's
                input is a finding. With `data_retention_days` 0, so is input that is written to a file (other than a
                temporary one), a database or an object store. So is a request to a fixed host, or the use of a
                well-known service's SDK, that neither `runtime.egress` nor `subprocessors` names.
                `residency` is not checked.
            """,
            remediation="Correct the manifest's `data_handling`, or change the code to match it.",
            judge=_judge,
        ),
    ),
)
