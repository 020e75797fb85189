"""Codex silently skips a hook until it is trusted. Only Codex can say what it must record to trust one."""

import json
import shutil
import subprocess
import threading
from pathlib import Path
from typing import Any

from sentinel_gate import __version__
from sentinel_gate.protect.editing import Change

UNKNOWN = "Codex skips a hook until it is trusted, and no 'codex' on PATH says whether Sentinel's are"
REMEDY = "Start Codex, type /hooks, and trust Sentinel's hooks."
_SECONDS = 20


def trusting(command: str) -> list[Change] | None:
    """The settings that trust the hooks which run `command`, and no others. None if Codex does not say."""
    ours = [hook for hook in _listed_hooks() if hook.get("command") == command]
    states = [{"trusted_hash": hook["currentHash"], "enabled": True} for hook in ours]
    return [Change(("hooks", "state", hook["key"]), state) for hook, state in zip(ours, states, strict=True)] or None


def _listed_hooks() -> list[dict[str, Any]]:
    if not (program := shutil.which("codex")):
        return []
    requests = [
        ("initialize", {"clientInfo": {"name": "sentinel", "version": __version__}}),
        ("hooks/list", {"cwds": [str(Path.home())]}),
    ]
    pipe, reply = subprocess.PIPE, {}
    with subprocess.Popen(
        [program, "app-server"], cwd=Path.home(), stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True
    ) as codex:
        assert codex.stdin and codex.stdout
        (patience := threading.Timer(_SECONDS, codex.terminate)).start()
        try:
            for id, (method, params) in enumerate(requests):
                print(json.dumps({"id": id, "method": method, "params": params}), file=codex.stdin, flush=True)
                reply = next(found for found in map(json.loads, codex.stdout) if found.get("id") == id)
            return [hook for folder in reply["result"]["data"] for hook in folder["hooks"]]
        except (OSError, ValueError, KeyError, StopIteration):
            return []
        finally:
            patience.cancel()
            codex.terminate()
