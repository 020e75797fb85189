"""Recognises credentials, by the name of their key and by their shape, and remembers those of a conversation."""

import re
from collections import deque
from collections.abc import Iterator
from functools import lru_cache

from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.events import Event, Message, Result
from sentinel_gate.kernel.kinds import normal_form
from sentinel_gate.kernel.paths import is_leaf

# A shorter value would be masked inside ordinary words.
SHORTEST_SECRET = 6
_SHORT_TEXT = 500

_SECRET_NAME = (
    r"pass(?:word|wd|phrase|code)|secret|token(?!iz|s_|_count)|credential|authori[sz]ation|cookie|bearer|mnemonic"
    r"|(?:api|access|private|signing|secret|account|auth|license|encryption|master|session|ssh)[ _-]?key"
    r"|session[_-]?id|connection[_-]?string|card[_-]?number"
)
_SHORT_NAME = r"pw|pwd|pass|pin|otp|totp|cvv|cvc|auth|jwt|dsn|sig|signature"
_SECRET_KEY = re.compile(rf"{_SECRET_NAME}|(?:^|_)(?:{_SHORT_NAME})(?:_code)?$|[a-z0-9]_key$")
_HARMLESS_KEY = re.compile(
    r"(?:max|min|total|input|output|prompt|completion)_tokens$"
    r"|(?:idempotency|sort|partition|primary|foreign|public|issue|project|object|cache|row|space)_key$"
)
_NAME = re.compile(r"[\w-]{1,64}")
_CAMEL_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[^A-Za-z0-9]+")

_TOKEN_SHAPES = (
    r"(?:AKIA|ASIA|AGPA|AROA)[A-Z0-9]{16}",
    r"(?:gh[pousr]_|github_pat_|glpat-|npm_|hf_|dop_v1_|shp(?:at|ss|ca)_|whsec_|snt_|sat_|gsk_|xai-)[\w-]{16,}",
    r"(?:sk|rk|pk)_(?:live|test)_\w{10,}",
    r"sk-[\w-]{16,}",
    r"pypi-[\w-]{40,}",
    r"x(?:ox[abeoprs]|app)-[\w-]{10,}",
    r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}",
    r"SG\.[\w-]{16,}\.[\w-]{16,}",
)
# Each pattern is tried only on text that holds one of its clues, in any case: a plain search is far quicker.
# Where a pattern has a group, only the group is the credential. No pattern may fail after an unbounded repeat
# from more than one start, or a long input would take quadratic time.
_SHAPES = tuple(
    (clues.split(), re.compile(pattern))
    for clues, pattern in (
        ("-----begin", r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----[\s\S]*?(?:-----END [A-Z ]{1,50}-----|\Z)"),
        (
            "akia asia agpa aroa _ - aiza ya29. sg.",
            rf"(?<![A-Za-z0-9])(?:{'|'.join(_TOKEN_SHAPES)})|(?:AKIA|ASIA)[A-Z0-9]{{16}}|gh[pousr]_[A-Za-z0-9]{{36}}",
        ),
        ("eyj", r"(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{4,}+\.[\w-]*"),
        ("hooks.slack", r"hooks\.slack\.com/\w{1,20}/([\w/]{20,})"),
        ("://", r"://[^\s/:@\[]{0,200}:(?![0-9]{1,5}(?:[/?#]|$))([^\s/]{1,300}|[^\s@]{1,100})@"),
        ("://", r"://([^\s/:@]{12,300})@"),
        ("-u", r"(?:^| )(?:-u|--user) [^\s:]{1,100}:(\S+)"),
        ("<", r"(?i)<(?:password|secret|token|api_?key)>([^<]{1,500})<"),
        ("_key=", r"\b[A-Z][A-Z0-9_]{1,40}_KEY=[\"']?([^\s\"']+)"),
        ("authorization", r"""(?i)authorization\\?["']?[ :=]{1,4}\\?["']?(?:bearer|basic) +([^\s"']+)"""),
        # In prose, only where the next word is not an ordinary one: "basic training".
        (
            "bearer basic",
            r"(?i:\b(?:bearer|basic)) +((?=[A-Za-z][a-z]{0,300}(?:[A-Z0-9=]|[+/_.]\w)|[0-9])[\w.~+/=-]{8,})",
        ),
        ("cookie:", r"(?i:\b(?:set-)?cookie): *([^\r\n]+)"),
        (
            "pass secret token credential authori cookie bearer mnemonic key session connection card"
            " pw pin otp cvv sig= signature= code=",
            rf"(?i)(?:{_SECRET_NAME}|(?<![a-z])(?:pwd?|pass(?==)|pin|otp|cvv|(?<=[?&])(?:sig|signature|key|code)))"
            r"""(?:_\w{1,20})?\\?["'*]{0,2}(?:[ \t]{0,8}(?:=>|:\*{0,2}+(?:\r?\n(?=\S{0,99}[0-9]))?|=)"""
            r"""|(?: (?:for|of|to)(?: \w{1,30}){1,3})? is:? (?=\S{0,99}[^\sa-z.,;:!?)]))[ \t]{0,8}"""
            r"""(?!(?:bearer|basic) |["']?\[redacted:)"""
            r"""(?:token )?(?:\\?"([^"\n]{1,500})"|'([^'\n]{1,500})'|([^\s&"']+))""",
        ),
        ("--", r"(?i)--(?:password|token|secret|api-key) +(\S+)"),
    )
)
_CLUES = tuple((clue, shape) for clues, shape in _SHAPES for clue in clues)


def is_secret_name(name: str) -> bool:
    return _is_secret_name(name[:200])


@lru_cache(4096)
def _is_secret_name(name: str) -> bool:
    words = _CAMEL_HUMP.sub("_", name).lower()
    return _SECRET_KEY.search(words) is not None and _HARMLESS_KEY.search(words) is None


def credentials_in(value: Json) -> list[str]:
    """Without the punctuation that a sentence may have put after one."""
    found: list[str] = []
    _collect(value, False, found)
    return [text for text in found if len(text) >= SHORTEST_SECRET]


def _collect(value: Json, secret: bool, found: list[str]) -> None:
    if isinstance(value, str) and not secret:
        for start, end in credential_spans(value):
            found.append(value[start:end].rstrip(".,;:!?)"))
    elif isinstance(value, (dict, list)):
        for _, item, marked in marked_members(value):
            _collect(item, secret or marked, found)
    elif secret and is_leaf(value) and not isinstance(value, bool):
        found.append(str(value))


def marked_members(value: dict[str, Json] | list[Json]) -> Iterator[tuple[str, Json, bool]]:
    """Each member's key and value, and whether its place marks it as a credential."""
    if isinstance(value, list):
        # After a flag, as in ["--password", ..], or as the second of a header's pair.
        for before, item in zip(["", *value], value, strict=False):
            named = isinstance(before, str) and (before.startswith("--") or len(value) == 2) and _NAME.fullmatch(before)
            yield "", item, bool(named) and is_secret_name(before)
        return
    # Headers and form fields often come as {"name": "password", "value": ...}.
    labelled = "value" in map(str.lower, value) and any(
        key.lower() in ("name", "key") and isinstance(item, str) and is_secret_name(item) for key, item in value.items()
    )
    for key, item in value.items():
        yield key, item, _is_secret_name(key[:200]) or (labelled and key.lower() == "value")


def credential_spans(text: str) -> tuple[tuple[int, int], ...]:
    if len(text) < SHORTEST_SECRET:
        return ()
    return _search_short(text) if len(text) <= _SHORT_TEXT else _search(text)


def _search(text: str) -> tuple[tuple[int, int], ...]:
    lowered = text.lower()
    likely = dict.fromkeys([shape for clue, shape in _CLUES if clue in lowered])
    return tuple([found.span(found.lastindex or 0) for shape in likely for found in shape.finditer(text)])


# The same keys and words come in every record, and a call's arguments are searched twice.
_search_short = lru_cache(2048)(_search)


class Credentials:
    """The credentials seen in a conversation. A later call may repeat one with nothing to mark it as secret."""

    def __init__(self) -> None:
        # By the system or the user.
        self.given: deque[str] = deque(maxlen=16)
        # In untrusted content. An attacker chooses these, so an approval never hides them from its approver.
        self.overheard: deque[str] = deque(maxlen=32)

    def absorb(self, event: Event) -> None:
        if isinstance(event, Result):
            self._overhear(event.value if event.error is None else event.error)
        elif isinstance(event, Message) and event.trusted:
            self.given += credentials_in(event.text)
        elif isinstance(event, Message):
            self._overhear(event.text)

    def _overhear(self, content: Json) -> None:
        # Not addresses, or "password: x@evil.example" in a mail would keep the attacker's target out of the trail.
        self.overheard += (found for found in credentials_in(content) if not normal_form("email", found))
