"""What a grant can cover: one target, a pattern (a mail domain, a site or a folder), or any target of its tool.

Each target has a short list of the patterns that cover it. So grants are found by exact look-up, with no matching.
"""

from collections.abc import Iterable, Iterator, Mapping

from sentinel_gate.kernel.facts import Granted
from sentinel_gate.kernel.kinds import parse_url

ANY_TARGET = "*"
# Marks the kind of a pattern, so that a grant for a file that is named "*" never covers its folder.
_PATTERN = "pattern of "
_DEEPEST = 16
_LONGEST = 512


def pattern_grant(kind: str, pattern: str) -> Granted:
    return _PATTERN + ("" if pattern == ANY_TARGET else kind), pattern


def patterns_for(kind: str, form: str) -> list[str]:
    """The patterns that cover the target with this normal form, narrowest first."""
    found: Iterable[str] = ()
    if kind == "email":
        found = [f"*@{form.rpartition('@')[2]}"]
    elif kind == "host" and form.partition(":")[0][-1].isalpha():  # Not an IP address.
        labels = form.split(".")
        found = [f"*.{'.'.join(labels[start:])}" for start in range(1, len(labels) - 1)]
    elif kind == "path":
        found = [folder for folder in _folders(form) if folder != "/*"]
    elif kind == "url" and (url := parse_url(form)):
        found = [f"{url.scheme}://{url.host}{url.port}{folder}" for folder in _folders(url.path)]
    return [*found, ANY_TARGET]


def to_grant(targets: Iterable[Granted], pattern: str | None) -> dict[Granted, str]:
    """What to grant for a call's targets, each with its kind: `pattern` for those that it covers, else the target."""
    return {
        pattern_grant(kind, pattern) if pattern and pattern in patterns_for(kind, form) else (kind, form): (
            "" if pattern == ANY_TARGET else kind
        )
        for kind, form in targets
    }


def is_pattern(granted: Granted) -> bool:
    return granted[0].startswith(_PATTERN)


def candidates(target: Granted) -> list[Granted]:
    """Every grant that would cover this target, narrowest first."""
    return [target, *(pattern_grant(target[0], pattern) for pattern in patterns_for(*target))]


def covering(targets: Iterable[Granted], open_grants: Mapping[Granted, str]) -> dict[Granted, str]:
    """For each target that an open grant covers, the id of the narrowest such grant."""
    if not open_grants:
        return {}
    found = {target: [open_grants[each] for each in candidates(target) if each in open_grants] for target in targets}
    return {target: ids[0] for target, ids in found.items() if ids}


def _folders(path: str) -> Iterator[str]:
    steps = path[:_LONGEST].split("/", _DEEPEST)[:-1]
    return ("/".join(steps[:depth]) + "/*" for depth in range(len(steps), 0, -1))
