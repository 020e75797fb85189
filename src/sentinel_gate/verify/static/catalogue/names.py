"""The names of things outside the project, each in one spelling."""

import re

from sentinel_gate.verify.static.flow import hazards
from sentinel_gate.verify.static.flow.machine import GLOBAL_REQUEST, Machine
from sentinel_gate.verify.static.flow.values import FIXED, HOLE, UNKNOWN, Form, Taint, Value, constant, library

PATH = "pathlib.Path()"
PATH_PARTS = {"parent", "parents", "parts", "name", "stem", "suffix"}
TEMPORARY = "/tmp/" + HOLE

REQUEST_WRAPPERS = {"req", "request", "raw"}
REQUEST_INPUTS = {
    **dict.fromkeys(["args", "body", "cookies", "data", "files", "file", "form", "get_data", "get_json"], 0),
    **dict.fromkeys(["GET", "POST", "get", "header", "headers", "json", "match_info", "param", "params"], 0),
    **dict.fromkeys(["path_params", "query", "queries", "query_params", "query_string", "text", "values"], 0),
    **dict.fromkeys(["formData", "parseBody", "post", "read", "rfile", "stream", "valid", "view_args", "nextUrl"], 0),
    **dict.fromkeys(["receive", "receive_json", "receive_text", "receive_bytes", "iter_text", "iter_json"], 0),
    # These start with a slash, so they cannot name another host.
    **dict.fromkeys(["full_path", "originalUrl", "path", "url"], hazards.HOST),
}
URL_PARTS = {
    **dict.fromkeys(["host", "hostname", "netloc", "origin"], (Form.HOST, 0)),
    **dict.fromkeys(["path", "pathname", "search", "hash", "fragment"], (Form.TEXT, hazards.HOST)),
    **dict.fromkeys(["protocol", "scheme", "port"], (Form.PART, hazards.ALL)),
    **dict.fromkeys(["query", "searchParams"], (Form.WHOLE, 0)),
}

_MODULES = {
    "fs/promises": "fs",
    "fs-extra": "fs",
    "graceful-fs": "fs",
    "path/posix": "path",
    "upath": "path",
    "pathe": "path",
    "dns/promises": "dns",
    "node-fetch": "fetch",
    "cross-fetch": "fetch",
    "isomorphic-fetch": "fetch",
    "cross-spawn": "child_process.spawn",
    "child-process-promise": "child_process",
    "mysql2/promise": "mysql2",
    "zod/v3": "zod",
    "zod/v4": "zod",
    "posixpath": "os.path",
    "aiofiles.os": "os",
    "httpx2": "httpx",
}
_SAME = {
    "fs.promises": "fs",
    "dns.promises": "dns",
    "path.posix": "path",
    "path.win32": "path",
    "zod.z": "zod",
    "undici.fetch": "fetch",
    "fetch.fetch": "fetch",
    "child_process.spawn.spawn": "child_process.spawn",
    "child_process.spawn.sync": "child_process.spawnSync",
    "asyncio.subprocess": "asyncio",
    "anyio.Path": "pathlib.Path",
    "pathlib.PurePath": "pathlib.Path",
    "pathlib.PurePosixPath": "pathlib.Path",
    "pathlib.PosixPath": "pathlib.Path",
    "url.URL": "URL",
    "io.open": "open",
    "quart.request": "flask.request",
    "bottle.request": "flask.request",
}
_MAX_NAME = 120
_GLOBALS = {"builtins", "__builtins__", "globalThis", "global", "window"}
_FIXED = {"__file__", "__dirname", "__filename", "__name__", "import.meta.url", "import.meta.dirname", "NaN"}
_FIXED |= {
    "import.meta.filename",
    "process.pid",
    "process.ppid",
    "process.platform",
    "process.arch",
    "sys.platform",
    "os.name",
}
_CONSTANTS = {"os.sep": "/", "os.path.sep": "/", "path.sep": "/", "os.pardir": "..", "os.devnull": "/dev/null"}
_CONSTANTS |= {"sys.executable": "python", "process.execPath": "node"}
_NOTABLE = re.compile(r"(os|subprocess|pickle|pathlib|shlex|flask|requests)\.\w+")
_FROM_STARS = {"system", "popen", "run", "call", "check_call", "check_output", "Popen", "getoutput", "loads", "load"}
_FROM_STARS |= {"Path", "quote", "request", "get", "post", "path"}


def is_tool_framework(name: str) -> bool:
    """`name` is a module, with the member that is taken from it if there is one."""
    return bool(
        re.match(
            r"(mcp\.server|fastmcp|fastapi_mcp|mcp-framework|mcp-handler|xmcp|tmcp|@rekog/mcp-nest|crewai\.tools"
            r"|@modelcontextprotocol/(sdk/)?server|@langchain/core/tools|langchain(_core)?[./]tools)\b(?!.*[cC]lient)",
            name,
        )
    )


def module(name: str) -> str:
    name = name.removeprefix("node:")
    return _MODULES.get(name) or _SAME.get(name, name)


def attribute(owner: str, name: str) -> str:
    if owner in _GLOBALS:
        return name
    if name == "default" or len(owner) > _MAX_NAME:
        return owner
    return _SAME.get(dotted := f"{owner}.{name}", dotted)


def result(function: str) -> str:
    """The name of what a call gives."""
    return function if len(function) > 2 * _MAX_NAME else f"{function}()"


def is_notable(dotted: str) -> bool:
    """Whether `from module import *` is known to bring in this name."""
    return bool(_NOTABLE.fullmatch(dotted)) and dotted.rpartition(".")[2] in _FROM_STARS


def global_value(m: Machine, name: str) -> Value:
    """A name that nothing in the file defines."""
    if name in ("this", "<unknown>"):
        return UNKNOWN
    return special_value(m, name) or library(name)


def special_value(m: Machine, name: str) -> Value | None:
    if name in _FIXED:
        return FIXED
    if name in _CONSTANTS:
        return constant(_CONSTANTS[name])
    if name == "flask.request":
        m.seen.sources[GLOBAL_REQUEST] = ("", "request")
        return Value((Taint((GLOBAL_REQUEST,), 0, Form.REQUEST, None),))
    return None
