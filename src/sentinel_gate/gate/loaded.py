"""The audit record of a configuration that is put in force."""

import json
import os

from sentinel_gate import __version__
from sentinel_gate.enforce.parts import Parts
from sentinel_gate.store.audit import Record


async def record_loaded(parts: Parts, trigger: str, *, by: str, detector: str | None = None) -> None:
    """Enough to see in the trail that the configuration changed, and which part of it."""
    settings, rules = parts.config.settings, parts.config.policy.rules
    sections = settings.model_dump(mode="json") | {"rules": [rule.text for rule in rules]}
    detail = {
        "version": __version__,
        "trigger": trigger,
        "by": by,
        "process": os.getpid(),
        "digest": digest(parts),
        "policy": settings.policy,
        "mode": settings.mode,
        "detector": detector,
        "agents": sorted(settings.agents),
        "tools": sorted(settings.tools),
        "rules": [rule.id for rule in rules],
        "fingerprints": {name: _keyed(parts, json.dumps(value, sort_keys=True)) for name, value in sections.items()},
    }
    await parts.record_alone(Record("configuration.loaded", detail=detail))


def digest(parts: Parts) -> str:
    """The same on every server and worker that has read the same files."""
    return _keyed(parts, *(content.hex() for content in parts.config.sources.values()))


def _keyed(parts: Parts, *texts: str) -> str:
    return parts.keyring.fingerprint("configuration", *texts).hex()[:16]
