"""The guesses at effects and roles."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from sentinel_gate.config.tools import ToolSettings
from sentinel_gate.draft.servers import Server
from sentinel_gate.draft.tools import draft_tools

TEXT, FLAG, NUMBER = {"type": "string"}, {"type": "boolean"}, {"type": "integer"}
TEXTS = {"type": "array", "items": TEXT}
READ_ONLY = {"readOnlyHint": True}


def draft(name, hints=None, schema=None):
    tool = {"name": name, "annotations": hints or {}, "inputSchema": schema or {}}
    (drafted,) = draft_tools([Server("s", tools=(tool,))], [], b"key")
    return drafted


def takes(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


@pytest.mark.parametrize(
    ("name", "hints", "schema", "effect"),
    [
        ("search_mail", READ_ONLY, None, "read"),
        ("shop.getOrder", READ_ONLY, None, "read"),
        ("search_mail", None, None, "fetch"),
        ("search_mail", READ_ONLY | {"openWorldHint": True}, None, "fetch"),
        ("get_page", READ_ONLY | {"openWorldHint": False}, takes(url=TEXT), "fetch"),
        ("brave_web_search", READ_ONLY, None, "fetch"),
        ("frobnicate", READ_ONLY, None, "fetch"),
        ("get_next", {"readOnlyHint": False}, None, "write"),
        ("slack_post_message", None, None, "write"),
        ("send_mail", READ_ONLY, None, "write"),
        ("get_or_create_label", READ_ONLY, None, "write"),
        ("write_file", {"destructiveHint": True}, None, "write"),
        ("move_file", {"destructiveHint": True}, None, "write"),
        ("move_page", {"destructiveHint": True}, None, "critical"),
        ("update_password", {"destructiveHint": True}, None, "critical"),
        ("send_mail", {"destructiveHint": True}, None, "critical"),
        ("open_nodes", READ_ONLY, None, "read"),
        ("open_ticket", None, None, "write"),
        ("open_page", READ_ONLY, takes(url=TEXT), "fetch"),
        ("convert_time", READ_ONLY | {"openWorldHint": False}, None, "read"),
        ("export_rows", None, takes(["sql"], sql=TEXT), "critical"),
        ("run_query", None, takes(["sql"], sql=TEXT, script=TEXT), "critical"),
        ("delete_file", READ_ONLY | {"destructiveHint": False}, None, "critical"),
        ("list_then_purge", READ_ONLY, None, "critical"),
        ("createPayments", None, None, "critical"),
        ("share-document", None, None, "critical"),
        ("get_output", None, takes(command=TEXT), "critical"),
        ("query", None, None, "critical"),
        ("frobnicate", None, None, "critical"),
    ],
)
def test_a_hint_never_makes_a_tool_laxer_than_its_name(name, hints, schema, effect):
    assert draft(name, hints, schema).effect == effect


class Address(BaseModel):
    email: str
    name: str


class Invitation(BaseModel):
    guest: Address
    others: list[Address] | None = None


@pytest.mark.parametrize(
    ("name", "schema", "roles"),
    [
        (
            "send_mail",
            takes(["to"], to=TEXTS, bcc=TEXT, body=TEXT, html=FLAG, attachments=TEXTS),
            {"to.*": "to:email", "bcc": "to:email", "html": "plain", "attachments.*": "ref:file"},
        ),
        ("add_clock", takes(["source_timezone"], source_timezone=TEXT), {}),
        ("add_edge", takes(["to"], to=TEXT), {}),
        ("add_rows", takes(["relations"], relations={"type": "array", "items": takes(["to"], to=TEXT)}), {}),
        (
            "move_file",
            takes(["source"], source=TEXT, destination=TEXT),
            {"source": "to:path", "destination": "to:path"},
        ),
        ("copy_file", takes(["dest"], src=TEXT, dest=TEXT), {"src": "ref:path", "dest": "to:path"}),
        (
            "edit",
            takes(["path"], cwd=TEXT, path=TEXT, oldText=TEXT),
            {"cwd": "dir", "path": "to:path", "oldText": "quote"},
        ),
        ("execute_query", takes(["query"], query=TEXT | {"description": "The SQL to run"}), {"query": "sql"}),
        ("send_sms", takes(["to"], to=TEXT), {"to": "to:recipient"}),
        ("invite", Invitation.model_json_schema(), {"guest.email": "to:email", "others.*.email": "to:email"}),
        ("delete_row", takes(["rowId"], rowId=NUMBER, limit=NUMBER), {"rowId": "to:row_id", "limit": "plain"}),
        # Without its optional target, the call would count as going to nobody.
        ("post_status", takes(["text"], text=TEXT, reply_to_id=TEXT), {}),
        ("post_status", takes(["user_ids"], user_ids=TEXTS), {}),
        ("post_status", takes(["channel"], channel={"type": ["string", "null"]}), {}),
        # The schema does not confine these, so they could carry anything.
        ("add_event", takes(day=TEXT | {"format": "date"}, size=NUMBER, kind={"enum": ["a"]}), {"kind": "plain"}),
        # These would choose the audience.
        ("add_gist", takes(public=FLAG, visibility={"enum": ["me", "all"]}), {}),
        # The folder is not what a command acts on.
        ("run_command", takes(["path"], path=TEXT, command=TEXT), {}),
        ("add_note", takes(["a.b_id"], **{"a.b_id": TEXT, "*": FLAG}), {}),
    ],
)
def test_roles_are_drafted_only_where_they_cannot_open_a_way_out(name, schema, roles):
    assert draft(name, None, schema).args == roles


def test_a_read_names_its_files_so_that_secret_ones_are_held():
    assert draft("get_text", READ_ONLY, takes(file_path=TEXT, limit=NUMBER, user_id=TEXT)).args == {
        "file_path": "ref:path"
    }


def test_a_dispatcher_is_critical_whatever_its_hints_say():
    drafted = draft("get_or_call_tool", READ_ONLY, takes(toolName=TEXT, args={"type": "object"}))
    assert (drafted.effect, drafted.dispatches) == ("critical", {"tool": "toolName", "arguments": "args"})
    assert draft("create_report", None, takes(name=TEXT, parameters={"type": "object"})).dispatches is None


def test_a_schema_that_refers_to_itself_ends():
    node = takes(**{f"k{n}": {"$ref": "#/$defs/node"} for n in range(500)})
    assert draft("add", None, node | {"$defs": {"node": node}}).args == {}


KEYS = st.sampled_from(["properties", "items", "anyOf", "$ref", "type", "required", "format", "enum", "to", "a_id"])
LEAVES = st.sampled_from(["string", "array", "null", "#/properties", "#/", "to", "email", 1, True, None])
SCHEMAS = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=15)


@given(st.dictionaries(KEYS, SCHEMAS, max_size=3))
def test_any_schema_gives_roles_that_the_configuration_accepts(properties):
    roles = draft("send", None, {"properties": properties, "required": ["to"]}).args
    assert ToolSettings(effect="write", run="client", args=roles).args == roles
