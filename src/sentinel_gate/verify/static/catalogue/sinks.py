"""Calls that do harm with the wrong value: commands, code, SQL, file paths and URLs."""

import posixpath
import re
from collections.abc import Sequence
from functools import lru_cache

from sentinel_gate.verify.static.catalogue import guards, names, options, powers, prefixes, services
from sentinel_gate.verify.static.flow import hazards
from sentinel_gate.verify.static.flow.facts import is_element, is_input
from sentinel_gate.verify.static.flow.machine import Invocation, Machine, elements, library_names
from sentinel_gate.verify.static.flow.observations import Hit
from sentinel_gate.verify.static.flow.values import HOLE, NONE, Class, Taint, Thing, Value, constant, flat, join

HAZARDS = {
    "shell": hazards.SHELL,
    "code": hazards.CODE,
    "deserialise": hazards.DATA,
    "program": hazards.PROGRAM,
    "sql": hazards.SQL,
    "path": hazards.PATH,
    "url": hazards.HOST,
    "prompt": hazards.PROMPT,
    "option": hazards.OPTION,
    "unknown option": hazards.OPTION,
}
_UNSAFE_UNLESS_CONSTANT = ("shell", "code", "deserialise")

_SHELL = re.compile(
    r"os\.(system|popen)|(subprocess|commands)\.get(status)?output|asyncio\.create_subprocess_shell"
    r"|child_process\.exec(Sync)?|shelljs\.exec|(paramiko|asyncssh|fabric|ssh2|node-ssh)\..*\.(exec_command|run|exec(Command)?)"
)
_PYTHON_PROCESS = re.compile(r"subprocess\.(run|call|check_call|check_output|Popen)|(anyio|trio)\.(run|open)_process")
_PYTHON_ARGV = re.compile(
    r"asyncio\.create_subprocess_exec|os\.exec[lv]p?e?|os\.posix_spawnp?|pty\.spawn|pexpect\.(run|spawn)"
)
_NODE_PROCESS = re.compile(
    r"child_process\.(spawn|execFile)(Sync)?|execa(\.execa(Command)?(Sync)?|\.sync|\.command(Sync)?)?|node-pty\.spawn|Bun\.spawn(Sync)?"
)
_GIT_COMMAND = re.compile(
    r"git\.Repo(\(\))?\.git\.\w+|git\.(cmd\.)?Git\(\)\.\w+|simple-git\b.*\.(raw|diff|show|checkout)"
)
_SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "fish", "cmd", "powershell", "pwsh"}
_INTERPRETERS = re.compile(r"python[\d.]*|node|ruby|perl|osascript|php")
_SCRIPT_FLAGS = re.compile(r"-[a-z]{0,2}c|/c|-command|-e|--eval", re.IGNORECASE)
_SCRIPT_FILE = re.compile(r"\.\w{1,4}$")
_CODE = re.compile(r"eval|Function|AsyncFunction|vm\.(runIn\w+|Script|compileFunction)|pandas\.eval")
_DESERIALISE = re.compile(
    r"(_?c?[pP]ickle|dill|cloudpickle|marshal)\.(loads?|Unpickler)|jsonpickle\.decode|joblib\.load|pandas\.read_pickle"
    r"|yaml\.(unsafe|full)_load(_all)?|(node-serialize|serialize-to-js)\.(un|de)serialize|funcster\.deepDeserialize"
)
_ONE_PATH = re.compile(
    r"open|(aiofiles|anyio|codecs|gzip|tarfile|shelve|os|PIL\.Image|fitz|pymupdf|pdfplumber)\.open(_file)?"
    r"|os\.(remove|unlink|rmdir|removedirs|mkdir|makedirs|listdir|scandir|walk|chmod|chown|truncate)|shutil\.rmtree"
    r"|glob\.i?glob|zipfile\.ZipFile|(sqlite3|aiosqlite)\.connect|(pandas|polars)\.read_(?!sql)\w+|runpy\.run_path"
    r"|openpyxl\.load_workbook|docx\.Document|pptx\.Presentation|(pypdf|PyPDF2)\.PdfReader|git\.Repo(\.init)?"
    r"|(openpyxl|docx|pptx|PIL)\..*\.save|flask\.send_file|(fastapi|starlette|aiohttp)\..*FileResponse"
    r"|fs\.(readFile|writeFile|appendFile|readdir|opendir|unlink|rm|rmdir|mkdir|open|truncate|chmod|chown|remove)(Sync)?"
    r"|fs\.(outputFile|readJson|writeJson|outputJson|ensureDir|emptyDir)(Sync)?|fs\.create(Read|Write)Stream"
    r"|pypandoc\.convert_file|rimraf(\.\w+)?|Bun\.(file|write)|Deno\.(read|write)(Text)?File"
)
_TWO_PATHS = re.compile(
    r"os\.(rename|replace|link|symlink)|shutil\.(copy(2|file|tree)?|move|unpack_archive)"
    r"|fs\.(rename|copyFile|cp|copy|move|link|symlink)(Sync)?"
)
_PATH_METHODS = {"read_text", "read_bytes", "write_text", "write_bytes", "open", "unlink", "rmdir", "mkdir", "touch"}
_PATH_METHODS |= {"iterdir", "glob", "rglob", "rename", "chmod"}
_VERBS = "get|post|put|patch|delete|head|options"
_CLIENTS = (
    r"(requests|httpx|aiohttp|urllib3|curl_cffi(\.requests)?|axios|got|ky|superagent|needle|undici|https?)"
    r"(\.(\w*[sS]ession|\w*Client|PoolManager|create|extend|AxiosInstance)\(\))?"
)
_URL_FIRST = re.compile(
    rf"{_CLIENTS}\.({_VERBS}|ws_connect)|fetch|axios|got|ky|axios\.create\(\)|(axios.*|undici|https?)\.request"
    r"|urllib\.request\.(urlopen|urlretrieve)|websockets\.connect|WebSocket|ws|socket\.create_connection"
    r"|http\.client\.HTTPS?Connection|langchain.*\.WebBaseLoader|trafilatura\.fetch_url|feedparser\.parse"
)
_URL_SECOND = re.compile(rf"{_CLIENTS}\.(request|stream|build_request)")
_DATABASES = re.compile(
    r"(sqlite3?|aiosqlite|psycopg2?|psycopg_pool|asyncpg|pymysql|aiomysql|mysql2?|MySQLdb|sqlalchemy|sqlmodel|duckdb|pyodbc"
    r"|pymssql|oracledb|snowflake|clickhouse\w*|pg|postgres|mssql|better-sqlite3|knex|sequelize|typeorm|@libsql/client"
    r"|neo4j(-driver)?|cassandra|trino|databricks|azure\.kusto|google\.cloud\.bigquery|@google-cloud/bigquery)\b"
)
_QUERIES = {
    "execute",
    "executemany",
    "executescript",
    "execute_query",
    "query",
    "prepare",
    "raw",
    "exec_driver_sql",
    "unsafe",
}
_ALWAYS_QUERIES = {"$queryRawUnsafe", "$executeRawUnsafe", "whereRaw", "orderByRaw", "read_sql", "read_sql_query"}
_MAYBE_QUERIES = {"all", "get", "run", "each", "exec", "fetch", "fetchrow", "fetchval", "fetch_all", "fetch_one", "sql"}
_DATABASE_NAMES = re.compile(
    r"(^|_)(db|database|cur|cursor|con|conn|connection|pool|tx|knex|sequelize)$", re.IGNORECASE
)
_SQL_TEXT = re.compile(
    r"\s*\(?(select\s.*\bfrom\b|insert\s+(or \w+ )?into\b|update\s.*\bset\b|delete\s+from\b|with\s.*\bas\s*\("
    rf"|(create|drop|alter|truncate)\s+(table|index|view|database|schema)\b|pragma\s|(describe|explain)\s+[\"`]?{HOLE})",
    re.IGNORECASE | re.DOTALL,
)


def check(m: Machine, call: Invocation) -> None:
    for name in call.names:
        if _is_listed(name):
            _named(m, call, name)
        elif base := call.options.get("base_url") or call.options.get("baseURL"):
            reach(m, call, "url", base)
    if hooks := call.options.get("event_hooks") or (".interceptors.request." in call.name and call.arg(0)):
        guards.request_hooks(m, hooks)
    if call.receiver and call.method in _PATH_METHODS:
        is_path = names.PATH in library_names(call.receiver) or call.method.endswith(("_text", "_bytes"))
        if is_path and call.method != "receive_text":
            reach(m, call, "path", flat(call.receiver, call.arg(0) if call.method in ("rename", "glob") else NONE))
    if call.args or call.keywords:
        _by_method(m, call)


def open_input(m: Machine, value: Value, hazard: int) -> Taint | None:
    return next((each for each in flat(value).taints if is_input(each.origin) and m.open_to(each, hazard)), None)


def reach(m: Machine, call: Invocation, kind: str, value: Value) -> None:
    hazard, whole = HAZARDS[kind], flat(value)
    sink = (
        call.name if call.name and "()" not in call.name else ".".join(filter(None, [call.receiver_name, call.method]))
    )
    hit = Hit(kind, call.site, m.frame.scope.name, sink, on_an_object=sink != call.name)
    powers.note(m, call, kind, value, whole)
    if kind == "path":
        near = [each for each in whole.taints if m.open_to(each, hazard) and not m.open_to(each, hazards.FAR)]
        for each in near:
            if is_input(each.origin):
                prefixes.report(m, each)
        whole = whole._replace(taints=tuple(each for each in whole.taints if each not in near))
    if taint := open_input(m, whole, hazard):
        m.seen.add("input", hit._replace(taint=taint, calls=m.frame.call))
    if kind in _UNSAFE_UNLESS_CONSTANT and (whole.loose & hazard or any(m.open_to(t, hazard) for t in whole.taints)):
        m.seen.add("unsafe", hit)
    if kind == "url":
        services.note_host(m, value, call.site)


@lru_cache(maxsize=8192)
def _is_listed(name: str) -> bool:
    listed = (_SHELL, _CODE, _DESERIALISE, _PYTHON_PROCESS, _PYTHON_ARGV, _NODE_PROCESS, _ONE_PATH, _TWO_PATHS)
    by_pattern = any(pattern.fullmatch(name) for pattern in (*listed, _GIT_COMMAND, _URL_FIRST, _URL_SECOND))
    return by_pattern or name in ("exec", "yaml.load", "yaml.load_all", "torch.load", "numpy.load")


def _named(m: Machine, call: Invocation, name: str) -> None:
    is_python = call.site.unit.is_python
    first = call.arg(0, "args", "cmd", "command", "file", "path", "filename", "url")
    if _SHELL.fullmatch(name):
        reach(m, call, "shell", first)
    elif _CODE.fullmatch(name) or (name == "exec" and is_python):
        reach(m, call, "code", join(call.args) if name.endswith("Function") and call.args else first)
    elif _DESERIALISE.fullmatch(name) or (is_python and _unsafe_by_option(call, name)):
        reach(m, call, "deserialise", call.arg(0, "stream", "file", "f"))
    elif _PYTHON_PROCESS.fullmatch(name):
        if _is_on(call.keywords.get("shell")) or (not name.startswith("subprocess") and first.texts):
            reach(m, call, "shell", first)
        else:
            for argv in _lists(first):
                _program(m, call, argv)
    elif _PYTHON_ARGV.fullmatch(name):
        _program(m, call, [item for arg in call.args for item in _lists(arg)[0]])
    elif _NODE_PROCESS.fullmatch(name):
        rest = [] if any(thing.items is None for thing in call.arg(1).of(Thing)) else _lists(call.arg(1))
        for argv in [[*_lists(first)[0], *each] for each in rest or [[]]]:
            if _is_on(call.options.get("shell")):
                reach(m, call, "shell", flat(*argv))
            else:
                _program(m, call, argv)
    elif _GIT_COMMAND.fullmatch(name):
        _program(m, call, [constant("git"), *(item for arg in call.args for item in _lists(arg)[0])])
    elif _ONE_PATH.fullmatch(name) and (is_python or name != "open"):
        reach(m, call, "path", first._replace(refs=()))
    elif _TWO_PATHS.fullmatch(name):
        reach(m, call, "path", flat(call.arg(0, "src"), call.arg(1, "dst")))
    elif _URL_FIRST.fullmatch(name):
        reach(m, call, "url", _address(call, first))
    elif _URL_SECOND.fullmatch(name):
        reach(m, call, "url", call.arg(1, "url"))


def _by_method(m: Machine, call: Invocation) -> None:
    first = call.arg(1 if call.name.startswith("azure.kusto") else 0, "query", "sql", "statement", "url")
    if call.method in _QUERIES or call.method in _MAYBE_QUERIES or call.method in _ALWAYS_QUERIES:
        # `pg` and `mysql` also take an object with the text and the values apart.
        query = (call.options.get("text") or call.options.get("sql") or NONE) if first.of(Thing) else first
        if _is_query(m, call, query):
            reach(m, call, "sql", query)
            services.note_query(m, call, query)
            return
    if call.method == "goto" or (call.method == "get" and call.receiver_name == "driver"):
        reach(m, call, "url", first)
    elif call.method in ("to_csv", "to_excel", "to_parquet", "savefig"):
        reach(m, call, "path", first._replace(refs=()))
    elif call.method in ("screenshot", "pdf") and "path" in call.options:
        reach(m, call, "path", call.options["path"])
    elif call.method == "exec_command" and not call.names:
        reach(m, call, "shell", first)
    elif call.method in ("sendFile", "download") and call.receiver_name in ("res", "response", "reply"):
        if "root" not in call.options:
            reach(m, call, "path", first)
    elif call.receiver_name.lower().endswith(("session", "client", "http", "axios")) and re.fullmatch(
        _VERBS, call.method
    ):
        is_url = any(text.startswith("http") for text in first.texts) or re.search(r"ur[li]", _input_names(m, first))
        if is_url:
            reach(m, call, "url", first)


def _is_query(m: Machine, call: Invocation, query: Value) -> bool:
    if call.method in _ALWAYS_QUERIES or any(map(_SQL_TEXT.match, query.texts)):
        return True
    if ".prepare()" in call.name or call.receiver_name == "prepare":
        return False
    if any(map(_DATABASES.match, call.names)):
        return call.method != "get" or not call.site.unit.is_python
    if call.method in _QUERIES and (_DATABASE_NAMES.search(call.receiver_name) or "sql" in _input_names(m, query)):
        return True
    return call.receiver_name == "db" and call.method in ("all", "run", "exec")


def _input_names(m: Machine, value: Value) -> str:
    named = [(m.seen.sources.get(int(t.origin[0]), ("", ""))[1], *t.origin[1:]) for t in value.taints]
    return " ".join(str([part for part in parts if not is_element(part)][-1]) for parts in named).lower()


def _program(m: Machine, call: Invocation, argv: Sequence[Value]) -> None:
    if argv:
        reach(m, call, "program", argv[0])
    # Where input chooses the program, its options add nothing.
    if argv and not open_input(m, argv[0], hazards.PROGRAM):
        for option, argument in options.open_arguments(argv):
            reach(m, call, option, argument)
    kind = "shell" if len(argv) == 3 and not argv[0].text and argv[1].texts else None
    for position, item in enumerate(argv[:-1]):
        programs = {posixpath.basename(text).lower().removesuffix(".exe") for text in item.texts}
        if programs & _SHELLS:
            kind = "shell"
        elif any(map(_INTERPRETERS.fullmatch, programs)):
            kind = "code"
        elif kind and any(map(_SCRIPT_FLAGS.fullmatch, item.texts)) and (kind == "code" or item.text != "-e"):
            reach(m, call, kind, argv[position + 1])
        elif position and item.text and (item.text == "-m" or _SCRIPT_FILE.search(item.text)):
            # From here the arguments are the script's own.
            kind = None


def _lists(value: Value) -> list[list[Value]]:
    """Each list that `value` may be. Anything else stands as a list of one."""
    lists = [list(thing.items) for thing in value.of(Thing) if thing.items is not None]
    return [*lists, [elements(value) if lists else value]] if value.taints or not lists else lists


def _is_on(option: Value | None) -> bool:
    return option is not None and option.if_true is not None


def _unsafe_by_option(call: Invocation, name: str) -> bool:
    if name in ("yaml.load", "yaml.load_all"):
        loader = call.arg(1, "Loader")
        bases = [*library_names(loader), *(base for cls in loader.of(Class) for base in cls.library_bases)]
        return not bases or not all(re.search(r"(Safe|Base)Loader$", base) for base in bases)
    if name == "torch.load":
        return call.keywords.get("weights_only", NONE).literal is False
    return name == "numpy.load" and _is_on(call.keywords.get("allow_pickle"))


def _address(call: Invocation, first: Value) -> Value:
    if not first.of(Thing) or first.taints:
        return first
    if any(thing.items for thing in first.of(Thing)):
        return elements(first)
    return join([call.options[name] for name in ("url", "baseURL", "host", "hostname") if name in call.options])
