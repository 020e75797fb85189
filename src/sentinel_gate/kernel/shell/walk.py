"""Follows a command line through its lists, pipes, loops and substitutions, and collects what each command does.

Any command can fail, so the walk keeps every state that the shell could be in: after `cd build; rm x`, the folder is
either `build` or the one before.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from sentinel_gate.kernel.shell.actions import UNKNOWN_TEXT, Act, Action, is_known
from sentinel_gate.kernel.shell.invocation import FOLDER, Invocation, State
from sentinel_gate.kernel.shell.programs import Program
from sentinel_gate.kernel.shell.readers import READERS
from sentinel_gate.kernel.shell.syntax import (
    Budget,
    Chain,
    Compound,
    Pipeline,
    Redirect,
    Script,
    Simple,
    Text,
    TooComplex,
    Word,
    parse,
)
from sentinel_gate.kernel.shell.words import ARGUMENTS, SUBSCRIPT, Expander

LONGEST_COMMAND = 500_000
_MOST_STATES = 8
_MOST_ROUNDS = 32
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=")
_DECLARES = ("export", "local", "declare", "typeset", "readonly")
_DESCRIPTOR = re.compile(r"[0-9]*-?")
_SHELL = "The command"


class _After(NamedTuple):
    """The states after a command, by whether it succeeded, and what it prints."""

    succeeded: list[State]
    failed: list[State]
    printed: str = UNKNOWN_TEXT

    @property
    def either(self) -> list[State]:
        return _merged([*self.succeeded, *self.failed])


def actions_of(command: str, programs: Mapping[str, Program], folder: str) -> list[Action]:
    """Raises `TooComplex`."""
    if len(command) > LONGEST_COMMAND:
        raise TooComplex(f"is longer than {LONGEST_COMMAND:,} characters")
    walk = _Walk(programs)
    state: State = {FOLDER: folder, "PWD": folder, "HOME": "~", "TMPDIR": "/tmp", "IFS": " \t\n"}
    walk.read(command, state)
    return list(walk.actions)


class _Walk:
    def __init__(self, programs: Mapping[str, Program]) -> None:
        self.programs = programs
        self.readers = READERS
        self.budget = Budget()
        self.pipes: list[str] = []
        # In order, and each only once.
        self.actions: dict[Action, None] = {}

    def read(self, source: str, state: State, stdin: str = "") -> list[State]:
        self.budget.spend(len(source) // 200)
        if not is_known(source):
            self._shell(state).unknown("runs text that is known only when it runs")
        return self._script(parse(source, self.budget), [state], stdin).either

    def _shell(self, state: State) -> Invocation:
        return Invocation(self, _SHELL, state)

    def _script(self, script: Script, states: list[State], stdin: str) -> _After:
        after = _After(states, [], "")
        with self.budget.nested():
            for chain in script:
                # Commands that can never run are read all the same.
                states = after.either or states
                after = self._chain(chain, states, stdin)
        return after if len(script) == 1 else after._replace(printed=UNKNOWN_TEXT)

    def _chain(self, chain: Chain, states: list[State], stdin: str) -> _After:
        after = _After(states, [])
        for operator, pipeline in chain:
            on_failure = operator.startswith("||")
            entering, skipping = (after.failed, after.succeeded) if on_failure else (after.succeeded, after.failed)
            succeeded, failed, printed = self._pipeline(pipeline, entering or skipping or states, stdin)
            if "!" in operator:
                succeeded = failed = _merged([*succeeded, *failed])
            (succeeded, failed) = ([*succeeded, *skipping], failed) if on_failure else (succeeded, [*failed, *skipping])
            after = _After(_merged(succeeded), _merged(failed), printed if len(chain) == 1 else UNKNOWN_TEXT)
        return after

    def _pipeline(self, pipeline: Pipeline, states: list[State], stdin: str) -> _After:
        afters = []
        for state in states:
            after = _After([], [], stdin)
            for command in pipeline:
                self.budget.spend(1 + len(state) // 8)
                run = self._simple if isinstance(command, Simple) else self._compound
                after = run(command, state, after.printed)  # type: ignore[arg-type]
            if len(pipeline) > 1:
                # Bash runs the last command of a pipeline in a subshell, and zsh does not.
                after = _After([state, *after.succeeded], [state, *after.failed], after.printed)
            afters.append(after)
        printed = {after.printed for after in afters}
        return _After(
            [state for after in afters for state in after.succeeded],
            [state for after in afters for state in after.failed],
            printed.pop() if len(printed) == 1 else UNKNOWN_TEXT,
        )

    def _compound(self, compound: Compound, state: State, stdin: str) -> _After:
        expander = self._expander(state)
        stdin = self._redirect(compound.redirects, state, stdin)
        words = [field for word in compound.words for field in expander.fields(word)]
        states = [state]
        match compound.kind:
            case "{":
                after = self._script(compound.bodies[0], states, stdin)
                return after._replace(printed=UNKNOWN_TEXT) if compound.redirects else after
            case "(":
                printed = self._script(compound.bodies[0], states, stdin).printed
                return _After(states, states, printed + UNKNOWN_TEXT * bool(compound.redirects))
            case "for" if compound.name and 0 < len(words) <= _MOST_ROUNDS:
                for word in words:
                    entering = _merged([self._shell(one).assigning(compound.name, word) for one in states])
                    states = _merged([*states, *self._script(compound.bodies[0], entering, stdin).either])
            case "for" | "while":
                states = self._loop(compound, state, stdin)
            case "function":
                states = [{**state, f"{compound.name}()": compound}]
                self._script(compound.bodies[0], [{**state, ARGUMENTS: None}], UNKNOWN_TEXT)
            case _:
                if compound.kind == "unparsed":
                    self._shell(state).unknown("does not parse")
                if any(SUBSCRIPT.search(word) for word in words):
                    self._shell(state).unknown("compares a value that holds a command")
                for body in compound.bodies:
                    states = _merged([*states, *self._script(body, states, stdin).either])
        return _After(states, states)

    def _loop(self, loop: Compound, state: State, stdin: str) -> list[State]:
        """Once as it starts, and once more with all that the first round changed taken as unknown."""
        if loop.name:
            state = self._shell(state).assigning(loop.name, UNKNOWN_TEXT)
        body = [chain for body in loop.bodies for chain in body]
        states = _merged([state, *self._script(body, [state], stdin).either])
        if len(states) > 1:
            states = _merged([*states, *self._script(body, [_common(states)], stdin).either])
        return states

    def _simple(self, simple: Simple, state: State, stdin: str) -> _After:
        expander, assigned, words = self._expander(state), state, simple.words
        while words and _is_assignment(words[0]):
            assigned, words = self._assign(words[0], assigned), words[1:]
        declares = bool(words) and words[0] in [(Text(name, False),) for name in _DECLARES]
        argv = [
            field
            for word in words
            for field in ([expander.text(word)] if declares and _is_assignment(word) else expander.fields(word))
        ]
        stdin = self._redirect(simple.redirects, state, stdin)
        if not argv:
            return _After([assigned], [assigned])
        if isinstance(function := state.get(f"{argv[0]}()"), Compound):
            inside = {**assigned, ARGUMENTS: tuple(argv), f"{argv[0]}()": None}
            states = self._script(function.bodies[0], [inside], stdin).either or [inside]
            restored = {ARGUMENTS: state.get(ARGUMENTS), f"{argv[0]}()": function}
            states = _merged([state, *({**one, **restored} for one in states)])
            return _After(states, states)
        invocation = Invocation(self, argv[0], assigned, stdin)
        invocation.run(argv)
        # An assignment before a program lasts only for that program.
        succeeded: list[State] = [
            {**state, **{name: value for name, value in one.items() if assigned.get(name) != value}}
            for one in invocation.states_after
        ]
        diverted = any(redirect.operator in (">", ">>", ">|", "&>", "&>>") for redirect in simple.redirects)
        failed = [*succeeded, state] if invocation.may_fail else succeeded
        return _After(succeeded, failed, invocation.printed + UNKNOWN_TEXT * diverted)

    def _assign(self, word: Word, state: State) -> State:
        text = self._expander(state).text(word)
        found = _ASSIGNMENT.match(text)
        assert found is not None
        before = str(state.get(found[1], UNKNOWN_TEXT)) if found[2] else ""
        return self._shell(state).assigning(found[1], before + text[found.end() :])

    def _redirect(self, redirects: list[Redirect], state: State, stdin: str) -> str:
        """Gives what the command then reads."""
        expander, shell = self._expander(state), self._shell(state)
        for redirect in redirects:
            if redirect.operator.startswith("<<"):
                stdin = expander.text(redirect.word)
                continue
            for path in expander.fields(redirect.word):
                if redirect.operator.endswith("&") and _DESCRIPTOR.fullmatch(path):
                    continue
                if redirect.operator.startswith("<"):
                    shell.touch(Act.READ, path)
                    stdin = UNKNOWN_TEXT
                if ">" in redirect.operator:
                    shell.touch(Act.WRITE, path)
        return stdin

    def _expander(self, state: State) -> Expander:
        def substitute(script: Script) -> str:
            return self._script(script, [state], UNKNOWN_TEXT).printed

        return Expander(state, self.budget, substitute, self._shell(state).unknown, self.pipes)


def _is_assignment(word: Word) -> bool:
    return isinstance(word[0], Text) and not word[0].quoted and _ASSIGNMENT.match(word[0].text) is not None


def _merged(states: list[State]) -> list[State]:
    distinct: list[State] = []
    for state in states:
        if state not in distinct:
            distinct.append(state)
    # The first and the last are kept whole: in them nothing, or everything, has failed.
    return distinct if len(distinct) <= _MOST_STATES else [distinct[0], _common(distinct), distinct[-1]]


def _common(states: list[State]) -> State:
    """What they agree on. All else is unknown."""
    names = {name for state in states for name in state}
    return {
        name: states[0][name] if all(name in one and one[name] == states[0][name] for one in states) else UNKNOWN_TEXT
        for name in names
    }
