import random

import pytest

from sentinel_gate.config.tools import ToolSettings
from sentinel_gate.kernel.allowlists import Allowlists
from sentinel_gate.kernel.sql import LONGEST, statements
from sentinel_gate.kernel.steps import Toolbox, expand
from sentinel_gate.kernel.tools import worst
from sentinel_gate.kernel.workspaces import Workplace

CASES = {
    "read": [
        "select 1",
        "SELECT a, count(*), coalesce(max(b), 0) FROM t WHERE c = 'x; DROP TABLE t' GROUP BY a;",
        "-- a comment; with a semicolon\nSELECT now(), a::text, b->>'c' FROM t",
        "SELECT `order`, IFNULL(a, 1) FROM `t` LIMIT 1, 2",
        "WITH a AS (SELECT 1) SELECT * FROM a UNION SELECT 2",
        "SELECT date_trunc('day', at), strftime('%Y', at), CASE WHEN a THEN 1 END FROM t",
        "SELECT 'it''s'",
        "SHOW TABLES",
        'SELECT date(date(at)), ARRAY[ARRAY[1, 2]], a AS "delete" FROM t JOIN u JOIN v JOIN w WHERE t.a = u.a',
        "SELECT 1 FROM t" + "".join(f" LEFT JOIN t{n} ON t{n}.a = t.a" for n in range(30)) + ", u" * 30,
        "SELECT 1 FROM t" + " CROSS JOIN u" * 12,
        "EXPLAIN QUERY PLAN SELECT * FROM t",
        "PRAGMA table_info(t)",
    ],
    "write": [
        "INSERT INTO t (a, b) VALUES (1, lower('X'))",
        "UPDATE t SET a = 1 WHERE id = 2",
        "BEGIN; INSERT INTO t SELECT * FROM u; COMMIT",
        "CREATE TABLE t (id INTEGER PRIMARY KEY, name VARCHAR(20) NOT NULL)",
        "SELECT * FROM t FOR UPDATE",
        "WITH n AS (INSERT INTO t VALUES (1) RETURNING *) SELECT * FROM n",
    ],
    "critical": [
        "DROP TABLE t",
        "DELETE FROM t WHERE id = 1",
        "TRUNCATE t",
        "UPDATE t SET a = 1",
        "UPDATE t SET a = 1 WHERE 1 = 1",
        "ALTER TABLE t ADD a int",
        "GRANT ALL ON t TO eve",
        "CREATE OR REPLACE VIEW v AS SELECT 1",
        "CREATE FUNCTION f() RETURNS int AS 'select 1' LANGUAGE sql",
        "SELECT pg_read_file('x')",
        "SELECT * FROM read_csv('x')",
        "SELECT other.count(1)",
        "SELECT * FROM other.count(1)",
        "SELECT * INTO u FROM t",
        "SELECT * FROM t INTO OUTFILE 'x'",
        "COPY t TO 'x'",
        "ATTACH 'x' AS y",
        "PRAGMA writable_schema = 1",
        "SET ROLE admin",
        "EXPLAIN ANALYZE DELETE FROM t",
        "CALL p()",
        # The databases disagree on where these strings and comments end.
        "SELECT '\\'; DROP TABLE t; --'",
        "SELECT 1 /* /* */ ; DROP TABLE t; -- */",
        "SELECT 1 # 2; DROP TABLE t",
        "SELECT 1 --1; DROP TABLE t",
        "SELECT 1 /*!; DROP TABLE t */",
        "SELECT $a$; DROP TABLE t; $a$",
        "SELECT 1 DROP TABLE t",
        "SELECT 1 DELETE FROM t",
        "SELECT * FROM t SHUTDOWN",
        # Without a limit on the parser's work, each of these would take years.
        "SELECT 1 FROM " + "(UNION " * 40,
        "SELECT 1 FROM a " + "JOIN b " * 60,
        "SELECT " + "ARRAY[" * 40 + "1" + "]" * 40,
        "SELECT " + "date(" * 40 + "1" + ")" * 40,
        "not sql at all",
        "",
        "SELECT " + "(" * 5000 + "1" + ")" * 5000,
        "SELECT 1" + " " * LONGEST,
    ],
}


def effect_of(text):
    return worst(statement.effect for statement in statements(text))


@pytest.mark.parametrize("effect", CASES)
def test_each_statement_has_its_effect(effect):
    assert [text[:80] for text in CASES[effect] if effect_of(text) != effect] == []


def test_joining_statements_never_lowers_the_effect():
    choose = random.Random(1)
    for _ in range(100):
        texts = [*choose.sample(CASES["read"] + CASES["write"], 2), choose.choice(CASES["critical"][:-3])]
        choose.shuffle(texts)
        assert effect_of(choose.choice([";", ";\n", " ;; "]).join(texts)) == "critical", texts


def test_a_call_has_few_steps_and_one_limit_however_its_sql_is_divided():
    tool = ToolSettings(effect="read", run="client", args={"sql.*": "sql"}).declare("query")
    box = Toolbox({"query": tool}, {}, Allowlists({}))

    def effects(texts):
        return [step.tool.effect for step in expand(box, "agent", "query", {"sql": texts}, frozenset(), Workplace())]

    assert effects([f"SELECT {n}; INSERT INTO t VALUES ({n})" for n in range(20)]) == ["read", "write"]
    assert effects(["SELECT 1" + " " * (LONGEST // 2)] * 2) == ["critical"]
