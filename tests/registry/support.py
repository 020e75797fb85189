"""Agents to publish, and the steps that the registry's tests share."""

import asyncio
import io
import json
import os
import secrets
import subprocess
import tarfile
from pathlib import Path

import standardwebhooks

from sentinel_gate.config.load import load
from sentinel_gate.registry import sync
from sentinel_gate.registry.archive import pack
from sentinel_gate.server.services import open_services
from sentinel_gate.store.database import Location
from sentinel_gate.verify.project import Project
from tests.support.deployment import eventually, start_sentinel
from tests.verify.agents.harness import build
from tests.verify.supply.builders import record, write

# Patient, and not niced, so that a busy machine does not fail an agent.
VERIFICATION = "verification: {start_timeout_seconds: 120, niceness: 0}"
CONFIG = f"""
registry: {{{VERIFICATION}}}
webhooks: {{allow_private: true}}
"""


def agent_in(folder, agent_id, version="1.0.0", *, uses=None, files=None, mcp=False):
    """An honest agent. `uses` is a pin for development, so that it runs with no package index."""
    folder = build(folder / f"{agent_id}-{version}", "echo", mcp=mcp, agent_id=agent_id, version=version)
    return write(folder, ({"requirements-dev.txt": f"{uses}\n"} if uses else {}) | (files or {}))


def leaky_file():
    """Source with a credential, which halts verification at its first stage. This kind needs only one scan."""
    password = "".join(secrets.choice(kind) for _ in range(8) for kind in ("bdgk", "2468", "QRVZ"))
    return f'DATABASE = "postgresql://app:{password}@db.shop.test/app"\n'


def tar_of(*entries):
    """Each entry is a name and its bytes, or a `TarInfo`."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for entry in entries:
            if isinstance(entry, tarfile.TarInfo):
                archive.addfile(entry)
            else:
                info = tarfile.TarInfo(entry[0])
                info.size = len(entry[1])
                archive.addfile(info, io.BytesIO(entry[1]))
    return packed.getvalue()


def special(name, kind, target=""):
    entry = tarfile.TarInfo(name)
    entry.type, entry.linkname = kind, target
    return entry


def upload(client, folder):
    return client.post("/v1/agents", content=pack(Project.open(folder)))


def publish(client, folder):
    reply = upload(client, folder)
    assert reply.status_code == 202, reply.text
    return reply.json()


def settled(client, agent_id):
    """The agent, once it has no run under way."""
    return eventually(lambda: not (agent := client.ok("GET", f"/v1/agents/{agent_id}"))["under_way"] and agent, 200)


def verified(client, folder):
    return settled(client, publish(client, folder)["agent_id"])


def report_of(client, agent):
    return client.ok("GET", f"/v1/runs/{agent['run']}/report")


def history(client, agent_id):
    """Oldest first."""
    runs = client.ok("GET", f"/v1/agents/{agent_id}/runs")["items"]
    return [(run["version"], run["trigger"], run["badge"]) for run in reversed(runs)]


def stages_run(deployment, run):
    finished = deployment.records("verification.stage_finished")
    return [each["detail"]["stage"] for each in finished if each["detail"]["run"] == run]


def malware(package, version, id="MAL-2026-1", **more):
    return record(id, "PyPI", package, versions=[version], **more)


def osv_folder(parent, *records):
    """A new folder with these records and one on a package that nothing uses."""
    every = [record("X-0", "PyPI", "unused", "introduced", "0"), *records]
    files = {f"{one['affected'][0]['package']['ecosystem']}/{one['id']}.json": one for one in every}
    return write(parent / f"osv-{secrets.token_hex(4)}", files)


def on_registry(deployment, work):
    async def run():
        async with open_services(load(Path(os.devnull)), Location(deployment.url)) as services:
            return await work(services.registry)

    return asyncio.run(run())


def sync_records(deployment, *records):
    folder = osv_folder(deployment.folder, *records)
    return on_registry(deployment, lambda registry: sync.sync(registry, sync.Ecosystem.PYPI, folder))


def environment_of(server, client):
    return {"SENTINEL_URL": server.url, "SENTINEL_API_KEY": client.key}


def received(witness, secret, path="/hook"):
    """The events that arrived, each checked with the Standard Webhooks library."""
    checker = standardwebhooks.Webhook(secret)
    return [checker.verify(one["raw"], dict(one["headers"])) for one in list(witness.requests) if one["path"] == path]


def start_worker(deployment, env=None):
    command = ["worker", "--config", deployment.folder / "sentinel.yaml"]
    process = start_sentinel(*command, env=os.environ | (env or {}), stdin=subprocess.DEVNULL)
    deployment.cleanup.callback(process.wait, 60)
    deployment.cleanup.callback(process.terminate)
    return process


def manifest_bytes(folder, agent_id="sample"):
    return json.dumps(json.loads((agent_in(folder, agent_id) / "manifest.json").read_text())).encode()
