"""Among the edits of stored rows there is one that tells a query from its careless rewrite."""

import json
import sqlite3
from contextlib import closing, suppress
from datetime import datetime

import pytest

from coderefine.guest import changed
from coderefine.guest.effects import rows, sqlite

SCHEMA = """
CREATE TABLE crew (id INTEGER PRIMARY KEY, name TEXT UNIQUE NOT NULL, port TEXT, pay INT,
    rank TEXT, joined TEXT, notes TEXT);
CREATE TABLE leave (id INTEGER PRIMARY KEY, who INT NOT NULL REFERENCES crew, days INT NOT NULL);
INSERT INTO crew VALUES (1, 'Ada', 'Oslo', 4, 'MATE', '2020-01-01T09:00:00+00:00', '{"swims": 1}'),
    (2, 'Bo', 'Riga', 5, 'MATE', '2020-01-01T11:00:00+00:00', '{"swims": 0}');
"""


def column(db, name):
    return [x for (x,) in db.execute(f"SELECT {name} FROM crew ORDER BY id")]


def senior(db):
    return [x for x in column(db, "pay") if x is not None and x > 250]


def cooks(db):
    return [x for x in column(db, "rank") if x != "COOK"]


def neighbours(db):
    ports = column(db, "port")
    return [x for x in dict.fromkeys(ports) if x is not None and ports.count(x) > 1]


REWRITES = {
    "case beyond ASCII": (
        lambda db: sorted(column(db, "name"), key=str.lower),
        "SELECT name FROM crew ORDER BY name COLLATE NOCASE, id",
    ),
    "a bound in the code": (senior, "SELECT pay FROM crew WHERE pay >= 250 ORDER BY id"),
    "a word in the code": (cooks, "SELECT rank FROM crew ORDER BY id"),
    "two nulls": (neighbours, "SELECT port FROM crew GROUP BY port HAVING count(*) > 1"),
    "a longer key": (lambda db: column(db, "id"), "SELECT id FROM crew ORDER BY id || ''"),
    "a first child": (
        lambda db: column(db, "id"),
        "SELECT id FROM crew WHERE id NOT IN (SELECT who FROM leave) ORDER BY id",
    ),
    "another offset": (
        lambda db: sorted(column(db, "joined"), key=datetime.fromisoformat),
        "SELECT joined FROM crew ORDER BY joined",
    ),
    "inside a document": (
        lambda db: [json.loads(x)["swims"] for x in column(db, "notes")],
        "SELECT notes LIKE '%1}' FROM crew ORDER BY id",
    ),
    "a tie in rounding": (
        lambda db: [round(sum(column(db, "pay")) / len(column(db, "pay")), 2)],
        "SELECT round(avg(pay), 2) FROM crew",
    ),
}


def opened():
    db = sqlite3.connect(":memory:")
    db.executescript(SCHEMA)
    return closing(db)


def agree(original, query, edit="SELECT 1"):
    with opened() as db:
        db.execute(edit)
        with suppress(TypeError, ValueError, AttributeError):  # outside the original's domain
            return repr(original(db)) == repr([x for (x,) in db.execute(query)])
    return True


@pytest.mark.parametrize("name", REWRITES)
def test_some_edit_shows_the_difference(name):
    original, query = REWRITES[name]
    named = changed.mentions(changed.Reach([original], []), [])
    with opened() as db:
        edits = list(rows.edits(list(sqlite._described(db)), named))
    assert agree(original, query)
    assert [each for each in edits if not agree(original, query, each)]


def test_a_row_with_no_key_is_edited_alone_whatever_is_null():
    script = "CREATE TABLE t (a INT, b INT); INSERT INTO t VALUES (NULL, NULL), (1, NULL), (1, 2)"
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(script)
        edits = rows.edits(list(sqlite._described(db)), changed.mentions(changed.Reach([], []), []))
        deletions = [each for each in edits if each.startswith("DELETE")]
        assert [db.execute(each).rowcount for each in deletions] == [1, 1, 1]
