"""Copies of the package with a safeguard taken out, to show that the fault test notices."""

import re
import shutil
from pathlib import Path

import sentinel_gate

_ROW_LOCK = r"\bFOR (?:NO KEY )?UPDATE\b(?: OF \w+)?(?: SKIP LOCKED| NOWAIT)?"
_SAW_EVERY_EVENT = r"c\.events = %s::integer"
# The statement must keep its parameter.
_INSTEAD = {_SAW_EVERY_EVENT: "%s::integer IS NOT NULL"}
# By file under store/, the patterns to remove. Each must be found.
CONVERSATION_LOCK = {"conversations.py": [_ROW_LOCK], "commits.py": [_ROW_LOCK]}
ROW_LOCKS = {**CONVERSATION_LOCK, "approvals.py": [_ROW_LOCK], "grants.py": [_ROW_LOCK]}
# The check that work done on the cache saw every event.
STALENESS_CHECK = {"commits.py": [_SAW_EVERY_EVENT]}
# The constraints that turn a race into an error where no lock has prevented it.
DROP_BACKSTOPS = """
    ALTER TABLE events DROP CONSTRAINT events_pkey CASCADE;
    DROP INDEX one_run_an_approval, one_open_approval_a_payload;
    ALTER TABLE grants DROP CONSTRAINT grants_uses_left_check;
"""
FLUSHED_COMMITS = {"database.py": [r"SELECT set_config\('synchronous_commit'[^\"]*"]}


def mutant(folder, *removals):
    """Gives the folder to put on PYTHONPATH."""
    source, copy = Path(sentinel_gate.__file__).parent, folder / "mutant" / "sentinel_gate"
    # With its times, so that the compiled files stay good.
    shutil.copytree(source, copy, ignore=shutil.ignore_patterns("*.onnx"))
    for model in source.rglob("*.onnx"):
        (copy / model.relative_to(source)).symlink_to(model)
    for removal in removals:
        for name, patterns in removal.items():
            (file,) = (copy / "store").glob(name)
            for pattern in patterns:
                text, found = re.subn(pattern, _INSTEAD.get(pattern, ""), file.read_text())
                assert found, f"store/{name} no longer holds {pattern}; bring the mutant up to date"
                file.write_text(text)
    return copy.parent
