"""The reference for commands and settings, as Markdown made from the code."""

import html
import json
import subprocess
import sys
from enum import Enum

from typer.core import TyperGroup, TyperOption

from sentinel_gate.cli.main import COMMANDS, command_line
from sentinel_gate.config.settings import Settings

_TYPES = {"string": "text", "integer": "whole number", "number": "number", "boolean": "`true` or `false`"}
_BOUNDS = {"minimum": "at least", "exclusiveMinimum": "over", "maximum": "at most", "exclusiveMaximum": "under"}


def _table(head, rows):
    lines = [head, ["---"] * len(head), *rows]
    return "".join("| " + " | ".join(" ".join(cell.split()) for cell in line) + " |\n" for line in lines)


def _prose(help_text):
    """Help is plain text, in which Rich needs its square brackets escaped as Markdown does."""
    return html.escape(help_text or "", quote=False).replace("|", "\\|").replace("*", "\\*")


def commands():
    by_job = {}
    for command in command_line(COMMANDS).commands.values():
        by_job.setdefault(command.rich_help_panel or "Other", []).extend(_command("sentinel", command))
    return "\n".join(f"## {job}\n\n" + "\n".join(parts) for job, parts in by_job.items())


def _command(parent, command, level="###"):
    if command.hidden:
        return
    name = f"{parent} {command.name}"
    yield f"{level} `{name}`\n\n{_prose(command.help)}\n"
    if not command.add_help_option:
        # It reads its own options, so only its own help knows them.
        usage = subprocess.check_output([sys.executable, "-m", "sentinel_gate", command.name, "--help"], text=True)
        yield f"```text\n{usage}```\n"
    if rows := [_parameter(parameter) for parameter in command.params if not getattr(parameter, "hidden", False)]:
        yield _table(["Argument or option", "Default", "Meaning"], rows)
    if isinstance(command, TyperGroup):
        for member in command.commands.values():
            yield from _command(name, member, "####")


def _parameter(parameter):
    is_option = isinstance(parameter, TyperOption)
    names = [*parameter.opts, *parameter.secondary_opts] if is_option else [parameter.metavar or parameter.name.upper()]
    default = parameter.default.value if isinstance(parameter.default, Enum) else parameter.default
    shown = "" if default is None or default is False or default in ("", [], ()) else f"`{default}`"
    variable = f" Also `{parameter.envvar}`." if parameter.envvar else ""
    return [
        ", ".join(f"`{name}`" for name in names),
        "required" if parameter.required else shown,
        _prose(parameter.help) + variable,
    ]


def settings():
    schema = Settings.model_json_schema()
    sections = {"Top level": []}
    for key, *cells in _members("", schema, schema["$defs"]):
        section = f"`{key.partition('.')[0]}`" if "." in key else "Top level"
        sections.setdefault(section, []).append([f"`{key}`", *cells])
    return "\n".join(f"## {name}\n\n{_table(['Key', 'Takes', 'Default'], rows)}" for name, rows in sections.items())


def _members(prefix, section, definitions):
    for name, member in section["properties"].items():
        default = "none" if member.get("default") in (None, "", [], {}) else f"`{json.dumps(member['default'])}`"
        required = name in section.get("required", ())
        yield from _setting(prefix + name, member, "required" if required else default, definitions)


def _setting(key, schema, default, definitions):
    """A row for the setting, or one for each setting inside it."""
    values = []
    for form in _forms(schema, definitions):
        if "properties" in form:
            yield from _members(f"{key}.", form, definitions)
        elif "$ref" in (entry := _entry(form)):
            yield from _setting(key + ("[]" if "items" in form else ".NAME"), entry, default, definitions)
        else:
            values.append(_takes(form, definitions))
    if values:
        yield key, " or ".join(values), default


def _forms(schema, definitions):
    """The alternatives that a schema allows, leaving out null."""
    if "$ref" in schema:
        return _forms(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in schema:
        return [form for each in schema["anyOf"] for form in _forms(each, definitions)]
    return [] if schema.get("type") == "null" else [schema]


def _entry(form):
    """The schema of a list's items or of a mapping's values."""
    entry = form.get("items") or form.get("additionalProperties")
    return entry if isinstance(entry, dict) else {}


def _takes(form, definitions):
    if "enum" in form or "const" in form:
        return ", ".join(f"`{value}`" for value in form.get("enum") or [form["const"]])
    if form.get("type") in ("array", "object"):
        entries = " or ".join(_takes(each, definitions) for each in _forms(_entry(form), definitions))
        return f"{'list of' if form['type'] == 'array' else 'mapping to'} {entries}"
    bounds = [f"{words} {form[bound]:,}" for bound, words in _BOUNDS.items() if bound in form]
    return ", ".join([_TYPES.get(form.get("type"), "any value"), *bounds])
