"""The role `sql`: splits a text into statements, and gives each its effect."""

import re
from functools import cache, lru_cache
from typing import Any, NamedTuple

from sqlglot import Dialect, Parser, exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from sentinel_gate.kernel.tools import Effect, worst

LONGEST = 100_000
# The gate does not know which database will run the text, and these three disagree on where strings and comments end.
_DIALECTS = [Dialect.get_or_raise(name) for name in ("postgres", "mysql", "sqlite")]
# MySQL and MariaDB run what stands in such a comment.
_COMMENT_THAT_RUNS = re.compile(r"/\*M?!")
_HARMLESS_FUNCTIONS = frozenset(
    """
    abs acos age array array_agg array_length array_position array_to_string ascii asin atan atan2 avg bit_length
    bool_and bool_or btrim cardinality cast ceil ceiling char char_length character_length chr coalesce concat concat_ws
    convert corr cos count cume_dist curdate current_database current_date current_schema current_time current_timestamp
    current_user database date date_add date_format date_part date_sub date_trunc datediff datetime day dayofweek
    dense_rank every exp extract first_value floor format from_unixtime generate_series glob greatest group_concat hex
    hour if ifnull iif initcap instr json json_agg json_array json_array_elements json_array_length json_build_array
    json_build_object json_each json_extract json_group_array json_group_object json_object json_type json_valid
    jsonb_agg jsonb_array_elements jsonb_array_length jsonb_build_array jsonb_build_object jsonb_each jsonb_object_keys
    jsonb_pretty jsonb_set jsonb_typeof julianday lag last_value lead least left length ln locate log log10 lower lpad
    ltrim make_date make_interval max md5 median min minute mod mode month now nth_value ntile nullif octet_length
    percent_rank percentile_cont percentile_disc pg_relation_size pg_size_pretty pg_total_relation_size pg_typeof pi
    position pow power printf quarter rand random rank regexp_like regexp_match regexp_matches regexp_replace repeat
    replace reverse right round row row_number row_to_json rpad rtrim second sign sin split_part sqrt starts_with stddev
    stddev_pop stddev_samp str_to_date strftime string_agg string_to_array strpos substr substring sum tan time
    timestampdiff to_char to_date to_json to_jsonb to_number to_timestamp to_tsquery to_tsvector total translate trim
    trunc ts_rank typeof unix_timestamp unixepoch unnest upper var_pop var_samp variance version week year
    """.split()  # noqa: SIM905
)
_HARMLESS_PRAGMA = re.compile(
    r"pragma\s+(?:table_x?info|table_list|index_list|index_info|foreign_key_list)\b[^=]*", re.I
)
# The parser backtracks, and some short texts would keep it busy for hours. It may move this often for each token.
_MOVES_FOR_A_TOKEN = 12
# SQL Server needs no `;` between statements, so what the parser takes for an alias can start a second one there.
_STARTS_STATEMENT = frozenset("checkpoint delete exec execute insert kill merge shutdown truncate update".split())  # noqa: SIM905
_EXPLAIN = re.compile(r"explain\s+(?:query\s+plan\s+|\([\w\s,]*\)\s*|(?:analy[sz]e\s+)?(?:verbose\s+)?)", re.I)
_READS = (exp.Query, exp.Values, exp.Describe, exp.Show, exp.Transaction, exp.Commit, exp.Rollback)


class Statement(NamedTuple):
    text: str
    effect: Effect
    # False if it did not parse, or calls a function that could do anything. No allowlist entry covers it then.
    understood: bool = True


@lru_cache(16)
def statements(text: str) -> tuple[Statement, ...]:
    """Every statement that one of the databases would find in `text`, with the worst effect that any gives it."""
    unknown = (Statement(text, Effect.CRITICAL, understood=False),)
    if len(text) > LONGEST or _COMMENT_THAT_RUNS.search(text):
        return unknown
    splits = []
    for dialect in _DIALECTS:
        try:
            splits.append(_split(dialect.tokenize(text), text))
        except SqlglotError:
            # That database would stop at this text too, but perhaps only after the statements before it.
            if ";" in text.rstrip().rstrip(";"):
                return unknown
    return tuple(map(_classify, dict.fromkeys(piece for split in splits for piece in split))) or unknown


def _split(tokens: list[Token], text: str) -> list[str]:
    ends = [token.start for token in tokens if token.token_type is TokenType.SEMICOLON]
    starts, pieces, at = iter(token.start for token in tokens), [], -1
    for end in [*ends, len(text)]:
        at = next((start for start in starts if start > at), end)
        if at < end:
            pieces.append(text[at:end].strip())
        at = end
    return pieces


def _classify(text: str) -> Statement:
    if _HARMLESS_PRAGMA.fullmatch(text):
        return Statement(text, Effect.READ)
    # EXPLAIN ANALYZE runs its statement, so it is judged as that statement.
    body = text[found.end() :] if (found := _EXPLAIN.match(text)) else text
    effects: list[Effect | None] = []
    for dialect in _DIALECTS:
        try:
            trees = _parse(dialect, body)
        except _TooMuchWork:
            return Statement(text, Effect.CRITICAL, understood=False)
        except (SqlglotError, RecursionError):
            continue
        # Another dialect's syntax often parses as an opaque command, which says nothing.
        if trees and not any(isinstance(tree, exp.Command) for tree in trees):
            effects += [_effect(tree, body) for tree in trees]
    known = [effect for effect in effects if effect is not None]
    if not known or len(known) < len(effects):
        return Statement(text, Effect.CRITICAL, understood=False)
    return Statement(text, worst(known))


class _TooMuchWork(Exception):
    """It is none of sqlglot's errors, which its parser would catch in order to try another reading."""


@cache
def _limited(parser: type[Parser]) -> Any:
    """sqlglot's own limit, `max_nodes`, misses the backtracking that builds no node."""

    class Limited(parser):  # type: ignore[valid-type, misc]
        moves_left = 0

        def _advance(self, times: int = 1) -> None:
            self.moves_left -= 1
            if self.moves_left < 0:
                raise _TooMuchWork
            super()._advance(times)

    return Limited


def _parse(dialect: Dialect, text: str) -> list[exp.Expr]:
    tokens, parser = dialect.tokenize(text), _limited(dialect.parser_class)(dialect=dialect)
    parser.moves_left = _MOVES_FOR_A_TOKEN * (len(tokens) + 10)
    return [tree for tree in parser.parse(tokens, text) if tree]


def _effect(tree: exp.Expr, text: str) -> Effect | None:
    """None for a statement that calls a function which is not known to be harmless, or that may be two."""
    effect = Effect.READ if isinstance(tree, _READS) else Effect.CRITICAL
    if isinstance(tree, (exp.Insert, exp.Update)) or (isinstance(tree, exp.Create) and _only_adds(tree)):
        effect = Effect.WRITE
    for node in tree.walk():
        if (isinstance(node, exp.Func) and not _is_harmless(node, text)) or _may_start_statement(node):
            return None
        if isinstance(node, (exp.Delete, exp.Merge, exp.Into, exp.Command)) or _updates_every_row(node):
            effect = Effect.CRITICAL
        elif isinstance(node, (exp.Insert, exp.Update, exp.Lock)) and effect is Effect.READ:
            effect = Effect.WRITE
    return effect


def _may_start_statement(node: exp.Expr) -> bool:
    is_alias = isinstance(node.parent, exp.TableAlias) or (
        isinstance(node.parent, exp.Alias) and node.arg_key == "alias"
    )
    return is_alias and isinstance(node, exp.Identifier) and not node.quoted and node.name.lower() in _STARTS_STATEMENT


def _only_adds(create: exp.Create) -> bool:
    return create.kind in ("TABLE", "INDEX", "VIEW") and not create.args.get("replace")


def _updates_every_row(node: exp.Expr) -> bool:
    return isinstance(node, exp.Update) and not (node.args.get("where") and node.args["where"].find(exp.Column))


def _is_harmless(function: exp.Func, text: str) -> bool:
    parent = function.parent
    if (isinstance(parent, exp.Dot) and parent.expression is function) or (isinstance(parent, exp.Table) and parent.db):
        return False  # A function of some schema, whatever its name.
    if isinstance(function, exp.Anonymous):
        return function.name.lower() in _HARMLESS_FUNCTIONS
    # The parser also takes operators and syntax, such as AND and CASE, for functions. Those have no place in the text.
    place = function.meta
    return "start" not in place or text[place["start"] : place["end"] + 1].lower() in _HARMLESS_FUNCTIONS
