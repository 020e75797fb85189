"""Records a configuration that is put in force, and refuses one whose rule file has been emptied."""

import json
import os

from sentinel_gate import __version__
from sentinel_gate.config.document import ConfigError
from sentinel_gate.config.load import Configuration
from sentinel_gate.config.watching import is_blank
from sentinel_gate.kernel.policy.decision import built_in
from sentinel_gate.server.services import Services
from sentinel_gate.store import audit
from sentinel_gate.store.audit import Record

_LOADED = "configuration.loaded"


async def record_loaded(services: Services, trigger: str, *, by: str, detector: str | None = None) -> None:
    """Enough to see in the trail that the configuration changed, and which part of it."""
    await _refuse_emptied_rule_files(services)
    settings, rules = services.config.settings, services.config.rules.policy.rules
    sections = settings.model_dump(mode="json") | {"rules": [rule.text for rule in rules]}
    detail = {
        "version": __version__,
        "trigger": trigger,
        "by": by,
        "process": os.getpid(),
        "digest": digest(services),
        "policy": settings.policy,
        "mode": settings.mode,
        "detector": detector,
        "agents": sorted(settings.agents),
        "tools": sorted(settings.tools),
        "rules": [rule.id for rule in rules],
        "rule_files": {_file_key(services, name): len(ids) for name, ids in _rules_by_file(services.config).items()},
        "fingerprints": {name: _keyed(services, json.dumps(value, sort_keys=True)) for name, value in sections.items()},
    }
    await services.audit.record_alone(Record(_LOADED, detail=detail))


async def _refuse_emptied_rule_files(services: Services) -> None:
    """A blank file may be half-written. Loading it would drop its rules, and so allow what they forbade."""
    config = services.config
    for name in config.settings.rules:
        file = config.file.parent / name
        if is_blank(config.sources[file]) and await _last_had_rules(services, name):
            raise ConfigError(
                f"{file}: it is empty, but this deployment last loaded rules from it, so it may be half-written; "
                "restore it or, if it is meant to hold no rule, put a comment in it"
            )


async def _last_had_rules(services: Services, name: str) -> bool:
    key = _file_key(services, name)
    async with services.database.connection() as connection:
        if naming := await audit.latest_detail(connection, _LOADED, containing=key):
            return bool(naming["rule_files"][key])
        last = await audit.latest_detail(connection, _LOADED)
    if last is None or "rule_files" in last:
        return False
    # Release 0.1.0 recorded the rules' ids but not their files, so any rule that is gone may have been this file's.
    shipped = {rule.id for rule in built_in(last["policy"])}
    return bool(set(last["rules"]) - shipped - {rule.id for rule in services.config.rules.policy.rules})


def _rules_by_file(config: Configuration) -> dict[str, list[str]]:
    files = [(rule.place.rpartition(":")[0], rule.id) for rule in config.rules.policy.rules]
    return {
        name: [id for file, id in files if file == str(config.file.parent / name)] for name in config.settings.rules
    }


def _file_key(services: Services, name: str) -> str:
    """By the name in `sentinel.yaml`, which stays the same when the configuration's folder moves."""
    return _keyed(services, "rule file", os.path.normpath(name))


def digest(services: Services) -> str:
    """The same on every server and worker that has read the same files."""
    return _keyed(services, *(content.hex() for content in services.config.sources.values()))


def _keyed(services: Services, *texts: str) -> str:
    return services.keyring.fingerprint("configuration", *texts).hex()[:16]
