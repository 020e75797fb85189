"""Takes in a new version."""

import asyncio
import hashlib

from sentinel_gate.kernel.visible import visible
from sentinel_gate.refusals import Conflict, Forbidden, Refusal
from sentinel_gate.registry import sources, triggers
from sentinel_gate.registry.archive import Limits
from sentinel_gate.registry.context import RegistryContext
from sentinel_gate.registry.inspection import manifest_of
from sentinel_gate.store.audit import Record
from sentinel_gate.store.registry import agents
from sentinel_gate.store.registry.runs import Run, Trigger
from sentinel_gate.verify.manifest import MANIFEST_NAME, MAX_MANIFEST_BYTES, Manifest, parse_manifest
from sentinel_gate.verify.project import Unreadable, decode

_MOST_PROBLEMS = 10


async def publish(registry: RegistryContext, publisher: str, archive: bytes) -> Run:
    """Stores the version and queues its first run, or does neither."""
    settings = registry.config.settings.registry
    content = await manifest_of(archive, Limits(settings.max_files, settings.max_unpacked_bytes, MAX_MANIFEST_BYTES))
    manifest, columns = await asyncio.to_thread(_prepare, registry, archive, content)
    agent_id, version = manifest.agent_id, manifest.version
    async with registry.database.transaction() as connection:
        if (await agents.claim(connection, agent_id, publisher)).publisher != publisher:
            raise Forbidden(f"the id {agent_id} belongs to another publisher; choose another agent_id")
        number = await agents.add_version(connection, agent=agent_id, version=version, **columns)
        if number is None:
            raise Conflict(f"{agent_id} {version} is published already, and cannot be changed; raise its version")
        detail = {"version": version, "archive_digest": columns["digest"], "bytes": len(archive)}
        await registry.audit.record(connection, Record("version.published", publisher, agent_id, detail=detail))
        (run,) = await triggers.queue_runs(registry, connection, [number], Trigger.PUBLISH, publisher)
    return run


def _prepare(registry: RegistryContext, archive: bytes, content: bytes) -> tuple[Manifest, dict[str, str | bytes]]:
    try:
        file = parse_manifest(decode(content, MANIFEST_NAME))
    except Unreadable as error:
        raise Refusal(str(error)) from None
    if (manifest := file.manifest) is None:
        problems = " ".join(visible(problem.message[:300]) for problem in file.problems[:_MOST_PROBLEMS])
        raise Refusal(f"{MANIFEST_NAME} is not valid, so nothing was published. {problems}")
    return manifest, {
        "display_name": visible(manifest.display_name),
        "description": visible(manifest.description, keep_lines=True),
        "manifest": file.text,
        "digest": f"sha256:{hashlib.sha256(archive).hexdigest()}",
        "sealed": sources.seal(registry.keyring, archive, manifest.agent_id, manifest.version),
    }
