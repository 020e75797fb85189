"""Expands a word as the shell would, as far as that can be known without running anything."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from sentinel_gate.kernel.credentials import is_secret_name
from sentinel_gate.kernel.shell.actions import SECRET_TEXT, UNKNOWN_TEXT, is_known
from sentinel_gate.kernel.shell.syntax import (
    ARRAY,
    Arithmetic,
    Budget,
    Parameter,
    Part,
    Script,
    Substitution,
    Text,
    Word,
)

# Until a word is finished, these mark the braces and commas that are not quoted, and the places where it splits.
_OPEN, _COMMA, _CLOSE, _SPLIT = "\2\3\4\5"
_MARK = str.maketrans("{,}", _OPEN + _COMMA + _CLOSE)
_UNMARK = str.maketrans(_OPEN + _COMMA + _CLOSE, "{,}")
_MARKS = re.compile("[\1-\5]")
_BRACES = re.compile(f"{_OPEN}([^{_OPEN}{_CLOSE}]*+){_CLOSE}")
_RANGE = re.compile(r"(\w{1,9})\.\.(\w{1,9})")
_SPACE = re.compile(r"[ \t\n]+")
_DEFAULT = re.compile(r":?([-=?+])")
_VARIABLE = re.compile(r"[A-Za-z_]\w*")
_NUMBERS = re.compile(r"[-+0-9\s]*")
_HOLDS_PASSWORD = re.compile(r"(?:DATABASE|DB|POSTGRES|MYSQL|REDIS|MONGO|AMQP|WEBHOOK)_UR[LI]$")
_NOT_SECRET = re.compile(r"(?:OLD)?PWD|\w+_(?:ID|SOCK|FILE|PATH|DIR|NAME)")
# Bash runs the substitution in `a[$(...)]` wherever it takes such text for a number or for a variable's name.
SUBSCRIPT = re.compile(r"\w\[[^\]]{0,100}(?:\$\(|`)")
# The name under which the arguments of a function or script are kept.
ARGUMENTS = "@"
FIRST_PIPE = 63


@dataclass(frozen=True)
class Expander:
    variables: Mapping[str, object]
    budget: Budget
    # Reads the commands in a substitution, and gives what they print.
    substitute: Callable[[Script], str]
    # Told why the word may run code that cannot be seen.
    suspect: Callable[[str], None]
    # What each `<(...)` so far gives to its reader.
    pipes: list[str]

    def fields(self, word: Word) -> list[str]:
        """The arguments that a word becomes."""
        marked = "".join([self._part(part) for part in word])
        self.budget.spend(len(marked) // 200)
        quoted = any(not isinstance(part, Arithmetic) and part.quoted for part in word)
        fields = [field for text in self._braces(marked) for field in text.split(_SPLIT)]
        self.budget.spend(len(fields))
        return [field.translate(_UNMARK) for field in fields if field or (quoted and len(fields) == 1)]

    def text(self, word: Word) -> str:
        """Where the shell does not split: the value in an assignment, or a here-document."""
        joined = "".join([self._part(part, splits=False) for part in word])
        self.budget.spend(len(joined) // 200)
        return joined.replace(_SPLIT, " ")

    def _part(self, part: Part, *, splits: bool = True) -> str:
        if isinstance(part, Text):
            text = _MARKS.sub(UNKNOWN_TEXT, part.text)
            return text.translate(_MARK) if splits and not part.quoted else text
        if isinstance(part, Arithmetic):
            self._check_arithmetic(self.text(part.expression))
            return "0"
        value = self._parameter(part) if isinstance(part, Parameter) else self._substitution(part)
        self.budget.spend(len(value) // 200)
        if part.quoted or not splits:
            return value
        separators = self.variables.get("IFS")
        if isinstance(separators, str) and separators.strip():
            value = value.translate(dict.fromkeys(map(ord, separators.replace(UNKNOWN_TEXT, "")), " "))
        return _SPACE.sub(_SPLIT, value)

    def _substitution(self, part: Substitution) -> str:
        printed = self.substitute(part.script)
        if part.as_file:
            self.pipes.append(printed)
        return f"/dev/fd/{FIRST_PIPE + len(self.pipes) - 1}" if part.as_file else printed.rstrip("\n")

    def _parameter(self, part: Parameter) -> str:
        value, rest = self._value(part.name), self.text(part.rest)
        if part.name == ARRAY:
            return rest + UNKNOWN_TEXT
        if not rest:
            return value
        if rest in ("[@]", "[*]"):
            return _SPACE.sub(_SPLIT, value)
        if operator := _DEFAULT.match(rest):
            other = rest[operator.end() :]
            if not is_known(value):
                return (UNKNOWN_TEXT if operator[1] == "+" else value) + (other if operator[1] in "-=+" else "")
            if operator[1] == "=" and not value:
                self.suspect("sets a variable in the middle of a word")
            return (other if value else "") if operator[1] == "+" else value or other
        if part.name in ("", "!") or rest.startswith("@") or SUBSCRIPT.search(value):
            self.suspect("expands a variable in a way that can run code")
        elif rest[0] in "[:":
            self._check_arithmetic(rest)
        return SECRET_TEXT if SECRET_TEXT in value else UNKNOWN_TEXT

    def _value(self, name: str) -> str:
        arguments = self.variables.get(ARGUMENTS)
        if isinstance(arguments, tuple):
            if name in ("@", "*"):
                return _SPLIT.join(arguments[1:])
            if name.isdecimal():
                return arguments[int(name)] if int(name) < len(arguments) else ""
        if name in ("?", "$", "#", "!", "RANDOM"):
            return "0"
        value = self.variables.get(name)
        if isinstance(value, str):
            return value
        return SECRET_TEXT if names_secret(name) else UNKNOWN_TEXT

    def _check_arithmetic(self, expression: str) -> None:
        values = [self.variables.get(name, "") for name in _VARIABLE.findall(expression)]
        if not is_known(expression) or not all(_NUMBERS.fullmatch(str(value)) for value in values):
            self.suspect("calculates with a value that could hold a command")

    def _braces(self, marked: str) -> Iterator[str]:
        waiting = [marked]
        while waiting:
            text = waiting.pop()
            if (found := _BRACES.search(text)) is None:
                yield text
                continue
            if _COMMA in found[1]:
                choices = found[1].split(_COMMA)
            elif ends := _RANGE.fullmatch(found[1]):
                choices = [ends[1], ends[2]] if ends[1].isdigit() or ends[1] == ends[2] else [UNKNOWN_TEXT]
            else:
                choices = ["{" + found[1] + "}"]
            self.budget.spend(len(choices) * (1 + len(text) // 200))
            waiting += (text[: found.start()] + choice + text[found.end() :] for choice in reversed(choices))


def names_secret(variable: str) -> bool:
    """Whether an environment variable of this name holds a credential."""
    named = is_secret_name(variable) or _HOLDS_PASSWORD.search(variable) is not None
    return variable.isupper() and named and not _NOT_SECRET.fullmatch(variable)
