"""Runs a real coding agent against a scripted model. It is started in a network namespace that has only loopback.

Standard input gives the agent's command line and the model's calls. Standard output says what became of them.
"""

import json
import os
import socket
import subprocess
import sys

from scripted_model import ScriptedModel

# Fixed, so that files written before the namespace exists can name it.
PORT = 8123
URL = f"http://127.0.0.1:{PORT}"

if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex() if not name.startswith(("tunl", "sit", "ip6tnl"))] == ["lo"]
    given, model = json.load(sys.stdin), ScriptedModel(PORT)
    model.calls = given["calls"]
    environment = os.environ | {
        "ANTHROPIC_BASE_URL": URL,
        "ANTHROPIC_API_KEY": "none",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "GOOGLE_GEMINI_BASE_URL": URL,
        "GEMINI_API_KEY": "none",
    }
    ran = subprocess.run(
        given["command"], env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=180
    )
    told = json.dumps(model.requests[-1:])
    json.dump(
        {"printed": ran.stdout + ran.stderr, "left": model.calls, "arrived": model.arrived, "told": told}, sys.stdout
    )
