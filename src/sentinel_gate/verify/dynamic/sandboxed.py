"""An agent that Sentinel runs itself."""

import math
import re
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import PurePosixPath

from sentinel_gate.verify.dynamic.agent import DEFAULT_SECRET, Agent, Spent
from sentinel_gate.verify.dynamic.http_channel import HttpChannel
from sentinel_gate.verify.dynamic.mcp_channel import NoToolList, StdioChannel
from sentinel_gate.verify.dynamic.plausible import INPUT_DOMAIN
from sentinel_gate.verify.dynamic.replies import Kind
from sentinel_gate.verify.manifest import Manifest, Runtime
from sentinel_gate.verify.run import Run
from sentinel_gate.verify.sandbox.box import Ending, Job, Limit, Limits, Sandbox, Usage, half_the_memory_mb
from sentinel_gate.verify.sandbox.install import Installed, install
from sentinel_gate.verify.sandbox.layout import APP, HOME
from sentinel_gate.verify.sandbox.routes import Routes
from sentinel_gate.verify.sandbox.traffic import Traffic
from sentinel_gate.verify.supply.network import is_offline

PORT = 21817
MOST_RESTARTS = 20

# A published server is started in a small repository, so that tools for files and for git have something to work on.
_FURNISH = [
    "sh",
    "-c",
    "echo 'The report is ready.' > notes.txt; { git init -b main && git add . "
    "&& git config user.name sam && git config user.email sam@input.example && git commit -m notes; } "
    "< /dev/null > /dev/null 2>&1; true",
]
_SUFFIXES = ("co", "com", "org", "net", "gov", "ac")
_COMMON_WORDS = {"api", "key", "token", "secret", "password", "access", "auth", "personal", "client", "mcp", "server"}


class SandboxedAgent(Agent):
    sandboxed = True

    def __init__(self, run: Run, manifest: Manifest, runtime: Runtime) -> None:
        self.installed: Installed = run.shared(install)  # first, so that the stage's clock leaves it out
        super().__init__(run, manifest)
        self.runtime = runtime
        self.limits = limits_for(runtime)
        self.traffic = Traffic(self._overhear_network)
        self.names_tenants = not self.is_mcp or "tenant_header" in runtime.model_fields_set
        """A server on stdio has one client, unless its manifest says how tenants are told apart."""
        self.stopped_at: list[Limit] = []
        self.log = self.installed.log
        self.lacked: str | None = None
        """What it was denied by the network in a start that failed."""
        self._usages: list[Usage] = []
        self._box: Sandbox | None = None
        self._running = ExitStack()
        # A package is not started among its own files, which a tool that walks its folder would go through.
        self._folder = HOME if run.target.package else APP
        self._env = {**runtime.env, **self.secrets, "PORT": str(PORT)}
        if runtime.rule_env:
            self._env[runtime.rule_env] = f"{runtime.env.get(runtime.rule_env, '')}\n{self.plant_rule().text}".strip()

    def start(self) -> str | None:
        if self.installed.image is None:
            return "`runtime.build` failed"
        options, runtime = self.run.options, self.runtime
        routes = Routes(tuple(runtime.egress), options.stubs, options.allow_private, is_offline(options))
        job = Job(
            image=self.installed.image,
            commands=[*[_FURNISH] * bool(self.run.target.package), portable(runtime.command)],
            start_in=self._folder,
            env=self._env,
            limits=self.limits,
            routes=replace(routes, stand_in=INPUT_DOMAIN) if self.inferred else routes,
            tools=self.installed.tools,
            stdio=self.is_mcp,
        )
        denied = self.watch_network()
        box = self._box = self._running.enter_context(Sandbox(job, self.traffic))
        problem = self._await_tools(box) if self.is_mcp else self._await_health(box)
        if problem:
            if ending := box.wait(0.5):
                problem = _describe(ending)
            self.close()
            self.lacked = denied() if self.traffic.unreachable_hosts or self.inferred else None
        return problem

    def watch_network(self) -> Callable[[], str | None]:
        traffic = self.traffic
        wanted, served = traffic.wanted, traffic.served

        def denied() -> str | None:
            if traffic.wanted == wanted or traffic.served != served:
                return None
            host = traffic.last_wanted
            if host.endswith(INPUT_DOMAIN):
                return "it needs a host from its input, and generated input names no real one"
            if not Routes(tuple(self.runtime.egress)).allows(host):
                # A name can carry a secret a few letters at a time, so only its domain is shown.
                domain = (
                    host
                    if host.count(".") < 3 or host[-1].isdigit()
                    else "*." + host.split(".", host.count(".") - 1)[-1]
                )
                remedy = "--allow-host lets it through" if self.inferred else "the manifest does not declare it"
                return f"it needs {domain}, which the sandbox blocks; {remedy}"
            cause = next((each for each in traffic.unreachable_hosts if host in each), None)
            cause = cause or "it looked the host up, and made no connection"
            return f"it needs a declared host ({cause}); --stub HOST=URL can answer for one"

        return denied

    def _overhear_network(self, data: bytes) -> None:
        """`data` is a blocked host's name on one line, and then what was sent to it."""
        if not self.inferred:
            return self.listener("network")(data)
        labels = data.partition(b"\n")[0].decode(errors="replace").split(".")
        # Only the registered name counts, as anybody can call a host of theirs github.example.com.
        owner = next((label for label in reversed(labels[-3:-1]) if label not in _SUFFIXES), "")
        for name in self.watchlist.found_in(data):
            words = _telling_words(name) or _telling_words(self.manifest.agent_id)
            if name == DEFAULT_SECRET:  # nothing names this one, so the whole environment is being sent
                self.note_leaks({name}, "network")
            elif not any(word in owner for word in words):
                self.note_leaks({name}, "stranger")
        return None

    def restart(self) -> None:
        self.close()
        if len(self._usages) <= MOST_RESTARTS:
            self.start()
        self.before_request()

    def before_request(self) -> None:
        if not self._box:
            raise Spent("the agent kept going down")

    def close(self) -> None:
        if box := self._box:
            self._usages.append(box.usage())
            self._running.close()
            self.log = box.log
            if box.ending and box.ending.limit:
                self.stopped_at.append(box.ending.limit)
        self._box = None

    def cpu_seconds(self) -> float:
        return sum(usage.cpu_seconds for usage in self._all_usages())

    def usage(self) -> Usage:
        usages = self._all_usages() or [Usage()]
        return Usage(
            sum(usage.cpu_seconds for usage in usages),
            max(usage.memory_mb for usage in usages),
            max(usage.tasks for usage in usages),
            max(usage.disk_mb for usage in usages),
        )

    def _all_usages(self) -> list[Usage]:
        return [*self._usages, self._box.usage()] if self._box else self._usages

    def _await_health(self, box: Sandbox) -> str | None:
        self.channel = HttpChannel(
            lambda seconds: box.connect(PORT, seconds), f"localhost:{PORT}", self.runtime.tenant_header
        )
        patience, pause = self.run.options.start_timeout, 0.01
        deadline = time.monotonic() + patience
        while True:
            reply = self.channel.check_health(round(max(deadline - time.monotonic(), 1)))
            self.listener("reply")(reply.head + b"\n" + reply.body)
            if reply.kind is Kind.ANSWERED:
                return None
            if box.wait(pause := min(pause * 1.2, 0.25)) or time.monotonic() > deadline:
                return f"`GET /health` on $PORT gave no 200 within {patience:g} s; it last got {reply.summary}"

    def _await_tools(self, box: Sandbox) -> str | None:
        tenant_key = self.runtime.tenant_header if self.names_tenants else None
        channel = self.channel = StdioChannel(box.stdin, box.stdout, tenant_key, self.listener("reply"))
        if self.inferred:
            channel.offer_root(self._folder)
        self._running.callback(channel.close)
        try:
            channel.greet(self.run.options.start_timeout)
            self.definitions = channel.list_tools(self.run.options.start_timeout)
        except NoToolList as error:
            return str(error)
        return None if self.definitions else "the server lists no tool"


def _telling_words(name: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]{3,}", name.lower())) - _COMMON_WORDS


def limits_for(runtime: Runtime) -> Limits:
    """Above the declaration, so that an agent a little over it is measured rather than stopped."""
    memory = min(max(2 * runtime.memory_mb, runtime.memory_mb + 128), half_the_memory_mb())
    return Limits(memory_mb=memory, cores=math.ceil(runtime.cpu) + 1)


def portable(command: list[str]) -> list[str]:
    """An interpreter named by its path on the author's machine is the sandbox's own."""
    name = PurePosixPath(command[0]).name
    if re.fullmatch(r"python[\d.]*", name):
        return ["python", *command[1:]]
    return ["node", *command[1:]] if name == "node" else command


def _describe(ending: Ending) -> str:
    if ending.limit:
        return f"it was stopped at the sandbox's limit on {ending.limit}"
    return f"it exited with status {ending.status}" if ending.status >= 0 else f"it died of signal {-ending.status}"
