"""Reads what the hook command says about the developer's machine, which the gate itself never looks at."""

from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.workspaces import LONGEST_PATH, Workplace
from sentinel_gate.refusals import Refusal

_MOST_PATHS = 5000
_MOST_REMOTES = 20


def workplace_of(event: Json) -> Workplace:
    """Without the member `sentinel` there is no workspace: `cwd` is wherever the model chose to go."""
    said = event.get("sentinel") or {}
    links = said.get("links") or {} if isinstance(said, dict) else None
    if not isinstance(links, dict):
        raise Refusal("the event's 'sentinel' and its 'links' must be objects")
    workspace, home = _paths(said.get("workspace"), "sentinel.workspace"), _paths(said.get("home"), "sentinel.home")
    return Workplace(
        roots=tuple(dict.fromkeys(workspace + _paths(said.get("roots"), "sentinel.roots"))),
        home=next(iter(home), None),
        cwd=next(iter(_paths(event.get("cwd"), "cwd") + workspace), None),
        links=dict(
            zip(_paths(list(links), "sentinel.links"), _paths(list(links.values()), "sentinel.links"), strict=True)
        ),
        protected=_paths(said.get("protected"), "sentinel.protected"),
        secret=_paths(said.get("secret"), "sentinel.secret"),
        sandbox_off=said.get("confined") is False,
        remotes=_texts(said.get("remotes")),
        branch=next(iter(_texts(said.get("branch"))), None),
        default_branch=next(iter(_texts(said.get("default_branch"))), None),
    )


def _texts(given: Json) -> tuple[str, ...]:
    listed = list(given.values()) if isinstance(given, dict) else given if isinstance(given, list) else [given]
    return tuple(text for text in listed[:_MOST_REMOTES] if isinstance(text, str) and len(text) <= LONGEST_PATH)


def _paths(given: Json, name: str) -> tuple[str, ...]:
    listed = given if isinstance(given, list) else [given] if given else []
    if len(listed) > _MOST_PATHS:
        raise Refusal(f"the event's '{name}' has more than the limit of {_MOST_PATHS} paths")
    if not all(isinstance(path, str) and path.startswith("/") and len(path) <= LONGEST_PATH for path in listed):
        raise Refusal(f"the event's '{name}' takes absolute paths")
    return tuple(path.rstrip("/") or "/" for path in listed)
