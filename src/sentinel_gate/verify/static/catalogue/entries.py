"""Where input enters: the handlers of tools, resources, prompts and routes."""

import re
from collections.abc import Sequence
from functools import partial

from sentinel_gate.verify.static.catalogue import shapes
from sentinel_gate.verify.static.flow import fields, hazards
from sentinel_gate.verify.static.flow.budget import spend
from sentinel_gate.verify.static.flow.machine import Entry, Invocation, Machine, elements, library_names
from sentinel_gate.verify.static.flow.values import (
    NONE,
    UNKNOWN,
    Bound,
    Class,
    Closure,
    Form,
    Library,
    Shape,
    Site,
    Thing,
    Value,
    constant,
    derived,
    join,
    refer,
)
from sentinel_gate.verify.static.syntax import tree

_TOOLS = {"tool", "tool_plain", "function_tool", "kernel_function", "beta_tool", "add_tool", "registerTool", "addTool"}
_TOOLS |= {"register_tool", "from_function", "from_defaults", "Tool", "StructuredTool", "FunctionTool", "defineTool"}
_TOOLS |= {"register_for_llm", "register_for_execution", "registerToolTask"}
_KINDS = {
    **dict.fromkeys(_TOOLS, "tool"),
    **dict.fromkeys(["resource", "registerResource", "add_resource_fn"], "resource"),
    **dict.fromkeys(["prompt", "registerPrompt"], "prompt"),
    **dict.fromkeys(
        ["call_tool", "read_resource", "get_prompt", "setRequestHandler", "add_request_handler"], "handler"
    ),
    **dict.fromkeys(["route", "api_route", "custom_route", "websocket", "add_api_route", "add_url_rule"], "route"),
    **dict.fromkeys(["add_route", "add_get", "add_post", "add_put", "Route", "createServer"], "route"),
}
_VERBS = {"get", "post", "put", "patch", "delete", "all", "use"}
_HANDLER_KEYWORDS = {
    "on_call_tool": "handler",
    "on_read_resource": "handler",
    "on_get_prompt": "handler",
    "tools": "tool",
}
_HANDLER_FIELDS = ("handler", "execute", "func", "run", "callback", "cb", "invoke", "logic", "handle", "fn")
_SCHEMA_FIELDS = ("inputSchema", "parameters", "schema", "argsSchema", "input_schema", "paramsSchema", "args_schema")
_TOOL_METHODS = ("_run", "_arun", "_call", "forward", "execute", "run")
_NOT_INPUT = re.compile(
    r"(Context|ContextWrapper|Runtime|Response|BackgroundTasks|Session|RunnableConfig|ToolRun)(\(\))?$"
)
_NOT_INPUT_NAMES = {"ctx", "context", "run_manager", "tool_context", "self", "cls"}
_REQUEST = re.compile(r"(Request|WebSocket)$")
_HANDLER_NAME = re.compile(r"^handle|[hH]andler$|[tT]ool$|^execute$")
_LATER = "<register>"


def registration(m: Machine, call: Invocation) -> Value | None:
    if call.name == _LATER:
        register(m, call.arg(0).text or "", call.arg(1).text, call.arg(2))
        return call.arg(2)
    for keyword, given in call.keywords.items():
        if keyword in _HANDLER_KEYWORDS:
            register(m, _HANDLER_KEYWORDS[keyword], None, elements(given) if given.of(Thing) else given)
    kind_name = _kind(call.method, call.arg(0), call.receiver_name)
    if not kind_name:
        return None
    given_values = [*call.args, *call.keywords.values()]
    handlers = [value for value in given_values if _functions(value)]
    title = next((value.text for value in (call.options.get("name", NONE), *call.args) if value.text is not None), None)
    if not handlers:
        is_decorator = m.frame.scope.unit.is_python and kind_name != "route" and not call.given.taints
        later = Bound(Library(_LATER), None, (constant(kind_name), constant(title)))
        return UNKNOWN._replace(refs=(later,)) if is_decorator else None
    plain = [value for value in call.args if any(isinstance(ref, Shape | Thing) for ref in value.refs)]
    schema = next((call.options[name] for name in _SCHEMA_FIELDS if name in call.options), plain[0] if plain else NONE)
    for handler in handlers:
        register(m, kind_name, title, handler, schema)
    return handlers[-1] if call.receiver is None else UNKNOWN


def is_bundled_server(receiver: Value, method: str) -> bool:
    """Whether this is a registration with an MCP SDK that was copied into the project."""
    if method not in ("setRequestHandler", "registerTool", "registerPrompt", "registerResource", "tool"):
        return False
    return any(
        {"setRequestHandler", "sendToolListChanged"} & cls.members.keys()
        for thing in receiver.of(Thing)
        for cls in (thing.cls.lineage if thing.cls else ())
    )


def decorate(m: Machine, node: tree.Node, closure: Closure) -> None:
    is_call = isinstance(node, tree.Call)
    decorator = m.evaluate(node)
    callee = node.callee if isinstance(node, tree.Call) else node
    imported = library_names(m.evaluate(callee)) if isinstance(callee, tree.Name) else []
    name = imported[0].rpartition(".")[2] if imported else tree.last_name(node)
    given = [*node.args, *(v for k, v in node.keywords if k in ("name", "path"))] if isinstance(node, tree.Call) else []
    first = m.evaluate(given[0]) if given and isinstance(given[0], tree.Const) else UNKNOWN
    if kind := _kind(name, first, "app" if is_call else ""):
        register(m, kind, first.text, refer(closure))
    if own := decorator.of(Closure) + [ref for ref in decorator.of(Bound) if isinstance(ref.target, Closure)]:
        m.call(refer(*own), [refer(closure)], {}, m.site(closure.function.at))


def definition(m: Machine, thing: Thing, site: Site) -> None:
    """An object that describes a tool or a route and holds its handler, whatever registers it."""
    given = thing.fields
    handler = next((given[name] for name in _HANDLER_FIELDS if name in given and _functions(given[name])), None)
    if handler is None:
        return
    schema = next((given[name] for name in _SCHEMA_FIELDS if name in given), None)
    if "method" in given and (route := given.get("url") or given.get("path")):
        register(m, "route", route.text, handler)
    elif (schema and ("description" in given or "name" in given)) or ("description" in given and "func" in given):
        register(m, "tool", given.get("name", NONE).text, handler, schema or NONE)


def subclass(m: Machine, cls: Class) -> None:
    bases = [base.rpartition(".")[2] for base in cls.library_bases]
    if any(base.endswith("Tool") for base in bases):
        for name in _TOOL_METHODS:
            title = cls.members.get("name", NONE).text or cls.definition.name
            register(m, "tool", title, cls.members.get(name, NONE), cls.members.get("args_schema", NONE))
    for name, member in cls.members.items():
        if name.startswith("do_") and any(base.endswith("RequestHandler") for base in bases):
            m.registered.update(member.of(Closure))
            m.entries.extend(Entry(cls.scope.unit.path, partial(_serve, m, cls, each)) for each in member.of(Closure))
        elif name in _VERBS and {"Resource", "MethodView", "HTTPEndpoint", "APIView"}.intersection(bases):
            register(m, "route", None, member)


def is_unreached_handler(closure: Closure) -> bool:
    """A function that nothing was seen to call, with a handler's name and parameter: its dispatch was not followed."""
    function, is_python = closure.function, closure.scope.unit.is_python
    parameters = [each.name for each in function.parameters if each.name != "self" and not each.gathers]
    takes_arguments = parameters[:1] == ["arguments" if is_python else "args"]
    return takes_arguments and bool(_HANDLER_NAME.search(function.name))


def exported_routes(m: Machine, path: str, exports: Sequence[tuple[str, Value]]) -> None:
    """Next.js and its like take a route's handlers from the file's exports."""
    for name, value in exports:
        if name in ("GET", "POST", "PUT", "PATCH", "DELETE"):
            register(m, "route", f"{name} {path}", value)


def register(m: Machine, kind: str, title: str | None, handler: Value, schema: Value = NONE) -> None:
    for closure, target in _functions(handler):
        if closure not in m.registered:
            m.registered.add(closure)
            name = (title or closure.function.name)[:60]
            owner = f"{kind} `{name}`" if name else "the request handler" if kind == "handler" else f"a {kind}"
            m.entries.append(Entry(closure.scope.unit.path, partial(_handle, m, kind, owner, closure, target, schema)))


def _kind(name: str, first: Value, receiver: str) -> str | None:
    if name not in _VERBS:
        return _KINDS.get(name)
    path = first.text
    is_router = receiver.lower().endswith(("app", "router", "route", "routes", "server", "fastify"))
    return "route" if (path is not None and path[:1] in "/*") or (path is None and is_router) else None


def _functions(value: Value) -> list[tuple[Closure, object]]:
    found = []
    for ref in value.refs:
        target = ref
        while isinstance(target, Bound):
            spend(1)
            target = target.target
        if isinstance(target, Closure):
            found.append((target, ref))
    return found


def _handle(m: Machine, kind: str, owner: str, closure: Closure, target: object, schema: Value) -> Value:
    function = closure.function
    site = Site(closure.scope.unit, function.at)
    if target is closure and closure.owner and function.kind != "static":
        target = Bound(closure, m.instance_of(closure.owner))
    if closure.scope.unit.is_python:
        return _handle_python(m, kind, owner, closure, target, site)
    parameters = function.parameters
    if (not parameters and "apply" not in function.mentions) or (kind == "route" and len(parameters) > 3):
        return m.call(refer(target), [UNKNOWN] * len(parameters), {}, site)
    name = (parameters[0].name if parameters else "") or ("request" if kind == "route" else "")
    given = m.source(owner, name, site, Form.REQUEST if kind == "route" else Form.WHOLE)
    shapes.enforce(m, schema, given, site)
    second = m.source(owner, "variables", site) if kind == "resource" else UNKNOWN
    return m.call(refer(target), [given, second, UNKNOWN], {}, site)


def _handle_python(m: Machine, kind: str, owner: str, closure: Closure, target: object, site: Site) -> Value:
    parameters = list(closure.function.parameters)
    if isinstance(target, Bound):
        taken = dict(target.keywords)
        parameters = [each for each in parameters[bool(target.this) + len(target.args) :] if each.name not in taken]
    keywords = {}
    for parameter in parameters:
        value = _python_argument(m, kind, owner, closure, parameter, site)
        if parameter.gathers != "*":
            keywords[parameter.gathers or parameter.name] = value
    rest = [m.source(owner, each.name, site) for each in parameters[:1] if each.gathers == "*" and not keywords]
    return m.call(refer(target), rest, keywords, site)


def _python_argument(
    m: Machine, kind: str, owner: str, closure: Closure, parameter: tree.Parameter, site: Site
) -> Value:
    annotation = m.evaluate_in(closure.scope, parameter.annotation or tree.NOTHING)
    default = refer(*m.evaluate_in(closure.scope, parameter.default or tree.NOTHING).of(Shape))
    for provider in shapes.providers(join([annotation, default])):
        for inner, target in _functions(provider) if m.depth < 8 else ():
            m.depth += 1
            provided = _handle_python(m, kind, owner, inner, target, Site(inner.scope.unit, inner.function.at))
            m.depth -= 1
            return provided
        return UNKNOWN
    written = parameter.annotation.owner if isinstance(parameter.annotation, tree.Index) else parameter.annotation
    types = " ".join(library_names(annotation)[:1]) or (tree.last_name(written) if written else "")
    is_text = types in ("str", "dict", "list")
    if _NOT_INPUT.search(types) or (parameter.name in _NOT_INPUT_NAMES and not is_text):
        return UNKNOWN
    if (
        kind == "route"
        and not annotation.of(Class)
        and (_REQUEST.search(types) or (not types and parameter.name == "request"))
    ):
        return m.source(owner, parameter.name, site, Form.REQUEST)
    value = m.source(owner, "" if parameter.gathers else parameter.name, site)
    m.seen.fields.setdefault(parameter.name, site)
    shapes.enforce(m, annotation, value, site)
    shapes.enforce(m, default, value, site)
    if kind == "route" and re.search(
        rf"<(int|float|uuid):{parameter.name}>|{parameter.name}:(int|float|uuid)}}", owner
    ):
        return derived(value, safe=hazards.ALL)
    if models := [cls for cls in annotation.of(Class) if not shapes.is_enumeration(cls)]:
        instance = m.thing(
            {
                field.name: fields.read(m, value, field.name)
                for cls in models[0].lineage
                for field in cls.definition.fields
            }
        )
        instance.cls, instance.spread = models[0], value
        return refer(instance)
    return value


def _serve(m: Machine, cls: Class, closure: Closure) -> None:
    """A handler of Python's own `http.server`, which finds the request on itself."""
    site = Site(cls.scope.unit, closure.function.at)
    request = m.source(f"handler `{closure.function.name}`", "self", site, Form.REQUEST)
    handler = m.thing({name: fields.read(m, request, name) for name in ("path", "headers", "rfile")})
    handler.cls = cls
    m.call(refer(Bound(closure, refer(handler))), (), {}, site)
