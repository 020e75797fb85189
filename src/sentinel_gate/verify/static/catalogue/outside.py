"""A call of anything that is not the project's own code."""

from functools import partial

from sentinel_gate.verify.static.catalogue import (
    containers,
    entries,
    guards,
    names,
    paths,
    prompts,
    services,
    settings,
    shapes,
    sinks,
    strings,
)
from sentinel_gate.verify.static.flow import branches, hazards
from sentinel_gate.verify.static.flow.budget import spend
from sentinel_gate.verify.static.flow.machine import Invocation, Machine, elements
from sentinel_gate.verify.static.flow.values import (
    NONE,
    UNKNOWN,
    Bound,
    Closure,
    Library,
    Thing,
    Value,
    has_input,
    refer,
)

_EXITS = {"sys.exit", "exit", "process.exit", "flask.abort", "os._exit"}
_IMPORTS = {"require", "module.createRequire()", "importlib.import_module", "__import__", "process.getBuiltinModule"}
_CALLS_ARGUMENT = {"to_thread": 0, "run_sync": 0, "run_in_executor": 1, "submit": 0, "add_task": 0, "start_soon": 0}
_CALLS_ARGUMENT |= {"run_in_threadpool": 0}
_WRAPS = {"util.promisify", "pify", "bluebird.promisify", "asgiref.sync.sync_to_async", "staticmethod"}
_MAX_NAMESAKES = 12
_STEPS_FOR_A_CALL = 40
_LOGGERS = {"console", "log", "logger", "logging", "LOGGER", "_logger"}
_LOGGING = {"log", "debug", "info", "warn", "warning", "error", "exception"}
# Methods of the languages' own types: a call of one says nothing about a class of the project.
_COMMON = {name for kind in (str, list, dict, set) for name in dir(kind)}
_COMMON |= {"push", "map", "filter", "includes", "has", "set", "log", "info", "debug", "warn", "warning", "error"}
_COMMON |= {"json", "send", "write", "read", "close", "end", "on", "emit", "parse", "test", "toString", "constructor"}


def call(m: Machine, made: Invocation) -> Value:
    spend(_STEPS_FOR_A_CALL + sum(value.weight() for value in (*made.args, *made.keywords.values())))
    if made.method in _LOGGING and made.receiver_name in _LOGGERS:
        return NONE
    if result := _calling(m, made) or entries.registration(m, made):
        return result
    if made.args or made.keywords or made.names or (made.receiver and made.receiver.taints):
        sinks.check(m, made)
        prompts.check(m, made)
        services.check(m, made)
    settings.call(m, made)
    receiver = made.receiver
    if made.names and (result := paths.model(m, made) or strings.function(m, made) or containers.function(m, made)):
        return result
    if result := (receiver and paths.method(m, made, receiver)) or shapes.model(m, made) or guards.model(m, made):
        return result
    if receiver and (
        result := _namesakes(m, made) or containers.method(m, made, receiver) or strings.method(m, made, receiver)
    ):
        return result
    return _unknown(m, made)


def _calling(m: Machine, made: Invocation) -> Value | None:
    """Calls that load a module, or that call or wrap another function."""
    name, first, receiver = made.name, made.arg(0), made.receiver or NONE
    if name in _IMPORTS:
        if first.text is None and not made.site.unit.is_python:
            sinks.reach(m, made, "path", first)
        return m.load(first.text) if first.text else UNKNOWN
    if name in _EXITS and m.frame.undo:
        m.alive = False
        return NONE
    if name in _WRAPS:
        return first
    if name in ("assert", "assert.ok", "assert/strict", "tiny-invariant"):
        m.learn(first.if_true)
        return NONE
    if name == "compile":
        return first
    if name == "functools.partial":
        return refer(*(Bound(ref, None, tuple(made.args[1:]), tuple(made.keywords.items())) for ref in first.refs))
    if made.method in ("bind", "call", "apply") and _is_callable(made, receiver):
        rest = [elements(made.arg(1))] * 3 if made.method == "apply" else made.args[1:]
        bound = refer(*(Bound(ref, first, tuple(rest) if made.method == "bind" else ()) for ref in receiver.refs))
        return bound if made.method == "bind" else m.call(bound, rest, {}, made.site)
    if made.method in _CALLS_ARGUMENT and (callee := made.arg(position := _CALLS_ARGUMENT[made.method])).refs:
        return m.call(callee, made.args[position + 1 :], made.keywords, made.site)
    if target := made.keywords.get("target"):
        given = next((thing.items for thing in made.keywords.get("args", NONE).of(Thing)), None)
        m.call(refer(*target.of(Closure), *target.of(Bound)), given or (), {}, made.site)
    return None


def _is_callable(made: Invocation, value: Value) -> bool:
    if made.site.unit.is_python or "hasOwnProperty" in made.name:
        return False
    return any(
        isinstance(ref, Closure | Bound) or (isinstance(ref, Library) and ref.name[-1] != ")") for ref in value.refs
    )


def _namesakes(m: Machine, made: Invocation) -> Value | None:
    """Input handed to a method of an object that cannot be traced goes to the project's methods of that name."""
    candidates = m.methods.get(made.method, {})
    if not 0 < len(candidates) <= _MAX_NAMESAKES or made.method in _COMMON:
        return None
    receiver = made.receiver or NONE
    if has_input(receiver) or not has_input(made.given) or any(thing.cls is None for thing in receiver.of(Thing)):
        return None
    if made.names and not any(word in made.name for word in ("context", "state", "get()")):
        return None
    is_python = made.site.unit.is_python
    methods = [
        Bound(closure, None if closure.function.kind == "static" else m.instance_of(closure.owner))
        for closure in candidates.values()
        if closure.owner and closure.scope.unit.is_python == is_python and not m.active[closure.function]
    ]
    return m.call(refer(*methods), made.args, made.keywords, made.site) if methods else None


def _unknown(m: Machine, made: Invocation) -> Value:
    """Its result is not the input, even if input went in. Functions that are passed to it are called."""
    refs: tuple[object, ...] = (Library(names.result(made.name)),) if made.names else ()
    for arg in made.args:
        for closure in arg.of(Closure):
            if len(made.args) == 1 and made.receiver is None and made.names:
                # It may be a wrapper, such as `asyncHandler(route)`.
                refs = (*refs, closure)
            elif closure.scope.parent:
                args = [UNKNOWN] * len(closure.function.parameters)
                branches.branch(m, None, partial(m.call, refer(closure), args, {}, made.site))
    return Value(loose=hazards.ALL, texts=services.remembered(made), refs=refs)
