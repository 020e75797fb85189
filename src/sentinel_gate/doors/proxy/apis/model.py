"""What the three model APIs have in common: the terms in which the rest of the proxy sees them."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from sentinel_gate.doors.proxy.apis.shapes import Object, dumps, identity_of, parts_of, read_out, text_of, words_in
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.events import Message, Provenance
from sentinel_gate.kernel.verdicts import Reason

CUT_OFF = Reason("call-cut-off", "The model's reply ended before the call was whole. Allow it more output tokens.")
UNKNOWN_TYPE = Reason("call-type-unknown", "The gate cannot decide a call of this type. Use a function tool.")

_ROLES = {"system": Provenance.SYSTEM, "developer": Provenance.SYSTEM, "user": Provenance.USER_INPUT}
_TEXT_PARTS = ("text", "input_text", "output_text")
_VERSION = re.compile(r"(_preview)?(_[0-9_]{8,})?$")


@dataclass(frozen=True)
class Said:
    """A piece of history from the application, labelled by its role."""

    message: Message
    # What tells one attachment from another, where the words do not.
    identity: str = ""
    # Stands for the message's text in its fingerprint.
    words: str | None = None


class Speech(StrEnum):
    TEXT = "text"
    CALL = "call"
    # Reasoning, and the record of a tool that the provider ran. Applications often leave these out of history.
    ASIDE = "aside"
    # Reasoning in a compatible server's own form, which often repeats an aside.
    DETAIL = "detail"
    # Stands for an item that the provider has stored.
    REFERENCE = "reference"


@dataclass(frozen=True)
class Spoken:
    """A piece of an assistant turn. `identity` is the same however an application stores and resends it."""

    kind: Speech
    identity: str
    text: str = ""
    call_id: str = ""
    # There is more to it than `text`.
    opaque: bool = False


@dataclass(frozen=True)
class Answer:
    """A tool's result, as the application gives it: `holder[key]` in the request."""

    call_id: str
    holder: Object = field(repr=False)
    key: str
    failed: bool = False
    # The call is still running, and more results for it will follow.
    interim: bool = False

    def parts(self) -> list[Object]:
        return parts_of(self.holder.get(self.key))

    def put(self, text: str) -> None:
        """In the request, in place of what the application gave."""
        self.holder[self.key] = text

    def blocks(self) -> list[Json]:
        """As MCP content blocks, which the gate knows how to label. `data` marks one as more than text."""
        blocks: list[Json] = []
        for part in self.parts():
            if part.get("type") in _TEXT_PARTS:
                blocks.append({"type": "text", "text": text_of(part, "text")})
            else:
                text, opaque = _attached(part)
                more = {"data": "", "mimeType": f"{_medium(part) or '*'}/*"} if opaque else {}
                blocks.append({"type": "resource", "resource": {"text": text, **more}})
        return blocks

    @property
    def size(self) -> int:
        """How many parts it has."""
        return len(self.parts())

    @property
    def identity(self) -> str:
        parts = self.parts()
        return "\0".join(text_of(p, "text") if p.get("type") in _TEXT_PARTS else identity_of(p) for p in parts)


Entry = Said | Spoken | Answer


@dataclass(frozen=True)
class Prompt:
    """What a request gives the model to read, and to use."""

    entries: list[Entry]
    # The tools that the provider would run itself.
    hosted: frozenset[str] = frozenset()
    # The tools that take free text instead of JSON.
    custom: frozenset[str] = frozenset()
    # The id of history that the provider has stored, and that comes before `entries`.
    previous: str = ""
    # Others can add to that history, and the reply is added to it under the same id.
    shared: bool = False
    # The application will parse the reply's text as JSON.
    structured: bool = False
    # A streamed reply is to end with a chunk that gives its usage.
    wants_usage: bool = False


@dataclass(frozen=True)
class Proposal:
    """A tool call that the model wrote. One with a `fault` cannot be decided."""

    id: str
    name: str
    arguments: str = "{}"
    custom: bool = False
    fault: Reason | None = None
    # It is a call to one of the API's own tools: see `built_in.py`.
    built_in: bool = False


@dataclass(frozen=True)
class Edit:
    """What to make of a proposal: deliver it with these `arguments`, or leave it out and show the `notice`."""

    arguments: str | None = None
    notice: str = ""


@dataclass(frozen=True)
class Owed:
    """The result of a call that is in the provider's stored history, but never reached the application."""

    id: str
    custom: bool
    text: str
    # The name of the API's own tool, for a call to one.
    built_in: str = ""


class ProviderError(Exception):
    """The provider ended its reply with an error of its own."""

    def __init__(self, event: Object) -> None:
        self.event = event


class Relay(ABC):
    """Passes on one stream's text at once, keeps its tool calls back, and puts the whole reply together."""

    def __init__(self, prompt: Prompt) -> None:
        self.prompt = prompt
        # The stream's last event has come.
        self.ended = False
        # Of the reply so far, without the envelopes of its events.
        self.size = 0
        # As `Api.signs_of_tools`, for what the events had and the whole reply will not.
        self.signs_of_tools: set[str] = set()

    @abstractmethod
    def feed(self, data: str) -> str:
        """Take one event, and give the frames that may be sent now."""

    @abstractmethod
    def whole(self) -> Object | None:
        """The reply as `Api.parse` would give it. None if the stream broke off."""

    @abstractmethod
    def finish(self, reply: Object) -> str:
        """The frames for all of an edited reply that has not been sent yet."""

    @abstractmethod
    def fail(self, error: Object) -> str:
        """The frame for an error document."""


class Api(ABC):
    @abstractmethod
    def read(self, request: Object) -> Prompt: ...

    def amend(self, request: Object, owed: Sequence[Owed]) -> bool:
        """Change the request where the provider would miss what the gate left out. False if nothing changed."""
        return False

    @abstractmethod
    def relay(self, prompt: Prompt) -> Relay: ...

    @abstractmethod
    def parse(self, data: str) -> Object:
        """A reply that was not streamed."""

    @abstractmethod
    def proposals(self, reply: Object, prompt: Prompt) -> list[Proposal]: ...

    @abstractmethod
    def edit(self, reply: Object, prompt: Prompt, edits: Sequence[Edit]) -> Object:
        """The reply for the application. `edits` are in the order of `proposals`."""

    @abstractmethod
    def turns(self, reply: Object) -> list[list[Spoken]]:
        """Each alternative of an edited reply, as `read` will see it in a later request."""

    @abstractmethod
    def signs_of_tools(self, reply: Object) -> set[str]:
        """The names of the members and item types that show, or may show, that the provider ran a tool itself."""

    def failures(self, reply: Object) -> list[Object]:
        """The objects in a whole reply that say that it failed. Each may have an `error`."""
        return []

    def stored_as(self, reply: Object) -> str:
        """The id by which a later request can name this reply as its `previous`."""
        return ""


def said(role: str, part: Object) -> Said:
    """One part of a message that is not the assistant's."""
    if part.get("type") not in _TEXT_PARTS:
        text, opaque = _attached(part)
        source = f"an attachment ({medium})" if (medium := _medium(part)) else "an attachment"
        message = Message(Provenance.UNTRUSTED_CONTEXT, text, opaque=opaque, source=source)
        return Said(message, identity_of(part), None if _is_plain_document(part) else words_in(part))
    if role not in _ROLES:
        source = "a message with a role that the gate does not know"
        return Said(Message(Provenance.UNTRUSTED_CONTEXT, text_of(part, "text"), private=True, source=source))
    return Said(Message(_ROLES[role], text_of(part, "text")))


def unknown(item: Object) -> Said:
    source = "an item of a type that the gate does not know"
    message = Message(Provenance.UNTRUSTED_CONTEXT, read_out(item)[0], private=True, opaque=True, source=source)
    return Said(message, identity_of(item), words_in(item))


def spoken_part(part: Object, identity: str = "") -> Spoken:
    """A part of an assistant turn that is neither text nor a call."""
    text, opaque = read_out(part)
    return Spoken(Speech.ASIDE, identity or identity_of(part), text, opaque=opaque)


def spoken_text(text: str, kind: Speech = Speech.TEXT) -> list[Spoken]:
    """Applications trim a reply, and resend its reasoning as text, so white space and those tags do not count."""
    identity = "".join(text.replace("<think>", "").replace("</think>", "").split())
    return [Spoken(kind, identity, text)] if identity else []


def spoken_call(id: str, name: str, arguments: Json) -> Spoken:
    """Applications parse the arguments and write them again, so spacing and the order of keys do not count."""
    try:
        value = json.loads(arguments or "{}") if isinstance(arguments, str) else arguments
        identity = json.dumps([id, name, value], sort_keys=True, ensure_ascii=False)
    except (ValueError, RecursionError):
        identity = json.dumps([id, name, arguments], ensure_ascii=False)
    return Spoken(Speech.CALL, identity, identity, id)


def free_text(text: str) -> str:
    """The arguments of a custom tool's call, which are one text."""
    return dumps({"input": text})


def family(tool_type: str) -> str:
    """`web_search_20250305` and `web_search_preview` are both `web_search`."""
    return _VERSION.sub("", tool_type[:100], count=1)


def notices(edits: Sequence[Edit]) -> str:
    return "\n\n".join(edit.notice for edit in edits if edit.notice)


def frame(event: Object, *, named: bool = True) -> str:
    name = f"event: {event['type']}\n" if named else ""
    return f"{name}data: {dumps(event)}\n\n"


def event_type(event: Object) -> str:
    """It is written into a frame as it is, so anything but a plain name counts as none."""
    name = text_of(event, "type")
    return name if re.fullmatch(r"[\w.-]{1,100}", name, re.ASCII) else ""


def _is_plain_document(part: Object) -> bool:
    source = part.get("source")
    return part.get("type") == "document" and isinstance(source, dict) and source.get("type") == "text"


def _medium(part: Object) -> str | None:
    """For people to read. Each API has its own names: `image`, `image_url`, `input_image`."""
    return next((medium for medium in ("image", "audio", "video") if medium in str(part.get("type"))), None)


def _attached(part: Object) -> tuple[str, bool]:
    """The words of an attachment, and whether it has more than words."""
    source = part.get("source")
    if _is_plain_document(part):
        words = (text_of(part, "title"), text_of(part, "context"), text_of(part["source"], "data"))
        return "\n".join(filter(None, words)), False
    text, dropped = read_out(part)
    inner = part.get("content")
    if isinstance(source, dict):
        inner = source.get("content") if source.get("type") == "content" else None
    if part.get("type") in ("document", "search_result") and inner is not None:
        return text, dropped or any(piece.get("type") != "text" for piece in parts_of(inner))
    return text, dropped or part.get("type") != "tool_reference"
