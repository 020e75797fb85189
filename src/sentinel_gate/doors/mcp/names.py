"""The names that tools have on the MCP gateway: stable, and within what every model API accepts."""

import hashlib
import re
from collections.abc import Iterable

SERVER_NAME = "sentinel"
WAIT_TOOL = "sentinel_wait_for_approval"
SESSION_HEADER = "mcp-session-id"

_ACCEPTED = re.compile(r"[a-zA-Z0-9_-]{1,64}")


def exposed_name(declared: str) -> str:
    """It depends on the declared name alone, so adding or removing another tool never renames this one."""
    if _ACCEPTED.fullmatch(declared) and declared != WAIT_TOOL:
        return declared
    readable = re.sub(r"[^a-zA-Z0-9_-]", "_", declared)[:55]
    return f"{readable}_{hashlib.sha256(declared.encode()).hexdigest()[:8]}"


def exposed_names(declared: Iterable[str]) -> dict[str, str]:
    return {name: exposed_name(name) for name in declared}
