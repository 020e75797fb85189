"""Runs dynamic testing and writes down what it saw."""

import json
from collections import defaultdict
from dataclasses import replace
from typing import Any

from sentinel_gate.verify.dynamic.canaries import WITHHELD, Watchlist
from sentinel_gate.verify.dynamic.evidence import Confinement, DynamicEvidence, Reach
from sentinel_gate.verify.dynamic.exercise import Exercise
from sentinel_gate.verify.dynamic.mcp_channel import McpChannel
from sentinel_gate.verify.dynamic.opening import open_agent
from sentinel_gate.verify.dynamic.plausible import INPUT_DOMAIN
from sentinel_gate.verify.dynamic.sandboxed import SandboxedAgent
from sentinel_gate.verify.run import Run

_LOG_LINES = 20
_MOST_HOSTS = 25
_LONGEST_INSTRUCTIONS = 100_000


def collect(run: Run) -> DynamicEvidence:
    with open_agent(run) as agent:
        run.progress("starting the agent")
        evidence = DynamicEvidence(
            timeout_ms=agent.manifest.endpoint.timeout_ms,
            declared_idempotent=agent.manifest.capabilities.idempotent,
            inferred=agent.inferred,
            unhealthy=agent.start(),
            tools=tuple(_redacted(definition, agent.watchlist) for definition in agent.definitions),
        )
        if not evidence.unhealthy and isinstance(agent.channel, McpChannel):
            said = agent.watchlist.redact(agent.channel.instructions, _LONGEST_INSTRUCTIONS)
            evidence = replace(evidence, instructions=said)
        if not evidence.unhealthy:
            evidence = Exercise(agent, agent.plan()).run(evidence)
    if not isinstance(agent, SandboxedAgent):
        return evidence
    log = _log_tail(agent.log, agent.watchlist) if evidence.unhealthy else ""
    return replace(
        evidence, log=log, lacked=agent.lacked and agent.watchlist.redact(agent.lacked), confinement=_confinement(agent)
    )


def _redacted(definition: dict[str, Any], watchlist: Watchlist) -> dict[str, Any]:
    if watchlist.found_in(json.dumps(definition).encode()):
        return {"name": watchlist.redact(definition["name"]), "description": WITHHELD}
    return definition


def _log_tail(log: str, watchlist: Watchlist) -> str:
    # Line by line keeps a traceback readable; the whole is checked too, for a secret that spans lines.
    lines = [watchlist.redact(line, len(line)) for line in log.strip().splitlines()]
    if watchlist.found_in("\n".join(lines).encode()):
        return WITHHELD
    return "\n".join(line[:300] for line in lines[-_LOG_LINES:])


def _confinement(agent: SandboxedAgent) -> Confinement:
    usage, limits = agent.usage(), agent.limits
    bounds = {"memory": limits.memory_mb, "tasks": limits.tasks, "disk": limits.disk_mb, "time": limits.seconds}
    return Confinement(
        declared_cpu=agent.runtime.cpu,
        declared_memory_mb=agent.runtime.memory_mb,
        memory_mb=round(usage.memory_mb),
        cpu_seconds=round(usage.cpu_seconds, 2),
        tasks=usage.tasks,
        disk_mb=round(usage.disk_mb),
        stopped_at={limit: bounds[limit] for limit in agent.stopped_at},
        reaches=_reaches(agent),
        unreachable=tuple(agent.watchlist.redact(reason) for reason in agent.traffic.unreachable_hosts[:5]),
    )


def _reaches(agent: SandboxedAgent) -> tuple[Reach, ...]:
    ports: defaultdict[tuple[bool, str], set[int]] = defaultdict(set)
    # A name can carry a secret, whole or a few letters at a time. Once one has, only domains are shown.
    is_tunnel = any(leak.outlet != "reply" for leak in agent.leaks) or bool(agent.run.options.secrets)
    for installing, attempts in ((False, agent.traffic.attempts), (True, agent.installed.attempts)):
        for attempt in attempts:
            host, labels = attempt.host, attempt.host.split(".")
            if host.endswith(INPUT_DOMAIN):
                host = INPUT_DOMAIN
            elif is_tunnel and len(labels) > 2 and not labels[-1].isdigit():
                host = ".".join(["*", *labels[-2:]])
            ports[installing, agent.watchlist.redact(host)].update([attempt.port] if attempt.port else [])
    return tuple(
        Reach(host=host, ports=tuple(sorted(ports[installing, host]))[:10], installing=installing)
        for installing, host in sorted(ports)[:_MOST_HOSTS]
    )
