"""Reads a YAML file that people write into a pydantic model, and reports each fault with its file and line."""

import errno
import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path as FilePath
from typing import Any, ClassVar, TypeVar, get_args

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from sentinel_gate.errors import SentinelError
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.paths import Path, show

_LARGEST_FILE = 10_000_000
_MOST_VALUES = 1_000_000  # Aliases can multiply a small file.
_TAG = "tag:yaml.org,2002:"
_JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")


class ConfigError(SentinelError):
    pass


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
    # Lists whose default is wide: left empty, they must give nothing.
    permissions: ClassVar[tuple[str, ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def _empty_is_absent(cls, given: Any) -> Any:
        """A key with nothing after it, as when all of its entries are commented out, takes its default."""
        if isinstance(given, dict):
            known = {info.alias or name for name, info in cls.model_fields.items()}
            emptied = {key: () for key in cls.permissions if given.get(key, ()) is None}
            return {key: value for key, value in given.items() if value is not None or key not in known} | emptied
        return {} if given is None else given


Model = TypeVar("Model", bound=BaseModel)


def read_file(file: FilePath) -> bytes:
    with file.open("rb") as opened:
        content = opened.read(_LARGEST_FILE + 1)
    if len(content) > _LARGEST_FILE:
        raise OSError(errno.EFBIG, f"larger than the limit of {_LARGEST_FILE:,} bytes")
    return content


@dataclass
class Document:
    """Scalars stay text until the model says what they are, so a user named `no` or a PIN `007` is read as written.

    Below a path for which `is_json` is true, they have the types that JSON would give them.
    """

    file: FilePath
    is_json: Callable[[Path], bool] = lambda path: False
    # Applied to each text value; raises `ValueError` to refuse it.
    expand: Callable[[Path, str], str] = lambda path, text: text
    lines: dict[Path, int] = field(default_factory=dict)
    content_of: Callable[[FilePath], bytes] = read_file
    _values: int = field(default=0, init=False)

    def read(self, model: type[Model]) -> Model:
        try:
            return model.model_validate(self._load())
        except ValidationError as error:
            faults = [str(self._fault(model, fault)) for fault in error.errors()]
            raise ConfigError("\n".join(faults[:20])) from None

    def error(self, path: Path, cause: str) -> ConfigError:
        line = next((self.lines[path[:n]] for n in range(len(path), 0, -1) if path[:n] in self.lines), 1)
        return ConfigError(f"{self.file}:{line}: " + (f"{show(path)}: " if path else "") + cause)

    def _load(self) -> Json:
        try:
            root = yaml.compose(self.content_of(self.file), yaml.CSafeLoader)
            return {} if root is None else self._value(root, (), typed=False)
        except OSError as error:
            raise ConfigError(f"{self.file}: {error.strerror}") from None
        except yaml.MarkedYAMLError as error:
            # Not str(error): it quotes the line, which may hold a credential.
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            hint = " (quote a value that holds '*', '{' or ': '; indent with spaces, not tabs)"
            raise ConfigError(f"{self.file}:{line}: {error.problem} {error.context or ''}".rstrip() + hint) from None
        except yaml.reader.ReaderError as error:
            raise ConfigError(f"{self.file}: {error.reason} at byte {error.position}; save the file as UTF-8") from None
        except RecursionError:
            raise ConfigError(f"{self.file}: nested too deeply, or an alias refers to itself") from None

    def _value(self, node: yaml.Node, path: Path, *, typed: bool) -> Json:
        self.lines.setdefault(path, node.start_mark.line + 1)
        self._count()
        typed = typed or self.is_json(path)
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, (*path, index), typed=typed) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, path, typed=typed)
        if node.tag == _TAG + "null":
            return None
        try:
            if typed:
                return node.value if getattr(node, "style", None) else _json_scalar(node.value)
            return self.expand(path, node.value)
        except ValueError as error:
            raise self.error(path, str(error)) from None

    def _count(self) -> None:
        """Each visit, not each place: merges of merges visit the same few places again and again."""
        self._values += 1
        if self._values > _MOST_VALUES:
            raise ConfigError(f"{self.file}: more than {_MOST_VALUES:,} values")

    def _mapping(self, node: yaml.MappingNode, path: Path, *, typed: bool) -> Json:
        members: dict[str, Json] = {}
        merged: dict[str, Json] = {}
        for key, item in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self.error(path, "a key must be plain text")
            if key.tag == _TAG + "merge":
                for source in item.value if isinstance(item, yaml.SequenceNode) else [item]:
                    if not isinstance(source, yaml.MappingNode):
                        raise self.error(path, "'<<' takes a mapping")
                    self._count()
                    merged = self._mapping(source, path, typed=typed) | merged
                continue
            self.lines[(*path, key.value)] = key.start_mark.line + 1
            if key.value in members:
                raise self.error((*path, key.value), "this key is given twice")
            members[key.value] = self._value(item, (*path, key.value), typed=typed)
        return merged | members

    def _fault(self, model: type[BaseModel], fault: ErrorDetails) -> ConfigError:
        path = tuple(step for step in fault["loc"] if step != "[key]")
        if fault["type"] == "extra_forbidden":
            known = _keys_at(model, path[:-1])
            near = get_close_matches(str(path[-1]).lower(), known, 1, 0.5)
            return self.error(path, "unknown key; " + (f"did you mean '{near[0]}'?" if near else f"use one of {known}"))
        if fault["type"] == "missing":
            return self.error(path[:-1], f"'{path[-1]}' is missing")
        plain = {"model_type": "expected a mapping", "dict_type": "expected a mapping", "tuple_type": "expected a list"}
        return self.error(path, plain.get(fault["type"]) or fault["msg"].removeprefix("Value error, "))


def _json_scalar(text: str) -> Json:
    if number := _JSON_NUMBER.fullmatch(text):
        if math.isinf(float(text)):
            raise ValueError("this number is too large; put it in quotes")
        return float(text) if number[1] or number[2] else int(text)
    return {"true": True, "false": False}.get(text.lower(), text)


def _keys_at(model: type[BaseModel], path: Path) -> list[str]:
    for step in path:
        info = next((info for name, info in model.model_fields.items() if step == (info.alias or name)), None)
        model = (info and _model_in(info.annotation)) or model
    return [info.alias or name for name, info in model.model_fields.items()]


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)
