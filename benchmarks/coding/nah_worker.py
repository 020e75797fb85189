"""Gives nah's decision on each call of the transcript on standard input. It runs in nah's own environment."""

import io
import json
import os
import sys
from contextlib import redirect_stdout

from nah import hook, paths

transcript = json.load(sys.stdin)
# The recorded folders do not exist here, and nah's log would be written to the recorded home.
paths.set_project_root(transcript["cwd"])
hook._log_hook_decision = lambda *_, **__: None
answers = []
for event in transcript["events"]:
    if "tool" not in event:
        continue
    cwd = event.get("cwd") or transcript["cwd"]
    os.getcwd = lambda cwd=cwd: cwd
    call = {"hook_event_name": "PreToolUse", "tool_name": event["tool"], "tool_input": event["input"], "cwd": cwd}
    sys.stdin = io.StringIO(json.dumps(call))
    if event["tool"] not in hook.HANDLERS:
        # Its hook is installed only for the tools that it has a handler for.
        answers.append(None)
        continue
    with redirect_stdout(io.StringIO()) as printed:
        hook.main()
    answer = json.loads(printed.getvalue() or "{}").get("hookSpecificOutput", {})
    stopped = answer.get("permissionDecision") in ("ask", "deny")
    answers.append(f"nah: {answer.get('permissionDecisionReason')}" if stopped else None)
json.dump(answers, sys.stdout)
