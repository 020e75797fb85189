"""The parts of an event that are not text: images, audio and files."""

import base64
import re
from dataclasses import dataclass

from sentinel_gate.audit.redaction import Redactor
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.events import Event, Message, Result
from sentinel_gate.kernel.paths import walk

# A browser runs nothing in these. Any other type, SVG included, is handed over as a file of no known type.
PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")
ANY_FILE = "application/octet-stream"

_LONGEST_TYPE = 100
# As the model proxy names a message's source.
_MEDIUM = re.compile(r"an attachment \((\w+)\)")


@dataclass(frozen=True)
class Attachment:
    # As its sender gave it, such as `image/png`. Null where that is not known.
    media_type: str | None
    # Null where the bytes are not stored. They are for a tool's result that came through MCP.
    bytes: int | None


def listed(redactor: Redactor, event: Event) -> list[Attachment]:
    return [
        Attachment(redactor.text(media_type)[:_LONGEST_TYPE] or None, len(data) or None)
        for data, media_type in _parts(event)
    ]


def content(event: Event, index: int) -> tuple[bytes, str] | None:
    """The bytes of the attachment at this place in `listed`, and a type under which they are safe to serve."""
    for data, media_type in _parts(event)[index : index + 1]:
        if data:
            return data, media_type if media_type in PICTURES else ANY_FILE
    return None


def _parts(event: Event) -> list[tuple[bytes, str]]:
    if isinstance(event, Message) and event.opaque:
        medium = _MEDIUM.fullmatch(event.source)
        return [(b"", f"{medium[1]}/*" if medium else "")]
    if not isinstance(event, Result):
        return []
    return [
        (_decoded(holder[name]), str(holder.get("mimeType") or ""))
        for _, holder in walk(event.blocks)
        if isinstance(holder, dict)
        for name in ("data", "blob")
        if isinstance(holder.get(name), str)
    ]


def _decoded(data: Json) -> bytes:
    """What is not Base64 is given as it was stored."""
    try:
        return base64.b64decode(data)
    except ValueError:
        return str(data).encode(errors="replace")
