# ruff: noqa: E501
import subprocess
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.text.code.sql import read_sql

SAME = """
SELECT a FROM t WHERE b = 'X'; | /* all */ select A from T where 'X'=b -- done
SELECT t.a AS x FROM t | SELECT u.a y FROM t AS u
SELECT "a" FROM t | SELECT `A` FROM `t`
SELECT a FROM t | SELECT [a] FROM [t]
SELECT p.x FROM pets p JOIN vets v ON p.v = v.id | SELECT pets.x FROM vets INNER JOIN pets ON vets.id = pets.v
SELECT a.x FROM a JOIN b ON a.i=b.i JOIN c ON b.j=c.j | SELECT a.x FROM c JOIN b ON c.j=b.j JOIN a ON b.i=a.i
SELECT a.x FROM a LEFT OUTER JOIN b ON a.i=b.i | SELECT a.x FROM a LEFT JOIN b ON (b.i=a.i)
SELECT e.n FROM s e JOIN s m ON e.boss = m.id | SELECT x.n FROM s y JOIN s x ON y.id = x.boss
SELECT 1 FROM t WHERE a=1 AND (b=2 OR c>3) AND d=4 | SELECT 1 FROM t WHERE ((3<c OR b=2) AND d=4) AND (a=1)
SELECT a, SUM(b) s FROM t GROUP BY a ORDER BY s DESC | SELECT a, SUM(b) FROM t GROUP BY 1 ORDER BY 2 DESC
SELECT SUM(b) AS b FROM t ORDER BY b | SELECT SUM(b) AS c FROM t ORDER BY SUM(b) ASC
SELECT a, COUNT(*) n FROM t GROUP BY a HAVING n > 1 | SELECT a, COUNT(*) FROM t GROUP BY a HAVING COUNT(*) > 1
SELECT a FROM t ORDER BY a LIMIT 5 | SELECT TOP 5 a FROM t ORDER BY a
SELECT a FROM t LIMIT 5 | SELECT a FROM t FETCH FIRST 5 ROWS ONLY
SELECT a FROM t WHERE b IN (1, 2) | SELECT a FROM t WHERE b IN (2, 1)
WITH r AS (SELECT SUM(a) s FROM t) SELECT s FROM r | WITH q AS (SELECT SUM(a) AS n FROM t) SELECT z.n FROM q z
SELECT d.m FROM (SELECT MAX(a) m FROM t) d | SELECT k FROM (SELECT MAX(a) k FROM t) AS e
SELECT a x FROM t UNION SELECT b FROM u ORDER BY x | SELECT a FROM t UNION SELECT b FROM u ORDER BY 1
SELECT 1 FROM t a WHERE x > (SELECT AVG(x) FROM t b WHERE b.g=a.g) | SELECT 1 FROM t WHERE x > (SELECT AVG(x) FROM t c WHERE t.g=g)
UPDATE t SET a = 1 WHERE b = 2 AND c = 3 | update t x set a=1 where x.c=3 and 2=b;
DELETE FROM t WHERE id = 1 | delete from T where t.id=1
INSERT INTO t (a) VALUES (1) | insert into t(A) values(1);
CREATE TABLE t (a INT); DROP TABLE u | create table T (a integer); drop table u; -- done
"""
DIFFERENT = """
SELECT a FROM t | SELECT a FROM u
SELECT a FROM t | SELECT DISTINCT a FROM t
SELECT a, b FROM t | SELECT b, a FROM t
SELECT a FROM s.t | SELECT a FROM r.t
SELECT a FROM t WHERE b = 'X' | SELECT a FROM t WHERE b = 'x'
SELECT a FROM t WHERE b = "X" | SELECT a FROM t WHERE b = "x"
SELECT a FROM t WHERE b > 1 | SELECT a FROM t WHERE 1 > b
SELECT a FROM t WHERE a = ? AND b = ? | SELECT a FROM t WHERE b = ? AND a = ?
SELECT 1 FROM t WHERE a=1 AND (b=2 OR c=3) | SELECT 1 FROM t WHERE a=1 AND b=2 OR c=3
SELECT 1 FROM t WHERE NOT (a=1 AND b=2) | SELECT 1 FROM t WHERE NOT a=1 AND b=2
SELECT (a + b) * c FROM t | SELECT a + b * c FROM t
SELECT a + b s FROM t ORDER BY s * 2 | SELECT a + b FROM t ORDER BY a + b * 2
SELECT a FROM t ORDER BY a | SELECT a FROM t ORDER BY a DESC
SELECT a FROM t ORDER BY a | SELECT a FROM t ORDER BY a NULLS FIRST
SELECT a FROM t ORDER BY a, b | SELECT a FROM t ORDER BY b, a
SELECT a FROM t LIMIT 5 | SELECT a FROM t LIMIT 5 OFFSET 5
SELECT a FROM t LIMIT 5 | SELECT TOP 5 PERCENT a FROM t
SELECT a FROM t LIMIT 5 | SELECT a FROM t FETCH FIRST 5 ROWS WITH TIES
SELECT a.x FROM a JOIN b ON a.i=b.i | SELECT a.x FROM a LEFT JOIN b ON a.i=b.i
SELECT a.x FROM a LEFT JOIN b ON a.i=b.i | SELECT a.x FROM b LEFT JOIN a ON a.i=b.i
SELECT e.n FROM s e JOIN s m ON e.boss = m.id | SELECT m.n FROM s e JOIN s m ON e.boss = m.id
SELECT 1 FROM t a WHERE EXISTS (SELECT 1 FROM t b WHERE b.x > a.x) | SELECT 1 FROM t a WHERE EXISTS (SELECT 1 FROM t b WHERE a.x > b.x)
SELECT x FROM (SELECT a x, b y FROM t) d | SELECT x FROM (SELECT a y, b x FROM t) d
SELECT x FROM (SELECT * FROM (SELECT a x, b y FROM t) d) e | SELECT x FROM (SELECT * FROM (SELECT a y, b x FROM t) d) e
SELECT a x, b y FROM t WHERE x > 1 | SELECT a y, b x FROM t WHERE x > 1
WITH t AS (SELECT a FROM t) SELECT a FROM t | WITH u AS (SELECT a FROM u) SELECT a FROM u
SELECT a FROM t GROUP BY a, b WITH ROLLUP | SELECT a FROM t GROUP BY b, a WITH ROLLUP
SELECT a FROM t UNION SELECT a FROM u | SELECT a FROM t UNION ALL SELECT a FROM u
UPDATE t SET a = b | UPDATE t SET b = a
DELETE FROM t | DELETE FROM t WHERE id = 1
DELETE a FROM x a JOIN y b ON a.i = b.i | DELETE a FROM x b JOIN y a ON a.i = b.i
INSERT INTO t (a, b) VALUES (1, 2) | INSERT INTO t (a, b) VALUES (2, 1)
CREATE VIEW v AS SELECT a x FROM t | CREATE VIEW v AS SELECT a y FROM t
DROP TABLE t | DROP TABLE t CASCADE
DELETE FROM t; ELSE DROP TABLE a | DELETE FROM t; ELSE DROP TABLE b
DELETE FROM t; DELETE FROM u | DELETE FROM u; DELETE FROM t
CREATE EXTENSION a; | CREATE EXTENSION b;
"""


def pairs(table):
    return [line.split(" | ") for line in table.strip().splitlines()]


@pytest.mark.parametrize(("one", "other"), pairs(SAME))
def test_spelling_does_not_count(one, other):
    assert read_sql(one) == read_sql(other) is not None


@pytest.mark.parametrize(("one", "other"), pairs(DIFFERENT))
def test_meaning_counts(one, other, caplog):
    assert None is not read_sql(one) != read_sql(other) is not None
    assert not caplog.records


def test_the_parts_are_readable():
    query = "select p.name n, count(*) from vets v join pets p on v.id=p.vet where p.age>3 group by n order by 2 desc"
    assert read_sql(query + " limit 3") == {
        "statement": "SELECT",
        "columns": "pets.name, COUNT(*)",
        "tables": "pets, vets",
        "joins": "JOIN vets ON pets.vet = vets.id",
        "where": "pets.age > 3",
        "group": "pets.name",
        "order": "COUNT(*) DESC",
        "limit": "3",
    }


@pytest.mark.parametrize(
    "text",
    [
        *("", "42", "Select the best option", "Update me on this", "select one from the list", "SELECT ONE"),
        *("Select items from menu", "Drop table tennis", "Delete from your account.", "With pleasure, as always"),
        "Create table settings for guests (six of them)",
    ],
)
def test_english_is_not_sql(text):
    assert read_sql(text) is None


@pytest.mark.parametrize(
    "body",
    ["(" * 3000 + "1" + ")" * 3000, "ARRAY[" * 30 + "1" + "]" * 30, "DATE(" * 30 + "1", "1, " * 50_000, "a x," * 2400],
    ids=range(5),
)
def test_time_is_bounded(body):
    started = time.process_time()
    read_sql(f"SELECT {body} x FROM t")
    assert time.process_time() - started < 3


@given(st.lists(st.sampled_from([*(SAME + DIFFERENT).split(), "\0", "'", "/*", "é"]), max_size=12))
def test_nothing_raises(words):
    read_sql("SELECT " + " ".join(words))


def test_sqlglot_is_imported_only_for_sql():
    script = "import sys, gateway.text.code.sql as s; s.read_sql('Hello'); assert 'sqlglot' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
