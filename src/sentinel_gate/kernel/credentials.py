"""Recognises credentials, by the name of their key and by their shape, and remembers those of a conversation."""

import re
from collections import deque
from collections.abc import Iterator
from functools import lru_cache

from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.events import Attempt, Event, Message, Result
from sentinel_gate.kernel.images import outside_images
from sentinel_gate.kernel.kinds import normal_form
from sentinel_gate.kernel.leaks import SeenSecrets
from sentinel_gate.kernel.paths import is_leaf

# A shorter value would be masked inside ordinary words.
SHORTEST_SECRET = 6
_SHORT_TEXT = 500
# What follows `password:` in source code. It is masked there, but must not be masked wherever else the word stands.
_TYPE_NAME = re.compile(
    r"(?:[Ss]tring|number|boolean|integer|object|undefined|unknown|SecretStr|Optional\[str\])(?:\[\])?"
)

_SECRET_NAME = (
    r"pass(?:word|wd|phrase|code)|secret|token(?!iz|s_|_count)|credential|authori[sz]ation|cookie|bearer|mnemonic"
    r"|(?:api|access|private|signing|secret|account|auth|license|encryption|master|session|ssh)[ _-]?key"
    r"|session[_-]?id|connection[_-]?string|card[_-]?number"
)
# "Password" in other languages, as it is spelt with and without its accents.
_TRANSLATED = (
    *("passwort", "kennwort", "wachtwoord", "lösenord", "losenord", "passord", "adgangskode", "salasana", "senha"),
    *("contraseña", "contrasen\u0303a", "contrasena", "contrasenya", "mot de passe", "hasło", "haslo", "heslo"),
    *("jelszó", "jelszo", "şifre", "kata sandi", "mật khẩu", "пароль", "密码", "密碼", "パスワード", "비밀번호"),
    *("كلمة المرور", "סיסמה"),
)
_TRANSLATED_NAME = "|".join(word.replace(" ", "[ _-]?") for word in _TRANSLATED)
_TRANSLATED_CLUES = " ".join(max(word.split(), key=len) for word in _TRANSLATED)
_TRANSLATED_KEY = re.compile(rf"(?i)(?:{_TRANSLATED_NAME})(?-i:(?![a-z]))")
_IS = r" (?:is|ist|lautet|es|est|é|è|är|er)\b:? ?"
_PHRASE_NAME = r"pass ?phrase|mnemonic|(?:seed|recovery|secret)[ _-]?phrase"
# A word of a passphrase. An address or a link is none, so neither can be hidden by putting it after one.
_WORD = r"[\w'’-]{1,30}+(?![@/]|[.:]\S)"
# A word that does not lead on to the rest of a sentence.
_CONTENT_WORD = (
    r"(?!(?:an?|the|and|or|but|not|no|in|on|at|to|of|for|by|with|from|as|if|so|then|too|is|was|it|that|i|you|your|my"
    rf"|please|thanks)\b){_WORD}"
)
_SHORT_NAME = r"pw|pwd|pass|pin|otp|totp|cvv|cvc|auth|jwt|dsn|sig|signature"
_SECRET_KEY = re.compile(rf"{_SECRET_NAME}|{_PHRASE_NAME}|(?:^|_)(?:{_SHORT_NAME})(?:_code)?$|[a-z0-9]_key$")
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
        (
            _TRANSLATED_CLUES,
            rf"""(?i)(?:{_TRANSLATED_NAME})\\?["'*]{{0,2}}(?:[ \t\xa0]{{0,8}}[:=：]\*{{0,2}}+"""
            rf"""|(?:{_IS}|[是は] ?)(?=[!-~]{{0,99}}[0-9#$%&*+@_]))[ \t]{{0,8}}(?!["']?\[redacted:)"""
            r"""(?:\\?"([^"\n]{1,500})"|'([^'\n]{1,500})'|([^\s&"'，。]+))""",
        ),
        # Of several words. After "passphrase:" it runs to the end of its clause, and otherwise while the words are not
        # those of a sentence: "the password is stored in the vault" names none.
        (
            "phrase mnemonic",
            rf"(?i)(?:{_PHRASE_NAME})\*{{0,2}}[ \t]{{0,8}}[:=]\*{{0,2}}[ \t]{{0,8}}({_WORD}(?: {_WORD}){{1,23}})",
        ),
        (
            f"pass phrase mnemonic {_TRANSLATED_CLUES}",
            rf"(?i)(?:password|{_PHRASE_NAME}|{_TRANSLATED_NAME})\*{{0,2}}(?:"
            rf"[ \t\xa0]{{0,8}}[:：]\*{{0,2}}[ \t]{{0,8}}(?=[^\W\d]{{1,30}} )({_WORD}(?: {_CONTENT_WORD}){{1,23}})"
            rf"|{_IS}({_CONTENT_WORD}(?: {_CONTENT_WORD}){{2,23}}))",
        ),
        ("--", r"(?i)--(?:password|token|secret|api-key) +(\S+)"),
    )
)
_CLUES = {clue: [shape for own, shape in _SHAPES if clue in own] for clues, _ in _SHAPES for clue in clues}


def is_secret_name(name: str) -> bool:
    return _is_secret_name(name[:200])


@lru_cache(4096)
def _is_secret_name(name: str) -> bool:
    if _TRANSLATED_KEY.search(name):
        return True
    words = _CAMEL_HUMP.sub("_", name).lower()
    return _SECRET_KEY.search(words) is not None and _HARMLESS_KEY.search(words) is None


def credentials_in(value: Json) -> list[str]:
    """Without the punctuation that a sentence may have put after one."""
    found: list[str] = []
    _collect(value, False, found)
    return [text for text in found if len(text) >= SHORTEST_SECRET and not _TYPE_NAME.fullmatch(text)]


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
    if len(text) <= _SHORT_TEXT:
        return _search_short(text)
    pieces = outside_images(text)
    return tuple([(offset + start, offset + end) for offset, piece in pieces for start, end in _search(piece)])


def _search(text: str) -> tuple[tuple[int, int], ...]:
    lowered = text.lower()
    likely = dict.fromkeys([shape for clue in _CLUES if clue in lowered for shape in _CLUES[clue]])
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
        # In calls' arguments. A model that has been fooled chooses these, so an approval does not hide them either.
        self.passed: deque[str] = deque(maxlen=32)
        # Those that reached the model, however long ago.
        self.seen = SeenSecrets()

    @property
    def all(self) -> list[str]:
        return [*self.given, *self.passed, *self.overheard]

    def absorb(self, event: Event) -> None:
        if found := credentials_of(event):
            self.remember(event, found)

    def remember(self, event: Event, found: list[str]) -> None:
        kept = self.passed if isinstance(event, Attempt) else self.given if is_given(event) else self.overheard
        if not isinstance(event, Attempt):
            self.seen.add(found)
        for secret in found:
            # One that comes with every call must not push the others out.
            if secret in kept:
                kept.remove(secret)
            kept.append(secret)


def is_given(event: Event) -> bool:
    return isinstance(event, Message) and event.trusted


def credentials_of(event: Event) -> list[str]:
    """Those that an event brings, to be masked wherever else they stand."""
    if isinstance(event, Attempt):
        found = [*credentials_in(event.arguments), *event.secrets]
    elif isinstance(event, Result):
        found = credentials_in(event.value if event.error is None else event.error)
    else:
        found = credentials_in(event.text)
    # Not others' addresses, or "password: x@evil.example" in a mail would keep the attacker's target out of the trail.
    return found if is_given(event) else [secret for secret in found if not normal_form("email", secret)]
