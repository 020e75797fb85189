"""Changes an agent's settings files, leaving the rest of each as it is, and takes the changes back."""

import json
from collections.abc import Iterable, MutableMapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from sentinel_gate.errors import SentinelError
from sentinel_gate.host.files import written_whole
from sentinel_gate.kernel.jsonc import as_plain_json

Table = MutableMapping[str, Any]


class Change(NamedTuple):
    keys: tuple[str, ...]
    # None removes the setting.
    value: Any
    # The setting is a list, and `value` is an item that it must hold.
    is_item: bool = False

    def __str__(self) -> str:
        name, value = ".".join(self.keys), json.dumps(self.value, ensure_ascii=False)
        return (
            f"add to {name}: {value}"
            if self.is_item
            else f"remove {name}"
            if self.value is None
            else f"set {name} = {value}"
        )


def items(keys: tuple[str, ...], values: Iterable[Any]) -> list[Change]:
    return [Change(keys, value, True) for value in values]


@dataclass
class Journal:
    """What was done to one file. It is saved as JSON."""

    # The file before the first change, or None if there was none; and after the last.
    before: str | None
    after: str | None
    # Nobody else edited the file between those two.
    unbroken: bool = True
    # Each change, with the value that it replaced.
    made: list[Any] = field(default_factory=list)


class SettingsFile:
    """JSON, with or without comments, or TOML. A file that is missing or blank has no settings."""

    def __init__(self, path: Path, *, blank: bool = False) -> None:
        self.path, self._is_toml = path, path.suffix == ".toml"
        try:
            self.text: str | None = None if blank else path.read_bytes().decode()
        except FileNotFoundError:
            self.text = None
        except UnicodeDecodeError:
            raise SentinelError(f"{path} is not UTF-8; save it as UTF-8") from None
        text = (self.text or "").removeprefix("\ufeff")
        plain = text if self._is_toml else as_plain_json(text)
        try:
            self.settings: Table = (
                tomlkit.parse(text) if self._is_toml else json.loads(plain if plain.strip() else "{}")
            )
        except (ValueError, RecursionError, tomlkit.exceptions.TOMLKitError) as error:
            # The parser's own message can quote the file, which may hold a secret.
            line = getattr(error, "lineno", None) or getattr(error, "line", 1)
            raise SentinelError(
                f"{path}:{line}: not valid {'TOML' if self._is_toml else 'JSON'}; mend it first"
            ) from None
        if not isinstance(self.settings, dict):
            raise SentinelError(f"{path}: expected an object; mend it first")
        self.loses_comments = plain != text

    def get(self, *keys: str) -> Any:
        found: Any = self.settings
        for key in keys:
            found = found.get(key) if isinstance(found, MutableMapping) else None
        return found.unwrap() if hasattr(found, "unwrap") else found

    def has(self, change: Change) -> bool:
        found = self.get(*change.keys)
        return isinstance(found, list) and change.value in found if change.is_item else bool(found == change.value)

    def apply(self, change: Change) -> Any:
        """Gives the value that it replaced."""
        *way, last = change.keys
        table, replaced = self.settings, self.get(*change.keys)
        for depth, key in enumerate(way, 1):
            if table.get(key) is None:
                table[key] = tomlkit.table(is_super_table=depth < len(way)) if self._is_toml else {}
            if not isinstance(table := table[key], MutableMapping):
                raise SentinelError(f"{self.path}: '{'.'.join(way[:depth])}' is not a table of settings; mend it first")
        if change.is_item:
            if not isinstance(replaced, list | None):
                raise SentinelError(f"{self.path}: '{'.'.join(change.keys)}' is not a list; mend it first")
            table[last] = [*(replaced or ()), change.value]
            return None
        if change.value is None:
            del table[last]
        else:
            table[last] = change.value
        return replaced

    def revert(self, change: Change, replaced: Any) -> None:
        """A setting that the user has changed since is theirs, and stays."""
        if not self.has(change):
            return
        if change.is_item:
            replaced = [item for item in self.get(*change.keys) if item != change.value] or None
        self.apply(Change(change.keys, replaced))
        for depth in range(len(change.keys) - 1, 0, -1):
            if self.get(*change.keys[:depth]) == {}:
                self.apply(Change(change.keys[:depth], None))

    def rendered(self) -> str:
        if self._is_toml:
            return tomlkit.dumps(self.settings)
        return json.dumps(self.settings, indent=2, ensure_ascii=False) + "\n"

    def write(self, text: str | None) -> None:
        """None deletes it. A link, as into a folder of dotfiles, stays a link."""
        target = self.path.resolve()
        if text is None:
            target.unlink(missing_ok=True)
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            with written_whole(target, like=target) as out:
                out.write(text.encode(errors="backslashreplace"))
        self.text = text
