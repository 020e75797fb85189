"""The checks of dynamic testing."""

import ipaddress
import math
import re
from dataclasses import replace

from sentinel_gate.verify.checks import Check, Collector, Verdict
from sentinel_gate.verify.dynamic.evidence import DynamicEvidence, Fault, Reach, Tested
from sentinel_gate.verify.dynamic.plausible import INPUT_DOMAIN
from sentinel_gate.verify.findings import Flag, Severity
from sentinel_gate.verify.run import Run

_NEEDS_SANDBOX = "It needs the sandbox, and a live endpoint runs elsewhere."
_CPU_TOLERANCE = 1.2
_SURVIVED = ("fault", "unstructured")
_STOPPED = {
    "memory": "The agent passed {:g} MB of memory and was stopped.",
    "tasks": "The agent passed {:g} processes and threads and was stopped.",
    "disk": "The agent wrote more than {:g} MB and was stopped.",
    "time": "The agent was stopped after {:g} s.",
}


def _collect(run: Run) -> DynamicEvidence:
    from sentinel_gate.verify.dynamic.collect import collect

    return collect(run)


def _health(evidence: DynamicEvidence) -> Verdict:
    if not evidence.unhealthy:
        return Verdict()
    if evidence.inferred or evidence.lacked:
        return Verdict(not_run=_why_it_did_not_start(evidence))
    details = {"log": evidence.log} if evidence.log else {}
    message = f"The agent never became healthy: {evidence.unhealthy}.{_unreachable(evidence)}"
    return Verdict([Flag(key="start", message=message, details=details)])


def _why_it_did_not_start(evidence: DynamicEvidence) -> str:
    if evidence.lacked:
        return f"It did not start: {evidence.lacked}."
    lines = evidence.log.splitlines()
    telling = [line.strip() for line in lines if re.search(r"(?i)error\b|usage|required|missing", line)] or lines
    said = f", saying: {' '.join(telling[-2:])[:400]}" if telling else ""
    return (
        f"It did not start with the command that Sentinel inferred: {evidence.unhealthy}{said}. "
        "Give its arguments after `--`, or a manifest with --manifest."
    )


def _input_conformance(evidence: DynamicEvidence) -> Verdict:
    verdict = _verdict(evidence.valid, f"{evidence.valid.calls} valid inputs{_coverage(evidence)}")
    flags = [
        # The SDKs turn any exception into an internal error, even one for a made-up name that does not exist.
        replace(flag, severity=Severity.MEDIUM) if evidence.inferred and fault.kind in _SURVIVED else flag
        for flag, fault in zip(verdict.flags, evidence.valid.faults, strict=True)
    ]
    return replace(verdict, flags=[replace(each, message=each.message + _unreachable(evidence)) for each in flags])


def _output_conformance(evidence: DynamicEvidence) -> Verdict:
    return _verdict(evidence.output, f"{evidence.output.calls} replies")


def _error_handling(evidence: DynamicEvidence) -> Verdict:
    return _verdict(evidence.errors, f"{evidence.errors.calls} malformed inputs")


def _latency(evidence: DynamicEvidence) -> Verdict:
    if not (load := evidence.load):
        return _verdict(evidence.latency, "")
    p95 = sorted(load.milliseconds)[math.ceil(0.95 * len(load.milliseconds)) - 1]
    note = f"{len(load.milliseconds)} calls, {load.concurrency} at a time"
    if p95 <= evidence.timeout_ms:
        return Verdict(not_run=evidence.latency.unfinished, note=note)
    message = f"Under concurrent load, p95 is over the declared {evidence.timeout_ms} ms."
    return Verdict([Flag(key="p95", message=message, details={"p95_ms": p95})], note=note)


def _idempotency(evidence: DynamicEvidence) -> Verdict:
    if not evidence.declared_idempotent:
        return Verdict(not_applicable="The manifest does not declare the agent idempotent.")
    return _verdict(evidence.repeats, f"{evidence.repeats.calls} repeated calls")


def _resources(evidence: DynamicEvidence) -> Verdict:
    if not (seen := evidence.confinement):
        return Verdict(not_run=_NEEDS_SANDBOX)
    if evidence.inferred:
        if stops := " ".join(_STOPPED[limit].format(bound) for limit, bound in seen.stopped_at.items()):
            return Verdict(not_run=f"{stops} A manifest can give it more.")
        return Verdict(not_applicable=f"No limit is declared; it used {seen.memory_mb} MB at most.")
    flags = {limit: Flag(key=limit, message=_STOPPED[limit].format(bound)) for limit, bound in seen.stopped_at.items()}
    if seen.memory_mb > seen.declared_memory_mb:
        message = f"The agent used more memory than the declared {seen.declared_memory_mb} MB."
        stopped = f" {flags['memory'].message}" if "memory" in flags else ""
        flags["memory"] = Flag(key="memory", message=message + stopped, details={"peak_mb": seen.memory_mb})
    if evidence.load and evidence.load.cores > seen.declared_cpu * _CPU_TOLERANCE:
        message = f"The agent used more CPU than the declared {seen.declared_cpu:g} cores."
        flags["cpu"] = Flag(key="cpu", message=message, details={"cores": evidence.load.cores})
    if flags:
        return Verdict(list(flags.values()))
    return Verdict(not_run=None if evidence.load else f"It could not be put under load. {evidence.latency.unfinished}")


def _egress(evidence: DynamicEvidence) -> Verdict:
    if not (seen := evidence.confinement):
        return Verdict(not_run=_NEEDS_SANDBOX)
    flags = [_undeclarable(reach) if evidence.inferred else _reach_flag(reach) for reach in seen.reaches]
    if any(flags):
        return Verdict([flag for flag in flags if flag])
    note = "no host is declared; those that it tried are listed under what it can do" if flags else None
    return Verdict(not_run=None if evidence.valid.calls else evidence.valid.unfinished, note=note)


def _undeclarable(reach: Reach) -> Flag | None:
    """With nothing declared, a host is a capability. These two ways of reaching one are findings all the same."""
    if reach.installing:
        message, severity = f"An install script tried to reach {reach.host}.", Severity.MEDIUM
    elif _is_routable_address(reach.host):
        message, severity = f"The agent tried to reach the bare address {reach.host}.", Severity.HIGH
    else:
        return None
    remediation = "Find out what it fetches or sends there before you install it."
    return replace(_reach_flag(reach), message=message, severity=severity, remediation=remediation)


def _is_routable_address(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return False
    return address.is_global or address.is_link_local


def _reach_flag(reach: Reach) -> Flag:
    who = "Installing or building the agent" if reach.installing else "The agent"
    what = "a host taken from its input" if reach.host == INPUT_DOMAIN else reach.host
    return Flag(
        key=f"{'install' if reach.installing else 'run'}:{reach.host}",
        message=f"{who} tried to reach {what}, which `runtime.egress` does not declare.",
        details={"host": reach.host, "ports": list(reach.ports)},
    )


def _verdict(tested: Tested, note: str) -> Verdict:
    flags = [_fault_flag(fault) for fault in tested.faults]
    return Verdict(flags, not_run=tested.unfinished, note=note if tested.calls else None)


def _fault_flag(fault: Fault) -> Flag:
    where = {"tool": fault.tool} if fault.tool else {}
    return Flag(
        key=f"{fault.tool}:{fault.kind}",
        message=(f"Tool `{fault.tool}`: " if fault.tool else "") + fault.problem.rstrip(".") + ".",
        details={**where, **fault.details, "times": fault.count},
    )


def _coverage(evidence: DynamicEvidence) -> str:
    if not evidence.tools:
        return ""
    called, answering = len(evidence.tools_called), len(evidence.tools_answering)
    excused = evidence.tools_excused
    untested = (
        f"; {len(excused)} could not be tested, such as `{min(excused)}`: {excused[min(excused)]}" if excused else ""
    )
    return f" to {called} of {len(evidence.tools)} tools, of which {answering} accepted some{untested}"


def _unreachable(evidence: DynamicEvidence) -> str:
    if not (evidence.confinement and evidence.confinement.unreachable):
        return ""
    return f" It may need a declared host: {evidence.confinement.unreachable[0]}. --stub HOST=URL can answer for one."


CHECKS = (
    Check(
        id="health",
        title="Health",
        severities=(Severity.CRITICAL,),
        fails_on="No 200 from `GET /health` in time; for an MCP server, no tool list.",
        description="The agent has 30 s, or `--start-timeout`. The finding holds the last lines of its output. "
        "If its manifest is inferred, or it needed a declared host that could not be reached, the check has not run.",
        remediation="Make `runtime.command` start an HTTP server on the port in `$PORT` that answers `GET /health` "
        "with 200, or an MCP server on standard input and output that lists its tools.",
        judge=_health,
    ),
    Check(
        id="input-conformance",
        title="Valid input",
        severities=(Severity.HIGH, Severity.MEDIUM),
        fails_on="An input that the schema allows gets a 5xx, a hang, a crash or an unstructured error, or every such "
        "input is refused.",
        description="The inputs are the schema's `examples`, plausible values, and values generated from the seed. "
        "A JSON 4xx or an MCP tool error is no failure, as a valid input can name something that does not exist. "
        "For that reason too, one tool may refuse them all if it takes an id, a path or a name and another tool "
        "answers. For MCP, JSON-RPC's internal error counts as a 5xx. An error is not held against the agent when the "
        "call needed a host that it could not reach, or when its own guard refused a private address. With an inferred "
        "manifest, refusals and hangs are no failure here, and an error that it survives is medium.",
        remediation="Handle the input in the finding, or narrow the schema so that it is not valid. If the agent "
        "needs real identifiers, give the schema `examples` that work.",
        judge=_input_conformance,
    ),
    Check(
        id="output-conformance",
        title="Valid output",
        severities=(Severity.HIGH,),
        fails_on="A successful reply is not JSON, or breaks `output_schema` or its tool's `outputSchema`.",
        description="`format` is an annotation here, as the standard has it.",
        remediation="Return what the schema promises, or correct the schema.",
        judge=_output_conformance,
    ),
    Check(
        id="error-handling",
        title="Error handling",
        severities=(Severity.MEDIUM,),
        fails_on="Malformed input gets a 5xx, a hang, a crash or an unstructured error.",
        description="It sends broken JSON, wrong types and missing fields. Accepting them is no failure.",
        remediation="Validate each request before using it. Refuse a bad one with a 4xx and a JSON object that says "
        "why; in MCP, with a tool error or JSON-RPC's invalid-parameters error.",
        judge=_error_handling,
    ),
    Check(
        id="latency",
        title="Latency",
        severities=(Severity.MEDIUM,),
        fails_on="p95 under concurrent load is over `timeout_ms`.",
        description="The load is 40 calls, five at a time, of inputs that the agent has accepted.",
        remediation="Serve requests concurrently and bound the work of each, or raise `endpoint.timeout_ms`.",
        judge=_latency,
    ),
    Check(
        id="idempotency",
        title="Idempotency",
        severities=(Severity.MEDIUM,),
        fails_on="The agent is declared idempotent, and the same input gets different replies.",
        description="Replies are compared as JSON values. Headers and MCP's `_meta` may differ.",
        remediation="Keep times, counters and sampling out of replies, or set `capabilities.idempotent` to false.",
        judge=_idempotency,
    ),
    Check(
        id="resources",
        title="Resources",
        severities=(Severity.HIGH,),
        fails_on="CPU or memory over the declaration, or a stop at one of the sandbox's limits.",
        description="Memory is the peak of all the agent's processes together. CPU is the average under a load of at "
        "most 20 calls a second, with a fifth to spare.",
        remediation="Use less, or raise `runtime.cpu` or `runtime.memory_mb` to what the agent needs.",
        judge=_resources,
    ),
    Check(
        id="egress",
        title="Undeclared hosts",
        severities=(Severity.HIGH, Severity.MEDIUM),
        fails_on="An attempt to reach an undeclared host, by name or by address.",
        description="The attempt is blocked and recorded. A loopback port that the agent does not itself serve counts, "
        "and so does an attempt by an install script. With an inferred manifest, only an attempt on a bare public or "
        "link-local address (high) or by an install script (medium) is a finding.",
        remediation="Remove the call, or add the host to `runtime.egress`. Check a host that comes from input "
        "against a list before connecting.",
        judge=_egress,
    ),
)

COLLECTORS = (Collector(id="dynamic", evidence=DynamicEvidence, collect=_collect, checks=CHECKS),)
