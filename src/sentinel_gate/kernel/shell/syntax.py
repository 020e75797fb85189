"""A recursive-descent parser for the POSIX shell grammar, with the additions of bash. It reads each character once.

tree-sitter-bash is made for editors, and is not safe for this job. It reports no error when it takes a command that
starts with a backslash for arguments of the line before, or overlooks a substitution in a here-document, and some
input of 60 kB takes it ten seconds.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

DEEPEST = 40
MOST_TOKENS = 20_000
# The name of the parameter that stands for the items in `a=(x y)`.
ARRAY = "("


class TooComplex(Exception):
    """The command is past a limit, which the message names."""


class Text(NamedTuple):
    text: str
    quoted: bool


class Parameter(NamedTuple):
    """`$name`, or `${name...}`, in which case `rest` is what follows the name."""

    name: str
    quoted: bool
    rest: "Word" = ()


class Arithmetic(NamedTuple):
    expression: "Word"


class Substitution(NamedTuple):
    """`$(...)` or backticks; with `as_file`, `<(...)` or `>(...)`."""

    script: "Script"
    quoted: bool
    as_file: bool = False


Part = Text | Parameter | Arithmetic | Substitution
Word = tuple[Part, ...]


@dataclass
class Redirect:
    operator: str
    # For a here-document, its body.
    word: Word


@dataclass
class Simple:
    words: list[Word] = field(default_factory=list)
    redirects: list[Redirect] = field(default_factory=list)


@dataclass
class Compound:
    # One of "(", "{", "if", "case", "while", "for", "function", "[[", and "unparsed" for what surrounds a syntax error.
    kind: str
    bodies: list["Script"] = field(default_factory=list)
    words: list[Word] = field(default_factory=list)
    # The variable of a `for`, or the name of a function.
    name: str = ""
    redirects: list[Redirect] = field(default_factory=list)


Pipeline = list[Simple | Compound]
# Pipelines, each with the `&&` or `||` before it. A `!` follows that operator where the pipeline is negated.
Chain = list[tuple[str, Pipeline]]
Script = list[Chain]

_BLANKS = re.compile(r"(?:[ \t]+|\\\n)*+(?:#[^\n]*)?")
_KEYWORD = re.compile(
    r"(?:if|then|elif|else|fi|for|select|while|until|do|done|case|esac|function|\{|\}|\[\[|!)(?=[\s;&|()<>]|\Z)"
    r"|time(?: -p)?(?= +[({])"
)
_CLOSERS = ("then", "elif", "else", "fi", "do", "done", "esac", "}")
_REDIRECT = re.compile(r"(?:[0-9]{1,4}|\{\w{1,64}\})?(<<<|<<-|<<|<>|<&|>&|>>|>\||[<>](?!\())|(&>>?)")
_FUNCTION = re.compile(r"([\w.:-]{1,100})[ \t]*\([ \t]*\)")
_ARRAY = re.compile(r"[A-Za-z_]\w{0,100}\+?=\(")
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*|[0-9@*#?$!-]")
_ANSI_STRING = re.compile(r"\$'((?:[^'\\]|\\.)*+)'", re.DOTALL)
_BACKTICKS = re.compile(r"`((?:[^`\\]|\\.)*+)`", re.DOTALL)
_ESCAPE = re.compile(
    r"\\(?:([0-7]{1,3})|x([0-9a-fA-F]{1,2})|u([0-9a-fA-F]{1,4})|U(000[0-9a-fA-F]{5})|([abefnrtv\\'\"]))"
)
_ESCAPED = dict(zip("abefnrtv", "\a\b\x1b\f\n\r\t\v", strict=True))
_CASE_END = re.compile(r";;&|;;|;&")
# The characters that end a run of plain text, by what is being read.
_IN_WORD = re.compile(r"[^ \t\n;&|()<>\\'\"$`]+")
_IN_QUOTES = re.compile(r"[^\\\"$`]+")
_IN_DOCUMENT = re.compile(r"[^\\$`]+")
_IN_BRACKETS = re.compile(r"[^(){}\\'\"$`]+")


class _Invalid(Exception):
    pass


class Budget:
    """Bounds the work on one command line, the lines that it hands to other shells included."""

    def __init__(self) -> None:
        self._depth = 0
        self._tokens = 0

    def spend(self, tokens: int = 1) -> None:
        self._tokens += tokens
        if self._tokens > MOST_TOKENS:
            raise TooComplex(f"has more than {MOST_TOKENS:,} parts")

    @contextmanager
    def nested(self) -> Iterator[None]:
        if self._depth >= DEEPEST:
            raise TooComplex(f"is nested more than {DEEPEST} deep")
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1


def parse(source: str, budget: Budget) -> Script:
    """Raises `TooComplex`. Another shell may accept what this grammar does not, so reading goes on after an error."""
    return _Parser(source, budget).whole()


def unescape(text: str) -> str:
    """Backslash escapes, as `$'...'` and `printf` read them."""

    def character(found: re.Match[str]) -> str:
        if found[5]:
            return _ESCAPED.get(found[5], found[5])
        code = int(found[1], 8) % 256 if found[1] else int(found[2] or found[3] or found[4], 16)
        return "\ufffd" if 0xD800 <= code < 0xE000 else chr(code)

    return _ESCAPE.sub(character, text)


class _Parser:
    def __init__(self, source: str, budget: Budget) -> None:
        self._source = source
        self._at = 0
        self._budget = budget
        # Here-documents whose bodies start after the next line end.
        self._awaited: list[Redirect] = []
        # The simple commands of the chain that is being read, in case it turns out invalid.
        self._begun: list[Simple] = []

    def whole(self) -> Script:
        script: Script = []
        while self._skip_lines():
            self._begun = []
            try:
                script.append(self._terminated_chain())
            except _Invalid:
                script.append([("", [Compound("unparsed", [[[("", [simple])] for simple in self._begun]])])])
                self._at += 1
        return script

    # Commands

    def _script(self) -> Script:
        """Up to a word or bracket that closes something, which is left unread."""
        script: Script = []
        with self._budget.nested():
            while self._skip_lines() and not self._sees(")", ";;", ";&") and self._keyword() not in _CLOSERS:
                script.append(self._terminated_chain())
        return script

    def _terminated_chain(self) -> Chain:
        chain, operator = [], ""
        while True:
            while (keyword := self._keyword()) == "!" or keyword.startswith("time"):
                self._take(keyword)
                operator += "!"
            pipeline = [self._command()]
            while not self._sees("||") and self._take("|&", "|"):
                self._skip_lines()
                pipeline.append(self._command())
            chain.append((operator, pipeline))
            if not (operator := self._take("&&", "||")):
                break
            self._skip_lines()
        if self._take("&"):
            return [("", [Compound("(", [[chain]])])]
        if not self._sees(";;", ";&"):
            self._take(";")
        return chain

    def _command(self) -> Simple | Compound:
        self._budget.spend()
        compound = self._compound()
        if compound is None:
            return self._simple()
        while redirect := self._redirect():
            compound.redirects.append(redirect)
        return compound

    def _compound(self) -> Compound | None:
        keyword = self._keyword()
        if self._take("(("):
            return Compound("[[", words=[(self._arithmetic(),)])
        if opener := self._take("(") or (keyword == "{" and self._take("{")):
            return Compound(opener, [self._closed_by(")" if opener == "(" else "}")])
        if keyword == "function" or _FUNCTION.match(self._source, self._at):
            return self._function()
        if not keyword:
            return None
        self._take(keyword)
        match keyword:
            case "if":
                return self._if()
            case "while" | "until":
                return Compound("while", [self._closed_by("do"), self._closed_by("done")])
            case "for" | "select":
                return self._for()
            case "case":
                return self._case()
            case "[[":
                return Compound("[[", words=self._words_until("]]", between=("&&", "||", "(", ")", "<", ">", "|")))
        self._at -= 1
        raise _Invalid

    def _closed_by(self, closer: str) -> Script:
        script = self._script()
        self._expect(closer)
        return script

    def _if(self) -> Compound:
        bodies = [self._closed_by("then"), self._script()]
        while self._take("elif"):
            bodies += [self._closed_by("then"), self._script()]
        if self._take("else"):
            bodies.append(self._script())
        self._expect("fi")
        return Compound("if", bodies)

    def _for(self) -> Compound:
        loop = Compound("for")
        if self._take("(("):
            loop.words.append((self._arithmetic(),))
        else:
            loop.name = _literal(self._word())
            self._skip_lines()
            if self._take("in"):
                while not self._sees(";", "\n"):
                    loop.words.append(self._word())
            else:
                loop.words.append((Parameter("@", True),))
        self._take(";")
        self._skip_lines()
        self._expect("do")
        loop.bodies.append(self._closed_by("done"))
        return loop

    def _case(self) -> Compound:
        case = Compound("case", words=[self._word()])
        self._skip_lines()
        self._expect("in")
        while self._skip_lines() and self._keyword() != "esac":
            self._take("(")
            case.words += self._words_until(")", between=("|",))
            case.bodies.append(self._script())
            if end := _CASE_END.match(self._source, self._at):
                self._at = end.end()
        self._expect("esac")
        return case

    def _function(self) -> Compound:
        if self._keyword() == "function":
            self._take("function")
        name = _literal(self._word())
        if self._take("("):
            self._expect(")")
        self._skip_lines()
        with self._budget.nested():
            return Compound("function", [[[("", [self._command()])]]], name=name)

    def _words_until(self, end: str, between: tuple[str, ...] = ()) -> list[Word]:
        words = []
        while self._skip_lines() and not self._sees(end):
            if self._sees("<(", ">(") or not self._take(*between):
                words.append(self._word())
        self._expect(end)
        return words

    def _simple(self) -> Simple:
        simple = Simple()
        self._begun.append(simple)
        while True:
            if redirect := self._redirect():
                simple.redirects.append(redirect)
            elif array := _ARRAY.match(self._source, self._at):
                self._at = array.end()
                items = tuple(part for word in self._words_until(")") for part in (*word, Text(" ", True)))
                simple.words.append((Text(array[0][:-1], False), Parameter(ARRAY, True, items)))
            elif self._at < len(self._source) and not self._sees("\n", ";", "&", "|", "(", ")"):
                simple.words.append(self._word())
            elif (simple.words or simple.redirects) and not self._sees("("):
                return simple
            else:
                raise _Invalid

    def _redirect(self) -> Redirect | None:
        self._skip()
        found = _REDIRECT.match(self._source, self._at)
        if found is None:
            return None
        self._at = found.end()
        redirect = Redirect(found[1] or found[2], self._word())
        if redirect.operator in ("<<", "<<-"):
            self._awaited.append(redirect)
        return redirect

    def _read_documents(self) -> None:
        awaited, self._awaited = self._awaited, []
        for redirect in awaited:
            if not all(isinstance(part, Text) for part in redirect.word):
                # The shell takes such a delimiter as it is written. Its body is then read as commands, to be safe.
                continue
            indent = r"\t*" if redirect.operator == "<<-" else ""
            # Inside `$(...)`, bash also lets the closing bracket follow the delimiter.
            last = re.compile(rf"^{indent}{re.escape(_literal(redirect.word))}(?:\n|\Z|(?=\)))", re.MULTILINE)
            end = last.search(self._source, self._at)
            body = self._source[self._at : end.start() if end else None]
            self._at = end.end() if end else len(self._source)
            if any(isinstance(part, Text) and part.quoted for part in redirect.word):
                redirect.word = (Text(body, True),)
            else:
                redirect.word = _Parser(body, self._budget).document(_literal(redirect.word))

    def document(self, delimiter: str) -> Word:
        """The body of a here-document whose delimiter is not quoted."""
        parts: list[Part] = []
        try:
            # A line continuation can spell the delimiter, which ends the body early.
            if "\\\n" in self._source and delimiter in map(str.strip, self._source.replace("\\\n", "").split("\n")):
                raise _Invalid
            while self._at < len(self._source):
                parts.append(self._quoted_part(_IN_DOCUMENT, "\\$`"))
        except _Invalid:
            with self._budget.nested():
                rest = parse(self._source[self._at :].replace("\\\n", ""), self._budget)
            begun: Script = [[("", [simple])] for simple in self._begun]
            parts.append(Substitution([[("", [Compound("unparsed", [begun, rest])])]], True))
        return tuple(parts)

    # Words

    def _word(self) -> Word:
        self._skip()
        parts: list[Part] = []
        while True:
            if self._source.startswith(("<(", ">("), self._at):
                self._at += 2
                parts.append(Substitution(self._closed_by(")"), True, as_file=True))
            elif more := self._unquoted_parts(_IN_WORD):
                parts += more
            elif parts:
                return tuple(parts)
            else:
                raise _Invalid

    def _unquoted_parts(self, plain: re.Pattern[str]) -> list[Part]:
        """The next piece of a word. Empty where the word ends."""
        self._budget.spend()
        source = self._source
        while source.startswith("\\\n", self._at):
            self._at += 2
        at = self._at
        if found := plain.match(source, at):
            self._at = found.end()
            return [Text(found[0], False)]
        if source.startswith("\\", at):
            self._at += 2
            return [Text(source[at + 1 : at + 2], True)]
        if source.startswith("'", at):
            if (end := source.find("'", at + 1)) < 0:
                raise _Invalid
            self._at = end + 1
            return [Text(source[at + 1 : end], True)]
        if source.startswith("$'", at):
            if (found := _ANSI_STRING.match(source, at)) is None:
                raise _Invalid
            self._at = found.end()
            return [Text(unescape(found[1]).partition("\0")[0], True)]
        if source.startswith(('"', '$"'), at):
            self._at = source.index('"', at) + 1
            parts: list[Part] = [Text("", True)]
            while not source.startswith('"', self._at):
                parts.append(self._quoted_part(_IN_QUOTES, '\\$`"'))
            self._at += 1
            return parts
        return [self._expansion(quoted=False)] if source.startswith(("$", "`"), at) else []

    def _quoted_part(self, plain: re.Pattern[str], escapable: str) -> Part:
        self._budget.spend()
        at = self._at
        if at >= len(self._source):
            raise _Invalid
        if found := plain.match(self._source, at):
            self._at = found.end()
            return Text(found[0], True)
        if self._source[at] != "\\":
            return self._expansion(quoted=True)
        self._at += 2
        following = self._source[at + 1 : at + 2]
        return Text("" if following == "\n" else following if following in escapable else "\\" + following, True)

    def _expansion(self, quoted: bool) -> Part:
        source, at = self._source, self._at
        if source[at] == "`":
            if (found := _BACKTICKS.match(source, at)) is None:
                raise _Invalid
            self._at = found.end()
            with self._budget.nested():
                inner = re.sub(r"\\([\\$`\"])" if quoted else r"\\([\\$`])", r"\1", found[1])
                return Substitution(parse(inner, self._budget), quoted)
        self._at += 1
        while source.startswith("\\\n", self._at):
            self._at += 2
        at = self._at
        if source.startswith("((", at):
            self._at += 2
            return self._arithmetic()
        if source.startswith("(", at):
            self._at += 1
            return Substitution(self._closed_by(")"), quoted)
        if source.startswith("[", at):
            raise _Invalid  # An obsolete form of arithmetic.
        braced = source.startswith("{", at)
        name = _NAME.match(source, at + braced)
        self._at = name.end() if name else at + braced
        if braced:
            return Parameter(name[0] if name else "", quoted, self._bracketed("{", "}", quoted))
        return Parameter(name[0], quoted) if name else Text("$", quoted)

    def _arithmetic(self) -> Part:
        """What follows `((`. If no `))` closes it, it was a subshell within a subshell or substitution."""
        start = self._at - 1
        expression = self._bracketed("(", ")", quoted=True)
        if self._source.startswith(")", self._at):
            self._at += 1
            return Arithmetic(expression)
        self._budget.spend(self._at - start)
        self._at = start
        return Substitution(self._closed_by(")"), False)

    def _bracketed(self, opener: str, closer: str, quoted: bool) -> Word:
        parts: list[Part] = []
        depth = 0
        with self._budget.nested():
            while (character := self._source[self._at : self._at + 1]) != closer or depth:
                if not character:
                    raise _Invalid
                # Within double quotes, a single quote hides no substitution.
                if character in "(){}" or (quoted and character == "'"):
                    self._budget.spend()
                    depth += (character == opener == "(") - (character == closer)
                    self._at += 1
                    parts.append(Text(character, True))
                else:
                    parts += self._unquoted_parts(_IN_BRACKETS)
        self._at += 1
        return tuple(parts)

    # Tokens

    def _skip(self) -> None:
        if blanks := _BLANKS.match(self._source, self._at):
            self._at = max(self._at, blanks.end())

    def _skip_lines(self) -> bool:
        """Whether anything is left after blanks, comments and line ends."""
        while self._take("\n"):
            self._read_documents()
        return self._at < len(self._source)

    def _keyword(self) -> str:
        self._skip()
        found = _KEYWORD.match(self._source, self._at)
        return found[0] if found else ""

    def _sees(self, *tokens: str) -> bool:
        self._skip()
        return self._source.startswith(tokens, self._at)

    def _take(self, *tokens: str) -> str:
        self._skip()
        for token in tokens:
            if self._source.startswith(token, self._at):
                self._budget.spend()
                self._at += len(token)
                return token
        return ""

    def _expect(self, token: str) -> None:
        if not self._take(token):
            raise _Invalid


def _literal(word: Word) -> str:
    return "".join(part.text for part in word if isinstance(part, Text))
