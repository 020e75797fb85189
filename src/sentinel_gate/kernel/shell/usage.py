"""Reads a program's arguments by what is known of it: which subcommand, which options, and the role of each value."""

from collections import ChainMap, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from sentinel_gate.kernel.shell.actions import is_known, known_part
from sentinel_gate.kernel.shell.programs import MANY, Does, Option, Program

# An operand with one of these roles starts another command, so what follows it is not this program's.
_NESTED = ("command", "tool", "code")
_ASKS_FOR_HELP = (["--help"], ["--version"])


@dataclass
class Usage:
    # With its subcommands, such as "git push".
    name: str
    program: Program
    # The words after the last subcommand.
    arguments: Sequence[str] = ()
    operands: list[str] = field(default_factory=list)
    # Each option that was given, by the name that the program's entry has for it, with its value.
    options: list[tuple[str, str]] = field(default_factory=list)
    # Each value of an option, and each operand, with its role.
    values: list[tuple[str, str]] = field(default_factory=list)
    does: list[Does] = field(default_factory=list)
    # The words of the command that it runs, and that command's role.
    nested: list[str] = field(default_factory=list)
    nested_role: str = ""

    def has(self, *names: str) -> bool:
        return any(name in names for name, _ in self.options)

    def given(self, *names: str) -> list[str]:
        return [value for name, value in self.options if name in names]

    def with_role(self, *roles: str) -> list[str]:
        return [value for role, value in self.values if role in roles]


def usages(name: str, program: Program, arguments: Sequence[str]) -> Iterator[Usage]:
    """The one way to read the arguments, or two where an option that is not listed may have taken a subcommand."""
    first = _Reader(name, program, arguments, options_take_values=False)
    yield first.read()
    if first.ambiguous:
        second = _Reader(name, program, arguments, options_take_values=True).read()
        if second.name.count(" ") >= first.usage.name.count(" "):
            yield second


class _Reader:
    def __init__(self, name: str, program: Program, arguments: Sequence[str], *, options_take_values: bool) -> None:
        self.usage = Usage(name, program, arguments)
        self.ambiguous = False
        self._options_take_values = options_take_values
        self._words = deque(arguments)
        self._inherited = ChainMap(dict(program.options))
        self._roles = program.operands
        self._turned_off: set[str] = set()

    def read(self) -> Usage:
        usage, words = self.usage, self._words
        options_ended = after_unlisted = False
        while words:
            word = words.popleft()
            if word == "--" and not options_ended:
                options_ended = True
            elif word.startswith("-") and word != "-" and not options_ended:
                after_unlisted = not self._read_option(word) and "=" not in word
                continue
            elif not self._read_subcommand(word, after_unlisted):
                self._read_operand(word, may_be_option=not options_ended)
            after_unlisted = False
        program = usage.program
        own = program.does if usage.operands or usage.nested or program.alone is None else program.alone
        if list(usage.arguments) in _ASKS_FOR_HELP:
            own = tuple(does for does in own if does.effect == "project")
        usage.does += (does for does in own if does.effect not in self._turned_off)
        usage.values += zip(_spread(self._roles, len(usage.operands)), usage.operands, strict=True)
        return usage

    def _read_subcommand(self, word: str, after_unlisted: bool) -> bool:
        usage = self.usage
        subcommands = {} if usage.operands else usage.program.subcommands
        if after_unlisted and self._words and self._words[0] in subcommands:
            self.ambiguous |= word in subcommands
            if self._options_take_values or word not in subcommands:
                return True
        if word not in subcommands:
            if known_part(word) not in subcommands:
                return False
            usage.does.append(Does("unknown", "has a subcommand that is known only when it runs"))
            word = known_part(word)
        usage.name, usage.program, usage.arguments = f"{usage.name} {word}", subcommands[word], list(self._words)
        self._inherited = self._inherited.new_child(dict(usage.program.options))
        self._roles = usage.program.operands
        return True

    def _read_operand(self, word: str, *, may_be_option: bool) -> None:
        usage = self.usage
        role = self._roles[min(len(usage.operands), len(self._roles) - 1)]
        if role in _NESTED:
            usage.nested, usage.nested_role = [word, *self._words], role
            self._words.clear()
            return
        usage.operands.append(word)
        if may_be_option and not is_known(word[:1]) and self._known_options():
            usage.does.append(Does("unknown", "has an argument that is known only when it runs"))

    def _known_options(self) -> Mapping[str, Option]:
        return self._inherited.new_child(dict(self.usage.program.leading))

    def _read_option(self, word: str) -> bool:
        """Whether the program's entry lists it."""
        known = self._known_options()
        name, equals, value = word.partition("=")
        if not is_known(name) and known:
            self.usage.does.append(Does("unknown", "has an option that is known only when it runs"))
            name = known_part(name)
        if name in known and (len(name) > 2 or not equals):
            self._use(name, known[name], value if equals else None)
            return True
        if name.startswith("--"):
            # Many programs accept the start of a long option. As this is a guess, it hides no word and loosens nothing.
            for full in [full for full in known if full.startswith(name) and len(name) > 2]:
                self._use(full, Option(known[full].takes, known[full].does), value if equals else self._peek())
                self.usage.values += self._operands_as(known[full].operands)
        elif self._read_letters(word, known):
            return True
        if equals and "mention" in self._roles:
            self.usage.values.append(("mention", value))
        return False

    def _read_letters(self, word: str, known: Mapping[str, Option]) -> bool:
        option = None
        for at in range(1, min(len(word), 40)):
            if option := known.get(f"-{word[at]}"):
                self._use(f"-{word[at]}", option, (word[at + 1 :] or None) if option.takes else None)
                if option.takes:
                    break
        return option is not None

    def _peek(self) -> str:
        return self._words[0] if self._words else ""

    def _operands_as(self, roles: tuple[str, ...]) -> list[tuple[str, str]]:
        operands = [*self.usage.operands, *(word for word in self._words if not word.startswith("-"))] if roles else []
        return list(zip(_spread(roles, len(operands)), operands, strict=True))

    def _use(self, name: str, option: Option, attached: str | None) -> None:
        usage, value = self.usage, attached
        if option.takes in _NESTED:
            usage.nested, usage.nested_role = [*([value] if value else []), *self._words], option.takes
            self._words.clear()
        elif option.takes:
            value = self._words.popleft() if value is None and self._words else value or ""
            usage.values.append((option.takes, value))
        usage.options.append((name, value or ""))
        usage.does += (Does(does.effect, f"with {name} {does.why}" if does.why else "") for does in option.does)
        self._roles = option.operands or self._roles
        # As in --ignore-scripts=false.
        if option.without and (option.takes or attached is None):
            self._turned_off.add(option.without)


def _spread(roles: tuple[str, ...], count: int) -> list[str]:
    """A role for each of `count` operands."""
    if not count:
        return []
    many = next((at for at, role in enumerate(roles) if role.endswith(MANY)), len(roles) - 1)
    repeated = [roles[many].removesuffix(MANY)] * max(count - len(roles) + 1, 1)
    return [*roles[:many], *repeated, *roles[many + 1 :]][:count]
