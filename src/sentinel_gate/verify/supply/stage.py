"""The collectors that the pipeline runs: one in the static stage, and those of the supply stage."""

from typing import Any

from sentinel_gate.verify.checks import Collector
from sentinel_gate.verify.supply.checks.advisories import (
    DIRECT_VULNERABILITIES,
    MALICIOUS_PACKAGES,
    TRANSITIVE_VULNERABILITIES,
)
from sentinel_gate.verify.supply.checks.tree import DEPENDENCY_COUNT, FLOATING_VERSIONS
from sentinel_gate.verify.supply.checks.upkeep import LICENSES, UNMAINTAINED
from sentinel_gate.verify.supply.evidence import (
    Audit,
    Upkeep,
    audit_facts,
    collect_audit,
    collect_direct_audit,
    collect_upkeep,
)

STATIC_COLLECTORS: tuple[Collector[Any], ...] = (
    Collector(
        id="direct-dependencies",
        evidence=Audit,
        collect=collect_direct_audit,
        checks=(DIRECT_VULNERABILITIES, FLOATING_VERSIONS),
        facts=audit_facts,
    ),
)

COLLECTORS: tuple[Collector[Any], ...] = (
    Collector(
        id="dependencies",
        evidence=Audit,
        collect=collect_audit,
        checks=(MALICIOUS_PACKAGES, TRANSITIVE_VULNERABILITIES, DEPENDENCY_COUNT),
        facts=audit_facts,
    ),
    Collector(id="upkeep", evidence=Upkeep, collect=collect_upkeep, checks=(UNMAINTAINED, LICENSES)),
)
