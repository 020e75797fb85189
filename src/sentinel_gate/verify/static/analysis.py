"""Runs the flow analysis over a project: its modules, then its handlers, then whatever nothing has called."""

import posixpath
from collections.abc import Callable
from functools import partial

from sentinel_gate.verify.project import Project
from sentinel_gate.verify.static.catalogue import entries
from sentinel_gate.verify.static.code import Code, Mention
from sentinel_gate.verify.static.flow import calls
from sentinel_gate.verify.static.flow.budget import Budget, OutOfSteps
from sentinel_gate.verify.static.flow.facts import NO_FACTS
from sentinel_gate.verify.static.flow.interpreter import Interpreter
from sentinel_gate.verify.static.flow.machine import Entry, Frame
from sentinel_gate.verify.static.flow.modules import Resolver
from sentinel_gate.verify.static.flow.values import Closure, Scope, refer
from sentinel_gate.verify.static.sources import Sources, read_sources
from sentinel_gate.verify.static.syntax import tree
from sentinel_gate.verify.static.tests_folder import is_test
from sentinel_gate.verify.static.uses import mentions_of, sightings_in, uses_in

_Name = tuple[str, str]
"""A file, and a function's name in it."""


def analyse(project: Project, started: tuple[str, ...] = ()) -> Code:
    sources = read_sources(project, started)
    analysis = _Analysis(sources)
    analysis.run()
    m = analysis.m
    only_tests = _only_tests(sources, m, started)
    gaps = [*sources.gaps, *analysis.gaps]
    frameworks = (Mention(name, path, 1) for path, name in sorted(m.seen.frameworks.items()) if path not in only_tests)
    return Code(
        files=len(sources.units),
        lines=sources.lines,
        handlers=len({ref.function for ref in m.registered if isinstance(ref, Closure)}),
        uses=uses_in(m.seen, only_tests),
        input_fields=mentions_of(m.seen.fields, only_tests),
        hosts=mentions_of(m.seen.hosts, only_tests),
        sightings=sightings_in(m.seen, only_tests),
        gaps=tuple(dict.fromkeys(why for path, why in gaps if path not in only_tests)),
        unread_tests=len({path for path, _ in gaps} & only_tests),
        framework=next(frameworks, None),
        other_languages=tuple(sources.other_languages),
    )


class _Analysis:
    def __init__(self, sources: Sources) -> None:
        self.units = sources.units
        self.m = Interpreter(self.units, Resolver(sources.paths, sources.workspaces))
        self.budget = Budget({path: unit.size for path, unit in self.units.items()})
        self.gaps: list[tuple[str, str]] = []
        self.cut_short: set[str] = set()
        self.handled: list[Entry] = []

    def run(self) -> None:
        m = self.m
        # Tests come last, so that the program is first seen as it runs, not as they set it up.
        for tests in (False, True):
            units = [unit for unit in self.units.values() if is_test(unit.path) == tests]
            for unit in units:
                self.root(unit.path, partial(self.load, unit))
            self.handle()
            for unit, function in _callers_first(units):
                if function not in m.entered:
                    self.root(unit.path, partial(self.enter, unit, function, tests))
                    self.handle()
            if m.stored_input and not tests:
                self.handle_again()
        self.gaps += [(path, f"{path} is too tangled to be analysed in full") for path in sorted(self.cut_short)]

    def load(self, unit: tree.Unit) -> None:
        m = self.m
        module = m.module(unit.path)
        while m.put_off:
            m.execute(m.put_off.pop())
        exported = [(name, value) for name in unit.exports if (value := m.member(module, name))]
        entries.exported_routes(m, unit.path, exported)

    def enter(self, unit: tree.Unit, function: tree.Function, tests: bool) -> None:
        """For a function that nothing was seen to call."""
        m = self.m
        closure = m.closures.get(function) or Closure(function, m.module(unit.path).scope)
        if self.handled and not tests and entries.is_unreached_handler(closure):
            entries.register(m, "handler", None, refer(closure))
        else:
            calls.with_unknown_arguments(m, closure)

    def handle(self) -> None:
        while self.m.entries:
            self.handled.append(handler := self.m.entries.popleft())
            self.root(*handler)

    def handle_again(self) -> None:
        """One handler has kept input where another, which ran before it, may read it."""
        for closure in self.m.closures.values():
            closure.summaries.clear()
        self.m.contexts.clear()
        for handler in self.handled:
            self.root(*handler)

    def root(self, path: str, work: Callable[[], object]) -> None:
        """Do a piece of work that starts in the file at `path`. If it stops short, the next piece still runs."""
        m = self.m
        m.frame = Frame(Scope(tree.Unit("", True, lambda at: (1, ""), 0), None))
        m.facts, m.alive, m.depth = NO_FACTS, True, 0
        m.root_began = m.branch = m.tick()
        m.active.clear()
        m.repeats.clear()
        m.appended.clear()
        try:
            with self.budget.charging(path):
                work()
        except OutOfSteps:
            self.cut_short |= {path, m.frame.scope.unit.path or path}
        except RecursionError:
            self.gaps.append((path, f"{path} is nested too deeply"))
        except (LookupError, ValueError, TypeError, AttributeError) as error:
            # One piece of code that defeats the analysis should not cost the findings in all the rest.
            why = f"an internal error ({type(error).__name__}) stopped the analysis of {path}; please report this"
            self.gaps.append((path, why))
        for hit in m.seen.unsent_prompts.values():
            m.seen.add("input", hit)
        m.seen.unsent_prompts.clear()
        m.seen.headers.clear()


def _callers_first(units: list[tree.Unit]) -> list[tuple[tree.Unit, tree.Function]]:
    """Every function, after those that mention its name: a helper is best seen with its callers' arguments."""
    defined: dict[_Name, list[tuple[tree.Unit, tree.Function]]] = {}
    # A name that its own file does not define may mean any definition: those go through an entry with no file.
    edges: dict[_Name, list[_Name]] = {}
    for unit in units:
        for number, function in enumerate(unit.functions):
            defined.setdefault((unit.path, function.name or f"<{number}>"), []).append((unit, function))
    for (path, name), functions in defined.items():
        edges.setdefault(("", name), []).append((path, name))
        mentions = sorted({each for _, function in functions for each in function.mentions})
        edges[path, name] = [(path if (path, each) in defined else "", each) for each in mentions]

    finished, seen = [], set()
    for start in defined:
        stack = [] if start in seen else [(start, iter(edges[start]))]
        seen.add(start)
        while stack:
            if (callee := next((each for each in stack[-1][1] if each not in seen), None)) is None:
                finished.append(stack.pop()[0])
            else:
                seen.add(callee)
                stack.append((callee, iter(edges.get(callee, ()))))
    return [each for name in reversed(finished) for each in reversed(defined.get(name, ()))]


def _only_tests(sources: Sources, m: Interpreter, started: tuple[str, ...]) -> set[str]:
    """Test files that the agent neither starts from nor imports, directly or through another."""
    command = " ".join(started).replace(".", "/")
    tests = {
        path for path in sources.paths if is_test(path) and posixpath.splitext(path)[0].replace(".", "/") not in command
    }
    pending = [path for path in sources.paths if path not in tests]
    if not pending:
        return set()
    while pending:
        imported = m.imports.get(pending.pop(), set()) & tests
        tests -= imported
        pending += imported
    return tests
