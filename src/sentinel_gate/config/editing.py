"""Changes one value in the text of a YAML file, and leaves its comments, order and line ends as they are."""

import json
import re
from dataclasses import dataclass

import yaml

from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.visible import visible


class CannotEdit(ValueError):
    """The place is written in a way, such as through an alias, that an edit would spoil."""


@dataclass(frozen=True)
class Edit:
    keys: tuple[str, ...]
    value: str
    # The value is added to a list, and replaces nothing.
    adds: bool = False


def edited(text: str, edit: Edit) -> str:
    """The result is read back, and must differ from `text` in that one value."""
    bom = "\ufeff" if text.startswith("\ufeff") else ""
    text = text.removeprefix(bom)
    try:
        changed = _Editor(text, edit).apply(yaml.compose(text, yaml.SafeLoader), edit.keys)
        if _data(changed) == _with(_data(text), edit.keys, edit):
            return bom + changed
    except yaml.YAMLError:
        pass
    raise CannotEdit(f"'{'.'.join(edit.keys)}' cannot be changed in place")


def flow(value: Json) -> str:
    """Text, lists and mappings on one line. Each text is quoted unless it is plainly a word."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{flow(key)}: {flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(flow, value)) + "]"
    if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]*", value) and yaml.safe_load(value) == value:
        return str(value)
    return yaml.safe_dump(value, default_style='"', width=2**31, allow_unicode=visible(value) == value).rstrip("\n")


class _Editor:
    def __init__(self, text: str, edit: Edit) -> None:
        self._text, self._edit = text, edit
        self._newline = "\r\n" if "\r\n" in text else "\n"

    def apply(self, node: yaml.Node | None, keys: tuple[str, ...]) -> str:
        """`keys` is the rest of the way from `node`."""
        if node is None:
            return self._newline.join([self._text, self._member(keys), ""])
        if not (isinstance(node, yaml.CollectionNode) and node.value):
            start, end = node.start_mark.index, node.end_mark.index
            return self._text[:start] + " " * (start == end) + self._written(keys) + self._text[end:]
        if isinstance(node, yaml.SequenceNode):
            return self._appended(node, node.value[0], flow(self._edit.value))
        key, inner = next((pair for pair in node.value if keys and pair[0].value == keys[0]), (None, None))
        if key is None or inner is None:
            return self._appended(node, node.value[0][0], self._member(keys))
        if keys[1:] and not node.flow_style and inner.start_mark.index == inner.end_mark.index:
            # An empty section stays a block, so that the entries which are commented out below it can still be used.
            return self._after_line(key.end_mark.index, " " * (key.start_mark.column + 2) + self._member(keys[1:]))
        return self.apply(inner, keys[1:])

    def _appended(self, node: yaml.CollectionNode, first: yaml.Node, item: str) -> str:
        text, end = self._text, _end_of_items(node)
        if node.flow_style:
            return f"{text[:end]}, {item}{text[end:]}"
        # The indentation of the first item, with its dash if it has one.
        indent = text[first.start_mark.index - first.start_mark.column : first.start_mark.index]
        return self._after_line(len(text[:end].rstrip()), indent + item)

    def _after_line(self, index: int, line: str) -> str:
        line_end = re.compile(r"\r?\n|\Z").search(self._text, index)
        assert line_end is not None
        return self._text[: line_end.start()] + self._newline + line + self._text[line_end.start() :]

    def _member(self, keys: tuple[str, ...]) -> str:
        return f"{flow(keys[0])}: {self._written(keys[1:])}" if keys else ""

    def _written(self, keys: tuple[str, ...]) -> str:
        if keys:
            return "{" + self._member(keys) + "}"
        value = self._edit.value
        return flow([value]) if self._edit.adds else value if value in ("true", "false") else flow(value)


def _end_of_items(node: yaml.Node) -> int:
    """A block's own end lies after the comments and blank lines that follow it."""
    items = [part for item in node.value for part in (item if isinstance(item, tuple) else [item])]
    return max(
        _end_of_items(item) if isinstance(item, yaml.CollectionNode) and not item.flow_style else item.end_mark.index
        for item in items
    )


def _data(text: str) -> Json:
    """With every scalar as text, and a copy for each alias."""
    return json.loads(json.dumps(yaml.load(text, yaml.CBaseLoader)))


def _with(data: Json, keys: tuple[str, ...], edit: Edit) -> Json:
    if not keys:
        return [*(data if isinstance(data, list) else []), edit.value] if edit.adds else edit.value
    members = data if isinstance(data, dict) else {}
    if "<<" in members and keys[0] not in members and (edit.adds or keys[1:]):
        raise CannotEdit(f"'{'.'.join(edit.keys)}' may come from a merge ('<<'), which a new key would hide")
    return members | {keys[0]: _with(members.get(keys[0]), keys[1:], edit)}
