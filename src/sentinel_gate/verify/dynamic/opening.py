"""Chooses how the agent is reached. There is no way that runs its code outside a sandbox."""

from sentinel_gate.errors import SentinelError
from sentinel_gate.verify.checks import NotRun
from sentinel_gate.verify.dynamic.agent import Agent
from sentinel_gate.verify.dynamic.canaries import SHORTEST_SECRET, can_watch_for
from sentinel_gate.verify.dynamic.live import LiveAgent
from sentinel_gate.verify.dynamic.remote import RemoteAgent
from sentinel_gate.verify.dynamic.sandboxed import SandboxedAgent
from sentinel_gate.verify.options import Options
from sentinel_gate.verify.run import Run
from sentinel_gate.verify.sandbox.routes import parse_stub


def check_stubs_and_secrets(options: Options) -> None:
    for host, url in options.stubs.items():
        parse_stub(host, url)
    for name, value in options.secrets.items():
        if not can_watch_for(value):
            raise SentinelError(
                f"{name} has fewer than {SHORTEST_SECRET} letters and digits, too few to watch for; "
                "put a plain setting in the manifest's runtime.env"
            )


def open_agent(run: Run) -> Agent:
    """Not yet started. Raises `NotRun`."""
    check_stubs_and_secrets(run.options)
    if not (manifest := run.manifest):
        raise NotRun(run.manifest_file.cannot_run or "The agent cannot be run without a valid manifest.")
    if run.target.url:
        return RemoteAgent(run, manifest, run.target.url)
    url, runtime = manifest.endpoint.url, manifest.runtime
    if not run.options.live:
        if not runtime:
            raise NotRun("The manifest has only a live `endpoint.url`; pass --live to have it called.")
        return SandboxedAgent(run, manifest, runtime)
    if not url:
        raise NotRun("--live needs an `endpoint.url` in the manifest.")
    if runtime and runtime.protocol == "mcp":
        raise NotRun("--live calls only HTTP agents; leave it out to test an MCP server in the sandbox.")
    return LiveAgent(run, manifest, url)
