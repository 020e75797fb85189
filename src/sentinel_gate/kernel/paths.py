"""Paths into JSON values: `recipients.*`, `*.id`, `**`."""

from collections.abc import Callable, Iterator

from sentinel_gate.kernel.canonical import Json

# A place in a value: object keys and list indexes.
Path = tuple[str | int, ...]
# A declared path, split at its dots.
Pattern = tuple[str, ...]

ANY_ITEM = "*"
EVERYTHING = "**"


def parse_pattern(text: str) -> Pattern:
    """`**` at the end stands for everything below, so a bare `**` is the empty pattern."""
    steps = text.split(".")
    if "" in steps or EVERYTHING in steps[:-1] or any("*" in step and step.strip("*") for step in steps):
        raise ValueError(f"'{text}' is not a path: join keys with dots, '*' for any list item, '**' only at the end")
    return tuple(steps[:-1] if steps[-1] == EVERYTHING else steps)


def overlaps(pattern: Pattern, path: Path) -> bool:
    """Whether the two agree as far as the shorter one goes. `*` stands for a list item, never for a key."""
    for wanted, step in zip(pattern, path, strict=False):
        if not (isinstance(step, int) if wanted == ANY_ITEM else wanted == step):
            return False
    return True


def matches(pattern: Pattern, path: Path) -> bool:
    return len(pattern) == len(path) and overlaps(pattern, path)


def covers(pattern: Pattern, path: Path) -> bool:
    """Whether `path` is at `pattern` or below it."""
    return len(pattern) <= len(path) and overlaps(pattern, path)


def walk(value: Json, path: Path = ()) -> Iterator[tuple[Path, Json]]:
    """Every node of `value`, containers included, parents first."""
    yield path, value
    if isinstance(value, (dict, list)):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(item, (dict, list)):
                yield from walk(item, (*path, step))
            else:
                yield (*path, step), item


def is_leaf(value: Json) -> bool:
    """Whether `value` says anything by itself. Containers and null do not."""
    return value is not None and not isinstance(value, (dict, list))


def is_number(value: Json) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool)


def show(path: Path) -> str:
    """A long key is left out, not cut: part of a credential would escape redaction."""
    return ".".join(step if len(step) <= 100 else "[a long key]" for step in map(str, path))


def generalise(path: Path) -> Pattern:
    return tuple(ANY_ITEM if isinstance(step, int) else step for step in path)


def map_strings(value: Json, change: Callable[[str], str]) -> Json:
    """`value` with every string in it changed, keys included."""
    if isinstance(value, dict):
        return {change(key): map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_strings(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
