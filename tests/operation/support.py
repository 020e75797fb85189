"""Servers and workers as an operator starts them: processes, with flags, signals and files that change."""

import json
import os
import re
import secrets
import signal
import socket
import subprocess
from urllib.parse import urlsplit

import httpx2
import psutil
from prometheus_client.parser import text_string_to_metric_families

from tests.support.deployment import Server, eventually, start_sentinel


def settings_for(witness, **more):
    def tool(name, effect="read", **keys):
        return {"effect": effect, "run": {"http": f"{witness.url}/{name}"}, "private": False, **keys}

    tools = {
        "quick": tool("quick", trusted=["**"]),
        "slow": tool("slow", trusted=["**"], timeout_seconds=100),
        "post": tool("post", "write", audience="self"),
        "wire": tool("wire", "critical", approval="always"),
        "note": {"effect": "write", "run": "client", "audience": "self"},
    }
    agents = {name: {} for name in ("assistant", "second", "third")}
    return {"detection": {"enabled": False}, "agents": agents, "tools": tools, **more}


def put(file, content):
    """As a careful tool writes a file: whole, and then renamed into place."""
    draft = file.with_suffix(".draft")
    draft.write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
    draft.rename(file)
    return file


def start(deployment, *arguments, env=None, says=r'serving on ([^\s"]+)["\n]', program=None, **options):
    log = deployment.folder / f"{secrets.token_hex(3)}.log"
    with log.open("w") as out:
        options = {"stdout": out, "stderr": out, "env": os.environ | (env or {})} | options
        if program:
            process = subprocess.Popen([*program, *map(str, arguments)], **options)
        else:
            process = start_sentinel(*arguments, **options)

    def stop():
        process.send_signal(signal.SIGQUIT)
        process.wait(60)

    def announced():
        assert process.poll() is None, log.read_text()
        return re.search(says, log.read_text())

    deployment.cleanup.callback(stop)
    return Server(deployment, eventually(announced, 120)[1], stop, process, log)


def serve(deployment, file, *flags, **options):
    return start(deployment, "serve", "--config", file, "--port", 0, *flags, **options)


def status_of(server):
    return server.admin.ok("GET", "/v1/status")


def reload(server):
    """Sends SIGHUP, and gives the status once every process has dealt with it."""
    before = status_of(server)["processes"]
    server.process.send_signal(signal.SIGHUP)
    return eventually(lambda: (now := status_of(server)) and all(p not in before for p in now["processes"]) and now)


class Metrics:
    def __init__(self, text):
        self.text = text
        self.samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]

    def __call__(self, name, **labels):
        """The sum of the series that have these labels."""
        found = (each for each in self.samples if each.name == f"sentinel_{name}")
        return sum(each.value for each in found if labels.items() <= each.labels.items())


def metrics_of(server):
    return Metrics(server.admin.get("/metrics").raise_for_status().text)


def open_metrics(server):
    url = re.findall(r"Metrics are at ([^\s\"]+)", server.log.read_text())[-1]
    return Metrics(httpx2.get(url, verify=False).raise_for_status().text)


class Unfinished:
    """A request on a connection of its own, whose body is sent, and whose reply is read, when the test says."""

    def __init__(self, client, method, path, body=None, *, withhold=0, headers=None):
        content = b"" if body is None else json.dumps(body).encode()
        sent = {"Authorization": f"Bearer {client.key}", "Connection": "close", "Content-Length": len(content)}
        head = "".join(f"{name}: {value}\r\n" for name, value in (sent | (headers or {})).items())
        address = urlsplit(str(client.base_url))
        self.socket = socket.create_connection((address.hostname, address.port), timeout=60)
        self._rest = content[len(content) - withhold :]
        self.socket.sendall(
            f"{method} {path} HTTP/1.1\r\nHost: x\r\n{head}\r\n".encode() + content[: -withhold or None]
        )

    def finish(self):
        """The reply's status and text."""
        with self.socket, self.socket.makefile("rb") as reply:
            if self._rest:
                self.socket.sendall(self._rest)
            head, _, text = reply.read().decode().partition("\r\n\r\n")
        return int(head.split()[1]), text


def begin_call(client, conversation, tool, arguments=None, **options):
    body = {"tool": tool, "arguments": arguments or {}}
    return Unfinished(client, "POST", f"/v1/conversations/{conversation}/calls", body, **options)


def outcome_of(unfinished):
    status, text = unfinished.finish()
    assert status == 200, text
    return json.loads(text)


def gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
