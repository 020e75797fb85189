"""One self-contained page: no script, and nothing to fetch."""

import base64
import hashlib
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from sentinel_gate import __version__
from sentinel_gate.kernel.visible import visible
from sentinel_gate.verify.report import Report
from sentinel_gate.verify.reports import changes, wording


def to_html(report: Report) -> str:
    templates = files(__package__) / "templates"
    style = (templates / "report.css").read_text("utf-8")
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: visible(value) if type(value) is str else value,
    )
    return environment.from_string((templates / "report.html").read_text("utf-8")).render(
        report=report,
        wording=wording,
        changes=changes,
        version=__version__,
        style=Markup(style),
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
    )
