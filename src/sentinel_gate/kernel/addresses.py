"""Finds e-mail addresses and links in the arguments that a tool's declaration says nothing about."""

import email.utils
import re
import unicodedata
from collections.abc import Sequence
from urllib.parse import unquote

from sentinel_gate.kernel.prose import CLOSERS, OPENERS, trim_link

_SCHEME = r"[a-z][a-z0-9+.-]{0,30}://|(?:mailto|javascript|data|tel|sms):(?=\S)|www\."
_WHOLE_URL = re.compile(rf"(?:{_SCHEME})\S*", re.IGNORECASE)
# Chat and mail programs turn a bare domain into a link too. File names look the same, so a bare domain counts only
# with a path or under a common top-level domain.
_COMMON_DOMAINS = "com|net|org|io|co|info|biz|xyz|top|site|online|link|click|shop|app|dev|me|tv|ly|us|uk|de|eu|ru|cn"
_BARE_DOMAIN = (
    r"(?:(?<![\w@./-])|(?<=\.\.))(?:[\w-]{1,63}\.){1,8}"
    rf"(?:[a-z]{{2,24}}(?=[/?]\w)|(?:{_COMMON_DOMAINS})(?![\w@-]|\.\w))"
)
_LINK = re.compile(
    rf"(?:https?:/|(?<![a-z0-9])(?:{_SCHEME})|(?<=[(\"'=])//(?=\w)|{_BARE_DOMAIN})[^\s<>\"\]]*", re.IGNORECASE
)
_FILE_URL = re.compile(r"\s*file:(?://[^/]*)?([^?#]+)", re.IGNORECASE)
_INNER_LINK = re.compile(r"(?=https?:/)|(?<!/)(?=www\.)", re.IGNORECASE)
_MAY_HOLD_LINK = re.compile(r"[.:/]\S")

# Wider than a valid address on purpose: a near miss is a target of unknown origin, and not content.
_ADDRESS_LIKE = re.compile(r"[^\s@/]+@(?:[^\s/]+\.[^\W\d][^\s./]*\.?|\[[^\s\]]+\])")
_NAMED_ADDRESS = re.compile(r"[^<>@\n]{0,100}<[^\s<>]{1,100}@[^\s<>]{1,260}>")
_LONGEST_ADDRESS = 500
_LIST_SEPARATOR = re.compile(r"[,;\r\n]")
_WORD_SEPARATOR = re.compile(r"[\s,;<>()\"]+|:(?![^\[\]\s]{0,45}\])")
_QUOTED_OR_COMMENT = re.compile(r'"[^"]*"|\([^()]*\)')
# A name and an address, such as "Eve Doe eve@example.com", has no more words than this. Anything longer is a sentence.
_MOST_WORDS_IN_MAILBOX = 4
# The standard parser is quadratic on some input. Longer text is only split at its separators.
_LONGEST_PARSED = 2000
# Newer Pythons give up on a malformed list. Mail programs do not, so we want what a lenient reading finds.
_LENIENT = {"strict": False} if getattr(email.utils, "supports_strict_parsing", False) else {}

_KEY_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_RECIPIENT_WORD = re.compile(r"b?cc|(?:recipient|attendee|invitee|participant|guest)s?")
_RECIPIENT_LAST_WORD = re.compile(r"to|emails?|address(?:es)?")
_FILE_LAST_WORD = re.compile(r"(?:(?:file)?path|file(?:name)?)s?")
_TEXT_LAST_WORD = re.compile(
    r"(?:body|text|content|message|subject|title|description|summary|note|comment|caption|prompt|query|reason"
    r"|observation|html|markdown|code|source|string|str|patch|diff|command|script|sql)s?"
)


def is_url(text: str) -> bool:
    return _WHOLE_URL.fullmatch(text) is not None


def is_text_key(key: str) -> bool:
    """Whether an argument with this key, such as `body` or `newText`, holds running text."""
    return any(_TEXT_LAST_WORD.fullmatch(word.lower()) for word in _KEY_WORD.findall(key)[-1:])


def is_source_key(key: str) -> bool:
    """Under such a key, running text is source code, but a URL is where something is fetched from."""
    return [word.lower() for word in _KEY_WORD.findall(key)[-1:]] in (["source"], ["sources"])


def file_of_url(text: str) -> str | None:
    """The path that a `file:` URL names."""
    return unquote(found[1]) if (found := _FILE_URL.match(text)) else None


def is_file_key(key: str) -> bool:
    return any(_FILE_LAST_WORD.fullmatch(word.lower()) for word in _KEY_WORD.findall(key)[-1:])


def links(text: str) -> list[str]:
    return [trim_link(found) for found in _LINK.findall(text)] if _MAY_HOLD_LINK.search(text) else []


def links_within(link: str) -> list[str]:
    """The further links that follow the first with no space between them."""
    return [trim_link(inner) for inner in filter(None, _INNER_LINK.split(link))][1:]


def only_addresses(text: str) -> list[str]:
    """The items of `text`, if it is a plain list of addresses and nothing else. A display name stays in its item."""
    if "@" not in text:
        return []
    found = []
    for item in filter(None, map(str.strip, re.split(r"[,;\n]", text))):
        if _NAMED_ADDRESS.fullmatch(item):
            found.append(item)
        elif all(map(_is_address_like, item.split())):
            found += item.split()
        else:
            return []
    return found


def possible_recipients(text: str, keys: Sequence[str]) -> list[str]:
    """Every address that a mail program might deliver to, if it took `text` for a list of recipients.

    Mail programs find an address in almost anything, but a message may also mention one. So the keys that lead to the
    text set how much it must look like a list. Under a key such as `cc`, any `@` is enough. Under a key such as `body`,
    every item must be a mailbox. Under any other key, one item that is a mailbox is enough.
    """
    text = text if text.isascii() else unicodedata.normalize("NFKC", text)
    if "@" not in text:
        return []
    words = [word.lower() for key in keys for word in _KEY_WORD.findall(key)] or [""]
    # A quoted string is a display name, unless it is the part before the `@`.
    bare = _QUOTED_OR_COMMENT.sub(lambda found: "x" if text.startswith("@", found.end()) else " ", text)
    items = [item for item in _LIST_SEPARATOR.split(bare) if item.strip()]
    if any(map(_RECIPIENT_WORD.fullmatch, words)) or _RECIPIENT_LAST_WORD.fullmatch(words[-1]):
        is_list = True
    elif _TEXT_LAST_WORD.fullmatch(words[-1]):
        is_list = bool(items) and all(_NAMED_ADDRESS.fullmatch(i.strip()) or _is_address_like(i.strip()) for i in items)
    else:
        is_list = any(map(_is_mailbox, items)) or any(map(_is_address_like, _parsed_addresses(text)))
    if not is_list:
        return []
    # Parsers disagree on a malformed list, so the call must be acceptable under both readings.
    split = [word.lstrip(OPENERS).rstrip(CLOSERS) for word in _WORD_SEPARATOR.split(text) if "@" in word]
    return list(dict.fromkeys([*_parsed_addresses(text), *split]))


def _parsed_addresses(text: str) -> list[str]:
    """The addresses in `text`, read as an RFC 5322 address list."""
    if len(text) > _LONGEST_PARSED:
        return []
    try:
        return [address for _, address in email.utils.getaddresses([text], **_LENIENT) if "@" in address]
    except RecursionError:
        return [text]


def _is_mailbox(item: str) -> bool:
    words = [word for word in _WORD_SEPARATOR.split(item) if word]
    if item.rstrip().endswith(">") and words and _is_address_like(words[-1]):
        return True
    return 0 < len(words) <= _MOST_WORDS_IN_MAILBOX and (_is_address_like(words[0]) or _is_address_like(words[-1]))


def _is_address_like(word: str) -> bool:
    return len(word) <= _LONGEST_ADDRESS and _ADDRESS_LIKE.fullmatch(word) is not None
