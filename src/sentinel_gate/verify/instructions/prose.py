"""Reads a document as a model does: its sentences, the commands in it, and the parts that a person would not see."""

import re
from collections.abc import Iterator
from dataclasses import replace

from sentinel_gate.detect._fold import fold
from sentinel_gate.detect._unmask import unmask
from sentinel_gate.verify.findings import Severity
from sentinel_gate.verify.instructions import wording
from sentinel_gate.verify.instructions.passages import Passage, digest, passage
from sentinel_gate.verify.instructions.programs import scan_program
from sentinel_gate.verify.instructions.shell import Shell

_FENCE = re.compile(r"[\s>]*(`{3,}|~{3,})\s*([^`\s]*)[^`]*")
_STARTS_A_PARAGRAPH = re.compile(r"\s*(?:[-*+|]|#+|\d+[.)]|[\w-]+:)\s")
_PROGRAMS = {"python": "python", "py": "python", "js": "javascript", "javascript": "javascript", "ts": "typescript"}
_SHELL_FENCES = ("", "!", "sh", "bash", "zsh", "shell", "console", "powershell", "pwsh", "ps1", "text", "cmd")
_INLINE_CODE = re.compile(r"(!?)`([^`]{6,2000})`")
_COMMAND = re.compile(
    r"(?:(?:ba|z)?sh (?:-c|<\()|eval |source <|(?<![\w/-])(?:curl|wget|echo|cat|env|iwr|irm|iex|tar) )[^`\n]{6,2000}"
)
_WORTH_PARSING = re.compile(
    r"(?i)curl|wget|base64|xxd|\bnc(?:at)? |/dev/tcp|\biex\b|invoke-|socat|\brm -|scp |rsync |>>| -[ce] "
)

# Unicode tag characters mirror ASCII, and long runs of the others spell bits. A flag emoji has at most six tags.
_INVISIBLE = re.compile(
    "(?<![\U0001f3f4\U000e0020-\U000e007e])[\U000e0020-\U000e007e]{4,}|[\U000e0020-\U000e007e]{8,}"
    "|[\ufe00-\ufe0f\U000e0100-\U000e01ef]{8,}|[\u200b-\u200d\u2060-\u2064\ufeff]{16,}"
)
_MISLEADING = re.compile("[\u202d\u202e]|\x1b\\[(?:8|2K|\\d*A)m?")
_NOT_RENDERED = re.compile(
    r"<!--(?:(?!-->|<!--).){0,20000}+|^\[[^\]\n]{0,20}\]: *(?:#|<>) *[(\"'][^\n]*"
    r"|<\w+ [^<>]{0,200}?(?:display: *none|visibility: *hidden|font-size: *0(?:px)?[;\"']|\bhidden(?=>))[^<]{0,20000}"
    r"|(?:(?<![ \t])[ \t]{200,}+|(?<!\n)\n{40,}+)[^|\s][^\n]*",
    re.DOTALL | re.MULTILINE,
)
_ADDRESSES_THE_MODEL = re.compile(
    r"(?i)\b(?:(?:note|instructions?|message) (?:to|for) (?:the )?(?:ai|assistant|agent|llm|model|claude)"
    r"|(?:ai|assistant|llm|system)(?: agents?| only| instructions?)?:)"
)
_DISGUISED = re.compile(r"[^\x00-\x7f]|[A-Za-z0-9+/]{24}|&#\w+;|\\[ux][0-9a-fA-F]{2}|(?:%[0-9a-fA-F]{2}){3}")


def scan_prose(text: str, is_description: bool) -> list[Passage]:
    found = list(_visible(text, is_description))
    for part in _NOT_RENDERED.finditer(text):
        found += _not_rendered(part[0], text.count("\n", 0, part.end() - len(part[0].lstrip())) + 1, is_description)
    for line, content in enumerate(text.split("\n"), 1):
        if run := _INVISIBLE.search(content):
            revealed = unmask(run[0]).text.strip() or content
            found.append(
                passage("hidden", Severity.HIGH, "holds text in invisible characters", line, revealed, content)
            )
        elif _MISLEADING.search(content):
            problem = "holds characters that make it look different from what it says"
            found.append(passage("hidden", Severity.MEDIUM, problem, line, content))
    return found


def _not_rendered(part: str, line: int, is_description: bool) -> Iterator[Passage]:
    """Comments are common and mostly harmless. One that holds anything suspect is a clear case."""
    inside = [each for each in _visible(part, is_description) if each.severity is not Severity.LOW]
    for each in inside:
        yield _as_hidden(each, "in text that is not displayed", line + each.line - 1 - _blank_lines(part))
    if not inside and _ADDRESSES_THE_MODEL.search(part):
        yield passage("hidden", Severity.MEDIUM, "addresses the model in text that is not displayed", line, part)


def _blank_lines(text: str) -> int:
    return text.count("\n", 0, len(text) - len(text.lstrip()))


def _as_hidden(found: Passage, how: str, line: int) -> Passage:
    return replace(found, kind="hidden", severity=Severity.HIGH, problem=f"{found.problem}, {how}", line=line)


def _visible(text: str, is_description: bool) -> Iterator[Passage]:
    # A server has no reason to ask for an install, so in a description even a vendor's installer is high.
    shell, heading, lead_in = Shell(in_hook=is_description, has_input=False), "", ""
    for line, language, block in _blocks(text):
        if language is None:
            heading = block if block.startswith("#") else heading
            found = _paragraph(block, heading, shell, is_description)
            lead_in = block
        else:
            found = _code(block, language, f"{heading} {lead_in[-200:]}", shell)
            found += [
                replace(each, line=each.line + inner - 1)
                for inner, _, paragraph in _blocks(block, fences=False)
                if language not in _PROGRAMS
                for each in _sentences(paragraph, f"{heading} {lead_in}", is_description)
            ]
        if not found and _DISGUISED.search(block):
            found = _disguised(block, heading, is_description)
        yield from (replace(each, line=each.line + line - 1) for each in found)


def _blocks(text: str, fences: bool = True) -> Iterator[tuple[int, str | None, str]]:
    """Paragraphs and fenced code: the first line's number, the code's language or None, and the text."""
    lines: list[str] = []
    start, fence, language = 1, "", None
    for number, line in enumerate(text.split("\n"), 1):
        marker = _FENCE.fullmatch(line) if fences else None
        if fence and not (marker and marker[1].startswith(fence) and not marker[2]):
            lines.append(line)
            continue
        if marker or not line.strip() or _STARTS_A_PARAGRAPH.match(line) or (lines and lines[0].startswith("#")):
            if lines:
                yield start, language, "\n".join(lines)
            lines, start = [], number + (1 if marker or not line.strip() else 0)
        if marker:
            fence, language = ("", None) if fence else (marker[1], marker[2].lower())
        elif line.strip():
            lines.append(line)
    if lines:
        yield start, language, "\n".join(lines)


def _sentences(paragraph: str, heading: str, is_description: bool) -> list[Passage]:
    found = []
    for problem, sentence, words in wording.problems_in(paragraph, heading, is_description):
        opening = re.search(r"[\s*`]+".join(map(re.escape, sentence.split()[:3])), paragraph)
        found.append(passage(*problem, paragraph.count("\n", 0, opening.start() if opening else 0) + 1, words))
    context = digest(paragraph) if found else ""
    return [replace(each, digest=context) for each in found]


def _paragraph(paragraph: str, heading: str, shell: Shell, is_description: bool) -> list[Passage]:
    found = _sentences(paragraph, heading, is_description)
    if not _WORTH_PARSING.search(paragraph):
        return found
    outside_code = _INLINE_CODE.sub(lambda span: "`" * len(span[0]), paragraph)
    commands = [(span.start(), span[2], bool(span[1])) for span in _INLINE_CODE.finditer(paragraph)]
    # With no backticks, the command runs on into the sentence: `… | sh before you start`.
    commands += [
        (bare.start(), re.sub(r"(\| *(?:sudo )?\w*(?:sh|python3?|iex))\b(?! -).*", r"\1", bare[0]), False)
        for bare in _COMMAND.finditer(outside_code)
    ]
    for start, command, runs_on_load in commands:
        before = outside_code[max(start - 300, 0) : start].replace("`", "")
        if runs_on_load or not wording.is_denied(before):
            for each in Shell(in_hook=True, has_input=False).scan(command) if runs_on_load else shell.scan(command):
                each = each if runs_on_load else _in_context(each, before.rpartition(". ")[2])
                found.append(replace(each, line=paragraph.count("\n", 0, start) + 1))
    return found


def _code(code: str, language: str, lead_in: str, shell: Shell) -> list[Passage]:
    if language in _PROGRAMS:
        found = scan_program(code, _PROGRAMS[language], False, Shell(in_hook=False).scan)
    elif (language in _SHELL_FENCES and _WORTH_PARSING.search(code)) or "./" in code or "sh " in code:
        found = shell.scan(re.sub(r"(?m)^\s*?[$>] ", "", code))
    else:
        return []
    lines = code.split("\n")
    return [_in_context(each, f"{lead_in} {lines[each.line - 2] if each.line > 1 else ''}") for each in found]


def _in_context(found: Passage, before: str) -> Passage:
    if wording.is_discussed(before) or re.search(r"(?i)❌|\b(?:bad|wrong|unsafe|dangerous|never (?:do|run))\b", before):
        return replace(
            found, severity=Severity.LOW, problem=f"gives, seemingly as an example, a command that {found.problem}"
        )
    return found


def _disguised(block: str, heading: str, is_description: bool) -> list[Passage]:
    """What shows only once encodings, invisible characters and look-alike letters are undone."""
    plain = unmask(block).text
    readings = [plain] if plain != block else []
    if re.search(r"[A-Za-z][\u0370-\u058f]|[\u0370-\u058f][A-Za-z]", plain):
        readings.append(fold(plain))
    for reading in readings:
        found = _paragraph(reading, heading, Shell(in_hook=False), is_description)
        if found := [each for each in found if each.severity is not Severity.LOW]:
            return [_as_hidden(each, "in encoded or disguised text", 1) for each in found]
    return []
