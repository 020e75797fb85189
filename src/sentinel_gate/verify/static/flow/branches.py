"""Forks and joins. A branch changes variables in place and undoes them, so it costs only what it changes."""

from collections.abc import Callable, Sequence
from functools import partial

from sentinel_gate.verify.static.flow.budget import spend
from sentinel_gate.verify.static.flow.facts import (
    ANY_ELEMENT,
    NO_FACTS,
    Facts,
    any_of,
    both,
    deliberate,
    element,
    for_all,
    gained,
)
from sentinel_gate.verify.static.flow.hazards import ALL, INCIDENTAL
from sentinel_gate.verify.static.flow.machine import Exit, Jumps, Machine
from sentinel_gate.verify.static.flow.values import Form, Thing, Value, has_input, implying, join, marked, one_of
from sentinel_gate.verify.static.syntax import tree

_FEW_BRANCHES = 16
_STEPS_FOR_A_BRANCH = 15
_EMPTY_WITH_IT = (Form.WHOLE, Form.TEXT, Form.RELATIVE, Form.NORMALISED, Form.RESOLVED)


def if_false(value: Value) -> Facts | None:
    """What holds when `value` is falsy. An empty input can do no harm."""
    if len(value.refs) == 1 and isinstance(only := value.refs[0], Thing) and only.items is not None:
        return both(value.if_false or NO_FACTS, only.facts)
    if value.if_false is None or not value.taints:
        return value.if_false
    empty = {taint.origin: ALL | INCIDENTAL for taint in value.taints if taint.form in _EMPTY_WITH_IT}
    return both(value.if_false, empty)


def is_setting(test: tree.Node, value: Value) -> bool:
    """Whether a check under this condition counts as always made.

    So it does if the condition is about how the program was set up, as in `if allowed_folders:`, or only asks
    whether there is any text to check.
    """
    match test:
        case tree.Operation("==", [tree.Operation("typeof"), tree.Const("string")]):
            return True
        case tree.Call(tree.Name("isinstance"), [_, tree.Name("str")]):
            return True
    tells = {**(value.if_true or {}), **(value.if_false or {})}
    return not has_input(value) and not deliberate(tells) and _only_reads(test)


def _only_reads(node: tree.Node) -> bool:
    spend(2)
    match node:
        case tree.Attr() | tree.Index():
            return _only_reads(node.owner)
        case tree.Operation():
            return all(map(_only_reads, node.operands))
        case tree.Logic():
            return _only_reads(node.left) and _only_reads(node.right)
        case tree.Call():
            return tree.last_name(node) in ("len", "getenv") or all(isinstance(arg, tree.Const) for arg in node.args)
    return isinstance(node, tree.Name | tree.Const)


def branch(m: Machine, facts: Facts | None, work: Callable[[], object], by_setting: bool = False) -> Exit | None:
    """Do `work` given `facts`, then put everything back. The result is None if it never reaches its end."""
    spend(_STEPS_FOR_A_BRANCH)
    frame = m.frame
    before = m.facts, m.branch, frame.by_setting
    appended = len(m.appended)
    undo: dict[str, Value | None] = {}
    frame.undo.append(undo)
    m.learn(facts)
    m.branch, frame.by_setting = m.tick(), frame.by_setting or by_setting
    work()
    end = (
        exit_here(m, len(frame.undo) - 1)._replace(appended=m.appended[max(appended, len(m.appended) - 8) :])
        if m.alive
        else None
    )
    variables = frame.scope.variables
    for name, value in frame.undo.pop().items():
        # A name that is new stays, for the closures that were made in the branch.
        if value is not None:
            variables[name] = value
    m.facts, m.branch, frame.by_setting = before
    m.alive = True
    return end


def exit_here(m: Machine, depth: int) -> Exit:
    variables = m.frame.scope.variables
    spend(sum(1 + len(undo) for undo in m.frame.undo[depth:]))
    return Exit({name: variables[name] for undo in m.frame.undo[depth:] for name in undo}, m.facts, began=m.branch)


def meet(m: Machine, ends: Sequence[Exit | None]) -> None:
    """Go on from any one of `ends`."""
    reached = [end for end in ends if end]
    if not reached:
        m.alive = False
        return
    common = any_of(end.facts for end in reached) or NO_FACTS
    own = [gained(end.facts, common) for end in reached]
    changed: dict[str, list[Value]] = {}
    for end, facts in zip(reached, own, strict=True):
        for name, value in end.changes.items():
            changed.setdefault(name, []).append(
                marked(value, facts, end.began) if end.began else implying(value, facts)
            )
    for name, values in changed.items():
        if len(values) < len(reached) and (old := m.frame.scope.variables.get(name)):
            # Of many branches, such as a dispatcher's, those that kept the old value have nothing in common.
            ends_and_facts = zip(reached, own, strict=True) if len(reached) <= _FEW_BRANCHES else ()
            kept = (facts for end, facts in ends_and_facts if name not in end.changes)
            values.append(implying(old, any_of(kept) or NO_FACTS))
        m.set_variable(name, join(values))
    # A list of errors that is still empty shows that no branch which adds to it was taken.
    for grown in {thing for end in reached for thing in end.appended}:
        spend(len(reached))
        others = (facts for end, facts in zip(reached, own, strict=True) if grown not in end.appended)
        grown.facts = both(grown.facts, deliberate(any_of(others) or NO_FACTS))
    m.facts = common


def run_if(m: Machine, node: tree.If) -> None:
    ends = []
    by_setting = True
    for test, body in node.arms:
        value = m.evaluate(test)
        by_setting = by_setting and is_setting(test, value)
        decided = _decided(m, test)
        if decided is not False:
            ends.append(branch(m, value.if_true, partial(m.run, body), by_setting))
        if decided:
            break
        m.learn(if_false(value))
    else:
        ends.append(branch(m, None, lambda: m.run(node.otherwise), by_setting))
    meet(m, ends)
    if by_setting:
        # A check that the operator can turn on counts as made: the program offers it.
        for end in filter(None, ends):
            m.learn(deliberate(end.facts))


def _decided(m: Machine, test: tree.Node) -> bool | None:
    """The outcome of a test of a parameter that this call sets to true or false."""
    if isinstance(test, tree.Operation) and test.operator == "not":
        inner = _decided(m, test.operands[0])
        return None if inner is None else not inner
    if isinstance(test, tree.Name) and test.id in m.frame.switches:
        literal = m.frame.scope.variables[test.id].literal
        return literal if isinstance(literal, bool) and test.id not in m.frame.scope.unit.reassigned else None
    return None


def run_loop(m: Machine, node: tree.Loop, each: Value | None) -> None:
    frame = m.frame
    jumps = Jumps(len(frame.undo), node.is_switch)
    name, before, appended = element(id(node)), m.facts, len(m.appended)

    def once() -> None:
        if node.target and each:
            m.bind(node.target, one_of(each, name))
        m.run(node.body)

    frame.loops.append(jumps)
    end = branch(m, None, once)
    frame.loops.pop()
    if node.is_switch:
        meet(m, [end, *jumps.breaks])
        return
    rounds = [*jumps.continues, *filter(None, [end])]

    def finish() -> None:
        # What every round establishes holds afterwards: with no rounds, there was nothing to check.
        checked = any_of(round.facts for round in rounds) or m.facts
        meet(m, [*rounds, Exit({}, checked)])
        m.learn(for_all(gained(checked, before), name, ANY_ELEMENT))
        spend(len(m.appended) - appended)
        for errors in set(m.appended[appended:]):
            errors.facts = both(errors.facts, for_all(errors.facts, name, ANY_ELEMENT))
        m.run(node.otherwise)

    meet(m, [branch(m, None, finish), *jumps.breaks])


def run_try(m: Machine, node: tree.Try) -> None:
    reached: dict[str, Value] = {}

    def attempt() -> None:
        m.run(node.body)
        reached.update(exit_here(m, len(m.frame.undo) - 1).changes)

    def after_failure(block: tree.Block) -> None:
        meet(m, [Exit(reached, m.facts), Exit({}, m.facts)])
        m.run(block)

    ends = [branch(m, None, attempt)]
    ends += [branch(m, None, partial(after_failure, block)) for block in node.handlers]
    if any(ends):
        meet(m, ends)
        m.run(node.final)
    else:
        branch(m, None, lambda: after_failure(node.final))
        m.alive = False


def leave(m: Machine, node: tree.Leave) -> None:
    frame = m.frame
    value = m.evaluate(node.value or tree.NOTHING)
    if node.how == "return":
        frame.returns.append((value, Exit({}, m.facts, frame.by_setting)))
    elif node.how == "raise":
        frame.abstract |= node.value is not None and tree.last_name(node.value) == "NotImplementedError"
    elif node.how == "break" and frame.loops:
        frame.loops[-1].breaks.append(exit_here(m, frame.loops[-1].depth))
    elif loop := next((each for each in reversed(frame.loops) if not each.is_switch), None):
        loop.continues.append(exit_here(m, loop.depth))
    m.alive = False


def choose(m: Machine, arms: Sequence[tuple[Facts | None, Callable[[], Value]]]) -> Value:
    """The value of whichever arm is taken."""
    before, values = m.facts, []

    def arm(work: Callable[[], Value]) -> None:
        value = work()
        if m.alive:
            values.append(marked(value, gained(m.facts, before), m.branch))

    meet(m, [branch(m, facts, partial(arm, work)) for facts, work in arms])
    return join(values)


def logic(m: Machine, node: tree.Logic) -> Value:
    left = m.evaluate(node.left)
    holds, fails = left.if_true, if_false(left)
    if node.operator == "and":
        # Where the left side is the result it is empty, but the result still depends on it.
        gives_left = Value(
            tuple(t._replace(safe=ALL, form=Form.PART) for t in left.taints), if_true=None, if_false=fails
        )
    else:
        gives_left = left._replace(if_false=None if node.operator == "or" else left.if_false)
    right: list[Value] = []

    def other() -> Value:
        right.append(m.evaluate(node.right))
        return right[0]._replace(if_false=if_false(right[0]))

    stops, goes_on = {"and": (fails, holds), "or": (holds, fails), "??": (None, fails)}[node.operator]
    value = choose(m, [(stops, lambda: gives_left), (goes_on, other)])
    if is_setting(node.left, left):
        value = value._replace(
            if_true=_with(value.if_true, right[0].if_true), if_false=_with(value.if_false, right[0].if_false)
        )
    return value


def _with(facts: Facts | None, offered: Facts | None) -> Facts | None:
    return facts if facts is None or not offered else both(facts, deliberate(offered))
